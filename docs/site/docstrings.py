"""Teaches the reference to read the package's sources, so that it needs no build."""

import ast
import re

import griffe

ARGUMENT = re.compile(r"^(\w+(?:, \w+)*): ", re.MULTILINE)
OPERANDS = {"_unary": ["a"], "_elementary": ["a"], "_binary": ["a", "b"], "_geometric": ["mesh"]}


class Docstrings(griffe.Extension):
    def on_attribute_instance(self, *, node, attr, **_):
        """An operator is a function, though it is written `tr = _unary(_core.tr, "The trace.")`."""
        match node:
            case ast.Assign(value=ast.Call(ast.Name(maker), [_, ast.Constant(text)])) if maker in OPERANDS:
                kind = griffe.ParameterKind.positional_or_keyword
                operands = griffe.Parameters(*(griffe.Parameter(name, kind=kind) for name in OPERANDS[maker]))
                function = griffe.Function(attr.name, parameters=operands, docstring=griffe.Docstring(text))
                attr.parent.set_member(attr.name, function)

    def on_instance(self, *, obj, **_):
        """A paragraph of `name: meaning` lines becomes a list."""
        if obj.docstring:
            paragraphs = obj.docstring.value.split("\n\n")
            listed = (ARGUMENT.sub(r"- `\1`: ", p) if ARGUMENT.match(p) else p for p in paragraphs)
            obj.docstring.value = "\n\n".join(listed)

    def on_class_members(self, *, cls, **_):
        """Special methods are left out, but for the one that gives a class its signature."""
        for name in [name for name in cls.members if name.startswith("__") and name != "__init__"]:
            cls.del_member(name)

    def on_module(self, *, mod, **_):
        """A subpackage offers what it imports. A module's own docstring is for maintainers."""
        mod.docstring = None
        if mod.is_subpackage:
            mod.exports = [name for name, member in mod.members.items() if member.is_alias]

"""Finds the forms of a form file, ours or FEniCS's."""

import contextlib
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import DTypeLike

from . import _core
from ._errors import FormError, SourceLine, blaming
from ._form_script import run_script
from .language import Constant, Expr, Form, as_ufl, lhs
from .language._constant import VALUE_IN_FORM_FILE
from .language._from_ufl import Translator, from_ufl, has_complex_numbers
from .language._reference_points import form_at_points
from .language._terminals import Member


@dataclass
class FormFile:
    path: Path
    forms: dict[str, Form]


def load_form_file(path: Path) -> FormFile:
    """Whatever goes wrong is an Error that starts with the file and line."""
    variables, last_set = run_script(path)
    named = _named_values(variables)

    def line_of(name: str) -> SourceLine:
        return SourceLine.at(str(path), last_set.get(name, last_set.get("forms", 0)))

    with blaming(line_of("forms")):
        exported = _exported(variables, named)
    with blaming(line_of("expressions")):
        expressions = _expressions(variables, named)
    if not exported and not expressions:
        with blaming(line_of("forms")):
            raise FormError(_no_forms(variables))
    # A file's forms share their coefficients, so all are complex if one is.
    written = [i.integrand() for f in exported.values() if _is_ufl(f, "Form") for i in f.integrals()]
    written += [e for e, _ in expressions.values() if _is_ufl(e, "Expr")]
    dtype = complex if variables.get("dtype") is complex or any(map(has_complex_numbers, written)) else float
    forms = {}
    for name, form in exported.items():
        with blaming(line_of(name)):
            forms[name] = form if isinstance(form, Form) else from_ufl(form, dtype=dtype)
            if forms[name].empty():
                raise FormError(
                    f"form `{name}` has no integrals, so there is nothing to compile. Leave it out."
                )
    for name, (e, points) in expressions.items():
        with blaming(line_of("expressions")):
            forms[name] = form_at_points(
                Translator(None, {}, dtype).expression(e) if _is_ufl(e, "Expr") else as_ufl(e), points
            )
    for name, form in forms.items():
        with blaming(line_of(name)):
            _refuse_values(form)
    _name_symbols(named, dtype)
    return FormFile(path, forms)


def _refuse_values(form: Form) -> None:
    """`Constant(1.0)` could mean a fixed number, or an input with a default."""
    has_values = any(_core.constant_of(constant._expr) for constant in form.constants())
    if has_values and _core.is_abstract(form._cpp.domain()):
        raise FormError(VALUE_IN_FORM_FILE)


def _is_ufl(value: object, kind: str) -> bool:
    """Without importing ufl: if the file has not, then none of its values comes from there."""
    return "ufl" in sys.modules and isinstance(value, getattr(sys.modules["ufl.classes"], kind))


def _is_form(value: object) -> bool:
    return isinstance(value, Form) or _is_ufl(value, "Form")


def _named_values(variables: dict[str, Any]) -> list[tuple[str, Any]]:
    """The file's variables in its own order, and then the items of its lists: `f_0` for f[0]."""
    named = list(variables.items())
    for name, value in variables.items():
        if isinstance(value, list | tuple) and name != "forms":
            named += [(f"{name}_{k}", item) for k, item in enumerate(value)]
    return named


def _exported(variables: dict[str, Any], named: list[tuple[str, Any]]) -> dict[str, Any]:
    found = {name: value for name, value in variables.items() if _is_form(value) and not name.startswith("_")}
    if (listed := variables.get("forms")) is not None:
        if not isinstance(listed, list | tuple) or not all(map(_is_form, listed)):
            raise FormError("`forms` must be a list of forms. Write forms = [a, L].")
        names = {id(value): name for name, value in reversed(named)}
        found = {names.get(id(form), f"form_{k}"): form for k, form in enumerate(listed)}
    elif any(_is_ufl(form, "Form") for form in found.values()):
        usual = ["a", "L", "M"] if {"a", "L"} <= found.keys() else ["a", "L", "M", "F", "J"]
        found = {name: found[name] for name in usual if name in found}
    else:
        found = {name: form for name, form in found.items() if not _was_split(form, list(found.values()))}
    return found


def _no_forms(variables: dict[str, Any]) -> str:
    if any(_is_ufl(value, "Form") for value in variables.values()):
        return "this file has no form named a, L, M, F or J. List the others: forms = [mass, load]."
    return "this file has no forms. Give one a name, as in a = inner(grad(u), grad(v)) * dx."


def _expressions(variables: dict[str, Any], named: list[tuple[str, Any]]) -> dict[str, tuple[Any, Any]]:
    listed = variables.get("expressions", [])
    if not isinstance(listed, list | tuple) or not all(
        isinstance(p, list | tuple) and len(p) == 2 for p in listed
    ):
        raise FormError("`expressions` must be a list of pairs. Write expressions = [(grad(u), points)].")
    names = {id(value): name for name, value in reversed(named)}
    found = {}
    for k, (e, points) in enumerate(listed):
        name = names.get(id(e), f"expression_{k}")
        is_taken = name in found or isinstance(e, Member | Constant) or _is_ufl(e, "Terminal")
        found[f"expression_{k}" if is_taken else name] = e, points
    return found


def _was_split(form: Form, forms: list[Form]) -> bool:
    """Whether this is the F of `a, L = system(F)`, which is no form of one rank."""
    if len(form.arguments()) < 2:
        return False
    try:
        bilinear = lhs(form)
    except FormError:  # Compiling it says the same, with its name.
        return False
    return not bilinear.equals(form) and any(map(bilinear.equals, forms))


def _name_symbols(named: list[tuple[str, Any]], dtype: DTypeLike) -> None:
    """A symbol takes the first name that the file gives it."""
    for name, value in named:
        if any(_is_ufl(value, kind) for kind in ("Coefficient", "Constant", "Argument")):
            with contextlib.suppress(FormError):  # One that no exported form uses may be of any kind.
                value = Translator(None, {}, dtype).terminal(value)
        if isinstance(value, Expr):
            value._expr.offer_name(name)

"""Each part of the source uses only the layers below it, and the package's names survive any import."""

import ast
import graphlib
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PACKAGE = ROOT / "python/weakform"

# Each from the bottom up. runtime/kernel stands alone, since generated code includes it.
BASE = ["runtime/kernel", "core"]
RUNTIME = [
    "device",
    "comm",
    "mesh",
    "space",
    "linalg",
    "assembly",
    "solve",
    "modes",
    "partition",
    "refine",
    "io",
    "kokkos",
]
COMPILER = ["fork", "language", "passes", "schedule", "lower", "emit", "jit"]
TOP = ["bridge", "bench", "python/bindings"]
STACKS = [
    [*BASE, *(f"runtime/{name}" for name in RUNTIME), *TOP],
    [*BASE, *(f"compiler/{name}" for name in COMPILER), *TOP],
]
PYTHON = [
    "_core", "_bootstrap", "_errors", "_convert", "_parallel", "_progress", "_timings", "language", "fem",
    "adjoint", "io", "plot", "__init__", "torch", "_form_script", "_form_file", "bench", "demo", "cli",
    "__main__",
]  # fmt: skip


def layer_of(file):
    layers = [layer for stack in STACKS for layer in stack if re.match(rf"{layer}[/.]", file)]
    assert layers, f"{file} is in no layer"
    return layers[0]


def includes():
    """For each C++ file of ours, those that it includes."""
    found = {}
    for folder in ("core", "runtime", "compiler", *TOP):
        for path in (ROOT / folder).rglob("*.[ch]pp"):
            file = path.relative_to(ROOT)
            lines = re.findall(r'^\s*#\s*include (?:<weakform/(.+?)>|"(.+?)")', path.read_text(), re.M)
            found[str(file)] = [whole or os.path.normpath(file.parent / beside) for whole, beside in lines]
    return found


def imports():
    """For each module, those of ours that it imports: at its top, in a function or only for types."""
    files = {path.relative_to(PACKAGE).with_suffix("").parts: path for path in PACKAGE.rglob("*.py*")}
    files = {module: path for module, path in files.items() if path.suffix != ".pyc"}
    found = {module: set() for module in files}
    for module, path in files.items():
        names = []
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                names += [alias.name.split(".") for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                base = ["weakform", *module][: -node.level] if node.level else []
                base += node.module.split(".") if node.module else []
                names += [[*base, alias.name] for alias in node.names]
        for top, *name in names:
            if top == "weakform":
                candidates = [name, [*name, "__init__"], name[:-1], [*name[:-1], "__init__"]]
                found[module].add(next(tuple(parts) for parts in candidates if tuple(parts) in files))
    return found


def test_cpp_includes_only_lower_layers():
    def allowed(user, used):
        return any(user in stack and used in stack[: stack.index(user) + 1] for stack in STACKS)

    pairs = [(file, header) for file, headers in includes().items() for header in headers]
    assert ("runtime/mesh/mesh.cpp", "runtime/mesh/mesh.hpp") in pairs
    assert [pair for pair in pairs if not allowed(*map(layer_of, pair))] == []


def test_python_imports_only_lower_layers():
    pairs = [(module, used) for module, all_used in imports().items() for used in all_used]
    assert (("fem", "_function"), ("language", "_expr")) in pairs
    assert [pair for pair in pairs if PYTHON.index(pair[0][0]) < PYTHON.index(pair[1][0])] == []


@pytest.mark.parametrize("graph", [includes, imports])
def test_no_files_use_each_other_in_a_circle(graph):
    uses = graph()
    assert set(graphlib.TopologicalSorter(uses).static_order()) >= set(uses)


@pytest.mark.parametrize("first", ["weakform.plot._picture", "weakform.io._formats.ply", "weakform.cli"])
def test_no_subpackage_hides_a_name(first):
    script = f"""
import inspect, io, pickle, {first}
before = set(globals())
from weakform import *
import weakform.plot
assert weakform.plot is plot and inspect.isfunction(plot) and inspect.isfunction(weakform.operator)
assert io.__name__ == "io"
assert not any(inspect.ismodule(globals()[name]) for name in set(globals()) - before)
assert pickle.loads(pickle.dumps(plot)) is plot
assert repr(pickle.loads(pickle.dumps(MeshError("no")))) == "MeshError('no')"
"""
    subprocess.run([sys.executable, "-c", script], check=True)

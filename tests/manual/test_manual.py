"""Runs the code in README.md and docs/, under the CUDA emulator: `./dev emulate pytest tests/manual`.

Each page runs in an empty folder, with the files in SAMPLES. Its blocks are taken by their fences:

- `python` blocks run in order, in one namespace. A page that never says `from weakform import *` starts
  with the names in STOCK, a small Poisson problem, so that it may show fragments.
- In plain and `sh` blocks, each line that calls `weakform` runs, with or without `./dev run` before it. A
  synopsis, which has brackets, does not, and the arguments of `weakform bench` are only checked.
- A `cpp` block is built and run. One with no `main` is the body of a `main` that has a `mesh`.

Two comments, which a reader does not see, may stand just before a block:

    <!-- not run: why -->
    <!-- given: Python that runs first, on one line or several -->

Use small meshes, and forms that other pages have where they will do: each new form takes a second to compile.
"""

import os
import re
import shlex
import subprocess
from pathlib import Path
from typing import NamedTuple

import matplotlib
import pytest

import weakform
from weakform import cli

matplotlib.use("agg")

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SAMPLES = {
    "forms": "forms",
    "examples": "examples",
    "python": "python",
    "bracket.msh": "python/weakform/data/bracket.msh",
    "heart.msh": "python/weakform/data/bracket.msh",
    "ball.msh": "examples/poisson_cpp/ball.msh",
    "poisson.ufl": "forms/poisson.ufl",
}
STOCK = """
import numpy as np
from weakform import *

mesh = UnitCubeMesh(3, 3, 3)
points, cells = mesh.points, mesh.cells
V = FunctionSpace(mesh, "Lagrange", 1)
u, v, uh = TrialFunction(V), TestFunction(V), Function(V, name="u")
a, L = inner(grad(u), grad(v)) * dx, v * dx
F = action(a, uh) - L
bcs = [DirichletBC(V, 0.0, "on_boundary")]
"""
NOT_IN_THIS_BUILD = re.compile("built without|needs PETSc|needs HDF5|cannot be imported")
BLOCK = re.compile(
    r"^(?:<!-- (?P<note>not run|given):\s(?P<detail>(?:(?!-->).)*)-->\n+)?"
    r"```(?P<kind>\w*)\n(?P<code>.*?)^```",
    re.MULTILINE | re.DOTALL,
)


class Block(NamedTuple):
    page: Path
    line: int
    kind: str
    code: str
    given: str

    def __str__(self):
        return f"{self.page.name}:{self.line}"


def blocks_of(page, *kinds):
    text = page.read_text()
    return [
        Block(
            page,
            text.count("\n", 0, found.start("code")),
            found["kind"],
            found["code"],
            found["detail"] or "",
        )
        for found in BLOCK.finditer(text)
        if found["kind"] in kinds and found["note"] != "not run"
    ]


def commands_of(page):
    lines = [line for block in blocks_of(page, "", "sh") for line in block.code.splitlines()]
    calls = [re.match(r"(?:\w+=\S+ )*(?:\./dev (?:run|emulate) )?weakform (.*)", line) for line in lines]
    arguments = [shlex.split(call[1], comments=True) for call in calls if call]
    return [words for words in arguments if not any("[" in word for word in words)]


@pytest.fixture(autouse=True)
def folder_of_samples(tmp_path, monkeypatch):
    for name, source in SAMPLES.items():
        (tmp_path / name).symlink_to(ROOT / source)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks_of(page, "python")], ids=lambda p: p.name)
def test_python(page):
    blocks, names = blocks_of(page, "python"), {"__name__": "__main__"}
    if not any("from weakform import *" in block.code for block in blocks):
        exec(STOCK, names)
    for block in blocks:
        exec(block.given.strip(), names)
        try:
            exec(compile("\n" * block.line + block.code, page, "exec"), names)
        except weakform.BackendError as error:
            if NOT_IN_THIS_BUILD.search(str(error)):
                pytest.skip(str(error))
            raise


@pytest.mark.parametrize("page", [page for page in PAGES if commands_of(page)], ids=lambda p: p.name)
def test_commands(page):
    for arguments in commands_of(page):
        if arguments[0] == "bench":
            cli._parser().parse_args(arguments)
        else:
            assert cli.main(arguments) == 0, arguments


def cpp_programs():
    """The fragments share one program, since most of the time goes on the headers."""
    programs, includes, calls = {}, ["#include <weakform/bridge/weakform.hpp>"], []
    for block in (block for page in PAGES for block in blocks_of(page, "cpp")):
        if "int main" in block.code:
            programs[str(block)] = block.code
            continue
        includes += re.findall(r"^#include.*", block.code, re.MULTILINE)
        body = re.sub(r"^#include.*", "", block.code, flags=re.MULTILINE)
        place = f'#line {block.line + 1} "{block.page.name}"'
        calls.append(f"[](Mesh mesh) {{\n{place}\n{body}return 0;\n}}(UnitSquareMesh(4, 4))")
    main = f"using namespace weakform;\nint main() {{ return {' || '.join(calls)}; }}"
    return programs | {"fragments": "\n".join([*includes, main])}


@pytest.mark.parametrize("code", cpp_programs().values(), ids=cpp_programs())
def test_cpp(code):
    Path("main.cpp").write_text(code)
    project = [
        "cmake_minimum_required(VERSION 3.25)",
        "project(manual CXX)",
        "find_package(weakform REQUIRED)",
        "add_executable(app main.cpp)",
        f"target_link_libraries(app weakform::{'runtime' if 'poisson.hpp' in code else 'compiler'})",
    ]
    if "poisson.hpp" in code:
        project.append("weakform_add_forms(app poisson.ufl TARGETS openmp STRATEGY patch)")
    if "eigen" in code:
        project.append(
            "find_package(Eigen3 REQUIRED NO_MODULE PATH_SUFFIXES cmeel.prefix/share/eigen3/cmake)"
        )
        project.append("target_link_libraries(app Eigen3::Eigen)")
    Path("CMakeLists.txt").write_text("\n".join(project))
    for command in "cmake -B build -G Ninja", "cmake --build build", "build/app":
        result = subprocess.run(command.split(), stderr=subprocess.PIPE, text=True)
        if NOT_IN_THIS_BUILD.search(result.stderr):
            pytest.skip(result.stderr)
        assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", page.read_text()))
    for file, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert os.path.lexists(target), file
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles], (
                file
            )

"""The `weakform` command, and form files."""

import os
import re
import subprocess
import sys
from pathlib import Path

import meshio
import pytest

from weakform.cli import main

MESHES = Path(__file__).resolve().parent.parent / "conformance/meshes"

HEAD = """\
elem = FiniteElement("Lagrange", tetrahedron, 1)
coords = VectorElement("Lagrange", tetrahedron, 1)
mesh = Mesh(coords)
V = FunctionSpace(mesh, elem)
u, v = TrialFunction(V), TestFunction(V)
f, kappa = Coefficient(V), Constant(mesh)
"""
FENICS_HEAD = """\
import basix.ufl
from ufl import *
mesh = Mesh(basix.ufl.element("Lagrange", "tetrahedron", 1, shape=(3,)))
V = FunctionSpace(mesh, basix.ufl.element("Lagrange", "tetrahedron", 1))
u, v = TrialFunction(V), TestFunction(V)
f, kappa = Coefficient(V), Constant(mesh)
"""
FORMS = """\
a = kappa * inner(grad(u), grad(v)) * dx
L = inner(f, v) * dx
"""


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def compiled(source, *options):
    """The files that `compile` writes, by name."""
    Path("poisson.ufl").write_bytes(source if isinstance(source, bytes) else source.encode())
    assert main(["compile", "poisson.ufl", "-o", "gen", *options]) == 0
    return {path.name: path.read_text() for path in Path("gen").iterdir()}


def form_names(source):
    return re.findall(r"^struct (\w+)", compiled(source)["poisson.hpp"], re.MULTILINE)


def command(*arguments, **environment):
    return subprocess.run(
        [sys.executable, "-m", "weakform", *arguments],
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )


@pytest.mark.parametrize(("target", "source"), [("openmp", "poisson.cpp"), ("cuda", "poisson.cu")])
def test_compile_writes_a_header_and_a_source(target, source):
    files = compiled(HEAD + FORMS, "--target", target)
    assert set(files) == {"poisson.hpp", source}
    assert "kappa" in files["poisson.hpp"]
    assert "poisson.ufl:7" in files[source]


def test_one_strategy_can_be_chosen():
    assert "lookup" in compiled(HEAD + FORMS)["poisson.cpp"]
    assert "lookup" not in compiled(HEAD + FORMS, "--strategy", "rowwise")["poisson.cpp"]


def test_a_file_saved_on_windows_compiles_alike():
    assert compiled((HEAD + FORMS).replace("\n", "\r\n").encode("utf-8-sig")) == compiled(HEAD + FORMS)


@pytest.mark.parametrize(
    ("tail", "names"),
    [
        (FORMS + "mass = u * v * dx\n_draft = v * ds", ["a", "L", "mass"]),
        (FORMS + "forms = [L, f * dx]", ["L", "form_1"]),
        ("F = (u - f) * v * dx\na, L = system(F)", ["a", "L"]),
    ],
)
def test_which_forms_are_compiled(tail, names):
    assert form_names(HEAD + tail) == names


def test_a_form_file_imports_modules_beside_it():
    Path("materials.py").write_text("STIFFNESS = 2")
    assert form_names(HEAD + "from materials import STIFFNESS\nM = STIFFNESS * f * dx") == ["M"]


@pytest.mark.parametrize(
    ("tail", "names"),
    [
        (FORMS + "F = f * v * ds\nother = v * ds", ["a", "L"]),
        ("F = f**2 * v * dx\nJ = derivative(F, f)\nM = f * dx", ["M", "F", "J"]),
        ("mass = u * v * dx\nforms = [mass]", ["mass"]),
    ],
)
def test_fenics_files_export_what_ffcx_would(tail, names):
    pytest.importorskip("ufl")
    assert form_names(FENICS_HEAD + tail) == names


def test_a_fenics_file_gives_the_same_header():
    pytest.importorskip("ufl")
    assert compiled(FENICS_HEAD + FORMS)["poisson.hpp"] == compiled(HEAD + FORMS, "-d", "gen")["poisson.hpp"]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (
            HEAD + "a = u * inner(grad(u), grad(v)) * dx",
            r":7: form `a` is not linear in the trial function `u`",
        ),
        (HEAD + "a = inner(grad(u), v) * dx", ":7: inner needs operands of one shape"),
        (HEAD + "a = (u * v * dx", ":7: SyntaxError"),
        (HEAD + "a = kapa * u * v * dx", ":7: NameError: name 'kapa' is not defined"),
        (HEAD + "def g():\n    return 1 / 0\ng()", ":8: ZeroDivisionError"),
        (HEAD + "raise SystemExit", ":7: SystemExit"),
        (HEAD + "Function(V)", ":7: .*form file"),
        (HEAD + "forms = [u]", ":7: `forms` must be a list of forms"),
        (HEAD, ": this file has no forms"),
        ("\0", ": SyntaxError"),
        (FENICS_HEAD + "a = 1j * u * v * dx", ":7: form `a` does not conjugate"),
        (FENICS_HEAD + "a = u * u * v * dx", ":7: form `a` is not linear"),
        (FENICS_HEAD + "mass = u * v * dx", ": this file has no form named a, L, M, F or J"),
    ],
)
def test_a_refused_file_gives_one_message_and_no_output(source, message, capsys):
    if source.startswith(FENICS_HEAD):
        pytest.importorskip("ufl")
    Path("good.ufl").write_text(HEAD + FORMS)
    Path("heat.ufl").write_text(source)
    assert main(["compile", "good.ufl", "heat.ufl", "-o", "gen"]) == 1
    error = capsys.readouterr().err
    assert re.match("heat.ufl" + message, error)
    assert error.count("heat.ufl") == 1
    assert not Path("gen").exists()


def test_a_fenics_file_without_ufl_says_what_to_install(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "ufl", None)
    Path("heat.py").write_text("from ufl import dx")
    assert main(["compile", "heat.py"]) == 1
    assert "Install fenics-ufl" in capsys.readouterr().err


def test_no_file_is_replaced_unless_all_can_be(capsys):
    Path("poisson.ufl").write_text(HEAD + FORMS)
    Path("gen/poisson.cpp").mkdir(parents=True)
    assert main(["compile", "poisson.ufl", "-o", "gen"]) == 1
    assert "a folder is in the way" in capsys.readouterr().err
    assert [path.name for path in Path("gen").iterdir()] == ["poisson.cpp"]


@pytest.mark.parametrize("call", ["", "compile", "compile a.ufl --target fortran", "bench --cells 0", "run"])
def test_a_wrong_call_exits_with_2(call):
    with pytest.raises(SystemExit) as caught:
        main(call.split())
    assert caught.value.code == 2


def test_explain(capsys):
    Path("poisson.ufl").write_text(HEAD + FORMS)
    assert main(["explain", "poisson.ufl"]) == 0
    text = capsys.readouterr().out
    assert all(words in text for words in ("poisson.ufl:7", "poisson.ufl:8", "flops", "bytes"))


def test_info_reports_what_is_missing_and_succeeds():
    result = command("info", CUDA_VISIBLE_DEVICES="")
    assert result.returncode == 0
    assert "device: not available" in result.stdout
    assert "Eigen" in result.stdout


@pytest.mark.parametrize(
    ("arguments", "environment", "words"),
    [
        (["compile", "absent.ufl"], {}, "absent.ufl: cannot read this form file"),
        (["demo", "cut.msh"], {}, "cut.msh"),
        (["bench", "--backend", "cuda"], {"CUDA_VISIBLE_DEVICES": ""}, "GPU"),
        (["bench", "--cells", "6"], {"WEAKFORM_CXX": "no-such-compiler"}, "no-such-compiler"),
    ],
)
def test_a_refusal_exits_with_1_and_no_traceback(arguments, environment, words):
    Path("cut.msh").write_bytes((MESHES / "plate_41_ascii.msh").read_bytes()[:2000])
    result = command(*arguments, WEAKFORM_CACHE_DIR="cache", **environment)
    assert result.returncode == 1
    assert words in result.stderr
    assert "Traceback" not in result.stderr


@pytest.mark.parametrize(("mesh", "bound"), [([], 0.02), ([str(MESHES / "plate_quads_22_ascii.msh")], 0.2)])
def test_demo_solves_checks_and_draws(mesh, bound, capsys):
    assert main(["demo", *mesh, "-o", "out"]) == 0
    error = re.search(r"error against the exact solution: (\S+)", capsys.readouterr().out)
    assert 0 < float(error[1]) < bound
    assert set(meshio.read("out/demo.vtu").point_data) == {"u", "error"}
    assert Path("out/demo.png").read_bytes().startswith(b"\x89PNG")

"""`weakform bench`: its counts against closed forms, and its reports. No test depends on a time."""

import json
import os
import subprocess
import sys
from collections import OrderedDict
from pathlib import Path

import numpy as np
import pytest

import weakform
from weakform import *
from weakform import _core
from weakform._form_file import load_form_file
from weakform.cli import main
from weakform.language._mesh import unstructured_cube

ROOT = Path(__file__).resolve().parents[2]
PLATE = str(ROOT / "tests/conformance/meshes/plate_41_ascii.msh")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def report(*arguments):
    assert main(["bench", *map(str, arguments), "--json", "report.json"]) == 0
    return json.loads(Path("report.json").read_text())


def laplacian(mesh):
    V = FunctionSpace(mesh, "Lagrange", 1)
    return inner(grad(weakform.TrialFunction(V)), grad(weakform.TestFunction(V))) * dx


def test_compulsory_bytes_count_what_is_touched_once():
    mesh = UnitSquareMesh(5, 3, "quadrilateral")
    mesh.mark_cells(1, [0, 1])
    f, g = Function(FunctionSpace(mesh, "Lagrange", 1)), Function(FunctionSpace(mesh, "DG", 0, shape=(2,)))
    integrand = f * f * g[0]
    flops, traffic = _core.flops_and_bytes((integrand * dx)._cpp, _core.AssemblyOptions("openmp", None), 1)
    part_flops, part_traffic = _core.flops_and_bytes(
        (integrand * dx(1))._cpp, _core.AssemblyOptions("openmp", None), 1
    )

    def expected(cells, nodes):
        """f shares the mesh's table of nodes."""
        return cells * (4 * 4 + 4 + 2 * 8) + nodes * (2 * 8 + 8) + 8

    assert (traffic, part_traffic) == (expected(15, 24), expected(2, 6))
    assert flops / 15 == pytest.approx(part_flops / 2) and flops > 0


def test_the_roofline_counts_the_tables_of_a_strategy():
    a = laplacian(UnitCubeMesh(12, 12, 12))

    def traffic(strategy):
        entries = assemble(a, strategy=strategy).nnz
        return (
            _core.flops_and_bytes(a._cpp, _core.AssemblyOptions("openmp", strategy), entries)[1] / 12**3 / 6
        )

    # A byte for each entry; and two for each vertex and each term of a triangle, in place of the dof map.
    assert traffic("search") == traffic(None)
    assert traffic("lookup") - traffic(None) == pytest.approx(16, abs=0.01)
    assert traffic("patch") - traffic(None) > 2 * (4 + 10) - 4 * 4


def missed_bytes(items, item_bytes, cache_bytes):
    cache, misses = OrderedDict(), 0
    for item in map(int, items):
        for line in range(item * item_bytes // 64, ((item + 1) * item_bytes - 1) // 64 + 1):
            misses += cache.pop(line, 1)
            cache[line] = 0
            if len(cache) > cache_bytes // 64:
                cache.popitem(last=False)
    return 64 * misses


@pytest.mark.parametrize("cache_bytes", [64, 1024, 1 << 20])
def test_the_simulated_cache_is_least_recently_used(cache_bytes):
    mesh = unstructured_cube(5, "input")
    A = assemble(laplacian(mesh))
    gather, scatter, product = np.array(_core.simulate_traffic(A._cpp, cache_bytes)) * mesh.num_cells
    csr, cells = A.to_scipy(), mesh.cells
    csr.data[:] = np.arange(csr.nnz)
    places = csr.toarray()[cells[:, :, None], cells[:, None, :]].ravel()
    streamed = 12 * csr.nnz + csr.indptr.nbytes

    points = [missed_bytes(cells.ravel(), 24, cache_bytes), mesh.points.nbytes, 512 * len(cells)]
    assert gather == pytest.approx(cells.nbytes + np.array(points))
    assert scatter == pytest.approx([missed_bytes(places, 8, cache_bytes), 8 * csr.nnz, 64 * len(places)])
    x = [missed_bytes(csr.indices, 8, cache_bytes), 8 * mesh.num_nodes, 64 * csr.nnz]
    assert product == pytest.approx(streamed + np.array(x))


def test_every_ordering_reads_less_than_a_random_one(capsys):
    rows = {
        row["ordering"]: row for row in report("--orderings", "--cells", 20000, "--cache", 16)["orderings"]
    }
    assert list(rows) == [name for name, available in _core.orderings().items() if available]
    shuffled = rows.pop("input")
    for row in rows.values():
        assert row["gather_best"] <= row["gather_bytes"] < shuffled["gather_bytes"] / 2
    assert "worst case" in capsys.readouterr().out and shuffled["gather_worst"] == 528


def test_each_form_gets_a_share_of_its_own_limit():
    found = report("--mesh", PLATE, "--strategy", "lookup", "--roofline", "roofline.png")
    assert len(found["assembly"]) == 5
    for row in found["assembly"]:
        floor = max(row["bytes"] / found["bandwidth"], row["flops"] / found["peak"])
        assert row["share"] == pytest.approx(floor / row["seconds"])
    assert Path("roofline.png").read_bytes().startswith(b"\x89PNG")


FILE = """\
mesh = Mesh(VectorElement("Lagrange", {cell}, {degree}, dim={gdim}))
w = Coefficient(FunctionSpace(mesh, VectorElement("Lagrange", {cell}, 1, dim={gdim})))
K, nu = Constant(mesh, shape=(2, 2)), Constant(mesh)
area = 1 * dx(domain=mesh) + 1 * dx("steel", domain=mesh)
M = (ln(det(Identity({gdim}) + grad(w))) + tr(inv(K)) / (1 - 2 * nu)) * ds(3)
"""


@pytest.mark.parametrize(("cell", "degree", "gdim"), [("tetrahedron", 1, 3), ("quadrilateral", 3, 3)])
def test_a_form_file_gets_a_mesh_with_its_tags_and_harmless_values(cell, degree, gdim):
    Path("forms.ufl").write_text(FILE.format(cell=cell, degree=degree, gdim=gdim))
    values = []
    for form in load_form_file(Path("forms.ufl")).forms.values():
        mesh = _core.sample_mesh(form._cpp, 50, "rcm")
        values.append(assemble(Form(_core.with_sample_data(form._cpp, mesh))))
    assert values[0] == pytest.approx(2) and np.isfinite(values[1]) and values[1] != 0


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([ROOT / "forms/poisson.ufl", "--mesh", PLATE], "the mesh has triangle cells of degree 1 in 2D"),
        (["--json", "absent/report.json"], "absent/report.json: cannot write"),
        (["--roofline", "roofline.doc"], ".png, .svg or .pdf"),
        (["--mesh", PLATE, "--cells", 10], "--cells"),
        (["--orderings", "--cells", 2_000_000_000], "at most 536870911"),
    ],
)
def test_refusals(arguments, words, capsys):
    assert main(["bench", *map(str, arguments)]) == 1
    assert words in capsys.readouterr().err


def test_the_device_benchmark_runs_on_the_emulator():
    emulator = Path(_core.__file__).parents[2] / "emulator"
    if not emulator.is_dir():
        pytest.skip("the emulator is built only in a checkout")
    arguments = ["--backend", "cuda", "--strategy", "lookup", "--cells", "48", "--json", "report.json"]
    environment = os.environ | {"LD_LIBRARY_PATH": str(emulator)}
    subprocess.run([sys.executable, "-m", "weakform", "bench", *arguments], env=environment, check=True)
    found = json.loads(Path("report.json").read_text())
    assert [row["mesh"] for row in found["assembly"]] == ["cube", "unstructured"] * 5
    assert [(row["dofs"], row["iterations"] > 1) for row in found["newton"]] == [(81, True)]


def test_the_overlap_fraction_is_a_median_that_one_stalled_round_does_not_move():
    # Blocking, overlapped, one-sided, and the exchange alone.
    overlap = _core.Overlap(
        [[10, 7, 11, 4], [12, 10, 13, 4], [11, 7, 12, 4], [11, 900, 12, 3], [13, 9, 14, 5]]
    )
    assert (overlap.seconds, overlap.communication) == ([11, 9, 12], 4)
    (hidden, error), one_sided = overlap.fractions()
    assert (hidden, one_sided) == (3 / 4, (-1 / 4, 0))
    assert error == pytest.approx(1.4826 * 1.2533 * (1 / 4) / 5**0.5)


def test_bandwidths_need_several_ranks(capsys):
    assert main(["bench", "--bandwidth", "table.json"]) == 1
    assert "under mpirun" in capsys.readouterr().err

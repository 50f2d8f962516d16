"""A mesh that the ranks write and read together."""

from pathlib import Path

import meshio
import numpy as np
import pytest
from mpi4py import MPI
from restarts import version_2

from weakform import *
from weakform import _core

BRACKET = Path(__file__).resolve().parents[3] / "python/weakform/data/bracket.msh"


@pytest.mark.skipif(not _core.hdf5_version(), reason="no HDF5")
def test_xdmf_keeps_all_tags_and_names(tmp_path):
    def moments(mesh):
        x = SpatialCoordinate(mesh)
        measures = [dx(tag) for tag in mesh.cell_tags] + [ds(tag) for tag in mesh.facet_tags]
        return [assemble(x[0] * measure) for measure in measures] + [assemble(avg(x[0]) * dS("all"))]

    mesh = read_mesh(BRACKET)
    mesh.mark_cells(0, [0, 1, 2])
    mesh.mark_facets("all", lambda x: x[0] < 1e9)
    write(path := Path(MPI.COMM_WORLD.bcast(tmp_path)) / "m.xdmf", mesh)
    again = read_mesh(path)
    assert (again.cell_tags, again.facet_tags) == (mesh.cell_tags, mesh.facet_tags)
    assert moments(again) == pytest.approx(moments(mesh))


@pytest.mark.skipif(not _core.hdf5_version(), reason="no HDF5")
def test_seams_submeshes_and_special_elements(tmp_path):
    version_2.check(load(version_2.PATH))
    shared = Path(MPI.COMM_WORLD.bcast(tmp_path))
    version_2.store(shared / "state.h5")
    version_2.check(load(shared / "state.h5"))
    w, z, *others = version_2.make()[1]
    write(shared / "all.vtu", w, z, *others)
    write(shared / "z.vtu", z)
    plot([w, z, *others], shared / "all.png")
    with ranks.alone():
        state = load(shared / "state.h5")
        version_2.check(state)
        for name, keys in ("all.vtu", ["w", "z", "q", "custom"]), ("z.vtu", ["z"]):
            write(tmp_path / f"own {name}", *(state.functions[key] for key in keys))
            for found, expected in zip(shown(shared / name), shown(tmp_path / f"own {name}"), strict=True):
                np.testing.assert_allclose(found, expected, atol=1e-12)


def shown(path):
    grid = meshio.read(path)
    arrays = grid.points, *grid.point_data.values()
    return [
        len(grid.points),
        *(a[block.data] for a in arrays for block in grid.cells),
        *map(np.concatenate, grid.cell_data.values()),
    ]

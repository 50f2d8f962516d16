"""A mesh that the ranks write and read together."""

from pathlib import Path

import pytest
from mpi4py import MPI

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

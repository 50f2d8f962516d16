"""Checkpoints on one rank. restarts/test_mpirun.py has more."""

import os
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from restarts import version_1, version_2, zoo

from weakform import *
from weakform import _core

pytestmark = pytest.mark.skipif(not _core.hdf5_version(), reason="no HDF5")


def reseal(path):
    """The checksum as docs/checkpoints.md gives it."""
    data = bytearray(path.read_bytes())
    words = np.frombuffer(bytes(data) + bytes(-len(data) % 4), "<u4")[10:]
    mixed = np.arange(10, 10 + len(words), dtype=np.uint64) * 0x9E3779B97F4A7C15
    weights = (mixed ^ mixed >> 32) * 0xD6E8FEB86659FD93 | 1
    data[24:40] = np.array([len(data), np.sum(words * weights)], "<u8").tobytes()
    path.write_bytes(data)


@pytest.fixture
def path(tmp_path):
    return Path(shutil.copy(version_1.PATH, tmp_path / "state.h5"))


def test_every_element_comes_back(tmp_path):
    for name, mesh, functions in zoo.make():
        zoo.store(tmp_path, name, mesh, functions)
        zoo.check(tmp_path / f"{name}.h5", mesh, functions)
        for f in functions:
            assert load(tmp_path / f"{name}.h5", mesh).functions[f.name].array.tobytes() == f.array.tobytes()


def test_values_come_back(path):
    values = {
        "yes": True, "n": -(2**62), "huge": 10**30, "t": 0.1 + 0.2, "inf": np.inf, "": "", "none": None,
        "text": "a\0é" * 30000, "name": os.fsdecode(b"\xff"), "list": [1, 2.5, {"a": "b"}], "a/b": 1.0,
    }  # fmt: skip
    arrays = {"long": np.arange(30000.0)[::-2], "empty": np.zeros((2, 0)), "cube": np.ones((1, 2, 3), int)}
    save(path, UnitIntervalMesh(1), single=np.float32(0.5), **values, **arrays)
    loaded = load(path).values
    for name, value in (values | {"single": 0.5}).items():
        assert (loaded[name], type(loaded[name])) == (value, type(value))
    for name, array in arrays.items():
        np.testing.assert_array_equal(loaded[name], array, strict=True)


def test_a_moved_mesh_and_a_part(path):
    mesh = UnitSquareMesh(2, 2)
    mesh.move(lambda x: 3 * x)
    w = Function(FunctionSpace(mesh, "P", 1, (2,)), name="w").interpolate(lambda x: x)
    save(path, mesh, w.sub(1))
    assert load(path).functions["w_1"].at([2.5, 1.7]) == pytest.approx(1.7)


def test_fields_are_saved_as_they_now_are(path):
    mesh, x = load(path).mesh, np.array([[0.3, 0.6], [0.9, 0.2]])
    other_handle = mesh.fields["heat"].function_space.mesh
    mesh.fields["heat"].interpolate(lambda x: 3 * x[0] - x[1])
    save(path, other_handle)
    for fields in other_handle.fields, load(path).mesh.fields:
        assert fields["heat"].at(x) == pytest.approx(x @ [3, -1])
    slope = derivative(mesh.fields["heat"] * dx, other_handle.fields["heat"])
    assert assemble(slope).array.sum() == pytest.approx(1)


def test_version_1_still_loads():
    state = load(version_1.PATH)
    mesh, w, x = state.mesh, state.functions["w"], np.array([[0.3, 0.6], [0.9, 0.2]])
    assert w.sub(0).at(x) == pytest.approx(np.transpose(version_1.velocity(x.T)))
    assert w.sub(1).at(x) == pytest.approx(np.transpose(version_1.flux(x.T)))
    assert mesh.fields["heat"].at(x) == pytest.approx(x.sum(1))
    assert (mesh.cell_tags, mesh.facet_tags) == ([5, 6, 'the "bödy"'], [3, "left side"])
    V = FunctionSpace(mesh, "P", 1)
    assert V.dof_coordinates()[DirichletBC(V, 0.0, "left side").dofs, 0].tolist() == [0, 0, 0]
    np.testing.assert_array_equal(state.values.pop("array"), version_1.ARRAY)
    assert state.values == version_1.VALUES


def test_no_file_with_a_flipped_byte_loads(path):
    with path.open("r+b", buffering=0) as file:
        for offset, byte in enumerate(path.read_bytes()):
            os.pwrite(file.fileno(), bytes([byte ^ (1 << offset % 8)]), offset)
            with pytest.raises(Error, match=r"state.h5: .*(damaged|newer)"):
                load(path)
            os.pwrite(file.fileno(), bytes([byte]), offset)
    assert load(path).values["step"] == 3


def test_files_that_are_refused_by_name(path):
    whole = path.read_bytes()
    for contents, message in [
        (whole[:-1], "cut short"),
        (whole + b"\0", "damaged"),
        (whole[:20] + b"\3" + whole[21:], "version 3 of the format, which is newer than the version 2"),
        (whole[512:], "not a checkpoint"),
        (b"", "not a checkpoint"),
    ]:
        path.write_bytes(contents)
        with pytest.raises(Error, match=f"cannot load .*state.h5: .*{message}"):
            load(path)
    with pytest.raises(Error, match="absent.h5: No such file"):
        load(path.with_name("absent.h5"))


def test_another_program_can_write_the_format(path):
    with h5py.File(path, "r+") as file:
        file["functions/0"][...] *= 2
    reseal(path)
    assert load(path).functions["w"].sub(1).at([0, 0]) == pytest.approx([2, 4])


@pytest.mark.parametrize("table", ["mesh/cells", "mesh/facet_tags/0", "spaces/0/blocks", "functions/0"])
def test_tables_that_do_not_fit_are_refused(path, table):
    with h5py.File(path, "r+") as file:
        if table == "functions/0":
            attributes = dict(file.pop(table).attrs)
            file.create_dataset(table, data=np.zeros((3, 1))).attrs.update(attributes)
        else:
            file[table][0, 0] = 10**6
    reseal(path)
    with pytest.raises(Error, match=f"state.h5: /{table[:8]}.* does not fit"):
        load(path)


def test_refusals(path):
    mesh, before = UnitSquareMesh(2, 2), path.read_bytes()
    V = FunctionSpace(mesh, "P", 1)
    u = Function(V, name="u")
    for call, message in [
        (lambda: save(path, mesh, Function(V)), "one has none"),
        (lambda: save(path, mesh, u, u.copy()), 'two of the functions to save are named "u"'),
        (lambda: save(path, UnitSquareMesh(2, 2), u), '"u" is not on the mesh'),
        (lambda: save(path, u), "must be a Mesh"),
        (lambda: save(path, mesh, u=u), "before the keywords"),
        (lambda: save(path, mesh, z=np.array(["a"])), "the value z must be an array of real"),
        (lambda: save(path, mesh, d={1: 2}), "each key of the value d"),
        (lambda: load(path, UnitSquareMesh(1, 1)), "saved one has 8 triangle cells.*this has 2"),
        (lambda: load(path, mesh), "cells have other nodes"),
        (lambda: load(path).functions["u"], "no 'u' here. It has: 'w'"),
    ]:
        with pytest.raises(Error, match=message):
            call()
    assert path.read_bytes() == before


def test_version_2_still_loads():
    version_2.check(load(version_2.PATH))


def test_seams_submeshes_and_special_elements_come_back(path):
    version_2.store(path)
    version_2.check(load(path))
    mesh, functions = version_2.make()
    onto = load(path, mesh).functions
    for f in functions:
        assert onto[f.name].function_space == f.function_space
        assert onto[f.name].array.tobytes() == f.array.tobytes()
    with pytest.raises(MeshError, match="only the saved one is periodic"):
        load(path, UnitSquareMesh(4, 2))
    with pytest.raises(MeshError, match="other periodic seams"):
        load(path, UnitSquareMesh(4, 2).periodic((0, 1)))


def test_a_file_has_the_oldest_version_that_holds_it(path):
    mesh = UnitSquareMesh(2, 2)
    for version, saved, family in (1, mesh, "P"), (2, mesh, "Quadrature"), (2, mesh.periodic((1, 0)), "P"):
        save(path, saved, Function(FunctionSpace(saved, family, 1), name="u"))
        assert path.read_bytes()[20] == version


def test_seams_that_a_move_has_bent_apart(path):
    mesh = UnitSquareMesh(2, 2, "quadrilateral").periodic((1, 0), (0, 1))
    mesh.move(lambda x: (x[0] + (2 * x[0] - 1) * x[1] * (1 - x[1]), x[1]))  # both sides bulge outwards
    u = Function(FunctionSpace(mesh, "P", 3), name="u")
    u.array[:] = np.cos(np.arange(36))
    save(path, mesh, u)
    assert load(path).functions["u"].at(version_2.POINTS) == pytest.approx(u.at(version_2.POINTS))


def test_a_submesh_comes_back_with_its_parent_and_its_own_fields(path):
    whole = load(path).mesh
    whole.mark_cells("one", [0])
    part = whole.submesh(cells="one")
    part.fields["heat"].interpolate(5.0)
    save(path, part)
    again = load(path).mesh
    assert (again.num_cells, again.cell_tags, again.parent.num_cells) == (1, part.cell_tags, whole.num_cells)
    assert (again.fields["heat"].array == 5).all()
    assert sorted(again.parent.fields["heat"].array) == sorted(whole.fields["heat"].array)
    whole.mark_cells("one", [1])
    with pytest.raises(MeshError, match='tag "one", which has been given more members'):
        save(path, part)

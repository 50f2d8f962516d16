"""Meshes from files other than Gmsh's. Each tag is checked by where its entities lie."""

import subprocess
import sys
from pathlib import Path

import h5py
import meshio
import netCDF4
import numpy as np
import pytest

from weakform import *

MESHES = Path(__file__).parent.parent / "cpp/io/meshes"
CUBE = np.array([[x, y, z] for z in (0, 1) for x, y in ((0, 0), (1, 0), (1, 1), (0, 1))], float)
TETRAHEDRON = CUBE[[0, 1, 3, 4]]


def centre(mesh, measure):
    x = SpatialCoordinate(mesh)
    return np.array([assemble(x[i] * measure) for i in range(mesh.gdim)]) / assemble(1 * measure(domain=mesh))


def two_squares():
    """[0, 2] x [0, 1] in four triangles. Tags 7 and 8 are its halves, and 3 and 4 its ends."""
    points = np.array([[x, y, 0] for y in (0, 1) for x in (0, 1, 2)], float)
    cells = [("triangle", [[0, 1, 4], [0, 4, 3], [1, 2, 5], [1, 5, 4]]), ("line", [[0, 3], [2, 5]])]
    return points, cells, [np.array([7, 7, 8, 8]), np.array([3, 4])]


def check_two_squares(mesh, tags=(7, 8, 3, 4)):
    assert (mesh.num_cells, mesh.gdim) == (4, 2)
    measures = dx(tags[0]), dx(tags[1]), ds(tags[2]), ds(tags[3])
    assert [centre(mesh, measure)[0] for measure in measures] == pytest.approx([0.5, 1.5, 0, 2])


@pytest.mark.parametrize(
    ("name", "array", "options"),
    [
        ("m.vtu", "material", {}),
        ("M.VTU", "gmsh:physical", {"binary": False}),
        ("m.vtk", "CellEntityIds", {}),
        ("m.xdmf", "name_to_read", {}),
        ("m.xmf", "name_to_read", {"data_format": "XML"}),
        ("m.mesh", "medit:ref", {}),
        ("m.meshb", "medit:ref", {}),
        pytest.param("m.1.vol.gz", "netgen:index", {}, marks=pytest.mark.filterwarnings("ignore:.*cd2_")),
        ("m.vtk", "region", {"binary": False, "fmt_version": "4.2"}),
        ("m.vtu", "region", {"compression": "lzma", "header_type": "UInt64"}),
        ("m.bdf", "nastran:ref", {}),
    ],
)
def test_tags_in_arrays(tmp_path, name, array, options):
    points, cells, tags = two_squares()
    mesh = meshio.Mesh(points, cells, cell_data={array: tags})
    (meshio.vtk.write if name == "m.vtk" else meshio.write)(tmp_path / name, mesh, **options)
    check_two_squares(read_mesh(tmp_path / name))


@pytest.mark.parametrize("name", ["m.vtu", "m.xdmf"])
def test_fields(tmp_path, name):
    points, cells, tags = two_squares()
    tensors = [np.outer(block, [1.0, 2, 0, 3, 4, 0, 0, 0, 0]) for block in tags]
    meshio.Mesh(points, cells, {"x": points, "K": points[:, 1]}, {"K": tensors}).write(tmp_path / name)
    fields = read_mesh(tmp_path / name).fields
    assert fields["x"].at([1.2, 0.7]) == pytest.approx([1.2, 0.7])
    assert fields["K"].at([1.2, 0.7]) == pytest.approx(0.7)
    assert fields["K (cells)"].at([1.2, 0.7]) == pytest.approx(8 * np.array([[1, 2], [3, 4]]))


def test_which_array_holds_the_tags_is_not_guessed(tmp_path):
    points, cells, tags = two_squares()
    data = {"a": [t + 10 for t in tags], "b": tags, "c": [t / 2 for t in tags]}
    meshio.Mesh(points, cells, cell_data=data).write(path := tmp_path / "m.vtu")
    with pytest.warns(UserWarning, match="'a', 'b' could hold"):
        assert read_mesh(path).cell_tags == []
    check_two_squares(read_mesh(path, tags="b"))
    with pytest.raises(MeshError, match="m.vtu: it has no cell array 'd'.*'a', 'b', 'c'"):
        read_mesh(path, tags="d")
    with pytest.raises(MeshError, match="'c' cannot give tags"):
        read_mesh(path, tags="c")


def test_facets_in_a_second_file(tmp_path):
    points, cells, tags = two_squares()
    for name, x, i in (("mesh", points[:, :2], 0), ("facets", points, 1), ("other", points + 1, 1)):
        meshio.Mesh(x, [cells[i]], cell_data={"f": [tags[i]]}).write(tmp_path / f"{name}.xdmf")
    check_two_squares(read_mesh(tmp_path / "mesh.xdmf", facets=tmp_path / "facets.xdmf"))
    with pytest.raises(MeshError, match="other.xdmf: its points are not those of"):
        read_mesh(tmp_path / "mesh.xdmf", facets=tmp_path / "other.xdmf")


def test_grids_of_tags_that_list_the_cells_again(tmp_path):
    points, ((_, cells), (_, lines)), _ = two_squares()
    with h5py.File(tmp_path / "m.h5", "w") as file:
        file.update(x=points[:, :2], cells=cells, again=cells[::-1], lines=lines, a=[8, 8, 7, 7], b=[3, 4])

    def item(name):
        return f'<DataItem Format="HDF">m.h5:/{name}</DataItem>'

    def grid(kind, table, rest):
        return f'<Grid><Topology TopologyType="{kind}">{item(table)}</Topology>{rest}</Grid>'

    grids = [
        grid("Triangle", "cells", f'<Geometry GeometryType="XY">{item("x")}</Geometry>'),
        grid("Triangle", "again", f'<Attribute Name="a" Center="Cell">{item("a")}</Attribute>'),
        grid("PolyLine", "lines", f'<Attribute Name="b" Center="Cell">{item("b")}</Attribute>'),
    ]
    (tmp_path / "m.xdmf").write_text(f"<Xdmf><Domain>{''.join(grids)}</Domain></Xdmf>")
    mesh = read_mesh(tmp_path / "m.xdmf")
    check_two_squares(mesh)
    assert mesh.fields["a"].at([0.3, 0.1]) == pytest.approx(7)
    (tmp_path / "m.h5").unlink()
    with pytest.raises(MeshError, match="m.h5, which is missing"):
        read_mesh(tmp_path / "m.xdmf")


def test_groups_of_a_med_file(tmp_path):
    points, cells, tags = two_squares()
    mesh = meshio.Mesh(points, cells, cell_data={"cell_tags": [-t for t in tags]})
    mesh.point_data = {"point_tags": np.array([0, 0, 0, 1, 1, 1]), "x": points}
    mesh.point_tags = {1: ["top"]}
    mesh.cell_tags = {-7: ["a", "all"], -8: ["b", "all"], -3: ["in"], -4: ["out"]}
    mesh.write(tmp_path / "m.med")
    mesh = read_mesh(tmp_path / "m.med")
    check_two_squares(mesh, ["a", "b", "in", "out"])
    assert centre(mesh, dx("all")) == pytest.approx([1, 0.5])
    assert centre(mesh, ds("top")) == pytest.approx([1, 1])
    assert mesh.fields["x"].at([1.2, 0.7]) == pytest.approx([1.2, 0.7])


@pytest.mark.parametrize("cell", ["triangle", "quadrilateral", "tetrahedron", "hexahedron"])
def test_curved_cells_and_their_tags_come_back(tmp_path, cell):
    with pytest.warns(UserWarning, match='left out.*"neither cell nor facet"'):
        mesh = read_mesh(MESHES / f"{cell}_order5.msh")
    mesh.move(lambda x: x + 0.1 * x[::-1] ** 2)
    with pytest.warns(UserWarning, match='lacks cell tag 6, .*facet tag 3, facet tag "left side".*xdmf'):
        write(tmp_path / "m.vtu", mesh)
    again = read_mesh(tmp_path / "m.vtu")
    assert again.cell_tags == [5]
    assert np.array_equal(again.points[again.cells], mesh.points[mesh.cells])


ABAQUS = """\
*Heading
 a plate, 20 °C
** Two sections of nodes, of which one is in another file
*NODE, NSET=Inlet
10, 0., 0.
40, , 1.D0
*include, input="more nodes.inp"
*Element, type=CPE3
1, 10, 20, 50
*ELEMENT, TYPE=DC2D3,
  ELSET="right, half"
3, 20, 30,
60
4, 20, 60, 50,
*Element, type=CPS3
2, 10, 50, 40
*Element, type=MASS
9, 10
*Elset, elset=first, generate
1, 2
*Elset, elset=Left
FIRST,
*Elset, elset=_end, internal
3,
*Surface, type=ELEMENT, name=outlet
_END, S2
*Surface, name=skin
left
*Step
*Node Output
U,
"""
MORE_NODES = "*Node\n20, 1, 0\n30, 2, 0\n50, 1, 1\n60, 2, 1\n"


def abaqus(folder, text, encoding="utf-8"):
    (folder / "more nodes.inp").write_text(MORE_NODES)
    (folder / "m.inp").write_bytes(text.encode(encoding))
    return read_mesh(folder / "m.inp")


@pytest.mark.parametrize(("end", "encoding"), [("\n", "utf-8"), (" \r\n\r\n", "cp1252"), ("\n", "utf-8-sig")])
def test_abaqus_sets_and_surfaces(tmp_path, end, encoding):
    mesh = abaqus(tmp_path, ABAQUS.replace("\n", end), encoding)
    check_two_squares(mesh, ["Left", "right, half", "Inlet", "outlet"])
    assert sorted(mesh.cell_tags) == ["Left", "first", "right, half"]
    assert centre(mesh, ds("skin")) == pytest.approx([1 / 3, 0.5])


@pytest.mark.parametrize(
    ("kind", "points", "centres"),
    [
        ("C3D4H", TETRAHEDRON, np.array([[1, 1, 0], [1, 0, 1], [1, 1, 1], [0, 1, 1]]) / 3),
        ("C3D8R", CUBE, np.array([[1, 1, 0], [1, 1, 2], [1, 0, 1], [2, 1, 1], [1, 2, 1], [0, 1, 1]]) / 2),
    ],
)
def test_abaqus_instances_and_faces(tmp_path, kind, points, centres):
    lines = ["*Part, name=P", "*Node", *(f"{i + 1}, {x}, {y}, {z}" for i, (x, y, z) in enumerate(points))]
    lines += [f"*Element, type={kind}, elset=body", ", ".join(map(str, [5, *range(1, len(points) + 1)]))]
    lines += ["*End Part", "*Assembly, name=A", "*Instance, name=P-1, part=P", "*End Instance"]
    lines += ["*Instance, name=P-2, part=P", "5, 0, 0", "5, 0, 0, 5, 0, 1, 90", "*End Instance"]
    lines += ["*Elset, elset=_s, internal, instance=P-1", "5", "*Elset, elset=turned", "P-2.5"]
    for face in range(1, len(centres) + 1):
        lines += [f"*Surface, name=S{face}", f"_s, S{face}"]
    mesh = abaqus(tmp_path, "\n".join([*lines, "*End Assembly"]))
    for face, expected in enumerate(centres, start=1):
        assert centre(mesh, ds(f"S{face}")) == pytest.approx(expected)
    c = points.mean(0)
    assert centre(mesh, dx("P-1.body")) == pytest.approx(c)
    assert centre(mesh, dx("turned")) == pytest.approx([5 - c[1], c[0], c[2]])
    assert centre(mesh, dx("body")) == pytest.approx([2.5, c[1], c[2]])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("10, 0., 0.", "10; 0; 0", r"m.inp:5: expected integers"),
        ("40, ,", "10, ,", r"m.inp:6: node 10 is defined twice"),
        ("more nodes", "m", r"m.inp includes itself"),
        ("more nodes", "absent", r"m.inp:7: .*absent.inp is missing"),
        ("1, 10, 20, 50", "1, 10, 20", r"m.inp:9: element 1 must have 3 nodes, not 2"),
        ("1, 10, 20, 50", "1, 10, 20, 55", r"m.inp:8: an element has node 55"),
        ("CPE3", "U1", r"m.inp:8: elements of type U1"),
        (
            "CPE3\n1,",
            "CPE4\n1, 40,",
            r"mixes cell types \(1 of type quadrilateral with 4 nodes; 3 of type tri",
        ),
        ("FIRST,", "second", r"there is no element set second"),
        ("_END, S2", "_END, S4", r"type DC2D3 has no face S4"),
        ("2, 10, 50, 40", "1, 10, 50, 40", r"element 1 is defined twice"),
        ("*Step", "*NGEN", r"\*NGEN is not supported"),
    ],
)
def test_abaqus_refusals(tmp_path, old, new, message):
    with pytest.raises(MeshError, match=message):
        abaqus(tmp_path, ABAQUS.replace(old, new))


def test_abaqus_names_in_a_local_encoding_are_refused(tmp_path):
    with pytest.raises(MeshError, match="m.inp:4: the name .* is not in UTF-8"):
        abaqus(tmp_path, ABAQUS.replace("Inlet", "Träger"), "cp1252")


PLATE = "*Node\n1,0,0\n2,2,0\n3,2,1\n4,0,1\n*Element, type={}, elset=all\n1,1,2,3,4\n"


def test_the_sets_of_a_part_and_of_the_assembly_are_two(tmp_path):
    text = (
        "*Part, name=P\n" + PLATE.format("CPS4") + "*Nset, nset=Set-1, generate\n1, 4000000000\n*End Part\n"
    )
    text += "*Assembly, name=A\n*Instance, name=P-1, part=P\n*End Instance\n"
    text += "*Nset, nset=Set-1, instance=P-1\n1, 4\n*Nset, nset=copy\nSet-1\n"
    text += "*Nset, nset=whole, instance=P-1\nSet-1\n*Nset, nset=end\nP-1.1, P-1.2\n"
    mesh = abaqus(tmp_path, text + "*Surface, name=end\nP-1.all, S2\n*End Assembly\n")
    lengths = {tag: assemble(1 * ds(tag, domain=mesh)) for tag in mesh.facet_tags}
    expected = {"Set-1": 1, "P-1.Set-1": 6, "copy": 1, "whole": 6, "end": 1, "end (nodes)": 2}
    assert lengths == pytest.approx(expected)


def test_the_faces_and_edges_of_a_shell(tmp_path):
    surfaces = "".join(f"*Surface, name={face}\n1, {face}\n" for face in ("S2", "SPOS", "S3", "S6", "E2"))
    with pytest.warns(UserWarning, match='left out.*"load"'):
        mesh = abaqus(tmp_path, PLATE.format("S4R") + surfaces + "*Nset, nset=load\n3\n")
    assert (mesh.cell_tags, mesh.facet_tags) == (["S2", "SPOS", "all"], ["E2", "S3", "S6"])
    centres = [centre(mesh, ds(tag)) for tag in mesh.facet_tags]
    assert centres == pytest.approx(np.array([[2, 0.5], [1, 0], [0, 0.5]]))


def test_calculix_may_name_a_set_before_it_defines_it(tmp_path):
    early = "*Surface, name=bottom\nall, S1\n*Elset, elset=a\nall\n*Elset, elset=b\na\n"
    with pytest.warns(UserWarning, match="left out.*'weight'"):
        mesh = abaqus(tmp_path, early + PLATE.format("CPS4") + "*Element, type=MASS, elset=weight\n2, 1\n")
    assert mesh.cell_tags == ["a", "all", "b"]
    assert centre(mesh, ds("bottom")) == pytest.approx([1, 0])


def test_abaqus_coordinate_systems(tmp_path):
    text = "*System\n5, 0, 0, 5, 1, 0\n*Node\n1, 0, 0\n2, 1, 0\n*Node, system=C\n3, 2, 90\n"
    mesh = abaqus(tmp_path, text + "*Element, type=CPS3\n1, 1, 2, 3\n")
    assert mesh.points[np.argsort(mesh.input_node_index)] == pytest.approx(np.array([[5, 0], [5, 1], [3, 0]]))


def exodus(path, points, kind, blocks, side_sets, node_sets=(), results=()):
    """Blocks and sets are by number and name."""
    with netCDF4.Dataset(path, "w", format="NETCDF3_64BIT_OFFSET") as file:

        def add(name, values):
            values = np.asarray(values)
            axes = [file.createDimension(f"{name}_{i}", n).name for i, n in enumerate(values.shape)]
            variable = file.createVariable(name, "i4" if values.dtype.kind == "i" else values.dtype, axes)
            variable[:] = values
            return variable

        def add_names(name, names):
            add(name, np.array(names, "S33").view("S1").reshape(-1, 33))

        for axis, column in zip("xyz", points.T, strict=False):
            add(f"coord{axis}", column)
        for prefix, sets in (("eb", blocks), ("ss", side_sets), ("ns", node_sets)):
            if sets:
                add(f"{prefix}_prop1", [number for number, _ in sets])
                add_names(f"{prefix}_names", [name for _, name in sets])
        for k, key in enumerate(blocks, start=1):
            add(f"connect{k}", np.add(blocks[key], 1)).elem_type = kind
        for k, key in enumerate(side_sets, start=1):
            add(f"elem_ss{k}", side_sets[key][:1])
            add(f"side_ss{k}", side_sets[key][1:])
        for k, key in enumerate(node_sets, start=1):
            add(f"node_ns{k}", np.add(node_sets[key], 1))
        for k, name in enumerate(results, start=1):
            add(f"vals_nod_var{k}", [0 * results[name], results[name]])
        if results:
            add_names("name_nod_var", list(results))
    return read_mesh(path)


def test_exodus_blocks_sets_and_results(tmp_path):
    points, ((_, cells), _), _ = two_squares()
    blocks, sides = {(7, "left"): cells[:2], (8, ""): cells[2:]}, {(3, ""): [2, 3], (4, "outlet"): [3, 2]}
    results = {"disp_x": points[:, 0], "disp_y": points[:, 1]}
    mesh = exodus(tmp_path / "m.e", points[:, :2], "TRI3", blocks, sides, {(3, ""): [3, 4, 5]}, results)
    check_two_squares(mesh)
    check_two_squares(mesh, ["left", 8, 3, "outlet"])
    assert centre(mesh, ds("nodeset_3")) == pytest.approx([1, 1])
    assert mesh.fields["disp"].at([1.2, 0.7]) == pytest.approx([1.2, 0.7])


@pytest.mark.parametrize(("left", "right"), [(3, 2), (5, 4)], ids=["plane", "shell"])
def test_exodus_triangles_with_three_coordinates(tmp_path, left, right):
    points, ((_, cells), _), _ = two_squares()
    blocks = {(7, ""): cells[:2], (8, ""): cells[2:]}
    check_two_squares(
        exodus(tmp_path / "m.e", points, "TRI3", blocks, {(3, ""): [2, left], (4, ""): [3, right]})
    )


@pytest.mark.parametrize(("side", "message"), [(3, "side sets do not show"), (6, "side 6 of a triangle")])
def test_exodus_sides_that_are_refused(tmp_path, side, message):
    with pytest.raises(MeshError, match=message):
        exodus(tmp_path / "m.e", TETRAHEDRON[:3], "TRI3", {(1, ""): [range(3)]}, {(1, ""): [1, side]})


@pytest.mark.parametrize(
    ("kind", "points", "centres"),
    [
        ("TETRA4", TETRAHEDRON, np.array([[1, 0, 1], [1, 1, 1], [0, 1, 1], [1, 1, 0]]) / 3),
        ("HEX", CUBE, np.array([[1, 0, 1], [2, 1, 1], [1, 2, 1], [0, 1, 1], [1, 1, 0], [1, 1, 2]]) / 2),
    ],
)
def test_exodus_sides(tmp_path, kind, points, centres):
    sides = {(side, ""): [1, side] for side in range(1, len(centres) + 1)}
    mesh = exodus(tmp_path / "m.exo", points, kind, {(1, ""): [range(len(points))]}, sides)
    for side, expected in enumerate(centres, start=1):
        assert centre(mesh, ds(side)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([("wedge", [range(6)])], "of type prism.*simplices=True"),
        ([("hexahedron", [[0, 1, 2, 2, 4, 5, 6, 6]])], "collapsed hexahedron.*simplices=True"),
        ([("polygon", [range(5)])], "of type polygon, with 5 nodes"),
        (
            [("tetra", [[0, 1, 3, 4]]), ("hexahedron", [range(8)])],
            "mixes cell types.*tetrahedron.*hexahedron.*simplices=True",
        ),
        ([("tetra", [[0, 1, 3, 8]])], "has node 8, but there are only 8"),
        ([("tetra", [[0, 1, 2, 3]])], "no volume"),
    ],
)
def test_cells_that_are_refused_by_name(tmp_path, cells, message):
    meshio.Mesh(CUBE, [(kind, np.array(nodes)) for kind, nodes in cells]).write(tmp_path / "m.vtu")
    with pytest.raises(MeshError, match=f"m.vtu: .*{message}"):
        read_mesh(tmp_path / "m.vtu")


@pytest.mark.parametrize("name", ["m.vtu", "m.vtk", "m.xdmf", "m.mesh", "m.e", "m.med"])
def test_a_broken_file_is_refused_by_name_and_in_silence(tmp_path, name, capfd):
    meshio.Mesh(*two_squares()[:2]).write(path := tmp_path / name)
    whole = path.read_bytes()
    capfd.readouterr()
    for contents in (b"", b"\xff not a mesh\n", whole[: len(whole) // 2]):
        path.write_bytes(contents)
        with pytest.raises(MeshError, match=name):
            read_mesh(path)
    assert capfd.readouterr().out == ""


@pytest.mark.parametrize("name", ["m.off", "m.ply", "m.stl", "m.vol", "m.meshb", "m.vtk", "m.xml"])
def test_a_file_that_is_cut_short_does_not_hang(tmp_path, name):
    points, cells, _ = two_squares()
    meshio.Mesh(points, cells[:1]).write(path := tmp_path / name)
    assert read_mesh(path).num_cells == 4
    whole = path.read_bytes()
    for eighths in range(1, 7):
        path.write_bytes(whole[: len(whole) * eighths // 8])
        with pytest.raises(MeshError, match=name):
            read_mesh(path)


def test_the_format_can_be_named(tmp_path):
    (path := tmp_path / "mesh.txt").write_bytes((MESHES / "views_41_text.msh").read_bytes())
    with pytest.raises(MeshError, match="no mesh format has the extension .txt"):
        read_mesh(path)
    with pytest.warns(UserWarning, match="neither cell nor facet"):
        assert read_mesh(path, format="gmsh").num_cells == 8


HUGE = """
import resource, sys, weakform
held = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (held + 2**26,) * 2)
for path in sys.argv[1:]:
    try:
        weakform.read_mesh(path)
    except weakform.MeshError as error:
        print(error)
"""


def test_a_gmsh_header_that_claims_a_trillion_nodes_needs_no_memory(tmp_path):
    n = 10**12
    heads = [
        f"2.2 0 8\n$EndMeshFormat\n$Nodes\n{n}\n".encode(),
        f"4.1 0 8\n$EndMeshFormat\n$Nodes\n1 {n} 1 {n}\n".encode(),
        f"4.1 0 8\n$EndMeshFormat\n$Nodes\n1 1 1 {n}\n0 1 0 {n}\n".encode(),
        b"4.1 1 8\n\1\0\0\0\n$EndMeshFormat\n$Nodes\n" + np.array([1, n, 1, n]).tobytes(),
    ]
    paths = [tmp_path / f"{i}.msh" for i in range(len(heads))]
    for path, head in zip(paths, heads, strict=True):
        path.write_bytes(b"$MeshFormat\n" + head + b"1 0 0 0\n" * 10)
    done = subprocess.run([sys.executable, "-c", HUGE, *paths], capture_output=True, text=True, timeout=60)
    assert done.stdout.count(f"announces {n} nodes") == len(heads), done.stderr

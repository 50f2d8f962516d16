"""Files as each format's own programs write them. All hold [0, 2] x [0, 1], unless they say otherwise."""

import base64
import gzip
import zlib

import numpy as np
import pytest

from weakform import *

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

POINTS = np.array([[x, y, 0] for y in (0, 1) for x in (0, 1, 2)], float)
TRIANGLES = np.array([[0, 1, 4], [0, 4, 3], [1, 2, 5], [1, 5, 4]])


@pytest.fixture
def read(tmp_path):
    def read(name, contents, **options):
        (tmp_path / name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return read_mesh(tmp_path / name, **options)

    return read


def lines(rows):
    return "".join(" ".join(map(str, row)) + "\n" for row in rows)


def check_plate(mesh, cells=(), facets=()):
    """The tags are given with the integrals of 1 + x over them."""
    f = 1 + SpatialCoordinate(mesh)[0]
    assert [assemble(f * dx), assemble(f * ds)] == pytest.approx([4, 12])
    assert {tag: assemble(f * dx(tag)) for tag in mesh.cell_tags} == pytest.approx(dict(cells))
    assert {tag: assemble(f * ds(tag)) for tag in mesh.facet_tags} == pytest.approx(dict(facets))


def as_text(name, values):
    kind, components = values.dtype.name.title().replace("Ui", "UI"), values[0].size
    head = f'<DataArray Name="{name}" type="{kind}" NumberOfComponents="{components}" format="ascii">'
    return head + lines([values.ravel()]) + "</DataArray>"


def piece(points, cells, array=as_text, **data):
    listed = {
        "connectivity": cells.ravel(),
        "offsets": 3 + 3 * np.arange(len(cells)),
        "types": np.full(len(cells), 5),
    }
    return (
        f'<Piece NumberOfPoints="{len(points)}" NumberOfCells="{len(cells)}">'
        f"<Points>{array('x', points)}</Points><Cells>{''.join(map(array, listed, listed.values()))}</Cells>"
        f"<CellData>{''.join(map(array, data, data.values()))}</CellData></Piece>"
    )


def vtu(pieces, attributes="", rest=""):
    head = f'<VTKFile type="UnstructuredGrid" version="2.2" {attributes}>'
    return f"{head}<UnstructuredGrid>{pieces}</UnstructuredGrid>{rest}</VTKFile>"


def test_pieces_are_joined_without_their_ghosts(read, tmp_path):
    ghosts, tags = np.array([0, 0, 0, 1], np.uint8), np.array([7, 7, 8, 0])
    first = piece(POINTS, TRIANGLES, vtkGhostType=ghosts, region=tags)
    second = piece(POINTS[TRIANGLES[3]] * (1 + 2e-16), np.array([[0, 1, 2]]), region=np.array([8]))
    check_plate(read("m.vtu", vtu(first + second)), {7: 1.5, 8: 2.5})
    (tmp_path / "0.vtu").write_text(vtu(first))
    index = (
        '<VTKFile type="PUnstructuredGrid"><PUnstructuredGrid><Piece Source="0.vtu"/><Piece Source="1.vtu"/>'
    )
    with pytest.raises(MeshError, match="1.vtu is missing"):
        read("m.pvtu", index := index + "</PUnstructuredGrid></VTKFile>")
    (tmp_path / "1.vtu").write_text(vtu(second))
    check_plate(read("m.pvtu", index), {7: 1.5, 8: 2.5})


@pytest.mark.parametrize("encoding", ["raw", "base64"])
def test_appended_and_compressed_arrays(read, encoding):
    appended = bytearray()

    def array(name, values):
        head = as_text(name, values).partition("format")[0] + f'format="appended" offset="{len(appended)}"/>'
        data = values.astype(values.dtype.newbyteorder(">")).tobytes()
        blocks = [zlib.compress(data[k : k + 40]) for k in range(0, len(data), 40)]
        sizes = np.array([len(blocks), 40, len(data) % 40, *map(len, blocks)], ">u4").tobytes()
        for part in (sizes, b"".join(blocks)):
            appended.extend(part if encoding == "raw" else base64.b64encode(part))
        return head

    attributes = 'byte_order="BigEndian" compressor="vtkZLibDataCompressor"'
    text = vtu(
        piece(POINTS, TRIANGLES, array), attributes, f'<AppendedData encoding="{encoding}">_@</AppendedData>'
    )
    check_plate(read("m.vtu", text.encode().replace(b"@", appended)))


LEGACY = "# vtk DataFile Version 4.2\na title\nASCII\nDATASET "


@pytest.mark.parametrize(
    "body",
    [
        "STRUCTURED_POINTS\nDIMENSIONS 3 2 1\nORIGIN 0 0 0\nSPACING 1 1 1\n",
        f"POLYDATA\nPOINTS 6 float\n{lines(POINTS)}TRIANGLE_STRIPS 1 7\n6 0 3 1 4 2 5\n",
        f"UNSTRUCTURED_GRID\nPOINTS 6 float\n{lines(POINTS)}METADATA\nCOMPONENT_NAMES\n\ny\n\n\n"
        "CELLS 2 10\n4 0 1 3 4\n4 1 2 5 4\nCELL_TYPES 2\n8 9\n",
    ],
)
def test_legacy_data_sets(read, body):
    mesh = read(
        "m.vtk", LEGACY + body + "POINT_DATA 6\nSCALARS my%20x float\nLOOKUP_TABLE default\n0 1 2 0 1 2"
    )
    check_plate(mesh)
    assert mesh.fields["my x"].at([1.3, 0.4]) == pytest.approx(1.3)


@pytest.mark.parametrize("uprights", ["26 37", "37 26"], ids=["VTK 9", "VTK 8"])
def test_a_lagrange_hexahedron_in_either_order(read, uprights):
    cube = np.array([[x, y, z] for z in (0, 1) for x, y in ((0, 0), (1, 0), (1, 1), (0, 1))])
    nodes = f"0 1 2 3 4 5 6 7 01 12 23 03 45 56 67 47 04 15 {uprights} 07 16 05 27 02 46 06"
    x = [cube[list(map(int, node))].mean(0) for node in nodes.split()]
    body = f"UNSTRUCTURED_GRID\nPOINTS 27 float\n{lines(x)}CELLS 1 28\n27 {lines([range(27)])}CELL_TYPES 1\n"
    assert assemble(1 * dx(domain=read("m.vtk", LEGACY + body + "72\n"))) == pytest.approx(1)
    with pytest.raises(MeshError, match=r"type 79 \(Bézier cell\)"):
        read("m.vtk", LEGACY + body + "79\n")


def item(values, kind="Float"):
    return (
        f'<DataItem Dimensions="{np.size(values)}" NumberType="{kind}">{lines([np.ravel(values)])}</DataItem>'
    )


def grid(name, points, cells, rest=""):
    topology = f'<Topology Type="Triangle">{item(cells, "Int")}</Topology>'
    return f'<Grid Name="{name}">{topology}<Geometry>{item(points)}</Geometry>{rest}</Grid>'


def xdmf(grids):
    return f'<Xdmf xmlns:xi="http://www.w3.org/2001/XInclude"><Domain>{grids}</Domain></Xdmf>'


def test_xdmf_sets_and_flat_vectors(read):
    rest = f'<Attribute Name="x" Type="Vector">{item(POINTS)}</Attribute>'
    rest += f'<Set Name="left" SetType="Cell">{item([0, 1], "Int")}</Set>'
    rest += f'<Set Name="end" SetType="Node">{item([2, 5], "Int")}</Set>'
    mesh = read("m.xmf", xdmf(grid("m", POINTS, TRIANGLES, rest)))
    check_plate(mesh, {"left": 1.5}, {"end": 3})
    assert mesh.fields["x"].at([1.3, 0.4]) == pytest.approx([1.3, 0.4])


def test_xdmf_collections_and_includes(read, tmp_path):
    halves = [grid(name, POINTS[[0, 1, 4, 3]] + [x, 0, 0], [0, 1, 2, 0, 2, 3]) for x, name in enumerate("ab")]
    check_plate(
        read("m.xmf", xdmf(f'<Grid GridType="Collection">{"".join(halves)}</Grid>')), {"a": 1.5, "b": 2.5}
    )

    (tmp_path / "meshes.xmf").write_text(
        xdmf(grid("old", 2 * POINTS, TRIANGLES) + grid("new", POINTS, TRIANGLES))
    )
    pointer = "xpointer(//Grid[@Name='{}']/*[self::Topology or self::Geometry])"
    steps = [
        f'<Grid><xi:include href="meshes.xmf" xpointer="{pointer.format(n)}"/></Grid>' for n in ("old", "new")
    ]
    check_plate(
        read("m.xmf", xdmf(f'<Grid GridType="Collection" CollectionType="Temporal">{"".join(steps)}</Grid>'))
    )


def netgen(segments):
    triangles = lines((2, 1 + k // 2, 0, 0, 3, *nodes) for k, nodes in enumerate(TRIANGLES + 1))
    return (
        f"# a comment\nmesh3d\ndimension\n2\nsurfaceelements\n4\n{triangles}\n{segments}\n"
        f"points\n6\n{lines(POINTS)}materials\n2\n1 air\n2 air\nbcnames\n2\n1\tthe ends\n2\tthe ends\n"
    )


@pytest.mark.parametrize(
    "segments",
    [
        "edgesegmentsgi2\n2\n1 0 1 4 -1 -1 1 0 5 0 5 1\n2 0 3 6 -1 -1 1 0 6 0 6 1",
        "edgesegmentsgi3\n2\n1 4 -1 -1 0 1 0\n3 6 -1 -1 0 1 1",
    ],
)
def test_netgen_regions_that_share_a_name(read, segments):
    check_plate(read("m.vol", netgen(segments)), {1: 1.5, 2: 2.5, "air": 4}, {1: 1, 2: 3, "the ends": 4})
    with pytest.raises(MeshError, match="curvedelements"):
        read("m.vol", netgen(segments) + "curvedelements\n1\n2\n0.25\n")


def test_su2_markers(read):
    text = f"% a comment\nNDIME= 2\nNELEM= 4\n{lines((5, *t, k) for k, t in enumerate(TRIANGLES))}"
    text += f"NPOIN= 6 6\n{lines(POINTS[:, :2])}NMARK= 2\n"
    text += "MARKER_TAG= inlet\nMARKER_ELEMS= 1\n3 0 3\nMARKER_TAG= outlet\nMARKER_ELEMS= 1\n3 2 5\n"
    check_plate(read("m.su2", text), (), {1: 1, 2: 3, "inlet": 1, "outlet": 3})
    with pytest.raises(MeshError, match="2 zones"):
        read("m.su2", "NZONE= 2\n" + 2 * text)


def test_medit_keywords(read):
    text = f"MeshVersionFormatted 1 Dimension\n3\n# a comment\nVertices 6\n{lines((*x, 0) for x in POINTS)}"
    text += f"RequiredEdges 1 1\nEdges\n1 1 4 3\nTriangles\n4\n{lines((*t, 7) for t in TRIANGLES + 1)}"
    check_plate(read("m.mesh", text + "End"), {7: 4}, {3: 1})
    with pytest.raises(MeshError, match="trianglesp3 has cells"):
        read("m.mesh", text + "TrianglesP3 1\n")


NASTRAN = """\
SOL 101
CEND
BEGIN BULK
$ System 1 is cylindrical about (1, 0, 0), 2 spherical within it, and 3 has the axes y, -x and z.
CORD2C,1,,1.,0.,0.,1.,0.,1.,+A
CORD2S,2,1,0.,0.,0.,0.,0.,1.,
,1.,0.,0.
+A,2.,0.,0.
CORD1R,3,10,99,40
GRID    10              0.      0.      0.
GRID,99,,0.,0.,5.
GRID*   20              1               0.              0.
*       0.
GRID\t30\t1\t10.-1
grid,40,,0.,1.D0
INCLUDE 'more.bdf'
CQUAD4  1       7       10      20      50      40
CQUAD4,2,8,20,30,60,50,0.
CROD,3,3,10,40
CONM2,4,10,,1.
SET3,5,ELEM,1,THRU,2
ENDDATA
"""


def test_nastran_fields_includes_and_coordinate_systems(read, tmp_path):
    (tmp_path / "more.bdf").write_text("GRID,50,2,1.,90.,90.\nGRID,60,3,1.,-2.\n")
    check_plate(read("m.bdf", NASTRAN), {7: 1.5, 8: 2.5, "set_5": 4}, {3: 1})
    for old, new, message in [
        ("CORD1R,3", "CORD1R,4", "more.bdf:2: no CORD1 or CORD2 card defines the coordinate system 3"),
        ("CORD2C,1,", "CORD2C,1,2", "in terms of itself"),
        ("CROD,", "CTRIAX6,", "CTRIAX6 cards are not supported"),
        ("CROD,3,3,10,40", "CTRIA6,3,3,10,20,40,30", "has 4 nodes"),
    ]:
        with pytest.raises(MeshError, match=message):
            read("m.bdf", NASTRAN.replace(old, new))


def dolfin(body):
    return f'<?xml version="1.0"?>\n<dolfin xmlns:dolfin="http://fenicsproject.org">{body}</dolfin>'


DOLFIN_MESH = dolfin(
    '<mesh celltype="triangle" dim="2"><vertices size="6">'
    + "".join(f'<vertex index="{i}" x="{x}" y="{y}"/>' for i, (x, y, _) in reversed(list(enumerate(POINTS))))
    + '</vertices><cells size="4">'
    + "".join(f'<triangle index="{i}" v0="{a}" v1="{b}" v2="{c}"/>' for i, (a, b, c) in enumerate(TRIANGLES))
    + "</cells></mesh>"
)


def mesh_function(dimension, values):
    rows = "".join(f'<entity index="{i}" value="{value}"/>' for i, value in enumerate(values))
    return dolfin(f'<mesh_function type="uint" dim="{dimension}">{rows}</mesh_function>')


@pytest.mark.parametrize("edges", ["14 04 01 34 03 25 15 12 45", "01 03 04 12 14 15 25 34 45"])
def test_dolfin_regions_in_either_numbering_of_facets(read, tmp_path, edges):
    values = [{"03": 3, "25": 4, "01": 5}.get(edge, 0) for edge in edges.split()]
    (tmp_path / "m_physical_region.xml.gz").write_bytes(
        gzip.compress(mesh_function(2, [7, 7, 8, 8]).encode())
    )
    (tmp_path / "m_facet_region.xml").write_text(mesh_function(1, values))
    check_plate(
        read("m.xml.gz", gzip.compress(DOLFIN_MESH.encode())), {7: 1.5, 8: 2.5}, {0: 6.5, 3: 1, 4: 3, 5: 1.5}
    )


def test_dolfin_facets_by_cell_and_by_unknown_numbers(read, tmp_path):
    rows = '<value cell_index="1" local_entity="2" value="3"/>'
    collection = (
        f'<mesh_function><mesh_value_collection dim="1">{rows}</mesh_value_collection></mesh_function>'
    )
    (facets := tmp_path / "facets.xml").write_text(dolfin(collection))
    check_plate(read("m.xml", DOLFIN_MESH, facets=facets), (), {3: 1})
    facets.write_text(mesh_function(1, range(9)))
    with pytest.warns(UserWarning, match="facets.xml are left out"):
        check_plate(read("m.xml", DOLFIN_MESH, facets=facets))


def test_surfaces_with_their_names(read):
    vertices = lines(("v", *x) for x in POINTS)
    check_plate(
        read("m.obj", vertices + "g a all\nf 1/1 2/1 5/1 4/1\ng all\nf -5 -4 -1 -2\n"), {"a": 1.5, "all": 4}
    )

    def solid(name, triangles):
        loops = (lines(("vertex", *x) for x in POINTS[nodes]) for nodes in triangles)
        return (
            f"solid {name}\n"
            + "".join(f"facet\nouter loop\n{v}endloop\nendfacet\n" for v in loops)
            + "endsolid\n"
        )

    check_plate(read("m.stl", solid("a", TRIANGLES[:2]) + solid("b", TRIANGLES[2:])), {"a": 1.5, "b": 2.5})

    head = "ply\nformat ascii 1.0\nelement vertex 6\n" + "".join(f"property float {x}\n" for x in "xyz")
    head += "element face 3\nproperty list uchar int vertex_indices\nproperty int region\nend_header\n"
    faces = "3 0 1 4 7\n4 1 2 5 4 8\n3 0 4 3 7\n"
    check_plate(read("m.ply", head + lines(POINTS) + faces, simplices=True), {7: 1.5, 8: 2.5})


@pytest.mark.parametrize(
    ("name", "contents", "message"),
    [
        ("m.mesh", "MFEM mesh v1.0\n", "MFEM's"),
        ("m.inp", "4 1 0 0 0\n", r"no \*NODE"),
        ("m.xml", "<project/>", "not a DOLFIN mesh"),
        ("m.vtu", '<VTKFile type="ImageData"/>', "of type ImageData"),
        ("m.vtu", "version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        ("m.mdpa", "Begin Nodes\n", "no mesh format has the extension .mdpa.*meshio convert"),
    ],
)
def test_a_file_of_another_kind_is_refused_as_that(read, name, contents, message):
    with pytest.raises(MeshError, match=message):
        read(name, contents)


def test_a_tie_that_is_left_out_is_named(read):
    nodes = "".join(f"{k + 1}, {x}, {y}\n" for k, (x, y, _) in enumerate(POINTS))
    cells = "".join(f"{k + 1}, {a}, {b}, {c}\n" for k, (a, b, c) in enumerate(TRIANGLES + 1))
    with pytest.warns(UserWarning, match=r"\*TIE is left out") as caught:
        check_plate(read("m.inp", f"*Node\n{nodes}*Element, type=CPS3\n{cells}" + 2 * "*Tie, name=t\na, b\n"))
    assert [warning.filename for warning in caught] == [__file__]


def test_a_solid_without_a_physical_volume_is_pointed_out(read):
    def one_face(volumes):
        return (
            f"$MeshFormat\n4.1 0 8\n$EndMeshFormat\n$Entities\n0 0 1 {len(volumes)}\n1 0 0 0 1 1 1 1 7 0\n"
            f"{''.join(volumes)}$EndEntities\n$Nodes\n1 3 1 3\n2 1 0 3\n1\n2\n3\n1 0 0\n0 1 0\n0 0 1\n"
            "$EndNodes\n$Elements\n1 1 1 1\n2 1 2 1\n1 1 2 3\n$EndElements\n"
        )

    assert read("shell.msh", one_face([])).cell_tags == [7]
    with pytest.warns(UserWarning, match="add a physical volume"):
        assert read("solid.msh", one_face(["1 0 0 0 1 1 1 0 1 1\n"])).tdim == 2

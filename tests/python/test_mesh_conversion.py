"""Cells that a mesh cannot have as the file gives them: serendipity cells, and those that are cut."""

import itertools

import meshio
import numpy as np
import pytest

from weakform import *

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

CUBE = np.array([[x, y, z] for z in (0, 1) for x, y in ((0, 0), (1, 0), (1, 1), (0, 1))], float)
VERTICES = {"hexahedron": CUBE, "prism": CUBE[[0, 1, 3, 4, 5, 7]], "pyramid": CUBE[:5]}
VOLUMES = {"hexahedron": 1, "prism": 1 / 2, "pyramid": 1 / 3}
# The nodes of degree 2, as the vertices that they lie between.
VTK = {
    "hexahedron": "01 12 23 03 45 56 67 47 04 15 26 37",
    "prism": "01 12 02 34 45 35 03 14 25",
    "pyramid": "01 12 23 03 04 14 24 34",
}
GMSH = {
    "hexahedron": "01 03 04 12 15 23 26 37 45 47 56 67",
    "prism": "01 02 03 12 14 25 34 35 45",
    "pyramid": "01 03 04 12 14 23 24 34",
}
NASTRAN = VTK | {"hexahedron": "01 12 23 03 04 15 26 37 45 56 67 47", "prism": "01 12 02 03 14 25 34 45 35"}
NETGEN = {
    "hexahedron": "01 23 03 12 45 67 47 56 04 15 26 37",
    "prism": "01 02 12 03 14 25 34 35 45",
    "pyramid": "01 23 03 12 04 14 24 34",
}


def size(mesh, measure):
    return assemble(1 * measure(domain=mesh))


def with_middles(vertices, order):
    return np.array([*vertices, *(vertices[list(map(int, node))].mean(0) for node in order.split())])


def lines(rows, separator=" "):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def gmsh(points, elements, rest=""):
    """An element is its type, its group and its nodes."""
    listed = [
        (i, kind, 2, tag, 1, *np.add(nodes, 1)) for i, (kind, tag, nodes) in enumerate(elements, start=1)
    ]
    return (
        f"$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$Nodes\n{len(points)}\n"
        f"{lines((i, *x) for i, x in enumerate(points, start=1))}$EndNodes\n"
        f"$Elements\n{len(listed)}\n{lines(listed)}$EndElements\n{rest}"
    )


def one_cell(suffix, cell):
    k = list(VERTICES).index(cell)
    x = with_middles(VERTICES[cell], {".msh": GMSH, ".bdf": NASTRAN, ".vol": NETGEN}.get(suffix, VTK)[cell])
    n, labels = len(x), range(1, len(x) + 1)
    return {
        ".msh": gmsh(x, [(17 + k, 1, range(n))]),
        ".bdf": lines([*(("GRID", i, "", *p) for i, p in zip(labels, x, strict=True))], ",")
        + lines([(["CHEXA", "CPENTA", "CPYRAM"][k], 1, 1, *labels)], ","),
        ".vol": f"mesh3d\nvolumeelements\n1\n{lines([(1, n, *labels)])}points\n{n}\n{lines(x)}endmesh\n",
        ".vtk": f"# vtk DataFile Version 3.0\n\nASCII\nDATASET UNSTRUCTURED_GRID\nPOINTS {n} double\n"
        f"{lines(x)}CELLS 1 {n + 1}\n{lines([(n, *range(n))])}CELL_TYPES 1\n{25 + k}\n",
    }[suffix]


@pytest.mark.parametrize("cell", VERTICES)
@pytest.mark.parametrize("suffix", [".msh", ".bdf", ".vol", ".vtk"])
def test_each_format_s_order_of_nodes_gives_straight_tetrahedra(tmp_path, suffix, cell):
    (path := tmp_path / f"m{suffix}").write_text(one_cell(suffix, cell))
    mesh = read_mesh(path, simplices=True)
    x = mesh.points[mesh.cells]
    assert x == pytest.approx(np.array([with_middles(c[:4], "23 13 12 03 02 01") for c in x]))
    assert size(mesh, dx) == pytest.approx(VOLUMES[cell])


def test_serendipity_cells_keep_their_maps_and_fields(tmp_path):
    def bent(x):
        """Each term is in the serendipity space."""
        return x + 0.03 * np.roll(x, 1, -1) ** 2 * np.roll(x, 2, -1) * (1 + x)

    listed = np.concatenate([with_middles(CUBE + [k, 0, 0], VTK["hexahedron"]) for k in (0, 1)])
    points, nodes = np.unique(listed, axis=0, return_inverse=True)
    cells = [("hexahedron20", nodes.reshape(2, 20))]
    meshio.Mesh(bent(points), cells, {"source": points}).write(path := tmp_path / "m.vtu")
    mesh = read_mesh(path)
    assert len(mesh.points) == 45
    source = np.random.default_rng(1).random((20, 3)) * [2, 1, 1]
    assert mesh.fields["source"].at(bent(source)) == pytest.approx(source)
    with pytest.raises(MeshError, match="curved, and cutting would change its shape"):
        read_mesh(path, simplices=True)


@pytest.mark.parametrize("simplices", [False, True])
def test_a_plane_serendipity_cell_keeps_its_parabola(tmp_path, simplices):
    x = with_middles(CUBE[:4], "01 12 23 03")
    x[6, 1] += 0.3
    (path := tmp_path / "m.msh").write_text(gmsh(x, [(16, 1, range(8)), (8, 2, [0, 1, 4])]))
    mesh = read_mesh(path, simplices=simplices)
    assert [size(mesh, dx(1)), size(mesh, ds(2))] == pytest.approx([1.2, 1])


def mixed_box(seed, shake):
    """[0, 3]^3, whose columns are hexahedra, prisms, collapsed hexahedra, or pyramids around a centre."""
    random = np.random.default_rng(seed)
    points = np.array(list(itertools.product(range(4), repeat=3)), float)
    inside = ((points > 0) & (points < 3)).all(axis=1)
    points[inside] += shake * random.uniform(-1, 1, (inside.sum(), 3))
    elements = []
    for corner in itertools.product(range(3), repeat=3):
        v, kind = ((CUBE + corner) @ [16, 4, 1]).astype(int), (corner[0] + corner[1]) % 4
        if kind == 0:
            elements.append((5, 1, v))
        elif kind == 1:
            elements += [(6, 2, v[[0, 1, 2, 4, 5, 6]]), (6, 2, v[[0, 2, 3, 4, 6, 7]])]
        elif kind == 2:
            elements += [(5, 3, v[[0, 1, 2, 2, 4, 5, 6, 6]]), (5, 3, v[[0, 2, 3, 3, 4, 6, 7, 7]])]
        else:
            faces = [[0, 1, 2, 3], [4, 5, 6, 7], [0, 1, 5, 4], [1, 2, 6, 5], [2, 3, 7, 6], [3, 0, 4, 7]]
            elements += [(7, 4, [*v[face], len(points)]) for face in faces]
            points = np.vstack([points, points[v].mean(0)])
        if corner[0] == 0:
            elements.append((3, 9, v[[0, 3, 7, 4]]))
    numbers = random.permutation(len(points))
    return points[np.argsort(numbers)], [(kind, tag, numbers[nodes]) for kind, tag, nodes in elements]


@pytest.mark.parametrize(("seed", "shake"), [(0, 0), (1, 0), (2, 0.2), (3, 0.2)])
def test_mixed_cells_are_cut_face_to_face(tmp_path, seed, shake):
    points, elements = mixed_box(seed, shake)
    rows = lines((i, tag) for i, (_, tag, _) in enumerate(elements, start=1))
    view = f'$ElementData\n1\n"k"\n0\n3\n0\n1\n{len(elements)}\n{rows}$EndElementData\n'
    (path := tmp_path / "m.msh").write_text(gmsh(points, elements, view))
    with pytest.raises(MeshError, match="mixes cell types.*simplices=True"):
        read_mesh(path)
    mesh = read_mesh(path, simplices=True)
    assert [size(mesh, dx), size(mesh, ds), size(mesh, ds(9))] == pytest.approx([27, 54, 9])
    volumes = [size(mesh, dx(tag)) for tag in (1, 2, 3, 4)]
    assert volumes == pytest.approx([6, 6, 9, 6], abs=1e-10 + 5 * shake)
    assert assemble(mesh.fields["k"] * dx) == pytest.approx(np.dot(volumes, [1, 2, 3, 4]))


def test_a_twisted_hexahedron_is_cut_from_its_centre(tmp_path):
    angles = np.radians([0, 90, 180, 270, 45, 135, 225, 315])
    x = np.column_stack([np.cos(angles), np.sin(angles), CUBE[:, 2]])
    counts = set()
    for numbers in np.random.default_rng(0).permuted(np.tile(np.arange(8), (12, 1)), axis=1):
        (path := tmp_path / "m.msh").write_text(gmsh(x[np.argsort(numbers)], [(5, 1, numbers)]))
        mesh = read_mesh(path, simplices=True)
        # Pieces that overlap would have more volume than their surface encloses.
        assert size(mesh, dx) == pytest.approx(
            assemble(SpatialCoordinate(mesh)[2] * FacetNormal(mesh)[2] * ds)
        )
        counts.add(mesh.num_cells)
    assert counts == {6, 12}


def test_a_face_that_meets_two_triangles_along_the_other_diagonal_is_refused(tmp_path):
    elements = [(5, 1, range(8)), (4, 1, [4, 5, 7, 8]), (4, 1, [5, 6, 7, 8])]
    (path := tmp_path / "m.msh").write_text(gmsh([*CUBE, (0.5, 0.5, 2)], elements))
    with pytest.raises(MeshError, match="do not meet face to face"):
        read_mesh(path, simplices=True)

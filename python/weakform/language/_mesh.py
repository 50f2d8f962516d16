"""Meshes: from arrays, and the abstract ones of form files."""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._convert import (
    PointFunction,
    Reals,
    Tag,
    as_tag,
    as_tags,
    instance,
    integers,
    predicate,
    reals,
    sampler,
    wrong,
)
from .._errors import FormError, MeshError
from ._element import Cell, Element, as_cell
from ._hooks import displace, picture, recorded, wrap

__all__ = ["Mesh"]

DEFAULT_ORDERING = "hilbert"


class Mesh:
    """`Mesh(points, cells, cell)`, or `Mesh(coordinate_element)` for the abstract mesh of a form file.

    `points` is (n, gdim), and `cells` is (m, nodes) in Basix's node order. The number of nodes in a cell
    gives the degree of its geometry. Nodes and cells are renumbered for speed: `input_node_index` and
    `input_cell_index` tell where each came from. `ordering` is "hilbert", "rcm", "partition", "dissection",
    or "input", which keeps the given order.

    Under MPI, rank 0's arrays are used, and the other ranks may pass None. With `weights="none"` the cells
    are bisected by position. With "uniform", "transmissibility" or "logarithm", which say how dear it is to
    part two cells, METIS cuts their graph. The last two need a `coefficient` with a value for each cell or
    each node, which becomes `fields["coefficient"]`.
    """

    def __init__(
        self,
        points: ArrayLike | Element | None,
        cells: ArrayLike | None = None,
        cell: str | None = None,
        ordering: str = DEFAULT_ORDERING,
        weights: str = "none",
        coefficient: ArrayLike | None = None,
    ):
        if isinstance(points, Element) and cells is None and cell is None:
            self._domain = _core.Domain(points._cpp)
            return
        if cells is None and cell is None:
            advice = "A mesh with data is Mesh(points, cells, cell)."
            raise wrong(
                "the argument of an abstract mesh", "a vector Lagrange element", points, advice=advice
            )
        if cell is None:
            raise MeshError('a mesh needs the name of its cells, as in Mesh(points, cells, "triangle").')
        if _core.rank() > 0:
            points, cells, coefficient = np.empty((0, 0)), np.empty((0, 0), int), None
        x, nodes = reals(points, "a mesh's points", MeshError), integers(cells, "a mesh's cells")
        if x.ndim == 1 and cell == "interval":
            x = x[:, None]
        if x.ndim != 2 or nodes.ndim != 2:
            raise MeshError(
                f"a mesh takes points of shape (n, gdim) and cells of shape (m, nodes), not {x.shape} and "
                f"{nodes.shape}."
            )
        field = None if coefficient is None else reals(coefficient, "a partition's coefficient", MeshError)
        if field is not None and field.shape[:1] not in (nodes.shape[:1], x.shape[:1]):
            raise MeshError(
                f"a partition's coefficient needs a row for each of the {len(nodes)} cells or of the "
                f"{len(x)} nodes, and has shape {field.shape}."
            )
        names = mesh_cell(cell), ordering_name(ordering), instance(weights, str, "the weights", MeshError)
        self._domain = _core.as_domain(_core.Mesh(x, nodes, *names, field))

    @staticmethod
    def _of(source: _core.Domain | _core.Mesh) -> "Mesh":
        mesh = object.__new__(Mesh)
        mesh._domain = source if isinstance(source, _core.Domain) else _core.as_domain(source)
        return mesh

    @cached_property
    def _cpp(self) -> _core.Mesh:
        return _core.mesh_of(self._domain)

    @property
    def cell(self) -> Cell:
        return self.ufl_coordinate_element().cell

    @property
    def gdim(self) -> int:
        """The number of coordinates of a point."""
        return self._domain.gdim()

    @property
    def tdim(self) -> int:
        """The dimension of a cell."""
        return self.cell.topological_dimension

    geometric_dimension, topological_dimension = gdim, tdim

    def ufl_cell(self) -> Cell:
        return self.cell

    def ufl_domain(self) -> "Mesh":
        return self

    def ufl_coordinate_element(self) -> Element:
        return Element(self._domain.geometry())

    @property
    def num_cells(self) -> int:
        """On all ranks together."""
        return self._cpp.num_cells()

    @property
    def num_nodes(self) -> int:
        """On all ranks together."""
        return self._cpp.num_nodes()

    @property
    def num_owned_cells(self) -> int:
        """How many of the first rows of `cells` are this rank's own. Under MPI, ghosts follow them."""
        return self._cpp.num_owned_cells()

    @property
    def num_owned_nodes(self) -> int:
        """How many of the first rows of `points` are this rank's own. Under MPI, ghosts follow them."""
        return self._cpp.num_owned_nodes()

    @property
    @recorded
    def points(self) -> Reals:
        """The nodes' coordinates, (n, gdim). A read-only view, which follows `move`."""
        return self._cpp.points().reshape(-1, self.gdim)

    @property
    def cells(self) -> NDArray[np.int32]:
        """Each cell's rows of `points`, read-only."""
        return self._cpp.cells().reshape(-1, self._cpp.nodes_per_cell())

    @property
    def input_node_index(self) -> NDArray[np.int64]:
        """Where each row of `points` stood in the input."""
        return self._cpp.input_node_index()

    @property
    def input_cell_index(self) -> NDArray[np.int64]:
        """Where each row of `cells` stood in the input."""
        return self._cpp.input_cell_index()

    @property
    def cell_tags(self) -> list[Tag]:
        """The numbers and names that `dx` takes."""
        return self._cpp.cell_tags()

    @property
    def facet_tags(self) -> list[Tag]:
        """The numbers and names that `ds`, `dS` and `DirichletBC` take."""
        return self._cpp.facet_tags()

    def mark_cells(self, tag: Tag, where: PointFunction | ArrayLike, allow_empty: bool = False) -> None:
        """Tags the cells whose vertices all satisfy `where(x)`, or the cells with these input numbers.

        Marking none is a MeshError, unless `allow_empty` is set.
        """
        if callable(where):
            self._cpp.mark_cells(as_tag(tag, MeshError), predicate(where), bool(allow_empty))
        else:
            cells = integers(where, "the numbers of cells")
            self._cpp.mark_listed_cells(as_tag(tag, MeshError), cells, bool(allow_empty))

    def mark_facets(self, tag: Tag, where: PointFunction | ArrayLike, allow_empty: bool = False) -> None:
        """Tags the facets whose vertices all satisfy `where(x)`, or those given as rows of input nodes.

        Marking none is a MeshError, unless `allow_empty` is set.
        """
        if callable(where):
            self._cpp.mark_facets(as_tag(tag, MeshError), predicate(where), bool(allow_empty))
            return
        rows = integers(where, "the nodes of facets")
        width = self._vertices_of_a_facet
        if rows.size > 0 and width > 1 and (rows.ndim != 2 or rows.shape[1] != width):
            raise wrong(
                f"facets of {self.cell} cells", f"rows of {width} input node numbers", rows, MeshError
            )
        self._cpp.mark_listed_facets(as_tag(tag, MeshError), rows, bool(allow_empty))

    def tagged_cells(self, tags: Tag | Iterable[Tag]) -> NDArray[np.int32]:
        """The rows of `cells` that have any of these tags, ascending."""
        return self._cpp.tagged_cells(as_tags(tags))

    def tagged_facets(self, tags: Tag | Iterable[Tag]) -> NDArray[np.int32]:
        """The facets that have any of these tags, each as its vertices' rows of `points`."""
        return self._cpp.tagged_facets(as_tags(tags)).reshape(-1, self._vertices_of_a_facet)

    @property
    def _vertices_of_a_facet(self) -> int:
        return 4 if self.cell == "hexahedron" else self.tdim

    def periodic(self, *translations: ArrayLike) -> "Mesh":
        """A new mesh, in which the sides that each translation joins are one. Its coordinates and tags stay.

        Every space on it is periodic, and its seams are interior facets.
        """
        vectors = [np.atleast_1d(reals(t, "a translation", MeshError)) for t in translations]
        if not vectors or any(vector.shape != (self.gdim,) for vector in vectors):
            raise wrong(
                "the translations", f"one or more vectors of {self.gdim} numbers", translations, MeshError
            )
        return Mesh._of(self._cpp.periodic([np.pad(v, (0, 3 - self.gdim)).tolist() for v in vectors]))

    def submesh(
        self, *, cells: Tag | Iterable[Tag] | None = None, facets: Tag | Iterable[Tag] | None = None
    ) -> "Mesh":
        """The mesh of the cells, or of the facets, that have these tags. `facets` may be "on_boundary".

        It keeps this mesh's tags and moves with it. Its functions may stand in one integral with those of
        this mesh and of its other submeshes.
        """
        if (cells is None) == (facets is None):
            raise MeshError(
                "a submesh is of cells or of facets. Write submesh(cells=tag) or submesh(facets=tag)."
            )
        source = self._domain if _core.is_abstract(self._domain) else self._cpp
        return Mesh._of(source.submesh(cells is None, as_tags(facets if cells is None else cells)))

    @property
    def parent(self) -> "Mesh | None":
        """The mesh that a submesh was taken from."""
        domain = self._domain.parent()
        return None if domain is None else Mesh._of(domain)

    @recorded
    def move(self, fn: PointFunction | Any) -> None:
        """Moves the nodes by a displacement, which is a Function or an expression.

        Given a callable instead, it replaces their coordinates `x`, (gdim, n), by `fn(x)`.
        A move that flattens a cell or turns it inside out is a MeshError, and the mesh stays as it was.
        """
        if displace(fn, self):
            return
        if not callable(fn):
            expected = (
                "a displacement, which is a Function or an expression, or a function of the coordinates"
            )
            raise wrong("the argument of move", expected, fn, MeshError)
        self._cpp.move(sampler(fn, (self.gdim,), "the function that moves the mesh", MeshError))

    def node_function(self, values: ArrayLike, name: str = "") -> Any:
        """The Lagrange Function with these values, (nodes, *shape), in the input's order of nodes."""
        return _input_function(
            _core.node_function, self._cpp, values, self._cpp.num_input_nodes(), "node", name
        )

    def cell_function(self, values: ArrayLike, name: str = "") -> Any:
        """The Function that is constant on each cell, from values (cells, *shape) in the input's order."""
        return _input_function(_core.cell_function, self._cpp, values, self.num_cells, "cell", name)

    @cached_property
    def fields(self) -> Mapping[str, Any]:
        """The data that the mesh's file held, as Functions by name."""
        return Fields(self._cpp)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Mesh) and self._domain.identity() == other._domain.identity()

    def __hash__(self) -> int:
        return self._domain.identity()

    def _repr_png_(self) -> bytes | None:
        return picture(self)

    def __repr__(self) -> str:
        degree = self.ufl_coordinate_element().degree
        kind = f"{self.cell} cells{f' of degree {degree}' if degree > 1 else ''} in {self.gdim}D"
        return f"<Mesh: {'abstract,' if _core.is_abstract(self._domain) else self.num_cells} {kind}>"


def _input_function(
    make: Callable[..., _core.Function],
    mesh: _core.Mesh,
    values: ArrayLike,
    count: int,
    entity: str,
    name: str,
) -> Any:
    array = reals(values, f"the values of a {entity} function", MeshError)
    if array.shape[:1] != (count,):
        raise MeshError(
            f"the mesh's input had {count} {entity}s, but these values have shape {array.shape}. "
            f"Give one row for each {entity}."
        )
    return wrap(make(mesh, array, array.shape[1:], instance(name, str, "a name", FormError)))


class Fields(dict[str, Any]):
    def __init__(self, mesh: _core.Mesh) -> None:
        super().__init__({name: wrap(cpp) for name, cpp in _core.fields(mesh).items()})

    def __missing__(self, name: str) -> NoReturn:
        raise MeshError(f"the mesh has no field {name!r}. It has: {', '.join(map(repr, self)) or 'none'}.")


def ordering_name(ordering: object) -> str:
    return instance(ordering, str, "the name of an ordering", MeshError)


def unstructured_cube(n: int, ordering: str = DEFAULT_ORDERING) -> Mesh:
    """The unit cube in 6 n^3 irregular tetrahedra, whose input order is random."""
    return Mesh._of(_core.unstructured_cube(n, ordering))


def mesh_cell(name: object) -> Cell:
    """A cell that is not supported is the mesh's fault here, and not a form's."""
    try:
        cell = as_cell(name)
        _core.cell_dimension(cell)
    except FormError as error:
        raise MeshError(str(error)) from None
    return cell

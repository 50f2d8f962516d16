"""What to show of a function, an expression or a mesh, on one pair of axes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._convert import PointFunction, Reals, Tag, predicate, wrong
from .._errors import FormError, MeshError
from ..fem._function import Function
from ..language._element import Element, FiniteElement
from ..language._expr import Expr
from ..language._mesh import Mesh
from ..language._operators import imag, real
from ..language._space import FunctionSpace
from ._picture import Scene

Subject: TypeAlias = Expr | Mesh

# With more faces than this, their edges would hide the colours.
MOST_OUTLINED = 30_000
PLAIN = (0.80, 0.86, 0.93, 1.0)


@dataclass
class Style:
    warp: Expr | None
    cut: bool | PointFunction
    view: Reals
    edges: bool | None
    cmap: Any
    limits: Reals | None


def mesh_of(subject: object) -> Mesh:
    if not isinstance(subject, Expr | Mesh):
        advice = "Interpolate it into a Function first." if callable(subject) else ""
        raise wrong("what is plotted", "a Function, an expression or a Mesh", subject, advice=advice)
    if isinstance(subject, Expr) and (domain := _core.smallest_domain(subject._expr)) is not None:
        return Mesh._of(domain)
    if (mesh := subject.ufl_domain()) is None:
        raise FormError(
            "a plain number is on no mesh, so there is nothing to plot. Write Constant(mesh, value)."
        )
    return mesh


def named_subjects(subject: object, name: str = "") -> list[tuple[str, Subject]]:
    """With their titles. A mixed function has one for each part, and a complex one two."""
    if isinstance(subject, Mapping):
        return [panel for key, value in subject.items() for panel in named_subjects(value, str(key))]
    if isinstance(subject, list | tuple):
        return [panel for value in subject for panel in named_subjects(value)]
    mesh_of(subject)
    assert isinstance(subject, Expr | Mesh)
    if isinstance(subject, Function):
        name = name or _plain(subject.name)
        if subject.function_space.element.family == "Mixed":
            return named_subjects({f"{name}.sub({i})": part for i, part in enumerate(subject.split())})
    if isinstance(subject, Mesh) or not subject._expr.is_complex():
        return [(name, subject)]
    return [
        (f"{word} {name}".strip(), part) for word, part in zip(("Re", "Im"), _halves(subject), strict=True)
    ]


def _halves(z: Expr) -> list[Expr]:
    if isinstance(z, Function):
        return [Function._of(part) for part in _core.complex_parts(z._cpp)]
    return [real(z), imag(z)]


def _hidden_nodes(mesh: Mesh, style: Style) -> NDArray[Any]:
    if callable(style.cut):
        return predicate(style.cut)(mesh.points.T.copy())
    return _core.corner_nodes(mesh._cpp, style.view.tolist()) if style.cut else np.empty(0, dtype=bool)


def _cell_tags(mesh: Mesh) -> list[Tag]:
    """Names last, so that they win over the numbers that they stand for."""
    return sorted(mesh.cell_tags, key=lambda tag: isinstance(tag, str))


class Panel:
    """A mesh's faces, and the values on them of what is plotted.

    Under MPI all ranks make it. Rank 0 alone can draw it, unless it is made for `everyone`.
    """

    def __init__(self, name: str, subject: Subject, style: Style, everyone: bool) -> None:
        self.name, self.subject, self.style, self.mesh = name, subject, style, mesh_of(subject)
        hidden = _hidden_nodes(self.mesh, style)
        self.faces = _core.Tessellation(self.mesh._cpp, *self._detail(), hidden, everyone)
        if not self.faces.num_faces():
            raise MeshError("`cut` leaves nothing of the mesh to plot.")
        points = self.faces.points().reshape(-1, self.faces.points_per_face(), self.mesh.gdim)
        if style.warp is not None:
            if mesh_of(style.warp) != self.mesh or style.warp.ufl_shape != (self.mesh.gdim,):
                raise FormError(
                    f"`warp` must be a vector of {self.mesh.gdim} components on the plotted mesh."
                )
            points = points + self._sample(style.warp)
        triangles = np.array(self.faces.triangles(), dtype=np.intp).reshape(-1, 3)
        outline = np.array(self.faces.outline(), dtype=np.intp).reshape(-1, 2)
        self.scene = Scene(points, triangles, outline, self.mesh.tdim == 3, style.view)
        self.values = self._sample(subject) if isinstance(subject, Expr) else None
        self.tags = self.faces.last_tags(_cell_tags(self.mesh) if self.values is None else []).astype(int)

    def _detail(self) -> tuple[int, int]:
        shown = [e for e in (self.subject, self.style.warp) if isinstance(e, Expr)]
        degrees = [e.function_space.element.degree if isinstance(e, Function) else 2 for e in shown]
        degree = max([self.mesh.ufl_coordinate_element().degree, *degrees])
        if not all(isinstance(e, Function) for e in shown):
            # An expression is interpolated at the lattice's points, in every cell.
            return degree, {1: 8, 2: 6, 3: 3}[self.mesh.tdim]
        return degree, 16 if shown or degree > 1 else 4 if self.mesh.gdim == 3 else 1

    def _sample(self, e: Expr) -> Reals:
        if not isinstance(e, Function):
            degree = self.faces.divisions()
            element = FiniteElement("DG", self.mesh.cell, degree, e.ufl_shape, lagrange_variant="equispaced")
            if (at_points := _core.quadrature_element_for(e._expr)) is not None:
                element = Element(at_points)
            e = Function(FunctionSpace(self.mesh, element)).interpolate(e)
        return self.faces.values(e._cpp).reshape(-1, self.faces.points_per_face(), *e.ufl_shape)

    @property
    def aspect(self) -> float:
        """Height over width, within what suits a page."""
        if self.mesh.gdim == 1:
            return 0.2 if self.values is None else 0.65
        if not (len(self.scene.points) and np.isfinite(self.scene.points).all()):
            return 1
        width, height = np.ptp(self.scene.screen[..., :2], axis=(0, 1))
        return float(np.clip(height / width, 0.2, 1.2)) if width else 1.2

    def draw(self, ax: Any) -> None:
        if not np.isfinite(self.scene.points).all():
            raise FormError("`warp` holds NaN or infinity.")
        ax.set_title(self.name)
        if self.values is None:
            self._draw_mesh(ax)
        elif self.mesh.gdim == 1:
            self.scene.graph(ax, self.values)
        else:
            self._draw_values(ax, self.values)

    def _draw_mesh(self, ax: Any) -> None:
        from matplotlib import colormaps
        from matplotlib.patches import Patch

        tags = _cell_tags(self.mesh)
        places, of_face = np.unique(self.tags, return_inverse=True)
        palette = colormaps[self.style.cmap or "Set3"]
        shades = np.array([PLAIN if p < 0 else palette(k % palette.N) for k, p in enumerate(places)])
        colours = shades[of_face, None].repeat(self.faces.points_per_face(), axis=1)
        edges = len(colours) <= MOST_OUTLINED if self.style.edges is None else self.style.edges
        self.scene.paint(ax, colours, edges)
        keys = [
            Patch(color=c, label=_plain(str(tags[p]))) for p, c in zip(places, shades, strict=True) if p >= 0
        ]
        if 0 < len(keys) <= palette.N:
            ax.legend(handles=keys, loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
        if self.mesh.gdim == 1:
            ax.set_yticks([])

    def _draw_values(self, ax: Any, values: Reals) -> None:
        from matplotlib.cm import ScalarMappable
        from matplotlib.colors import Normalize

        sizes = values if values.ndim == 2 else np.hypot.reduce(values.reshape(*values.shape[:2], -1), axis=2)
        sizes = np.ma.masked_invalid(sizes)
        low, high = (sizes.min(), sizes.max()) if sizes.count() else (0.0, 0.0)
        signed = min(-low, high) > 0.1 * max(-low, high)
        if self.style.limits is not None:
            low, high = self.style.limits
            signed = low == -high
        elif signed:
            low, high = min(low, -high), max(-low, high)
        elif high - low <= 1e-12 * abs(high):  # a constant, but for rounding
            low, high = high - 0.1 * (abs(high) or 1), high + 0.1 * (abs(high) or 1)
        scale = ScalarMappable(Normalize(low, high), self.style.cmap or ("RdBu_r" if signed else "viridis"))
        colours = scale.to_rgba(sizes.ravel()).reshape(*sizes.shape, 4)
        self.scene.paint(ax, colours, bool(self.style.edges))
        if values.shape[2:] == (self.mesh.gdim,) and ax.name != "3d" and self.subject is not self.style.warp:
            self.scene.add_arrows(ax, values)
        label = "magnitude" if values.ndim > 2 else ""
        bar = ax.figure.colorbar(
            scale, ax=ax, location="bottom", shrink=0.7, aspect=30, pad=0.02, label=label
        )
        bar.ax.locator_params(nbins=5)


def _plain(name: str) -> str:
    """Matplotlib would read what stands between two dollars as mathematics."""
    return name.replace("$", r"\$")

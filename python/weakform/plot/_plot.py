"""`plot`: what to show of a function, an expression or a mesh, and the figure around it."""

import io
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._convert import PointFunction, Reals, Tag, optional_module, predicate, reals, wrong
from .._errors import Error, FormError, MeshError
from .._timings import Timer
from ..fem._function import Function
from ..language._element import Element, FiniteElement
from ..language._expr import Expr
from ..language._hooks import picture
from ..language._mesh import Mesh
from ..language._operators import imag, real
from ..language._space import FunctionSpace
from ._picture import Scene

__all__ = ["plot"]

Subject: TypeAlias = Expr | Mesh

DEFAULT_VIEW = (1.0, 0.75, 0.6)
# With more faces than this, their edges would hide the colours.
MOST_OUTLINED = 30_000
# Drawing more cells than this takes seconds.
MOST_UNASKED = 500_000
PLAIN = (0.80, 0.86, 0.93, 1.0)


@dataclass
class Style:
    warp: Expr | None
    cut: bool | PointFunction
    view: Reals
    edges: bool | None
    cmap: Any
    limits: Reals | None


def _mesh_of(subject: object) -> Mesh:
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


def _panels(subject: object, name: str = "") -> list[tuple[str, Subject]]:
    """With their titles. A mixed function has one for each part, and a complex one two."""
    if isinstance(subject, Mapping):
        return [panel for key, value in subject.items() for panel in _panels(value, str(key))]
    if isinstance(subject, list | tuple):
        return [panel for value in subject for panel in _panels(value)]
    _mesh_of(subject)
    assert isinstance(subject, Expr | Mesh)
    if isinstance(subject, Function):
        name = name or _plain(subject.name)
        if subject.function_space.element.family == "Mixed":
            return _panels({f"{name}.sub({i})": part for i, part in enumerate(subject.split())})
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
        self.name, self.subject, self.style, self.mesh = name, subject, style, _mesh_of(subject)
        hidden = _hidden_nodes(self.mesh, style)
        self.faces = _core.Tessellation(self.mesh._cpp, *self._detail(), hidden, everyone)
        if not self.faces.num_faces():
            raise MeshError("`cut` leaves nothing of the mesh to plot.")
        points = self.faces.points().reshape(-1, self.faces.points_per_face(), self.mesh.gdim)
        if style.warp is not None:
            if _mesh_of(style.warp) != self.mesh or style.warp.ufl_shape != (self.mesh.gdim,):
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


def _style(warp: Any, cut: Any, view: ArrayLike, edges: bool | None, cmap: Any, limits: Any) -> Style:
    from matplotlib import colormaps

    eye = reals(view, "`view`")
    if eye.shape != (3,) or not eye.any() or not np.isfinite(eye).all():
        raise wrong("`view`", "a direction of three numbers", view)
    if not (callable(cut) or isinstance(cut, bool)):
        raise wrong("`cut`", "True, False or a predicate", cut)
    if not isinstance(warp, Expr | None):
        raise wrong("`warp`", "a Function or an expression", warp)
    if warp is not None and warp._expr.is_complex():
        raise FormError("`warp` must be real. Give real(u) or imag(u).")
    if cmap is not None and not (isinstance(cmap, str) and cmap in colormaps):
        raise wrong("`cmap`", "the name of one of Matplotlib's colour maps", cmap)
    bounds = None if limits is None else reals(limits, "`limits`")
    if bounds is not None and not (bounds.shape == (2,) and -np.inf < bounds[0] < bounds[1] < np.inf):
        raise wrong("`limits`", "a lowest and a highest value", limits)
    return Style(warp, cut, eye, edges, cmap, bounds)


def _new_axes(panels: list[Panel], on_screen: bool) -> list[Any]:
    from matplotlib.figure import Figure

    columns = len(panels) if len(panels) <= 3 else 2 if len(panels) == 4 else 3
    rows = -(-len(panels) // columns)
    size = 5.6 * columns, rows * (1.3 + 4.6 * max(panel.aspect for panel in panels))
    make = optional_module("matplotlib.pyplot", "plot", "Matplotlib").figure if on_screen else Figure
    figure = make(figsize=size, dpi=100 if on_screen else 130, layout="constrained")
    return [figure.add_subplot(rows, columns, k + 1) for k in range(len(panels))]


def _given_axes(ax: object, count: int) -> list[Any]:
    from matplotlib.axes import Axes

    axes = list(np.ravel(np.array(ax, dtype=object)))
    if not all(isinstance(given, Axes) for given in axes):
        raise wrong("`ax`", "Matplotlib's axes", ax)
    if len(axes) != count:
        raise FormError(
            f"this takes {count} panels, and `ax` has {len(axes)}. Give as many, or plot one part: w.sub(0)."
        )
    return axes


def _draw(panels: list[Panel], axes: list[Any], title: str | None) -> None:
    for panel, target in zip(panels, axes, strict=True):
        panel.draw(target)
    if title is not None:
        (axes[0].set_title if len(axes) == 1 else axes[0].figure.suptitle)(title)


def _save(figure: Any, path: Path) -> None:
    """Whole or not at all."""
    image = io.BytesIO()
    figure.savefig(image, format=path.suffix[1:].lower())
    _core.replace_files({os.fsencode(path): image.getvalue()})


def _picture_path(path: object) -> Path:
    from matplotlib.backend_bases import FigureCanvasBase

    if not isinstance(path, str | os.PathLike):
        advice = "For several panels, give a list: plot([u, p])." if isinstance(path, Expr | Mesh) else ""
        raise wrong("the second argument of plot", "the name of a file", path, advice=advice)
    if Path(path).suffix[1:].lower() not in FigureCanvasBase.get_supported_filetypes():
        raise Error(f"cannot write {path}: the format follows the extension, such as .png, .svg or .pdf")
    return Path(path)


def plot(
    subject: Subject | Sequence[Subject] | Mapping[str, Subject],
    path: str | os.PathLike[str] | None = None,
    title: str | None = None,
    ax: Any = None,
    *,
    warp: Expr | None = None,
    cut: bool | PointFunction = False,
    view: ArrayLike = DEFAULT_VIEW,
    edges: bool | None = None,
    cmap: str | None = None,
    limits: tuple[float, float] | None = None,
) -> Any:
    """Draws a function, an expression or a mesh with Matplotlib, and returns the axes.

    A list, or a dict by title, gives several panels and a list of axes; so does a mixed or complex function.
    A vector is drawn as its magnitude with arrows, a tensor as its magnitude, and a solid by its boundary.

    path: a .png, .svg or .pdf file to write. With neither `path` nor `ax`, the picture is shown.
    ax: the axes to draw on, one for each panel. Those with projection="3d" can be turned by hand.
    warp: a displacement to move the mesh by.
    cut: True removes the corner nearest the eye, and a predicate the cells whose nodes all satisfy it.
    view: the direction from a mesh in 3D to the eye.
    edges: whether to outline the cells. By default, only a mesh is outlined.
    cmap, limits: the colour map, and the values at its ends.

    Under MPI all ranks call it, and rank 0 writes the file or shows the picture.
    """
    optional_module("matplotlib", "plot", "Matplotlib")
    file = None if path is None else _picture_path(path)
    style, named = _style(warp, cut, view, edges, cmap, limits), _panels(subject)
    if not named:
        raise FormError("there is nothing to plot.")
    shared = any(_core.is_distributed(_mesh_of(shown)._cpp) for _, shown in named)
    on_screen = path is None and ax is None and not (shared and _core.rank() > 0)

    def finish() -> None:
        if ax is None:
            _draw(panels, axes, title)
        if file is not None:
            _save(axes[0].get_figure(root=True), file)

    with Timer("plot"):
        panels = [Panel(name, shown, style, everyone=ax is not None) for name, shown in named]
        axes = _new_axes(panels, on_screen) if ax is None else _given_axes(ax, len(panels))
        if ax is not None:
            _draw(panels, axes, title)
        _core.on_first_rank(finish) if shared else finish()
    if on_screen:
        optional_module("matplotlib.pyplot", "plot", "Matplotlib").show()
    return axes[0] if len(axes) == 1 else axes


@picture.register(Function)
@picture.register(Mesh)
def notebook_picture(subject: Subject) -> bytes | None:
    """A PNG image for `_repr_png_`. Without Matplotlib or data there is none, and the text is shown."""
    try:
        if _mesh_of(subject).num_cells > MOST_UNASKED:
            return None
        optional_module("matplotlib", "plot", "Matplotlib")
        style = _style(None, False, DEFAULT_VIEW, None, None, None)
        panels = [Panel(name, shown, style, everyone=True) for name, shown in _panels(subject)]
    except Error:
        return None
    axes, image = _new_axes(panels, on_screen=False), io.BytesIO()
    _draw(panels, axes, None)
    axes[0].figure.savefig(image, format="png", dpi=90)
    return image.getvalue()

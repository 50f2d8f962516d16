"""`plot`: its arguments, and the figure around its panels."""

import io
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._convert import PointFunction, optional_module, reals, wrong
from .._errors import Error, FormError
from .._timings import Timer
from ..fem._function import Function
from ..language._expr import Expr
from ..language._hooks import picture
from ..language._mesh import Mesh
from ._panel import Panel, Style, Subject, mesh_of, named_subjects

__all__ = ["plot"]

DEFAULT_VIEW = (1.0, 0.75, 0.6)
# Drawing more cells than this takes seconds.
MOST_UNASKED = 500_000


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
    aspect = max(panel.aspect for panel in panels)
    size = 5.6 * columns, rows * (1.3 + 4.6 * aspect)
    make = optional_module("matplotlib.pyplot", "plot", "Matplotlib").figure if on_screen else Figure
    # The first would squeeze a tall picture's colour bar, and the second clip a wide picture's title.
    layout: Any = "compressed" if aspect < 1 else "constrained"
    figure = make(figsize=size, dpi=100 if on_screen else 130, layout=layout)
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
        (axes[0].set_title if len(axes) == 1 else axes[0].figure.suptitle)(title, wrap=True)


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
    style, named = _style(warp, cut, view, edges, cmap, limits), named_subjects(subject)
    if not named:
        raise FormError("there is nothing to plot.")
    shared = any(_core.is_distributed(mesh_of(shown)._cpp) for _, shown in named)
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
        if mesh_of(subject).num_cells > MOST_UNASKED:
            return None
        optional_module("matplotlib", "plot", "Matplotlib")
        style = _style(None, False, DEFAULT_VIEW, None, None, None)
        panels = [Panel(name, shown, style, everyone=True) for name, shown in named_subjects(subject)]
    except Error:
        return None
    axes, image = _new_axes(panels, on_screen=False), io.BytesIO()
    _draw(panels, axes, None)
    axes[0].figure.savefig(image, format="png", dpi=90)
    return image.getvalue()

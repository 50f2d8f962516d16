"""Paints the faces of a tessellation on Matplotlib's axes, as an eye far away sees them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._convert import Reals

Indices = NDArray[np.intp]

ARROWS_ACROSS = 22
# Lines and triangles are separate artists, so they take turns in this many layers of depth.
LAYERS = 48


def _unit(vectors: Reals) -> Reals:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return vectors / np.where(lengths > 0, lengths, 1)


def _layers(depths: Reals, bounds: Reals) -> list[Indices]:
    order = np.argsort(depths)
    return np.split(order, np.searchsorted(depths[order], bounds))


@dataclass
class Scene:
    """`points` is (faces, points of a face, gdim). Rows of `triangles` and `outline` pick a face's points."""

    points: Reals
    triangles: Indices
    outline: Indices
    solid: bool
    to_eye: Reals

    @property
    def flat(self) -> bool:
        return self.points.shape[-1] < 3

    def seen(self, vectors: Reals) -> Reals:
        """Rightwards, upwards and towards the eye."""
        if self.flat:
            return vectors @ np.eye(vectors.shape[-1], 3)
        up = [0.0, 0.0, 1.0] if self.to_eye[:2].any() else [0.0, 1.0, 0.0]
        eye = _unit(self.to_eye)
        right = _unit(np.cross(up, eye))
        return vectors @ np.column_stack([right, np.cross(eye, right), eye])

    @cached_property
    def screen(self) -> Reals:
        return self.seen(self.points)

    @cached_property
    def normals(self) -> Reals:
        a, b, c = np.moveaxis(self.screen[:, self.triangles], 2, 0)
        return _unit(np.cross(b - a, c - a).astype(np.float64, copy=False))

    @cached_property
    def facing(self) -> NDArray[np.bool_]:
        """The faces that are not at the back of a solid."""
        return (self.normals[..., 2] > 0).any(axis=1) if self.solid else np.full(len(self.points), True)

    def _of_facing(self, rows: Indices) -> Indices:
        """These rows for each face that faces the eye, as numbers among the points of all faces."""
        firsts = np.flatnonzero(self.facing) * self.points.shape[1]
        return (firsts[:, None, None] + rows).reshape(-1, rows.shape[1])

    def _lit(self, colours: Reals) -> Reals:
        if self.flat or not len(self.triangles):
            return colours
        normals = np.zeros_like(self.screen)
        for corner in self.triangles.T:
            normals[:, corner] += self.normals
        lit = colours.copy()
        lit[..., :3] *= np.minimum(1, 0.55 + 0.55 * np.abs(_unit(normals) @ [-0.2, 0.55, 0.81]))[..., None]
        return lit

    def paint(self, ax: Any, colours: Reals, edges: bool) -> None:
        """`colours` has an RGBA row for each point."""
        if ax.name == "3d":
            self._paint_in_space(ax, colours, edges)
            return
        from matplotlib.collections import LineCollection

        x, colours = self.screen.reshape(-1, 3), self._lit(colours).reshape(-1, 4)
        segments = self._of_facing(self.outline)
        if len(self.triangles):
            self._paint_surface(ax, colours, segments if edges else segments[:0])
        else:
            segments = segments[np.argsort(x[segments, 2].sum(axis=1))]
            shades = colours[segments].mean(axis=1)
            ax.add_collection(LineCollection(list(x[segments, :2]), colors=shades, lw=2.5, capstyle="round"))
            if edges:
                ax.plot(*self.screen[:, [0, -1], :2].reshape(-1, 2).T, "k.", markersize=4)
        ax.update_datalim([x[:, :2].min(axis=0), x[:, :2].max(axis=0)])
        ax.margins(0.02)
        ax.set_aspect("equal", adjustable="box" if len(self.triangles) else "datalim")
        if not self.flat:
            ax.set_axis_off()

    def _paint_surface(self, ax: Any, colours: Reals, segments: Indices) -> None:
        """The farthest first. A segment counts by its near end, and so follows the triangles beside it."""
        from matplotlib.collections import LineCollection, TriMesh
        from matplotlib.tri import Triangulation

        x, triangles = self.screen.reshape(-1, 3), self._of_facing(self.triangles)
        depths = x[triangles, 2].min(axis=1)
        layered = len(segments) > 0 and not self.flat
        bounds = np.quantile(depths, np.arange(1, LAYERS) / LAYERS) if layered else np.empty(0)
        ink = (0.0, 0.0, 0.0, 0.3 if self.facing.sum() < 3000 else 0.13)
        for painted, lined in zip(
            _layers(depths, bounds), _layers(x[segments, 2].max(axis=1), bounds), strict=True
        ):
            artists: list[Any] = []
            if len(painted):
                corners = triangles[painted].ravel()
                separate = Triangulation(*x[corners, :2].T, np.arange(len(corners)).reshape(-1, 3))
                artists.append(TriMesh(separate, facecolors=colours[corners]))
            if len(lined):
                artists.append(LineCollection(list(x[segments[lined], :2]), colors=ink, linewidths=0.4))
            for artist in artists:
                artist.set(zorder=1, rasterized=True, in_layout=False)
                ax.add_collection(artist, autolim=False)

    def _paint_in_space(self, ax: Any, colours: Reals, edges: bool) -> None:
        from mpl_toolkits.mplot3d.art3d import Line3DCollection, Poly3DCollection

        x = self.points @ np.eye(self.points.shape[-1], 3)
        rows = self.triangles if len(self.triangles) else self.outline
        pieces = x[:, rows].reshape(-1, rows.shape[1], 3)
        shades = self._lit(colours)[:, rows].mean(axis=2).reshape(-1, 4)
        if len(self.triangles):
            lines = shades * [0.7, 0.7, 0.7, 1] if edges else shades
            ax.add_collection3d(Poly3DCollection(pieces, facecolors=shades, edgecolors=lines, lw=0.3))
        else:
            ax.add_collection3d(Line3DCollection(pieces, colors=shades))
        ax.set_aspect("equal")

    def add_arrows(self, ax: Any, vectors: Reals) -> None:
        """One for each square of a grid over the picture: in its middle, on the surface nearest the eye."""
        x, arrows = (a[self.facing].reshape(-1, 3) for a in (self.screen, self.seen(vectors)))
        spacing = np.ptp(x[:, :2], axis=0).max() / ARROWS_ACROSS
        squares, within = np.divmod((x[:, :2] - x[:, :2].min(axis=0)) / spacing, 1 + 1e-9)
        order = np.argsort(np.hypot(*(within - 0.5).T) - 0.2 * x[:, 2] / spacing)
        chosen = order[np.unique(squares[order] @ [1, ARROWS_ACROSS + 1], return_index=True)[1]]
        chosen = chosen[np.isfinite(arrows[chosen]).all(axis=1)]
        lengths = np.linalg.norm(arrows[chosen], axis=1)
        if lengths.any():
            # The colours give the magnitude, and a few long arrows would shrink all others to dots.
            longest = np.quantile(lengths[lengths > 1e-3 * lengths.max()], 0.8)
            arrows = arrows[chosen] * (longest / np.maximum(lengths, longest))[:, None]
            style = {"color": "white", "edgecolor": "black", "linewidth": 0.4, "pivot": "middle", "zorder": 2}
            sizes = {"units": "xy", "width": 0.1 * spacing, "scale": longest / spacing}
            ax.quiver(*x[chosen, :2].T, *arrows[:, :2].T, angles="xy", scale_units="xy", **sizes, **style)

    def graph(self, ax: Any, values: Reals) -> None:
        """On an interval: each component against x, with a gap after each cell, where it may jump."""

        def with_gaps(rows: Reals) -> Reals:
            return np.pad(rows, [(0, 0), (0, 1)], constant_values=np.nan).ravel()

        components = np.moveaxis(values.reshape(*values.shape[:2], -1), 2, 0)
        for index, component in zip(np.ndindex(values.shape[2:]), components, strict=True):
            ax.plot(with_gaps(self.points[..., 0]), with_gaps(component), label=str(list(index)))
        ax.set_xlabel("x")
        if values.ndim > 2:
            ax.legend()

"""Local coordinate systems."""

from typing import NamedTuple

import numpy as np

from .contents import Array


class Frame(NamedTuple):
    origin: Array
    # One in each row.
    axes: Array

    @staticmethod
    def through(origin: Array, on_first_axis: Array, in_plane: Array) -> "Frame | None":
        """The right-handed one whose first two axes span these points' plane, unless they are in line."""
        first, third = on_first_axis - origin, np.cross(on_first_axis - origin, in_plane - origin)
        if not third.any():
            return None
        axes = np.array([first, np.cross(third, first), third])
        return Frame(origin, axes / np.linalg.norm(axes, axis=1, keepdims=True))

    def place(self, x: Array) -> Array:
        return self.origin + x @ self.axes


def from_cylindrical(x: Array) -> Array:
    """Each row has a radius, an angle in degrees and a height."""
    angle = np.radians(x[:, 1])
    return np.column_stack([x[:, 0] * np.cos(angle), x[:, 0] * np.sin(angle), x[:, 2]])

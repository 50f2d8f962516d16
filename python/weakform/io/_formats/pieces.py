"""One mesh from the pieces that a parallel program writes, each with its own copy of the shared nodes."""

from dataclasses import replace

import numpy as np

from .contents import Array, Contents


def joined(pieces: list[Contents]) -> Contents:
    pieces = [piece for piece in pieces if len(piece.points)] or [Contents(np.zeros((0, 3)))]
    if len(pieces) == 1:
        return pieces[0]
    points = np.concatenate([piece.points for piece in pieces])
    sizes = [len(piece.points) for piece in pieces]
    omissions = [omission for piece in pieces for omission in piece.omissions]
    places = _places(points)
    copies = np.bincount(places)
    holders = np.bincount(np.unique([places, np.repeat(np.arange(len(pieces)), sizes)], axis=1)[0])
    # Nodes that coincide within a piece lie on a crack, or belong to a function that jumps.
    shared = holders > 1
    if (shared & (copies > holders)).any():
        shared[:] = False
        omissions.append("its pieces are not joined, since one has several nodes at a point where they meet.")
    kept, node_of = first_of_each(np.where(shared[places], places, -1 - np.arange(len(points))))

    whole = Contents(points[kept], repeats_cells=True, omissions=list(dict.fromkeys(omissions)))
    for piece, new in zip(pieces, np.split(node_of, np.cumsum(sizes)[:-1]), strict=True):
        piece.require_known_nodes()
        whole.blocks += [replace(block, nodes=new[block.nodes]) for block in piece.blocks]
        whole.names |= piece.names
        for name, nodes in piece.node_sets.items():
            whole.add_node_set(name, new[nodes])
    for name, like in {name: values for p in pieces for name, values in p.node_data.items()}.items():
        parts = [p.node_data.get(name, np.full((len(p.points), *like.shape[1:]), np.nan)) for p in pieces]
        whole.node_data[name] = np.concatenate(parts)[kept]
    return whole


def _places(points: Array) -> Array:
    """A number for each point, which is the same for those that are equal up to rounding."""
    rounding = 1e-14 * abs(points).max()
    levels = np.empty(points.shape, np.int64)
    for axis, column in enumerate(points.T):
        order = np.argsort(column)
        levels[order, axis] = np.cumsum(np.diff(column[order], prepend=-np.inf) > rounding)
    return first_of_each(levels)[1]


def first_of_each(rows: Array) -> tuple[Array, Array]:
    """Where each distinct row first stands, ascending, and which of those each row is."""
    _, first, which = np.unique(rows, axis=0, return_index=True, return_inverse=True)
    order = np.argsort(first)
    return first[order], np.argsort(order)[which]

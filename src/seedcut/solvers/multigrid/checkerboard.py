"""The lattice stored as a checkerboard, so that every loop over one colour is contiguous.

Voxels are numbered with an odd stride on every axis, so neighbours always differ in parity.
Even nodes are red, odd nodes black, and node ``i`` lives at ``field[i & 1, i >> 1]``. Nodes that
stand for no voxel (padding, and a margin at both ends) have no edges.
"""

import math
from collections.abc import Sequence

import numpy as np

from seedcut.kernels import kernel, split_range

RED, BLACK = 0, 1


class Checkerboard:
    """The numbering of one lattice.

    Attributes
    ----------
    strides : int64 ndarray
        From a node to its next neighbour, for each axis that is longer than one voxel.
    margin : int
        The unused entries at each end of a colour: two steps along any axis stay in bounds.
    length : int
        The entries of one colour, margins included.
    """

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.axes = [axis for axis, size in enumerate(shape) if size > 1] or [0]
        self.shape = tuple(shape[axis] for axis in self.axes)
        last = len(self.shape) - 1
        # With the longest axis outermost, the margins and the cuts between threads are smallest.
        outwards = [last, *sorted(range(last)[::-1], key=self.shape.__getitem__)]
        self.strides = np.empty(last + 1, np.int64)
        stride = 1
        for axis in outwards:
            self.strides[axis] = stride
            stride *= self.shape[axis] | 1
        self.margin = int(self.strides.max()) + 1
        self.length = (stride + 1) // 2 + 2 * self.margin
        row_starts = np.array(2 * self.margin, np.int64)
        for size, step in zip(self.shape[:-1], self.strides, strict=False):
            row_starts = np.add.outer(row_starts, step * np.arange(size))
        self._row_starts = row_starts

    def nodes_of(self, voxels: np.ndarray) -> np.ndarray:
        """Return the nodes of the voxels with these flat indices."""
        rows, columns = np.divmod(voxels, self.shape[-1])
        return self._row_starts.reshape(-1)[rows] + columns

    def pack(self, values: np.ndarray | None) -> np.ndarray:
        """Return one value per voxel (or zeros) as a float32 field of shape (2, length)."""
        field = np.zeros((2, self.length), np.float32)
        if values is not None:
            _pack(values, self._row_starts, field)
        return field

    def pack_weights(self, weights: Sequence[np.ndarray]) -> np.ndarray:
        """Return, per axis, the field of each node's edge to its next neighbour."""
        fields = np.zeros((len(self.axes), 2, self.length), np.float32)
        for position, axis in enumerate(self.axes):
            row_starts = self._row_starts
            if position < row_starts.ndim:
                row_starts = np.delete(row_starts, -1, position)
            _pack(weights[axis], row_starts, fields[position])
        return fields

    def unpack(self, field: np.ndarray, out: np.ndarray) -> None:
        """Write a float32 field into the contiguous `out`, which has one value per voxel."""
        starts = self._row_starts.reshape(-1)
        rows = out.reshape(len(starts), -1)
        split_range(_unpack_rows, len(starts), field, starts, rows, voxels=out.size)


def _pack(values: np.ndarray, row_starts: np.ndarray, field: np.ndarray) -> None:
    starts = row_starts.reshape(-1)
    rows = np.ascontiguousarray(values, np.float32).reshape(len(starts), -1)
    rows.flags.writeable = False  # of this view only: one compiled variant serves all callers
    split_range(_pack_rows, len(starts), rows, starts, field, voxels=math.prod(rows.shape))


@kernel
def _pack_rows(
    start: int, stop: int, rows: np.ndarray, row_starts: np.ndarray, field: np.ndarray
) -> None:
    for row in range(start, stop):
        values = rows[row]
        for column in range(2):
            node = row_starts[row] + column
            colour = field[node & 1, node >> 1 :]
            for k in range((len(values) + 1 - column) // 2):
                colour[k] = values[np.uint64(2 * k + column)]


@kernel
def _unpack_rows(
    start: int, stop: int, field: np.ndarray, row_starts: np.ndarray, rows: np.ndarray
) -> None:
    for row in range(start, stop):
        values = rows[row]
        for column in range(2):
            node = row_starts[row] + column
            colour = field[node & 1, node >> 1 :]
            for k in range((len(values) + 1 - column) // 2):
                values[np.uint64(2 * k + column)] = colour[k]


@kernel
def detach_seeds(
    seeds: np.ndarray, weights: np.ndarray, strides: np.ndarray, links: np.ndarray
) -> None:
    """Move the edges of the `seeds` (nodes) out of `weights` into `links[seed, axis, side]`."""
    for index, seed in enumerate(seeds):
        for axis, stride in enumerate(strides):
            for side in range(2):
                owner = seed - side * stride
                links[index, axis, side] = weights[axis, owner & 1, owner >> 1]
                weights[axis, owner & 1, owner >> 1] = 0


@kernel
def attach_seeds(
    seeds: np.ndarray, weights: np.ndarray, strides: np.ndarray, links: np.ndarray
) -> None:
    """Undo `detach_seeds`."""
    for index, seed in enumerate(seeds):
        for axis, stride in enumerate(strides):
            for side in range(2):
                owner = seed - side * stride
                weights[axis, owner & 1, owner >> 1] += links[index, axis, side]


@kernel
def add_links(seeds: np.ndarray, links: np.ndarray, strides: np.ndarray, field: np.ndarray) -> None:
    """Add each detached edge's weight to `field` at the seed's neighbour."""
    for index, seed in enumerate(seeds):
        for axis, stride in enumerate(strides):
            for side in range(2):
                neighbour = seed + (1 - 2 * side) * stride
                field[neighbour & 1, neighbour >> 1] += links[index, axis, side]

"""Axis-aligned boxes of voxels, written as the slices that index them."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import product

import numpy as np

Box = tuple[slice, ...]


def box_from(starts: Iterable[float], stops: Iterable[float]) -> Box:
    return tuple(slice(int(start), int(stop)) for start, stop in zip(starts, stops, strict=True))


def whole(shape: Sequence[int]) -> Box:
    return tuple(slice(0, size) for size in shape)


def corners(box: Box) -> tuple[np.ndarray, np.ndarray]:
    """Return the starts and the stops."""
    return np.array([side.start for side in box]), np.array([side.stop for side in box])


def shape_of(box: Box) -> tuple[int, ...]:
    return tuple(max(0, side.stop - side.start) for side in box)


def size_of(box: Box) -> int:
    return math.prod(shape_of(box))


def overlap(first: Box, second: Box) -> Box:
    """Return the shared part. Its size is 0 if there is none."""
    sides = zip(first, second, strict=True)
    return tuple(slice(max(a.start, b.start), min(a.stop, b.stop)) for a, b in sides)


def union(*boxes: Box) -> Box:
    """Return the smallest box that holds them all."""
    return tuple(
        slice(min(side.start for side in sides), max(side.stop for side in sides))
        for sides in zip(*boxes, strict=True)
    )


def padded(box: Box, margins: np.ndarray | int) -> Box:
    starts, stops = corners(box)
    return box_from(starts - np.ceil(margins), stops + np.ceil(margins))


def bounding_box(mask: np.ndarray) -> Box:
    """Find the smallest box that holds a mask that is not empty."""
    axes = set(range(mask.ndim))
    hits = (np.flatnonzero(mask.any(axis=tuple(axes - {axis}))) for axis in range(mask.ndim))
    return tuple(slice(int(hit[0]), int(hit[-1]) + 1) for hit in hits)


def widened(box: Box, shape: tuple[int, ...], share: float) -> Box:
    """Grow a box on every side by a share of its size, within an array of `shape`."""
    margins = (2 + int(share * (side.stop - side.start)) for side in box)
    return tuple(
        slice(max(side.start - margin, 0), min(side.stop + margin, size))
        for side, margin, size in zip(box, margins, shape, strict=True)
    )


def within(box: Box, outer: Box) -> Box:
    """Return `box` as an index into an array that covers `outer`."""
    sides = zip(box, outer, strict=True)
    return tuple(slice(a.start - b.start, a.stop - b.start) for a, b in sides)


def shared_part(box: Box, outer: Box) -> Box:
    """Return what two boxes share, as an index into an array that covers `outer`."""
    return within(overlap(box, outer), outer)


def placed(box: Box, outer: Box) -> Box:
    """Undo `within`."""
    sides = zip(box, outer, strict=True)
    return tuple(slice(a.start + b.start, a.stop + b.start) for a, b in sides)


def inner_edges(box: Box, offset: Sequence[int]) -> Box:
    """Index, in the array of all edges along `offset`, those with both ends in `box`."""
    sides = zip(box, offset, strict=True)
    return tuple(slice(side.start, side.stop - abs(step)) for side, step in sides)


def weights_in(box: Box, weights: Sequence[np.ndarray]) -> list[np.ndarray]:
    """View the part of a lattice's weights, one array per axis, that joins the voxels of `box`."""
    offsets = np.eye(len(box), dtype=int).tolist()
    return [along[inner_edges(box, offset)] for along, offset in zip(weights, offsets, strict=True)]


def cells_of(box: Box, cell: Sequence[int]) -> Box:
    """Return the cells that `box` touches, on a grid of cells that starts at the origin."""
    sides = zip(box, cell, strict=True)
    return tuple(slice(side.start // size, -(-side.stop // size)) for side, size in sides)


def tiles_touching(box: Box, tile_shape: Sequence[int]) -> Iterator[tuple[int, ...]]:
    """Yield the positions, on a grid of tiles, of the tiles that `box` touches."""
    return product(*(range(side.start, side.stop) for side in cells_of(box, tile_shape)))


def tile_box(position: Sequence[int], tile_shape: Sequence[int]) -> Box:
    steps = zip(position, tile_shape, strict=True)
    return tuple(slice(index * size, (index + 1) * size) for index, size in steps)


def spread_voxels(box: Box, shape: tuple[int, ...], count: int) -> np.ndarray:
    """Pick the flat indices of about `count` voxels evenly from a box, the same on every call."""
    sizes = np.array(shape_of(box))
    stride = max(1.0, (np.prod(sizes, dtype=float) / count) ** (1 / len(box)))
    cells = np.maximum(np.round(sizes / stride), 1).astype(int)
    # One voxel from each cell, at a random place: a regular grid could miss a thin part.
    positions = np.indices(tuple(cells)).reshape(len(box), -1).T
    places = np.random.default_rng(0).integers(
        positions * sizes // cells, (positions + 1) * sizes // cells
    )
    return np.ravel_multi_index(tuple((places + [side.start for side in box]).T), shape)

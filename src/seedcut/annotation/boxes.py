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


def union(first: Box, second: Box) -> Box:
    sides = zip(first, second, strict=True)
    return tuple(slice(min(a.start, b.start), max(a.stop, b.stop)) for a, b in sides)


def padded(box: Box, margins: np.ndarray | int) -> Box:
    starts, stops = corners(box)
    return box_from(starts - np.ceil(margins), stops + np.ceil(margins))


def within(box: Box, outer: Box) -> Box:
    """Return `box` as an index into an array that covers `outer`."""
    sides = zip(box, outer, strict=True)
    return tuple(slice(a.start - b.start, a.stop - b.start) for a, b in sides)


def placed(box: Box, outer: Box) -> Box:
    """Undo `within`."""
    sides = zip(box, outer, strict=True)
    return tuple(slice(a.start + b.start, a.stop + b.start) for a, b in sides)


def tiles_touching(box: Box, tile_shape: Sequence[int]) -> Iterator[tuple[int, ...]]:
    """Yield the positions, on a grid of tiles, of the tiles that `box` touches."""
    sides = zip(box, tile_shape, strict=True)
    return product(*(range(side.start // size, -(-side.stop // size)) for side, size in sides))


def tile_box(position: Sequence[int], tile_shape: Sequence[int]) -> Box:
    steps = zip(position, tile_shape, strict=True)
    return tuple(slice(index * size, (index + 1) * size) for index, size in steps)

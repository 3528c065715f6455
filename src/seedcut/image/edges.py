"""Which voxels an edge joins. An offset is one direction of edge, such as (0, 1) or (1, -1)."""

from itertools import product

Offset = tuple[int, ...]


def face_offsets(ndim: int) -> list[Offset]:
    """One offset per axis."""
    return [tuple(int(axis == along) for axis in range(ndim)) for along in range(ndim)]


def full_offsets(ndim: int) -> list[Offset]:
    """One offset per pair of opposite neighbours, diagonals included."""
    return [offset for offset in product((-1, 0, 1), repeat=ndim) if offset > (0,) * ndim]


def edge_ends(offset: Offset) -> tuple[tuple[slice, ...], tuple[slice, ...]]:
    """Index the voxels p, and the voxels p + offset, of every edge along `offset`."""
    part = {-1: slice(1, None), 0: slice(None), 1: slice(None, -1)}
    return tuple(part[step] for step in offset), tuple(part[-step] for step in offset)

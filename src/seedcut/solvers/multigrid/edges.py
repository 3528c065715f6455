"""Edges as three parallel arrays, and how they add up when nodes merge.

Loops over edges do not branch on the data, because the processor cannot predict such branches.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from seedcut.kernels import kernel


class Edges(NamedTuple):
    """Each edge once. On a coarse level they run to the higher node and are sorted by `tails`."""

    tails: np.ndarray
    heads: np.ndarray
    weights: np.ndarray

    def between(self, owners: np.ndarray) -> "Edges":
        """Return the same edges, with each end replaced by its owner."""
        return Edges(_take(owners[0], self.tails), _take(owners[0], self.heads), self.weights)


class LatticeEdges(NamedTuple):
    """The edges along one axis from a run of nodes of one colour."""

    axis: int
    colour: int
    first_tail: int
    first_head: int
    weights: np.ndarray

    def between(self, owners: np.ndarray) -> Edges:
        """Return the same edges, with each end replaced by its owner."""
        tails = owners[self.colour, self.first_tail :][: len(self.weights)]
        heads = owners[1 - self.colour, self.first_head :][: len(self.weights)]
        return Edges(tails, heads, self.weights)


def concatenate(parts: Sequence[Edges]) -> Edges:
    """Return the edges of all parts, in order."""
    return Edges(*map(np.concatenate, zip(*parts, strict=True)))


def merge_parallel(parts: Sequence[Edges], n_nodes: int) -> Edges:
    """Return sorted edges, with parallel ones added up, and loops and zero weights left out."""
    ends = np.zeros(n_nodes + 2, np.int64)
    for edges in parts:
        _count_by_lower(edges, ends[1:])
    ends[-1] = 0
    np.cumsum(ends, out=ends)
    room = int(ends[-1]) + 1
    merged = Edges(np.empty(room, np.uint32), np.empty(room, np.uint32), np.empty(room, np.float32))
    for edges in parts:
        _place_by_lower(edges, ends[:-1], merged)
    count = _add_parallel(merged, ends[:n_nodes], np.zeros(n_nodes, np.float32))
    return Edges(*(array[:count].copy() for array in merged))


@kernel
def _take(values: np.ndarray, indices: np.ndarray) -> np.ndarray:
    taken = np.empty(len(indices), np.uint32)
    for position in range(len(indices)):
        taken[position] = values[indices[position]]
    return taken


@kernel
def _count_by_lower(edges: Edges, counts: np.ndarray) -> None:
    tails, heads, weights = edges
    for edge in range(len(weights)):
        tail, head = tails[edge], heads[edge]
        counts[min(tail, head)] += (tail != head) & (weights[edge] > 0)


@kernel
def _place_by_lower(edges: Edges, ends: np.ndarray, out: Edges) -> None:
    """One pass of a counting sort. Edges that are left out all land in the spare last slot."""
    tails, heads, weights = edges
    _, out_heads, out_weights = out
    spare = len(out_heads) - 1
    for edge in range(len(weights)):
        tail, head = tails[edge], heads[edge]
        is_kept = np.int64((tail != head) & (weights[edge] > 0))
        end = ends[min(tail, head)]
        ends[min(tail, head)] = end + is_kept
        slot = np.uint64(spare + (end - spare) * is_kept)
        out_heads[slot], out_weights[slot] = max(tail, head), weights[edge]


@kernel
def _add_parallel(edges: Edges, ends: np.ndarray, totals: np.ndarray) -> int:
    """Compact the sorted `edges` in place; return how many remain."""
    tails, heads, weights = edges
    count = begin = np.uint64(0)
    for tail in range(len(ends)):
        end = np.uint64(ends[tail])
        for edge in range(begin, end):
            totals[heads[edge]] += weights[edge]
        for edge in range(begin, end):
            head = heads[edge]
            total = totals[head]
            totals[head] = 0
            tails[count], heads[count], weights[count] = tail, head, total
            count += np.uint64(total > 0)
        begin = end
    return int(count)


@kernel
def add_to_ends(edges: Edges, totals: np.ndarray) -> None:
    """Add each edge's weight to the `totals` of both its nodes."""
    tails, heads, weights = edges
    for edge in range(len(weights)):
        totals[tails[edge]] += weights[edge]
        totals[heads[edge]] += weights[edge]

"""Coarsening: merge strongly joined nodes, and build the graph of the merged nodes.

In each of a few rounds, every group of nodes follows its heaviest edge, as in Borůvka's algorithm,
but only if that edge is not small beside the group's *mass*, the sum of its nodes' diagonals. An
island therefore merges with nothing outside it until it has become a single node. A heavy group
never claims a light one either, because the light one could then bridge two islands.

Aggregate 0 collects the nodes that need no coarse correction; its value is always 0. Arrays over
nodes have one row per colour: two on the lattice, one on the coarse levels.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from seedcut.kernels import kernel, map_threads
from seedcut.solvers.multigrid.edges import Edges, LatticeEdges, merge_parallel

# The smoother alone settles a node whose ground is this share of its diagonal.
GROUNDED = 0.25
# Where weights are even, these favour the edges to later nodes, and in each round another axis,
# so that compact blocks form instead of chains.
_FORWARD_BIAS, _AXIS_BIAS = 1.15, 1.3


class Share(NamedTuple):
    """The nodes `start` to `stop` of each colour, which one thread handles."""

    start: int
    stop: int
    inner: Sequence[Edges | LatticeEdges]
    """The edges within the share; on the lattice, axis by axis and colour by colour."""
    crossing: Sequence[Edges | LatticeEdges]
    """The edges to later shares."""


class CoarseGraph(NamedTuple):
    """The aggregates as nodes. Those of share s are ``bounds[s]`` to ``bounds[s + 1]``."""

    bounds: list[int]
    edges: list[Edges]
    """For each share, the edges that start in it."""
    mass: np.ndarray
    ground: np.ndarray


def coarsen(
    shares: list[Share], mass: np.ndarray, ground: np.ndarray, rounds: int, weakest: float
) -> tuple[np.ndarray, CoarseGraph]:
    """Return each node's aggregate, and the graph of the aggregates. None spans two shares.

    `weakest` is the lightest edge that a group follows, as a share of its mass. Lower gives fewer
    aggregates and more iterations.
    """
    owners = np.zeros(mass.shape, np.uint32)
    counts = map_threads(lambda share: _merge(share, mass, ground, rounds, weakest, owners), shares)
    bounds = np.cumsum([1, *counts]).tolist()
    coarse_mass, coarse_ground = np.zeros((2, bounds[-1]), np.float32)

    def add_up(index: int) -> None:
        start, stop, _, _ = shares[index]
        _add_up(start, stop, bounds[index] - 1, owners, mass, ground, coarse_mass, coarse_ground)

    def contract(share: Share) -> tuple[Edges, Edges]:
        parts = [edges.between(owners) for edges in (*share.inner, *share.crossing)]
        merged = merge_parallel(parts, bounds[-1])
        cut = np.searchsorted(merged.tails, np.uint32(1))
        proper = Edges(*(array[cut:] for array in merged))
        _soften(proper, coarse_mass)
        return Edges(*(array[:cut] for array in merged)), proper

    map_threads(add_up, range(len(shares)))
    contracted = map_threads(contract, shares)
    for to_zero, _ in contracted:
        coarse_ground[to_zero.heads] += to_zero.weights
    edges = [proper for _, proper in contracted]
    return owners, CoarseGraph(bounds, edges, coarse_mass, coarse_ground)


def _merge(
    share: Share,
    mass: np.ndarray,
    ground: np.ndarray,
    rounds: int,
    weakest: float,
    owners: np.ndarray,
) -> int:
    """Number the share's aggregates in `owners`, from 1, and return their count."""
    start, stop, inner, _ = share
    masses = np.zeros(len(mass) * (stop - start) + 1, np.float32)
    count = _number_nodes(start, stop, mass, ground, owners, masses)
    n_axes = 1 + max(getattr(edges, "axis", 0) for edges in inner)
    for round_ in range(rounds):
        heaviest = np.zeros(count + 1, np.int64)
        for edges in inner:
            is_favoured = isinstance(edges, LatticeEdges) and edges.axis == round_ % n_axes
            bias = _AXIS_BIAS if is_favoured else _FORWARD_BIAS
            _find_heaviest(edges.between(owners), bias, heaviest)
        merged = np.zeros(count + 1, np.uint32)
        count = _follow_heaviest(heaviest, masses, weakest, merged)
        _renumber(start, stop, owners, merged)
    return int(count)


@kernel
def _number_nodes(
    start: int,
    stop: int,
    mass: np.ndarray,
    ground: np.ndarray,
    owners: np.ndarray,
    masses: np.ndarray,
) -> int:
    """Make a group of each node that needs a coarse correction; return their count."""
    count = 0
    for entry in range(np.uint64(start), np.uint64(stop)):
        for colour in range(len(owners)):
            if ground[colour, entry] < np.float32(GROUNDED) * mass[colour, entry]:
                count += 1
                owners[colour, entry], masses[np.uint64(count)] = count, mass[colour, entry]
    return count


@kernel
def _ranked(weight: float, group: int) -> np.int64:
    """Pack both so that `max` finds the heaviest's group: positive floats sort as their bits."""
    return np.int64(np.float32(weight).view(np.int32)) << 32 | np.int64(group)


@kernel
def _find_heaviest(edges: Edges, bias: float, heaviest: np.ndarray) -> None:
    tails, heads, weights = edges
    for edge in range(len(weights)):
        tail, head, weight = tails[edge], heads[edge], weights[edge]
        unless_loop = -np.int64(tail != head)
        heaviest[tail] = max(heaviest[tail], _ranked(weight * np.float32(bias), head) & unless_loop)
        heaviest[head] = max(heaviest[head], _ranked(weight, tail) & unless_loop)


@kernel
def _follow_heaviest(
    heaviest: np.ndarray, masses: np.ndarray, weakest: float, merged: np.ndarray
) -> int:
    """Fill `merged` with each group's new number, and update `masses`; return the new count."""
    count = 0
    for group in range(1, len(heaviest)):
        weight = np.int32(heaviest[group] >> 32).view(np.float32)
        partner = heaviest[group] & 0xFFFFFFFF
        follows = (weight > weakest * masses[group]) & (partner != 0) & (merged[group] == 0)
        leader = np.uint64(group + (partner - group) * follows)
        is_new = merged[leader] == 0
        count += is_new
        merged[group] = merged[leader] = merged[leader] + count * is_new
    for group in range(1, len(heaviest)):  # in place, as no group's number rises
        mass = masses[group]
        masses[group] = 0
        masses[merged[group]] += mass
    return count


@kernel
def _renumber(start: int, stop: int, owners: np.ndarray, merged: np.ndarray) -> None:
    for colour in range(len(owners)):
        for entry in range(np.uint64(start), np.uint64(stop)):
            owners[colour, entry] = merged[owners[colour, entry]]


@kernel
def _add_up(
    start: int,
    stop: int,
    offset: int,
    owners: np.ndarray,
    mass: np.ndarray,
    ground: np.ndarray,
    coarse_mass: np.ndarray,
    coarse_ground: np.ndarray,
) -> None:
    """Shift a share's aggregate numbers by `offset`, and total their mass and ground."""
    for colour in range(len(owners)):
        for entry in range(np.uint64(start), np.uint64(stop)):
            if owners[colour, entry]:
                owner = np.uint32(owners[colour, entry] + offset)
                owners[colour, entry] = owner
                coarse_mass[owner] += mass[colour, entry]
                coarse_ground[owner] += ground[colour, entry]


@kernel
def _soften(edges: Edges, mass: np.ndarray) -> None:
    """Allow for the resistance within the aggregates, in series with each edge between them.

    Constant values on aggregates make a smooth field look about twice as stiff as it is. Dividing
    by less than 2 keeps the cycle convergent. An edge that is light beside both masses, such as an
    island's, keeps its weight.
    """
    tails, heads, weights = edges
    for edge in range(len(weights)):
        strength = weights[edge] / mass[tails[edge]] + weights[edge] / mass[heads[edge]]
        weights[edge] /= min(np.float32(1) + np.float32(8) * strength, np.float32(1.9))

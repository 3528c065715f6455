"""A first flow for the sweeps, from the same problem on a lattice of half the size.

Where costs are small beside the weights, flow must travel far, and a sweep moves it about one
node. A coarse node stands for two along every axis and has their summed excess; a coarse edge has
the summed capacity of the edges between two such groups. Only face neighbours are joined.
"""

import math
from functools import partial, reduce

import numpy as np

from seedcut.kernels import map_threads, split_range
from seedcut.progress import Progress, stage
from seedcut.solvers.flow.network import (
    BLOCK,
    BLOCK_BITS,
    aligned_empty,
    inner_kernel,
    spread_sample,
    strides_of,
)
from seedcut.solvers.flow.sweeps import CAPACITY, FLOW, HALF, Grid, edge_ends, sweep_until_calm

# Flow travels about a typical weight over a typical excess. Sweeps alone cover this many nodes.
_SHORT_WAY = 16
_FEWEST_NODES = 8192
_SAMPLE_SIZE = 1000


def start_from_coarse(grid: Grid, sizes: np.ndarray, typical: float, report: Progress) -> None:
    """Give a grid that has no flow a first one, if it must travel far.

    `sizes` is its shape, with direction `d` along axis `d`. `typical` is a typical capacity.
    """
    nodes = spread_sample(grid.n_nodes, _SAMPLE_SIZE)
    excess = np.median(abs(grid.levels[nodes & 1, nodes >> 1]))
    if grid.n_nodes < _FEWEST_NODES or excess * _SHORT_WAY > typical:
        return
    halves = (sizes + 1) // 2
    coarse, directions = _empty_grid(halves), range(len(sizes))
    places = map(np.multiply, (np.arange(size) // 2 for size in sizes), strides_of(halves))
    parents = reduce(np.add.outer, (place.astype(np.uint32) for place in places)).reshape(-1)
    _sum_excesses(grid, parents, coarse)
    map_threads(partial(_sum_capacities, grid, parents, coarse), directions)

    start_from_coarse(coarse, halves, typical * 2 ** (np.sum(sizes > 1) - 1), report)
    sweep_until_calm(coarse, np.ones(len(coarse.edges), bool), stage(report, 0, 0))

    flows, capacities = coarse.edges[:, :, FLOW], coarse.edges[:, :, CAPACITY]
    np.divide(flows, capacities, out=flows, where=capacities > 0)
    split_range(_share_out, grid.n_nodes, grid, parents, coarse)
    _book_flows(grid)


def _empty_grid(sizes: np.ndarray) -> Grid:
    n_nodes = math.prod(sizes.tolist())
    n_blocks = -(-n_nodes // BLOCK)
    edges = aligned_empty((n_blocks, len(sizes), 2, 2, HALF), np.float32)
    levels = aligned_empty((2, n_blocks * HALF), np.float32)
    edges[:], levels[:] = 0, 0
    return Grid(edges, levels, strides_of(sizes), n_nodes)


@inner_kernel
def _node(node: int) -> tuple[np.uintp, np.uintp]:
    """Index `Grid.levels`."""
    return np.uintp(node & 1), np.uintp(node >> 1)


@inner_kernel
def _edge(node: int, direction: int, kind: int) -> tuple[np.uintp, ...]:
    """Index `Grid.edges`."""
    block, within = np.uintp(node >> BLOCK_BITS), np.uintp((node & (BLOCK - 1)) >> 1)
    return block, np.uintp(direction), np.uintp(kind), np.uintp(node & 1), within


@inner_kernel
def _sum_excesses(grid: Grid, parents: np.ndarray, coarse: Grid) -> None:
    for node, parent in enumerate(parents):
        coarse.levels[_node(parent)] += grid.levels[_node(node)]


@inner_kernel
def _sum_capacities(grid: Grid, parents: np.ndarray, coarse: Grid, direction: int) -> None:
    ahead = parents[grid.steps[direction] :]
    for node in range(len(ahead)):
        if parents[node] != ahead[node]:
            capacity = grid.edges[_edge(node, direction, CAPACITY)]
            coarse.edges[_edge(parents[node], direction, CAPACITY)] += capacity


@inner_kernel
def _share_out(start: int, stop: int, grid: Grid, parents: np.ndarray, coarse: Grid) -> None:
    """Fill the edges between groups as full as the coarse edge, whose flow is given as that share.

    An edge within a group carries the mean of the edges before and after it.
    """
    for direction, step in enumerate(grid.steps):
        for node in range(start, min(stop, grid.n_nodes - step)):
            if parents[np.uintp(node)] != parents[np.uintp(node + step)]:
                flow = _shared(grid, parents, coarse, node, direction)
            else:
                flow = _shared(grid, parents, coarse, node + step, direction)
                if node >= step:
                    flow += _shared(grid, parents, coarse, node - step, direction)
                capacity = grid.edges[_edge(node, direction, CAPACITY)]
                flow = min(max(flow * np.float32(0.5), -capacity), capacity)
            grid.edges[_edge(node, direction, FLOW)] = flow


@inner_kernel
def _shared(grid: Grid, parents: np.ndarray, coarse: Grid, node: int, direction: int) -> float:
    share = coarse.edges[_edge(parents[np.uintp(node)], direction, FLOW)]
    return share * grid.edges[_edge(node, direction, CAPACITY)]


@inner_kernel
def _book_flows(grid: Grid) -> None:
    """Take the flows out of the levels."""
    for block in range(len(grid.edges)):
        for direction in range(len(grid.steps)):
            for parity in range(2):
                tails, heads, count = edge_ends(grid, block, direction, parity)
                flows = grid.edges[block, direction, FLOW, parity]
                for i in range(count):
                    tails[i] -= flows[i]
                for i in range(count):
                    heads[i] += flows[i]

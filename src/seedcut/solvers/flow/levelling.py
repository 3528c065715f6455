"""A nearly maximal flow: from float64 to the sweeps' float32, and back.

The sweeps work inside the memory of `Network.flow`: each float64 becomes a flow and a capacity.
"""

from functools import partial

import numpy as np

from seedcut.kernels import split_range
from seedcut.progress import Progress
from seedcut.solvers.flow.coarse import start_from_coarse
from seedcut.solvers.flow.excess import book_flows
from seedcut.solvers.flow.network import (
    BLOCK,
    Network,
    inner_kernel,
    read_weights,
    strides_of,
    with_neighbours,
)
from seedcut.solvers.flow.sweeps import CAPACITY, FLOW, HALF, Grid, Schedule, Span, sweep_until_calm

# The typical weight is this many units, and flows come back as whole units: sums of them are exact.
_UNITS = 2.0**30
# In units. The limits keep float32 clear of overflow, and of slow subnormal numbers.
_LEAST_CAPACITY, _MOST_CAPACITY, _MOST_EXCESS, _BIAS = 2.0**-60, 2.0**42, 2.0**50, 2.0**-10


def level_excess(
    network: Network, scratch: np.ndarray, busy: np.ndarray, is_warm: bool, report: Progress
) -> None:
    """Improve the flow of the edges in the `busy` blocks, and update `excess` and `open_arcs`.

    Unless `is_warm`, there is no flow yet, and every block must be busy. `scratch` is float32 with
    a value per node, rounded up to whole blocks. If `report` raises, `flow` is left meaningless.
    """
    edges = network.flow.view(np.float32).reshape(*network.flow.shape[:2], 2, 2, HALF)
    grid = Grid(edges, scratch.reshape(2, -1), network.steps[::2].copy(), len(network.excess))
    schedule, touched = Schedule(grid), with_neighbours(network, busy)
    split_range(_start_levels, len(edges), network, touched, grid.levels, voxels=grid.n_nodes)
    schedule.run(
        lambda span: _narrow(network, edges, busy, is_warm, np.zeros((2, BLOCK)), span),
        partial(report, 0),
    )
    if not is_warm and np.array_equal(grid.steps, strides_of(network.sizes)):
        start_from_coarse(grid, network.sizes, _UNITS, report)
    sweep_until_calm(grid, busy, report)
    schedule.run(
        lambda span: _widen(network, edges, busy, np.empty((2, BLOCK)), span), partial(report, 1)
    )


@inner_kernel
def _start_levels(
    first_block: int, stop_block: int, network: Network, blocks: np.ndarray, levels: np.ndarray
) -> None:
    """Copy the excesses of some blocks to float32."""
    scale = _UNITS / network.typical
    for block in range(first_block, stop_block):
        if blocks[block]:
            excess = network.excess[block * BLOCK : (block + 1) * BLOCK]
            even, odd = levels[0, block * HALF :], levels[1, block * HALF :]
            for i in range(len(excess) // 2):
                even[i], odd[i] = _level(excess[2 * i] * scale), _level(excess[2 * i + 1] * scale)
            if len(excess) % 2:
                even[len(excess) // 2] = _level(excess[-1] * scale)


@inner_kernel
def _level(excess: float) -> float:
    return min(max(excess, -_MOST_EXCESS), _MOST_EXCESS) - _BIAS


@inner_kernel
def _narrow(
    network: Network,
    edges: np.ndarray,
    busy: np.ndarray,
    is_warm: bool,
    buffers: np.ndarray,
    span: Span,
) -> None:
    """Replace the float64 flows by float32 flows and capacities, and leave them out of `excess`."""
    scale = _UNITS / network.typical
    weights, flows = buffers[0], buffers[1]
    for block in range(span.start, span.stop):
        for direction in range(edges.shape[1] * busy[block]):
            read_weights(network, block, direction, weights)
            if is_warm:
                book_flows(network, block, direction, -1.0)
                for i in range(BLOCK):
                    flows[i] = network.flow[block, direction, i]
            _narrow_edges(weights, flows, scale, edges[block, direction])


@inner_kernel
def _narrow_edges(weights: np.ndarray, flows: np.ndarray, scale: float, out: np.ndarray) -> None:
    for i in range(HALF):
        for parity in range(2):
            weight, flow = weights[2 * i + parity] * scale, flows[2 * i + parity] * scale
            capacity = min(max(weight, _LEAST_CAPACITY), _MOST_CAPACITY) if weight > 0 else 0.0
            out[CAPACITY, parity, i] = capacity
            out[FLOW, parity, i] = min(max(flow, -capacity), capacity)


@inner_kernel
def _widen(
    network: Network, edges: np.ndarray, busy: np.ndarray, buffers: np.ndarray, span: Span
) -> None:
    """Return to float64 flows, exact where an edge is full, and derive excesses and open arcs."""
    weights, flows = buffers[0], buffers[1]
    for block in range(span.start, span.stop):
        for direction in range(edges.shape[1] * busy[block]):
            read_weights(network, block, direction, weights)
            _widen_edges(edges[block, direction], weights, network.typical / _UNITS, flows)
            for i in range(BLOCK):
                network.flow[block, direction, i] = flows[i]
            book_flows(network, block, direction, 1.0)
            _open_arcs(network, block, direction, weights, flows)


@inner_kernel
def _widen_edges(edges: np.ndarray, weights: np.ndarray, unit: float, out: np.ndarray) -> None:
    for i in range(HALF):
        for parity in range(2):
            flow, capacity = edges[FLOW, parity, i], edges[CAPACITY, parity, i]
            is_full = (abs(flow) >= capacity) & (capacity < np.float32(_MOST_CAPACITY))
            out[2 * i + parity] = (
                np.copysign(np.float32(np.inf), flow) if is_full else np.trunc(flow)
            )
    for i in range(BLOCK):
        out[i] = min(max(out[i] * unit, -weights[i]), weights[i])


@inner_kernel
def _open_arcs(
    network: Network, block: int, direction: int, weights: np.ndarray, flows: np.ndarray
) -> None:
    step = network.steps[2 * direction]
    count = min(len(network.excess) - block * BLOCK - step, BLOCK)
    for end in range(2):
        bits, sign = network.open_arcs[direction >> 2, block * BLOCK + end * step :], 1.0 - 2 * end
        leaves = np.uint16(1 << ((2 * direction + end) & 7))
        enters, none = np.uint16(leaves << 8), np.uint16(0)
        others = np.uint16(~(leaves | enters))
        for i in range(count):
            outflow = sign * flows[i]
            bits[i] = (
                bits[i] & others
                | (leaves if outflow < weights[i] else none)
                | (enters if -outflow < weights[i] else none)
            )

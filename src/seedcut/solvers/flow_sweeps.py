"""A nearly maximal flow, from sweeps that level the excess between neighbours.

Minimising the sum of squared excesses within the capacities is the dual of total-variation
denoising, and where its solution is positive is a minimum cut (Chambolle 2005). Over-relaxed
Gauss-Seidel on that problem has no branches and runs eight edges to an instruction. It need not
converge: any flow within the capacities is a valid start for the exact search.

The sweeps work in float32, inside the memory of `Network.flow`: each block's direction holds
flows, then capacities. Even and odd nodes lie apart, so that no two edges of a run share a node.
"""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from seedcut.kernels import THREADS, map_threads, split_range
from seedcut.progress import Progress
from seedcut.solvers.flow_excess import book_flows
from seedcut.solvers.flow_network import (
    BLOCK,
    Network,
    inner_kernel,
    read_weights,
    spread_sample,
    with_neighbours,
)

_HALF = BLOCK // 2
_FLOW, _CAPACITY = 0, 1

# The typical weight is this many units, and flows come back as whole units: sums of them are exact.
_UNITS = 2.0**30
# In units. The limits keep float32 clear of overflow, and of slow subnormal numbers.
_LEAST_CAPACITY, _MOST_CAPACITY, _MOST_EXCESS, _BIAS = 2.0**-60, 2.0**42, 2.0**50, 2.0**-10

# Sweeps per pass over the memory, and in all.
_SHORTEST_PASS, _LONGEST_PASS, _MOST_SWEEPS = 4, 16, 1024
# Sweeping stops once the share of nodes that change side is below a + b * (sweeps so far).
_WORTHWHILE_CHANGE = 2e-3, 2.5e-5
_SAMPLE_SIZE = 20_000
# In blocks: a smaller slab is not worth a thread, and a larger one delays cancelling.
_SMALLEST_SLAB, _LARGEST_SLAB = 32, 2048


class _Span(NamedTuple):
    """A range of blocks, and how far each end moves from one sweep of a pass to the next."""

    start: int
    stop: int
    start_slope: int
    stop_slope: int


def level_excess(
    network: Network, scratch: np.ndarray, busy: np.ndarray, is_warm: bool, report: Progress
) -> None:
    """Improve the flow of the edges in the `busy` blocks, and update `excess` and `open_arcs`.

    Unless `is_warm`, there is no flow yet, and every block must be busy. `scratch` is float32 with
    a value per node, rounded up to whole blocks. If `report` raises, `flow` is left meaningless.
    """
    n_nodes = len(network.excess)
    levels = scratch.reshape(2, -1)
    edges = network.flow.view(np.float32).reshape(*network.flow.shape[:2], 2, 2, _HALF)
    lag = -(-int(network.steps.max(initial=1)) // BLOCK)  # how many blocks ahead edges reach
    batches, longest_pass = _plan_batches(len(edges), lag)
    done = 0

    def run(function: Callable[[_Span], None]) -> None:
        for batch in batches:
            report(min(np.log1p(done) / np.log1p(_MOST_SWEEPS), 1))
            map_threads(function, batch)

    touched = with_neighbours(network, busy)
    split_range(_start_levels, len(edges), network, touched, levels, voxels=n_nodes)
    run(lambda span: _narrow(network, edges, busy, is_warm, np.zeros((2, BLOCK)), span))

    blocks = np.flatnonzero(busy)
    size = len(blocks) * BLOCK
    picks = spread_sample(size, min(size // 4, _SAMPLE_SIZE))
    nodes = np.minimum(blocks[picks // BLOCK] * BLOCK + picks % BLOCK, n_nodes - 1)
    sample = (nodes & 1) * levels.shape[1] + (nodes >> 1)
    sides, next_check = scratch[sample] > 0, _SHORTEST_PASS
    while done < _MOST_SWEEPS:
        count = min(max(done // 2, _SHORTEST_PASS), longest_pass)
        # Ever nearer to 1, as what is left to level spans ever longer distances.
        rates = 1 - 3 / (done + np.arange(count, dtype=np.float32) + 7)
        run(partial(_sweep, network, edges, busy, levels, rates, lag))
        done += count
        if done >= next_check:
            before, sides, next_check = sides, scratch[sample] > 0, done + done // 4
            if (before != sides).mean() <= _WORTHWHILE_CHANGE[0] + _WORTHWHILE_CHANGE[1] * done:
                break

    run(lambda span: _widen(network, edges, busy, np.empty((2, BLOCK)), span))


def _plan_batches(n_blocks: int, lag: int) -> tuple[list[list[_Span]], int]:
    """Cover the blocks with batches of spans that share no node, and limit the sweeps of a pass.

    Slabs come first, and shrink with each sweep; the seams between them follow, and grow to match.
    """
    rounds = -(-n_blocks // (THREADS * max(_LARGEST_SLAB, 16 * lag)))
    n_slabs = max(1, min(THREADS * rounds, n_blocks // max(_SMALLEST_SLAB, 3 * lag)))
    if n_slabs == 1:
        return [[_Span(0, n_blocks, 0, 0)]], _LONGEST_PASS
    bounds = [n_blocks * slab // n_slabs for slab in range(n_slabs + 1)]
    slabs = []
    for start, stop in pairwise(bounds):
        before, after = lag * (start > 0), lag * (stop < n_blocks)
        slabs.append(_Span(start, stop - after, before, -after))
    seams = [_Span(bound - lag, bound, -lag, lag) for bound in bounds[1:-1]]
    batches = [
        spans[first : first + THREADS]
        for spans in (slabs, seams)
        for first in range(0, len(spans), THREADS)
    ]
    return batches, min(_LONGEST_PASS, n_blocks // (3 * n_slabs * lag))


@inner_kernel
def _start_levels(
    first_block: int, stop_block: int, network: Network, blocks: np.ndarray, levels: np.ndarray
) -> None:
    """Copy the excesses of some blocks to float32."""
    scale = _UNITS / network.typical
    for block in range(first_block, stop_block):
        if blocks[block]:
            excess = network.excess[block * BLOCK : (block + 1) * BLOCK]
            even, odd = levels[0, block * _HALF :], levels[1, block * _HALF :]
            for i in range(len(excess) // 2):
                even[i], odd[i] = _level(excess[2 * i] * scale), _level(excess[2 * i + 1] * scale)
            if len(excess) % 2:
                even[len(excess) // 2] = _level(excess[-1] * scale)


@inner_kernel
def _level(excess: float) -> float:
    return min(max(excess, -_MOST_EXCESS), _MOST_EXCESS) - _BIAS


@inner_kernel
def _ends(
    network: Network, levels: np.ndarray, block: int, direction: int, parity: int
) -> tuple[np.ndarray, np.ndarray, int]:
    """Return the levels at both ends of a block's even or odd edges, and the number of edges."""
    tail = block * BLOCK + parity
    head = tail + network.steps[2 * direction]
    count = min((len(network.excess) - head + 1) >> 1, _HALF)
    return levels[parity, tail >> 1 :], levels[head & 1, head >> 1 :], count


@inner_kernel
def _narrow(
    network: Network,
    edges: np.ndarray,
    busy: np.ndarray,
    is_warm: bool,
    buffers: np.ndarray,
    span: _Span,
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
    for i in range(_HALF):
        for parity in range(2):
            weight, flow = weights[2 * i + parity] * scale, flows[2 * i + parity] * scale
            capacity = min(max(weight, _LEAST_CAPACITY), _MOST_CAPACITY) if weight > 0 else 0.0
            out[_CAPACITY, parity, i] = capacity
            out[_FLOW, parity, i] = min(max(flow, -capacity), capacity)


@inner_kernel
def _sweep(
    network: Network,
    edges: np.ndarray,
    busy: np.ndarray,
    levels: np.ndarray,
    rates: np.ndarray,
    lag: int,
    span: _Span,
) -> None:
    """Make one sweep per rate, each `lag` blocks behind the last, while the data is in cache."""
    start, stop, start_slope, stop_slope = span
    for front in range(start, stop + (len(rates) - 1) * (lag + stop_slope)):
        for sweep, rate in enumerate(rates):
            block = front - sweep * lag
            if start + sweep * start_slope <= block < stop + sweep * stop_slope and busy[block]:
                for direction in range(edges.shape[1] - 1, -1, -1):
                    step = network.steps[2 * direction]
                    for parity in range(2):
                        tails, heads, count = _ends(network, levels, block, direction, parity)
                        flows = edges[block, direction, _FLOW, parity]
                        capacities = edges[block, direction, _CAPACITY, parity]
                        # An even step stays among one parity: a longer run would meet itself.
                        run = _HALF if step & 1 else step >> 1
                        for first in range(0, count, run):
                            last = min(first + run, count)
                            _relax(first, last, tails, heads, flows, capacities, rate)


@inner_kernel
def _relax(
    start: int,
    stop: int,
    tails: np.ndarray,
    heads: np.ndarray,
    flows: np.ndarray,
    capacities: np.ndarray,
    rate: np.float32,
) -> None:
    """f += rate * (e_tail - e_head), within the capacity. A rate of 1/2 would level both ends."""
    for i in range(np.uintp(start), np.uintp(stop)):  # unsigned indices let the loop vectorise
        tail, head, before, capacity = tails[i], heads[i], flows[i], capacities[i]
        flow = min(max(before + rate * (tail - head), -capacity), capacity)
        flows[i] = flow
        tails[i] = tail - (flow - before)
        heads[i] = head + (flow - before)


@inner_kernel
def _widen(
    network: Network, edges: np.ndarray, busy: np.ndarray, buffers: np.ndarray, span: _Span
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
    for i in range(_HALF):
        for parity in range(2):
            flow, capacity = edges[_FLOW, parity, i], edges[_CAPACITY, parity, i]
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

"""Sweeps that level the excess between neighbours, in float32.

Minimising the sum of squared excesses within the capacities is the dual of total-variation
denoising, and where its solution is positive is a minimum cut (Chambolle 2005). Over-relaxed
Gauss-Seidel on that problem has no branches and runs eight edges to an instruction. It need not
converge: any flow within the capacities is a valid start for the exact search.
"""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from seedcut.kernels import THREADS, map_threads
from seedcut.progress import Progress
from seedcut.solvers.flow.network import BLOCK, inner_kernel, spread_sample

HALF = BLOCK // 2
FLOW, CAPACITY = 0, 1

# Sweeps per pass over the memory, and in all.
_SHORTEST_PASS, _LONGEST_PASS, _MOST_SWEEPS = 4, 16, 512
# Sweeping stops once the share of nodes that change side is below a + b * (sweeps so far).
_WORTHWHILE_CHANGE = 2e-3, 2.5e-5
_SAMPLE_SIZE = 20_000
# In blocks: a smaller slab is not worth a thread, and a larger one delays cancelling.
_SMALLEST_SLAB, _LARGEST_SLAB = 32, 2048


class Grid(NamedTuple):
    """What sweeps work on. Even and odd nodes lie apart, so that no two edges of a run share one.

    Attributes
    ----------
    edges : float32 ndarray of shape (n_blocks, n_directions, 2, 2, HALF)
        The `FLOW` and the `CAPACITY` of the edges from each even and each odd node.
    levels : float32 ndarray of shape (2, n_blocks * HALF)
        The excess of each even and each odd node.
    steps : ndarray of shape (n_directions,)
        What each edge adds to a node's index.
    """

    edges: np.ndarray
    levels: np.ndarray
    steps: np.ndarray
    n_nodes: int

    @property
    def lag(self) -> int:
        """How many blocks ahead edges reach."""
        return -(-int(self.steps.max(initial=1)) // BLOCK)


class Span(NamedTuple):
    """A range of blocks, and how far each end moves from one sweep of a pass to the next."""

    start: int
    stop: int
    start_slope: int
    stop_slope: int


class Schedule:
    """Batches of spans that cover a grid's blocks. The spans of one batch share no node.

    Slabs come first, and shrink with each sweep; the seams between them follow, and grow to match.
    """

    def __init__(self, grid: Grid) -> None:
        n_blocks, lag = len(grid.edges), grid.lag
        rounds = -(-n_blocks // (THREADS * max(_LARGEST_SLAB, 16 * lag)))
        n_slabs = max(1, min(THREADS * rounds, n_blocks // max(_SMALLEST_SLAB, 3 * lag)))
        bounds = [n_blocks * slab // n_slabs for slab in range(n_slabs + 1)]
        slabs = []
        for start, stop in pairwise(bounds):
            before, after = lag * (start > 0), lag * (stop < n_blocks)
            slabs.append(Span(start, stop - after, before, -after))
        seams = [Span(bound - lag, bound, -lag, lag) for bound in bounds[1:-1]]
        self._batches = [
            spans[first : first + THREADS]
            for spans in (slabs, seams)
            for first in range(0, len(spans), THREADS)
        ]
        room = n_blocks // (3 * n_slabs * lag) if seams else _LONGEST_PASS
        self.longest_pass = min(_LONGEST_PASS, room)

    def run(self, function: Callable[[Span], None], report: Callable[[], object]) -> None:
        for batch in self._batches:
            report()
            map_threads(function, batch)


def sweep_until_calm(grid: Grid, busy: np.ndarray, report: Progress) -> None:
    """Sweep the edges of the `busy` blocks until few nodes still change side."""
    blocks, schedule = np.flatnonzero(busy), Schedule(grid)
    size = min(len(blocks) * BLOCK, grid.n_nodes)
    picks = spread_sample(size, min(size // 4 + 1, _SAMPLE_SIZE))
    nodes = np.minimum(blocks[picks // BLOCK] * BLOCK + picks % BLOCK, grid.n_nodes - 1)
    sample = (nodes & 1) * grid.levels.shape[1] + (nodes >> 1)
    sides, done, next_check = grid.levels.take(sample) > 0, 0, _SHORTEST_PASS
    while done < _MOST_SWEEPS:
        count = min(max(done // 2, _SHORTEST_PASS), schedule.longest_pass)
        # Ever nearer to 1, as what is left to level spans ever longer distances.
        rates = 1 - 3 / (done + np.arange(count, dtype=np.float32) + 7)
        tick = partial(report, np.log1p(done) / np.log1p(_MOST_SWEEPS))
        schedule.run(partial(_sweep, grid, busy, rates, grid.lag), tick)
        done += count
        if done >= next_check:
            before, sides, next_check = sides, grid.levels.take(sample) > 0, done + done // 4
            if (before != sides).mean() <= _WORTHWHILE_CHANGE[0] + _WORTHWHILE_CHANGE[1] * done:
                break


@inner_kernel
def edge_ends(
    grid: Grid, block: int, direction: int, parity: int
) -> tuple[np.ndarray, np.ndarray, int]:
    """Return the levels at both ends of a block's even or odd edges, and the number of edges."""
    tail = block * BLOCK + parity
    head = tail + grid.steps[direction]
    count = min((grid.n_nodes - head + 1) >> 1, HALF)
    return grid.levels[parity, tail >> 1 :], grid.levels[head & 1, head >> 1 :], count


@inner_kernel
def _sweep(grid: Grid, busy: np.ndarray, rates: np.ndarray, lag: int, span: Span) -> None:
    """Make one sweep per rate, each `lag` blocks behind the last, while the data is in cache."""
    start, stop, start_slope, stop_slope = span
    for front in range(start, stop + (len(rates) - 1) * (lag + stop_slope)):
        for sweep, rate in enumerate(rates):
            block = front - sweep * lag
            if start + sweep * start_slope <= block < stop + sweep * stop_slope and busy[block]:
                for direction in range(len(grid.steps) - 1, -1, -1):
                    step = grid.steps[direction]
                    for parity in range(2):
                        tails, heads, count = edge_ends(grid, block, direction, parity)
                        flows = grid.edges[block, direction, FLOW, parity]
                        capacities = grid.edges[block, direction, CAPACITY, parity]
                        # An even step stays among one parity: a longer run would meet itself.
                        run = HALF if step & 1 else step >> 1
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

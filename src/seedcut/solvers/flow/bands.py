"""From a nearly maximal flow to the exact cut, working only where the flow falls short.

What is left to do lies where excess and lack are joined by open arcs. A narrow band round those
places is settled first, then ever wider ones, until the excess can reach no lack at all.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from seedcut.kernels import map_threads, split_range
from seedcut.progress import Progress
from seedcut.solvers.flow.network import (
    BLOCK,
    BLOCK_BITS,
    STEPS_BETWEEN_REPORTS,
    Network,
    aligned_empty,
    inner_kernel,
    neighbour,
    open_bits,
    with_neighbours,
)
from seedcut.solvers.flow.push import settle

_RADII = (3, 9, 27, 81, 243)
# A band with more than this share of the nodes is about as much work as all of them.
_WIDEST_BAND = 0.5
# Searches of fewer blocks than this are not worth two threads.
_FEWEST_SHARED_BLOCKS = 256


class Bands:
    """The searches from a network's excess (side 0) and from its lack (side 1).

    A side's *frontier* is its nodes that have an open arc beyond it. Only blocks that have changed
    are searched for it again. The arrays are kept from one cut to the next: on a large lattice,
    fresh memory takes longer to get than a small change takes to settle. After an exception, they
    are of no further use.

    Attributes
    ----------
    queues : int32 ndarray of shape (2, more than n_nodes)
        Free for other uses between calls.
    """

    def __init__(self, network: Network) -> None:
        self._network, self._n_nodes = network, len(network.excess)
        n_blocks = len(network.flow)
        self.queues = aligned_empty((2, (n_blocks + 1) * BLOCK), np.int32)
        self._labels = np.zeros(self._n_nodes, np.int32)
        # Each side's own nodes and, during a search, those that it has reached.
        self._reached = np.zeros((2, n_blocks * BLOCK), bool)
        self._frontier_sizes = np.zeros((2, n_blocks), np.int32)
        self._changed = np.zeros(n_blocks, bool)

    def note_costs(self) -> None:
        """Note that any excess may have changed, but no arc."""
        self._take_sides(np.ones_like(self._changed))

    def note_flows(self, blocks: np.ndarray) -> None:
        """Note that the flows have changed in the blocks that a mask picks."""
        self._changed |= blocks
        self._take_sides(with_neighbours(self._network, blocks))

    def _take_sides(self, blocks: np.ndarray) -> None:
        arguments = self._network, blocks, self._reached, self._changed
        split_range(_mark_blocks, len(blocks), *arguments, voxels=BLOCK * int(blocks.sum()))

    def frontier_sizes(self) -> np.ndarray:
        """Count the nodes of both frontiers in each block."""
        self._search(0, lambda: None)
        return self._frontier_sizes.sum(axis=0)

    def finish_cut(self, report: Progress) -> np.ndarray:
        """Make the flow maximal, and return the nodes that the remaining excess can reach."""
        network, reached, changed = self._network, self._reached, self._changed
        radii = (*_RADII, self._n_nodes)
        for index, radius in enumerate(radii):
            tick = partial(report, index / len(radii))
            found, is_complete = self._search(radius, tick)
            for nodes in found:
                _mark_blocks_of(nodes, changed)
            size = _count_band(reached, changed)
            if is_complete and size == 0:
                break
            is_narrow = size <= _WIDEST_BAND * self._n_nodes or radius == self._n_nodes
            band = np.empty(size * is_narrow, np.int32)
            _list_band(reached, changed & is_narrow, band)
            for nodes in found:
                _mark_nodes(network, nodes, reached)
            settle(network, band, self._labels, self.queues, tick)
            _mark_nodes(network, band, reached)
        else:
            self._search(self._n_nodes, tick)
        return reached[0, : self._n_nodes].copy()

    def _search(self, radius: int, report: Callable[[], object]) -> tuple[list[np.ndarray], bool]:
        """Mark and list what lies within `radius` open arcs of each side.

        Also say if that is all that the excess can reach.
        """
        network, reached, queues = self._network, self._reached, self.queues
        blocks = with_neighbours(network, self._changed) | (self._frontier_sizes > 0)
        self._changed[:] = False
        each = map_threads if blocks.sum() >= _FEWEST_SHARED_BLOCKS else map

        def start(side: int) -> int:
            flags, sizes = np.empty(BLOCK, np.uint8), self._frontier_sizes[side]
            return _list_frontier(
                network, side, blocks[side], reached[side], flags, sizes, queues[side]
            )

        def carry_on(side: int) -> tuple[int, int, int, int]:
            return _spread(network, side, reached[side], queues[side], *states[side])

        firsts = list(each(start, range(2)))
        states = [(0, first, first, radius) for first in firsts]
        while any(head < tail and arcs_left for head, tail, _, arcs_left in states):
            report()
            states = list(each(carry_on, range(2)))
        found = [queues[side, firsts[side] : states[side][1]] for side in range(2)]
        return found, states[0][0] == states[0][1]


@inner_kernel
def _mark_blocks(
    start: int,
    stop: int,
    network: Network,
    blocks: np.ndarray,
    reached: np.ndarray,
    changed: np.ndarray,
) -> None:
    marks = reached.view(np.uint8)
    for block in range(start, stop):
        if blocks[block]:
            excess, differs = network.excess[block * BLOCK : (block + 1) * BLOCK], np.uint8(0)
            has_excess, has_lack = marks[0, block * BLOCK :], marks[1, block * BLOCK :]
            for i in range(len(excess)):
                is_over, is_under = np.uint8(excess[i] > 0), np.uint8(excess[i] < 0)
                differs = np.uint8(differs | (has_excess[i] ^ is_over) | (has_lack[i] ^ is_under))
                has_excess[i], has_lack[i] = is_over, is_under
            changed[block] |= differs != 0


@inner_kernel
def _mark_nodes(network: Network, nodes: np.ndarray, reached: np.ndarray) -> None:
    for node in nodes:
        reached[0, node], reached[1, node] = network.excess[node] > 0, network.excess[node] < 0


@inner_kernel
def _mark_blocks_of(nodes: np.ndarray, blocks: np.ndarray) -> None:
    for node in nodes:
        blocks[node >> BLOCK_BITS] = True


@inner_kernel
def _list_frontier(
    network: Network,
    side: int,
    blocks: np.ndarray,
    reached: np.ndarray,
    flags: np.ndarray,
    sizes: np.ndarray,
    out: np.ndarray,
) -> int:
    """List a side's frontier within some blocks. Count it, in all and in each block's `sizes`."""
    n_nodes, count = len(network.excess), 0
    for block in range(len(blocks)):
        if not blocks[block]:
            continue
        start = block * BLOCK
        for i in range(BLOCK):
            flags[i] = 0
        for arc, step in enumerate(network.steps):
            first = min(max(start, -step), n_nodes)
            there, leads_out = reached.view(np.uint8)[first + step :], flags[first - start :]
            bits = network.open_arcs[arc >> 3, first:]
            bit = np.uint16(1 << (8 * side + (arc & 7)))
            for i in range(min(start + BLOCK, n_nodes, n_nodes - step) - first):
                is_open = np.uint16(bits[i] & bit) != np.uint16(0)
                leads_out[i] |= np.uint8(is_open & (there[i] == 0))
        sizes[block] = _list_common(flags, reached[start:].view(np.uint8), start, out[count:])
        count += sizes[block]
    return count


@inner_kernel
def _count_band(reached: np.ndarray, blocks: np.ndarray) -> int:
    """Count the nodes of some blocks that both sides have reached."""
    marks, count = reached.view(np.uint8), 0
    for block in range(len(blocks)):
        first, second = marks[0, block * BLOCK :], marks[1, block * BLOCK :]
        for i in range(BLOCK * blocks[block]):
            count += int(first[i] & second[i])
    return count


@inner_kernel
def _list_band(reached: np.ndarray, blocks: np.ndarray, out: np.ndarray) -> None:
    marks, count = reached.view(np.uint8), 0
    for block in range(len(blocks)):
        if blocks[block]:
            start = block * BLOCK
            count += _list_common(marks[0, start:], marks[1, start:], start, out[count:])


@inner_kernel
def _list_common(first: np.ndarray, second: np.ndarray, start: int, out: np.ndarray) -> int:
    """List and count the nodes of the block from `start` that have a 1 in both arrays of bytes."""
    words, others, count = first[:BLOCK].view(np.uint64), second[:BLOCK].view(np.uint64), 0
    for word in range(BLOCK // 8):
        bits = words[word] & others[word]
        while bits:
            out[count] = start + 8 * word + np.int64(trailing_zeros(bits)) // 8
            bits &= bits - np.uint64(1)
            count += 1
    return count


@inner_kernel
def _spread(
    network: Network,
    side: int,
    reached: np.ndarray,
    queue: np.ndarray,
    head: int,
    tail: int,
    level_end: int,
    radius: int,
) -> tuple[int, int, int, int]:
    """Carry on a breadth-first search for a while, and return its last four arguments."""
    stop = head + STEPS_BETWEEN_REPORTS
    while head < min(tail, stop) and radius:
        node = np.uintp(queue[np.uintp(head)])
        head += 1
        for word in range(len(network.open_arcs)):
            bits = open_bits(network, side, word, node)
            while bits:
                other = neighbour(network, node, 8 * word + trailing_zeros(bits))
                bits &= bits - 1
                queue[np.uintp(tail)] = other
                tail += not reached[other]
                reached[other] = True
        if head == level_end:
            level_end, radius = tail, radius - 1
    return head, tail, level_end, radius

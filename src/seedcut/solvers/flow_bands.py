"""From a nearly maximal flow to the exact cut, working only where the flow falls short.

What is left to do lies where excess and lack are joined by open arcs. A narrow band round those
places is settled first, then ever wider ones, until the excess can reach no lack at all.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from seedcut.kernels import split_range
from seedcut.progress import Progress
from seedcut.solvers.flow_network import (
    STEPS_BETWEEN_REPORTS,
    Network,
    inner_kernel,
    neighbour,
    open_bits,
)
from seedcut.solvers.flow_push import SETTLED, settle

_RADII = (3, 9, 27, 54, 108, 216)
# A band with more than this share of the nodes is about as much work as all of them.
_WIDEST_BAND = 0.5


def finish_cut(network: Network, labels: np.ndarray, report: Progress) -> np.ndarray:
    """Make the flow maximal, and return the nodes that the remaining excess can reach.

    `labels` is int32 scratch with a value per node.
    """
    n_nodes = len(network.excess)
    signs = np.empty(n_nodes, np.int8)
    split_range(_start_nodes, n_nodes, network, signs, labels)
    queues = np.empty((2, n_nodes + 1), np.int32)
    reach = partial(_reach, network, signs, queues[0])
    borders = np.empty(n_nodes, bool)
    split_range(_find_borders, n_nodes, network, signs, borders)
    radii = (*_RADII, n_nodes)
    for index, radius in enumerate(radii):
        tick = partial(report, index / len(radii))
        band, is_complete = reach(borders, 0, radius, tick)
        if is_complete and not (band & (signs < 0)).any():
            return band
        band &= reach(borders, 1, radius, tick)[0]
        size = np.count_nonzero(band)
        if size and (size <= _WIDEST_BAND * n_nodes or radius == n_nodes):
            live = np.empty(size, np.int32)
            _list_nodes(band, live)
            settle(network, live, labels, queues, tick)
            _list_nodes(band, live)
            _copy_signs(network, live, signs)
            split_range(_find_borders, n_nodes, network, signs, borders)
    return reach(borders, 0, n_nodes, tick)[0]


def _reach(
    network: Network,
    signs: np.ndarray,
    queue: np.ndarray,
    borders: np.ndarray,
    side: int,
    radius: int,
    report: Callable[[], object],
) -> tuple[np.ndarray, bool]:
    """Mark what lies within `radius` open arcs of a side. Also say if nothing lies beyond."""
    reached = signs == 1 - 2 * side
    head, tail = 0, _list_nodes(borders & reached, queue)
    level_end = tail
    while head < tail and radius:
        report()
        head, tail, level_end, radius = _spread(
            network, side, reached, queue, head, tail, level_end, radius
        )
    return reached, head == tail


@inner_kernel
def _start_nodes(
    start: int, stop: int, network: Network, signs: np.ndarray, labels: np.ndarray
) -> None:
    for node in range(np.uintp(start), np.uintp(stop)):
        signs[node] = (network.excess[node] > 0) - (network.excess[node] < 0)
        labels[node] = SETTLED


@inner_kernel
def _copy_signs(network: Network, nodes: np.ndarray, signs: np.ndarray) -> None:
    for node in nodes:
        signs[node] = (network.excess[node] > 0) - (network.excess[node] < 0)


@inner_kernel
def _find_borders(
    start: int, stop: int, network: Network, signs: np.ndarray, borders: np.ndarray
) -> None:
    """Mark both ends of every open arc that leads from a higher sign to a lower."""
    for node in range(np.uintp(start), np.uintp(stop)):
        borders[node] = False
    for arc, step in enumerate(network.steps):
        first = max(start, -step)
        here, there, out = signs[first:], signs[first + step :], borders[first:]
        bits = network.open_arcs[arc >> 3, first:]
        leaves, enters = np.uint16(1 << (arc & 7)), np.uint16(256 << (arc & 7))
        for i in range(min(stop, len(signs) - step) - first):
            can_leave = np.uint16(bits[i] & leaves) != np.uint16(0)
            can_enter = np.uint16(bits[i] & enters) != np.uint16(0)
            out[i] |= (can_leave & (here[i] > there[i])) | (can_enter & (here[i] < there[i]))


@inner_kernel
def _list_nodes(mask: np.ndarray, out: np.ndarray) -> int:
    """Write a mask's indices to `out` and count them: `np.flatnonzero` in half the memory."""
    count = 0
    words = mask[: len(mask) // 8 * 8].view(np.uint64)
    for word in range(len(words) + 1):
        if word == len(words) or words[word]:
            for node in range(8 * word, min(8 * word + 8, len(mask))):
                if mask[node]:
                    out[count] = node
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

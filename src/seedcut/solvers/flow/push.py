"""A maximal flow among some of the nodes, by push-relabel from both sides in turn.

Side 0 pushes excess towards the nodes that lack flow; side 1 is its mirror image, and pulls.
A node that no excess can reach, or that can reach no lack, is settled and drops out. Each change
of side settles more nodes, and draws excess and lack together at the cut.
"""

from collections.abc import Callable
from itertools import count

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from seedcut.solvers.flow.network import (
    STEPS_BETWEEN_REPORTS,
    Network,
    inner_kernel,
    neighbour,
    open_bits,
    push,
)

# A label counts the arcs to the nearest target, up from `_TARGET`, or is one of the other two.
# Settled is 0, so that a new array of labels costs nothing where it is never used.
_TARGET, _UNSEEN, _SETTLED = -(2**31), -1, 0

# How many nodes a phase may discharge after its wave, as a share of the nodes that it labelled.
_LOCAL_WORK = 0.15
# Later phases keep to one side for ever longer: that is plain push-relabel, which is sure to end.
_FREE_PHASES = 512


def settle(
    network: Network,
    live: np.ndarray,
    labels: np.ndarray,
    queues: np.ndarray,
    report: Callable[[], object],
) -> None:
    """Push flow until no path within `live` leads from excess to lack.

    `live` holds ascending int32 indices, and is reordered. `labels` is 0 everywhere,
    before and after. `queues` is int32 scratch, with two rows longer than `live`.
    """
    order, ring = queues[:, : len(live) + 1]
    labels[live] = _TARGET
    for phase in count():
        side = (phase if phase < _FREE_PHASES else phase.bit_length()) % 2
        n_live, n_targets, n_sources = _label_targets(network, side, live, labels, order)
        live = live[:n_live]
        if n_targets == 0 or n_sources == 0:
            labels[live] = _SETTLED
            return
        head, tail = 0, n_targets
        while head < tail:
            report()
            head, tail = _label(network, side, labels, order, head, tail)
        budget, first, last = int(_LOCAL_WORK * tail) + 1, 0, 0
        for stop in range(tail, n_targets, -STEPS_BETWEEN_REPORTS):
            report()
            nodes = order[max(stop - STEPS_BETWEEN_REPORTS, n_targets) : stop]
            last = _wave(network, side, labels, nodes, ring, last)
        for left in range(budget, 0, -STEPS_BETWEEN_REPORTS):
            report()
            steps = min(left, STEPS_BETWEEN_REPORTS)
            first, last = _discharge_waiting(network, side, labels, ring, first, last, steps)


@inner_kernel
def _label_targets(
    network: Network, side: int, live: np.ndarray, labels: np.ndarray, order: np.ndarray
) -> tuple[int, int, int]:
    """Drop what could reach no target last time, and queue the targets. Count each kind."""
    sign, n_live, n_targets, n_sources = 1 - 2 * side, 0, 0, 0
    for position, node in enumerate(live):
        if labels[np.uintp(node)] == _UNSEEN:
            labels[np.uintp(node)] = _SETTLED
            continue
        excess = sign * network.excess[np.uintp(node)]
        is_target = excess < 0
        labels[np.uintp(node)] = _TARGET if is_target else _UNSEEN
        live[np.uintp(position)] = live[np.uintp(n_live)]
        live[np.uintp(n_live)] = order[np.uintp(n_targets)] = node
        n_live += 1
        n_targets += is_target
        n_sources += excess > 0
    return n_live, n_targets, n_sources


@inner_kernel
def _label(
    network: Network, side: int, labels: np.ndarray, order: np.ndarray, head: int, tail: int
) -> tuple[int, int]:
    """Carry on the breadth-first search back from the targets, and return the queue's ends."""
    stop = head + STEPS_BETWEEN_REPORTS
    while head < min(tail, stop):
        node = np.uintp(order[np.uintp(head)])
        head += 1
        label = labels[node] + 1
        for word in range(len(network.open_arcs)):
            bits = open_bits(network, 1 - side, word, node)
            while bits:
                other = neighbour(network, node, 8 * word + trailing_zeros(bits))
                bits &= bits - 1
                if labels[other] == _UNSEEN:
                    labels[other] = label
                    order[np.uintp(tail)] = other
                    tail += 1
    return head, tail


@inner_kernel
def _wave(
    network: Network, side: int, labels: np.ndarray, order: np.ndarray, ring: np.ndarray, tail: int
) -> int:
    """Push to lower labels from the farthest node to the nearest, so that excesses merge.

    The labels stay as they are. Queue the nodes whose excess is stuck, and return the ring's tail.
    """
    sign = 1.0 - 2 * side
    for position in range(len(order) - 1, -1, -1):
        node = np.uintp(order[np.uintp(position)])
        if sign * network.excess[node] <= 0:
            continue
        for word in range(len(network.open_arcs)):
            bits = open_bits(network, side, word, node)
            while bits and sign * network.excess[node] > 0:
                arc = 8 * word + trailing_zeros(bits)
                bits &= bits - 1
                if labels[neighbour(network, node, arc)] < labels[node]:
                    push(network, side, node, arc)
        if sign * network.excess[node] > 0:
            tail = _append(ring, tail, node)
    return tail


@inner_kernel
def _discharge_waiting(
    network: Network,
    side: int,
    labels: np.ndarray,
    ring: np.ndarray,
    head: int,
    tail: int,
    steps: int,
) -> tuple[int, int]:
    """Empty the queued nodes in turn, towards their lowest labels. Return the ring's ends."""
    sign = 1.0 - 2 * side
    while head != tail and steps:
        node = np.uintp(ring[np.uintp(head)])
        head = head + 1 if head + 1 < len(ring) else 0
        steps -= 1
        while sign * network.excess[node] > 0:
            arc, lowest = _lowest_arc(network, side, labels, node)
            if lowest == _UNSEEN:  # a dead end, which must attract no more flow
                labels[node] = _UNSEEN
                break
            labels[node] = lowest + 1
            other = neighbour(network, node, arc)
            had_none = sign * network.excess[other] <= 0
            push(network, side, node, arc)
            if had_none and sign * network.excess[other] > 0:
                tail = _append(ring, tail, other)
    return head, tail


@inner_kernel
def _lowest_arc(network: Network, side: int, labels: np.ndarray, node: np.uintp) -> tuple[int, int]:
    """Return the open arc that leads to the lowest label, and that label; `_UNSEEN` if none."""
    best, lowest = 0, _UNSEEN
    for word in range(len(network.open_arcs)):
        bits = open_bits(network, side, word, node)
        while bits:
            arc = 8 * word + trailing_zeros(bits)
            bits &= bits - 1
            label = labels[neighbour(network, node, arc)]
            best, lowest = arc if label < lowest else best, min(label, lowest)
    return best, lowest


@inner_kernel
def _append(ring: np.ndarray, tail: int, node: np.uintp) -> int:
    ring[np.uintp(tail)] = node
    return tail + 1 if tail + 1 < len(ring) else 0

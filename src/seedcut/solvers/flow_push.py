"""A maximal flow among some of the nodes, by push-relabel from both sides in turn.

Side 0 pushes excess towards the nodes that lack flow; side 1 is its mirror image, and pulls.
A node that no excess can reach, or that can reach no lack, is settled and drops out. Each change
of side settles more nodes, and draws excess and lack together at the cut.
"""

from collections.abc import Callable
from itertools import count

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from seedcut.solvers.flow_network import (
    STEPS_BETWEEN_REPORTS,
    Network,
    inner_kernel,
    neighbour,
    open_bits,
    push,
)

# A label counts the arcs to the nearest target, or is one of these.
SETTLED = np.iinfo(np.int32).max
_UNSEEN = SETTLED - 1

# How many nodes a phase may discharge after its wave, as a share of the nodes that it labelled.
_LOCAL_WORK = 0.5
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

    `live` holds ascending int32 indices, and is overwritten. `labels` is `SETTLED` everywhere,
    before and after. `queues` is int32 scratch, with two rows longer than `live`.
    """
    order, ring = queues[:, : len(live) + 1]
    labels[live] = 0
    for phase in count():
        side = (phase if phase < _FREE_PHASES else phase.bit_length()) % 2
        n_live, n_targets, n_sources = _label_targets(network, side, live, labels, order)
        live = live[:n_live]
        if n_targets == 0 or n_sources == 0:
            labels[live] = SETTLED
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
        while budget and first != last:
            report()
            steps = min(budget, STEPS_BETWEEN_REPORTS)
            first, last = _discharge_waiting(network, side, labels, ring, first, last, steps)
            budget -= steps


@inner_kernel
def _label_targets(
    network: Network, side: int, live: np.ndarray, labels: np.ndarray, order: np.ndarray
) -> tuple[int, int, int]:
    """Drop what the last phase did not reach, and queue the targets. Count nodes of each kind."""
    sign, n_live, n_targets, n_sources = 1 - 2 * side, 0, 0, 0
    for node in live:
        if labels[np.uintp(node)] == _UNSEEN:
            labels[np.uintp(node)] = SETTLED
            continue
        excess = sign * network.excess[np.uintp(node)]
        is_target = excess < 0
        labels[np.uintp(node)] = 0 if is_target else _UNSEEN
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
    """Discharge from the farthest node to the nearest, so that excesses merge on their way."""
    for node in order[::-1]:
        if (1 - 2 * side) * network.excess[np.uintp(node)] > 0:
            tail = _discharge(network, side, labels, np.uintp(node), ring, tail, True)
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
    """Discharge nodes whose excess is stuck, first in, first out. Return the ring's ends."""
    while head != tail and steps:
        node = np.uintp(ring[np.uintp(head)])
        head = head + 1 if head + 1 < len(ring) else 0
        tail = _discharge(network, side, labels, node, ring, tail, False)
        steps -= 1
    return head, tail


@inner_kernel
def _discharge(
    network: Network,
    side: int,
    labels: np.ndarray,
    node: np.uintp,
    ring: np.ndarray,
    tail: int,
    in_wave: bool,
) -> int:
    """Push a node's excess to lower labels. Queue what needs more work; return the ring's tail.

    A wave visits every lower node anyway, and leaves the labels as they are.
    """
    sign = 1.0 - 2 * side
    excess, label, lowest = sign * network.excess[node], labels[node], _UNSEEN
    for word in range(len(network.open_arcs)):
        bits = open_bits(network, side, word, node)
        while bits and excess > 0:
            arc = 8 * word + trailing_zeros(bits)
            bits &= bits - 1
            other = neighbour(network, node, arc)
            if labels[other] < label:
                moved = push(network, side, node, arc, excess)
                excess -= moved
                before = sign * network.excess[other]
                network.excess[other] = sign * (before + moved)
                if not in_wave and before <= 0 < before + moved:
                    tail = _append(ring, tail, other)
            else:
                lowest = min(lowest, labels[other])
    network.excess[node] = sign * excess
    if excess > 0 and lowest < _UNSEEN:
        tail = _append(ring, tail, node)
        if not in_wave:
            labels[node] = lowest + 1
    return tail


@inner_kernel
def _append(ring: np.ndarray, tail: int, node: np.uintp) -> int:
    ring[np.uintp(tail)] = node
    return tail + 1 if tail + 1 < len(ring) else 0

"""Maximum flow by incremental breadth-first search (Goldberg et al., ESA 2011).

Two forests grow level by level: one out of the nodes with excess (side 0), one into the nodes
that lack flow (side 1). Where they touch, flow is sent from root to root. A node that loses its
parent, an orphan, finds another as close to a root as it can, or else leaves its forest.
"""

from typing import NamedTuple

import numpy as np

from seedcut.solvers.flow_network import IN, OUT, Network, inner_kernel, push, residual

_NO_PARENT = 255

# Rows of `Forests.state`. A queue's number is its side, or _ORPHANS.
_HEAD, _SIZE, _LEVEL = 0, 1, 2
_ORPHANS = 2
_SIDE, _LEFT = 0, 1


class Forests(NamedTuple):
    """The search over one range of nodes. Searches over ranges with no arc between them may
    share `depth`, `parent` and `queued`."""

    depth: np.ndarray  # (n,): 1 + arcs to the root; negative on side 1; 0 outside both forests
    parent: np.ndarray  # (n,): the arc that leads to a node's parent
    queued: np.ndarray  # (n,): bit `side` is set while the node is in that side's queue
    queues: np.ndarray  # (3, n_range): rings
    state: np.ndarray  # (4, 16)


def allocate(n_nodes: int) -> Forests:
    return Forests(
        np.empty(n_nodes, np.int32),
        np.empty(n_nodes, np.uint8),
        np.empty(n_nodes, np.uint8),
        np.empty((3, n_nodes), np.int32),
        np.zeros((4, 16), np.int64),
    )


def part_of(forests: Forests, start: int, stop: int) -> Forests:
    queues = forests.queues.reshape(-1)[3 * start : 3 * stop].reshape(3, -1)
    return forests._replace(queues=queues, state=np.zeros_like(forests.state))


@inner_kernel
def _append(forests: Forests, queue: int, node: int) -> None:
    end = forests.state[_HEAD, queue] + forests.state[_SIZE, queue]
    length = forests.queues.shape[1]
    forests.queues[queue, end if end < length else end - length] = node
    forests.state[_SIZE, queue] += 1


@inner_kernel
def _pop(forests: Forests, queue: int) -> int:
    head = forests.state[_HEAD, queue]
    forests.state[_SIZE, queue] -= 1
    restarts = head + 1 == forests.queues.shape[1] or forests.state[_SIZE, queue] == 0
    forests.state[_HEAD, queue] = 0 if restarts else head + 1
    return forests.queues[queue, head]


@inner_kernel
def _activate(forests: Forests, side: int, node: int) -> None:
    if not forests.queued[node] & (1 << side):
        forests.queued[node] |= 1 << side
        _append(forests, side, node)


@inner_kernel
def _orphan(forests: Forests, node: int) -> None:
    forests.parent[node] = _NO_PARENT
    _append(forests, _ORPHANS, node)


@inner_kernel
def plant(start: int, stop: int, network: Network, forests: Forests) -> None:
    """Make a root of every node with excess or lack, and queue those that can grow."""
    n_arcs = len(network.steps)
    for node in range(start, stop):
        excess = network.excess[node]
        forests.depth[node] = (excess > 0) - (excess < 0)
        forests.parent[node] = _NO_PARENT
        forests.queued[node] = 0
    for node in range(start, stop):
        depth = forests.depth[node]
        if depth == 0:
            continue
        side = np.int64(depth < 0)
        for arc in range(n_arcs):
            is_open = network.arcs[node * n_arcs + arc] & (OUT << side)
            if is_open and forests.depth[node + network.steps[arc]] != depth:
                _activate(forests, side, node)
                break


@inner_kernel
def _adopt_orphans(network: Network, forests: Forests, side: int) -> int:
    n_arcs = len(network.steps)
    sign = 1 - 2 * side
    deepest = max(forests.state[_LEVEL, side] + 1, 2)
    work = 0
    while forests.state[_SIZE, _ORPHANS]:
        node = _pop(forests, _ORPHANS)
        work += 1
        depth = sign * forests.depth[node]
        best, best_arc = deepest, _NO_PARENT
        for arc in range(n_arcs):
            if network.arcs[node * n_arcs + arc] & (IN >> side):
                candidate = sign * forests.depth[node + network.steps[arc]]
                if 0 < candidate < best:
                    best, best_arc = candidate, arc
                    if best < depth:
                        break
        forests.parent[node] = best_arc
        if best < depth:
            continue
        for arc in range(n_arcs):
            if network.arcs[node * n_arcs + arc]:
                child = node + network.steps[arc]
                if forests.parent[child] == arc ^ 1:
                    _orphan(forests, child)
        if best_arc == _NO_PARENT:
            forests.depth[node] = 0
        else:
            forests.depth[node] = sign * (best + 1)
            if best + 1 == deepest:
                _activate(forests, side, node)
    return work


@inner_kernel
def _bottleneck(network: Network, forests: Forests, side: int, node: int, amount: float) -> float:
    while forests.parent[node] != _NO_PARENT:
        arc = np.int64(forests.parent[node])
        above = node + network.steps[arc]
        room = residual(network, node, arc) if side else residual(network, above, arc ^ 1)
        amount = min(amount, room)
        node = above
    return min(amount, abs(network.excess[node]))


@inner_kernel
def _send(network: Network, forests: Forests, side: int, node: int, amount: float) -> int:
    work = 0
    while forests.parent[node] != _NO_PARENT:
        arc = np.int64(forests.parent[node])
        above = node + network.steps[arc]
        if push(network, node, arc, amount) if side else push(network, above, arc ^ 1, amount):
            _orphan(forests, node)
        node = above
        work += 1
    network.excess[node] -= (1 - 2 * side) * amount
    if network.excess[node] == 0:
        _orphan(forests, node)
    forests.state[3, 4] += work
    orphans = _adopt_orphans(network, forests, side)
    forests.state[3, 5] += orphans
    return work + orphans


@inner_kernel
def _augment(network: Network, forests: Forests, tail: int, arc: int) -> int:
    ends = tail, tail + network.steps[arc]
    amount = residual(network, tail, arc)
    for side in range(2):
        amount = _bottleneck(network, forests, side, ends[side], amount)
    push(network, tail, arc, amount)
    work = 0
    forests.state[3, 3] += 1
    for side in range(2):
        work += _send(network, forests, side, ends[side], amount)
    return work


@inner_kernel
def _grow(network: Network, forests: Forests, side: int, node: int) -> int:
    n_arcs = len(network.steps)
    depth = forests.depth[node]
    sign = 1 - 2 * side
    work = 0
    arc = 0
    forests.state[3, 2] += 1
    while arc < n_arcs:
        if network.arcs[node * n_arcs + arc] & (OUT << side):
            other = node + network.steps[arc]
            if forests.depth[other] == 0:
                forests.depth[other] = depth + sign
                forests.parent[other] = arc ^ 1
                _activate(forests, side, other)
            elif sign * forests.depth[other] < 0:
                work += _augment(network, forests, other if side else node, arc ^ side)
                if forests.depth[node] != depth:
                    break
                continue
        arc += 1
    return work


@inner_kernel
def search(network: Network, forests: Forests, budget: int, to_the_end: bool) -> bool:
    """Work for about `budget` steps, and return whether the flow is maximal."""
    state = forests.state
    while budget > 0:
        if state[3, _LEFT] == 0:
            if state[_SIZE, 0] == 0 or (state[_SIZE, 1] == 0 and not to_the_end):
                return True
            side = np.int64(0 < state[_SIZE, 1] < state[_SIZE, 0])
            state[3, _SIDE] = side
            state[3, _LEFT] = state[_SIZE, side]
            state[_LEVEL, side] += 1
        side = state[3, _SIDE]
        state[3, _LEFT] -= 1
        node = _pop(forests, side)
        forests.queued[node] &= ~(1 << side)
        depth = (1 - 2 * side) * forests.depth[node]
        budget -= 1
        if depth > state[_LEVEL, side]:
            _activate(forests, side, node)
        elif depth > 0:
            budget -= _grow(network, forests, side, node)
    return False

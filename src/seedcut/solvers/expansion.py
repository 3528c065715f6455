"""Alpha-expansion: many labels from repeated binary cuts, on a lattice or on any graph."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from seedcut.progress import Progress, stage

_MOST_SWEEPS = 10

Edges = tuple[Any, Any, np.ndarray]
"""A group of edges: two indices into an array of nodes, which pick each edge's ends, and the
edges' weights. The indices are tuples of slices on a lattice and integer arrays on a graph."""

BinaryCut = Callable[[list[np.ndarray], np.ndarray], np.ndarray]
"""Takes the weights of each group and a cost per node. Returns the mask that minimises
``cost[mask].sum()`` plus the weights of the edges that it cuts. Infinite costs are constraints."""


def expand_labels(
    labels: np.ndarray,
    costs: Sequence[np.ndarray] | np.ndarray,
    edges: Sequence[Edges],
    binary_cut: BinaryCut,
    *,
    progress: Progress | None = None,
) -> np.ndarray:
    """Lower the labels' costs plus the weights of the edges between unlike labels.

    Each label in turn takes the set of nodes that lowers the energy most, until none can
    (Boykov, Veksler and Zabih, 2001). That is within twice the least energy.

    Parameters
    ----------
    labels : integer ndarray
        The start: a position in `costs` for each node, of finite cost.
    costs : one array per label, each shaped like `labels`
        Infinite where a node may not take the label.
    """
    labels = labels.copy()
    paid = np.zeros(labels.shape, costs[0].dtype)
    for label, cost in enumerate(costs):
        np.copyto(paid, cost, where=labels == label)

    moves, idle = _MOST_SWEEPS * len(costs), 0
    for move in range(moves):
        stage(progress)(move / moves)
        label = move % len(costs)
        taken = best_expansion(labels, label, costs[label] - paid, edges, binary_cut)
        labels[taken], paid[taken] = label, costs[label][taken]
        # A label that has just expanded cannot gain from doing so again.
        idle = 1 if taken.any() else idle + 1
        if idle == len(costs):
            break
    return labels


def best_expansion(
    labels: np.ndarray, label: int, extra: np.ndarray, edges: Sequence[Edges], binary_cut: BinaryCut
) -> np.ndarray:
    """Find the nodes that should change to `label`, at an `extra` cost each (overwritten).

    An edge between two other labels is paid unless both ends change. That is half its weight
    if the cut parts them, less half its weight for each end that changes, plus a constant.
    """
    has_label = labels == label
    is_other, weights = ~has_label, []
    for first, second, weight in edges:
        contested = (labels[first] != labels[second]) & is_other[first] & is_other[second]
        if not contested.any():
            weights.append(weight)
            continue
        half = contested * (weight / 2)
        weights.append(weight - half)
        for end in (first, second):
            if isinstance(end, tuple):
                extra[end] -= half
            else:  # a node may end many edges of the group
                np.subtract.at(extra, end, half)
    extra[has_label] = -np.inf
    return binary_cut(weights, extra) & ~has_label

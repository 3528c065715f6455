"""Exact minimum cuts."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from seedcut.errors import InputError
from seedcut.kernels import THREADS, map_threads, split_range
from seedcut.progress import Progress, stage
from seedcut.solvers import flow_search
from seedcut.solvers.flow_network import build_network, set_seam, subtract_outflow
from seedcut.solvers.graph import check_graph, is_graph
from seedcut.solvers.graph_cut import graph_mask
from seedcut.solvers.lattice import check_weights

_STEPS_BETWEEN_REPORTS = 300_000
_SMALLEST_PART = 20_000


def solve_cut(
    weights: Sequence[ArrayLike], cost: ArrayLike, *, progress: Progress | None = None
) -> np.ndarray:
    """Find the mask that minimises ``cost[mask].sum()`` plus the weights of the cut edges."""
    if is_graph(weights):
        graph = check_graph(weights)
        return graph_mask(graph, _check_cost(cost, graph.shape[:1]))
    arrays, shape = check_weights(weights)
    offsets = np.eye(len(shape), dtype=int).tolist()
    return LatticeCut(shape, offsets, arrays).solve(cost, progress)


def _check_cost(cost: ArrayLike, shape: tuple[int, ...]) -> np.ndarray:
    array = np.asarray(cost)
    if array.dtype.kind not in "buif":
        raise InputError(f"The costs must be real numbers, not {array.dtype}.")
    if array.shape != shape:
        raise InputError(f"The costs have shape {array.shape}, but the weights describe {shape}.")
    if np.isnan(array.min()):
        raise InputError("The costs contain NaN.")
    return array


class LatticeCut:
    """Minimum cuts of one lattice under changing costs. Each starts from the last one's flow.

    Parameters
    ----------
    shape : tuple of int
    offsets : sequence of tuples of -1, 0 and 1
        One per undirected edge direction.
    weights : sequence of ndarray
        ``weights[k]`` is finite, non-negative and shaped ``shape - abs(offsets[k])``. It joins
        each voxel p to ``p + offsets[k]``, and is indexed by the lower of the two on every axis.
        The arrays are not copied, and must not change.
    """

    def __init__(
        self,
        shape: Sequence[int],
        offsets: Sequence[Sequence[int]],
        weights: Sequence[np.ndarray],
    ) -> None:
        self.shape = tuple(shape)
        for offset, array in zip(offsets, weights, strict=True):
            if array.shape != tuple(np.subtract(shape, np.abs(offset))):
                raise ValueError(f"Weights of shape {array.shape} do not fit offset {offset}.")
        self._network, self._weights = build_network(self.shape, offsets, weights)
        self._has_flow = False

    def solve(self, cost: ArrayLike, progress: Progress | None = None) -> np.ndarray:
        """Return the smallest mask of least energy. Infinite costs are hard constraints."""
        network = self._network
        n_nodes = len(network.excess)
        cost = _check_cost(cost, self.shape)
        np.negative(cost, out=network.excess.reshape(self.shape), dtype=np.float64)
        if self._has_flow:
            split_range(subtract_outflow, n_nodes, network)
        self._has_flow = True
        forests = flow_search.allocate(n_nodes)
        n_parts = min(THREADS, n_nodes // _SMALLEST_PART)
        if n_parts > 1:
            bounds = [n_nodes * part // n_parts for part in range(n_parts + 1)]
            self._search(forests, bounds, stage(progress, 0, 0.5))
        self._search(forests, [0, n_nodes], stage(progress, 0.5, 1))
        return (forests.depth > 0).reshape(self.shape)

    def _search(self, forests: flow_search.Forests, bounds: list[int], report: Progress) -> None:
        network = self._network
        arcs_before = bounds[1:-1]
        for seam in arcs_before:
            set_seam(network, seam, False)

        def plant(span: tuple[int, int]) -> flow_search.Forests:
            part = flow_search.part_of(forests, *span)
            flow_search.plant(*span, network, part)
            return part

        def advance(part: flow_search.Forests) -> bool:
            return flow_search.search(network, part, _STEPS_BETWEEN_REPORTS, len(bounds) == 2)

        try:
            parts = map_threads(plant, pairwise(bounds))
            rounds = 0
            while parts:
                report(rounds / (rounds + 20))
                finished = map_threads(advance, parts)
                parts = [part for part, done in zip(parts, finished, strict=True) if not done]
                rounds += 1
        finally:
            for seam in arcs_before:
                set_seam(network, seam, True)

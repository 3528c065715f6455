"""Exact minimum cuts."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from seedcut.errors import InputError
from seedcut.kernels import split_range
from seedcut.progress import Progress, stage
from seedcut.solvers.flow.bands import Bands
from seedcut.solvers.flow.excess import add_costs, round_outwards, start_excess
from seedcut.solvers.flow.levelling import level_excess
from seedcut.solvers.flow.network import BLOCK, build_network, with_neighbours
from seedcut.solvers.graph import check_graph, is_graph
from seedcut.solvers.graph_cut import graph_mask
from seedcut.solvers.lattice import check_weights

# Sweeping a block costs about as much as pushing from this many nodes of a frontier.
_BUSY = 8


def solve_cut(
    weights: Sequence[ArrayLike], cost: ArrayLike, *, progress: Progress | None = None
) -> np.ndarray:
    """Find the mask that minimises ``cost[mask].sum()`` plus the weights of the cut edges.

    Parameters
    ----------
    weights : sequence of ndarray, or a SciPy sparse matrix
        Finite and non-negative. For a lattice: one array per axis, shaped like ``np.diff`` along
        it. For any other graph: a symmetric matrix of shape (n, n); this needs PyMaxflow.
    cost : array_like shaped like the lattice, or (n,)
        What a node pays for being in the mask. -inf forces it in, and +inf out.
    progress : callable, optional
        Called with the finished share of a lattice's work. It cancels by raising.

    Returns
    -------
    bool ndarray shaped like `cost`
        An exact minimum, to float64 rounding. Of masks that tie, the smallest.
    """
    if is_graph(weights):
        graph = check_graph(weights)
        return graph_mask(graph, _check_cost(cost, graph.shape[:1]))
    arrays, shape = check_weights(weights)
    offsets = np.eye(len(shape), dtype=int).tolist()
    return LatticeCut(shape, offsets, arrays, resolution=0).solve(cost, progress)


def _check_cost(cost: ArrayLike, shape: tuple[int, ...]) -> np.ndarray:
    array = np.asarray(cost)
    if array.dtype.kind not in "buif":
        raise InputError(f"The costs must be real numbers, not {array.dtype}.")
    if array.shape != shape:
        raise InputError(f"The costs have shape {array.shape}, but the weights describe {shape}.")
    if np.isnan(array.min()):
        raise InputError("The costs contain NaN.")
    return array


def _copy(start: int, stop: int, values: np.ndarray, out: np.ndarray) -> None:
    out[start:stop] = values[start:stop]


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
    resolution : float
        Weights and costs are rounded away from 0, to multiples of this power of two times a
        typical weight. Sums are then exact, so earlier solves cannot sway a tie. 0 rounds nothing.
    """

    def __init__(
        self,
        shape: Sequence[int],
        offsets: Sequence[Sequence[int]],
        weights: Sequence[np.ndarray],
        *,
        resolution: float = 2.0**-40,
    ) -> None:
        self.shape = tuple(shape)
        for offset, array in zip(offsets, weights, strict=True):
            if array.shape != tuple(np.subtract(shape, np.abs(offset))):
                raise ValueError(f"Weights of shape {array.shape} do not fit offset {offset}.")
        self._network, self._weights = build_network(self.shape, offsets, weights, resolution)
        self._bands: Bands | None = None  # None while there is no flow to start from

    def solve(self, cost: ArrayLike, progress: Progress | None = None) -> np.ndarray:
        """Return the smallest mask of least energy. Infinite costs are hard constraints."""
        network, cost = self._network, _check_cost(cost, self.shape)
        is_warm = self._bands is not None
        split_range(_copy, cost.size, cost.reshape(-1), network.excess)
        split_range(start_excess, len(network.flow), network, is_warm, voxels=cost.size)
        return self._cut(progress)

    def solve_with_added(
        self, table: np.ndarray, codes: np.ndarray, progress: Progress | None = None
    ) -> np.ndarray:
        """Add the finite ``table[codes]`` to the last costs, and solve again.

        The last solve must have finished. This reads a third of the memory that `solve` does.
        """
        network = self._network
        rounded = np.array([round_outwards(entry, network.quantum) for entry in table.tolist()])
        split_range(add_costs, codes.size, network, rounded, codes.ravel())
        return self._cut(progress)

    def _cut(self, progress: Progress | None) -> np.ndarray:
        """Sweep wherever much is left to do, and finish exactly."""
        network, is_warm = self._network, self._bands is not None
        bands, self._bands = self._bands or Bands(network), None
        busy = np.ones(len(network.flow), bool)
        if is_warm:
            bands.note_costs()
            busy = with_neighbours(network, bands.frontier_sizes() > _BUSY)
        if busy.any():
            scratch = bands.queues[0, : len(busy) * BLOCK].view(np.float32)
            level_excess(network, scratch, busy, is_warm, stage(progress, 0, 0.5))
            bands.note_flows(busy)
        mask = bands.finish_cut(stage(progress, 0.5, 1))
        self._bands = bands
        return mask.reshape(self.shape)

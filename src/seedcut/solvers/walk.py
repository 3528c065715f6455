"""The random walker's linear system: (L + diag(sum of priors)) x = priors, fixed at the seeds."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from seedcut.errors import InputError
from seedcut.label_ids import number_labels
from seedcut.progress import Progress
from seedcut.solvers.graph import check_graph, is_graph
from seedcut.solvers.graph_walk import graph_probabilities
from seedcut.solvers.lattice import check_non_negative, check_weights
from seedcut.solvers.lattice_walk import walk_probabilities
from seedcut.solvers.prior_maps import check_maps_shape, ids_of_maps
from seedcut.solvers.winners import SparsePriors, walk_winners

if TYPE_CHECKING:
    from scipy.sparse import csr_array

__all__ = ["SparsePriors", "solve_walk", "walk_probabilities", "walk_winners"]

# The lattice solver's limits: the lightest weight beside the heaviest, and what float32 can sum.
_LIGHTEST, _FLOAT32_RANGE = 1e-12, 1e20


def solve_walk(
    weights: Sequence[ArrayLike] | Any,
    seeds: ArrayLike | None,
    priors: ArrayLike | None = None,
    *,
    progress: Progress | None = None,
) -> np.ndarray:
    """Return the random walker's probabilities on a lattice or a graph.

    Parameters
    ----------
    weights : sequence of arrays, or a symmetric SciPy sparse matrix
        For a lattice, one array per axis, shaped like ``np.diff`` along it. 0 cuts an edge.
    seeds : array of shape (*shape), or None
        Label ids; 0 is unmarked. A graph's shape is (n_nodes,). None needs `priors`.
    priors : array of shape (n_labels, *shape), optional
        gamma * lambda. The rows are the painted ids in ascending order, or the labels 1 to
        n_labels if not all are painted.
    progress : callable, optional
        Called with the finished share of the work, 0 to 1. It cancels the run by raising.

    Returns
    -------
    float32 ndarray of shape (n_labels, *shape)
        In ascending order of id, each within 1e-3 of the exact solution. They sum to 1, but are
        all 0 on a component with neither seed nor prior.

    Raises
    ------
    ConvergenceError
        If that accuracy was not reached.
    """
    if is_graph(weights):
        graph = check_graph(weights)
        problem = _check_labels(seeds, priors, graph.shape[:1])
        return graph_probabilities(graph, *problem, progress=progress)
    arrays, shape = check_weights(weights)
    numbers, n_labels, maps = _check_labels(seeds, priors, shape)
    if _suits_lattice_solver(arrays, numbers, maps):
        maps = None if maps is None else maps.astype(np.float32, copy=False)
        return walk_probabilities(arrays, numbers, n_labels, maps, progress=progress)
    maps = None if maps is None else maps.reshape(n_labels, -1)
    flat = graph_probabilities(
        _as_graph(arrays, shape), numbers.reshape(-1), n_labels, maps, progress=progress
    )
    return flat.reshape(n_labels, *shape)


def _check_labels(
    seeds: ArrayLike | None, priors: ArrayLike | None, shape: tuple[int, ...]
) -> tuple[np.ndarray, int, np.ndarray | None]:
    """Return each seed's row number, the count of labels, and the priors as floats."""
    painted = np.zeros(shape, np.uint8) if seeds is None else np.asarray(seeds)
    if painted.shape != shape:
        raise InputError(f"The seeds have shape {painted.shape}, but the weights need {shape}.")
    numbers, ids, voxels = number_labels(painted)
    n_labels, maps = len(ids), None
    if priors is not None:
        maps = np.asarray(priors)
        check_maps_shape(maps.shape, shape)
        check_non_negative(maps, "priors")
        maps = maps if maps.dtype == np.float32 else maps.astype(np.float64, copy=False)
        n_labels = len(maps)
        rows = np.searchsorted(ids_of_maps(n_labels, ids), painted.reshape(-1)[voxels])
        numbers.reshape(-1)[voxels] = rows + 1
    if n_labels < 2:
        problem = "There is only one label" if n_labels else "There are no seeds"
        raise InputError(f"{problem}: mark at least two labels, or pass priors for them.")
    return numbers, n_labels, maps


def _suits_lattice_solver(
    weights: list[np.ndarray], numbers: np.ndarray, priors: np.ndarray | None
) -> bool:
    """Tell whether no pull is so faint that the lattice solver's diagonals would round it away."""
    heaviest = max(float(along.max(initial=0)) for along in weights)
    if not 1 / _FLOAT32_RANGE < heaviest < _FLOAT32_RANGE:
        return False
    floor = np.float32(_LIGHTEST * heaviest)
    has_cuts = any(along.min(initial=1) < floor for along in weights)
    if has_cuts and any(_has_faint(along, floor) for along in weights):
        return False
    if priors is None:
        return True
    # Faint priors matter only where they may be all that holds a component.
    total = priors.sum(axis=0)
    may_hold = has_cuts or not (numbers.any() or total.max() > floor)
    return bool(total.max() < _FLOAT32_RANGE) and not (may_hold and _has_faint(total, floor))


def _has_faint(values: np.ndarray, floor: np.float32) -> bool:
    return bool(((values > 0) & (values < floor)).any())


def _as_graph(weights: list[np.ndarray], shape: tuple[int, ...]) -> "csr_array":
    from scipy import sparse

    size = math.prod(shape)
    nodes = np.arange(size).reshape(shape)
    tails, heads = (
        np.concatenate([np.delete(nodes, end, axis).ravel() for axis in range(len(shape))])
        for end in (-1, 0)
    )
    values = np.concatenate([along.ravel() for along in weights], dtype=np.float64)
    graph = sparse.csr_array((values, (tails, heads)), shape=(size, size))
    return graph + graph.T

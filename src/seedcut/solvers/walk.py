"""The random walker's linear system: (L + diag(sum of priors)) x = priors, fixed at the seeds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from seedcut.errors import ConvergenceError
from seedcut.label_ids import number_labels
from seedcut.progress import Progress, stage
from seedcut.solvers.lattice import check_weights


class SparsePriors(NamedTuple):
    """The few labels that have a prior at each voxel. Both arrays are shaped (m, *shape)."""

    numbers: np.ndarray
    """int32, 1 to n_labels; ignored where the strength is 0."""
    strengths: np.ndarray
    """float32, gamma * lambda."""


def solve_walk(
    weights: Sequence[ArrayLike], seeds: ArrayLike | None, priors: ArrayLike | None = None
) -> np.ndarray:
    """Return the random walker's probabilities, labels first in ascending id order."""
    arrays, shape = check_weights(weights)
    numbers, ids, _ = number_labels(np.zeros(shape, int) if seeds is None else np.asarray(seeds))
    if priors is None:
        return walk_probabilities(arrays, numbers, len(ids))
    priors = np.asarray(priors, np.float32)
    return walk_probabilities(arrays, numbers, len(priors), priors)


def walk_probabilities(
    weights: Sequence[np.ndarray],
    numbers: np.ndarray,
    n_labels: int,
    priors: np.ndarray | None = None,
    *,
    start: np.ndarray | None = None,
    progress: Progress | None = None,
) -> np.ndarray:
    """Return float32 probabilities of shape (n_labels, *shape), from unchecked input."""
    import pyamg
    from scipy import sparse
    from scipy.sparse.csgraph import connected_components

    flat = numbers.reshape(-1)
    index = np.arange(flat.size, dtype=np.int32).reshape(numbers.shape)
    rows = np.concatenate([np.delete(index, -1, axis).ravel() for axis in range(index.ndim)])
    columns = np.concatenate([np.delete(index, 0, axis).ravel() for axis in range(index.ndim)])
    values = np.concatenate([each.ravel() for each in weights]).astype(float)
    graph = sparse.csr_array((values, (rows, columns)), shape=(flat.size, flat.size))
    graph = graph + graph.T
    graph.eliminate_zeros()
    result = (flat == np.arange(1, n_labels + 1)[:, None]).astype(float)
    pull = np.zeros_like(result) if priors is None else priors.reshape(n_labels, -1).astype(float)
    component = connected_components(graph)[1]
    free = (flat == 0) & (np.bincount(component, pull.sum(0) + (flat > 0)) > 0)[component]
    if free.any():
        matrix = (sparse.diags_array(graph.sum(1) + pull.sum(0)) - graph).tocsr()[free][:, free]
        solver = pyamg.ruge_stuben_solver(matrix, max_coarse=2000, coarse_solver="splu")
        for label in range(n_labels - 1):
            stage(progress)(label / n_labels)
            source = (graph @ result[label] + pull[label])[free]
            guess = None if start is None else start[label].ravel()[free].astype(float)
            result[label, free], failed = solver.solve(
                source, guess, tol=1e-7, maxiter=500, accel="cg", return_info=True
            )
            if failed:
                raise ConvergenceError("The random walker did not converge.")
        result[-1, free] = 1 - result[:-1, free].sum(0)
    return result.clip(0, 1).astype(np.float32).reshape(n_labels, *numbers.shape)


def walk_winners(
    weights: Sequence[np.ndarray],
    numbers: np.ndarray,
    n_labels: int,
    priors: SparsePriors | None,
    *,
    progress: Progress | None = None,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each voxel's likeliest label (0 for none) and its two largest probabilities."""
    dense = None
    if priors is not None:
        labels = range(1, n_labels + 1)
        dense = np.stack([(priors.strengths * (priors.numbers == n)).sum(0) for n in labels])
    probabilities = walk_probabilities(weights, numbers, n_labels, dense, progress=progress)
    second, best = np.sort(probabilities, axis=0)[-2:]
    return ((probabilities.argmax(0) + 1) * (best > 0)).astype(np.int32), best, second

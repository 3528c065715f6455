"""Edge weights on any graph: a symmetric SciPy sparse matrix."""

from typing import TYPE_CHECKING, Any

import numpy as np

from seedcut.errors import InputError
from seedcut.solvers.lattice import check_non_negative

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# The two copies of a weight may differ by this share: float32 arithmetic in another order.
_ROUNDING = 1e-5


def is_graph(weights: object) -> bool:
    """Tell a sparse matrix from a lattice's list of arrays, without importing SciPy."""
    return hasattr(weights, "tocsr")


def check_graph(matrix: Any) -> "csr_array":
    """Return a float64 copy that is exactly symmetric and stores no zeros and no self-loops."""
    from scipy import sparse

    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or matrix.shape[0] == 0:
        raise InputError(
            f"A sparse matrix of weights must be square and not empty; its shape is {matrix.shape}."
        )
    graph = sparse.csr_array(matrix, copy=True)
    graph.sum_duplicates()
    check_non_negative(graph.data, "weights")
    graph = graph.astype(np.float64)
    mirrored = graph.T.tocsr()
    rows, columns = (abs(graph - mirrored) > _ROUNDING * graph).nonzero()
    if len(rows):
        row, column = rows[0], columns[0]
        raise InputError(
            f"The matrix of weights must be symmetric, but [{row}, {column}] is "
            f"{graph[row, column]:g} and [{column}, {row}] is {graph[column, row]:g}."
        )
    return without_loops(graph.maximum(mirrored))


def without_loops(graph: "csr_array") -> "csr_array":
    """Return the graph without its diagonal, which no cut or walk depends on."""
    from scipy import sparse

    return (graph - sparse.diags_array(graph.diagonal())).tocsr()

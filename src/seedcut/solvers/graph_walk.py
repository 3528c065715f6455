"""The random walker on any graph, by PyAMG's classical multigrid.

PyAMG's own stopping rule reads the residual, which is blind to an island that hangs on weak
edges. Here GMRES minimises the *preconditioned* residual, which estimates the error itself.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from seedcut.errors import ConvergenceError
from seedcut.progress import Progress, stage
from seedcut.solvers.graph import without_loops

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# On the 2-norm of the estimated error, and so on every node's; the promise is 1e-3.
_TOLERANCE = 1e-5
_RESTART, _MAX_RESTARTS = 30, 20
_DIRECT_SIZE = 2000
# An edge this much stronger than its best route to a seed or prior has one value at both ends.
_RIGID = 1e10


def graph_probabilities(
    graph: "csr_array",
    numbers: np.ndarray,
    n_labels: int,
    priors: np.ndarray | None = None,
    *,
    progress: Progress | None = None,
) -> np.ndarray:
    """Solve (L + diag(sum of priors)) x = priors, with x fixed at the seeds.

    Parameters
    ----------
    graph : csr_array of shape (n, n)
        As `check_graph` returns it.
    numbers : int ndarray of shape (n,)
        0 at free nodes, 1 to `n_labels` at seeds.
    priors : ndarray of shape (n_labels, n), optional

    Returns
    -------
    float32 ndarray of shape (n_labels, n)
        All zeros on a component with neither seed nor prior.
    """
    from scipy import sparse
    from scipy.sparse.csgraph import connected_components

    seeded = np.flatnonzero(numbers)
    probabilities = np.zeros((n_labels, len(numbers)), np.float32)
    probabilities[numbers[seeded] - 1, seeded] = 1
    pulls = sparse.csr_array(probabilities) @ graph
    if priors is not None:
        pulls = pulls + sparse.csr_array(priors)
    ground = pulls.sum(axis=0)
    component = connected_components(graph, directed=False)[1]
    free = np.flatnonzero((numbers == 0) & (np.bincount(component, ground) > 0)[component])
    if len(free) == 0:
        return probabilities

    graph = graph[free][:, free]
    merge = _merge_rigid_islands(graph, ground[free])
    if merge.shape[1] < len(free):
        graph = without_loops(merge.T @ graph @ merge)
    pulls = pulls[:, free] @ merge
    solve = _solver(graph, pulls.sum(axis=0))
    remainder = np.ones(len(free))
    for label in range(n_labels - 1):
        report = stage(progress, label / (n_labels - 1), (label + 1) / (n_labels - 1))
        values = (merge @ solve(pulls[[label]].toarray()[0], report)).clip(0, 1)
        probabilities[label, free] = values
        remainder -= values
    probabilities[-1, free] = remainder.clip(0, 1)
    return probabilities


def _merge_rigid_islands(graph: "csr_array", ground: np.ndarray) -> "csr_array":
    """Return the 0/1 matrix from nodes to groups that share one value.

    Beside an island's own edges, what attaches it can vanish from a float64 diagonal. With the
    island as one node, nothing is left to swamp it.
    """
    from scipy import sparse
    from scipy.sparse.csgraph import connected_components

    nodes = np.arange(len(ground), dtype=np.int32)
    group = nodes
    weakest = min(graph.data.min(initial=np.inf), ground[ground > 0].min())
    if graph.data.max(initial=0) / _RIGID > weakest:
        edges = graph.tocoo()
        edges.data = edges.data / _RIGID > _best_route(graph, ground)[edges.row]
        edges.eliminate_zeros()
        group = connected_components(edges, directed=False)[1]
    return sparse.csr_array((np.ones(len(nodes)), (nodes, group)))


def _best_route(graph: "csr_array", ground: np.ndarray) -> np.ndarray:
    """For each node, the weakest link of its strongest path to a seed or prior."""
    from scipy import sparse
    from scipy.sparse.csgraph import breadth_first_order, minimum_spanning_tree

    root = len(ground)
    links = sparse.hstack([sparse.triu(graph), sparse.csr_array(ground[:, np.newaxis])], "csr")
    links.resize(root + 1, root + 1)
    tree = -minimum_spanning_tree(-links)
    above = breadth_first_order(tree, root, directed=False)[1]
    above[root] = root
    route = sparse.csr_array(tree + tree.T)[np.arange(root + 1), above]
    route[root] = np.inf
    while (above != root).any():  # each pass doubles the stretch of path that a node has seen
        route, above = np.minimum(route, route[above]), above[above]
    return route[:root]


def _solver(graph: "csr_array", ground: np.ndarray) -> Callable[[np.ndarray, Progress], np.ndarray]:
    """Set up the multigrid hierarchy, and return the solve for one right-hand side."""
    import pyamg
    from scipy import sparse
    from scipy.sparse.linalg import LinearOperator, gmres

    matrix = sparse.csr_array(sparse.diags_array(graph.sum(axis=1) + ground) - graph)
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)
    cycle = pyamg.ruge_stuben_solver(
        matrix,
        CF=("RS", {"second_pass": True}),
        presmoother=("gauss_seidel", {"sweep": "forward"}),
        postsmoother=("gauss_seidel", {"sweep": "backward"}),
        max_coarse=_DIRECT_SIZE,
        coarse_solver="splu",
    ).aspreconditioner()
    edges = sparse.triu(graph, format="coo")

    def apply(values: np.ndarray) -> np.ndarray:
        # From differences along edges: the matrix's diagonal has rounded the weak edges off.
        flux = edges.data * (values[edges.row] - values[edges.col])
        outflow = np.bincount(edges.row, flux, len(values))
        return cycle @ (ground * values + outflow - np.bincount(edges.col, flux, len(values)))

    def solve(pull: np.ndarray, report: Progress) -> np.ndarray:
        report(0)
        values, failed = gmres(
            LinearOperator(matrix.shape, apply, dtype=np.float64),
            cycle @ pull,
            rtol=0,
            atol=_TOLERANCE,
            restart=_RESTART,
            maxiter=_MAX_RESTARTS,
            callback=lambda error: report(np.log(np.clip(error, 1e-9, 1)) / np.log(1e-9)),
            callback_type="pr_norm",
        )
        if failed:
            raise ConvergenceError("The random walker did not converge on this graph.")
        return values

    return solve

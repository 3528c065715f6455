import sys

import numpy as np
import pytest
from direct_walk import as_matrix
from scipy import sparse
from scipy.spatial import Delaunay

from seedcut.errors import InputError
from seedcut.solvers import graph_walk
from seedcut.solvers.cut import solve_cut
from seedcut.solvers.graph import check_graph
from seedcut.solvers.graph_walk import graph_probabilities


def random_weights(rng, shape):
    return [rng.random(np.diff(np.zeros(shape), axis=axis).shape) for axis in range(len(shape))]


def eliminate(graph, numbers, n_labels, priors):
    """Gaussian elimination with no subtraction, so it is accurate for weights of any range."""
    free = numbers == 0
    result = (numbers == np.arange(1, n_labels + 1)[:, None]).astype(float)
    dense = graph.toarray()
    links = np.hstack([dense[free][:, free], (dense @ result.T + priors.T)[free]])
    n = free.sum()
    for k in range(n):
        links[k, k + 1 :] /= links[k, k + 1 :].sum()
        rows = k + 1 + np.flatnonzero(links[k + 1 :, k])
        links[rows, k + 1 :] += np.outer(links[rows, k], links[k, k + 1 :])
    values = np.vstack([np.zeros((n, n_labels)), np.eye(n_labels)])
    for k in reversed(range(n)):
        values[k] = links[k, k + 1 :] @ values[k + 1 :]
    result[:, free] = values[:n].T
    return result


def island_graph(rng, n, kind, decades):
    points = rng.random((n, 2))
    points = points[np.argsort(points[:, 0])]
    starts, columns = Delaunay(points).vertex_neighbor_vertices
    edges = sparse.triu(sparse.csr_array((np.ones(len(columns)), columns, starts)), format="coo")
    if kind == "scattered":
        edges.data = 10 ** -rng.uniform(0, decades, edges.nnz)
    else:
        cell = np.linalg.norm(points[:, None] - rng.random((15, 2)), axis=2).argmin(axis=1)
        walls = 10 ** -rng.uniform(decades / 2, decades, (15, 15))
        np.fill_diagonal(walls, 1)
        edges.data = walls[cell[edges.row], cell[edges.col]] * rng.uniform(0.5, 1, edges.nnz)
    return check_graph(edges + edges.T)


@pytest.mark.parametrize("kind", ["walled", "scattered"])
@pytest.mark.parametrize("decades", [1, 6, 10, 16, 60])
@pytest.mark.parametrize("with_priors", [False, True])
def test_walk_is_accurate_on_weakly_attached_islands(kind, decades, with_priors, monkeypatch):
    monkeypatch.setattr(graph_walk, "_DIRECT_SIZE", 10)  # a deep hierarchy on a small graph
    rng = np.random.default_rng(decades)
    n = 900
    graph = island_graph(rng, n, kind, decades)
    numbers = np.zeros(n, np.int32)
    numbers[rng.choice(n, 3, replace=False)] = [1, 2, 3]
    priors = rng.random((3, n)) * 10.0 ** -(decades + 2) * with_priors
    found = graph_probabilities(graph, numbers, 3, priors if with_priors else None)
    np.testing.assert_allclose(found, eliminate(graph, numbers, 3, priors), atol=2e-4)


def test_unseeded_components_stay_zero_unless_a_prior_decides():
    graph = check_graph(as_matrix([np.array([1, 3, 0, 1, 0])], (6,)))
    numbers = np.array([1, 0, 2, 0, 0, 0])
    expected = np.array([[1, 0.25, 0, 0, 0, 0], [0, 0.75, 1, 0, 0, 0]])
    np.testing.assert_allclose(graph_probabilities(graph, numbers, 2), expected, atol=1e-6)
    priors = np.zeros((2, 6))
    priors[:, 3] = 4, 1
    expected[:, 3:5] = [[0.8], [0.2]]
    np.testing.assert_allclose(graph_probabilities(graph, numbers, 2, priors), expected, atol=1e-6)


@pytest.mark.parametrize("shape", [(1,), (40,), (20, 30), (7, 8, 9)])
def test_a_lattice_as_a_matrix_gives_the_same_cut(shape):
    rng = np.random.default_rng(0)
    weights = [np.floor(3 * each) for each in random_weights(rng, shape)]  # many ties
    cost = rng.choice([-np.inf, -2, -1, 0, 1, 2, np.inf], shape)
    found = solve_cut(sparse.csr_matrix(as_matrix(weights, shape)), cost.ravel())
    np.testing.assert_array_equal(found.reshape(shape), solve_cut(weights, cost))


def test_a_cut_without_pymaxflow_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "maxflow", None)
    with pytest.raises(ImportError, match="pip install PyMaxflow"):
        solve_cut(sparse.eye_array(2), [1, -1])


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        ([[0, 1], [2, 0]], r"symmetric, but \[0, 1\] is 1 and \[1, 0\] is 2"),
        ([[0, 0], [1e-30, 0]], "symmetric"),
        ([[0, -1], [-1, 0]], "negative"),
        ([[0, np.nan], [np.nan, 0]], "NaN"),
        ([[0, 1j], [1j, 0]], "real"),
        ([[0, 1, 1], [1, 0, 1]], "square"),
    ],
)
def test_bad_matrices_are_refused(matrix, message):
    with pytest.raises(InputError, match=message):
        check_graph(sparse.csr_array(np.array(matrix)))


def test_self_loops_are_dropped_from_a_copy():
    matrix = sparse.csr_array(np.array([[5.0, 1], [1, 0]]))
    graph = check_graph(matrix)
    assert graph.nnz == 2
    assert graph.toarray().tolist() == [[0, 1], [1, 0]]
    assert matrix[0, 0] == 5

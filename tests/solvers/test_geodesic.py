import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from seedcut.solvers.geodesic import IMPASSABLE, UNREACHED, nearest_labels


def random_costs(rng, size):
    costs = rng.integers(1, IMPASSABLE, (size, 2), np.uint16)
    costs[rng.random(costs.shape) < 0.3] = IMPASSABLE
    costs[-1, 0] = costs[-70:, 1] = IMPASSABLE
    return costs


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("keep", [1, 3, 5])
def test_distances_equal_scipys(seed, keep):
    rng, size, strides = np.random.default_rng(seed), 6000, (1, 70)
    costs = random_costs(rng, size)
    voxels, numbers = rng.choice(size, 15, replace=False), np.arange(15) % 5 + 1
    tails, along = np.nonzero(costs < IMPASSABLE)
    heads = tails + np.take(strides, along)
    graph = sparse.csr_matrix((costs[tails, along].astype(float), (tails, heads)), (size, size))
    exact = [dijkstra(graph, False, voxels[numbers == n], min_only=True) for n in range(1, 6)]
    exact = np.minimum(exact, UNREACHED)

    nearest, distances = nearest_labels(costs, strides, voxels, numbers, 5, keep)

    np.testing.assert_array_equal(np.sort(distances, axis=0), np.sort(exact, axis=0)[:keep])
    own = np.take_along_axis(exact, nearest - 1, axis=0)
    np.testing.assert_array_equal(np.where(nearest > 0, own, UNREACHED), distances)


def test_earlier_searches_change_no_result():
    rng, earlier = np.random.default_rng(0), {}
    costs, voxels, numbers = random_costs(rng, 6000), rng.choice(6000, 40), np.arange(40) % 2 + 1
    # Added, undone, unchanged, undone past what is remembered, and erased.
    for part in [*(np.s_[:n] for n in (*range(2, 30, 3), 26, 26, 40, 3)), np.s_[1:9]]:
        problem = costs, (1, 70), voxels[part], numbers[part], 2, 2
        np.testing.assert_array_equal(nearest_labels(*problem, earlier), nearest_labels(*problem))
        assert 1 <= len(earlier[1]) <= 5

import tracemalloc

import numpy as np
import pytest
from direct_walk import blobs, contrast_weights, direct_walk, scattered_seeds
from scipy.spatial import KDTree

from seedcut.solvers.winners import SparsePriors, walk_winners


def nearness_priors(numbers, gamma):
    """Share `gamma` between the labels of each voxel's two nearest seeds."""
    voxels = np.moveaxis(np.indices(numbers.shape), 0, -1)
    distances, nearest = KDTree(np.argwhere(numbers)).query(voxels, 2)
    shares = np.moveaxis(1 + distances, -1, 0) ** -4.0
    strengths = (gamma * shares / shares.sum(axis=0)).astype(np.float32)
    return SparsePriors(numbers[numbers > 0][np.moveaxis(nearest, -1, 0)], strengths)


def assert_matches_dense(weights, numbers, n_labels, priors, error):
    dense = None
    if priors is not None:
        labels = range(1, n_labels + 1)
        dense = np.stack([(priors.strengths * (priors.numbers == n)).sum(axis=0) for n in labels])
    expected = direct_walk(weights, numbers, n_labels, dense)
    runner_up, top = np.sort(expected, axis=0)[-2:]
    winners, best, second = walk_winners(weights, numbers, n_labels, priors)
    agrees = winners == (expected.argmax(axis=0) + 1) * (top > 0)
    assert agrees[(top - runner_up > error) | (top == 0)].all()
    assert agrees.mean() > 0.997
    np.testing.assert_allclose(best, top, atol=error)
    np.testing.assert_allclose(second, runner_up, atol=5 * error)


@pytest.mark.parametrize("shape", [(900,), (130, 150), (6, 50, 60)], ids=str)
@pytest.mark.parametrize(("beta", "gamma"), [(0, 0.05), (30, 0.03), (30, 1e-4), (300, 0.01)])
def test_boxes_give_the_labels_of_the_dense_solve(shape, beta, gamma):
    rng = np.random.default_rng([beta, *shape])
    numbers = scattered_seeds(rng, shape, 25, each=1)
    weights = contrast_weights(blobs(rng, shape), beta)
    assert_matches_dense(weights, numbers, 25, nearness_priors(numbers, gamma), error=0.02)


def test_a_label_follows_a_channel_far_beyond_its_priors():
    numbers = np.zeros((40, 300), np.int32)
    numbers[20, 0], numbers[0, 150], numbers[39, 150] = 1, 2, 3
    image = np.zeros(numbers.shape)
    image[18:23] = 1
    priors = nearness_priors(numbers, 0.1)
    priors.strengths[:, 18:23] = 0
    priors.strengths[priors.numbers == 1] = 0
    weights = contrast_weights(image, 100)
    assert walk_winners(weights, numbers, 3, priors)[0][20, -1] == 1
    assert_matches_dense(weights, numbers, 3, priors, error=0.02)


@pytest.mark.parametrize("gamma", [None, 0])
def test_without_priors_the_answer_is_exact(gamma):
    rng = np.random.default_rng(0)
    numbers = scattered_seeds(rng, (60, 70), 12, each=1)
    weights = contrast_weights(blobs(rng, (60, 70)), 30)
    weights = [along * (rng.random(along.shape) < 0.8) for along in weights]
    priors = None if gamma is None else nearness_priors(numbers, gamma)
    assert_matches_dense(weights, numbers, 13, priors, error=1e-3)


def test_memory_is_far_below_a_dense_array():
    numbers = scattered_seeds(np.random.default_rng(1), (200, 200), 150, each=1)
    arguments = contrast_weights(numbers, 0), numbers, 150, nearness_priors(numbers, 0.2)
    walk_winners(*arguments)
    tracemalloc.start()
    walk_winners(*arguments)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 150 * numbers.size * 4 / 4

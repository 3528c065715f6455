import threading

import numpy as np
import pytest
from direct_walk import blobs, contrast_weights, direct_walk, scattered_seeds
from skimage import data

from seedcut.errors import Cancelled, ConvergenceError
from seedcut.solvers.lattice_walk import RepeatedWalk, walk_probabilities
from seedcut.solvers.multigrid import levels, system

SHAPES = [(700,), (2, 2), (61, 90), (1, 40, 1, 33), (70, 2), (9, 24, 17), (5, 6, 7, 8), (3,) * 6]


def assert_exact(weights, numbers, n_labels, priors=None, **options):
    probabilities = walk_probabilities(weights, numbers, n_labels, priors, **options)
    expected = direct_walk(weights, numbers, n_labels, priors)
    np.testing.assert_allclose(probabilities, expected, rtol=0, atol=1e-3)
    np.testing.assert_allclose(probabilities.sum(axis=0), expected.sum(axis=0).round(), atol=1e-6)
    assert probabilities.min() >= 0 and probabilities.max() <= 1
    return probabilities


@pytest.fixture(params=[1, 3])
def deep_hierarchy(request, monkeypatch):
    """Give small lattices the many levels, and the shares, of large ones."""
    monkeypatch.setattr(levels, "_DIRECT_SIZE", 20)
    monkeypatch.setattr(levels, "_SMALLEST_SHARED", 60)
    monkeypatch.setattr(system, "_SMALLEST_SHARE", 1)
    monkeypatch.setattr(system, "THREADS", request.param)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("beta", [0, 30, 1000])
def test_random_lattices_match_a_direct_solve(shape, beta, deep_hierarchy):
    rng = np.random.default_rng([beta, *shape])
    weights = contrast_weights(blobs(rng, shape), beta)
    numbers = scattered_seeds(rng, shape, 3, each=1)
    assert_exact(weights, numbers, 3)
    priors = (10 ** rng.uniform(-6, 0) * rng.random((3, *shape)) ** 8).astype(np.float32)
    assert_exact(weights, numbers, 3, priors)
    assert_exact(weights, 0 * numbers, 3, priors)


@pytest.mark.parametrize("kept", [0, 0.3, 0.55, 0.9])
def test_components_with_no_seed_get_zeros(kept, deep_hierarchy):
    rng = np.random.default_rng(1)
    weights = contrast_weights(blobs(rng, (70, 80)), 30)
    weights = [along * (rng.random(along.shape) < kept) for along in weights]
    probabilities = assert_exact(weights, scattered_seeds(rng, (70, 80), 2, each=20), 2)
    assert (probabilities.sum(axis=0) == 0).any()


@pytest.mark.parametrize("shape", [(700,), (61, 70), (9, 20, 17)], ids=str)
@pytest.mark.parametrize(("beta", "kept"), [(0, 1), (30, 0.55), (1000, 1)])
def test_repeated_walks_match_a_direct_solve(shape, beta, kept, deep_hierarchy):
    rng = np.random.default_rng([beta, *shape])
    weights = contrast_weights(blobs(rng, shape), beta)
    weights = [along * (rng.random(along.shape) < kept) for along in weights]
    shares = rng.random((3, *shape), np.float32) * (rng.random(shape) < 0.2)
    walk = RepeatedWalk(1e-5)  # a reused hierarchy understates the error that is left
    for gamma in (0, 0, 0, 1e-3, 1.9e-3, 6e-4, 1, 0):  # within the hierarchy's range, and not
        numbers = scattered_seeds(rng, shape, 3, each=rng.integers(1, 20))
        numbers.reshape(-1)[: rng.integers(numbers.size // 4)] = 2  # whole aggregates of seeds
        problem = weights, numbers, 3, np.float32(gamma) * shares if gamma else None
        np.testing.assert_allclose(walk(*problem), direct_walk(*problem), rtol=0, atol=1e-3)


@pytest.mark.parametrize("beta", [130, 5000])
def test_a_photograph_matches_a_direct_solve(beta):
    image = data.camera()[60:300, 130:380] / 255
    numbers = scattered_seeds(np.random.default_rng(2), image.shape, 5)
    assert_exact(contrast_weights(image, beta), numbers, 5)


def test_strong_anisotropy_matches_a_direct_solve():
    rng = np.random.default_rng(3)
    weights = contrast_weights(blobs(rng, (8, 50, 50)), 30)
    weights[0] /= 100
    assert_exact(weights, scattered_seeds(rng, (8, 50, 50), 2), 2)


@pytest.mark.parametrize("rows", [1, 3])
def test_hundreds_of_faint_walls_in_series_are_not_lost_in_rounding(rows):
    rng = np.random.default_rng(7)
    along = np.where(rng.random(9999) < 0.03, 1e-10, 0.7).astype(np.float32)
    numbers = np.zeros((rows, 10_000), np.int32)
    numbers[:, 0], numbers[:, -1] = 1, 2
    weights = [np.ones((rows - 1, 10_000), np.float32), np.tile(along, (rows, 1))]
    resistance = np.cumsum([0, *(1 / along.astype(float))])
    expected = np.tile(resistance / resistance[-1], (rows, 1))
    np.testing.assert_allclose(walk_probabilities(weights, numbers, 2)[1], expected, atol=1e-3)


def test_a_single_voxel_follows_its_priors():
    numbers, priors = np.zeros((1, 1), np.int32), np.float32([[[3]], [[1]]])
    probabilities = walk_probabilities(contrast_weights(numbers, 0), numbers, 2, priors)
    np.testing.assert_allclose(probabilities.ravel(), [0.75, 0.25], atol=1e-6)


def test_every_voxel_seeded():
    numbers = np.random.default_rng(4).integers(1, 4, (12, 13), np.int32)
    probabilities = walk_probabilities(contrast_weights(numbers, 0), numbers, 3)
    assert (probabilities == (numbers == np.arange(1, 4)[:, None, None])).all()


@pytest.fixture(scope="module")
def problem():
    rng = np.random.default_rng(5)
    return contrast_weights(blobs(rng, (120, 130)), 200), scattered_seeds(rng, (120, 130), 4, 5), 4


def test_the_same_call_gives_identical_output(problem, deep_hierarchy):
    assert (walk_probabilities(*problem) == walk_probabilities(*problem)).all()


def test_a_warm_start_forgets_erased_seeds(problem):
    weights, numbers, n_labels = problem
    fewer = numbers.copy()
    fewer[:60] = 0
    weights = [along.copy() for along in weights]
    weights[0][30] = 0
    assert_exact(weights, fewer, n_labels, start=walk_probabilities(*problem))


def test_a_warm_start_saves_iterations(problem):
    cold, warm = [], []
    solution = walk_probabilities(*problem, progress=cold.append)
    assert_exact(*problem, start=solution, progress=warm.append)
    assert len(warm) < len(cold) / 3


def test_a_looser_tolerance_saves_iterations(problem):
    strict, loose = [], []
    exact = walk_probabilities(*problem, progress=strict.append)
    rough = walk_probabilities(*problem, tolerance=1e-2, progress=loose.append)
    assert len(loose) < 0.8 * len(strict)
    np.testing.assert_allclose(rough, exact, atol=5e-2)


def test_iterations_are_few_on_a_large_volume():
    rng = np.random.default_rng(6)
    calls = []
    weights = contrast_weights(blobs(rng, (64, 64, 64)), 100)
    walk_probabilities(weights, scattered_seeds(rng, (64, 64, 64), 2), 2, progress=calls.append)
    assert len(calls) < 30


def test_progress_rises_to_one_on_the_calling_thread(problem):
    calls = []
    walk_probabilities(*problem, progress=lambda done: calls.append((done, threading.get_ident())))
    shares, threads = zip(*calls, strict=True)
    assert shares[0] == 0 and shares[-1] == 1 and list(shares) == sorted(shares)
    assert set(threads) == {threading.get_ident()}


def test_progress_cancels(problem):
    def cancel(done):
        if done > 0.5:
            raise Cancelled

    with pytest.raises(Cancelled):
        walk_probabilities(*problem, progress=cancel)


def test_a_solve_that_does_not_converge_raises(problem, monkeypatch):
    monkeypatch.setattr(system, "_MAX_ITERATIONS", 2)
    with pytest.raises(ConvergenceError, match="2 iterations"):
        walk_probabilities(*problem)

import numpy as np
import pytest
from direct_walk import as_matrix, blobs, contrast_weights, direct_walk, scattered_seeds

from seedcut.errors import InputError
from seedcut.solvers.walk import solve_walk


def test_a_chain_divides_like_resistors():
    probabilities = solve_walk([[1, 0.5, 0.25]], [3, 0, 0, 65535])
    assert probabilities.dtype == np.float32
    np.testing.assert_allclose(probabilities[0], [1, 6 / 7, 4 / 7, 0], atol=1e-4)
    np.testing.assert_allclose(probabilities[1], [0, 1 / 7, 3 / 7, 1], atol=1e-4)


def test_priors_alone_decide_two_nodes():
    probabilities = solve_walk([[1]], None, [[2, 0], [0, 2]])
    np.testing.assert_allclose(probabilities, [[0.75, 0.25], [0.25, 0.75]], atol=1e-4)


def test_priors_add_to_the_pull_of_seeds():
    priors = 5 * np.array([[0.3] * 3, [0.1] * 3])
    probabilities = solve_walk([[2, 1]], [1, 0, 2], priors)
    np.testing.assert_allclose(probabilities[:, 1], [0.7, 0.3], atol=1e-4)


def test_a_rival_prior_screens_a_seed():
    n, strength = 3000, 1e-5
    seeds = np.zeros(n + 1, int)
    seeds[0] = 1
    priors = np.stack([np.zeros(n + 1), np.full(n + 1, strength)])
    theta = np.arccosh(1 + strength / 2)
    expected = np.cosh(theta * (n + 0.5 - np.arange(n + 1))) / np.cosh(theta * (n + 0.5))
    np.testing.assert_allclose(solve_walk([np.ones(n)], seeds, priors)[0], expected, atol=1e-3)


def test_overwhelming_priors_are_the_answer():
    shares = np.random.default_rng(0).random((3, 9, 8))
    probabilities = solve_walk([np.ones((8, 8)), np.ones((9, 7))], None, 1e9 * shares)
    np.testing.assert_allclose(probabilities, shares / shares.sum(axis=0), atol=1e-4)


def test_ids_name_the_rows_when_some_labels_are_not_painted():
    probabilities = solve_walk([np.ones(3)], [3, 0, 0, 1], np.full((3, 4), 0.1))
    assert probabilities[:, 0].tolist() == [0, 0, 1]
    assert probabilities[:, 3].tolist() == [1, 0, 0]


@pytest.fixture(scope="module")
def problem():
    rng = np.random.default_rng(0)
    weights = contrast_weights(blobs(rng, (40, 51)), 100)
    seeds = scattered_seeds(rng, (40, 51), 3)
    priors = 1e-4 * rng.random((3, 40, 51))
    return weights, seeds, priors, direct_walk(weights, seeds, 3, priors)


@pytest.mark.parametrize("scale", [1e-60, 1e-15, 1e15, 1e60])
def test_the_scale_of_weights_and_priors_does_not_matter(problem, scale):
    weights, seeds, priors, expected = problem
    scaled = [scale * along.astype(float) for along in weights]
    np.testing.assert_allclose(solve_walk(scaled, seeds, scale * priors), expected, atol=1e-3)


def test_awkward_arrays_work_and_are_not_modified(problem):
    weights, seeds, priors, expected = problem
    arrays = [weights[0].astype(">f8"), np.asfortranarray(weights[1])]
    arrays += [np.asfortranarray(seeds, np.float16), np.asfortranarray(priors, np.float32)]
    for array in arrays:
        array.flags.writeable = False
    np.testing.assert_allclose(solve_walk(arrays[:2], *arrays[2:]), expected, atol=1e-3)


def test_a_lattice_given_as_a_matrix_has_the_same_answer(problem):
    weights, seeds, priors, expected = problem
    flat = solve_walk(as_matrix(weights, seeds.shape), seeds.ravel(), priors.reshape(3, -1))
    np.testing.assert_allclose(flat.reshape(expected.shape), expected, atol=1e-3)


@pytest.mark.parametrize("faint", [1e-10, 1e-12, 1e-20, 1e-100])
def test_an_island_is_shared_by_the_ratio_of_its_faint_edges(faint):
    across = np.ones((59, 50))
    across[10], across[50] = 4 * faint, faint
    seeds = np.zeros((60, 50), int)
    seeds[0], seeds[-1] = 1, 2
    probabilities = solve_walk([across, np.ones((60, 49))], seeds)
    np.testing.assert_allclose(probabilities[0, 11:51], 0.8, atol=1e-3)


def test_a_faint_prior_decides_a_component_with_no_seed():
    along = np.ones(39)
    along[9] = 0
    priors = np.zeros((2, 40))
    priors[:, 30] = 3e-25, 1e-25
    probabilities = solve_walk([along], np.eye(1, 40, dtype=int)[0] * 2, priors)
    np.testing.assert_allclose(probabilities[0], [0] * 10 + [0.75] * 30, atol=1e-3)


@pytest.mark.parametrize(
    ("weights", "seeds", "priors", "message"),
    [
        ([], [1, 2], None, "one array per axis"),
        (3.0, [1, 2], None, "one array per axis"),
        ([np.ones((1, 2))], np.eye(2), None, "one array per axis"),
        ([np.ones((1, 2)), np.ones((2, 2))], np.eye(2), None, r"axis 1 have shape \(2, 2\)"),
        ([[1, -2]], [1, 0, 2], None, "negative; found -2"),
        ([[1, np.nan]], [1, 0, 2], None, "NaN"),
        ([[1j, 1]], [1, 0, 2], None, "real numbers"),
        ([[1, 1]], [1, 2], None, r"seeds have shape \(2,\)"),
        ([[1, 1]], [1, 0, 2.5], None, "2.5"),
        ([[1, 1]], None, None, "no seeds"),
        ([[1, 1]], [4, 0, 4], None, "only one label"),
        ([[1, 1]], [1, 0, 2], np.ones((3, 2)), "labels first"),
        ([[1, 1]], [1, 0, 2], -np.ones((2, 3)), "priors must not be negative"),
        ([[1, 1]], [1, 0, 7], np.ones((3, 3)), r"3 prior maps but the seeds hold labels \[1, 7\]"),
    ],
)
def test_bad_input_is_named(weights, seeds, priors, message):
    with pytest.raises(InputError, match=message):
        solve_walk(weights, seeds, priors)

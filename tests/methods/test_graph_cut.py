import numpy as np
import pytest
from drawn_shapes import draw, overlap

from seedcut import Cancelled, InputError, graph_cut
from seedcut.image.scene import check_scene
from seedcut.image.strokes import check_strokes
from seedcut.methods.graph_cut import cut
from seedcut.parameters.cut import CutParameters


def ball(shape, noise=0.08, spacing=1):
    """A noisy ball, strokes in and round it, and the truth."""
    places = (np.indices(shape).T - (np.array(shape) - 1) / 2) * spacing
    radius = np.linalg.norm(places, axis=-1).T / np.max(np.multiply(shape, spacing))
    truth = radius < 0.3
    image = truth + np.random.default_rng(0).normal(0, noise, shape)
    return image, ((radius > 0.45) + 2 * (radius < 0.12)).astype(np.uint8), truth


@pytest.mark.parametrize("neighbourhood", ["face", "full"])
@pytest.mark.parametrize("shape", [(60,), (40, 40), (1, 40, 40), (20, 20, 20), (10, 10, 10, 10)])
def test_a_ball_is_found_in_any_dimension(shape, neighbourhood):
    image, seeds, truth = ball(shape)
    result = graph_cut(image, seeds, neighbourhood=neighbourhood)
    assert overlap(result.labels == 2, truth) > 0.98
    assert result.stop_reason == "converged"
    assert result.shape_prior is None
    np.testing.assert_array_equal(result.probabilities[1], result.labels == 2)


def test_seeds_hold_against_the_image_and_any_smoothness():
    image, seeds, _ = ball((40, 40))
    seeds[20, 12], seeds[3, 20] = 1, 2
    for extra in (0, 3):
        seeds[35, 20] = extra
        labels = graph_cut(image, seeds, lam=1e6).labels
        np.testing.assert_array_equal(labels[seeds > 0], seeds[seeds > 0])


def test_more_lambda_gives_a_shorter_boundary():
    image, seeds, _ = ball((60, 60), noise=1)
    rough, smooth = (graph_cut(image, seeds, lam=lam).labels for lam in (0, 100))
    assert np.count_nonzero(np.diff(smooth)) < np.count_nonzero(np.diff(rough))


@pytest.mark.parametrize("per_side", [2, 17])
def test_many_objects_keep_their_ids(per_side):
    image, seeds, truth = ball((14, 14), noise=0)
    ids = np.kron(65535 - 3 * np.arange(per_side**2).reshape(per_side, -1), np.ones((14, 14), int))
    image, seeds, truth = (np.tile(each, (per_side, per_side)) for each in (image, seeds, truth))
    image = image + np.random.default_rng(0).normal(0, 0.05, image.shape)
    labels = graph_cut(image, np.where(seeds == 2, ids, 3 * seeds).astype(np.uint16)).labels
    assert labels.dtype == np.uint16
    np.testing.assert_array_equal(labels, np.where(truth, ids, 3))


@pytest.mark.parametrize("third_label", [0, 5])
def test_masked_and_nan_voxels_and_islands_without_seeds_get_no_label(third_label):
    image, seeds, truth = ball((40, 40))
    image[20, 12], seeds[0, 20] = np.nan, third_label
    mask = np.ones(image.shape, bool)
    mask[:, 35] = seeds[:, 35:] = False
    labels = graph_cut(image, seeds, mask=mask).labels
    expected_zero = np.isnan(image) | (np.arange(40) >= 35)
    np.testing.assert_array_equal(labels == 0, expected_zero)
    assert overlap(labels == 2, truth) > 0.98


def test_intensity_units_and_spacing_units_change_nothing():
    image, seeds, _ = ball((40, 40), noise=0.3)
    expected = graph_cut(image, seeds).labels
    np.testing.assert_array_equal(graph_cut(image * 1000 - 3000, seeds).labels, expected)
    np.testing.assert_array_equal(graph_cut(image, seeds, spacing=(1e-9, 1e-9)).labels, expected)


def test_coarse_slices_give_the_same_physical_object():
    image, seeds, truth = ball((20, 80), noise=0.3, spacing=(4, 1))
    assert overlap(graph_cut(image, seeds, spacing=(4, 1)).labels == 2, truth) > 0.95


def test_a_constant_image_is_divided_by_distance():
    seeds = np.zeros((20, 40), np.uint8)
    seeds[:, 0], seeds[:, -1] = 1, 2
    labels = graph_cut(np.ones(seeds.shape), seeds).labels
    assert (labels[:, :18] == 1).all() and (labels[:, 22:] == 2).all()


@pytest.mark.parametrize("n_labels", [2, 3])
def test_a_fully_painted_image_comes_back(n_labels):
    seeds = np.random.default_rng(0).integers(1, n_labels + 1, (9, 9))
    np.testing.assert_array_equal(graph_cut(np.eye(9), seeds).labels, seeds)


def test_a_kept_scene_gives_what_a_fresh_run_gives():
    truth = draw("cross")
    image = truth + np.random.default_rng(0).normal(0, 0.4, truth.shape)
    seeds = np.zeros(truth.shape, np.uint8)
    seeds[2], seeds[48, 30:60] = 1, 2
    more = seeds.copy()
    more[25, 44:52] = 1
    scene = check_scene(image)
    for strokes, lam in [(more, 2), (seeds, 2), (seeds, 9)]:
        kept = cut(scene, check_strokes(strokes, scene), CutParameters(lam=lam))
        np.testing.assert_array_equal(kept.labels, graph_cut(image, strokes, lam=lam).labels)


def test_the_reported_parameters_repeat_the_run():
    image, seeds, _ = ball((40, 40), noise=0.5)
    first = graph_cut(image, seeds, lam=0.3, neighbourhood="full")
    np.testing.assert_array_equal(graph_cut(image, seeds, **first.parameters).labels, first.labels)


def test_progress_rises_to_one_and_can_cancel():
    image, seeds, _ = ball((40, 40))
    seeds[0, 0] = 3
    reported = []
    graph_cut(image, seeds, progress=reported.append)
    assert np.diff(reported).min() > -1e-9 and reported[-1] == 1

    def cancel(fraction):
        if fraction > 0.4:
            raise Cancelled

    with pytest.raises(Cancelled):
        graph_cut(image, seeds, progress=cancel)


def test_bad_input_is_named():
    image, seeds, _ = ball((20, 20))
    with pytest.raises(InputError, match="no seeds"):
        graph_cut(image, 0 * seeds)
    with pytest.raises(InputError, match="lam=-1"):
        graph_cut(image, seeds, lam=-1)


@pytest.mark.parametrize("n_labels", [2, 3, 10])
def test_no_label_crosses_a_gap_in_the_mask_however_well_it_suits(n_labels):
    rows, columns = np.indices((80, 80))
    disc = np.hypot(rows - 40, columns - 40) < 18
    seeds = np.zeros(disc.shape, np.uint8)
    seeds[3, 8:] = seeds[76, :70] = 1
    seeds[32, 40:49] = 2
    seeds[10:74:8, 77][: n_labels - 2] = range(3, n_labels + 1)
    image = np.random.default_rng(0).normal(disc, 0.05)
    labels = graph_cut(image, seeds, mask=rows != columns).labels
    assert (labels[disc & (rows < columns)] == 2).all()
    assert (labels[rows > columns] == 1).all()


def test_a_voxel_whose_nearest_labels_all_lie_across_a_gap_still_gets_one():
    rows, columns = np.indices((80, 80))
    seeds = np.zeros(rows.shape, np.uint8)
    seeds[78, :3] = 1
    seeds[range(30, 75, 5), range(33, 78, 5)] = range(2, 11)
    image = np.random.default_rng(0).normal(size=rows.shape)
    assert (graph_cut(image, seeds, mask=rows != columns).labels[rows > columns] == 1).all()

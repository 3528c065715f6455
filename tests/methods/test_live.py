import gc
import tracemalloc

import numpy as np
import pytest

import seedcut
from seedcut import Cancelled, InputError, LiveSegmenter


def two_balls():
    z, y, x = np.indices((32, 40, 64))
    is_ball = np.sqrt((z - 16) ** 2 + (y - 20) ** 2 + (x % 32 - 16) ** 2) < 10
    seeds = np.zeros(is_ball.shape, np.uint8)
    seeds[16, 18:22, 12:20], seeds[16, :2], seeds[16, :, 31:33] = 2, 1, 1
    return np.random.default_rng(0).normal(is_ball, 0.25), seeds, is_ball


@pytest.mark.parametrize(
    ("method", "keywords"), [("walk", {}), ("walk", {"find": "similar"}), ("cut", {})]
)
def test_every_edit_ends_where_a_fresh_call_does(method, keywords):
    image, seeds, _ = two_balls()
    fresh = seedcut.random_walker if method == "walk" else seedcut.graph_cut
    live = LiveSegmenter(image, method=method, **keywords)
    for label in (0, 2, 0, 9, 1, 0):  # added, erased, a new label, painted over, erased
        seeds[16, 18:22, 44:52] = label
        result, expected = live.update(seeds), fresh(image, seeds, **keywords)
        assert np.mean(result.labels != expected.labels) <= 0.001
        if method == "walk":
            np.testing.assert_allclose(result.probabilities, expected.probabilities, atol=1e-3)


@pytest.mark.parametrize("noise", [0, 1])
def test_two_hundred_strokes_neither_drift_nor_fill_memory(noise):
    rng, seeds = np.random.default_rng(0), np.zeros((70, 90), np.uint8)
    image = noise * rng.random(seeds.shape)  # with no object, many voxels are nearly tied
    seeds[0, :9], seeds[-1, :9] = 1, 2
    live, held = LiveSegmenter(image), []
    for stroke in range(200):
        row, column = rng.integers(1, 65), rng.integers(85)
        seeds[row : row + 2, column : column + 5] = rng.integers(4)
        if stroke == 160:
            tracemalloc.start()
        labels = live.update(seeds).labels
        if stroke % 20 == 19:
            assert np.mean(labels != seedcut.random_walker(image, seeds).labels) <= 0.001
            gc.collect()
            held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[-1] - held[-2] < 20 * image.size * 4  # less than one map per stroke


def test_a_cancelled_update_spoils_nothing():
    image, seeds, _ = two_balls()
    live = LiveSegmenter(image)
    before = live.update(seeds).labels

    def cancel(fraction):
        if fraction > 0.5:
            raise Cancelled

    with pytest.raises(Cancelled):
        live.update(seeds[:, ::-1, ::-1], cancel)
    assert np.mean(live.update(seeds).labels != before) <= 0.001


@pytest.mark.parametrize("view", [None, np.s_[16:17, :, :]])
@pytest.mark.parametrize("label", [2, 9])
def test_the_preview_shows_a_new_strokes_object(view, label):
    image, seeds, is_ball = two_balls()
    live = LiveSegmenter(image)
    assert live.preview(seeds, view) is None
    shown = live.update(seeds).labels
    assert live.preview(seeds, view) is None and shown[16, 20, 54] == 1
    seeds[16, 18:22, 44:52] = label
    box, labels = live.preview(seeds, view)
    shown[box] = labels
    expected = np.where(is_ball[16], [2] * 32 + [label] * 32, 1)
    assert np.mean(shown[16] != expected) < 0.02


def test_bad_choices_are_named():
    with pytest.raises(InputError, match="'walk' or 'cut'"):
        LiveSegmenter(np.ones((4, 4)), method="flood")
    with pytest.raises(InputError, match="random walker only"):
        LiveSegmenter(np.ones((4, 4)), method="cut", priors=np.ones((2, 4, 4)))


def test_the_caller_may_reuse_its_arrays():
    image, seeds, is_ball = two_balls()
    priors = np.stack([~is_ball, is_ball])
    for keywords in ({"priors": priors}, {"formulation": "paper"}):
        expected = seedcut.random_walker(image, seeds, **keywords).labels
        live = LiveSegmenter(image, **keywords)
        priors[:] = priors[::-1].copy()
        image *= np.linspace(0, 1, 64)
        assert np.mean(live.update(seeds).labels != expected) <= 0.001

"""Inputs that break similar tools. Every row holds for every method and interface."""

import pickle

import dask.array as da
import numpy as np
import pytest
import zarr
from hard_inputs.ways import cases, every_way, with_each
from scipy import ndimage

from seedcut import InputError


def assert_close(labels, expected, share=0.01):
    assert labels.shape == expected.shape
    assert np.mean(labels != expected) <= share


def assert_valid(result):
    probabilities = result.probabilities
    assert probabilities.dtype == np.float32
    assert probabilities.shape == (len(result.label_ids), *result.labels.shape)
    assert probabilities.min() >= 0 and probabilities.max() <= 1
    np.testing.assert_allclose(probabilities.sum(axis=0), result.labels > 0, atol=1e-3)
    assert result.uncertainty.min() >= 0 and result.uncertainty.max() <= 1


@every_way()
def test_ids_come_back(segment):
    image, seeds, truth = segment.ball()
    image[:6, 20:36], truth[:6, 20:36], seeds[1:4, 24:32] = 220, 3, 3
    ids = np.array([0, 7, 65535, 3], np.uint16)
    result = segment(image, ids[segment.marks(seeds, truth)])
    assert result.label_ids.tolist() == [3, 7, 65535]
    assert_close(result.labels, ids[truth])
    assert_valid(result)


@every_way("outlines", "any shape")
def test_three_hundred_objects(segment):
    truth = np.ones((15, 7, 20, 7), np.uint16)
    truth[:, 2:6, :, 2:6] = np.arange(2, 302).reshape(15, 1, 20, 1)
    seeds = np.zeros_like(truth)
    seeds[:, 3:5, :, 3:5], seeds[:, 0] = truth[:, 3:5, :, 3:5], 1
    truth, seeds = truth.reshape(105, 140), seeds.reshape(105, 140)
    image = np.random.default_rng(0).normal(truth > 1, 0.05)
    assert_close(segment(image, segment.marks(seeds, truth)).labels, truth)


@with_each("dtype", cases(["u1", "u8", ">i2"]) + cases(["f2", "f8"], "float ids"))
def test_seed_types(segment, dtype):
    image, seeds, _ = segment.ball()
    labels = segment(image, seeds.astype(dtype)).labels
    assert labels.dtype.kind in "iu"
    np.testing.assert_array_equal(labels, segment.plain().labels)


@with_each("wrong", cases([-2]) + cases([1.5, np.nan, np.inf], "float ids"))
def test_impossible_ids_are_named(segment, wrong):
    image, seeds, _ = segment.ball()
    seeds = seeds.astype(type(wrong))
    seeds[5, 20] = wrong
    with pytest.raises(InputError, match=f"found {wrong}"):
        segment(image, seeds)


@pytest.mark.parametrize(
    "change",
    [
        lambda image: image * 0.001,
        lambda image: image * 1000,
        lambda image: image * 1e200,
        lambda image: image + 1e9,
        lambda image: -image,
        lambda image: (image + 1100).astype(np.uint16),
        lambda image: (image - 1000).astype(np.int16),
    ],
)
@every_way()
def test_intensity_scale_changes_nothing(segment, change):
    image, seeds, _ = segment.ball(noise=15)
    assert_close(segment(change(image), seeds).labels, segment.plain(15).labels, 0.001)


@pytest.mark.parametrize(("where", "value"), [(np.s_[9, 9], 65535), (np.s_[8:40, :7], -3000)])
@every_way("robust")
def test_hot_pixels_and_padding(segment, where, value):
    # Not the paper's formulation: its weights are defined by the largest difference.
    image, seeds, _ = segment.ball(noise=15)
    image[where] = value
    assert_close(segment(image, seeds).labels, segment.plain(15).labels, 0.005)


@every_way()
def test_non_finite_pixels_are_masked(segment):
    image, seeds, truth = segment.ball()
    image[10, 10], image[25, 18], image[40:42, 20:30] = np.inf, -np.inf, np.nan
    result = segment(image, seeds)
    np.testing.assert_array_equal(result.labels == 0, ~np.isfinite(image))
    assert_close(result.labels, truth * np.isfinite(image))
    assert_valid(result)


@pytest.mark.parametrize("speck", [0, 1])
@every_way("any shape")
def test_constant_image_is_decided_by_distance(segment, speck):
    image, seeds = np.full((20, 40), 5.0), np.zeros((20, 40), int)
    image[10, 5] += speck
    seeds[:, 0], seeds[:, -1] = 1, 2
    result = segment(image, segment.marks(seeds, 1 + np.indices(seeds.shape)[1] // 20))
    assert (result.labels[:, :17] == 1).all() and (result.labels[:, 23:] == 2).all()
    assert_valid(result)


@pytest.mark.parametrize(
    ("kept", "message"),
    [(9, "no seeds.*paint|Paint a stroke"), (2, "Only label 2.*paint|paint .* background")],
)
@every_way("strokes")
def test_too_few_labels(segment, kept, message):
    image, seeds, _ = segment.ball()
    with pytest.raises(InputError, match=message):
        segment(image, seeds * (seeds == kept))


@every_way()
def test_every_pixel_seeded(segment):
    image, _, truth = segment.ball()
    result = segment(image, truth)
    np.testing.assert_array_equal(result.labels, truth)
    np.testing.assert_array_equal(result.probabilities, [truth == 1, truth == 2])
    assert_valid(result)


@pytest.mark.parametrize("size", [1, 2])
@every_way("strokes")
def test_tiny_seeds(segment, size):
    image, _, truth = segment.ball(noise=4)
    seeds = np.zeros_like(truth)
    seeds[:size, :size], seeds[24 : 24 + size, 28 : 28 + size] = 1, 2
    assert_close(segment(image, seeds).labels, truth)


@every_way("strokes", "volumes")
def test_seeds_in_one_slice(segment):
    image, seeds, truth = segment.ball((25, 25, 25))
    seeds[:12] = seeds[13:] = 0
    seeds[12, 0] = seeds[12, -1] = 1
    assert_close(segment(image, seeds).labels, truth)


@every_way("strokes")
def test_walls_and_islands(segment):
    image, seeds, truth = segment.ball()
    mask = np.ones(image.shape, bool)
    mask[2:5, 20:23] = mask[40:47, 20:27] = False
    mask[3, 21] = mask[41:46, 21:26] = True
    seeds[3, 21] = 2
    result = segment(image, seeds, mask=mask)
    expected = truth * mask
    expected[3, 21] = 2
    expected[41:46, 21:26] = 0 if "outlines" in segment.traits else 1  # or its look decides
    np.testing.assert_array_equal(result.labels[40:47, 20:27], expected[40:47, 20:27])
    np.testing.assert_array_equal(result.labels[:8, 15:30], expected[:8, 15:30])
    assert_close(result.labels, expected)
    assert_valid(result)


@every_way("strokes", "outlines", "any shape", "volumes")
def test_a_thin_wall_holds_in_a_large_image(segment):
    seeds, mask = np.zeros((600, 600), np.uint8), np.ones((600, 600), bool)
    mask[:, 301] = False
    seeds[:, 298], seeds[0, -1] = 1, 2
    labels = segment(np.random.default_rng(0).random(seeds.shape), seeds, mask=mask).labels
    assert (labels[:, :301] == 1).all() and (labels[:, 302:] == 2).all()


@every_way("strokes")
def test_very_high_beta(segment):
    image, seeds, truth = segment.ball(noise=0)
    result = segment(image, seeds, beta=1e9)
    assert_close(result.labels, truth)
    assert_valid(result)
    assert_valid(segment(segment.ball()[0], seeds, beta=1e9))


@with_each(
    "shape",
    cases([(90,)], "lines") + cases([(13, 13, 13, 13), (1, 40, 44), (40, 1, 44, 1)], "volumes"),
)
def test_any_number_of_axes(segment, shape):
    image, seeds, truth = segment.ball(shape, noise=4)
    assert_close(segment(image, seeds).labels, truth, 0.03)


@pytest.mark.parametrize("axis", [0, -1])
@every_way()
def test_rgba(segment, axis):
    image, seeds, truth = segment.ball()
    rgba = np.stack([image, 255 - image, image / 2, np.full_like(image, 255)], axis).astype("u1")
    assert_close(segment(rgba, seeds, channel_axis=axis).labels, truth)


def read_only(array, folder):
    array = array.copy()
    array.flags.writeable = False
    return array


def mapped(array, folder):
    np.save(path := folder / f"{array.dtype}.npy", array)
    return np.load(path, mmap_mode="r")


@pytest.mark.parametrize(
    "store",
    [
        lambda array, folder: array.astype(array.dtype.newbyteorder(">")),
        lambda array, folder: np.asfortranarray(array),
        lambda array, folder: array.astype(np.float16),
        lambda array, folder: array.astype(np.float32),
        lambda array, folder: da.from_array(array, chunks=20),
        lambda array, folder: zarr.array(array),
        read_only,
        mapped,
    ],
)
@every_way()
def test_any_storage_and_no_input_changes(segment, store, tmp_path):
    image, seeds, _ = segment.ball()
    stored = store(image, tmp_path), store(seeds, tmp_path)
    np.testing.assert_array_equal(segment(*stored).labels, segment.plain().labels)
    for now, before in zip(stored, segment.ball(), strict=False):
        np.testing.assert_array_equal(np.asarray(now), before)


@every_way()
def test_boolean_image(segment):
    _, seeds, truth = segment.ball()
    assert_close(segment(truth == 2, seeds).labels, truth)


@pytest.mark.parametrize("contrast", [0, 1])
@every_way("strokes", "outlines", "any shape")
def test_anisotropy_gives_the_same_physical_result(segment, contrast):
    image = contrast * ndimage.gaussian_filter(segment.ball((97, 97))[0], 2)
    seeds = np.zeros(image.shape, int)
    seeds[44:53, 44:53], seeds[:5, 44:53], seeds[44:53, :5] = 2, 1, 1
    even = segment(image, seeds).labels[::4]
    assert_close(segment(image[::4], seeds[::4], spacing=(4, 1)).labels, even, 0.06)
    if not contrast:  # with no edge to follow, the spacing decides
        assert np.mean(segment(image[::4], seeds[::4]).labels != even) > 0.08


@pytest.mark.parametrize("unit", [1, 20000, 1e-9])
@every_way()
def test_repeatable_in_any_unit(segment, unit):
    image, seeds, _ = segment.ball(noise=15)
    scaled = segment(image, seeds, spacing=(unit, unit))
    np.testing.assert_array_equal(scaled.labels, segment.plain(15).labels)
    np.testing.assert_array_equal(scaled.probabilities, segment.plain(15).probabilities)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"spacing": (1, 0)}, "2 positive numbers"),
        ({"spacing": (1, 1, 1)}, "2 positive numbers"),
        ({"channel_axis": 2}, "channel_axis=2"),
        ({"mask": np.ones((3, 3))}, "shape of the mask"),
        ({"mask": np.zeros((48, 56))}, "Nothing is left"),
        ({"beta": -1}, "beta=-1"),
        ({"betta": 1}, "no parameter 'betta'"),
    ],
)
@every_way("keywords")
def test_bad_keywords_are_named(segment, keywords, message):
    with pytest.raises(InputError, match=message):
        segment(*segment.ball()[:2], **keywords)


@every_way("keywords")
def test_forgotten_channel_axis(segment):
    image, seeds, _ = segment.ball()
    with pytest.raises(InputError, match="set channel_axis"):
        segment(np.stack([image] * 3, axis=-1), seeds)


@every_way("strokes", "outlines")
def test_a_long_stroke_beside_a_dot_of_background(segment):
    image, _, truth = segment.ball((128, 128), noise=14)
    seeds = np.zeros_like(truth)
    seeds[62:67, 40:88], seeds[8:13, 8:13] = 2, 1
    assert_close(segment(image, seeds).labels, truth)


@pytest.mark.parametrize("noise", [0, 0.03])
@every_way("strokes", "outlines", "any shape")
def test_a_thin_vessel_is_followed_to_its_end(segment, noise):
    rows, columns = np.indices((128, 128))
    vessel = np.abs(rows - 64 - 20 * np.sin(columns / 20)) <= 1.5
    seeds = 2 * (vessel & (columns < 12))
    seeds[[5, 120], 10:100] = 1
    labels = segment(np.random.default_rng(0).normal(vessel, noise), seeds).labels
    assert_close(labels, vessel + 1, 0.002)


@every_way("outlines")
def test_channels_of_pure_noise_do_no_harm(segment):
    image, _, truth = segment.ball((128, 128))
    channels = np.concatenate([[image], np.random.default_rng(1).normal(size=(9, 128, 128))])
    seeds = np.zeros_like(truth)
    seeds[64, 50:78], seeds[3, 10:100] = 2, 1
    seeds = segment.marks(seeds, truth)
    assert_close(segment(channels, seeds, channel_axis=0).labels, truth)


@every_way("keywords")
def test_results_survive_pickling(segment):
    result = segment(*segment.ball()[:2])
    copy = pickle.loads(pickle.dumps(result))
    np.testing.assert_array_equal(copy.probabilities, result.probabilities)
    np.testing.assert_array_equal(copy.uncertainty, result.uncertainty)


@every_way("slices")
def test_no_labelled_slice(segment):
    image, slices, _ = segment.ball()
    with pytest.raises(InputError, match="No slice is labelled: outline"):
        segment(image, 0 * slices)


@every_way("slices")
def test_one_labelled_slice_is_carried_on(segment):
    image, slices, truth = segment.ball((25, 25, 25))
    slices[:12] = slices[13:] = 0
    labels = segment(image, slices).labels
    assert_close(labels[11:14], truth[11:14])


@every_way("slices")
def test_filling_one_label_leaves_the_others(segment):
    image, slices, truth = segment.ball((25, 25, 25))
    slices[slices == 1] = 0
    slices[4, :3, :3], slices[13, 12, 12] = 9, 5
    labels = segment(image, slices, only=2).labels
    for other in (5, 9):
        np.testing.assert_array_equal(labels == other, slices == other)
    assert_close(labels == 2, truth == 2)


@every_way("edits")
def test_an_erased_stroke_leaves_no_trace(segment):
    image, seeds, _ = segment.ball(noise=15)
    wrong, third = seeds.copy(), seeds.copy()
    wrong[8, 10:40], third[40, 10:40] = 2, 3
    fresh = segment(image, seeds).labels
    assert_close(segment(image, wrong, earlier=[seeds]).labels, segment(image, wrong).labels, 0.002)
    assert_close(segment(image, seeds, earlier=[wrong, third]).labels, fresh, 0.001)

import numpy as np
import pytest

from seedcut import InputError, fill_slices
from seedcut.image.labelled_slices import find_labelled_slices


def balls(centres, radius, shape=(41, 44, 48)):
    places = np.indices(shape).transpose(1, 2, 3, 0)
    truth = np.zeros(shape, np.uint16)
    for label, centre in enumerate(centres, 1):
        truth[np.linalg.norm(places - centre, axis=-1) < radius] = label
    return truth


def imaged(truth, noise=0.25):
    return np.random.default_rng(0).normal(truth > 0, noise)


def every(truth, **strides):
    """Keep each n-th slice of the axes z, y and x."""
    labels = np.zeros_like(truth)
    for name, stride in strides.items():
        kept = (slice(None),) * "zyx".index(name) + (slice(2, None, stride),)
        labels[kept] = truth[kept]
    return labels


def agreement(found, truth):
    return 2 * np.sum((found == truth) & (truth > 0)) / (np.sum(found > 0) + np.sum(truth > 0))


@pytest.mark.parametrize("strides", [{"z": 6}, {"y": 2}, {"x": 5}, {"z": 9, "x": 7}])
def test_finds_the_slices_and_fills_between(strides):
    truth = balls([(20, 14, 14), (22, 29, 32)], 11) * 300
    labels = every(truth, **strides)
    drawn = find_labelled_slices(labels > 0, None)
    assert set(drawn) == {"zyx".index(name) for name in strides}
    result = fill_slices(imaged(truth), labels)
    assert agreement(result.labels, truth) > 0.96
    for axis, indices in drawn.items():
        assert set(indices % strides["zyx"[axis]]) == {2 % strides["zyx"[axis]]}
        np.testing.assert_array_equal(
            *(each.take(indices, axis) for each in (result.labels, labels))
        )
    np.testing.assert_array_equal(result.label_ids[result.probabilities.argmax(0)], result.labels)


def test_uses_the_image_and_the_shapes():
    truth = np.zeros((17, 40, 40), np.uint8)
    truth[:, 12:28, 12:28] = 1
    straight = truth.copy()
    truth[3:6, 10:30, 10:30] = 1  # a bulge that no labelled slice shows
    labels = np.zeros_like(truth)
    labels[::8] = truth[::8]
    assert agreement(fill_slices(imaged(truth, 0.05), labels).labels, truth) > 0.98
    assert agreement(straight, truth) < 0.96
    assert agreement(fill_slices(np.zeros(truth.shape), labels).labels, straight) > 0.98


def test_follows_a_branch():
    z, y, x = np.indices((37, 30, 60))
    truth = (np.hypot(y - 15, np.abs(x - 30) - z / 2) < 7).astype(np.uint8)
    assert agreement(fill_slices(imaged(truth), every(truth, z=8)).labels, truth) > 0.96


def test_hundreds_of_instances_that_appear_and_end():
    rng = np.random.default_rng(0)
    tiles = [balls([rng.uniform(5, 8, 3)], 5, (14, 14, 14)) * label for label in range(1, 301)]
    truth = np.reshape(tiles, (3, 10, 10, 14, 14, 14)).transpose(0, 3, 1, 4, 2, 5)
    truth = truth.reshape(42, 140, 140)
    result = fill_slices(imaged(truth), every(truth, z=4))
    assert len(np.unique(result.labels)) == 301
    assert agreement(result.labels, truth) > 0.93


def test_a_painted_background_stays_a_label():
    truth = balls([(20, 20, 20)], 12)
    result = fill_slices(imaged(truth), every(truth + 1, z=6), axis=0)
    assert result.label_ids.tolist() == [1, 2]
    assert agreement(result.labels - 1, truth) > 0.96


def test_one_label_alone_leaves_the_others():
    truth = balls([(20, 12, 12), (20, 31, 34)], 10)
    labels = every(truth == 1, z=6) + 2 * every(truth == 2, x=3)
    filled = fill_slices(imaged(truth), labels, only=1).labels
    np.testing.assert_array_equal(filled == 2, labels == 2)
    assert agreement(filled == 1, truth == 1) > 0.95


def test_one_slice_channels_spacing_and_nan():
    truth = balls([(20, 20, 20)], 12)[::2]
    labels = np.zeros_like(truth)
    labels[10] = truth[10]
    image = np.stack([imaged(truth, 0.1)] * 2, axis=-1)
    image[11, 20, 20] = np.nan
    filled = fill_slices(image, labels, spacing=(2, 1, 1), channel_axis=-1).labels
    assert filled[11, 20, 20] == 0
    assert agreement(filled, truth) > 0.85


@pytest.mark.parametrize(
    ("scale", "keywords", "message"),
    [
        (0, {}, "No slice is labelled"),
        (1.5, {}, "whole numbers"),
        (1, {"axis": 3}, "axis=3"),
        (1, {"only": 4}, "label 4"),
    ],
)
def test_bad_input_is_named(scale, keywords, message):
    truth = balls([(20, 20, 20)], 12)
    with pytest.raises(InputError, match=message):
        fill_slices(imaged(truth), every(truth, z=6) * scale, **keywords)


@pytest.mark.parametrize("drawn", [[19, 20], [19, 20, 21], [8, 9, 30], [20], [7, 12, 13, 22, 31]])
def test_irregular_slices_find_the_objects_ends(drawn):
    truth = balls([(20, 22, 24)], 15.5)
    labels = np.zeros_like(truth)
    labels[drawn] = truth[drawn]
    filled = fill_slices(imaged(truth, 0.15), labels).labels
    assert agreement(filled, truth) > 0.97
    assert np.count_nonzero(filled[38:]) < 10


@pytest.mark.parametrize("axis", [0, 1, 2])
@pytest.mark.parametrize("columns", [slice(15, 16), slice(5, 25)])
def test_a_straight_object_one_voxel_thin_is_filled(columns, axis):
    truth = np.zeros((31, 30, 30), np.uint8)
    truth[:, 15, columns] = 1
    labels = truth * (np.arange(31) % 5 == 0)[:, None, None]
    image = np.random.default_rng(0).normal(truth, 0.1)
    image, labels, truth = (np.moveaxis(each, 0, axis) for each in (image, labels, truth))
    np.testing.assert_array_equal(fill_slices(image, labels).labels, truth)

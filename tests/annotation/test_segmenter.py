"""The region of interest, time series, and where to paint next."""

from dataclasses import replace

import numpy as np
import pytest
from blobs import CENTRES, EndlessImage, ball, dice, discs, picture_of, strokes_round
from skimage.segmentation import find_boundaries

import seedcut
from seedcut import boxes
from seedcut.annotation import region
from seedcut.annotation.frames import segment_every_frame
from seedcut.annotation.job import Job
from seedcut.annotation.marks import Marks
from seedcut.annotation.measures import measure
from seedcut.annotation.objects import StrokeBook
from seedcut.annotation.picture import Picture
from seedcut.annotation.segmenter import RegionSegmenter
from seedcut.annotation.where_next import where_next


def job_for(image, time_axis=None, **fields):
    return Job(Picture((image,), image.shape, (1.0,) * image.ndim, time_axis), **fields)


def dots(**places):
    labels = {"background": 1, "far_background": 1, "inside": 2}
    return Marks.joined(
        Marks.of_block(boxes.box_from(at, np.add(at, 3)), np.full((3,) * len(at), labels[name]))
        for name, at in places.items()
    )


def whole_labels(outcome, shape):
    return Marks.of_block(outcome.box, outcome.labels).to_block(boxes.whole(shape))


def test_a_small_image_is_segmented_whole():
    image, seeds = discs()[0], strokes_round(CENTRES[0])
    outcome = RegionSegmenter().segment(job_for(image), Marks.read(seeds))
    np.testing.assert_array_equal(
        outcome.labels == 2, seedcut.random_walker(image, seeds).labels == 2
    )


def test_the_region_grows_until_it_holds_the_object():
    image = EndlessImage((10**5, 10**5), (5000, 7000), radius=60)
    strokes = dots(inside=(5000, 7050), background=(5000, 7066), far_background=(90_000, 10))
    first = region.region_round(strokes, boxes.whole(image.shape), (1, 1), background=1)
    assert first[1].start > 7000
    outcome = RegionSegmenter().segment(job_for(image), strokes)
    assert dice(outcome.labels, image.inside(outcome.box)) > 0.98
    assert image.inside(outcome.box).sum() == ball((200, 200), (100, 100), 60).sum()
    assert image.voxels_read < 500**2


def test_a_further_stroke_reads_nothing_more():
    image = EndlessImage((2048,) * 3, (900, 900, 900), radius=10)
    ring = strokes_round((20, 20), shape=(40, 40))[np.newaxis]
    strokes = Marks.of_block(boxes.box_from((900, 880, 880), (901, 920, 920)), ring)
    job, segmenter = job_for(image), RegionSegmenter()
    outcome = segmenter.segment(job, strokes)
    assert dice(outcome.labels, image.inside(outcome.box)) > 0.95
    read = image.voxels_read
    segmenter.segment(job, Marks.joined([strokes, dots(inside=(904, 900, 900))]))
    assert image.voxels_read == read < 64**3


def test_an_object_that_outgrows_every_region_cannot_be_accepted(monkeypatch):
    monkeypatch.setattr(region, "LARGEST_GROWN", 100**2)
    job = job_for(EndlessImage((10**4, 10**4), (5000, 5000), radius=900))
    outcome = RegionSegmenter().segment(job, dots(inside=(5000, 5890), background=(5000, 5906)))
    with pytest.raises(seedcut.InputError, match="draw a region"):
        StrokeBook().plan([outcome], job)


def test_similar_objects_are_sought_everywhere(monkeypatch):
    monkeypatch.setattr(region, "SMALL_IMAGE", 100)
    image, masks = discs()
    job, strokes = job_for(image), Marks.read(strokes_round(CENTRES[0]))
    segmenter = RegionSegmenter()
    assert boxes.size_of(segmenter.segment(job, strokes).box) < image.size
    outcome = segmenter.segment(replace(job, parameters={"find": "similar"}), strokes)
    assert dice(outcome.labels, np.any(masks, axis=0)) > 0.95


def test_what_cannot_fit_is_refused_before_it_is_read():
    image = EndlessImage((4096,) * 3, (9, 9, 9), radius=5)
    job = job_for(image, parameters={"find": "similar"})
    with pytest.raises(seedcut.InputError, match="GB"):
        RegionSegmenter().segment(job, dots(inside=(9, 9, 9), background=(9, 30, 9)))
    assert image.voxels_read == 0


def test_every_frame_follows_an_object_and_restarts_from_later_strokes():
    columns = [14, 17, 20, 60, 63]
    masks = np.stack([ball((40, 80), (20, column)) for column in columns], axis=1)
    seeds = np.zeros(masks.shape, np.uint8)
    for frame in (1, 3):
        seeds[:, frame] = strokes_round((20, columns[frame]), shape=(40, 80))
    outcomes = list(segment_every_frame(job_for(picture_of(masks), time_axis=1), Marks.read(seeds)))
    assert sorted(outcome.frame for outcome in outcomes) == list(range(5))
    assert dice(sum(whole_labels(outcome, masks.shape) for outcome in outcomes), masks) > 0.97


def track(masks, centre, noise, look=lambda mask: mask):
    seeds = np.zeros(masks.shape, np.uint8)
    seeds[0] = strokes_round(centre, shape=masks.shape[1:])
    image = np.stack([look(mask) for mask in masks]) + np.random.default_rng(0).normal(
        0, noise, masks.shape
    )
    outcomes = list(segment_every_frame(job_for(image, time_axis=0), Marks.read(seeds)))
    found = sum(whole_labels(outcome, masks.shape) for outcome in outcomes)
    return found, [outcome.frame for outcome in outcomes if outcome.lost]


@pytest.mark.parametrize("noise", [0, 0.3])
@pytest.mark.parametrize("step", [0, 15])
def test_every_frame_follows_a_fast_object_until_it_vanishes(step, noise):
    masks = np.stack([ball((40, 130), (20, 20 + step * at)) & (at < 4) for at in range(6)])
    found, lost_in = track(masks, (20, 20), noise)
    assert min(map(dice, found[:4], masks[:4])) > 0.9
    assert lost_in == [4] and not found[4:].any()


def test_a_cell_that_shows_only_its_membrane_is_followed_until_it_vanishes():
    masks = np.stack([ball((40, 110), (20, 20 + 15 * at)) & (at < 3) for at in range(5)])
    found, lost_in = track(masks, (20, 20), 0.1, look=find_boundaries)
    assert min(map(dice, found[:3], masks[:3])) > 0.8
    assert lost_in == [3] and not found[3:].any()


def test_a_track_does_not_jump_to_a_neighbour():
    own = np.stack([ball((40, 80), (20, 26 - 3 * at)) & (at < 3) for at in range(4)])
    other = np.stack([ball((40, 80), (20, 55 - 4 * at)) for at in range(4)])
    found, lost_in = track(own | other, (20, 26), 0.1)
    assert dice(found, own) > 0.95 and lost_in == [3]


@pytest.mark.parametrize("method", ["walk", "cut"])
def test_a_wall_of_accepted_objects_asks_for_background_on_the_near_side(method):
    objects, disc = np.zeros((80, 60), np.uint16), ball((80, 60), (20, 30))
    objects[40:50] = 7
    job = job_for(picture_of(disc | (objects > 0)), objects=objects, method=method)
    strokes, segmenter = dots(inside=(20, 30), far_background=(60, 30)), RegionSegmenter()
    with pytest.raises(seedcut.InputError, match="background on its side"):
        segmenter.segment(job, strokes)
    outcome = segmenter.segment(job, Marks.joined([strokes, dots(background=(3, 3))]))
    assert dice(outcome.labels, disc) > 0.9
    with pytest.raises(seedcut.InputError, match=r"lies on object 7.*Reopen"):
        segmenter.segment(job, dots(inside=(42, 30), background=(60, 30)))


def test_an_object_enclosed_by_accepted_ones_fills_its_gap():
    disc = ball((60, 60), (30, 30))
    objects = np.uint16(7) * (ball((60, 60), (30, 30), 16) & ~disc)
    job = job_for(picture_of(disc), objects=objects)
    outcome = RegionSegmenter().segment(job, dots(inside=(30, 30), background=(3, 3)))
    np.testing.assert_array_equal(outcome.labels == 2, disc)


def test_the_preview_lands_on_the_new_stroke_in_its_frame():
    image, seeds = np.stack([discs()[0]] * 2, axis=1), np.zeros((64, 2, 96), np.uint8)
    seeds[:, 1] = strokes_round(CENTRES[0])
    job, segmenter, sketch = job_for(image, time_axis=1), RegionSegmenter(), np.zeros_like(seeds)
    segmenter.segment(job, Marks.read(seeds), frame=1)
    seeds[40:44, 1, 46:50] = 2
    segmenter.segment(job, Marks.read(seeds), frame=1, preview=sketch.__setitem__)
    assert (sketch[39:45, 1, 45:51] == 2).all() and not sketch[:, 0].any()


def test_objects_are_measured_across_blocks_and_frames():
    labels = np.random.default_rng(0).choice(np.uint16([0, 3, 300]), (2, 140, 135))
    for one in (found := measure(labels, time_axis=0)):
        voxels = np.argwhere(labels[one.frame] == one.id)
        assert one.voxels == len(voxels)
        np.testing.assert_allclose(one.centre, (one.frame, *voxels.mean(axis=0)))
    assert [(one.id, one.frame) for one in found] == [(3, 0), (3, 1), (300, 0), (300, 1)]


@pytest.mark.parametrize("axis", range(3))
def test_where_next_prefers_a_patch_of_doubt_to_an_outline(axis):
    shape = (40, 40, 40)
    uncertainty = (ball(shape, (20,) * 3, 16) & ~ball(shape, (20,) * 3, 15)).astype(np.float32)
    np.moveaxis(uncertainty, axis, 0)[23:28, 10:26, 14:30] = 0.9
    suggestion = where_next(uncertainty, (1, 1, 1))
    assert suggestion.axis == axis and 23 <= suggestion.voxel[axis] < 28
    assert uncertainty[suggestion.voxel] > 0
    seen = [(axis, suggestion.voxel[axis])]
    assert where_next(uncertainty, (1, 1, 1), seen) != suggestion


def test_a_box_too_large_for_memory_is_refused_before_it_is_read():
    shape = (10_000,) * 3
    job = Job(Picture((np.broadcast_to(np.uint8(0), (*shape, 3)),), shape, (1.0,) * 3))
    assert job.fits(boxes.whole((20,) * 3), n_labels=2)
    with pytest.raises(seedcut.InputError, match="10000 × 10000 × 10000 voxels at once"):
        job.check_memory(boxes.whole(shape), n_labels=2)

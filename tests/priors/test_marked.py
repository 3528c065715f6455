"""Each kind of evidence mends a case that goes wrong without it."""

from unittest.mock import patch

import numpy as np
import pytest
from blobs import dice
from scipy import ndimage

from seedcut import graph_cut, random_walker
from seedcut.image.coarse import Coarse
from seedcut.image.scene import check_scene
from seedcut.image.strokes import check_strokes
from seedcut.priors import appearance, marked, surround
from seedcut.priors.coarse_strokes import CoarseStrokes

ROWS, COLUMNS = np.indices((140, 140))
RADIUS = np.hypot(ROWS - 70, COLUMNS - 70)


def noisy(image, noise):
    return np.random.default_rng(0).normal(ndimage.gaussian_filter(image * 1.0, 1), noise)


def dark_wall():
    """A wall round a bright cavity, which looks like what lies outside it."""
    seeds = np.select([abs(RADIUS - 62) < 1, abs(RADIUS - 30) < 1, abs(RADIUS - 20) < 1], [1, 2, 3])
    return noisy(RADIUS < 25, 0.1), seeds, abs(RADIUS - 30) < 5


def slenderness(seeds):
    scene = check_scene(np.zeros(seeds.shape))
    strokes, coarse = check_strokes(seeds, scene), Coarse.of(scene, (1, 1))
    seen = CoarseStrokes.of(coarse, scene.steps, strokes.voxels, strokes.voxel_numbers)
    return seen.slenderness(coarse)


def test_a_slender_stroke_keeps_a_wall_thin():
    image, seeds, wall = dark_wall()
    with patch.dict(marked.WEIGHTS, {"slender strokes": 0}):
        without = dice(random_walker(image, seeds).labels == 2, wall)
    assert dice(random_walker(image, seeds).labels == 2, wall) > without + 0.1


def test_a_label_that_looks_like_another_is_held_back():
    # Two discs of one grey, in a darker background that they fade into.
    first, second = (np.hypot(ROWS - 70, COLUMNS - x) for x in (40, 100))
    seeds = np.select([ROWS == 3, ROWS == 136, first < 5, second < 5], [1, 1, 2, 3])
    image = noisy(ndimage.gaussian_filter((np.minimum(first, second) < 18) * 1.0, 5), 0.25)
    with patch.dict(marked.WEIGHTS, {"distinct looks": 0}):
        without = dice(random_walker(image, seeds).labels == 2, first < 18)
    assert dice(random_walker(image, seeds).labels == 2, first < 18) > without + 0.02


def test_slenderness_is_a_strokes_spread_over_its_room():
    seeds = np.select([abs(RADIUS - 60) < 0.6, abs(RADIUS - 45) < 0.6], [1, 2])
    # A ring's spread is its radius, 45, which is three times its room; the outer is background.
    assert slenderness(seeds)[1] == pytest.approx(1 - 45**6 / (45**6 + 60**6), abs=0.01)
    assert slenderness(np.where(RADIUS < 8, 2, seeds == 1)).max() == 0


def test_many_dots_of_one_label_are_not_slender():
    seeds = np.zeros((140, 140), int)
    seeds[::20], seeds[30:120:20, 30:120:20] = 1, 2
    assert slenderness(seeds)[1] == 0


def test_a_twin_that_no_stroke_touches_is_left_out():
    first, twin = np.hypot(ROWS - 70, COLUMNS - 48) < 18, np.hypot(ROWS - 70, COLUMNS - 79) < 8
    seeds = np.select([(ROWS == 3) | (ROWS == 136), first & (ROWS == 70)], [1, 2])
    image = noisy(first | twin, 0.1)
    with patch.dict(marked.WEIGHTS, {"loose pieces": 0}):
        assert (random_walker(image, seeds).labels[twin] == 2).mean() > 0.2
    found = random_walker(image, seeds).labels == 2
    assert not found[twin].any() and dice(found, first) > 0.95


def bar(noise):
    """A long stroke in a thin bright object, and a dot of background to one side of it."""
    inside = np.hypot((ROWS - 70) / 11, (COLUMNS - 70) / 50) < 1
    seeds = np.zeros(inside.shape, int)
    seeds[20:24, 70:74], seeds[69:72, 30:110] = 1, 2
    return noisy(inside, noise), seeds, inside


@pytest.mark.parametrize("noise", [0.1, 0.25, 0.4])
@pytest.mark.parametrize("method", [random_walker, graph_cut])
def test_a_dot_of_background_holds_a_long_stroke_back(method, noise):
    image, seeds, inside = bar(noise)
    assert dice(method(image, seeds).labels == 2, inside) > 0.92


def test_an_object_that_looks_like_the_border_is_not_painted_there():
    # Air in a lung, and air round the body.
    seeds = np.select([abs(RADIUS - 40) < 1, RADIUS < 3], [1, 2])
    labels = random_walker(noisy(abs(RADIUS - 40) < 18, 0.1), seeds).labels
    assert dice(labels == 2, RADIUS < 22) > 0.95


def test_noise_does_not_swell_a_thin_object():
    image, seeds, inside = bar(0.4)
    seeds[[0, -1]] = seeds[:, [0, -1]] = 1
    with patch.object(appearance, "_NOISY", (8, 9)):
        without = dice(random_walker(image, seeds).labels == 2, inside)
    assert dice(random_walker(image, seeds).labels == 2, inside) > without + 0.1


def test_a_ringed_object_is_not_the_background_although_its_look_leaks_round_the_ring():
    # A duct through a slab joins the air on both sides; the ring is painted in the slab.
    z, y, x = np.indices((40, 40, 40))
    radius = np.hypot(y - 20, x - 20)
    image = noisy((abs(z - 20) < 8) & (radius > 5), 0.05)
    seeds = np.select([abs(radius - 12) < 1, radius < 2], [1, 2]) * (z == 20)
    scene = check_scene(image)
    strokes, coarse = check_strokes(seeds, scene), Coarse.of(scene, (1, 1, 1))
    seen = CoarseStrokes.of(coarse, scene.steps, strokes.voxels, strokes.voxel_numbers)
    assert surround.with_surround(coarse, seen) is seen
    with patch.object(surround, "_is_a_dot_outside", return_value=True):
        assert surround.with_surround(coarse, seen) is not seen

import numpy as np

from seedcut.image.scene import check_scene
from seedcut.image.strokes import check_strokes
from seedcut.priors.shape.blanks import find_blanks


def blanks_of(image):
    seeds = np.zeros(image.shape, np.uint8)
    seeds[2, 2], seeds[20, 20] = 1, 2
    scene = check_scene(image)
    return find_blanks(scene, check_strokes(seeds, scene), number=2, size=400)


def noise():
    return np.random.default_rng(0).random((40, 40))


def test_a_filled_band_is_blank_and_a_small_patch_is_not():
    image = noise()
    image[:, 25:31] = image[10:14, 10:14] = 0.5
    expected = np.zeros(image.shape, bool)
    expected[:, 25:31] = True
    np.testing.assert_array_equal(blanks_of(image), expected)


def test_a_flat_value_under_a_stroke_is_known_everywhere():
    image = noise()
    image[:8] = image[30:] = 0
    assert blanks_of(image) is None


def test_a_drawing_has_no_blanks():
    image = noise()
    image[15:25, 15:25], image[30:] = 1, 0
    assert blanks_of(image) is None

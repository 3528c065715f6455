import numpy as np

from seedcut.priors.shape.outline import Outline
from seedcut.priors.shape.trust import trust_in
from seedcut.priors.shape.window import Window


def test_before_any_fit_a_thick_far_part_is_doubted_and_a_thin_one_is_not():
    inside = np.zeros((100, 100), np.float32)
    inside[5:35, 10:90] = inside[35:95, 15:35] = inside[35:95, 80:83] = 1
    window = Window.around(inside > 0, np.ones(2))
    stroke = np.array([(20.0, column) for column in range(15, 85)])
    seen, no_fit = np.ones(inside.shape, bool), np.zeros_like(inside)
    marked, dotted, unmarked = (
        trust_in(window, inside, seen, no_fit, seeds) for seeds in (stroke, stroke[:1], stroke[:0])
    )
    kept = marked / unmarked
    assert kept[80, 25] < 0.1
    assert min(kept[80, 81], kept[15, 50]) > 0.9
    np.testing.assert_array_equal(dotted, unmarked)


def test_a_lone_dab_counts_for_more_than_its_voxels():
    inside = np.ones((20, 200), np.float32)
    stroke, dab = [(10.5, column) for column in range(98)], [(10.5, 190), (10.5, 191)]
    outline = Outline(inside, (1.0, 1.0), seeds=(np.zeros((0, 2)), np.array(stroke + dab)))
    points, _, weights = outline.samples
    is_seed = points[:, 0] == 10.5
    assert weights[is_seed & (points[:, 1] > 150)].sum() > 0.2 * weights[is_seed].sum()

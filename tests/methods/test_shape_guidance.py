import tracemalloc
from itertools import cycle

import numpy as np
import pytest
from drawn_shapes import draw, examples, overlap

from seedcut import InputError, ShapeModel, graph_cut, random_walker
from seedcut.image.scene import check_scene
from seedcut.image.strokes import check_strokes
from seedcut.methods.shape_guidance import iterate
from seedcut.parameters.shape import ShapeParameters
from seedcut.priors.beliefs import Beliefs
from seedcut.priors.shape.window import object_blocks

either_method = pytest.mark.parametrize("method", [graph_cut, random_walker])


@pytest.fixture(scope="module")
def crosses():
    return ShapeModel.fit(examples("cross"))


@pytest.fixture(scope="module")
def ells():
    return ShapeModel.fit(examples("ell"))


def noisy(mask):
    return mask + np.random.default_rng(0).normal(0, 0.1, mask.shape)


def framed(inside):
    seeds = 2 * inside.astype(np.uint8)
    seeds[[0, -1]] = seeds[:, [0, -1]] = 1
    return seeds


def hidden_cross(blank=False):
    """A cross whose right arm is behind something that looks like the background."""
    truth = draw("cross", radius=34, angle=15)
    visible = np.arange(96) < 62
    image = noisy(truth & visible)
    if blank:
        image[:, 62:90] = 0
    seeds = framed(draw("cross", 0.06, radius=26, angle=15) & visible)
    seeds[:, 62:90] = 0
    return image, seeds, truth


@either_method
@pytest.mark.parametrize("blank", [False, True])
def test_a_hidden_arm_is_recovered(method, crosses, blank):
    image, seeds, truth = hidden_cross(blank)
    assert overlap(method(image, seeds).labels == 2, truth) < 0.92
    result = method(image, seeds, shape_model=crosses)
    assert overlap(result.labels == 2, truth) > 0.96
    assert overlap(result.shape_prior > 0.5, truth) > 0.94
    np.testing.assert_array_equal(result.probabilities.argmax(axis=0) + 1, result.labels)


@either_method
def test_a_leak_through_a_missing_edge_is_stopped(method, crosses):
    truth = draw("cross", radius=34)
    clutter = np.hypot(*(np.indices(truth.shape) - 24)) < 19
    image, seeds = noisy(truth | clutter), framed(draw("cross", 0.06, radius=26))
    assert ((method(image, seeds).labels == 2) & ~truth).sum() > 250
    assert overlap(method(image, seeds, shape_model=crosses).labels == 2, truth) > 0.96


@either_method
@pytest.mark.parametrize("blank", [False, True])
def test_a_large_object_is_fitted_in_blocks_and_outlined_to_the_pixel(method, crosses, blank):
    truth = draw("cross", size=(1000, 1000), radius=440, angle=15)
    assert truth.sum() > 5 * object_blocks(2)
    visible = np.arange(1000) < 700
    image = noisy(truth & visible)
    if blank:
        image[:, 700:] = 0
    seeds = framed(draw("cross", 0.06, size=(1000, 1000), radius=340, angle=15)) * visible
    result = method(image, seeds, shape_model=crosses)
    assert overlap(truth & visible, truth) < 0.94
    assert overlap(result.labels == 2, truth) > 0.97
    assert overlap(result.shape_prior > 0.5, truth) > 0.94
    assert overlap(result.labels[:, :650] == 2, truth[:, :650]) > 0.998
    np.testing.assert_array_equal(result.labels[seeds > 0], seeds[seeds > 0])
    np.testing.assert_array_equal(result.probabilities.argmax(axis=0) + 1, result.labels)


@pytest.mark.parametrize("max_memory", [None, "20MB"])
def test_a_thin_stack_keeps_its_third_axis_when_it_is_shrunk(max_memory):
    truth = np.stack([draw("cross", size=(400, 400), radius=170)] * 2)
    assert truth.sum() > 5 * object_blocks(3)
    model = ShapeModel.fit([truth[:, ::8, ::8]], spacing=(1, 8, 8))
    seeds = np.stack([framed(draw("cross", 0.06, size=(400, 400), radius=130))] * 2)
    result = graph_cut(noisy(truth), seeds, shape_model=model, max_memory=max_memory)
    assert result.blockwise == bool(max_memory)
    assert overlap(result.labels == 2, truth) > 0.97


def test_a_long_signal_is_fitted_in_few_blocks():
    pulses = np.repeat([0, 1, 0, 1, 0], [2, 4, 2, 2, 2])
    truth = np.repeat(pulses, 4000)
    seeds = np.zeros(len(truth), np.uint8)
    seeds[:500], seeds[-500:], seeds[14_000:18_000], seeds[35_000:37_000] = 1, 1, 2, 2
    model = ShapeModel.fit([np.repeat(pulses, 10)])
    tracemalloc.start()
    result = graph_cut(noisy(truth), seeds, shape_model=model)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert overlap(result.labels == 2, truth > 0) > 0.99
    assert peak < 200e6


def test_one_model_of_several_families_picks_the_right_one():
    model = ShapeModel.fit([mask for name in ("ring", "ell", "cross") for mask in examples(name)])
    image, seeds, truth = hidden_cross()
    assert overlap(graph_cut(image, seeds, shape_model=model).labels == 2, truth) > 0.95


def test_a_volume_is_completed_across_lost_slices():
    def dumbbell(radius, step=1):
        z, y, x = np.ogrid[-24:24:step, -14:14, -14:14]
        bar = (np.hypot(y, x) < radius / 2) & (abs(z) < 14)
        return bar | ((abs(z) - 13) ** 2 + y**2 + x**2 < radius**2)

    model = ShapeModel.fit([dumbbell(radius) for radius in (7, 8, 9)])
    truth = dumbbell(8.5, step=2)
    image, seeds = noisy(truth), framed(dumbbell(3, step=2))
    image[14:19], seeds[14:19] = 0, 0
    plain, guided = (
        graph_cut(image, seeds, spacing=(2, 1, 1), shape_model=each) for each in (None, model)
    )
    assert overlap(plain.labels == 2, truth) < 0.9
    assert overlap(guided.labels == 2, truth) > 0.95


@either_method
def test_each_label_follows_its_own_model(method, crosses, ells):
    cross_image, cross_seeds, cross = hidden_cross()
    ell = draw("ell", radius=34)
    ell_seeds = framed(draw("ell", 0.08, radius=26) & ell)
    image = np.hstack([cross_image, noisy(ell)])
    seeds = np.hstack([np.array([0, 1, 40])[cross_seeds], np.array([0, 1, 7])[ell_seeds]])
    for models in (crosses, {40: crosses, 7: ells}):  # a lone model is for the highest id
        result = method(image, seeds, shape_model=models)
        assert overlap(result.labels[:, :96] == 40, cross) > 0.96
        assert overlap(result.labels[:, 96:] == 7, ell) > 0.96
    assert set(result.shape_fit) == {7, 40}


def test_the_fit_tells_a_wrong_model(crosses):
    truth = draw("cross", radius=34)
    image, seeds = noisy(truth), framed(draw("cross", 0.06, radius=26))
    right = graph_cut(image, seeds, shape_model=crosses)
    wrong = graph_cut(image, seeds, shape_model=ShapeModel.fit(examples("ring")))
    assert right.shape_fit[2] > 0.95 > 0.8 > wrong.shape_fit[2]
    np.testing.assert_array_equal(wrong.labels[seeds > 0], seeds[seeds > 0])


def test_mu_zero_is_the_cut_without_shape(crosses):
    image, seeds, _ = hidden_cross(blank=True)
    np.testing.assert_array_equal(
        graph_cut(image, seeds, shape_model=crosses, mu=0).labels, graph_cut(image, seeds).labels
    )


def test_the_walk_follows_a_shape_as_far_as_mu_says(crosses):
    image, seeds, truth = hidden_cross()
    ignored, followed = (
        overlap(random_walker(image, seeds, shape_model=crosses, **given).labels == 2, truth)
        for given in ({"mu": 0}, {})
    )
    assert ignored + 0.03 < followed


@either_method
def test_max_iterations_caps_the_rounds(method, crosses):
    image, seeds, _ = hidden_cross()
    assert method(image, seeds, shape_model=crosses).stop_reason == "converged"
    assert (
        method(image, seeds, shape_model=crosses, max_iterations=1).stop_reason == "iteration cap"
    )


@either_method
def test_mirroring_is_optional(method, ells):
    truth = draw("ell", radius=34)
    image, seeds = noisy(truth)[:, ::-1], framed(draw("ell", 0.08, radius=26) & truth)[:, ::-1]
    fits = [method(image, seeds, shape_model=ells, mirror=m).shape_fit[2] for m in (False, True)]
    assert fits[0] < 0.93 < 0.95 < fits[1]


@either_method
def test_a_shape_reaches_across_a_gap_in_the_mask(method, crosses):
    truth = draw("cross", radius=34)
    image, seeds = noisy(truth), framed(draw("cross", 0.06, radius=26))
    image[:, 64:68], seeds[:, 64:] = np.nan, 0
    labels = method(image[np.newaxis], seeds[np.newaxis], shape_model=crosses).labels[0]
    assert not labels[:, 64:68].any()
    assert overlap(labels[:, 68:] == 2, truth[:, 68:]) > 0.85


@pytest.mark.parametrize(
    ("edges", "reason"),
    [([4, 4], "converged"), ([4, 6], "cycle"), ([2, 3, 4, 6, 7, 8], "iteration cap")],
)
def test_the_iteration_says_why_it_stopped(edges, reason):
    def split_at(edge):
        return np.uint8(1) + (np.arange(10) >= edge)

    scene = check_scene(np.arange(10.0))
    strokes = check_strokes([1, *[0] * 8, 2], scene)
    start = Beliefs(np.stack([split_at(5) == 1, split_at(5) == 2]).astype(np.float32), 1)
    answers = cycle(map(split_at, edges))
    parameters = ShapeParameters(max_iterations=5)
    outcome = iterate(scene, strokes, parameters, {}, start, lambda *_: next(answers))
    assert outcome.stop_reason == reason


@either_method
def test_models_that_do_not_suit_the_job_are_refused(method, crosses):
    image, seeds, _ = hidden_cross()
    with pytest.raises(InputError, match="2-D but the image is 3-D"):
        method(np.stack([image] * 2), np.stack([seeds] * 2), shape_model=crosses)
    with pytest.raises(InputError, match="label 9, which is not painted"):
        method(image, seeds, shape_model={9: crosses})
    with pytest.raises(InputError, match="not str"):
        method(image, seeds, shape_model="model.zip")


def test_a_shape_cannot_be_asked_to_find_similar_objects(crosses):
    image, seeds, _ = hidden_cross()
    with pytest.raises(InputError, match="one object per label"):
        random_walker(image, seeds, shape_model=crosses, find="similar")


def test_a_shape_joins_given_priors_without_seeds(crosses):
    image, _, truth = hidden_cross()
    priors = np.stack([image < 0.5, image >= 0.5])
    assert overlap(random_walker(image, None, priors=priors).labels == 2, truth) < 0.92
    guided = random_walker(image, None, priors=priors, shape_model=crosses)
    assert overlap(guided.labels == 2, truth) > 0.96

from pathlib import Path

import numpy as np
import pytest
from blobs import dice
from direct_walk import direct_walk
from scipy import ndimage
from skimage import data

from seedcut import Cancelled, InputError, IntensityModel, random_walker


def discs(seed=0, noise=12):
    """Nine discs; strokes on the first and on the background."""
    rows, columns = np.indices((90, 90)) % 30
    truth = np.hypot(rows - 15, columns - 15) < 8
    seeds = np.zeros(truth.shape, np.uint8)
    seeds[14:17, 11:20], seeds[29:31, :60], seeds[:60, 29:31] = 2, 1, 1
    return np.random.default_rng(seed).normal(60 + 80 * truth, noise), seeds, truth


def test_marked_outlines_one_disc_and_similar_finds_all():
    image, seeds, truth = discs()
    first = ndimage.label(truth)[0] == 1
    assert dice(random_walker(image, seeds).labels == 2, first) > 0.97
    assert dice(random_walker(image, seeds, find="similar").labels == 2, truth) > 0.97
    assert dice(random_walker(image, seeds, find="similar", gamma=0).labels == 2, truth) < 0.4


def test_similar_tells_textures_of_equal_brightness_apart():
    rng, (rows, columns) = np.random.default_rng(0), np.indices((256, 256)) % 128
    truth = np.hypot(rows - 64, columns - 64) < 42
    fine, broad = (ndimage.gaussian_filter(rng.normal(size=truth.shape), s) for s in (0.8, 1.6))
    image = np.where(truth, broad / broad.std(), fine / fine.std())
    seeds = np.zeros(truth.shape, np.uint8)
    seeds[62:66, 35:95], seeds[126:130] = 2, 1
    assert dice(random_walker(image, seeds, find="similar").labels == 2, truth) > 0.8


def test_similar_with_many_labels():
    truth = np.tile(np.repeat(np.arange(1, 13), 8), (20, 2))
    seeds = np.zeros_like(truth)
    seeds[8:12, 4:96:8] = truth[8:12, 4:96:8]
    image = np.random.default_rng(0).normal(truth * 5 % 12, 0.02)
    result = random_walker(image, seeds, find="similar", gamma=1)
    assert np.mean(result.labels == truth) > 0.97
    assert np.mean(result.probabilities.argmax(axis=0) + 1 == result.labels) > 0.999


@pytest.mark.parametrize("given", [{}, {"beta": 90.0, "gamma": 0.5, "sigma": 400.0}])
def test_the_papers_equations_written_out(given):
    beta, gamma, sigma = ({"beta": 500, "gamma": 0.01, "sigma": 100} | given).values()
    image = data.coins()[20:100, 20:130].astype(float)
    image = np.round((image - image.min()) / np.ptp(image) * 255)
    seeds = np.zeros(image.shape, int)
    seeds[30:36, 20:30], seeds[70:73], seeds[34:38, 76:84] = 1, 2, 3
    steps = [np.diff(image, axis=axis) for axis in (0, 1)]
    rho = max(np.abs(step).max() for step in steps)
    weights = [np.exp(-beta * (step / rho) ** 2) + 1e-6 for step in steps]
    priors = []
    for label in (1, 2, 3):
        kernel = np.exp(-(np.subtract.outer(np.arange(256), image[seeds == label]) ** 2) / sigma)
        priors.append(gamma * (kernel.sum(axis=1) / kernel.sum())[image.astype(int)])

    result = random_walker(image, seeds, formulation="paper", **given)

    exact = direct_walk(weights, seeds, 3, np.array(priors))
    np.testing.assert_allclose(result.probabilities, exact, atol=1e-3)


def test_the_parameters_used_repeat_the_run():
    image, seeds, _ = discs()
    first = random_walker(image, seeds, beta=4)
    assert first.parameters["beta"] == 4 and first.parameters["gamma"] > 0
    again = random_walker(image, seeds, **first.parameters)
    np.testing.assert_array_equal(again.probabilities, first.probabilities)


def test_swapping_axes_or_labels_changes_nothing():
    image, seeds, _ = discs(noise=30)
    image, seeds = image[:70], seeds[:70]
    plain = random_walker(image, seeds, spacing=(2, 1)).probabilities
    turned = random_walker(image.T, seeds.T, spacing=(1, 2)).probabilities
    swapped = random_walker(image, np.choose(seeds, [0, 2, 1]), spacing=(2, 1)).probabilities
    np.testing.assert_allclose(turned.transpose(0, 2, 1), plain, atol=0.01)
    np.testing.assert_allclose(swapped[::-1], plain, atol=0.01)


def cells():
    """Cells of one brightness between thin bright membranes, with a dot in each."""
    rng = np.random.default_rng(1)
    centres = (np.indices((3, 3)).reshape(2, -1).T * 40 + rng.uniform(6, 34, (9, 2))).astype(int)
    places = np.indices((120, 120)).transpose(1, 2, 0)[:, :, np.newaxis]
    scales = rng.uniform(0.6, 1.4, 9)
    truth = (np.linalg.norm(places - centres, axis=-1) * scales).argmin(axis=-1) + 1
    membranes = ndimage.gaussian_filter(1.0 * (ndimage.morphological_gradient(truth, 2) > 0), 1)
    seeds = np.zeros_like(truth)
    seeds[tuple(centres.T)] = truth[tuple(centres.T)]
    return membranes + rng.normal(0, 0.15, truth.shape), seeds, truth, membranes


@pytest.mark.parametrize(("edges", "sign"), [("bright-line", 1), ("dark-line", -1)])
def test_line_edges_follow_membranes(edges, sign):
    image, seeds, truth, _ = cells()
    as_steps = np.mean(random_walker(sign * image, seeds).labels != truth)
    as_lines = np.mean(random_walker(sign * image, seeds, edges=edges).labels != truth)
    assert as_lines < 0.04 < as_steps


def test_a_boundary_map_replaces_the_images_edges():
    _, seeds, truth, membranes = cells()
    noise = np.random.default_rng(0).random(truth.shape)
    assert np.mean(random_walker(noise, seeds).labels != truth) > 0.1
    assert np.mean(random_walker(noise, seeds, boundaries=membranes).labels != truth) < 0.04


def test_prior_maps_need_no_seeds_and_mend_their_noise():
    image, _, truth = discs()
    guess = truth ^ (np.random.default_rng(1).random(truth.shape) < 0.2)
    maps = np.stack([~guess, guess])
    assert dice(guess, truth) < 0.7
    assert dice(random_walker(image, None, priors=maps).labels == 2, truth) > 0.95
    named = random_walker(image, None, priors={40: 255 * maps[1], 7: 255 * maps[0]})
    assert dice(named.labels == 40, truth) > 0.95


def test_overwhelming_priors_are_the_answer():
    maps = np.random.default_rng(0).uniform(0.1, 1, (3, 9, 11))
    result = random_walker(maps[0], None, priors=maps, gamma=1e7)
    np.testing.assert_allclose(result.probabilities, maps / maps.sum(axis=0), atol=1e-3)


def test_a_seed_overrules_the_priors():
    image, _, truth = discs()
    seeds = np.zeros(truth.shape, np.uint8)
    seeds[42:49, 42:49] = 1
    labels = random_walker(image, seeds, priors=np.stack([~truth, truth])).labels
    assert (labels[42:49, 42:49] == 1).all() and labels[15, 20] == 2


@pytest.mark.parametrize(
    ("priors", "message"),
    [
        (np.ones((2, 5, 5)), "one map of shape"),
        (-np.ones((2, 90, 90)), "negative"),
        (np.full((2, 90, 90), np.nan), "NaN"),
        (np.ones((1, 90, 90)), "1 prior maps"),
        ({0: np.ones((90, 90)), 1: np.ones((90, 90))}, "label id 0"),
    ],
)
def test_bad_priors_are_named(priors, message):
    with pytest.raises(InputError, match=message):
        random_walker(*discs()[:2], priors=priors)


@pytest.mark.parametrize("formulation", ["adaptive", "paper"])
@pytest.mark.parametrize("channel_axis", [None, -1])
def test_an_intensity_model_segments_new_images(tmp_path, formulation, channel_axis):
    images = [discs(seed)[0] for seed in range(3)]
    if channel_axis:
        images = [np.stack([image, discs(9)[0]], axis=-1) for image in images]
    truth = discs()[2]
    labels = [np.where(truth, 300, 5)] * 2
    IntensityModel.fit(images[:2], labels, channel_axis=channel_axis).save(tmp_path / "model")
    keywords = {"priors": IntensityModel.load(tmp_path / "model"), "channel_axis": channel_axis}
    found = random_walker(images[2], None, formulation=formulation, **keywords).labels
    assert dice(found == 300, truth) > 0.95
    # Intensities are absolute: an image of background alone holds no object.
    assert (random_walker(images[2][:6], None, **keywords).labels == 5).all()


def test_the_first_intensity_model_format_opens():
    image, _, truth = discs(seed=5)
    model = IntensityModel.load(Path(__file__).with_name("intensity-format-1.model"))
    assert dice(random_walker(image, None, priors=model).labels == 2, truth) > 0.95


def test_bad_models_are_named():
    image, _, truth = discs()
    with pytest.raises(InputError, match="at least two labels"):
        IntensityModel.fit(image, truth)
    with pytest.raises(InputError, match="one label image per image"):
        IntensityModel.fit([image], [])
    model = IntensityModel.fit(image, truth + 1)
    with pytest.raises(InputError, match="fitted to 1 channel"):
        random_walker(np.stack([image, image]), None, channel_axis=0, priors=model)


def test_progress_rises_to_one_and_can_cancel():
    image, seeds, _ = discs()
    reports = []
    random_walker(image, seeds, progress=reports.append)
    assert reports == sorted(reports) and reports[-1] == pytest.approx(1) and len(reports) > 5

    def cancel(fraction):
        if fraction > 0.5:
            raise Cancelled

    with pytest.raises(Cancelled):
        random_walker(image, seeds, progress=cancel)

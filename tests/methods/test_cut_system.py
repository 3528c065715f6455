from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from seedcut.image.capacities import cut_capacities
from seedcut.image.edges import edge_ends
from seedcut.image.scene import check_scene
from seedcut.image.strokes import check_strokes
from seedcut.methods.cut_system import CutSystem
from seedcut.parameters.cut import CutParameters
from seedcut.priors.beliefs import Beliefs
from seedcut.priors.regions import Regions
from seedcut.progress import stage


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("neighbourhood", ["face", "full"])
@pytest.mark.parametrize("n_labels", [2, 3])
def test_no_expansion_lowers_the_posters_energy(n_labels, neighbourhood, seed):
    """With two labels that is the least energy of all."""
    rng = np.random.default_rng(seed)
    shape = (3, 3)
    scene = check_scene(rng.random(shape), spacing=(2, 1))
    seeds = np.zeros(shape, int)
    seeds.flat[rng.choice(9, n_labels, replace=False)] = np.arange(1, n_labels + 1)
    strokes = check_strokes(seeds, scene)
    numbers = np.where(seeds > 0, seeds, rng.integers(1, n_labels + 1, shape)).astype(np.uint8)
    start = Beliefs(rng.random((n_labels, *shape), np.float32), 1)
    looks = rng.random((n_labels, 4), np.float32)
    regions = Regions(start, numbers > 0, rng.integers(0, 4, shape, np.uint16), looks)
    parameters = CutParameters(lam=1.5, neighbourhood=neighbourhood)
    scores = np.stack([regions.score(number) for number in range(1, n_labels + 1)])
    edges = list(zip(*cut_capacities(scene, parameters), strict=True))

    def energy(labels):
        total = -np.take_along_axis(scores, labels[np.newaxis] - 1, axis=0).sum()
        for offset, capacity in edges:
            here, there = edge_ends(offset)
            total += capacity[labels[here] != labels[there]].sum()
        return total

    solve = CutSystem.of(scene, parameters).rounds(strokes)
    numbers = solve(replace(regions, looks=-3 * looks), numbers, stage(None))  # must leave no trace
    for _ in range(6):
        numbers = solve(regions, numbers, stage(None))

    assert (numbers == seeds)[seeds > 0].all()
    moves = np.array(list(product([False, True], repeat=9))).reshape(-1, *shape)
    moves = moves[~moves[:, seeds > 0].any(axis=1)]
    best = min(energy(np.where(move, n + 1, numbers)) for n in range(n_labels) for move in moves)
    assert energy(numbers) == pytest.approx(best, abs=1e-4)


@pytest.mark.parametrize(("lam", "reach"), [(0.5, 60), (400, 72)])
def test_a_label_crosses_voxels_that_oppose_it_only_for_a_better_edge(lam, reach):
    image = np.zeros((5, 120))
    image[:, 72:], image[:, 110:] = 1, 2
    image += np.random.default_rng(0).normal(0, 0.01, image.shape)
    numbers = np.tile(np.digitize(np.arange(120), [60, 110]).astype(np.uint8) + 1, (5, 1))
    scene = check_scene(image)
    seeds = numbers * np.isin(np.arange(120), [0, 100, 119])
    start = Beliefs(np.float32([numbers == number for number in (1, 2, 3)]), 1)
    regions = Regions(start, numbers > 0, np.zeros(image.shape, np.uint16), np.zeros((3, 1), "f4"))
    solve = CutSystem.of(scene, CutParameters(lam=lam)).rounds(check_strokes(seeds, scene))
    widths = (solve(regions, numbers, stage(None)) == 1).sum(axis=1)
    np.testing.assert_allclose(widths, reach, atol=1)

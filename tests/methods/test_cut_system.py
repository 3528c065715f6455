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
    regions = Regions.starting_from(scene, strokes, start, numbers).refitted(numbers)
    parameters = CutParameters(lam=1.5, neighbourhood=neighbourhood)
    scores = np.stack([regions.score(number) for number in range(1, n_labels + 1)])
    edges = list(zip(*cut_capacities(scene, parameters), strict=True))

    def energy(labels):
        total = -np.take_along_axis(scores, labels[np.newaxis] - 1, axis=0).sum()
        for offset, capacity in edges:
            here, there = edge_ends(offset)
            total += capacity[labels[here] != labels[there]].sum()
        return total

    for _ in range(3):
        numbers = CutSystem.of(scene, parameters).solve(strokes, regions, numbers, stage(None))

    assert (numbers == seeds)[seeds > 0].all()
    moves = np.array(list(product([False, True], repeat=9))).reshape(-1, *shape)
    moves = moves[~moves[:, seeds > 0].any(axis=1)]
    best = min(energy(np.where(move, n + 1, numbers)) for n in range(n_labels) for move in moves)
    assert energy(numbers) == pytest.approx(best, abs=1e-4)

from itertools import product

import numpy as np
import pytest

from seedcut.solvers.expansion import expand_labels

SHAPE = (2, 4)
MASKS = np.array(list(product([False, True], repeat=8))).reshape(-1, *SHAPE)


def boundary(labels, edges, weights):
    return sum(
        weight[labels[first] != labels[second]].sum()
        for (first, second, _), weight in zip(edges, weights, strict=True)
    )


def energy(labels, costs, edges):
    paid = np.take_along_axis(costs, labels[np.newaxis], axis=0).sum()
    return paid + boundary(labels, edges, [weight for *_, weight in edges])


def brute_force_cut(edges, shape):
    def cut(weights, cost):
        masks = MASKS.reshape(-1, *shape)
        allowed = (m for m in masks if m[cost == -np.inf].all() and not m[cost == np.inf].any())
        return min(
            allowed, key=lambda m: cost[m & np.isfinite(cost)].sum() + boundary(m, edges, weights)
        )

    return cut


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("layout", ["lattice", "graph"])
def test_no_expansion_can_improve_the_result(layout, seed):
    rng = np.random.default_rng(seed)
    if layout == "lattice":
        shape = SHAPE
        edges = [
            (np.s_[:-1, :], np.s_[1:, :], rng.random((1, 4))),
            (np.s_[:, :-1], np.s_[:, 1:], rng.random((2, 3))),
        ]
    else:
        shape = (8,)
        edges = [(rng.integers(0, 4, 12), rng.integers(4, 8, 12), rng.random(12))]
    costs = 2 * rng.random((4, *shape))
    start = rng.integers(0, 4, shape)
    costs.reshape(4, -1)[np.arange(4) != start.flat[0], 0] = np.inf

    labels = expand_labels(start, costs, edges, brute_force_cut(edges, shape))

    assert labels.flat[0] == start.flat[0]
    best_move = min(
        energy(np.where(mask, label, labels), costs, edges)
        for label in range(4)
        for mask in MASKS.reshape(-1, *shape)
    )
    assert energy(labels, costs, edges) == pytest.approx(best_move)
    assert best_move < energy(start, costs, edges)

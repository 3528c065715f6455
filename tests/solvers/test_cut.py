import itertools
import math
import tracemalloc

import numpy as np
import pytest

from seedcut.errors import Cancelled, InputError
from seedcut.solvers.cut import LatticeCut, solve_cut
from seedcut.solvers.flow import coarse, levelling, network, push, sweeps


def neighbourhood(ndim, full):
    offsets = [o for o in itertools.product((-1, 0, 1), repeat=ndim) if o > (0,) * ndim]
    return offsets if full else [tuple(row) for row in np.eye(ndim, dtype=int)]


def ends(array, offset):
    """The two ends of each edge, shaped like its weights."""
    cuts = {0: slice(None), 1: slice(None, -1), -1: slice(1, None)}
    return array[tuple(cuts[o] for o in offset)], array[tuple(cuts[-o] for o in offset)]


def energy(mask, offsets, weights, cost):
    """Measured from the least that the costs allow, so that a huge cost hides no small error."""
    paid = [abs(cost[mask != (cost < 0)])]
    paid += [w[np.not_equal(*ends(mask, o))] for o, w in zip(offsets, weights, strict=True)]
    return math.fsum(np.concatenate(paid))


def pymaxflow_mask(offsets, weights, cost):
    graph = pytest.importorskip("maxflow").Graph[float]()
    nodes = graph.add_grid_nodes(cost.shape)
    for offset, weight in zip(offsets, weights, strict=True):
        if weight.size:
            tails, heads = ends(nodes, offset)
            graph.add_edges(tails.ravel(), heads.ravel(), weight.ravel(), weight.ravel())
    graph.add_grid_tedges(nodes, np.maximum(cost, 0), np.maximum(-cost, 0))
    graph.maxflow()
    return graph.get_grid_segments(nodes)


def magnitudes(rng, kind, shape):
    if kind == "ties":
        return rng.integers(0, 3, shape).astype(float)
    if kind == "wide":
        return 10 ** rng.uniform(-12, 12, shape)
    values = rng.random(shape) * (rng.random(shape) > 0.15)
    if kind == "spikes":
        return np.where(rng.random(shape) < 0.03, 1e12, 1e-12 * values)
    return values.astype(np.float32) if kind == "float32" else values


def random_cost(rng, kind, shape):
    sparsity = rng.random(shape) < rng.choice([0.05, 1])
    strength = 1 if kind == "ties" else rng.choice([0.1, 1, 10])
    return magnitudes(rng, kind, shape) * rng.choice([-1, 1], shape) * sparsity * strength


def random_lattice(rng, kind, shape, full=False):
    offsets = neighbourhood(len(shape), full)
    return offsets, [magnitudes(rng, kind, np.subtract(shape, np.abs(o))) for o in offsets]


@pytest.mark.parametrize("kind", ["plain", "float32", "ties", "wide", "spikes"])
@pytest.mark.parametrize("ndim", [1, 2, 3, 4])
@pytest.mark.parametrize("is_coarsened", [False, True])
def test_energy_equals_pymaxflow(kind, ndim, is_coarsened, monkeypatch):
    if is_coarsened:  # down to one node, whatever the costs
        monkeypatch.setattr(coarse, "_FEWEST_NODES", 2)
        monkeypatch.setattr(coarse, "_SHORT_WAY", 0)
    rng = np.random.default_rng(ndim)
    for _ in range(25):
        shape = tuple(rng.integers(1, [200, 30, 11, 7][ndim - 1], ndim))
        offsets, weights = random_lattice(rng, kind, shape)
        cost = random_cost(rng, kind, shape)
        found = energy(solve_cut(weights, cost), offsets, weights, cost)
        best = energy(pymaxflow_mask(offsets, weights, cost), offsets, weights, cost)
        assert found == pytest.approx(best, rel=1e-12, abs=0)


@pytest.mark.parametrize(
    "shape", [(17, 23), (9, 2), (6, 7, 8), (5, 1, 6), (4, 3, 4, 5), (301, 203), (3, 150, 140)]
)
@pytest.mark.parametrize("full", [False, True])
def test_warm_solves_equal_pymaxflow(shape, full):
    rng = np.random.default_rng(0)
    offsets, weights = random_lattice(rng, "plain", shape, full)
    solver = LatticeCut(shape, offsets, weights)
    for _ in range(3):
        cost = random_cost(rng, "plain", shape) * len(offsets)
        found = energy(solver.solve(cost), offsets, weights, cost)
        best = energy(pymaxflow_mask(offsets, weights, cost), offsets, weights, cost)
        assert found == pytest.approx(best, rel=1e-9)


@pytest.mark.parametrize("shape", [(90_001,), (500, 301), (64, 64, 64), (9, 130, 131)])
@pytest.mark.parametrize("full", [False, True])
def test_local_changes_of_cost_end_where_a_cold_solve_does(shape, full):
    """Most blocks then stay as they are, and those that are swept lie among them."""
    rng = np.random.default_rng(0)
    offsets, weights = random_lattice(rng, "ties", shape, full)
    cost = rng.integers(-3, 4, shape) + 4.0 * np.sign(np.indices(shape)[-1] % 50 - 25)
    solver = LatticeCut(shape, offsets, weights)
    last = solver.solve(cost)
    for size in (3000, 40, 20_000):
        table, codes = np.r_[0, rng.integers(-60, 61, 9)] * 1.0, np.zeros(shape, np.uint16)
        start = rng.integers(cost.size - size)
        codes.flat[start : start + size] = rng.integers(1, 10, size)
        cost = cost + table[codes]
        mask = solver.solve(cost) if size == 40 else solver.solve_with_added(table, codes)
        np.testing.assert_array_equal(mask, LatticeCut(shape, offsets, weights).solve(cost))
        assert (mask != last).any()
        last = mask


@pytest.mark.parametrize("shape", [(301, 101), (201, 30, 17)])
def test_the_coarse_start_carries_flow_further_than_sweeps_do(shape, monkeypatch):
    monkeypatch.setattr(sweeps, "_MOST_SWEEPS", 32)
    offsets = neighbourhood(len(shape), False)
    weights = [np.ones(np.subtract(shape, offset)) for offset in offsets]

    def flow_half_way(fewest_nodes):
        monkeypatch.setattr(coarse, "_FEWEST_NODES", fewest_nodes)
        net, _ = network.build_network(shape, offsets, weights, 0)
        excess = net.excess.reshape(shape)
        excess[:], excess[0], excess[-1] = 0, np.inf, -np.inf
        scratch, busy = np.empty(net.flow[:, 0].size, np.float32), np.ones(len(net.flow), bool)
        levelling.level_excess(net, scratch, busy, False, lambda _: None)
        return net.flow[:, 0].ravel()[: excess.size].reshape(shape)[shape[0] // 2].mean()

    assert flow_half_way(10**9) < 0.01
    assert flow_half_way(100) > 0.9  # the greatest flow fills every edge along the first axis


def test_ties_go_to_the_smallest_mask():
    rng = np.random.default_rng(0)
    masks = np.array(list(itertools.product([False, True], repeat=9))).reshape(-1, 3, 3)
    for _ in range(10):
        offsets, weights = random_lattice(rng, "ties", (3, 3))
        cost = rng.integers(-2, 3, (3, 3))
        energies = np.array([energy(mask, offsets, weights, cost) for mask in masks])
        smallest = masks[energies == energies.min()].all(axis=0)
        np.testing.assert_array_equal(solve_cut(weights, cost), smallest)


def test_a_warm_solve_equals_a_cold_one_despite_ties_and_changing_constraints():
    rng = np.random.default_rng(0)
    shape = (40, 50)
    offsets, weights = random_lattice(rng, "ties", shape, full=True)
    weights = [0.1 * weight for weight in weights]  # no sum of these is exact in float64
    solver = LatticeCut(shape, offsets, weights)
    for _ in range(20):
        cost = rng.choice([-np.inf, -0.3, 0, 0.3, np.inf], shape, p=[0.05, 0.1, 0.7, 0.1, 0.05])
        mask = solver.solve(cost)
        np.testing.assert_array_equal(mask, LatticeCut(shape, offsets, weights).solve(cost))
        assert mask[cost == -np.inf].all()
        assert not mask[cost == np.inf].any()


@pytest.mark.parametrize("scales", [(1e-12, 1e12), (1e-300, 1), (1e300, 1)])
def test_one_part_of_a_lattice_does_not_round_another_away(scales):
    rng = np.random.default_rng(0)
    _, (down, across) = random_lattice(rng, "plain", (30, 30))
    cost = rng.normal(0, 0.5, (30, 30))
    alone = solve_cut([down, across], cost)
    first, second = scales
    weights = [
        np.vstack([first * down, np.zeros(30), second * down]),
        np.vstack([first * across, second * across]),
    ]
    together = solve_cut(weights, np.vstack([first * cost, second * cost]))
    np.testing.assert_array_equal(together, np.vstack([alone, alone]))


@pytest.mark.parametrize("shape", [(100_000,), (300, 301), (50, 40, 45)])
@pytest.mark.parametrize(("threads", "free_phases"), [(1, 2), (5, 512)])
def test_any_division_of_the_work_is_exact(shape, threads, free_phases, monkeypatch):
    monkeypatch.setattr(sweeps, "THREADS", threads)
    monkeypatch.setattr(push, "_FREE_PHASES", free_phases)
    monkeypatch.setattr(sweeps, "_SMALLEST_SLAB", 2)
    monkeypatch.setattr(sweeps, "_LARGEST_SLAB", 2)
    monkeypatch.setattr(sweeps, "_MOST_SWEEPS", 16)  # leaves most to push-relabel
    rng = np.random.default_rng(0)
    offsets, weights = random_lattice(rng, "plain", shape)
    cost = rng.normal(0, 10, shape) * (rng.random(shape) < 0.01)
    found = energy(solve_cut(weights, cost), offsets, weights, cost)
    best = energy(pymaxflow_mask(offsets, weights, cost), offsets, weights, cost)
    assert found == pytest.approx(best, rel=1e-12)


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int64, np.float16, ">f4", np.longdouble])
def test_any_dtype_and_memory_order(dtype):
    rng = np.random.default_rng(0)
    weights = [weight.clip(0, 1) for weight in random_lattice(rng, "ties", (12, 15))[1]]
    cost = rng.integers(-2, 3, (12, 15))
    odd = [np.asfortranarray(weight.astype(dtype)) for weight in weights]
    for array in *odd, cost:
        array.flags.writeable = False
    found = solve_cut(odd, np.asfortranarray(cost))
    np.testing.assert_array_equal(found, solve_cut(weights, cost.astype(float)))


def test_a_volume_takes_at_most_60_bytes_per_voxel():
    rng = np.random.default_rng(0)
    shape = (16, 64, 64)
    _, weights = random_lattice(rng, "plain", shape)
    cost = np.zeros(shape)
    cost[0], cost[-1] = -np.inf, np.inf  # the whole volume stays in play
    solve_cut(weights, cost)  # compiling allocates too
    tracemalloc.start()
    solve_cut(weights, cost)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak <= 60 * cost.size


@pytest.mark.parametrize("moment", [0, 0.2, 0.5, 0.55])
def test_a_cancelled_solver_stays_usable(moment):
    rng = np.random.default_rng(0)
    shape = (300, 300)
    offsets, weights = random_lattice(rng, "float32", shape)
    cost = rng.normal(0, 0.1, shape)
    solver = LatticeCut(shape, offsets, weights)

    def cancel(fraction):
        if fraction >= moment:
            raise Cancelled

    with pytest.raises(Cancelled):
        solver.solve(-cost, cancel)
    fractions = []
    found = solver.solve(cost, fractions.append)
    np.testing.assert_array_equal(found, LatticeCut(shape, offsets, weights).solve(cost))
    assert fractions == sorted(fractions)
    assert 0 <= fractions[0] < fractions[-1] <= 1


@pytest.mark.parametrize(
    ("cost", "message"),
    [([0, np.nan, 1], "NaN"), ([0, 1], "shape"), (["a", "b", "c"], "real numbers")],
)
def test_bad_costs_are_refused(cost, message):
    with pytest.raises(InputError, match=message):
        solve_cut([np.ones(2)], cost)

"""`solve_cut` beside PyMaxflow (build plus solve): python benchmarks/cut_speed.py DATA"""

import argparse
import multiprocessing
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import maxflow
import numpy as np
from scipy import ndimage
from skimage import data as samples
from timing import best_time, peak_bytes, print_table

from seedcut.solvers.cut import solve_cut

# The data term's scale beside edge weights of at most 1.
DATA_TERMS = {"strong": 2.0, "weak": 0.05, "none": 0.0}
SEED_COST = 1e6
DOT = 10  # the width of a small seed, in voxels
LONG_RUN = 1.5  # seconds; anything quicker is timed three times
LEAST_WAIT = 15  # seconds


def images(data: Path) -> Iterator[tuple[str, np.ndarray]]:
    rng = np.random.default_rng(0)
    stack = np.load(data / "timing" / "em_stack.npz")["image"]
    brain = np.load(data / "timing" / "brain_mri.npz")["image"][35:163, 50:178, 30:158]
    yield "camera 1024²", ndimage.zoom(samples.camera().astype(float), 2, order=1)
    yield "EM slice 1024²", stack[10]
    yield "noisy blobs 1024²", noisy_blobs(rng, (1024, 1024))
    yield "noisy brain 128³", brain + rng.normal(0, 0.05 * brain.max(), brain.shape)
    yield "EM stack 20 x 256²", stack[:, :256, :256]
    yield "noisy blobs 128³", noisy_blobs(rng, (128, 128, 128))


def noisy_blobs(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    blobs = ndimage.gaussian_filter(rng.normal(size=shape), shape[0] / 20) > 0
    return blobs + rng.normal(0, 0.3, shape)


def energy_terms(image: np.ndarray, data_term: float) -> tuple[list[np.ndarray], np.ndarray]:
    """Boykov and Jolly's weights, costs from the grey level, and seeds where it is most extreme."""
    image = (image - image.mean()) / image.std()
    squares = [np.diff(image, axis=axis) ** 2 for axis in range(image.ndim)]
    weights = [np.exp(-square / (2 * square.mean())) for square in squares]
    cost = -data_term * image
    smooth = ndimage.uniform_filter(image, 15)
    low, high = np.percentile(smooth, [1, 99])
    cost[smooth <= low] = SEED_COST
    cost[smooth >= high] = -SEED_COST
    return weights, cost


def with_dots(cost: np.ndarray) -> np.ndarray:
    """Replace all costs by one small seed in the middle, and two of the other label in corners."""
    cost = np.zeros_like(cost)
    for share, sign in (0.5, -1), (0.15, 1), (0.85, 1):
        corner = (int(share * (size - DOT)) for size in cost.shape)
        cost[tuple(slice(start, start + DOT) for start in corner)] = sign * SEED_COST
    return cost


def pymaxflow_cut(weights: list[np.ndarray], cost: np.ndarray) -> np.ndarray:
    graph = maxflow.Graph[float](cost.size, cost.size * cost.ndim)
    nodes = graph.add_grid_nodes(cost.shape)
    for axis, weight in enumerate(weights):
        structure = np.zeros((3,) * cost.ndim)
        structure[tuple(1 + (other == axis) for other in range(cost.ndim))] = 1
        padded = np.pad(weight, [(0, int(other == axis)) for other in range(cost.ndim)])
        graph.add_grid_edges(nodes, padded, structure, symmetric=True)
    graph.add_grid_tedges(nodes, np.maximum(cost, 0), np.maximum(-cost, 0))
    graph.maxflow()
    return graph.get_grid_segments(nodes)


def energy(mask: np.ndarray, weights: list[np.ndarray], cost: np.ndarray) -> float:
    """The energy above the least that the costs allow, so that the seeds do not swamp it."""
    cut = sum(weight[np.diff(mask, axis=axis)].sum() for axis, weight in enumerate(weights))
    return cut + abs(cost[mask != (cost < 0)]).sum()


def timed(solve: Callable, weights: list[np.ndarray], cost: np.ndarray) -> tuple[float, float]:
    """Return the seconds that a solver takes, and the energy that it finds."""
    seconds, mask = best_time(partial(solve, weights, cost), 1)
    if seconds < LONG_RUN:
        seconds = min(seconds, best_time(partial(solve, weights, cost), 2)[0])
    return seconds, energy(mask, weights, cost)


def compare(name: str, image: np.ndarray, data_term: str, patience: float) -> tuple[float, tuple]:
    """Return the speed-up, a lower bound if PyMaxflow was stopped, and the table's row."""
    weights, cost = energy_terms(image, DATA_TERMS.get(data_term, 0))
    if data_term == "dots":
        cost = with_dots(cost)
    ours, our_energy = timed(solve_cut, weights, cost)
    memory = peak_bytes(partial(solve_cut, weights, cost)) / cost.size
    patience = max(patience * ours, LEAST_WAIT)
    with multiprocessing.Pool(1) as pool:  # PyMaxflow can only be stopped with its process
        try:
            theirs, best = pool.apply_async(timed, (pymaxflow_cut, weights, cost)).get(patience + 1)
        except multiprocessing.TimeoutError:
            ratio = patience / ours
            return ratio, (name, data_term, f"> {patience:.3g}", ours, f"> {ratio:.3g}", memory)
    if not np.isclose(our_energy, best, rtol=1e-10):
        raise SystemExit(f"{name}, {data_term}: energy {our_energy} against {best}.")
    return theirs / ours, (name, data_term, theirs, ours, theirs / ours, memory)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--patience", type=float, default=20, help="stop PyMaxflow at this ratio")
    parser.add_argument("--dots", action="store_true", help="three small seeds, no data term")
    parser.add_argument("--only", default="", help="keep the images whose names contain this")
    arguments = parser.parse_args()
    solve_cut([np.ones(9999)], np.r_[1e-9, np.zeros(9998), -1])  # load every kernel
    ratios, data_terms = [], ["dots"] if arguments.dots else DATA_TERMS

    def rows() -> Iterator[tuple]:
        for name, image in images(arguments.data):
            for data_term in data_terms if arguments.only in name else ():
                ratio, row = compare(name, image, data_term, arguments.patience)
                ratios.append(ratio)
                yield row

    header = "image", "data term", "PyMaxflow (s)", "solve_cut (s)", "speed-up", "bytes per voxel"
    print_table(header, rows())
    print(f"Speed-up: median {np.median(ratios):.1f}, least {min(ratios):.1f}.")


if __name__ == "__main__":
    main()

"""A stroke's time to the full result in `LiveSegmenter`, beside a cold run on the same strokes.

python benchmarks/live_update.py DATA [SIZE ...]
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
from scipy import ndimage
from timing import best_time, print_table

import seedcut

COLD = {"walk": seedcut.random_walker, "cut": seedcut.graph_cut}
KINDS = ("added", "undone", "erased")


def volume(data, size):
    """The brain, resampled to a cube, with a scanner's noise; and its white matter."""
    brain = np.load(data / "timing" / "brain_mri.npz")["image"].astype(np.float32)
    cube = ndimage.zoom(brain, size / np.array(brain.shape), order=1) / brain.max()
    noise = np.random.default_rng(0).standard_normal(cube.shape, np.float32)
    return cube + 0.02 * noise, cube > 0.75


def edits(is_object):
    """Yield the kind of each edit and the seeds after it: short strokes in the middle slices."""
    rng, size = np.random.default_rng(0), len(is_object)
    states = [np.zeros(is_object.shape, np.uint8)]
    for stroke in range(8):
        seeds, label = states[-1].copy(), 1 + stroke % 2
        middle = rng.integers(size * 2 // 5, size * 3 // 5)
        allowed = ndimage.binary_erosion(is_object[middle] == (label == 2))
        row, column = rng.choice(np.argwhere(allowed))
        line = np.s_[row : row + 3, column : column + size // 6]
        seeds[middle][line][allowed[line]] = label
        states.append(seeds)
    yield from (("added", seeds) for seeds in states[4:])
    yield from (("undone", states[count]) for count in (7, 6))
    yield from (("erased", states[6] * (states[count] == 0)) for count in (1, 2))


def row(data, size, method):
    image, is_object = volume(data, size)
    live = seedcut.LiveSegmenter(image, method=method)
    (_, first), *later = edits(is_object)
    live.update(first)
    measured = []
    for _, seeds in later:
        warm_seconds, warm = best_time(partial(live.update, seeds), 1)
        cold_seconds, cold = best_time(partial(COLD[method], image, seeds), 1)
        measured.append((warm_seconds, cold_seconds, np.mean(warm.labels != cold.labels)))
    warm, cold, differing = np.transpose(measured)
    ratios, kinds = warm / cold, np.array([kind for kind, _ in later])
    by_kind = [np.median(ratios[kinds == kind]) for kind in KINDS]
    return (
        f"{method}, {size}³",
        *(f"{np.median(seconds):.2f} s" for seconds in (warm, cold)),
        *(f"{ratio:.2f}" for ratio in (np.median(ratios), *by_kind, ratios.max())),
        f"{differing.max():.4%}",
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("sizes", type=int, nargs="*", default=[128, 256])
    parser.add_argument("--methods", nargs="+", default=list(COLD))
    arguments = parser.parse_args()
    for method in arguments.methods:
        row(arguments.data, 72, method)  # loads the compiled kernels
    print_table(
        ["", "update", "cold run", "ratio", *KINDS, "worst", "labels that differ"],
        (row(arguments.data, s, method) for method in arguments.methods for s in arguments.sizes),
    )


if __name__ == "__main__":
    main()

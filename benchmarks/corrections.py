"""How many corrections a simulated user needs, beside scikit-image's random walker and watershed.

python benchmarks/corrections.py DATA [--cases N] [--plot FILE]
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
from scipy import ndimage
from simulated_user import next_stroke
from skimage import segmentation
from suite import BEST_PEER, dice, load_cases
from timing import print_table

import seedcut

MOST_STROKES, GOAL = 20, 0.90
FAR = 0.25  # of the image's diagonal
# Larger cases take scikit-image minutes for twenty strokes.
MOST_VOXELS = 400_000


def ours(case):
    return lambda seeds: seedcut.random_walker(case.image, seeds, **case.geometry).labels


def rescaled(case):
    low, high = np.percentile(case.image, (0.1, 99.9))
    return ((case.image - low) / (high - low)).clip(0, 1)


def peer_walker(case):
    """With the best of three betas on the first strokes: more than a user could know."""
    image, spacing = rescaled(case), np.array(case.geometry["spacing"])
    mode = "bf" if case.truth.ndim == 2 else "cg_mg"
    keywords = case.geometry | {"spacing": spacing / spacing.min(), "mode": mode, "tol": 1e-5}

    def segment(seeds, beta):
        return np.unique(seeds)[segmentation.random_walker(image, seeds, beta, **keywords)]

    best = max((130, 600, 3000), key=lambda beta: dice(segment(case.seeds, beta), case.truth))
    return lambda seeds: segment(seeds, best)


def peer_watershed(case):
    image = rescaled(case)
    channels = np.moveaxis(image, -1, 0) if case.geometry["channel_axis"] else [image]
    slope = np.sqrt(sum(ndimage.gaussian_gradient_magnitude(each, 1) ** 2 for each in channels))
    return lambda seeds: segmentation.watershed(slope, seeds)


METHODS = {"seedcut": ours, "scikit-image": peer_walker, "watershed": peer_watershed}


def correct(case, segment):
    """Return the Dice after each stroke, and the voxels mended nearby and broken far away."""
    seeds, spacing = case.seeds.copy(), np.array(case.geometry["spacing"])
    labels = segment(seeds)
    scores, mended, broken = [dice(labels, case.truth)], 0, 0
    far = FAR * np.linalg.norm(seeds.shape * spacing)
    while len(scores) <= MOST_STROKES and (stroke := next_stroke(labels, case.truth, spacing)):
        seeds[stroke[0]] = stroke[1]
        was_right, labels = labels == case.truth, segment(seeds)
        flipped = np.nonzero((was_right != (labels == case.truth)) & (case.truth > 0))
        offsets = (np.transpose(flipped) - np.mean(stroke[0], axis=1)) * spacing
        is_far = np.linalg.norm(offsets, axis=1) > far
        mended += np.count_nonzero(~was_right[flipped] & ~is_far)
        broken += np.count_nonzero(was_right[flipped] & is_far)
        scores.append(dice(labels, case.truth))
    per_stroke = np.count_nonzero(case.truth > 1) * max(1, len(scores) - 1)
    curve = np.pad(scores, (0, MOST_STROKES + 1 - len(scores)), "edge")
    needed = np.argmax(curve >= GOAL) if curve.max() >= GOAL else MOST_STROKES
    return curve, needed, mended / per_stroke, broken / per_stroke


def plot(curves, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6, 3.6), layout="constrained")
    axes = figure.subplots()
    for name, curve in curves.items():
        axes.plot(curve, marker=".", label=name)
    axes.axhline(GOAL, color="grey", linestyle=":")
    axes.set(xlabel="corrections", ylabel="mean Dice", xticks=range(0, MOST_STROKES + 1, 5))
    axes.legend()
    figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--cases", type=int, default=4, help="per set, from the half not tuned on")
    parser.add_argument("--methods", nargs="+", default=list(METHODS))
    parser.add_argument("--plot", type=Path)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    means = {}  # by set and method: the means of what `correct` returns
    for name in BEST_PEER["marked"]:
        cases = load_cases(arguments.data, name, slice(1, 2 * arguments.cases, 2))
        if cases := [case for case in cases if case.truth.size <= MOST_VOXELS]:
            runs = {m: [correct(c, METHODS[m](c)) for c in cases] for m in arguments.methods}
            means[name] = {
                method: [np.mean(part, axis=0) for part in zip(*run, strict=True)]
                for method, run in runs.items()
            }
    overall = {
        method: [np.mean([each[method][k] for each in means.values()], axis=0) for k in range(4)]
        for method in arguments.methods
    }
    rows = [[name, *(f"{each[m][1]:.1f}" for m in overall)] for name, each in means.items()]
    rows += [
        ["**mean**", *(f"{each[1]:.1f}" for each in overall.values())],
        ["Dice after 20", *(f"{each[0][-1]:.3f}" for each in overall.values())],
        ["mended nearby, per stroke", *(f"{each[2]:.2%}" for each in overall.values())],
        ["broken far away, per stroke", *(f"{each[3]:.2%}" for each in overall.values())],
    ]
    print_table([f"strokes to Dice {GOAL:.2f}", *overall], rows)
    if arguments.plot:
        plot({method: each[0] for method, each in overall.items()}, arguments.plot)


if __name__ == "__main__":
    main()

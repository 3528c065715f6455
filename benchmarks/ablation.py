"""What each ingredient of the defaults gains: the mean Dice over the sets without it.

python benchmarks/ablation.py DATA [TASK ...] [--cases N]
"""

import argparse
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
from accuracy import TASKS
from suite import BEST_PEER, load_cases
from timing import print_table

from seedcut.image import weights
from seedcut.priors import appearance, marked, similar, slices

WITHOUT = {
    "walk": {
        **{name: patch.dict(marked.WEIGHTS, {name: 1e-6}) for name in marked.WEIGHTS},
        "the blur before the weights": patch.object(weights, "_DENOISING", 0),
        "all priors": patch.object(marked, "_SMOOTHING", 1e9),
    },
    "dot": {"the dot's surround": patch.object(marked, "with_surround", lambda _, seeds: seeds)},
    "noisy": {"blurring noisy looks": patch.object(appearance, "_NOISY", (8, 9))},
    "similar": {
        "texture": patch.object(similar, "_MISREAD", (2, 3)),
        "the Gaussian": patch.object(similar, "_GAUSSIAN_WEIGHT", 0),
        "the kernel density": patch.object(similar, "_GAUSSIAN_WEIGHT", 1),
        "smoothing the noise": patch.object(similar, "_NOISE_LIMIT", 0),
    },
    "slices": {
        "shapes": patch.object(slices, "_SHAPE_WEIGHT", 0),
        "nearby brightness": patch.object(slices, "_BRIGHTNESS_WEIGHT", 0),
        "the classifier": patch.object(slices, "_CLASSIFIER_WEIGHT", 0),
        "trusting a good classifier": patch.object(slices, "_TRUSTED_ERROR", 1e-9),
        "rounding the outlines": patch.object(slices, "_ROUNDING", 1e-3),
        "the walk": patch.object(slices, "_GAMMA", 1e4),
    },
}


def with_a_dot(case):
    """Keep only the background strokes within four voxels of one of them."""
    centre = np.random.default_rng(0).choice(np.argwhere(case.seeds == 1))
    is_kept = case.seeds > 1
    is_kept[tuple(slice(max(0, each - 4), each + 5) for each in centre)] = True
    return replace(case, seeds=case.seeds * is_kept)


def with_noise(case):
    """Add noise of a quarter of the image's range."""
    deviation = np.ptp(np.percentile(case.image, (1, 99))) / 4
    return replace(case, image=np.random.default_rng(0).normal(case.image, deviation))


HARDER_WALKS = {"dot": with_a_dot, "noisy": with_noise}


def rows(data, name, n_cases):
    task, score = TASKS["walk" if name in HARDER_WALKS else name]
    part, harder = slice(0, 2 * n_cases, 2), HARDER_WALKS.get(name, lambda case: case)
    sets = {each: list(map(harder, load_cases(data, each, part))) for each in BEST_PEER[task]}

    def means(change):
        with change:
            return np.array([np.mean([score(case) for case in cases]) for cases in sets.values()])

    whole = means(nullcontext())
    yield "nothing", f"{whole.mean():.3f}", "", ""
    for ingredient, change in WITHOUT[name].items():
        gains = whole - means(change)
        most = f"{list(sets)[gains.argmax()]} {gains.max():+.3f}"
        yield ingredient, f"{(whole - gains).mean():.3f}", f"{gains.mean():+.4f}", most


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("tasks", nargs="*", help=f"any of {', '.join(WITHOUT)}; all by default")
    parser.add_argument("--cases", type=int, default=10, help="per set, from the tuning half")
    arguments = parser.parse_args()
    for name in arguments.tasks or WITHOUT:
        header = [f"{name}, without", "mean Dice", "its gain", "where it gains most"]
        print_table(header, rows(arguments.data, name, arguments.cases))


if __name__ == "__main__":
    main()

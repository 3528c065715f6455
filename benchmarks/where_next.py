"""Does "Where next?" lead a simulated user to a better result than slices picked at random?

In each round the user is shown one slice, and puts a short stroke in its largest error.
"""

import argparse
from pathlib import Path

import numpy as np
from simulated_user import next_stroke
from suite import dice, load_cases
from timing import print_table

import seedcut
from seedcut.annotation.where_next import where_next

VOLUMES = {"abdomen": 1, "cardiac_mri_3d": 3, "hippocampus_mri": 12}


def suggested(result, spacing, seen, rng):
    axis, voxel = where_next(result.uncertainty, spacing, seen)
    return axis, voxel[axis]


def random_through_objects(result, spacing, seen, rng):
    axis = rng.integers(result.labels.ndim)
    return axis, rng.choice(np.unique(np.nonzero(result.labels > 1)[axis]))


def random_anywhere(result, spacing, seen, rng):
    axis = rng.integers(result.labels.ndim)
    return axis, rng.integers(result.labels.shape[axis])


POLICIES = {
    "where next": suggested,
    "random slice through an object": random_through_objects,
    "random slice": random_anywhere,
}


def first_and_last_dice(case, policy, rounds, rng):
    seeds, spacing = case.seeds.copy(), case.geometry["spacing"]
    segmenter = seedcut.LiveSegmenter(case.image, **case.geometry)
    result = segmenter.update(seeds)
    first, seen = dice(result.labels, case.truth), []
    for _ in range(rounds):
        axis, index = policy(result, spacing, seen, rng)
        seen.append((axis, index))
        plane = (slice(None),) * axis + (index,)
        if stroke := next_stroke(result.labels[plane], case.truth[plane], np.delete(spacing, axis)):
            voxels, label = stroke
            seeds[plane][voxels] = label
            result = segmenter.update(seeds)
    return first, dice(result.labels, case.truth)


def rows(data, rounds):
    rng, means = np.random.default_rng(0), []
    for name, count in VOLUMES.items():
        scores = np.array(
            [
                [first_and_last_dice(case, policy, rounds, rng) for policy in POLICIES.values()]
                for case in load_cases(data, name, slice(count))
            ]
        ).mean(axis=0)
        means.append([scores[0, 0], *scores[:, 1]])
        yield name, count, *(f"{score:.3f}" for score in means[-1])
    yield "mean", "", *(f"{score:.3f}" for score in np.mean(means, axis=0))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rounds", type=int, default=8)
    options = parser.parse_args()
    print_table(["set", "cases", "at the start", *POLICIES], rows(options.data, options.rounds))

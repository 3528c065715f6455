"""`graph_cut` end to end: beside OpenCV's GrabCut on the photos, and with and without a shape.

python benchmarks/graph_cut_speed.py DATA [photos] [volume]
"""

import argparse
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from scipy import ndimage
from shape_cases import TEST_CASES, fit_model, merged_cases
from suite import Case, dice, load_cases
from timing import best_time, print_table

from seedcut import graph_cut

SIDE = 128


def grabcut_start(case: Case) -> np.ndarray:
    """Mark the strokes as certain, and give every other pixel its nearest stroke's label."""
    nearest = ndimage.distance_transform_edt(
        case.seeds == 0, return_distances=False, return_indices=True
    )
    start = np.where(case.seeds[*nearest] == 2, cv2.GC_PR_FGD, cv2.GC_PR_BGD).astype(np.uint8)
    start[case.seeds == 1], start[case.seeds == 2] = cv2.GC_BGD, cv2.GC_FGD
    return start


def grabcut(image: np.ndarray, start: np.ndarray) -> np.ndarray:
    cv2.setRNGSeed(0)
    marks = cv2.grabCut(image, start.copy(), None, None, None, 5, cv2.GC_INIT_WITH_MASK)[0]
    return np.isin(marks, (cv2.GC_FGD, cv2.GC_PR_FGD)) + 1


def photos(data: Path) -> None:
    cases = list(load_cases(data, "photos"))
    graph_cut(cases[0].image, cases[0].seeds, **cases[0].geometry)  # compiles
    ours, theirs = [], []
    for case in cases:
        seconds, result = best_time(partial(graph_cut, case.image, case.seeds, **case.geometry), 1)
        ours.append((seconds, dice(result.labels, case.truth)))
        seconds, labels = best_time(partial(grabcut, case.image, grabcut_start(case)), 1)
        theirs.append((seconds, dice(labels, case.truth)))
    means = np.mean(theirs, axis=0), np.mean(ours, axis=0)
    print_table(
        [f"{len(cases)} photos", "mean seconds", "mean Dice", "speed-up"],
        [
            [name, *mean, means[0][0] / mean[0]]
            for name, mean in zip(("cv2.grabCut", "graph_cut"), means, strict=True)
        ],
    )


def volume(data: Path) -> None:
    """Time test cases of the hippocampus set, each resampled to 128³."""
    cases = merged_cases(data, "hippocampus_mri")
    model = fit_model(cases[:-TEST_CASES])
    graph_cut(cases[-1].image, cases[-1].seeds, shape_model=model)  # compiles
    rows = []
    for case in cases[-3:]:
        zoom = SIDE / np.array(case.truth.shape)
        image = ndimage.zoom(case.image.astype(np.float32), zoom, order=1)
        seeds, truth = (ndimage.zoom(each, zoom, order=0) for each in (case.seeds, case.truth))
        (plain_seconds, plain), (guided_seconds, guided) = (
            best_time(partial(graph_cut, image, seeds, spacing=1 / zoom, shape_model=each), 2)
            for each in (None, model)
        )
        scores = dice(plain.labels, truth), dice(guided.labels, truth)
        rows.append(
            [case.name, plain_seconds, guided_seconds, guided_seconds / plain_seconds, *scores]
        )
    print_table(["128³", "s without shape", "s with", "ratio", "Dice without", "Dice with"], rows)


def main() -> None:
    parts = {"photos": photos, "volume": volume}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", help="photos, volume; both by default")
    arguments = parser.parse_args()
    for name in arguments.parts or parts:
        parts[name](arguments.data)


if __name__ == "__main__":
    main()

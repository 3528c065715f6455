"""The real-image suite: its cases, its tasks and its score."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

# The best peer's mean Dice on each set, from the suite's own README.
BEST_PEER = {
    "marked": {
        "abdomen": 0.841,
        "blood_cells": 0.887,
        "cardiac_mri_2d": 0.837,
        "cardiac_mri_3d": 0.828,
        "hippocampus_mri": 0.801,
        "horses": 0.868,
        "lung_ct": 0.982,
        "lungs_xray": 0.915,
        "photos": 0.857,
        "tumour_mri": 0.810,
    },
    "similar": {
        "brain_tissue_mri": 0.856,
        "cells_3d": 0.965,
        "mitochondria_em": 0.317,
        "nuclei_2d": 0.824,
        "nuclei_3d": 0.688,
    },
    "slices": {
        "abdomen": 0.956,
        "cells_3d": 0.981,
        "hippocampus_mri": 0.832,
        "lung_ct": 0.987,
        "mitochondria_em": 0.805,
        "nuclei_3d": 0.897,
        "tumour_mri": 0.918,
    },
}


@dataclass
class Case:
    name: str
    image: np.ndarray
    truth: np.ndarray
    seeds: np.ndarray
    slice_seeds: np.ndarray | None
    geometry: dict  # spacing and channel_axis, as keywords


def load_cases(data: Path, set_name: str, part: slice = slice(None)) -> Iterator[Case]:
    """Yield a set's cases in name order."""
    paths = sorted((data / "suite" / set_name).glob("*.npz"))
    if not paths:
        raise SystemExit(f"No cases in {data / 'suite' / set_name}.")
    for path in paths[part]:
        with np.load(path) as case:
            geometry = {
                "spacing": tuple(case["spacing"]),
                "channel_axis": -1 if "channel_axis" in case else None,
            }
            arrays = (case.get(key) for key in ("image", "truth", "seeds", "slice_seeds"))
            yield Case(path.stem, *arrays, geometry)


def dice(labels: np.ndarray, truth: np.ndarray, scored: np.ndarray | bool = True) -> float:
    """Mean Dice of the object labels (2 and up), over the voxels that have a truth."""
    scored = (truth > 0) & scored
    labels, truth = labels[scored], truth[scored]
    scores = []
    for label in np.unique(truth[truth > 1]):
        found, wanted = labels == label, truth == label
        scores.append(2 * (found & wanted).sum() / (found.sum() + wanted.sum()))
    return float(np.mean(scores))

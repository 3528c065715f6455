"""The suite's shape protocol: its split, its occlusion, and turned and scaled copies."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import ndimage
from suite import Case, load_cases

from seedcut import ShapeModel

SETS = ("lungs_xray", "hippocampus_mri", "horses")
TEST_CASES = 20


def merged_cases(data: Path, set_name: str) -> list[Case]:
    """Load a set with all its object labels merged into 2."""
    return [
        replace(case, truth=case.truth.clip(0, 2), seeds=case.seeds.clip(0, 2))
        for case in load_cases(data, set_name)
    ]


def fit_model(cases: list[Case]) -> ShapeModel:
    spacings = [case.geometry["spacing"] for case in cases]
    return ShapeModel.fit([case.truth == 2 for case in cases], spacing=spacings)


def occluded(case: Case, noise: float = 0.0) -> Case:
    """Hide a quarter of the object behind a band of the background's colour.

    `noise` gives the band a texture, as a share of the image's standard deviation.
    """
    places = np.argwhere(case.truth == 2)
    axis = int(np.argmax(np.ptp(places, axis=0)))
    low, high = np.percentile(places[:, axis], (55, 80))
    band = (slice(None),) * axis + (slice(int(np.ceil(low)), int(high) + 1),)
    image, seeds = case.image.astype(np.float32), case.seeds.copy()
    image[band] = np.median(case.image[case.seeds == 1], axis=0)
    image[band] += np.random.default_rng(0).normal(0, noise * case.image.std(), image[band].shape)
    seeds[band] = 0
    return replace(case, image=image, seeds=seeds)


def turned_and_scaled(case: Case, degrees: float = 30, scale: float = 1.3) -> Case:
    """Resample a grey 2-D case on a canvas that holds all of it. The new corners are black."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    forward = scale * np.array([[cos, -sin], [sin, cos]])
    size = np.ceil(np.abs(forward) @ case.truth.shape).astype(int)
    back = np.linalg.inv(forward)
    offset = (np.array(case.truth.shape) - 1) / 2 - back @ (size - 1) / 2

    def moved(array: np.ndarray, order: int, fill: int = 0) -> np.ndarray:
        return ndimage.affine_transform(array, back, offset, tuple(size), order=order, cval=fill)

    return replace(
        case, image=moved(case.image, 1), truth=moved(case.truth, 0, 1), seeds=moved(case.seeds, 0)
    )

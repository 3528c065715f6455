"""A generated picture that needs a shape model: a fish behind a weed, touching a stone."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

_SIZE = (200, 280)
_TRAINING_SIZE = (128, 128)
_TRAINING_MASKS = 16


@dataclass(frozen=True, eq=False)
class ShapeSample:
    """An image with strokes, its true labels (1 background, 2 object), and masks to learn from.

    `masks` is shaped (n_masks, height, width). None of them is the fish in the image.
    """

    image: np.ndarray
    seeds: np.ndarray
    truth: np.ndarray
    masks: np.ndarray


def hidden_fish() -> ShapeSample:
    """Make the sample. Without a shape model a cut leaks into the stone and breaks at the weed."""
    rng = np.random.default_rng(0)
    masks = [
        _fish(*_fish_frame(_TRAINING_SIZE, rng.uniform(38, 48), rng.uniform(-0.3, 0.3)), *build)
        for build in rng.uniform(0.8, 1.2, (_TRAINING_MASKS, 3))
    ]

    along, across = _fish_frame(_SIZE, length=95, angle=0.25)
    fish = _fish(along, across, depth=1.05, tail=1.1, fin=0.95)
    stone = np.hypot((along - 0.45) / 0.36, (across - 0.55) / 0.3) < 1
    weed = np.abs(along + 0.12 + 0.05 * np.sin(5 * across)) < 0.13
    clean = np.where((fish | stone) & ~weed, 0.65, 0.35)
    image = ndimage.gaussian_filter(clean, 1) + rng.normal(0, 0.04, _SIZE)

    seeds = np.zeros(_SIZE, np.uint8)
    seeds[(np.abs(np.hypot(along / 1.4, across / 1.05) - 1) < 0.015) & (np.abs(along) > 0.8)] = 1
    seeds[(np.abs(across + 0.8) < 0.02) & (np.abs(along) < 0.6)] = 1
    seeds[
        (np.abs(across) < 0.02) & (along > -0.85) & (along < 0.8) & (np.abs(along + 0.12) > 0.28)
    ] = 2
    return ShapeSample(image.astype(np.float32), seeds, fish + np.uint8(1), np.stack(masks))


def _fish_frame(
    size: tuple[int, int], length: float, angle: float
) -> tuple[np.ndarray, np.ndarray]:
    """Give each pixel its place from tail (-1) to nose (1), and from back to belly."""
    rows, columns = (np.indices(size).T - np.array(size) / 2).T / length
    cos, sin = np.cos(angle), np.sin(angle)
    return cos * columns - sin * rows, sin * columns + cos * rows


def _fish(
    along: np.ndarray, across: np.ndarray, depth: float, tail: float, fin: float
) -> np.ndarray:
    body = np.hypot((along - 0.2) / 0.8, across / (0.34 * depth)) < 1
    fork = -0.9 - 0.4 * np.abs(across)
    tail_fin = (along > fork) & (np.abs(across) < 0.7 * tail * (-0.45 - along))
    back_fin = (along > 0.05) & (across < 0) & (-across < fin * (0.68 - 0.8 * along))
    return body | tail_fin | (back_fin & (along < 0.55))

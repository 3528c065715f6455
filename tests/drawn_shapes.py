"""Simple shapes in any pose, for the tests of shape models."""

import numpy as np

FAMILIES = {
    "cross": lambda y, x, t: ((abs(y) < t) & (abs(x) < 1)) | ((abs(x) < t) & (abs(y) < 1)),
    "ell": lambda y, x, t: (abs(y) < 1) & (abs(x) < 0.7) & ((x < 2 * t - 0.7) | (y > 1 - 2 * t)),
    "ring": lambda y, x, t: abs(np.hypot(y, x) - 0.75) < t * 0.8,
    "pair": lambda y, x, t: np.hypot(y / 0.9, (abs(x) - 0.6) / (t + 0.05)) < 1,
}


def draw(family, thickness=0.3, *, size=(96, 96), centre=None, radius=28, angle=0, spacing=(1, 1)):
    """Draw a member of a family. `centre` and `radius` are physical, `angle` is in degrees."""
    centre = np.multiply(size, spacing) / 2 if centre is None else centre
    y, x = (np.indices(size).T * spacing - centre).T / radius
    cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
    return FAMILIES[family](cos * y - sin * x, sin * y + cos * x, thickness)


def examples(family, count=5):
    return [draw(family, thickness) for thickness in np.linspace(0.22, 0.38, count)]


def overlap(first, second):
    return 2 * (first & second).sum() / (first.sum() + second.sum())

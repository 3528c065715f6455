"""Compile the kernels before the user needs them."""

import numpy as np

from seedcut.methods.random_walker import random_walker
from seedcut.progress import Progress, stage


def warm_up(progress: Progress | None = None) -> None:
    """Run each method on a small volume. Slow once after an install; then it only loads a cache."""
    image = np.random.default_rng(0).random((30, 30, 30), np.float32)
    seeds = np.zeros(image.shape, np.uint8)
    seeds[0, 0], seeds[-1, -1] = 1, 2
    random_walker(image, seeds, progress=stage(progress))

"""Compile the kernels before the user needs them."""

import numpy as np

from seedcut.methods.graph_cut import graph_cut
from seedcut.methods.live import LiveSegmenter
from seedcut.progress import Progress, stage
from seedcut.solvers.cut import solve_cut


def warm_up(progress: Progress | None = None) -> None:
    """Run each method on a small volume. Slow once after an install; then it only loads a cache."""
    # Large enough for the solvers to need their coarse levels.
    image = np.random.default_rng(0).random((48, 48, 48), np.float32)
    seeds = np.zeros(image.shape, np.uint8)
    seeds[0, 0], seeds[-1, -1] = 1, 2
    live = LiveSegmenter(image)
    live.update(seeds, stage(progress, 0, 0.5))
    live.update(seeds, stage(progress, 0.5, 0.55))
    graph_cut(image[0], seeds[0] + seeds[-1], progress=stage(progress, 0.55, 0.8))
    # A long weak chain outlasts the cut's sweeps, and so reaches its exact second phase.
    solve_cut([np.ones(9999)], np.r_[1e-9, np.zeros(9998), -1])
    stage(progress)(1)

"""The random walker's speed, accuracy and memory, beside scikit-image.

python benchmarks/walk_speed.py DATA [ROW ...] [--all-modes]
"""

import argparse
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
import warnings
from functools import cache
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pyamg
from scipy import ndimage, sparse
from skimage import data as samples
from skimage import segmentation
from suite import load_cases
from timing import best_time, peak_bytes, print_table

from seedcut import random_walker, solve_walk
from seedcut.label_ids import number_labels
from seedcut.solvers.lattice_walk import walk_probabilities
from seedcut.solvers.multigrid import levels, system

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from direct_walk import direct_walk

FIRST_RESULT = """
import numpy as np, seedcut
image, seeds = np.random.default_rng(0).random((64, 64, 64)), np.zeros((64, 64, 64), int)
seeds[0, 0], seeds[-1, -1] = 1, 2
seedcut.random_walker(image, seeds)
"""


@cache
def load(name):
    """Return an image in 0..1."""
    if name == "retina":
        image = samples.retina()[200:1224, 200:1224, 1]
    elif name.startswith("em"):
        stack = np.load(DATA / "timing" / "em_stack.npz")["image"]
        image = stack[10] if name == "em slice" else stack[:, :324, :324]
    else:
        whole = np.load(DATA / "timing" / "brain_mri.npz")["image"]
        image = whole if name == "whole brain" else whole[30:158, 50:178, 30:158]
    return ((image - image.min()) / np.ptp(image)).astype(np.float32)


def strokes(shape, n_labels, each=3):
    """Straight strokes at random places, two voxels thick."""
    rng, seeds = np.random.default_rng(1), np.zeros(shape, np.int32)
    for stroke in range(each * n_labels):
        sizes = [2] * len(shape)
        axis = len(shape) - 1 - stroke % 2
        sizes[axis] = shape[axis] // (6 if each > 1 else 24)
        corner = [rng.integers(size - extent) for size, extent in zip(shape, sizes, strict=True)]
        seeds[tuple(map(slice, corner, np.add(corner, sizes)))] = stroke % n_labels + 1
    return seeds


def peer_weights(image, n_axes, beta=130):
    """The weights that scikit-image computes."""
    channels = image.reshape(*image.shape[:n_axes], -1)
    rate = beta / (10 * image.std() * channels.shape[-1] ** 0.5)
    steps = (np.diff(channels, axis=axis) for axis in range(n_axes))
    return [np.exp(-rate * (step**2).sum(axis=-1)) + 1e-10 for step in steps]


def run_peer(image, seeds, mode, pipe):
    warnings.simplefilter("ignore")
    pipe.send("started")
    pipe.send(
        best_time(
            lambda: segmentation.random_walker(image, seeds, mode=mode, return_full_prob=True), 1
        )
    )


@cache
def fastest_peer(name, n_labels):
    """Return scikit-image's seconds, probabilities and mode. Slower modes are cut short."""
    image, best = load(name), None
    others = ["cg_j", "bf"] if image.ndim == 2 else ["cg_j"]
    for mode in ["cg_mg", *others] if ALL_MODES else ["cg_mg"]:
        ours, theirs = multiprocessing.Pipe()
        arguments = image, strokes(image.shape, n_labels), mode, theirs
        process = multiprocessing.Process(target=run_peer, args=arguments)
        process.start()
        theirs.close()
        ours.recv()
        if ours.poll(best and best[0]):
            best = (*ours.recv(), mode)
        process.kill()
        process.join()
    return best


def problem(name, n_labels=2):
    image = load(name)
    return peer_weights(image, image.ndim), strokes(image.shape, n_labels)


def solver_row(name, n_labels, target):
    weights, seeds = problem(name, n_labels)
    peer_seconds, peer, mode = fastest_peer(name, n_labels)
    seconds, ours = best_time(lambda: solve_walk(weights, seeds), 4)
    exact = walk_probabilities(weights, seeds, n_labels, tolerance=1e-7)
    yield (
        f"`solve_walk`, {name} {seeds.shape}, {n_labels} labels",
        f"{seconds:.2f} s, error {abs(ours - exact).max():.0e}",
        f"{peer_seconds:.1f} s (`{mode}`), error {abs(peer - exact).max():.0e}",
        f"{peer_seconds / seconds:.1f}x",
        f">= {target}x",
    )


@cache
def default_seconds(n_labels):
    image = load("brain")
    seeds = strokes(image.shape, n_labels, each=3 if n_labels == 2 else 1)
    return best_time(lambda: random_walker(image, seeds).labels, 4 if n_labels == 2 else 1)[0]


def end_to_end():
    seconds, (peer_seconds, _, mode) = default_seconds(2), fastest_peer("brain", 2)
    times = f"{seconds:.2f} s", f"{peer_seconds:.1f} s (`{mode}`)"
    yield "`random_walker`, brain, 2 labels", *times, f"{peer_seconds / seconds:.1f}x", ">= 10x"


def many_labels():
    few, many = default_seconds(2), default_seconds(200)
    times = f"{many:.2f} s", f"{few:.2f} s (2 labels)"
    yield "`random_walker`, brain, 200 labels", *times, f"{many / few:.1f}x", "<= 10x"


def both_calls(image):
    weights, seeds = peer_weights(image, image.ndim), strokes(image.shape, 2)
    yield "solve_walk", lambda: solve_walk(weights, seeds)
    yield "random_walker", lambda: random_walker(image, seeds).labels


def memory():
    image = load("brain")
    for name, call in both_calls(image):
        call()
        peak = peak_bytes(call) / image.size
        yield f"peak memory, `{name}`, brain", "", "", f"{peak:.0f} bytes per voxel", "<= 120"


def growth():
    large = load("whole brain")
    small = ndimage.zoom(large, 0.1 ** (1 / 3), order=0)
    for (name, on_small), (_, on_large) in zip(both_calls(small), both_calls(large), strict=True):
        before = best_time(on_small)[0] / small.size * 1e9
        after = best_time(on_large, 2)[0] / large.size * 1e9
        times = f"{after:.0f} ns per voxel", f"{before:.0f} ns (a tenth of the voxels)"
        yield f"`{name}`, whole brain {large.shape}", *times, f"{after / before:.2f}x", "<= 1.5x"


def start_up():
    with tempfile.TemporaryDirectory() as folder:
        command, environment = [sys.executable, "-c", FIRST_RESULT], {"NUMBA_CACHE_DIR": folder}

        def run():
            subprocess.run(command, env=os.environ | environment, check=True)

        yield "first result ever, with compiling, 64³", "", "", f"{best_time(run, 1)[0]:.0f} s", ""
        yield "first result in a new process, 64³", "", "", f"{best_time(run)[0]:.2f} s", "<= 2 s"


def photographs():
    for beta in (130, 3000):
        errors = []
        for case in load_cases(DATA, "photos"):
            weights = peer_weights(case.image / 255, 2, beta)
            numbers, ids, _ = number_labels(case.seeds)
            exact = direct_walk(weights, numbers, len(ids))
            errors.append(abs(solve_walk(weights, case.seeds) - exact).max())
        name = f"largest error against sparse LU, {len(errors)} photographs, beta {beta}"
        yield name, "", "", f"{max(errors):.1e}", "<= 1e-3"


class PyamgLevels:
    """PyAMG's classical multigrid in place of a coarse level and all below it."""

    def __init__(self, graph, _):
        tails, heads, weights = map(np.concatenate, zip(*graph.edges, strict=True))
        self.size = len(graph.ground)
        self.is_reached = np.arange(self.size) > 0
        ends = tails.astype(np.int32), heads.astype(np.int32)
        upper = sparse.csr_array((weights, ends), (self.size,) * 2, float)
        diagonal = (upper + upper.T).sum(axis=1) + graph.ground + ~self.is_reached
        matrix = sparse.csr_array(sparse.diags_array(diagonal) - upper - upper.T)
        solver = pyamg.ruge_stuben_solver(matrix, max_coarse=1000, coarse_solver="splu")
        self._preconditioner = solver.aspreconditioner()

    def cycle(self, source):
        source[0] = 0
        return self._preconditioner @ source

    solve = cycle


def coarse_levels():
    arguments = problem("brain")
    ours = best_time(lambda: solve_walk(*arguments))[0]
    for first, module in (("second", system), ("third", levels)):
        with patch.object(module, "build_level", PyamgLevels):
            theirs = best_time(lambda: solve_walk(*arguments), 2)[0]
        name = f"`solve_walk`, brain, against PyAMG from the {first} level down"
        yield name, f"{ours:.2f} s", f"{theirs:.2f} s", f"{theirs / ours:.2f}x", "> 1x"


ROWS = {
    "brain": lambda: solver_row("brain", 2, 15),
    "brain-5": lambda: solver_row("brain", 5, 15),
    "em": lambda: solver_row("em stack", 2, 15),
    "retina": lambda: solver_row("retina", 2, 10),
    "em-slice": lambda: solver_row("em slice", 2, 10),
    "end-to-end": end_to_end,
    "many-labels": many_labels,
    "memory": memory,
    "growth": growth,
    "start-up": start_up,
}
ON_REQUEST = {
    "whole-brain": lambda: solver_row("whole brain", 2, 15),
    "photographs": photographs,
    "coarse-levels": coarse_levels,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("rows", nargs="*", help=f"any of {', '.join(ROWS | ON_REQUEST)}")
    parser.add_argument("--all-modes", action="store_true", help="try the peer's other modes too")
    options = parser.parse_args()
    DATA, ALL_MODES, started = options.data, options.all_modes, time.perf_counter()
    chosen = [(ROWS | ON_REQUEST)[name] for name in options.rows or ROWS]
    header = ["case", "seedcut", "compared with", "result", "target"]
    print_table(header, (row for rows in chosen for row in rows()))
    print(f"The run took {time.perf_counter() - started:.0f} s.")

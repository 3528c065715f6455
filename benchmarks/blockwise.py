"""Volumes larger than memory: agreement with a whole solve, the estimate, and a 1024³ volume.

Usage: python benchmarks/blockwise.py DATA agreement
       python benchmarks/blockwise.py DATA estimate
       python benchmarks/blockwise.py DATA giant FOLDER [SIDE]   (keeps its input there)
"""

import subprocess
import sys
import time
from itertools import pairwise
from pathlib import Path

import dask.array
import numpy as np
import psutil
from skimage.draw import line
from skimage.measure import block_reduce

import seedcut
from seedcut.image.resample import enlarge
from seedcut.io import Geometry, Raster, read_image, read_labels, write_image, write_labels
from seedcut.methods.blockwise.job import Job
from seedcut.methods.blockwise.plan import Plan
from seedcut.methods.blockwise.volume import Volume
from seedcut.parameters.cut import CutParameters
from seedcut.parameters.walk import WalkParameters

METHODS = {"random_walker": WalkParameters, "graph_cut": CutParameters}
# Each case's volume, the plane that is painted, and its strokes as a label and corners.
CASES = {
    "brain": (
        "brain_mri",
        np.s_[:, :, 95],
        [
            (1, (8, 8), (8, 225), (188, 225), (188, 8)),
            (2, (60, 70), (66, 160), (130, 160), (136, 70)),
        ],
    ),
    "ventricles": (
        "brain_mri",
        np.s_[:, :, 95],
        [
            (1, (8, 8), (8, 225)),
            (1, (50, 70), (66, 160), (130, 170), (146, 70), (50, 70)),
            (2, (82, 106), (89, 122)),
            (2, (114, 106), (107, 122)),
        ],
    ),
    "neurite": (
        "em_stack",
        np.s_[10],
        [
            (1, (150, 330), (170, 800), (420, 830), (680, 760), (640, 480), (330, 330)),
            (2, (300, 440), (270, 540), (330, 700)),
        ],
    ),
}


def load_case(data: Path, name: str) -> tuple[np.ndarray, np.ndarray, tuple[float, ...]]:
    file, plane, strokes = CASES[name]
    with np.load(data / "timing" / f"{file}.npz") as case:
        image, spacing = case["image"], tuple(case["spacing"])
    seeds = np.zeros(image.shape, np.uint8)
    for label, *corners in strokes:
        for start, end in pairwise(corners):
            seeds[plane][line(*start, *end)] = label
    return image, seeds, spacing


def job_for(image, seeds, spacing, method: str, budget=None) -> Job:
    volume = Volume.of(image, seeds, spacing, None, None, None)
    return Job.of(volume, METHODS[method](), None, None, budget, None)


def dice(first: np.ndarray, second: np.ndarray) -> float:
    return 2 * np.count_nonzero(first & second) / (first.sum() + second.sum())


def seam_ratio(found: np.ndarray, whole: np.ndarray, core: tuple[int, ...]) -> float:
    """Label changes across the faces between blocks, relative to the whole solve's there."""
    changes = np.zeros(2)
    for axis, length in enumerate(core):
        faces = np.arange(length, whole.shape[axis], length)
        changes += [(a.take(faces, axis) != a.take(faces - 1, axis)).sum() for a in (found, whole)]
    return changes[0] / changes[1]


def agreement(data: Path) -> None:
    print("| case | method | whole, MB | budget, MB | blocks | Dice | outline on block faces |")
    print("|---|---|---|---|---|---|---|")
    for name in CASES:
        image, seeds, spacing = load_case(data, name)
        for method in METHODS:
            solve = getattr(seedcut, method)
            whole = solve(image, seeds, spacing=spacing).labels
            job = job_for(image, seeds, spacing, method, "200MB")
            found = solve(image, seeds, spacing=spacing, max_memory=job.budget).labels
            tiling = Plan.of(job.volume, job.demand, 2, job.budget).tiling
            print(
                f"| {name} | {method} | {image.size * job.demand.whole(2) / 1e6:.0f} | 200 "
                f"| {len(tiling.blocks)} | {dice(found == 2, whole == 2):.4f} "
                f"| {seam_ratio(found, whole, tiling.core):.2f}x |",
                flush=True,
            )


def run_measured(*arguments) -> tuple[float, int]:
    """Run Python in a new process; return its seconds and its largest resident size."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen([sys.executable, *map(str, arguments)])
    while process.poll() is None:
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.005)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, arguments)
    return time.perf_counter() - start, peak


def once(data: Path, method: str, budget: str) -> None:
    """Solve the brain, after a small run that loads everything. A budget of 0 stops there."""
    image, seeds, _ = load_case(data, "brain")
    solve = getattr(seedcut, method)
    solve(image[::4, ::4, 3::4], seeds[::4, ::4, 3::4], max_memory="10MB")
    if budget != "0":
        solve(image, seeds, max_memory=budget)


def estimate(data: Path) -> None:
    print("| method | budget | estimate for one piece, MB | measured rise, MB |\n|---|---|---|---|")
    image, seeds, spacing = load_case(data, "brain")
    for method in METHODS:
        expected = image.size * job_for(image, seeds, spacing, method).demand.whole(2)
        idle = run_measured(__file__, data, "once", method, 0)[1]
        for budget in ("8GB", "500MB", "200MB"):
            rise = run_measured(__file__, data, "once", method, budget)[1] - idle
            print(f"| {method} | {budget} | {expected / 1e6:.0f} | {rise / 1e6:.0f} |", flush=True)


def build_giant(data: Path, folder: Path, side: int) -> None:
    """Enlarge the brain and its strokes, and add noise, so that no block is flat."""
    image, seeds, _ = load_case(data, "brain")
    factors = [-(-side // size) for size in image.shape]
    starts = (np.multiply(image.shape, factors) - side) // 2

    def block(block_info):
        spans = block_info[None]["array-location"]
        region = [slice(a + start, b + start) for (a, b), start in zip(spans, starts, strict=True)]
        values = enlarge(image, factors, region)
        values += 4 * np.random.default_rng(np.ravel(spans)).standard_normal(values.shape, "f4")
        return (values + 16).clip(0, 255).astype(np.uint8)

    chunks = dask.array.core.normalize_chunks(128, (side,) * 3)
    large = dask.array.map_blocks(block, chunks=chunks, meta=np.empty((0,) * 3, np.uint8))
    write_image(folder / "image.ome.zarr", Raster(large, Geometry.of("zyx")))
    painted = np.zeros((side,) * 3, np.uint8)
    places = np.argwhere(seeds) * factors - starts
    for step in range(min(factors)):
        painted[*np.add(places, [step, step, 0]).clip(0, side - 1).T] = seeds[seeds > 0]
    write_labels(folder / "seeds.ome.zarr", painted)


def giant(data: Path, folder: str, side: str = "1024") -> None:
    image, seeds, out = (Path(folder, f"{name}.ome.zarr") for name in ("image", "seeds", "out"))
    if not seeds.exists():
        build_giant(data, Path(folder), int(side))
    # In memory: every fourth voxel of the same volume.
    small = np.asarray(read_image(image).data[::4, ::4, ::4])
    strokes = np.asarray(dask.array.coarsen(np.max, read_labels(seeds).data, {0: 4, 1: 4, 2: 4}))
    seedcut.random_walker(
        small[::4, ::4, ::4], block_reduce(strokes, 4, np.max)
    )  # loads the kernels
    start = time.perf_counter()
    whole = seedcut.random_walker(small, strokes).labels
    in_memory = time.perf_counter() - start
    print("| run | voxels | seconds | ns per voxel | peak, GB |\n|---|---|---|---|---|")
    print(f"| in memory | {len(small)}³ | {in_memory:.1f} | {in_memory / small.size * 1e9:.0f} | |")
    sys.stdout.flush()
    took, peak = run_measured(
        "-m", "seedcut", "segment", image, seeds, "-o", out, "--overwrite", "--max-memory", "4GB"
    )
    found = read_labels(out).data
    print(
        f"| in blocks | {side}³ | {took:.0f} | {took / found.size * 1e9:.0f} | {peak / 1e9:.2f} |"
    )
    print(f"\nDice between the two: {dice(np.asarray(found[::4, ::4, ::4]) == 2, whole == 2):.3f}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (agreement, estimate, giant, once)}
    parts[sys.argv[2]](Path(sys.argv[1]), *sys.argv[3:])

"""What the command line costs beyond the API, on a 128³ file, and how quick its help is.

Usage: python benchmarks/cli_overhead.py DATA
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import seedcut
from seedcut.io import Geometry, Raster, write_image, write_labels


def best_of_three(action) -> float:
    times = []
    for _ in range(3):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return min(times)


def time_process(*arguments) -> float:
    command = [sys.executable, *map(str, arguments)]
    return best_of_three(lambda: subprocess.run(command, check=True, capture_output=True))


def main(data: Path, folder: Path) -> None:
    image = np.load(data / "timing" / "brain_mri.npz")["image"][:128, 50:178, 30:158].copy()
    seeds = np.zeros(image.shape, np.uint8)
    seeds[2, 5:120, 64], seeds[70, 40:90, 64] = 1, 2
    seedcut.random_walker(image, seeds)  # compiles
    warm = best_of_three(lambda: seedcut.random_walker(image, seeds))
    np.savez(folder / "both.npz", image=image, seeds=seeds)
    script = "import sys, numpy, seedcut; seedcut.random_walker(**numpy.load(sys.argv[1]))"
    fresh = time_process("-c", script, folder / "both.npz")
    print(f"API: {warm:.2f} s in a running process, {fresh:.2f} s as a new one.")
    print(f"seedcut --help: {time_process('-m', 'seedcut', '--help'):.2f} s.\n")
    print("| files | command line, s | beyond the API as a new process | beyond the call alone |")
    print("|---|---|---|---|")
    grid = Geometry.of("zyx", (1, 1, 1), ["mm"] * 3)
    for ending in (".tif", ".nii.gz", ".nrrd", ".ome.zarr"):
        paths = [folder / f"{name}{ending}" for name in ("image", "seeds", "out")]
        write_image(paths[0], Raster(image, grid))
        write_labels(paths[1], seeds, grid)
        took = time_process("-m", "seedcut", "segment", *paths[:2], "-o", paths[2], "--overwrite")
        print(f"| {ending} | {took:.2f} | {took - fresh:.2f} | {took - warm:.2f} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))

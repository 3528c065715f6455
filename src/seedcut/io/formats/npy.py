"""NumPy's .npy: a bare array, with no geometry."""

from pathlib import Path

import numpy as np

from seedcut.io.geometry import UNNAMED, Geometry
from seedcut.io.raster import Raster
from seedcut.storage import save_npy


def read(path: Path, series: int, as_labels: bool) -> Raster:
    data = np.lib.format.open_memmap(path, mode="c")  # changes stay in memory
    return Raster(data, Geometry.of(UNNAMED * data.ndim))


def write(path: Path, raster: Raster) -> None:
    save_npy(path, np.asarray(raster.data))

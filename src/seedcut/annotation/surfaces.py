"""Segment a mesh from points on it, in a process of its own."""

from concurrent.futures import wait
from typing import Any

import numpy as np

import seedcut
from seedcut.errors import InputError
from seedcut.progress import Progress

_SECONDS_BETWEEN_CHECKS = 0.05


class SurfaceProcess:
    """PyMaxflow and PyAMG hold the GIL, so on a thread they would freeze the window."""

    def __init__(self) -> None:
        self._executor: Any = None

    def segment(self, progress: Progress, *arguments: Any, **keywords: Any) -> np.ndarray:
        """Call `label_vertices`. If `progress` cancels, the process is killed."""
        # Unlike multiprocessing, loky does not run the user's script again in the new process.
        from joblib.externals.loky import ProcessPoolExecutor

        self._executor = self._executor or ProcessPoolExecutor(max_workers=1)
        try:
            future = self._executor.submit(label_vertices, *arguments, **keywords)
            while not wait([future], _SECONDS_BETWEEN_CHECKS).done:
                progress(0)
            return future.result()
        except InputError:
            raise
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        if (executor := self._executor) is not None:
            self._executor = None
            executor.shutdown(wait=False, kill_workers=True)


def label_vertices(
    vertices: np.ndarray, faces: np.ndarray, points: np.ndarray, labels: np.ndarray, **keywords: Any
) -> np.ndarray:
    """Seed the vertex nearest to each point with its label, and segment the mesh."""
    from scipy.spatial import KDTree

    seeds = np.zeros(len(vertices), labels.dtype)
    seeds[KDTree(vertices).query(points)[1]] = labels
    return seedcut.segment_surface(vertices, faces, seeds, **keywords).labels

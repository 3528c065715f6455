"""Reading one box of a NumPy, Dask or Zarr array, as part of a Dask task."""

from collections.abc import Callable
from functools import partial
from itertools import product
from operator import getitem
from typing import Any

import numpy as np

from seedcut.boxes import Box


def box_reader(array: Any) -> Callable[[Box], Any]:
    """Return a function that gives a region of an array, or the task that will."""
    import dask

    if isinstance(array, np.ndarray):
        return array.__getitem__
    if not dask.is_dask_collection(array):
        return lambda key: dask.delayed(partial(getitem, array, key), name="read")()
    # A slice of a Dask array would be optimised on its own, which costs more than reading it.
    chunks = array.to_delayed()
    bounds = [np.cumsum([0, *sizes]) for sizes in array.chunks]

    def read(key: Box) -> Any:
        spans = [part.indices(size)[:2] for part, size in zip(key, array.shape, strict=True)]
        met = [
            range(np.searchsorted(edges, start, "right") - 1, np.searchsorted(edges, stop))
            for edges, (start, stop) in zip(bounds, spans, strict=True)
        ]
        indices = list(product(*met))
        starts = [
            [int(edges[i]) for edges, i in zip(bounds, index, strict=True)] for index in indices
        ]
        join = dask.delayed(partial(_joined, spans, starts), name="read")
        return join(*(chunks[index] for index in indices))

    return read


def _joined(spans: list[tuple[int, int]], starts: list[list[int]], *chunks: Any) -> np.ndarray:
    low, high = np.transpose(spans)
    joined = np.empty(high - low, chunks[0].dtype)
    for start, chunk in zip(starts, chunks, strict=True):
        first, last = np.maximum(low, start), np.minimum(high, np.add(start, chunk.shape))
        joined[*map(slice, first - low, last - low)] = chunk[
            *map(slice, first - start, last - start)
        ]
    return joined

"""A job's arrays, left wherever they are, and Dask tasks that work on one part at a time."""

import math
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from typing import Any, Self, TypeVar

import numpy as np

from seedcut.boxes import Box
from seedcut.errors import InputError
from seedcut.image.scene import (
    Scene,
    channels_first,
    check_fits,
    check_spacing,
    spatial_shape,
    valid_voxels,
)
from seedcut.kernels import THREADS
from seedcut.methods.blockwise.lazy_reading import box_reader
from seedcut.progress import Progress

Result = TypeVar("Result")

_TASKS_PER_THREAD = 6


@dataclass(frozen=True, eq=False)
class Crop:
    """One region of a `Volume`, in memory.

    Attributes
    ----------
    source : ndarray of shape (n_channels, *shape)
    seeds : ndarray of shape (*shape), or None
    valid : bool ndarray of shape (*shape), or None
        False outside the mask and at NaN or infinite voxels; None if every voxel counts.
    boundaries : ndarray of shape (*shape), or None
    priors : ndarray of shape (n_maps, *shape), or None
    """

    region: Box
    source: np.ndarray
    seeds: np.ndarray | None
    valid: np.ndarray | None
    boundaries: np.ndarray | None
    priors: np.ndarray | None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.source.shape[1:]


@dataclass(frozen=True, eq=False)
class Volume:
    """The caller's arrays: NumPy, Dask, Zarr or anything else that can be sliced.

    `maps` holds the seeds, mask and boundary map that were given; `priors` holds the prior maps.
    `room` is how many blocks the memory budget can hold at once.
    """

    image: Any
    channel_axis: int | None
    shape: tuple[int, ...]
    spacing: tuple[float, ...]
    maps: Mapping[str, Any]
    priors: Sequence[Any] = ()
    room: int = 1

    @classmethod
    def of(
        cls,
        image: Any,
        seeds: Any,
        spacing: Sequence[float] | None,
        channel_axis: int | None,
        mask: Any,
        boundaries: Any,
    ) -> Self:
        """Check the shapes, and read no voxel."""
        image = sliceable(image)
        shape = spatial_shape(image.shape, channel_axis)
        given = {"seeds": seeds, "mask": mask, "boundary map": boundaries}
        maps = {
            name: fitting(array, shape, name) for name, array in given.items() if array is not None
        }
        axis = None if channel_axis is None else channel_axis % len(image.shape)
        return cls(image, axis, shape, check_spacing(spacing, len(shape)), maps)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def steps(self) -> tuple[float, ...]:
        """The spacing in units of the finest axis."""
        return blank_scene(self.shape, self.spacing).steps

    @property
    def n_channels(self) -> int:
        return math.prod(self.image.shape) // self.size

    @property
    def arrays(self) -> list[Any]:
        return [self.image, *self.maps.values(), *self.priors]

    @property
    def unloaded_bytes(self) -> int:
        """The size of the arrays that are not in memory yet."""
        lazy = (array for array in self.arrays if not isinstance(array, np.ndarray))
        return sum(array.dtype.itemsize * math.prod(array.shape) for array in lazy)

    def map(
        self,
        tasks: Iterable[tuple[Box, Callable[[Crop], Result]]],
        count: int,
        progress: Progress,
    ) -> Iterator[Result]:
        """Call `count` functions on their regions, on Dask's scheduler. Results come in order.

        Tasks go out a few per thread at a time, so that neither their arguments nor their results
        pile up, and so that the caller can report progress and cancel.
        """
        import dask

        remaining, done = iter(tasks), 0
        threads = min(THREADS, self.room)
        # A stored chunk is unpacked once for each batch that needs it, so larger batches read less.
        size = _TASKS_PER_THREAD * max(_thread_count(threads), min(self.room, 4 * threads))
        while batch := list(islice(remaining, size)):
            progress(done / count)
            done += len(batch)
            calls = [self._delayed(region, function) for region, function in batch]
            yield from dask.compute(*calls, num_workers=threads)

    def _delayed(self, region: Box, function: Callable[[Crop], Any]) -> Any:
        import dask

        key = list(region)
        if self.channel_axis is not None:
            key.insert(self.channel_axis, slice(None))
        read_image, *others = self._readers
        parts = [read(region) for read in others]
        task = partial(_on_crop, function, region, self.channel_axis, list(self.maps))
        return dask.delayed(task, name="block")(read_image(tuple(key)), *parts)

    @cached_property
    def _readers(self) -> list[Callable[[Box], Any]]:
        return [box_reader(array) for array in self.arrays]


def blank_scene(shape: tuple[int, ...], spacing: tuple[float, ...] = ()) -> Scene:
    """A scene that takes no memory, for checks that need only its shape."""
    zeros = np.broadcast_to(np.float32(0), (1, *shape))
    return Scene(zeros, zeros, None, spacing)


def fitting(array: Any, shape: tuple[int, ...], name: str) -> Any:
    """Check the shape and type of a map without loading it."""
    array = sliceable(array)
    check_fits(np.broadcast_to(np.zeros((), array.dtype), array.shape), shape, name)
    return array


def sliceable(array: Any) -> Any:
    is_array = isinstance(getattr(array, "dtype", None), np.dtype) and hasattr(array, "shape")
    array = array if is_array else np.asarray(array)
    if any(math.isnan(size) for size in array.shape):
        raise InputError("A Dask array has chunks of unknown size: call its compute_chunk_sizes().")
    return array


def _thread_count(local: int) -> int:
    if "distributed" in sys.modules:
        from distributed import default_client

        try:
            return max(sum(default_client().nthreads().values()), 1)
        except ValueError:  # no client is open
            pass
    return local


def _on_crop(
    function: Callable[[Crop], Result],
    region: Box,
    channel_axis: int | None,
    names: list[str],
    image: Any,
    *parts: Any,
) -> Result:
    maps, priors = dict(zip(names, parts, strict=False)), parts[len(names) :]
    source = channels_first(image, channel_axis)
    seeds, mask, boundaries = (
        np.asarray(maps[name]) if name in maps else None
        for name in ("seeds", "mask", "boundary map")
    )
    valid = valid_voxels(source, mask, boundaries)
    stacked = np.stack(priors) if priors else None
    return function(Crop(region, source, seeds, valid, boundaries, stacked))

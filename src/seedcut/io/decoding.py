"""Guards round the format libraries: one kind of error, a size limit and lazy reading."""

import math
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from seedcut.errors import InputError, cause_of

# Dask lists the chunks along each axis, and tifffile the planes, before either reads anything.
MOST_PARTS = 2**22


@contextmanager
def decoding(path: Path) -> Iterator[None]:
    """Report whatever a library raises on `path` as an `InputError`."""
    try:
        yield
    except InputError:
        raise
    except PermissionError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except Exception as error:  # each codec has exceptions of its own
        raise InputError(
            f"{path} is damaged, cut short or misnamed ({cause_of(error)})."
        ) from error


def check_fits_memory(path: Path, shape: Sequence[int], item_size: int) -> None:
    """Refuse a file whose header claims more than is free, before anything is allocated."""
    size = math.prod(int(length) for length in shape) * item_size
    if size > psutil.virtual_memory().available:
        raise InputError(
            f"{path} unpacks to {size / 1e9:.1f} GB, more than is free: convert it to OME-Zarr."
        )


@dataclass(frozen=True)
class _Parts:
    path: Path
    read_part: Callable[[Any], Any]
    shape: tuple[int, ...]
    dtype: np.dtype

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __getitem__(self, key: Any) -> np.ndarray:
        with decoding(self.path):
            return np.asarray(self.read_part(key))


def lazy_array(
    path: Path,
    read_part: Callable[[Any], Any],
    shape: tuple[int, ...],
    dtype: np.dtype,
    chunks: Any,
) -> Any:
    """Return a dask array that calls ``read_part(slices)``, and names `path` if that fails."""
    import dask.array

    return dask.array.from_array(
        _Parts(path, read_part, shape, dtype),
        chunks,
        name=f"read-{uuid.uuid4().hex}",
        meta=np.empty((0,) * len(shape), dtype),
        fancy=False,
    )

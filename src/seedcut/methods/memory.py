"""How much memory a job needs, and how much it may have."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from seedcut.errors import InputError
from seedcut.image.scene import spatial_shape
from seedcut.parameters.base import Parameters
from seedcut.parameters.cut import CutParameters
from seedcut.priors.beliefs import MOST_DENSE_LABELS

_SHARE_OF_FREE = 0.7
_SIZE = re.compile(r"(\d+\.?\d*|\.\d+)\s*([kmgt])(i?)b?", re.IGNORECASE)
_CONTROL_GROUP = Path("/sys/fs/cgroup")


def check_budget(max_memory: int | float | str | None) -> int:
    """Return the budget in bytes: by default, most of what is free."""
    if max_memory is None:
        return int(_SHARE_OF_FREE * _free_memory())
    size: object = max_memory
    if isinstance(max_memory, str) and (match := _SIZE.fullmatch(max_memory.strip())):
        number, prefix, is_binary = match.groups()
        size = float(number) * (1024 if is_binary else 1000) ** ("kmgt".index(prefix.lower()) + 1)
    elif isinstance(max_memory, str) and max_memory.isdecimal():
        size = int(max_memory)
    if not isinstance(size, int | float | np.integer) or not 1 < size < math.inf:
        raise InputError(f"max_memory must be a size such as 4GB or 500MB, not {max_memory!r}.")
    return int(size)


def _free_memory() -> int:
    free: int = psutil.virtual_memory().available
    # A container or a batch job is killed at its own limit, however much the machine has free.
    with suppress(OSError, ValueError):
        group = Path("/proc/self/cgroup").read_text().rpartition("::/")[2].strip()
        for folder in [Path(group), *Path(group).parents]:
            with suppress(OSError, ValueError):
                limit = int((_CONTROL_GROUP / folder / "memory.max").read_text())
                free = min(free, limit - psutil.Process().memory_info().rss)
    return free


def in_words(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:.3g} MB"


@dataclass(frozen=True)
class Demand:
    """The peak bytes per voxel of one method on one volume, as a function of the labels."""

    fixed: float
    per_label: float
    most_dense_labels: float

    @classmethod
    def of(
        cls,
        shape: Sequence[int],
        channels: int,
        parameters: Parameters,
        *,
        has_priors: bool,
        has_shape: bool,
        loaded: float = 0,
    ) -> "Demand":
        """`loaded` is the bytes per voxel of the input that has yet to be read into memory.

        The constants are measured peaks, rounded up; benchmarks/blockwise.py checks them.
        """
        ndim = sum(size > 1 for size in shape)
        fixed = loaded + 60 + 10 * ndim + 16 * channels
        if isinstance(parameters, CutParameters):
            directions = ndim if parameters.neighbourhood == "face" else (3**ndim - 1) // 2
            fixed += 12 * directions
        is_paper = getattr(parameters, "formulation", None) == "paper"
        if is_paper:
            fixed += 8 * ndim + 16 * channels
        if has_shape:
            fixed += 40
        is_dense = has_priors or has_shape or is_paper
        return cls(fixed, 16, math.inf if is_dense else MOST_DENSE_LABELS)

    def whole(self, n_labels: int) -> float:
        """Solved in one piece. With many labels, only each voxel's likely ones are held."""
        return self.fixed + self.per_label * min(n_labels, self.most_dense_labels)

    def block(self, n_labels: int) -> float:
        """Solved as a block, which holds every label's start and border values too."""
        return self.fixed + (self.per_label + 8) * n_labels


def check_room(size: float, job: str, advice: str = "work on a part of the image") -> None:
    """Refuse a `job` that has no blockwise form, if its `size` in bytes is more than is free."""
    if size > (free := _free_memory()):
        raise InputError(
            f"{job} takes about {in_words(size)}, but {in_words(free)} is free: {advice}."
        )


def live_bytes(
    shape: Sequence[int],
    channels: int,
    parameters: Parameters,
    n_labels: int,
    *,
    has_priors: bool = False,
    has_shape: bool = False,
) -> float:
    """Estimate what it takes to hold a copy of an image, and to solve it again and again."""
    demand = Demand.of(
        shape, channels, parameters, has_priors=has_priors, has_shape=has_shape, loaded=4 * channels
    )
    return math.prod(shape) * demand.block(int(min(n_labels, demand.most_dense_labels)))


def check_room_for(
    image: Any, channel_axis: int | None, parameters: Parameters, n_labels: int, job: str
) -> None:
    """Refuse to hold a whole image and its solution, before a lazy image is read."""
    shape = spatial_shape(np.shape(image), channel_axis)
    channels = math.prod(np.shape(image)) // math.prod(shape)
    check_room(live_bytes(shape, channels, parameters, n_labels), job)

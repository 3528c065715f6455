"""Blurring, shrinking and enlarging, as one separable filter over the last axes of an array."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from seedcut.kernels import kernel, split_range

# Output sample i is sum(weights[i] * input[sources[i]]).
_Taps = tuple[np.ndarray, np.ndarray]


def blur(values: np.ndarray, sigma: float, steps: Sequence[float]) -> np.ndarray:
    """Smooth with a Gaussian. `sigma` is in the unit of `steps`; border values repeat outwards."""

    def taps(size: int, width: float) -> _Taps | None:
        reach = np.arange(-round(2.5 * width), round(2.5 * width) + 1)
        if len(reach) == 1 or size == 1:
            return None
        weights = np.exp(-0.5 * (reach / width) ** 2)
        return np.arange(size)[:, None] + reach, np.tile(weights / weights.sum(), (size, 1))

    sizes = values.shape[-len(steps) :]
    axes = enumerate(zip(sizes, steps, strict=True), values.ndim - len(steps))
    return _filter(values, [(axis, taps(size, sigma / step)) for axis, (size, step) in axes])


def shrink(values: np.ndarray, factors: Sequence[int]) -> np.ndarray:
    """Average over blocks of `factors`. The last block of an axis may be short."""

    def taps(size: int, factor: int) -> _Taps | None:
        sources = np.arange(0, size, factor)[:, None] + np.arange(factor)
        inside = sources < size
        return (sources, inside / inside.sum(axis=1, keepdims=True)) if factor > 1 else None

    axes = enumerate(factors, values.ndim - len(factors))
    return _filter(values, [(axis, taps(values.shape[axis], factor)) for axis, factor in axes])


def enlarge(values: np.ndarray, factors: Sequence[int], region: Sequence[slice]) -> np.ndarray:
    """Undo `shrink` by linear interpolation, for a `region` (with bounds) of the fine grid."""

    def taps(factor: int, part: slice) -> _Taps:
        places = (np.arange(part.start, part.stop) + 0.5) / factor - 0.5
        below = np.floor(places)
        if factor == 1:
            return below[:, None], np.ones((len(below), 1))
        return below[:, None] + [0, 1], np.stack([below + 1 - places, places - below], axis=1)

    axes = enumerate(zip(factors, region, strict=True), values.ndim - len(factors))
    # The last axis is the slowest to filter, so it goes first, while the array is small.
    return _filter(values, [(axis, taps(*along)) for axis, along in axes][::-1])


def shrink_factors(
    shape: Sequence[int], steps: Sequence[float], voxels: float, *, keep_axes: bool = False
) -> tuple[int, ...]:
    """Choose block sizes that leave at most `voxels` blocks, each as near a cube as can be.

    With `keep_axes` no axis shrinks to one block, so a shape model still suits a thin stack.
    """
    sizes, factors = np.array(shape), np.ones(len(shape), int)
    largest = (sizes + 1) // 2 if keep_axes else sizes
    while math.prod((-(-sizes // factors)).tolist()) > voxels and (factors < largest).any():
        lengths = np.where(factors < largest, factors * np.array(steps), np.inf)
        factors[lengths < 1.3 * lengths.min()] += 1
    return tuple(factors.tolist())


def _filter(values: np.ndarray, passes: Iterable[tuple[int, _Taps | None]]) -> np.ndarray:
    values = np.require(values, np.float32, ["C", "W"])
    for axis, taps in passes:
        if taps is None:
            continue
        sources = taps[0].clip(0, values.shape[axis] - 1).astype(np.uint32)
        before, after = values.shape[:axis], values.shape[axis + 1 :]
        lines = values.reshape(math.prod(before), -1, math.prod(after))
        out = np.empty((len(lines), len(sources), lines.shape[2]), np.float32)
        rows = len(lines) * len(sources)
        split_range(_weigh, rows, lines, sources, taps[1].astype(np.float32), out, voxels=out.size)
        values = out.reshape(*before, len(sources), *after)
    return values


@kernel
def _weigh(
    start: int,
    stop: int,
    values: np.ndarray,
    sources: np.ndarray,
    weights: np.ndarray,
    out: np.ndarray,
) -> None:
    """out[a, i, :] = sum over t of weights[i, t] * values[a, sources[i, t], :]."""
    size, n_taps = sources.shape
    width = values.shape[2]
    for a in range(start // size, (stop + size - 1) // size):
        first, last = max(start - a * size, 0), min(stop - a * size, size)
        if width == 1:
            line, result = values[a].reshape(-1), out[a].reshape(-1)
            for i in range(np.uint64(first), np.uint64(last)):
                total = np.float32(0)
                for t in range(n_taps):
                    total += weights[i, t] * line[sources[i, t]]
                result[i] = total
            continue
        for i in range(first, last):
            result = out[a, i]
            result[:] = 0
            for t in range(n_taps):
                line, weight = values[a, sources[i, t]], weights[i, t]
                for j in range(width):
                    result[j] += weight * line[j]

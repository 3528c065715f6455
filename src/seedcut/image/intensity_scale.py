"""The common scale of intensities, on which an image's usual values span 0 to 1."""

from collections.abc import Sequence

import numpy as np

from seedcut.kernels import kernel, split_range

_RANGE_PERCENTILES = (0.5, 99.5)


def usual_range(values: np.ndarray) -> tuple[float, float]:
    """Find the range of the image's content: not of its hot pixels, nor of its padding."""
    extremes = values.min(), values.max()
    inner = values[(values > extremes[0]) & (values < extremes[1])]
    if len(inner) > len(values) // 20:
        low, high = np.percentile(inner, _RANGE_PERCENTILES)
        if high > low:
            return float(low), float(high)
    return float(extremes[0]), float(extremes[1])


def rescaled(
    source: np.ndarray, ranges: Sequence[Sequence[float]], valid: np.ndarray | None
) -> np.ndarray:
    """Map each channel's (low, high) to 0 and 1, as float32. Voxels that are not valid get 0."""
    scaled = np.empty(source.shape, np.float32)
    for channel, out, (low, high) in zip(source, scaled, ranges, strict=True):
        # Wide types are shifted and scaled in float64: float32 would lose contrast on an offset.
        exact = np.result_type(channel.dtype, np.float32)
        with np.errstate(invalid="ignore", over="ignore"):
            shifted = np.subtract(channel, low, dtype=exact)
            np.divide(shifted, high - low or 1.0, out=out, casting="same_kind")
        if valid is not None:
            out[~valid] = 0
        split_range(_tame_outliers, out.size, out.reshape(-1))
    return scaled


def channel_gains(here: np.ndarray, beside: np.ndarray) -> np.ndarray:
    """A factor for each channel, below 1 if it is nearly all noise beside one that is not.

    `here` is a sample of the rescaled channels, shaped (n_channels, n), and `beside` holds a
    neighbour of each of its voxels.
    """
    here, beside = (values - values.mean(axis=1, keepdims=True) for values in (here, beside))
    # Structure makes neighbours alike. Less than chance could give counts as none.
    correlation = (here * beside).mean(axis=1) / np.maximum(here.var(axis=1), 1e-12)
    structure = np.maximum(correlation - 3 / np.sqrt(here.shape[1]), 0)
    if structure.max() <= 0.1:
        return np.ones(len(here))
    return np.sqrt(4 * structure / structure.max()).clip(0.05, 1)


@kernel
def _tame_outliers(start: int, stop: int, values: np.ndarray) -> None:
    """Compress what lies beyond 0..1. Clipping would erase a small bright object."""
    for i in range(start, stop):
        value = values[i]
        if value > 1:
            values[i] = 1 + np.log(min(value, 1e6))
        elif value < 0:
            values[i] = -np.log(min(1 - value, 1e6))

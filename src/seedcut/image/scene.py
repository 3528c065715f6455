"""A checked image: channels first, on a common intensity scale, with its mask and spacing."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike

from seedcut.errors import InputError
from seedcut.image.intensity_scale import channel_gains, rescaled, usual_range
from seedcut.image.resample import blur

Kept = TypeVar("Kept")

# Statistics of an image come from at most this many voxels.
SAMPLE_SIZE = 30_000

NOTHING_LEFT = "Nothing is left to segment: every voxel is masked out, NaN or infinite."


@dataclass(frozen=True, eq=False)
class Scene:
    """Everything about a job that does not depend on the strokes.

    Attributes
    ----------
    source : ndarray of shape (n_channels, *shape)
        The caller's values. Never written to.
    channels : float32 ndarray of shape (n_channels, *shape)
        The usual values span 0 to 1; outliers lie a little beyond. 0 where not `valid`.
    valid : bool ndarray of shape (*shape), or None
        False outside the mask and at NaN or infinite voxels; None if every voxel counts.
    spacing : tuple of float
        The physical size of a voxel along each axis.
    boundaries : float32 ndarray of shape (*shape), or None
        The caller's map of where objects end, 0 to 1.
    cache : dict
        Results that depend on the scene alone (weights, features), kept for the next strokes.
    """

    source: np.ndarray
    channels: np.ndarray
    valid: np.ndarray | None
    spacing: tuple[float, ...]
    boundaries: np.ndarray | None = None
    cache: dict[Any, Any] = field(default_factory=dict, repr=False)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.channels.shape[1:]

    @property
    def finest_length(self) -> float:
        """The smallest spacing, among the axes that are longer than one voxel."""
        sized = zip(self.spacing, self.shape, strict=True)
        return min((length for length, size in sized if size > 1), default=1.0)

    @property
    def steps(self) -> tuple[float, ...]:
        """The spacing in units of the finest axis, so that its unit changes nothing."""
        sized, finest = zip(self.spacing, self.shape, strict=True), self.finest_length
        # Rounded, so that 0.3 / 0.1 and 3 / 1 lead to the same decisions.
        return tuple(round(length / finest, 6) if size > 1 else 1.0 for length, size in sized)

    def kept(self, key: Hashable, compute: Callable[[], Kept]) -> Kept:
        """Return what `compute` gives, calling it only the first time that `key` is asked for."""
        if key not in self.cache:
            self.cache[key] = compute()
        return cast(Kept, self.cache[key])


def check_scene(
    image: ArrayLike,
    *,
    spacing: Sequence[float] | None = None,
    channel_axis: int | None = None,
    mask: ArrayLike | None = None,
    boundaries: ArrayLike | None = None,
) -> Scene:
    """Check a caller's image and put it in the form that the methods work on."""
    source = channels_first(image, channel_axis)
    shape = source.shape[1:]
    checked_spacing = check_spacing(spacing, len(shape))
    if mask is not None:
        mask = check_fits(mask, shape, "mask")
    if boundaries is not None:
        boundaries = check_fits(boundaries, shape, "boundary map")
    valid = valid_voxels(source, mask, boundaries)
    if valid is not None and not valid.any():
        raise InputError(NOTHING_LEFT)
    if boundaries is not None:
        boundaries = _on_own_scale(boundaries[np.newaxis], valid)[0].clip(0, 1)
    channels = _on_own_scale(source, valid)
    if len(channels) > 1:
        _quieten_noise(channels, valid)
    return Scene(source, channels, valid, checked_spacing, boundaries)


def spatial_shape(shape: Sequence[int], channel_axis: int | None) -> tuple[int, ...]:
    """Return an image's shape without its channel axis."""
    sizes = list(shape)
    if channel_axis is not None:
        if not isinstance(channel_axis, int | np.integer) or not (
            -len(sizes) <= channel_axis < len(sizes)
        ):
            raise InputError(
                f"channel_axis={channel_axis!r} is not an axis of an image of shape {tuple(shape)}."
            )
        del sizes[channel_axis]
    if not sizes or 0 in shape:
        raise InputError(f"The image has shape {tuple(shape)}, which holds no voxels to segment.")
    return tuple(sizes)


def channels_first(image: ArrayLike, channel_axis: int | None) -> np.ndarray:
    """View an image as (n_channels, *shape)."""
    array = real_array(image, "image")
    spatial_shape(array.shape, channel_axis)
    return array[np.newaxis] if channel_axis is None else np.moveaxis(array, channel_axis, 0)


def real_array(values: ArrayLike, name: str) -> np.ndarray:
    """Return `values` as an array of real numbers, without copying where possible."""
    array = np.asarray(values)
    if array.dtype.kind not in "buif":
        raise InputError(f"The {name} must hold real numbers, not {array.dtype}.")
    return array


def check_fits(values: ArrayLike, shape: tuple[int, ...], name: str) -> np.ndarray:
    """Return `values` as an array with one number per voxel."""
    array = real_array(values, name)
    if array.shape != shape:
        hint = " If the image has channels, set channel_axis." if array.ndim < len(shape) else ""
        raise InputError(
            f"The shape of the {name}, {array.shape}, is not that of the image, {shape}.{hint}"
        )
    return array


def check_spacing(spacing: Sequence[float] | None, ndim: int) -> tuple[float, ...]:
    """Return one positive voxel size per axis."""
    if spacing is None:
        return (1.0,) * ndim
    sizes = real_array(spacing, "spacing")
    if sizes.shape != (ndim,) or not (np.isfinite(sizes) & (sizes > 0)).all():
        raise InputError(
            f"The spacing must be {ndim} positive numbers, one per spatial axis, "
            f"not {sizes.tolist()}."
        )
    return tuple(float(size) for size in sizes)


def sample_voxels(shape: tuple[int, ...], valid: np.ndarray | None) -> np.ndarray:
    """Pick the flat indices of up to `SAMPLE_SIZE` valid voxels, the same on every call."""
    candidates = None if valid is None else np.flatnonzero(valid)
    count = int(np.prod(shape)) if candidates is None else len(candidates)
    if count <= SAMPLE_SIZE:
        picks = np.arange(count)
    else:
        # One voxel from each run, at a random place: a fixed stride could follow one column.
        starts = np.arange(SAMPLE_SIZE + 1) * count // SAMPLE_SIZE
        picks = np.random.default_rng(0).integers(starts[:-1], starts[1:])
    return picks if candidates is None else candidates[picks]


def smoothed(scene: Scene, maps: np.ndarray, sigma: float) -> np.ndarray:
    """Blur maps over the scene by `sigma` of its finest voxels. Masked voxels give and get 0."""
    if scene.valid is None:
        return blur(maps, sigma, scene.steps)
    coverage = np.maximum(blur(scene.valid, sigma, scene.steps), 1e-9)
    return blur(maps * scene.valid, sigma, scene.steps) / coverage * scene.valid


def valid_voxels(
    source: np.ndarray, mask: np.ndarray | None, boundaries: np.ndarray | None
) -> np.ndarray | None:
    """Mark the voxels in the mask where every map is finite; None if nothing rules any out."""
    valid = None if mask is None else np.ascontiguousarray(mask != 0)
    for maps in [source] if boundaries is None else [source, boundaries[np.newaxis]]:
        if maps.dtype.kind == "f" and not (finite := np.isfinite(maps).all(axis=0)).all():
            valid = np.ascontiguousarray(finite) if valid is None else valid & finite
    return valid


def _quieten_noise(channels: np.ndarray, valid: np.ndarray | None) -> None:
    """Scale down, in place, channels that are nearly all noise beside one that is not."""
    flat = channels.reshape(len(channels), -1)
    voxels = sample_voxels(channels.shape[1:], valid)
    flat *= channel_gains(flat[:, voxels], flat[:, voxels - 1])[:, np.newaxis]


def _on_own_scale(source: np.ndarray, valid: np.ndarray | None) -> np.ndarray:
    """Map each channel's usual range to 0..1."""
    shape = source.shape[1:]
    sample = np.unravel_index(sample_voxels(shape, valid), shape)
    ranges = []
    for channel in source:
        low, high = usual_range(channel[sample].astype(np.float64))
        if low == high:  # the sample missed whatever the image holds
            values = channel if valid is None else channel[valid]
            low, high = float(values.min()), float(values.max())
        ranges.append((low, high))
    return rescaled(source, ranges, valid)

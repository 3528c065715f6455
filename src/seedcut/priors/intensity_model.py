"""The paper's prior: a kernel density of each label's intensities (equations 13 and 14)."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from seedcut.errors import InputError
from seedcut.image.intensity_scale import usual_range
from seedcut.image.scene import Scene, check_fits, check_scene, sample_voxels
from seedcut.label_ids import number_labels
from seedcut.parameters.walk import WalkParameters
from seedcut.priors.palette import Palette
from seedcut.storage import PathLike, open_archive, save_archive

_KIND, _VERSION = "intensity model", 1
_LEVELS = 256
_PALETTE_DEPTH = 11
# Far from every sample the kernel underflows, and the paper needs positive densities.
_DENSITY_FLOOR = 1e-9


@dataclass(frozen=True, eq=False)
class IntensityModel:
    """What each label's intensities are like, learnt from labelled images.

    Intensities are absolute: use the model on images taken like those it was fitted to.

    Attributes
    ----------
    label_ids : ndarray of shape (n_labels,)
    ranges : ndarray of shape (n_channels, 2)
        The intensities of level 0 and level 255.
    points : ndarray of shape (n_points, n_channels)
        Where the samples lie, in levels.
    counts : ndarray of shape (n_labels, n_points)
        How many samples of each label lie at each point.
    """

    label_ids: np.ndarray
    ranges: np.ndarray
    points: np.ndarray
    counts: np.ndarray

    @classmethod
    def fit(
        cls,
        images: ArrayLike | Iterable[ArrayLike],
        labels: ArrayLike | Iterable[ArrayLike],
        *,
        channel_axis: int | None = None,
    ) -> "IntensityModel":
        """Learn from one image and its labels, or from a list of each. Label 0 is unlabelled."""
        image_list, label_list = _as_list(images), _as_list(labels)
        if not image_list or len(image_list) != len(label_list):
            raise InputError(
                f"An intensity model needs one label image per image, and at least one; got "
                f"{len(image_list)} images and {len(label_list)} label images."
            )
        samples, ids, ranks, surveys = [], [], [], []
        for image, labelled in zip(image_list, label_list, strict=True):
            scene = check_scene(image, channel_axis=channel_axis)
            numbers, own_ids, voxels = number_labels(
                check_fits(labelled, scene.shape, "labels"), scene.valid
            )
            samples.append(_values_at(scene, voxels))
            ids.append(own_ids.astype(np.uint64))
            ranks.append(numbers.reshape(-1)[voxels] - 1)
            surveys.append(_values_at(scene, sample_voxels(scene.shape, scene.valid)))
        if len({len(sample) for sample in samples}) > 1:
            raise InputError("The images do not all have the same number of channels.")
        label_ids = np.unique(np.concatenate(ids))
        if len(label_ids) < 2:
            raise InputError(
                "An intensity model needs at least two labels: 0 means unlabelled, so give the "
                "background a label too."
            )
        pairs = zip(ids, ranks, strict=True)
        rows = np.concatenate([np.searchsorted(label_ids, own)[rank] for own, rank in pairs])
        label_ids = label_ids.astype(np.min_scalar_type(label_ids[-1]))
        return cls._from_samples(np.hstack(samples), rows, label_ids, np.hstack(surveys))

    @classmethod
    def from_seeds(
        cls, scene: Scene, voxels: np.ndarray, rows: np.ndarray, label_ids: np.ndarray
    ) -> "IntensityModel":
        """Learn from a checked scene, whose flat `voxels` have the labels ``label_ids[rows]``."""
        survey = _values_at(scene, sample_voxels(scene.shape, scene.valid))
        return cls._from_samples(_values_at(scene, voxels), rows, label_ids, survey)

    @classmethod
    def _from_samples(
        cls, values: np.ndarray, rows: np.ndarray, label_ids: np.ndarray, survey: np.ndarray
    ) -> "IntensityModel":
        ranges = np.array([_level_range(*channel) for channel in zip(values, survey, strict=True)])
        points, codes = _quantise(values, ranges)
        counts = np.bincount(rows * len(points) + codes, minlength=len(label_ids) * len(points))
        return cls(label_ids, ranges, points, counts.reshape(len(label_ids), -1))

    def densities(
        self, scene: Scene, sigma: float = WalkParameters().sigma
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each voxel's code, and each label's density per code (n_labels, n_codes)."""
        if len(scene.source) != len(self.ranges):
            raise InputError(
                f"The intensity model was fitted to {len(self.ranges)} channel(s), but the image "
                f"has {len(scene.source)}."
            )
        queries, codes = _quantise(scene.source, self.ranges)
        along_channel = np.exp(-((self.points[..., np.newaxis] - np.arange(_LEVELS)) ** 2) / sigma)
        # Equation 14. The geometric mean over channels keeps gamma's meaning for any number.
        mass = np.prod(along_channel.sum(axis=2) ** (1 / len(self.ranges)), axis=1)
        exponent = np.zeros((len(self.points), len(queries)))
        for point, query in zip(self.points.T, queries.T, strict=True):
            exponent -= np.subtract.outer(point, query) ** 2 / sigma
        totals = np.maximum(self.counts @ mass, np.finfo(float).tiny)
        table = self.counts @ np.exp(exponent) / totals[:, np.newaxis]
        return codes, (table + _DENSITY_FLOOR).astype(np.float32)

    def save(self, path: PathLike) -> None:
        """Write the model to one file."""
        save_archive(path, _KIND, _VERSION, {}, vars(self))

    @classmethod
    def load(cls, path: PathLike) -> "IntensityModel":
        """Read a model that `save` wrote."""
        with open_archive(path, _KIND, _VERSION) as (_, arrays):
            model = cls(**arrays)
            n_labels, n_points = model.counts.shape
            if not (
                np.array_equal(number_labels(model.label_ids)[1], model.label_ids)
                and 2 <= n_labels == len(model.label_ids)
                and n_points <= 2**_PALETTE_DEPTH
                and model.points.shape == (n_points, len(model.ranges))
                and all(np.isfinite(array).all() for array in arrays.values())
                and (model.ranges[:, 1] > model.ranges[:, 0]).all()
                and (model.counts >= 0).all()
            ):
                raise ValueError("its arrays do not fit together")
            return model


def _as_list(arrays: ArrayLike | Iterable[ArrayLike]) -> Sequence[ArrayLike]:
    return [np.asarray(arrays)] if hasattr(arrays, "shape") else list(arrays)  # type: ignore[arg-type]


def _values_at(scene: Scene, voxels: np.ndarray) -> np.ndarray:
    where = np.unravel_index(voxels, scene.shape)
    return np.stack([channel[where] for channel in scene.source])


def _level_range(samples: np.ndarray, survey: np.ndarray) -> tuple[float, float]:
    """Span the image's values, less any far outliers that were not labelled."""
    values = np.concatenate([samples, survey]).astype(float)
    low, high = usual_range(values)
    near = values[np.abs(values - (low + high) / 2) <= 2 * (high - low)]
    labelled = np.percentile(samples.astype(float), (1, 99))
    low, high = min(near.min(), labelled[0]), max(near.max(), labelled[1])
    return (low, high) if high > low else (low, low + max(1.0, abs(low)))


def _quantise(values: np.ndarray, ranges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Code `values` (n_channels, ...). Returns the codes' points, in levels, and the codes."""
    levels = np.empty(values.shape, np.float32)
    for channel, (low, high), out in zip(values, ranges, levels, strict=True):
        scaled = (channel.astype(float) - low) * ((_LEVELS - 1) / (high - low))
        out[...] = np.nan_to_num(scaled, copy=False).clip(0, _LEVELS - 1).round()
    if len(levels) == 1:
        return np.arange(float(_LEVELS))[:, np.newaxis], levels[0].astype(np.uint16)
    flat = levels.reshape(len(levels), -1)
    palette = Palette.fit(flat[:, sample_voxels(flat.shape[1:], None)], _PALETTE_DEPTH)
    return palette.centres.astype(float), palette.encode(levels)

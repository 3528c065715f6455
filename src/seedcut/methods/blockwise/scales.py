"""The volume-wide intensity ranges and edge scales. With its own, each block would show a seam."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from seedcut.image.edges import Offset, face_offsets
from seedcut.image.intensity_scale import channel_gains, rescaled, usual_range
from seedcut.image.paper_weights import paper_weights
from seedcut.image.scene import Scene, sample_voxels
from seedcut.image.weights import (
    conductances,
    edge_affinities,
    edge_mask,
    unscaled_contrast,
)
from seedcut.methods.blockwise.volume import Crop, Volume
from seedcut.parameters.base import Parameters
from seedcut.parameters.walk import WalkParameters


@dataclass(frozen=True, eq=False)
class Ranges:
    """The values that become 0 and 1: a row per channel, then one for any boundary map.

    `gains` holds the factor that then quietens each channel.
    """

    limits: np.ndarray
    gains: np.ndarray
    spacing: tuple[float, ...]
    largest_prior: float

    @classmethod
    def of(
        cls,
        sample: np.ndarray,
        beside: np.ndarray,
        extremes: np.ndarray,
        volume: Volume,
        largest_prior: float,
    ) -> Self:
        """`beside` holds the channels at a neighbour of each sampled voxel, or NaN if invalid."""
        limits = np.array([usual_range(values) for values in sample])
        missed = limits[:, 0] == limits[:, 1]  # the sample missed whatever the image holds
        limits[missed] = np.stack([extremes.min(axis=1), extremes.max(axis=1)], axis=1)[missed]
        ranges = limits[: len(beside)].tolist()
        gains = channel_gains(
            rescaled(sample[: len(beside)], ranges, None),
            rescaled(beside, ranges, np.isfinite(beside[0])),
        )
        return cls(limits, gains, volume.spacing, largest_prior)

    def scene(self, crop: Crop) -> Scene:
        boundaries = None
        if crop.boundaries is not None:
            scaled = rescaled(crop.boundaries[np.newaxis], self.limits[-1:].tolist(), crop.valid)
            boundaries = scaled[0].clip(0, 1)
        channels = self.scaled(crop.source, crop.valid)
        return Scene(crop.source, channels, crop.valid, self.spacing, boundaries)

    def scaled(self, source: np.ndarray, valid: np.ndarray | None = None) -> np.ndarray:
        channels = rescaled(source, self.limits[: len(source)].tolist(), valid)
        for index in np.flatnonzero(self.gains < 1):
            channels[index] *= self.gains[index]
        return channels


@dataclass(frozen=True, eq=False)
class EdgeScales:
    """The typical contrast along each offset, and the largest step of the caller's values."""

    typical: dict[Offset, float]
    largest_step: float

    def walk_weights(self, scene: Scene, parameters: WalkParameters) -> list[np.ndarray]:
        if parameters.formulation == "paper":
            return paper_weights(scene, parameters.beta, self.largest_step)
        offsets = face_offsets(len(scene.shape))
        return conductances(scene, edge_affinities(scene, parameters, offsets, self.typical))


def sample_contrast(scene: Scene, parameters: Parameters, offset: Offset) -> tuple[np.ndarray, int]:
    """Return a sample of the unscaled contrasts along an offset, and how many there are."""
    contrast, valid = unscaled_contrast(scene, parameters, offset), edge_mask(scene, offset)
    count = contrast.size if valid is None else int(valid.sum())
    return contrast.reshape(-1)[sample_voxels(contrast.shape, valid)], count

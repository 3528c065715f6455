"""The volume-wide intensity ranges and edge scales. With its own, each block would show a seam."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from seedcut.image.edges import Offset, edge_ends, face_offsets
from seedcut.image.scene import Scene, _tame_outliers, sample_voxels, usual_range
from seedcut.image.weights import (
    _BETA,
    _PAPER_BETA,
    _edge_evidence,
    boundary_map,
    conductances,
    edge_affinities,
    edge_mask,
    masked,
    paper_weights,
    squared_differences,
    typical_contrast,
)
from seedcut.methods.blockwise.volume import Crop, Volume
from seedcut.parameters.base import Parameters
from seedcut.parameters.walk import WalkParameters


@dataclass(frozen=True, eq=False)
class Ranges:
    """The values that become 0 and 1: a row per channel, then one for any boundary map."""

    limits: np.ndarray
    spacing: tuple[float, ...]
    largest_prior: float

    @classmethod
    def of(
        cls, sample: np.ndarray, extremes: np.ndarray, volume: Volume, largest_prior: float
    ) -> Self:
        limits = np.array([usual_range(values) for values in sample])
        missed = limits[:, 0] == limits[:, 1]  # the sample missed whatever the image holds
        limits[missed] = np.stack([extremes.min(axis=1), extremes.max(axis=1)], axis=1)[missed]
        return cls(limits, volume.spacing, largest_prior)

    def scene(self, crop: Crop) -> Scene:
        boundaries = None
        if crop.boundaries is not None:
            scaled = _on_scale(crop.boundaries[np.newaxis], self.limits[-1:], crop.valid)
            boundaries = scaled[0].clip(0, 1)
        channels = _on_scale(crop.source, self.limits, crop.valid)
        return Scene(crop.source, channels, crop.valid, self.spacing, boundaries)

    def scaled(self, source: np.ndarray) -> np.ndarray:
        return _on_scale(source, self.limits, None)


def _on_scale(source: np.ndarray, limits: np.ndarray, valid: np.ndarray | None) -> np.ndarray:
    scaled = np.empty(source.shape, np.float32)
    for channel, out, (low, high) in zip(source, scaled, limits.tolist(), strict=False):
        with np.errstate(invalid="ignore", over="ignore"):
            shifted = np.subtract(channel, low, dtype=np.result_type(channel.dtype, np.float32))
            np.divide(shifted, high - low or 1.0, out=out, casting="same_kind")
        if valid is not None:
            out[~valid] = 0
        _tame_outliers(0, out.size, out.reshape(-1))
    return scaled


@dataclass(frozen=True, eq=False)
class EdgeScales:
    """The typical contrast along each offset, and the largest step of the caller's values."""

    typical: dict[Offset, float]
    largest_step: float

    def affinities(
        self, scene: Scene, parameters: Parameters, offsets: Sequence[Offset]
    ) -> list[np.ndarray]:
        """A block's `edge_affinities`, with beta adjusted so that its own scale cancels."""
        beta = _BETA if parameters.beta is None else parameters.beta
        affinities = []
        for offset in offsets:
            own = typical_contrast(_contrast(scene, parameters, offset), edge_mask(scene, offset))
            adjusted = parameters.model_copy(update={"beta": beta * own / self.typical[offset]})
            affinities += edge_affinities(scene, adjusted, [offset])
        return affinities

    def walk_weights(self, scene: Scene, parameters: WalkParameters) -> list[np.ndarray]:
        if parameters.formulation == "paper":
            beta = _PAPER_BETA if parameters.beta is None else parameters.beta
            return paper_weights(
                scene, beta * (largest_step(scene) / (self.largest_step or 1)) ** 2
            )
        return conductances(
            scene, self.affinities(scene, parameters, face_offsets(len(scene.shape)))
        )


def sample_contrast(scene: Scene, parameters: Parameters, offset: Offset) -> tuple[np.ndarray, int]:
    """Return a sample of the unscaled contrasts along an offset, and how many there are."""
    contrast, valid = _contrast(scene, parameters, offset), edge_mask(scene, offset)
    count = contrast.size if valid is None else int(valid.sum())
    return contrast.reshape(-1)[sample_voxels(contrast.shape, valid)], count


def largest_step(scene: Scene) -> float:
    """The paper's rho: the largest distance between the values of two neighbours."""
    values = np.where(True if scene.valid is None else scene.valid, scene.source, 0.0)
    size = float(np.abs(values).max()) or 1.0
    steps = (
        masked(squared_differences(values / size, offset), scene, offset).max(initial=0)
        for offset in face_offsets(len(scene.shape))
    )
    return size * float(max(steps)) ** 0.5


def _contrast(scene: Scene, parameters: Parameters, offset: Offset) -> np.ndarray:
    evidence = _edge_evidence(scene, parameters)
    if boundary_map(scene, parameters) is None:
        return squared_differences(evidence, offset)
    here, there = edge_ends(offset)
    return np.maximum(evidence[here], evidence[there]) ** 2

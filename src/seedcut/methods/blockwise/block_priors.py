"""Priors that are fitted once for the whole volume, and evaluated one block at a time."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from seedcut.boxes import Box
from seedcut.image.coarse import Coarse
from seedcut.image.scene import Scene
from seedcut.image.strokes import Strokes
from seedcut.methods.blockwise.field import Reduced
from seedcut.methods.blockwise.overview import Overview
from seedcut.methods.blockwise.scales import Ranges
from seedcut.methods.blockwise.survey import Survey, largest_total, values_at
from seedcut.methods.blockwise.tiling import Tiling
from seedcut.methods.blockwise.volume import Crop, Volume
from seedcut.parameters.walk import WalkParameters
from seedcut.priors import marked, similar
from seedcut.priors.beliefs import MOST_DENSE_LABELS
from seedcut.priors.coarse_strokes import CoarseStrokes
from seedcut.priors.given import GAMMA, Priors, given_beliefs
from seedcut.priors.intensity_model import IntensityModel
from seedcut.priors.palette import Palette
from seedcut.progress import Progress

Shares = Callable[[Crop, Scene, Strokes], np.ndarray]
"""Gives a block's beliefs: a new float32 array of shape (n_labels, *shape)."""

_LOOKUP_DEPTH = 12


@dataclass(frozen=True, eq=False)
class BlockPriors:
    """`near(region)` gives a function that is small enough to send to a worker.

    `reduced` holds the priors themselves, if they are one value per cell.
    """

    near: Callable[[Box], Shares]
    gamma: float
    reduced: Reduced | None = None


@dataclass(frozen=True, eq=False)
class Lookup:
    """A function from features to a value per label, tabulated from examples of it."""

    palette: Palette
    table: np.ndarray

    @classmethod
    def fit(cls, features: np.ndarray, values: np.ndarray) -> Self:
        palette = Palette.fit(features, _LOOKUP_DEPTH)
        codes, n_codes = palette.encode(features), len(palette.centres)
        sums = np.array([np.bincount(codes, row, n_codes) for row in values])
        counts = np.bincount(codes, minlength=n_codes)
        return cls(palette, (sums / np.maximum(counts, 1)).astype(np.float32))


def smooth_priors(shares: np.ndarray, cell: tuple[int, ...], gamma: float) -> BlockPriors:
    """Priors that vary slowly, given as one value per cell."""
    reduced = Reduced.whole(shares, cell)
    return BlockPriors(lambda region: partial(_enlarged, reduced.near(region)), gamma, reduced)


def _enlarged(reduced: Reduced, crop: Crop, scene: Scene, strokes: Strokes) -> np.ndarray:
    return reduced.over(crop.region)


def given_priors(priors: Priors, parameters: WalkParameters, survey: Survey) -> BlockPriors:
    """The caller's maps, which each task reads for itself, or an intensity model."""
    if isinstance(priors, IntensityModel):
        shares = partial(_from_model, priors, parameters)
    else:
        ids = sorted(priors) if isinstance(priors, Mapping) else survey.label_ids.tolist()
        shares = partial(_from_maps, ids, survey.ranges.largest_prior, parameters)
    return BlockPriors(lambda region: shares, GAMMA)


def _from_model(
    model: IntensityModel, parameters: WalkParameters, crop: Crop, scene: Scene, strokes: Strokes
) -> np.ndarray:
    return given_beliefs(scene, strokes, parameters, model).shares


def _from_maps(
    ids: list[int],
    largest: float,
    parameters: WalkParameters,
    crop: Crop,
    scene: Scene,
    strokes: Strokes,
) -> np.ndarray:
    assert crop.priors is not None
    maps = dict(zip(ids, crop.priors, strict=True))
    shares = given_beliefs(scene, strokes, parameters, maps).shares
    if parameters.formulation == "adaptive":  # they were scaled by this block's largest total
        shares *= np.float32(largest_total(crop) / (largest or 1))
    return shares


def model_of_seeds(
    volume: Volume, tiling: Tiling, survey: Survey, progress: Progress
) -> IntensityModel:
    """The paper's densities, from the seeds' values and a sample of the rest."""
    seeded = values_at(volume, tiling, survey.seed_voxels, progress)
    row = survey.row_with(seeded)
    voxels = np.arange(len(survey.seed_voxels))
    return IntensityModel.from_seeds(row, voxels, survey.seed_numbers - 1, survey.label_ids)


def marked_priors(
    volume: Volume, survey: Survey, overview: Overview, parameters: WalkParameters
) -> BlockPriors:
    """The whole solve's own priors: it too estimates them on cells, here those of the overview."""
    coarse = Coarse(overview.scene, overview.cell, volume.shape, overview.coverage)
    seeds = CoarseStrokes.of(coarse, volume.steps, survey.seed_voxels, survey.seed_numbers)
    beliefs = marked.coarse_beliefs(coarse, seeds, parameters)
    marked.keep_within_reach(beliefs, overview.scene, overview.strokes)
    return smooth_priors(beliefs.dense(survey.n_labels), overview.cell, beliefs.gamma)


def similar_priors(
    volume: Volume, tiling: Tiling, survey: Survey, overview: Overview, progress: Progress
) -> BlockPriors:
    """Tone is judged voxel by voxel, as in a whole solve; texture, on the overview."""
    n_seeds, voxels = len(survey.seed_voxels), np.append(survey.seed_voxels, survey.voxels)
    seen = values_at(volume, tiling, voxels, progress, partial(_with_changes, survey.ranges))
    channels, *changes = seen.reshape(-1, volume.n_channels, len(voxels))
    limits = similar.noise_limits(changes[0][:, n_seeds:])
    features = similar.tone_features(channels, changes, limits)
    row = Scene(channels, channels, np.arange(len(voxels)) >= n_seeds, (1.0,))
    tones = similar.describe_tones(row, features.copy())
    counts = tones.counts(np.arange(n_seeds), survey.seed_numbers, survey.n_labels)
    table = similar.posterior(tones, counts)
    by_tone, gamma = Lookup.fit(features, table[:, tones.codes]), similar.SIMILAR_GAMMA
    weight = similar.texture_weight(table, counts)
    if not weight or survey.n_labels > MOST_DENSE_LABELS:
        return BlockPriors(lambda region: partial(_by_look, limits, by_tone, None), gamma)
    by_tone = replace(by_tone, table=by_tone.table * (1 - weight))
    texture = weight * similar.texture_shares(overview.scene, overview.strokes)
    reduced = Reduced.whole(texture, overview.cell)
    return BlockPriors(
        lambda region: partial(_by_look, limits, by_tone, reduced.near(region)), gamma
    )


def _with_changes(ranges: Ranges, crop: Crop) -> np.ndarray:
    scene = ranges.scene(crop)
    return np.concatenate([scene.channels, *similar.blur_changes(scene)])


def _by_look(
    limits: np.ndarray,
    by_tone: Lookup,
    by_texture: Reduced | None,
    crop: Crop,
    scene: Scene,
    strokes: Strokes,
) -> np.ndarray:
    features = similar.tone_features(scene.channels, similar.blur_changes(scene), limits)
    shares = np.take(by_tone.table, by_tone.palette.encode(features), axis=1)
    return shares if by_texture is None else shares + by_texture.over(crop.region)

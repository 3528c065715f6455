"""The second pass: a small copy of the scene to estimate priors on, and the edge scales."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from seedcut.boxes import cells_of
from seedcut.image.edges import Offset
from seedcut.image.paper_weights import largest_step
from seedcut.image.scene import Scene
from seedcut.image.strokes import Strokes
from seedcut.image.weights import boundary_map, typical_contrast
from seedcut.methods.blockwise.sample import Sample
from seedcut.methods.blockwise.scales import EdgeScales, Ranges, sample_contrast
from seedcut.methods.blockwise.survey import Survey
from seedcut.methods.blockwise.tiling import Tiling, cell_counts, cell_sums
from seedcut.methods.blockwise.volume import Crop, Volume
from seedcut.parameters.walk import WalkParameters
from seedcut.progress import Progress

# The edge scales come from at most this many blocks.
_MOST_SAMPLED_BLOCKS = 256


@dataclass(frozen=True, eq=False)
class Overview:
    """The scene averaged over cells of `cell` voxels, with every stroke, however thin."""

    scene: Scene
    strokes: Strokes
    cell: tuple[int, ...]
    coverage: np.ndarray | None
    edge_scales: EdgeScales

    @classmethod
    def of(
        cls,
        volume: Volume,
        tiling: Tiling,
        survey: Survey,
        parameters: WalkParameters,
        offsets: Sequence[Offset],
        cell: tuple[int, ...],
        progress: Progress,
    ) -> Self:
        shape = cell_counts(volume.shape, cell)
        has_lines = "boundary map" in volume.maps or parameters.edges != "step"
        sums = np.zeros((1 + volume.n_channels + has_lines, *shape))
        contrasts, largest = {offset: Sample() for offset in offsets}, 0.0
        cores = [tiling.core_of(block) for block in survey.blocks]
        is_sampled = np.random.default_rng(0).permutation(len(cores)) < _MOST_SAMPLED_BLOCKS
        tasks = (
            (core, partial(_average, survey.ranges, parameters, offsets if sampled else (), cell))
            for core, sampled in zip(cores, is_sampled, strict=True)
        )
        unseeded = {name: array for name, array in volume.maps.items() if name != "seeds"}
        results = replace(volume, maps=unseeded, priors=()).map(tasks, len(cores), progress)
        for core, (part, samples, step) in zip(cores, results, strict=True):
            sums[:, *cells_of(core, cell)] += part
            largest = max(largest, step)
            for offset, sample in zip(offsets, samples, strict=False):
                contrasts[offset].add(*sample)
        is_valid = sums[0] > 0
        means = (sums[1:] / np.maximum(sums[0], 1)).astype(np.float32)
        channels = means[: volume.n_channels]
        spacing = tuple(np.multiply(volume.steps, cell).tolist())
        scene = Scene(
            channels,
            channels,
            None if is_valid.all() else is_valid,
            spacing,
            means[-1] if has_lines else None,
        )
        typical = {offset: typical_contrast(contrasts[offset].columns, None) for offset in offsets}
        coverage = None
        if min(survey.valid_share.values()) < 1:
            coverage = np.minimum(sums[0] / math.prod(cell), 1).astype(np.float32)
        strokes = _reduced_strokes(survey, volume, cell)
        return cls(scene, strokes, cell, coverage, EdgeScales(typical, largest))


def _average(
    ranges: Ranges,
    parameters: WalkParameters,
    offsets: Sequence[Offset],
    cell: tuple[int, ...],
    crop: Crop,
) -> tuple[np.ndarray, list[tuple[np.ndarray, int]], float]:
    scene = ranges.scene(crop)
    lines = boundary_map(scene, parameters)
    maps = [np.ones(crop.shape, np.float32) if crop.valid is None else crop.valid, *scene.channels]
    maps += [] if lines is None else [lines]
    return (
        np.stack([cell_sums(each, crop.region, cell) for each in maps]),
        [sample_contrast(scene, parameters, offset) for offset in offsets],
        largest_step(scene) if parameters.formulation == "paper" else 0.0,
    )


def _reduced_strokes(survey: Survey, volume: Volume, cell: tuple[int, ...]) -> Strokes:
    shape = cell_counts(volume.shape, cell)
    places = np.unravel_index(survey.seed_voxels, volume.shape)
    cells = np.ravel_multi_index([p // w for p, w in zip(places, cell, strict=True)], shape)
    numbers = np.zeros(math.prod(shape), np.int32)
    # The label with the fewest seeds is painted last, so that it keeps the cells that it shares.
    order = np.argsort(-np.bincount(survey.seed_numbers)[survey.seed_numbers], kind="stable")
    numbers[cells[order]] = survey.seed_numbers[order]
    return Strokes(numbers.reshape(shape), survey.label_ids, np.flatnonzero(numbers))

"""Passes over the whole volume that gather what its blocks must agree on."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from typing import Self

import numpy as np

from seedcut.boxes import Box, shared_part, size_of
from seedcut.errors import InputError
from seedcut.image.scene import NOTHING_LEFT, Scene, sample_voxels
from seedcut.image.strokes import Strokes, check_strokes
from seedcut.label_ids import number_labels
from seedcut.methods.blockwise.sample import Sample
from seedcut.methods.blockwise.scales import Ranges
from seedcut.methods.blockwise.tiling import Block, Tiling
from seedcut.methods.blockwise.volume import Crop, Volume, blank_scene
from seedcut.priors.given import Priors, check_strokes_for
from seedcut.progress import Progress

# Priors are fitted to at most this many of a label's seeds. Every seed still binds the result.
_MOST_SEEDS = 100_000


@dataclass(frozen=True, eq=False)
class Survey:
    """What a first reading of the volume shows.

    Attributes
    ----------
    ranges : Ranges
    voxels, values : ndarray of shapes (n,) and (n_channels, n)
        A uniform sample of the valid voxels: their flat indices, and the caller's values there.
    label_ids : ndarray of shape (n_labels,)
    seed_voxels, seed_numbers : ndarray
        The seeds' flat indices and label numbers; a sample of them, where a label has very many.
    valid_share : dict of block to float
        The share of each core that is neither masked out nor NaN.
    painted : dict of block to set of int
        The label ids among each core's seeds.
    """

    ranges: Ranges
    voxels: np.ndarray
    values: np.ndarray
    label_ids: np.ndarray
    seed_voxels: np.ndarray
    seed_numbers: np.ndarray
    valid_share: dict[Block, float]
    painted: dict[Block, set[int]]

    @classmethod
    def of(cls, volume: Volume, tiling: Tiling, priors: Priors | None, progress: Progress) -> Self:
        values, extremes, shares, ids_in = Sample(), [], {}, {}
        seeds: dict[int, Sample] = {}
        id_type = np.dtype(np.uint8)
        largest_prior = 0.0
        # Unless voxels turn out to be masked, the sample is the one that a whole solve takes.
        usual, picked = sample_voxels(volume.shape, None), []
        places = {block: inside for block, _, inside in by_block(tiling, usual)}
        maps = [volume.image, volume.maps.get("boundary map", volume.image)]
        may_be_masked = "mask" in volume.maps or any(each.dtype.kind == "f" for each in maps)
        tasks = (
            (
                tiling.core_of(block),
                partial(_first_look, volume.shape, may_be_masked, places.get(block)),
            )
            for block in tiling.blocks
        )
        results = volume.map(tasks, len(tiling.blocks), progress)
        for block, seen in zip(tiling.blocks, results, strict=True):
            picked.append(seen.picked)
            ids_in[block] = set(seen.seeds)
            shares[block] = seen.n_valid / size_of(tiling.core_of(block))
            if seen.n_valid:
                values.add(seen.values, seen.n_valid)
                extremes.append(seen.extremes)
                largest_prior = max(largest_prior, seen.largest_prior)
            for label, (voxels, count) in seen.seeds.items():
                seeds.setdefault(label, Sample(_MOST_SEEDS)).add(voxels, count)
                id_type = max(id_type, seen.id_type, key=lambda dtype: np.iinfo(dtype).max)
        if not extremes:
            raise InputError(NOTHING_LEFT)
        if "seeds" in volume.maps and volume.maps["seeds"].dtype.kind in "iu":
            id_type = volume.maps["seeds"].dtype
        painted = np.array([0, *sorted(seeds)], id_type)
        if volume.priors and not isinstance(priors, Mapping):
            priors = np.zeros((len(volume.priors), len(painted)))  # only their number counts here
        label_ids = check_strokes_for(painted, blank_scene(painted.shape), priors).label_ids
        marked = [seeds[label].columns for label in sorted(seeds)]
        numbers = [label_ids.tolist().index(label) + 1 for label in sorted(seeds)]
        sample = np.hstack(picked) if min(shares.values()) == 1 else values.columns
        sample = sample[:, np.argsort(sample[-1])]
        mapped, beside = np.split(sample[:-1], [-volume.n_channels])
        return cls(
            Ranges.of(mapped, beside, np.hstack(extremes), volume, largest_prior),
            sample[-1].astype(np.intp),
            sample[: volume.n_channels],
            label_ids,
            np.concatenate([np.zeros(0, np.intp), *marked]),
            np.repeat(np.array(numbers, np.int32), [len(each) for each in marked]),
            shares,
            ids_in,
        )

    @property
    def n_labels(self) -> int:
        return len(self.label_ids)

    def row_with(self, values: np.ndarray) -> Scene:
        """Make a 1-D scene of `values`, then the volume's sample, which alone sets statistics."""
        source = np.hstack([values, self.values])
        is_sample = np.arange(source.shape[1]) >= values.shape[1]
        return Scene(source, self.ranges.scaled(source), is_sample, (1.0,))

    @property
    def blocks(self) -> list[Block]:
        """Those with anything to segment."""
        return [block for block, share in self.valid_share.items() if share > 0]


def values_at(
    volume: Volume,
    tiling: Tiling,
    voxels: np.ndarray,
    progress: Progress,
    maps: Callable[[Crop], np.ndarray] = attrgetter("source"),
) -> np.ndarray:
    """Read the channels, or other `maps` of a crop, at flat `voxels`: (n_maps, len(voxels))."""
    groups = list(by_block(tiling, voxels))
    tasks = (
        (tiling.padded(block), partial(_pick, maps, tiling.core_of(block), places))
        for block, _, places in groups
    )
    values = np.hstack(list(volume.map(tasks, len(groups), progress)))
    return values[:, np.argsort(np.concatenate([members for _, members, _ in groups]))]


def by_block(tiling: Tiling, voxels: np.ndarray) -> Iterator[tuple[Block, np.ndarray, np.ndarray]]:
    """Yield each block that holds flat `voxels`, which ones it holds, and where in its core."""
    places = np.array(np.unravel_index(voxels, tiling.shape))
    blocks, inside = np.divmod(places, np.array(tiling.core)[:, np.newaxis])
    keys = np.ravel_multi_index(tuple(blocks), tiling.counts)
    order = np.argsort(keys, kind="stable")
    for members in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1):
        if len(members):
            yield tuple(blocks[:, members[0]].tolist()), members, inside[:, members]


def strokes_of(crop: Crop, label_ids: np.ndarray) -> Strokes:
    """Number a crop's seeds as the whole volume's are numbered."""
    seeds = np.zeros(crop.shape, np.uint8) if crop.seeds is None else crop.seeds
    scene = Scene(crop.source, crop.source, crop.valid, ())
    strokes = check_strokes(seeds, scene, known_ids=label_ids)
    return Strokes(strokes.numbers, label_ids, strokes.voxels)


def _pick(
    maps: Callable[[Crop], np.ndarray], core: Box, places: np.ndarray, crop: Crop
) -> np.ndarray:
    return maps(crop)[:, *shared_part(core, crop.region)][:, *places]


@dataclass(frozen=True, eq=False)
class _Seen:
    n_valid: int
    picked: np.ndarray
    values: np.ndarray
    extremes: np.ndarray
    largest_prior: float
    seeds: dict[int, tuple[np.ndarray, int]]
    id_type: np.dtype


def _first_look(
    shape: tuple[int, ...], may_be_masked: bool, places: np.ndarray | None, crop: Crop
) -> _Seen:
    """Sample a core, at `places` and at random. A boundary map goes along as one more channel."""
    maps = [*crop.source, *([] if crop.boundaries is None else [crop.boundaries])]
    corner = np.array([[part.start] for part in crop.region])

    def in_volume(voxels: np.ndarray) -> np.ndarray:
        return np.ravel_multi_index(tuple(np.unravel_index(voxels, crop.shape) + corner), shape)

    def columns(voxels: np.ndarray) -> np.ndarray:
        """Rows: each map, each channel at the voxel before, and the flat index in the volume."""
        before = np.unravel_index(np.maximum(voxels - 1, 0), crop.shape)
        is_valid = True if crop.valid is None else crop.valid[before]
        beside = np.where(is_valid, crop.source[:, *before].astype(float), np.nan)
        here = (each.reshape(-1)[voxels] for each in maps)
        return np.array([*here, *beside, in_volume(voxels)], float)

    n_valid = int(np.prod(crop.shape) if crop.valid is None else crop.valid.sum())
    wanted = np.zeros(0, int) if places is None else np.ravel_multi_index(tuple(places), crop.shape)
    inside = maps if crop.valid is None else [each[crop.valid] for each in maps]
    extremes = np.array([(v.min(), v.max()) if n_valid else () for v in inside], float)
    largest_prior = 0.0 if crop.priors is None else largest_total(crop)
    seeds, id_type = {}, np.dtype(np.uint8)
    if crop.seeds is not None and crop.seeds.any():
        numbers, ids, marked = number_labels(crop.seeds, crop.valid)
        numbers, id_type = numbers.reshape(-1)[marked], ids.dtype
        for number, label in enumerate(ids.tolist(), start=1):
            own = marked[numbers == number]
            kept = np.random.default_rng(0).permutation(own)[:_MOST_SEEDS]
            seeds[label] = in_volume(np.sort(kept)), len(own)
    values = columns(sample_voxels(crop.shape, crop.valid) if may_be_masked else wanted[:0])
    return _Seen(n_valid, columns(wanted), values, extremes, largest_prior, seeds, id_type)


def largest_total(crop: Crop) -> float:
    """The largest sum of the caller's prior maps at a valid voxel."""
    assert crop.priors is not None
    totals = crop.priors.sum(axis=0, dtype=np.float32)
    return float(totals.max(initial=0, where=True if crop.valid is None else crop.valid))

"""How far each voxel is from each label's strokes, under any cost of stepping."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from seedcut.image.coarse import Coarse
from seedcut.image.edges import Offset, edge_ends, face_offsets, full_offsets
from seedcut.image.weights import edge_mask
from seedcut.solvers.geodesic import IMPASSABLE, UNREACHED, Searches, nearest_labels

StepCost = Callable[[Offset, float], np.ndarray | float]
"""From an offset and its length to the cost of every edge along it. An ordinary step is tens."""

# A mask's wall that is thinner than a block must still be hard to cross.
_WALL_COST = 400
# Distances shorter than this tell nothing about which label is nearer.
_SHORTEST = 8


@dataclass(frozen=True, eq=False)
class Nearness:
    """The labels nearest to each block. Both arrays are shaped (m, *coarse shape).

    With m labels in all, the rows are the labels in order. `numbers` is 0 where none reaches.
    """

    numbers: np.ndarray
    distances: np.ndarray

    @classmethod
    def measure(
        cls,
        costs: np.ndarray,
        blocks: np.ndarray,
        numbers: np.ndarray,
        keep: int,
        earlier: Searches | None = None,
    ) -> "Nearness":
        """Spread from the flat `blocks`, labelled `numbers`, keeping the nearest `keep` labels."""
        shape = costs.shape[:-1]
        flat_strides = np.cumprod((1, *shape[:0:-1]))[::-1]
        strides = [int(flat_strides @ offset) for offset in _offsets(shape)]
        found = nearest_labels(
            costs.reshape(-1, len(strides)),
            strides,
            blocks,
            numbers,
            int(numbers.max()),
            keep,
            earlier,
        )
        return cls(*(each.reshape(-1, *shape) for each in found))

    def scores(self) -> np.ndarray:
        """Minus the log distance: only ratios count, so no length has to be chosen."""
        scores = -np.log(self.distances.astype(np.float32) + _SHORTEST)
        scores[self.distances == UNREACHED] = -np.inf
        return scores


def step_costs(coarse: Coarse, cost: StepCost) -> np.ndarray:
    """Tabulate the cost of every step, shaped (*coarse shape, n_offsets), for `measure`."""
    scene, offsets = coarse.scene, _offsets(coarse.scene.shape)
    costs = np.full((*scene.shape, len(offsets)), IMPASSABLE, np.uint16)

    for k, offset in enumerate(offsets):
        here, there = edge_ends(offset)
        values = cost(offset, math.hypot(*np.multiply(offset, scene.steps)))
        if coarse.coverage is not None:
            values = values + _WALL_COST * (2 - coarse.coverage[here] - coarse.coverage[there])
        values = np.minimum(np.float32(0.5) + values, IMPASSABLE - 1)
        inside = edge_mask(scene, offset)
        costs[..., k][here] = values if inside is None else np.where(inside, values, IMPASSABLE)

    return costs


def joined(regions: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    """Mark what can be reached from the flat `blocks` without a change in `regions`."""
    offsets = _offsets(regions.shape)
    costs = np.full((*regions.shape, len(offsets)), IMPASSABLE, np.uint16)
    for k, offset in enumerate(offsets):
        here, there = edge_ends(offset)
        np.copyto(costs[..., k][here], 1, where=regions[here] == regions[there])
    return Nearness.measure(costs, blocks, np.ones_like(blocks), 1).distances[0] != UNREACHED


def _offsets(shape: tuple[int, ...]) -> list[Offset]:
    """Diagonal steps make distances rounder; in a volume they cost more than they gain."""
    long_axes = [axis for axis, size in enumerate(shape) if size > 1] or [0]
    pattern = full_offsets(2) if len(long_axes) == 2 else face_offsets(len(long_axes))
    offsets = np.zeros((len(pattern), len(shape)), int)
    offsets[:, long_axes] = pattern
    return [tuple(offset) for offset in offsets.tolist()]

"""One scene's lattice, cut again and again under changing regional terms."""

from collections.abc import Mapping
from functools import cached_property, partial

import numpy as np
from scipy import ndimage

from seedcut.boxes import Box, bounding_box, inner_edges, placed, shape_of, whole, widened
from seedcut.image.capacities import cut_capacities
from seedcut.image.edges import Offset, edge_ends
from seedcut.image.scene import Scene
from seedcut.image.strokes import Strokes
from seedcut.parameters.cut import CutParameters
from seedcut.priors.regions import Regions
from seedcut.progress import Progress
from seedcut.solvers.cut import LatticeCut
from seedcut.solvers.expansion import best_expansion, sweep_labels

# In one round a label expands at most this share of its extent beyond where it is.
_REACH = 0.3
# Each round starts from the last one's labels, so what is left over is not lost.
_SWEEPS = 2
_NO_LABEL_SCORE = -1e8


class CutSystem:
    """The boundary term of a scene, and the flow that its last two-label cut left."""

    def __init__(
        self, scene: Scene, parameters: CutParameters, typical: Mapping[Offset, float] | None = None
    ) -> None:
        self._shape = scene.shape
        self._offsets, self._capacities = cut_capacities(scene, parameters, typical)

    @classmethod
    def of(cls, scene: Scene, parameters: CutParameters) -> "CutSystem":
        """Reuse the scene's last system if its boundary term is the same."""
        key = parameters.edges, parameters.beta, parameters.lam, parameters.neighbourhood
        if scene.cache.get("cut system", (None,))[0] != key:
            scene.cache["cut system"] = key, cls(scene, parameters)
        system: CutSystem = scene.cache["cut system"][1]
        return system

    @cached_property
    def _lattice(self) -> LatticeCut:
        return LatticeCut(self._shape, self._offsets, self._capacities)

    def solve(
        self, strokes: Strokes, regions: Regions, numbers: np.ndarray, progress: Progress
    ) -> np.ndarray:
        """Return the label numbers of least energy; with over two labels, expanding `numbers`."""
        if strokes.n_labels > 2:
            found = self._expand(strokes, regions, numbers, progress)
        else:
            cost = regions.score(1)
            cost -= regions.score(2)
            cost.reshape(-1)[strokes.voxels] = np.where(strokes.voxel_numbers == 2, -np.inf, np.inf)
            found = self._lattice.solve(cost, progress) + np.uint8(1)
        return found * regions.decided

    def _expand(
        self, strokes: Strokes, regions: Regions, numbers: np.ndarray, progress: Progress
    ) -> np.ndarray:
        """Alpha-expansion, each label within a box, so that hundreds of small ones stay cheap."""
        numbers = numbers.copy()
        held = np.full(self._shape, _NO_LABEL_SCORE, np.float32)  # the score of each voxel's label
        boxes = []
        for number, box in enumerate(ndimage.find_objects(numbers), start=1):
            np.copyto(held[box], regions.score(number, box), where=numbers[box] == number)
            boxes.append(widened(box, self._shape, _REACH))
        is_fixed = (strokes.numbers > 0) | ~regions.decided

        def expand(index: int, report: Progress) -> bool:
            number, box = index + 1, boxes[index]
            if number in regions.guided:  # a shape may call for a part far from the rest
                box = whole(self._shape)
            could_change = (numbers[box] != number) & ~is_fixed[box]
            if not could_change.any():
                return False
            box = self._worth_cutting(box, could_change)
            score = regions.score(number, box)
            extra = np.where(is_fixed[box] | self._rim(box), np.inf, held[box] - score)
            edges = [
                (*edge_ends(offset), capacity[inner_edges(box, offset)])
                for offset, capacity in zip(self._offsets, self._capacities, strict=True)
            ]
            cut = partial(self._cut_box, report)
            taken = best_expansion(numbers[box], number, extra, edges, cut)
            numbers[box][taken], held[box][taken] = number, score[taken]
            return bool(taken.any())

        sweep_labels(expand, strokes.n_labels, _SWEEPS, progress)
        return numbers

    def _worth_cutting(self, box: Box, could_change: np.ndarray) -> Box:
        """Shrink a box to the voxels that could change and their neighbours."""
        return widened(placed(bounding_box(could_change), box), self._shape, 0)

    def _rim(self, box: Box) -> np.ndarray:
        """Mark the voxels of a box that have neighbours outside it."""
        rim = np.zeros(shape_of(box), bool)
        for axis, (side, size) in enumerate(zip(box, self._shape, strict=True)):
            faces = np.moveaxis(rim, axis, 0)
            faces[0] |= side.start > 0
            faces[-1] |= side.stop < size
        return rim

    def _cut_box(
        self, progress: Progress, weights: list[np.ndarray], cost: np.ndarray
    ) -> np.ndarray:
        return LatticeCut(cost.shape, self._offsets, weights).solve(cost, progress)

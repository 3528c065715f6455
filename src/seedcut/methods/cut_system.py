"""One scene's lattice, cut again and again under changing regional terms."""

from collections.abc import Mapping
from functools import cached_property, partial

import numpy as np

from seedcut import boxes
from seedcut.boxes import Box
from seedcut.image.capacities import cut_capacities
from seedcut.image.edges import Offset, edge_ends
from seedcut.image.scene import Scene
from seedcut.image.strokes import Strokes
from seedcut.methods.shape_guidance import Solve
from seedcut.parameters.cut import CutParameters
from seedcut.priors.regions import Regions
from seedcut.progress import Progress, stage
from seedcut.solvers.cut import LatticeCut
from seedcut.solvers.expansion import best_expansion

# In one round a label expands at most this share of its extent beyond where it is.
_REACH = 0.3
# A boundary saves about `lam` at most by moving, so it will not cross this many voxels that each
# cost more than their share of that.
_DEPTH = 4
_NO_LABEL_SCORE = -1e8


class CutSystem:
    """The boundary term of a scene, and the flow that its last two-label cut left."""

    def __init__(
        self, scene: Scene, parameters: CutParameters, typical: Mapping[Offset, float] | None = None
    ) -> None:
        self._shape, self._lam = scene.shape, parameters.lam
        self._has_mask = scene.valid is not None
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

    def rounds(self, strokes: Strokes) -> Solve:
        """Return the solver for the rounds of one run, whose regions share their first estimate.

        With two labels it finds the least energy. With more it expands each of the last labels.
        """
        last_looks: np.ndarray | None = None

        def cut_in_two(regions: Regions, _: np.ndarray, progress: Progress) -> np.ndarray:
            nonlocal last_looks
            looks = np.subtract(*regions.looks, dtype=np.float64)
            if last_looks is None or regions.guided:
                cost = regions.lead()
                if self._keeps_to_parts(regions):
                    lacks_first, lacks_second = regions.start.shares == 0
                    cost[lacks_first], cost[lacks_second] = -np.inf, np.inf
                is_second = strokes.voxel_numbers == 2
                cost.reshape(-1)[strokes.voxels] = np.where(is_second, -np.inf, np.inf)
                mask = self._lattice.solve(cost, progress)
            else:  # only the densities have changed
                mask = self._lattice.solve_with_added(looks - last_looks, regions.codes, progress)
            last_looks = None if regions.guided else looks
            numbers = mask.view(np.uint8)
            numbers += 1
            numbers *= regions.decided
            return numbers

        return cut_in_two if strokes.n_labels == 2 else partial(self._expand_each, strokes)

    def _keeps_to_parts(self, regions: Regions) -> bool:
        """Whether a label is barred from the voxels where the first estimate gives it nothing.

        Those are the parts of the mask that hold no stroke of it. Only a shape may claim them.
        """
        return self._has_mask and not regions.guided

    def _expand_each(
        self, strokes: Strokes, regions: Regions, numbers: np.ndarray, progress: Progress
    ) -> np.ndarray:
        """Expand each label once, within a box, so that hundreds of small ones stay cheap.

        The next round starts from these labels, so what a second sweep would gain is not lost.
        """
        from scipy import ndimage

        numbers = numbers.copy()
        held = np.full(self._shape, _NO_LABEL_SCORE, np.float32)  # the score of each voxel's label
        extents = ndimage.find_objects(numbers)
        for number, box in enumerate(extents, start=1):
            np.copyto(held[box], regions.score(number, box), where=numbers[box] == number)
        is_fixed = (strokes.numbers > 0) | ~regions.decided

        for number, box in enumerate(extents, start=1):
            report = stage(progress, (number - 1) / len(extents), number / len(extents))
            report(0)
            if number in regions.guided:  # a shape may call for a part far from the rest
                box = boxes.whole(self._shape)
            box = boxes.widened(boxes.widened(box, self._shape, _REACH), self._shape, 0)
            score = regions.score(number, box)
            extra = np.where(is_fixed[box], np.float32(np.inf), held[box] - score)
            if self._keeps_to_parts(regions):
                extra[regions.first_estimate(number, box) == 0] = np.inf
            part = self._worth_cutting(numbers[box] == number, extra)
            if part is not None:
                box = boxes.placed(part, box)
                taken = self._expand(numbers[box].copy(), number, extra[part].copy(), box, report)
                np.copyto(numbers[box], number, where=taken)
                np.copyto(held[box], score[part], where=taken)
        numbers *= regions.decided
        return numbers

    def _worth_cutting(self, has_label: np.ndarray, extra: np.ndarray) -> Box | None:
        """Find the box of the voxels that could take a label, and of their neighbours."""
        whole = boxes.whole(extra.shape)
        core = boxes.bounding_box(has_label | (extra <= self._lam / _DEPTH))
        near = boxes.overlap(boxes.padded(core, _DEPTH), whole)
        could_change = ~has_label[near] & (extra[near] < np.inf)
        if not could_change.any():
            return None
        changing = boxes.placed(boxes.bounding_box(could_change), near)
        return boxes.overlap(boxes.padded(changing, 1), near)

    def _expand(
        self, numbers: np.ndarray, number: int, extra: np.ndarray, box: Box, progress: Progress
    ) -> np.ndarray:
        """Return the voxels of `box` that one label takes. The arrays cover that box."""
        for axis, (side, size) in enumerate(zip(box, self._shape, strict=True)):
            faces = extra.swapaxes(axis, 0)  # a voxel with neighbours outside the box must stay
            faces[: side.start > 0] = faces[len(faces) - (side.stop < size) :] = np.inf
        edges = [
            (*edge_ends(offset), capacity[boxes.inner_edges(box, offset)])
            for offset, capacity in zip(self._offsets, self._capacities, strict=True)
        ]

        def cut(weights: list[np.ndarray], cost: np.ndarray) -> np.ndarray:
            return LatticeCut(cost.shape, self._offsets, weights).solve(cost, progress)

        return best_expansion(numbers, number, extra, edges, cut)

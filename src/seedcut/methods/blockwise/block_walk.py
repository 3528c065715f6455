"""The random walker on one block, and its share of the reduced system."""

from dataclasses import dataclass

import numpy as np

from seedcut.boxes import Box, shared_part
from seedcut.image.resample import enlarge, shrink
from seedcut.image.scene import Scene
from seedcut.image.strokes import Strokes
from seedcut.methods.blockwise.block_priors import Shares
from seedcut.methods.blockwise.field import View
from seedcut.methods.blockwise.patches import Patch
from seedcut.methods.blockwise.scales import EdgeScales, Ranges
from seedcut.methods.blockwise.survey import strokes_of
from seedcut.methods.blockwise.tiling import Block, Tiling, cell_sums, sums_from
from seedcut.methods.blockwise.volume import Crop
from seedcut.parameters.walk import WalkParameters
from seedcut.priors.beliefs import likeliest
from seedcut.solvers.walk import walk_probabilities

# Seeds and border values act as priors of these weights; an edge weighs at most 1.
_FIRM, _FAINT = 10.0, 1e-4
# A voxel is unlike its surroundings if it differs from their mean by this many deviations.
_UNLIKE = 3.0
# Refined probabilities are kept in 8 bits, so a closer solve would be wasted.
_TOLERANCE = 2e-3
# A label that is nowhere in a block as likely as this is left out of its solve.
_ABSENT = 0.01
# Neighbours disagree if they label a voxel differently and a probability differs by this much,
# or if their outlines lie this many voxels apart on average.
_DISPUTE, _SHIFT = 0.1, 0.5


@dataclass(frozen=True, eq=False)
class Terms:
    """A core's part of the reduced system, and the labels that its seeds or priors favour."""

    weights: list[np.ndarray]
    pulls: np.ndarray
    favoured: set[int]


@dataclass(frozen=True, eq=False)
class BlockWalk:
    """What every block's walk shares."""

    tiling: Tiling
    ranges: Ranges
    edge_scales: EdgeScales
    parameters: WalkParameters
    label_ids: np.ndarray
    gamma: float

    def reduce(self, block: Block, shares: Shares, crop: Crop) -> Terms:
        """Reduce the equations, not the image: averaging would wash out a thin wall.

        Between the centres of two cells, edges add up as resistors do: in series along each line
        of voxels, and the lines in parallel.
        """
        scene, strokes = self.ranges.scene(crop), strokes_of(crop, self.label_ids)
        core, cell = self.tiling.core_of(block), self.tiling.cell
        inner = shared_part(core, crop.region)
        weights = []
        for axis, fine in enumerate(self.edge_scales.walk_weights(scene, self.parameters)):
            centres = np.arange(inner[axis].start, inner[axis].stop + cell[axis], cell[axis])
            centres = centres[centres < crop.shape[axis]] + cell[axis] // 2
            centres = np.minimum(centres, crop.shape[axis] - 1)
            lines = fine[*inner[:axis], centres[0] : centres[-1], *inner[axis + 1 :]]
            across = tuple(1 if other == axis else width for other, width in enumerate(cell))
            with np.errstate(divide="ignore"):  # a masked edge has infinite resistance
                series = 1 / sums_from(1 / lines, centres[:-1] - centres[0], axis)
            weights.append(cell_sums(series, core, across))
        pulls, favoured = self._priors(shares, crop, scene, strokes)[:, *inner], set()
        if self.gamma:
            favoured = set(np.flatnonzero(np.bincount(likeliest(pulls).reshape(-1))).tolist())
        if len(strokes.voxels):
            seeded = np.nonzero(strokes.numbers[inner])
            numbers = strokes.numbers[inner][seeded]
            # A seed on a thin object says nothing about the rest of its cell.
            is_unlike = self._unlike(scene)[inner][seeded]
            pulls[numbers - 1, *seeded] += np.where(is_unlike, _FAINT, _FIRM)
            favoured |= set(np.unique(numbers).tolist())
        return Terms(weights, cell_sums(pulls, core, cell), favoured - {0})

    def refine(
        self, block: Block, shares: Shares, view: View, crop: Crop
    ) -> tuple[Patch, list[Block]]:
        """Solve a block with its faces held at what is known so far.

        Returns its core, and the neighbours whose labels next to that core it disputes.
        """
        scene, strokes = self.ranges.scene(crop), strokes_of(crop, self.label_ids)
        known = view.probabilities()
        pulls = self._priors(shares, crop, scene, strokes)
        axes = tuple(range(1, known.ndim))
        is_present = (known.max(axis=axes) > _ABSENT) | (
            pulls.max(axis=axes) > _ABSENT * pulls.max()
        )
        is_present[strokes.voxel_numbers - 1] = True
        is_present[np.argsort(~is_present, kind="stable")[:2]] = True  # a solve needs two labels
        self._hold_faces(pulls, known, view, scene)
        rows = np.flatnonzero(is_present)
        numbers = renumbered(strokes.numbers, rows, len(known))
        if len(rows) < len(known):
            pulls, known = pulls[rows], known[rows]
        weights = self.edge_scales.walk_weights(scene, self.parameters)
        found = walk_probabilities(
            weights, numbers, len(rows), pulls, start=known, tolerance=_TOLERANCE
        )
        inner = shared_part(self.tiling.core_of(block), crop.region)
        return Patch.of(rows, found[:, *inner]), _disputed(block, inner, found, known)

    def _priors(self, shares: Shares, crop: Crop, scene: Scene, strokes: Strokes) -> np.ndarray:
        if not self.gamma:
            return np.zeros((len(self.label_ids), *crop.shape), np.float32)
        pulls = shares(crop, scene, strokes)
        pulls *= np.float32(self.gamma) * (True if crop.valid is None else crop.valid)
        return pulls

    def _hold_faces(self, pulls: np.ndarray, known: np.ndarray, view: View, scene: Scene) -> None:
        """Impose the border values, except on thin objects that only the reduced level has judged.

        That level cannot see them, and its verdict would cut them off at the block's face.
        """
        is_unlike = self._unlike(scene)
        for axis, (part, size) in enumerate(zip(view.region, self.tiling.shape, strict=True)):
            for plane in {part.start, part.stop - 1} - {0, size - 1}:
                region = (*view.region[:axis], slice(plane, plane + 1), *view.region[axis + 1 :])
                face = shared_part(region, view.region)
                is_old = known[:, *face].argmax(axis=0) == view.reduced.over(region).argmax(axis=0)
                hold = np.where(is_unlike[face] & is_old, _FAINT, _FIRM)
                hold *= True if scene.valid is None else scene.valid[face]
                pulls[:, *face] += hold * known[:, *face]

    def _unlike(self, scene: Scene) -> np.ndarray:
        window = [2 * width for width in self.tiling.cell]
        whole = [slice(0, size) for size in scene.shape]
        squared = enlarge(shrink(scene.channels, window), window, whole)
        squared -= scene.channels
        distance = np.square(squared, out=squared).sum(axis=0)
        return distance > _UNLIKE**2 * distance.mean()


def renumbered(numbers: np.ndarray, rows: np.ndarray, n_labels: int) -> np.ndarray:
    """Number from 1 the labels in `rows`, which are all that occur."""
    if len(rows) == n_labels:
        return numbers
    table = np.zeros(n_labels + 1, numbers.dtype)
    table[rows + 1] = np.arange(1, len(rows) + 1)
    return table[numbers]


def _disputed(block: Block, inner: Box, found: np.ndarray, known: np.ndarray) -> list[Block]:
    neighbours = []
    for axis, part in enumerate(inner):
        for step, plane in ((-1, part.start - 1), (1, part.stop)):
            if 0 <= plane < found.shape[axis + 1]:
                rim = (slice(None), *inner[:axis], slice(plane, plane + 1), *inner[axis + 1 :])
                ours, theirs = found[rim], known[rim]
                if _disagree(ours, theirs):
                    neighbours.append((*block[:axis], block[axis] + step, *block[axis + 1 :]))
    return neighbours


def _disagree(ours: np.ndarray, theirs: np.ndarray) -> bool:
    """Whether two solutions of a plane label a voxel firmly unlike, or shift an outline visibly."""
    labels = ours.argmax(axis=0)
    differs = (labels != theirs.argmax(axis=0)) & ours.any(axis=0)
    outline = sum(np.count_nonzero(np.diff(labels, axis=axis)) for axis in range(labels.ndim))
    is_firm = np.abs(ours - theirs).max(axis=0) > _DISPUTE
    return bool((differs & is_firm).any() or differs.sum() > _SHIFT * outline)

"""The connected parts of the mask, and the labels painted in each.

No label may spread from its strokes into another part. The reduced volume cannot see a gap that
is thinner than a cell, so the parts are found block by block, and joined across the faces.
"""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from seedcut.boxes import Box, shape_of, shared_part, whole
from seedcut.methods.blockwise.patches import Patch, Patches
from seedcut.methods.blockwise.survey import Survey, strokes_of
from seedcut.methods.blockwise.tiling import Block, Tiling
from seedcut.methods.blockwise.volume import Crop, Volume
from seedcut.progress import Progress


@dataclass(frozen=True, eq=False)
class Reach:
    """`holds`, shaped (n_labels, n), has a column for each number in `parts`, a region's voxels."""

    parts: np.ndarray
    holds: np.ndarray

    def confine(self, maps: np.ndarray) -> np.ndarray:
        """Clear, in place, each label's map wherever its strokes cannot reach."""
        for values, holds in zip(maps, self.holds, strict=True):
            values *= holds[self.parts]
        return maps


class MaskParts:
    """Each core numbers its own pieces of the mask from 1; 0 is what no stroke can reach."""

    def __init__(self, tiling: Tiling, n_labels: int) -> None:
        self._tiling, self._n_labels = tiling, n_labels
        self._pieces = Patches(tiling)  # of the blocks that are partly masked
        self._holds: dict[Block, np.ndarray] = {}

    @classmethod
    def of(cls, volume: Volume, tiling: Tiling, survey: Survey, progress: Progress) -> Self | None:
        """Return None if no voxel is masked."""
        if min(survey.valid_share.values()) == 1:
            return None
        parts = cls(tiling, survey.n_labels)
        for block in survey.blocks:
            is_painted = [label in survey.painted[block] for label in survey.label_ids.tolist()]
            parts._holds[block] = np.outer(is_painted, [False, True])
        broken = [block for block in survey.blocks if survey.valid_share[block] < 1]
        tasks = ((tiling.core_of(block), partial(_pieces, survey.label_ids)) for block in broken)
        results = volume.map(tasks, len(broken), progress)
        for block, (pieces, holds) in zip(broken, results, strict=True):
            parts._pieces.put(block, Patch(np.arange(1), pieces[np.newaxis]))
            parts._holds[block] = holds
        parts._pieces.commit()
        parts._join()
        return parts

    def reaches(self, block: Block, number: int) -> bool:
        """Whether a label's strokes reach a block that has no masked voxel."""
        return bool(self._holds[block][number - 1, 1])

    def near(self, region: Box) -> Reach:
        """Describe a region, in a form that is small enough to send to a worker."""
        numbers, columns = (
            np.zeros(shape_of(region), np.int32),
            [np.zeros((self._n_labels, 1), bool)],
        )
        for block in self._tiling.touching(region):
            if block in self._holds:
                core = self._tiling.core_of(block)
                place = numbers[shared_part(core, region)]
                place += self._numbers(block, shared_part(region, core))
                place += sum(each.shape[1] for each in columns)
                columns.append(self._holds[block])
        holds = np.hstack(columns)
        return Reach(numbers.astype(np.min_scalar_type(holds.shape[1])), holds)

    def _numbers(self, block: Block, part: Box) -> np.ndarray:
        if block in self._pieces:
            numbers: np.ndarray = self._pieces.patch(block, part).levels[0]
            return numbers.astype(np.int32)
        return np.ones(shape_of(part), np.int32)

    def _face(self, block: Block, axis: int, *, is_last: bool) -> np.ndarray:
        part = list(whole(shape_of(self._tiling.core_of(block))))
        part[axis] = slice(part[axis].stop - 1, part[axis].stop) if is_last else slice(0, 1)
        return self._numbers(block, tuple(part)).reshape(-1)

    def _join(self) -> None:
        """Give each piece the labels of all the pieces that it is connected to."""
        from scipy import sparse

        bounds = np.cumsum([0, *(holds.shape[1] for holds in self._holds.values())])
        first = dict(zip(self._holds, bounds, strict=False))
        links = [np.zeros((2, 0), np.intp)]
        for block in self._holds:
            for axis in range(len(block)):
                after = (*block[:axis], block[axis] + 1, *block[axis + 1 :])
                if after in self._holds:
                    ours = self._face(block, axis, is_last=True)
                    theirs = self._face(after, axis, is_last=False)
                    width = np.intp(self._holds[after].shape[1])
                    pairs = np.unique((ours * width + theirs)[(ours > 0) & (theirs > 0)])
                    links.append(np.add(np.divmod(pairs, width), [[first[block]], [first[after]]]))
        ends = np.hstack(links)
        graph = sparse.coo_array((np.ones(ends.shape[1], bool), tuple(ends)), (bounds[-1],) * 2)
        count, parts = sparse.csgraph.connected_components(graph, directed=False)
        holds = np.zeros((self._n_labels, count), bool)
        rows, pieces = np.nonzero(np.hstack(list(self._holds.values())))
        holds[rows, parts[pieces]] = True
        self._holds = dict(zip(first, np.split(holds[:, parts], bounds[1:-1], axis=1), strict=True))


def _pieces(label_ids: np.ndarray, crop: Crop) -> tuple[np.ndarray, np.ndarray]:
    """Number a core's pieces, and say which labels are painted in each: (n_labels, 1 + n)."""
    from scipy import ndimage

    pieces, strokes = ndimage.label(crop.valid)[0], strokes_of(crop, label_ids)
    # Specks that touch neither a stroke nor another block need no number, and may be millions.
    faces = [pieces.take([0, -1], axis).reshape(-1) for axis in range(pieces.ndim)]
    kept = np.unique(np.concatenate([[0], pieces.reshape(-1)[strokes.voxels], *faces]))
    numbers = np.zeros(pieces.max() + 1, np.min_scalar_type(len(kept)))
    numbers[kept] = np.arange(len(kept))
    pieces = numbers[pieces]
    holds = np.zeros((len(label_ids), len(kept)), bool)
    holds[strokes.voxel_numbers - 1, pieces.reshape(-1)[strokes.voxels]] = True
    return pieces, holds

"""The iterated graph cut, block by block."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from seedcut.boxes import Box, placed, shared_part, union
from seedcut.image.strokes import Strokes
from seedcut.methods.blockwise.answer import Answer, numbers_in
from seedcut.methods.blockwise.block_priors import Lookup
from seedcut.methods.blockwise.block_walk import BlockWalk, renumbered
from seedcut.methods.blockwise.field import Field, Reduced, View
from seedcut.methods.blockwise.mask_parts import MaskParts
from seedcut.methods.blockwise.patches import Patch
from seedcut.methods.blockwise.survey import Survey, strokes_of, values_at
from seedcut.methods.blockwise.tiling import Block, Tiling
from seedcut.methods.blockwise.volume import Crop, Volume
from seedcut.methods.cut_system import CutSystem
from seedcut.methods.shape_guidance import count_numbers, settled_change
from seedcut.parameters.cut import CutParameters
from seedcut.priors.appearance import Appearance
from seedcut.priors.beliefs import Beliefs, likeliest
from seedcut.priors.regions import Regions, density_sample, fit_looks, objects_box
from seedcut.progress import Progress, stage

# Above this, the first estimate outweighs any look.
_CERTAINTY = 0.9


def first_estimate(
    volume: Volume,
    survey: Survey,
    tiling: Tiling,
    start: Reduced,
    parts: MaskParts | None,
    progress: Progress,
) -> Answer:
    """Settle the blocks where no look could overrule `start`, and enlarge it in the others."""
    ids = survey.label_ids
    settled = {block: 0 for block, share in survey.valid_share.items() if share == 0}
    for block in survey.blocks:
        around = start.near(tiling.core_of(block)).values
        lowest = around.min(axis=tuple(range(1, around.ndim)))
        row = int(lowest.argmax())
        is_plain = survey.valid_share[block] == 1 and survey.painted[block] <= {int(ids[row])}
        if is_plain and lowest[row] >= _CERTAINTY and (not parts or parts.reaches(block, row + 1)):
            settled[block] = row + 1
    field = Field(tiling, start, parts)
    blocks = [block for block in tiling.blocks if block not in settled]
    cores = map(tiling.core_of, blocks)
    tasks = ((core, partial(_enlarged, start.near(core), ids)) for core in cores)
    for block, patch in zip(blocks, volume.map(tasks, len(blocks), progress), strict=True):
        field.put(block, patch)
    field.commit()
    return Answer(field, settled, ids)


def _enlarged(start: Reduced, label_ids: np.ndarray, crop: Crop) -> Patch:
    shares, strokes = start.over(crop.region), strokes_of(crop, label_ids)
    shares *= True if crop.valid is None else crop.valid
    flat = shares.reshape(len(shares), -1)
    flat[:, strokes.voxels] = 0
    flat[strokes.voxel_numbers - 1, strokes.voxels] = 1
    return Patch.of(np.arange(len(shares)), shares)


def iterate_cuts(
    volume: Volume,
    survey: Survey,
    walk: BlockWalk,
    first: Answer,
    parameters: CutParameters,
    progress: Progress,
) -> tuple[Answer, str]:
    """Fit the densities to a sample of the last labels, cut the open blocks, and repeat."""
    tiling = walk.tiling
    find_objects = partial(_objects_box, first)
    voxels = density_sample(tiling.shape, survey.seed_voxels, first.numbers_at, find_objects)
    numbers = first.numbers_at(voxels)
    voxels, numbers = voxels[numbers > 0], numbers[numbers > 0]
    seen = values_at(volume, tiling, voxels, stage(progress, 0, 0.05))
    row = survey.row_with(seen)
    appearance = Appearance.of(row)
    blocks = [block for block in tiling.blocks if block not in first.settled]
    answer = replace(first, field=Field(tiling, first.field.reduced))
    counts = sum(count_numbers(first.numbers(block), survey.n_labels) for block in tiling.blocks)
    last, tolerance = first, settled_change(np.asarray(counts))
    for round_ in range(parameters.max_iterations):
        looks = fit_looks(appearance, np.arange(len(voxels)), numbers, survey.n_labels)
        cutter = _BlockCut(walk, parameters, Lookup.fit(row.channels, looks[:, appearance.codes]))
        tasks = (
            (region, partial(cutter.cut, block, first.field.view(region)))
            for block, region in zip(blocks, map(tiling.padded, blocks), strict=True)
        )
        report = stage(progress, 1 - 0.95 * 0.5**round_, 1 - 0.95 * 0.5 ** (round_ + 1))
        changed = 0
        for block, patch in zip(blocks, volume.map(tasks, len(blocks), report), strict=True):
            changed += int(np.count_nonzero(numbers_in(patch) != last.numbers(block)))
            answer.field.put(block, patch)
        answer.field.commit()
        if changed <= tolerance:
            return answer, "converged"
        last, numbers = answer, answer.numbers_at(voxels)
    return answer, "iteration cap"


def _objects_box(answer: Answer, background: int) -> Box | None:
    tiling = answer.field.tiling
    found = {block: objects_box(answer.numbers(block), background) for block in tiling.blocks}
    return (
        union(*(placed(box, tiling.core_of(block)) for block, box in found.items() if box)) or None
    )


@dataclass(frozen=True, eq=False)
class _BlockCut:
    walk: BlockWalk
    parameters: CutParameters
    looks: Lookup

    def cut(self, block: Block, view: View, crop: Crop) -> Patch:
        """The first estimate holds every voxel, so the faces need no values of their own."""
        walk = self.walk
        scene, strokes = walk.ranges.scene(crop), strokes_of(crop, walk.label_ids)
        start = view.probabilities()
        start *= True if crop.valid is None else crop.valid
        numbers = likeliest(start)
        numbers.reshape(-1)[strokes.voxels] = strokes.voxel_numbers
        # Only the labels that the first estimate has here take part, numbered afresh.
        rows = np.flatnonzero(np.bincount(numbers.reshape(-1), minlength=2)[1:])
        if len(walk.label_ids) == 2 or not len(rows):  # no stroke may reach this part of the mask
            rows = np.arange(2)
        numbers = renumbered(numbers, rows, len(walk.label_ids))
        if len(rows) > 1:
            codes = self.looks.palette.encode(scene.channels)
            regions = Regions(Beliefs(start[rows], 0), numbers > 0, codes, self.looks.table[rows])
            painted = renumbered(strokes.numbers, rows, len(walk.label_ids))
            strokes = Strokes(painted, walk.label_ids[rows], strokes.voxels)
            system = CutSystem(scene, self.parameters, walk.edge_scales.typical)
            numbers = system.rounds(strokes)(regions, numbers, stage(None))
        core = numbers[shared_part(walk.tiling.core_of(block), crop.region)]
        return Patch.of(rows, np.equal.outer(np.arange(len(rows)) + 1, core).astype(np.float32))

"""The two levels: the reduced volume, then the blocks that it leaves undecided."""

from collections import Counter
from functools import partial

import numpy as np

from seedcut.boxes import cells_of
from seedcut.methods.blockwise.answer import Answer
from seedcut.methods.blockwise.block_priors import BlockPriors
from seedcut.methods.blockwise.block_walk import BlockWalk
from seedcut.methods.blockwise.field import Field, Reduced
from seedcut.methods.blockwise.mask_parts import MaskParts
from seedcut.methods.blockwise.survey import Survey
from seedcut.methods.blockwise.tiling import Block, cell_counts
from seedcut.methods.blockwise.volume import Volume
from seedcut.progress import Progress, stage
from seedcut.solvers.walk import walk_probabilities

_CERTAINTY = 0.7
_MOST_VISITS = 4


def solve_reduced(
    volume: Volume,
    survey: Survey,
    walk: BlockWalk,
    priors: BlockPriors,
    parts: MaskParts | None,
    progress: Progress,
) -> Answer:
    """Solve for one value per cell, and settle the blocks in which nothing speaks against it.

    A block is settled if it is wholly valid, one label has at least `_CERTAINTY` in all of its
    cells and those round it, and no seed or prior of any voxel favours another.
    """
    tiling, blocks = walk.tiling, survey.blocks
    shape = cell_counts(tiling.shape, tiling.cell)
    weights = [
        np.zeros([size - (other == axis) for other, size in enumerate(shape)], np.float32)
        for axis in range(len(shape))
    ]
    pulls, favoured = np.zeros((survey.n_labels, *shape), np.float32), {}
    regions = [tiling.around(block, tiling.cell) for block in blocks]
    tasks = (
        (region, partial(walk.reduce, block, priors.near(region)))
        for block, region in zip(blocks, regions, strict=True)
    )
    results = volume.map(tasks, len(blocks), stage(progress, 0, 0.85))
    for block, terms in zip(blocks, results, strict=True):
        cells = cells_of(tiling.core_of(block), tiling.cell)
        pulls[:, *cells], favoured[block] = terms.pulls, terms.favoured
        for whole, part in zip(weights, terms.weights, strict=True):
            whole[cells] = part
    no_seeds = np.zeros(shape, np.int32)
    probabilities = walk_probabilities(
        weights, no_seeds, survey.n_labels, pulls, progress=stage(progress, 0.85, 1)
    )
    settled = {block: 0 for block, share in survey.valid_share.items() if share == 0}
    for block in blocks:
        around = probabilities[:, *cells_of(tiling.around(block, tiling.cell), tiling.cell)]
        lowest = around.min(axis=tuple(range(1, around.ndim)))
        number = int(lowest.argmax()) + 1
        if (
            lowest.max() >= _CERTAINTY
            and favoured[block] <= {number}
            and survey.valid_share[block] == 1
            and (not parts or parts.reaches(block, number))
        ):
            settled[block] = number
    field = Field(tiling, Reduced.whole(probabilities, tiling.cell), parts)
    return Answer(field, settled, survey.label_ids)


def refine(
    volume: Volume, answer: Answer, walk: BlockWalk, priors: BlockPriors, progress: Progress
) -> None:
    """Solve every open block, and again any whose labels a neighbour disputes.

    That closes seams, and follows a thin object into blocks that had seemed settled. Blocks take
    turns like the squares of a chessboard, so the order in which tasks finish changes nothing.
    """
    tiling, field = walk.tiling, answer.field
    pending = set(tiling.blocks) - answer.settled.keys()
    visits: Counter[Block] = Counter()
    turn, shown = 0, 0.0
    while pending:
        blocks = sorted(block for block in pending if sum(block) % 2 == turn % 2)
        turn += 1
        # Some of them will have to be done again, so the bar keeps a reserve.
        goal = shown + (1 - shown) * 0.7 * len(blocks) / len(pending)
        regions = map(tiling.padded, blocks)
        tasks = (
            (region, partial(walk.refine, block, priors.near(region), field.view(region)))
            for block, region in zip(blocks, regions, strict=True)
        )
        results = volume.map(tasks, len(blocks), stage(progress, shown, goal))
        pending.difference_update(blocks)
        for block, (patch, disputed) in zip(blocks, results, strict=True):
            field.put(block, patch)
            answer.settled.pop(block, None)
            visits[block] += 1
            pending.update(other for other in disputed if visits[other] < _MOST_VISITS)
        field.commit()
        shown = goal

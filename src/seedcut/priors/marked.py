"""The default priors for outlining what is marked.

Each label gets a score at each voxel, the sum of a few kinds of evidence, and the priors are the
softmax of the scores. They vary slowly, so they are computed on a coarse grid; the walk on the
full grid puts the outline on the edges.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from seedcut.image.coarse import Coarse
from seedcut.image.edges import Offset
from seedcut.image.resample import shrink_factors
from seedcut.image.scene import Scene, smoothed
from seedcut.image.strokes import Strokes
from seedcut.image.weights import boundary_map, edge_contrast, squared_differences, walk_weights
from seedcut.parameters.base import Parameters
from seedcut.priors.appearance import Appearance
from seedcut.priors.beliefs import MOST_DENSE_LABELS, Beliefs, softmax
from seedcut.priors.coarse_strokes import SPREAD_POWER, CoarseStrokes
from seedcut.priors.nearness import Nearness, joined, step_costs
from seedcut.priors.surround import with_surround
from seedcut.progress import Progress, stage
from seedcut.solvers.geodesic import Searches
from seedcut.solvers.walk import walk_probabilities

# The weight of each kind of evidence. docs/benchmarks/accuracy.md shows what each one gains.
WEIGHTS = {
    "nearness": 6.5,
    "stroke looks": 1.0,
    "region looks": 1.3,
    "plain walk": 2.5,
    "far background": 9.0,
    "distinct looks": 22.0,
    "slender strokes": 20.0,
    "loose pieces": 10.0,
}
# The first guess at the regions, which only has to be good enough to learn their looks from.
_GUESS_NEARNESS = 7.0  # against 1 for the looks of the strokes

# The widest strokes start to count as background, and count in full, at these shares of the border.
_BORDER_SHARES = (0.3, 0.5)

# The coarse grid's size, for images and for volumes. Blocks never hold more than _LARGEST_BLOCK.
_IMAGE_BLOCKS, _VOLUME_BLOCKS, _LARGEST_BLOCK = 70_000, 280_000, 64
# The walk smooths the priors over about this share of an object's width.
_SMOOTHING = 0.25
_LOOKS_BLUR = 1.5  # a Gaussian width, in blocks
# The cost of a step: of its length, and on top of a typical contrast or of a full change of odds.
_LENGTH_COST, _CONTRAST_COST, _ODDS_COST = 3, 25, 400
# A crisp change costs extra, so that a long thin object is followed to its end.
_CRISP_COST = 1000
# Costs are whole numbers, so a step that costs only its length needs a few of them.
_EVEN_COST = 8
# The plain walk is never so sure that the other evidence cannot overrule it.
_WALK_FLOOR = 0.01


@dataclass(eq=False)
class MarkedMemory:
    """What one call of `marked_beliefs` leaves for the next, with the same parameters.

    It is used if the scene's cache holds one, under this class as its key.
    """

    plain_walk: Callable[..., np.ndarray] = field(
        default=partial(walk_probabilities, tolerance=1e-3)
    )
    by_edges: Searches = field(default_factory=dict)
    by_steps: Searches = field(default_factory=dict)


def marked_beliefs(
    scene: Scene, strokes: Strokes, parameters: Parameters, progress: Progress | None = None
) -> Beliefs:
    """Favour the label whose strokes are near, by paths that cross no edge, and look alike."""
    coarse = scene.kept(("coarse", parameters.edges), lambda: _coarsened(scene, parameters))
    seeds = CoarseStrokes.of(coarse, scene.steps, strokes.voxels, strokes.voxel_numbers)
    small = coarse_beliefs(coarse, seeds, parameters, scene.cache.get(MarkedMemory), progress)
    if small.numbers is None:
        beliefs = Beliefs(coarse.interpolate(small.shares), small.gamma)
    else:
        beliefs = Beliefs(coarse.repeat(small.shares), small.gamma, coarse.repeat(small.numbers))
    keep_within_reach(beliefs, scene, strokes)
    return beliefs


def coarse_beliefs(
    coarse: Coarse,
    seeds: CoarseStrokes,
    parameters: Parameters,
    memory: MarkedMemory | None = None,
    progress: Progress | None = None,
) -> Beliefs:
    """Add up the evidence for each label, and return the beliefs with one value per block."""
    report, memory = stage(progress), memory or MarkedMemory()
    seeds = with_surround(coarse, seeds)

    # 1. Which strokes are near, by paths that cross no edge?
    near = seeds.nearness(_edge_costs(coarse, parameters), memory.by_edges)
    report(0.3)

    # 2. Which labels look like the block, and like the path to it?
    if coarse.scene.boundaries is None:
        near, scores = _nearness_and_looks(coarse, seeds, near)
    else:  # cells between membranes all look the same
        scores = WEIGHTS["nearness"] * near.scores()
    report(0.6)

    # 3. The most widely spread strokes are the background's, which lies far from every stroke.
    claims = _background_claims(coarse, seeds.reaches, near.numbers, scores)
    remoteness = _remoteness(coarse, seeds, memory)
    scores += (WEIGHTS["far background"] * claims)[near.numbers - 1] * remoteness

    if seeds.is_dense:
        # 4. A slender object stays close to its strokes.
        scores -= WEIGHTS["slender strokes"] * seeds.slenderness(coarse)[near.numbers - 1]
        # 5. Where would the walk go without priors?
        walked = _plain_walk(coarse, seeds, parameters, memory, stage(progress, 0.7, 1))
        scores += WEIGHTS["plain walk"] * walked

    # 6. An object hangs together with its strokes. The background need not.
    _doubt_loose_pieces(scores, near.numbers, seeds, 1 - claims / claims.max())

    shares = softmax(scores)
    listed = None if seeds.is_dense else np.maximum(near.numbers, 1)
    return Beliefs(shares, _gamma(coarse, shares, near.numbers), listed)


def most_blocks(shape: Sequence[int]) -> int:
    """The size of the coarse grid for a scene of `shape`."""
    blocks = _IMAGE_BLOCKS if sum(size > 1 for size in shape) < 3 else _VOLUME_BLOCKS
    return max(blocks, math.prod(shape) // _LARGEST_BLOCK)


def _coarsened(scene: Scene, parameters: Parameters) -> Coarse:
    factors = shrink_factors(scene.shape, scene.steps, most_blocks(scene.shape))
    return Coarse.of(scene, factors, boundary_map(scene, parameters))


def _edge_costs(coarse: Coarse, parameters: Parameters) -> np.ndarray:
    """Make a step dear where it crosses an edge."""

    def cost(offset: Offset, length: float) -> np.ndarray:
        contrast = edge_contrast(coarse.scene, parameters, offset)
        return length * (_LENGTH_COST + _CONTRAST_COST * contrast)

    return coarse.scene.kept("edge costs", lambda: step_costs(coarse, cost))


def _nearness_and_looks(
    coarse: Coarse, seeds: CoarseStrokes, by_edges: Nearness
) -> tuple[Nearness, np.ndarray]:
    """Return the labels that are near by paths of one look, and their scores so far."""
    appearance = Appearance.denoised(coarse.scene)
    stroke_looks = appearance.log_densities(seeds.blocks, seeds.numbers, seeds.n_labels)
    region_looks = _region_looks(appearance, by_edges, stroke_looks)
    near = seeds.nearness(_look_costs(coarse, appearance, region_looks))
    looks = _looked_up(WEIGHTS["region looks"] * region_looks, near, appearance)
    scores = smoothed(coarse.scene, looks, _LOOKS_BLUR) if seeds.is_dense else looks
    table = WEIGHTS["stroke looks"] * stroke_looks
    if seeds.is_dense:
        counts = appearance.counts(seeds.blocks, seeds.numbers, seeds.n_labels)
        table += WEIGHTS["distinct looks"] * _distinctness(stroke_looks, counts)[:, np.newaxis]
    scores += _looked_up(table, near, appearance)
    scores += WEIGHTS["nearness"] * near.scores()
    return near, scores


def _distinctness(looks: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """How often each label's own strokes are told by their looks from another label: 0.5 to 1.

    A label that looks like the others meets no edge where it leaks, so it is held back.
    """
    wins = 1 / (1 + np.exp(looks - looks[:, np.newaxis]))  # by label, rival and code
    told = (wins.sum(axis=1) - 0.5) / (len(looks) - 1)
    return np.average(told, axis=1, weights=counts)


def _region_looks(
    appearance: Appearance, by_edges: Nearness, stroke_looks: np.ndarray
) -> np.ndarray:
    """Learn each label's looks from a first guess at its region, which shows more than strokes."""
    looks = _looked_up(stroke_looks, by_edges, appearance)
    guess = softmax(_GUESS_NEARNESS * by_edges.scores() + looks)
    listed = by_edges.numbers.reshape(len(guess), -1)
    return appearance.log_densities(slice(None), listed, len(stroke_looks), guess**2)


def _background_claims(
    coarse: Coarse, reaches: np.ndarray, numbers: np.ndarray, scores: np.ndarray
) -> np.ndarray:
    """How likely each label is to be the background, from the spread of its strokes.

    A long stroke in an object beside a dot of background would mislead, so this counts only as far
    as the label with the widest strokes also scores best along the image's border.
    """

    def leaders(blocks: np.ndarray | slice) -> np.ndarray:
        own_scores, listed = (each.reshape(len(each), -1)[:, blocks] for each in (scores, numbers))
        found = np.take_along_axis(listed, own_scores.argmax(axis=0, keepdims=True), axis=0)
        return found[found > 0]

    border = leaders(coarse.faces)
    if not len(border):  # a mask may keep off it
        border = leaders(slice(None))
    share = np.mean(border == reaches.argmax() + 1)
    trust = np.float32(np.interp(share, _BORDER_SHARES, (0, 1)))
    return softmax(trust * SPREAD_POWER * np.log(reaches))


def _looked_up(table: np.ndarray, near: Nearness, appearance: Appearance) -> np.ndarray:
    """Read a (n_labels, n_codes) table for each block's listed labels."""
    return np.take(table, (near.numbers - 1) * table.shape[1] + appearance.codes)


def _look_costs(coarse: Coarse, appearance: Appearance, looks: np.ndarray) -> np.ndarray:
    """Make a step dear where the labels' odds change: edges within one label's looks are free."""
    odds = softmax(looks)
    odds -= (odds @ appearance.frequencies)[:, np.newaxis] / appearance.frequencies.sum()
    # The odds sum to 1, so two labels need one map; a few maps serve any number of labels.
    axes = np.linalg.svd(odds * np.sqrt(appearance.frequencies), full_matrices=False)[0]
    table = axes[:, : min(len(odds) - 1, MOST_DENSE_LABELS - 1)].T @ odds
    maps = np.take(table, appearance.codes, axis=1)  # a blur would make thin objects dear to follow

    def cost(offset: Offset, length: float) -> np.ndarray:
        squared = squared_differences(maps, offset)
        return _LENGTH_COST * length + np.sqrt(squared) * (_ODDS_COST + _CRISP_COST * squared)

    return step_costs(coarse, cost)


def _remoteness(coarse: Coarse, seeds: CoarseStrokes, memory: MarkedMemory) -> np.ndarray:
    """The distance to the nearest stroke, as a share of the largest reach, and at most 1."""
    costs = coarse.scene.kept(
        "even costs", lambda: step_costs(coarse, lambda _, length: _EVEN_COST * length)
    )
    nearest = Nearness.measure(costs, seeds.blocks, np.ones_like(seeds.blocks), 1, memory.by_steps)
    unit = np.float32(coarse.scene.finest_length / _EVEN_COST / seeds.reaches.max())
    return np.minimum(nearest.distances[0] * unit, 1, dtype=np.float32)


def _plain_walk(
    coarse: Coarse,
    seeds: CoarseStrokes,
    parameters: Parameters,
    memory: MarkedMemory,
    progress: Progress,
) -> np.ndarray:
    """The walk without priors, as log odds. Unlike a shortest path, it minds how wide a gap is."""
    numbers = coarse.seeds(seeds.blocks, seeds.numbers)
    weights = walk_weights(coarse.scene, parameters)
    found = memory.plain_walk(weights, numbers, seeds.n_labels, progress=progress)
    return np.log(found + _WALK_FLOOR)


def _doubt_loose_pieces(
    scores: np.ndarray, numbers: np.ndarray, seeds: CoarseStrokes, is_object: np.ndarray
) -> None:
    """Lower, in place, an object's score where it leads in a piece that holds no stroke of it."""
    sources = seeds.blocks[is_object[seeds.numbers - 1] > 0]
    if not len(sources):
        return
    best, leaders = scores[0].copy(), numbers[0].copy()
    for score, listed in zip(scores[1:], numbers[1:], strict=True):
        np.copyto(leaders, listed, where=score > best)
        np.maximum(best, score, out=best)
    leaders.reshape(-1)[seeds.blocks] = seeds.numbers
    doubt = np.take(np.insert(WEIGHTS["loose pieces"] * is_object, 0, 0), leaders)
    doubt *= ~joined(leaders, sources)
    scores -= doubt * (numbers == leaders)


def _gamma(coarse: Coarse, shares: np.ndarray, numbers: np.ndarray) -> float:
    """Choose gamma from the objects' size, so that a finer scan of them gives the same result."""
    volumes = np.sort(np.bincount(numbers.reshape(-1), shares.reshape(-1), 3)[1:])
    ndim = max(1, sum(size > 1 for size in coarse.fine_shape))
    width = max(1.0, volumes[:-1].mean() * coarse.block_volume) ** (1 / ndim)
    return float((_SMOOTHING * width) ** -2)


def keep_within_reach(beliefs: Beliefs, scene: Scene, strokes: Strokes) -> None:
    """Clear, in place, a label's prior in the parts of the mask that hold no stroke of it."""
    if scene.valid is None:
        return
    from scipy import ndimage

    valid = scene.valid
    parts, n_parts = scene.kept("mask parts", lambda: ndimage.label(valid))
    stroked, rows = np.unique(parts.reshape(-1)[strokes.voxels], return_inverse=True)
    painted = np.zeros((strokes.n_labels + 1, len(stroked) + 1), np.int32)
    np.add.at(painted, (strokes.voxel_numbers, rows + 1), 1)
    holds = painted > 0
    columns = np.zeros(n_parts + 1, np.int32)
    columns[stroked] = np.arange(1, len(stroked) + 1)
    column = columns[parts]
    for row, share in enumerate(beliefs.shares):
        share *= holds[row + 1 if beliefs.numbers is None else beliefs.numbers[row], column]
    # All of a voxel's few listed labels may lie across a gap. It takes its part's most painted one.
    if beliefs.numbers is not None:
        is_left = (column > 0) & ~beliefs.shares.any(axis=0)
        beliefs.numbers[0][is_left] = painted.argmax(axis=0)[column[is_left]]
        beliefs.shares[0][is_left] = 1

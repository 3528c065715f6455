"""The default priors for outlining what is marked.

Each label gets a score at each voxel, the sum of a few kinds of evidence, and the priors are the
softmax of the scores. They vary slowly, so they are computed on a coarse grid; the walk on the
full grid puts the outline on the edges.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from seedcut.image.coarse import Coarse
from seedcut.image.resample import shrink_factors
from seedcut.image.scene import Scene, smoothed
from seedcut.image.strokes import Strokes
from seedcut.image.weights import boundary_map, edge_contrast, squared_differences, walk_weights
from seedcut.parameters.base import Parameters
from seedcut.priors.appearance import Appearance
from seedcut.priors.beliefs import LISTED_LABELS, MOST_DENSE_LABELS, Beliefs, softmax
from seedcut.priors.nearness import Nearness, step_costs
from seedcut.progress import Progress, stage
from seedcut.solvers.geodesic import Searches
from seedcut.solvers.walk import walk_probabilities

# The weight of each kind of evidence. docs/benchmarks/accuracy.md shows what each one gains.
WEIGHTS = {
    "edge nearness": 1.5,
    "look nearness": 5.5,
    "stroke looks": 0.8,
    "region looks": 1.1,
    "plain walk": 1.4,
    "reach": 0.5,
    "far background": 3.5,
}
# The first guess at the regions, which only has to be good enough to learn their looks from.
_GUESS_WEIGHTS = {"edge nearness": 8.0, "stroke looks": 1.0, "reach": 2.5}

# The widest strokes start to count as background, and count in full, at these shares of the border.
_BORDER_SHARES = (0.3, 0.5)

# The coarse grid's size, for images and for volumes. Blocks never hold more than _LARGEST_BLOCK.
_IMAGE_BLOCKS, _VOLUME_BLOCKS, _LARGEST_BLOCK = 70_000, 280_000, 64
# The walk smooths the priors over about this share of an object's width.
_SMOOTHING = 0.25
_LOOKS_BLUR = 1.5  # a Gaussian width, in blocks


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
    report, memory = stage(progress), scene.cache.get(MarkedMemory) or MarkedMemory()
    coarse = scene.kept(("coarse", parameters.edges), lambda: _coarsened(scene, parameters))
    small, n_labels = coarse.scene, strokes.n_labels
    is_dense = n_labels <= MOST_DENSE_LABELS
    keep = n_labels if is_dense else LISTED_LABELS
    blocks, painted = coarse.blocks_of(strokes.voxels), strokes.voxel_numbers
    reaches = _reaches(scene, strokes)

    edge_costs = small.kept(
        "edge costs",
        lambda: step_costs(
            coarse,
            lambda offset, length: length * (2 + 40 * edge_contrast(small, parameters, offset)),
        ),
    )
    near = by_edges = Nearness.measure(edge_costs, blocks, painted, keep, memory.by_edges)
    sizes = _sizes(reaches, by_edges)
    report(0.3)

    if small.boundaries is not None:  # cells between membranes all look the same
        scores = (WEIGHTS["edge nearness"] + WEIGHTS["look nearness"]) * by_edges.scores()
    else:
        appearance = Appearance.of(small)
        stroke_looks = appearance.log_densities(blocks, painted, n_labels)
        guess = softmax(
            _GUESS_WEIGHTS["edge nearness"] * by_edges.scores()
            + _looked_up(
                _GUESS_WEIGHTS["stroke looks"] * stroke_looks
                + _GUESS_WEIGHTS["reach"] * sizes[:, np.newaxis],
                by_edges,
                appearance,
            )
        )
        region_looks = appearance.log_densities(
            slice(None), by_edges.numbers.reshape(keep, -1), n_labels, guess**2
        )
        near = Nearness.measure(
            _look_costs(coarse, appearance, region_looks), blocks, painted, keep
        )
        looks = _looked_up(WEIGHTS["region looks"] * region_looks, near, appearance)
        scores = smoothed(small, looks, _LOOKS_BLUR) if is_dense else looks
        scores += _looked_up(WEIGHTS["stroke looks"] * stroke_looks, near, appearance)
        scores += WEIGHTS["edge nearness"] * by_edges.scores_of(near.numbers)
        scores += WEIGHTS["look nearness"] * near.scores()
    report(0.6)

    rows = near.numbers - 1
    scores += (WEIGHTS["reach"] * sizes)[rows]
    # Far from every stroke lies background: the label whose strokes are the most widely spread.
    is_background = softmax(6 * sizes)
    scores += (
        WEIGHTS["far background"]
        * is_background[rows]
        * _remoteness(coarse, blocks, reaches.max(), memory.by_steps)
    )
    if is_dense:
        scores += WEIGHTS["plain walk"] * _plain_walk(
            small, parameters, blocks, painted, memory, stage(progress, 0.7, 1)
        )

    shares = softmax(scores)
    gamma = _gamma(coarse, shares, near.numbers)
    if is_dense:
        beliefs = Beliefs(coarse.interpolate(shares), gamma)
    else:
        beliefs = Beliefs(coarse.repeat(shares), gamma, coarse.repeat(np.maximum(near.numbers, 1)))
    _keep_within_reach(beliefs, scene, strokes)
    return beliefs


def _coarsened(scene: Scene, parameters: Parameters) -> Coarse:
    blocks = _IMAGE_BLOCKS if sum(size > 1 for size in scene.shape) < 3 else _VOLUME_BLOCKS
    blocks = max(blocks, math.prod(scene.shape) // _LARGEST_BLOCK)
    factors = shrink_factors(scene.shape, scene.steps, blocks)
    return Coarse.of(scene, factors, boundary_map(scene, parameters))


def _reaches(scene: Scene, strokes: Strokes) -> np.ndarray:
    """How far each label's strokes spread round their centre. Large objects get long strokes."""
    rows = strokes.voxel_numbers - 1
    counts = np.bincount(rows)
    variances = np.ones(strokes.n_labels)
    for place, step in zip(np.unravel_index(strokes.voxels, scene.shape), scene.steps, strict=True):
        offsets = (place - (np.bincount(rows, place) / counts)[rows]) * step
        variances += np.bincount(rows, offsets**2) / counts
    return np.sqrt(variances).astype(np.float32)


def _sizes(reaches: np.ndarray, by_edges: Nearness) -> np.ndarray:
    """How large each label's region is expected to be, as a log, from the spread of its strokes.

    A long stroke in an object beside a dot of background would mislead, so this counts only as far
    as the label with the widest strokes is also the nearest one along the image's border.
    """
    nearest = np.take_along_axis(by_edges.numbers, by_edges.distances.argmin(0, keepdims=True), 0)[
        0
    ]
    faces = [
        nearest.take([0, -1], axis).ravel() for axis in np.flatnonzero(np.array(nearest.shape) > 2)
    ]
    border = np.concatenate(faces or [nearest.ravel()])
    if not border.any():  # the mask keeps off the border
        border = nearest.ravel()
    share = np.mean(border[border > 0] == reaches.argmax() + 1)
    return np.float32(np.interp(share, _BORDER_SHARES, (0, 1))) * np.log(reaches)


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
    return step_costs(
        coarse, lambda offset, length: 2 * length + 400 * np.sqrt(squared_differences(maps, offset))
    )


def _remoteness(coarse: Coarse, blocks: np.ndarray, reach: float, earlier: Searches) -> np.ndarray:
    """The distance to the nearest stroke, as a share of `reach`, and at most 1."""
    per_step = 8
    costs = coarse.scene.kept(
        "even costs", lambda: step_costs(coarse, lambda _, length: per_step * length)
    )
    steps = Nearness.measure(costs, blocks, np.ones_like(blocks), 1, earlier).distances[0]
    return np.minimum(
        steps * np.float32(coarse.finest_length / per_step / reach), 1, dtype=np.float32
    )


def _plain_walk(
    scene: Scene,
    parameters: Parameters,
    blocks: np.ndarray,
    painted: np.ndarray,
    memory: MarkedMemory,
    progress: Progress,
) -> np.ndarray:
    """The walk without priors, as log odds. Unlike a shortest path, it minds how wide a gap is."""
    numbers = np.zeros(scene.shape, np.int32)
    numbers.reshape(-1)[blocks] = painted
    # A block with strokes of two labels belongs to neither.
    numbers.reshape(-1)[blocks[numbers.reshape(-1)[blocks] != painted]] = 0
    weights = walk_weights(scene, parameters)
    found = memory.plain_walk(weights, numbers, int(painted.max()), progress=progress)
    return np.log(found + 0.01)


def _gamma(coarse: Coarse, shares: np.ndarray, numbers: np.ndarray) -> float:
    """Choose gamma from the objects' size, so that a finer scan of them gives the same result."""
    volumes = np.sort(np.bincount(numbers.reshape(-1), shares.reshape(-1), 3)[1:])
    ndim = max(1, sum(size > 1 for size in coarse.fine_shape))
    width = max(1.0, volumes[:-1].mean() * coarse.block_volume) ** (1 / ndim)
    return float((_SMOOTHING * width) ** -2)


def _keep_within_reach(beliefs: Beliefs, scene: Scene, strokes: Strokes) -> None:
    """Clear, in place, a label's prior in the parts of the mask that hold no stroke of it."""
    if scene.valid is None:
        return
    from scipy import ndimage

    valid = scene.valid
    parts, n_parts = scene.kept("mask parts", lambda: ndimage.label(valid))
    stroked, rows = np.unique(parts.reshape(-1)[strokes.voxels], return_inverse=True)
    holds = np.zeros((strokes.n_labels + 1, len(stroked) + 1), bool)
    holds[strokes.voxel_numbers, rows + 1] = True
    columns = np.zeros(n_parts + 1, np.int32)
    columns[stroked] = np.arange(1, len(stroked) + 1)
    column = columns[parts]
    for row, share in enumerate(beliefs.shares):
        share *= holds[row + 1 if beliefs.numbers is None else beliefs.numbers[row], column]

"""Where a template lies in an image: translation, scale, rotation, mirroring, a little stretch.

A pose is a homogeneous matrix from physical positions in the image to the template's grid.
"""

from dataclasses import dataclass
from functools import cache
from itertools import islice, permutations, product

import numpy as np

from seedcut.kernels import kernel, split_range
from seedcut.priors.shape.outline import Outline

# Blur of the templates, in radii: wide to catch a rough start, then narrow to place it.
_ROUGH_BLUR = 0.12
_FINE_BLUR = 0.03
# The search tries every start on this share of the samples, and follows up the best few.
_ROUGH_SHARE = 1 / 6
_FINALISTS = 8
# A half turn must lower the mismatch by this share to be believed. Shapes are often nearly
# symmetric, and images usually lie as the training masks did.
_TURN_PENALTY = 0.3
_MOST_TURNS = 96


@dataclass(frozen=True, eq=False)
class Templates:
    """Shapes on one grid, with the values and slopes that fitting them needs."""

    shapes: np.ndarray
    rough: np.ndarray
    fine: np.ndarray

    @classmethod
    def of(cls, shapes: np.ndarray) -> "Templates":
        """Prepare an array of shape (n_templates, *grid)."""
        radius = np.sqrt(np.trace(grid_moments(shapes.mean(axis=0))[1]))
        return cls(shapes, *(_table(shapes, blur * radius) for blur in (_ROUGH_BLUR, _FINE_BLUR)))


def search_pose(
    templates: Templates, outline: Outline, *, stiffness: float, mirror: bool = False
) -> tuple[np.ndarray, int]:
    """Find the pose and the template that best explain an outline, from many starts.

    `stiffness` is the price of stretching: large values allow only a similarity.
    """
    points, values, weights = outline.samples
    seen = moments(points, values * weights + 1e-12, outline.spacing)
    starts = [_starts(seen, grid_moments(shape), mirror) for shape in templates.shapes]
    which = np.repeat(np.arange(len(starts)), len(starts[0]))
    poses = np.concatenate(starts)

    few = slice(max(300, int(_ROUGH_SHARE * len(points))))
    sample = points[few], values[few], weights[few] * len(points) / len(points[few])
    poses, costs = _descend(templates.rough, which, poses, sample, stiffness, steps=6)
    best = np.argsort(costs * _turn_factor(poses), kind="stable")[:_FINALISTS]
    poses, which = poses[best], which[best]
    for table in (templates.rough, templates.fine):
        poses, costs = _descend(table, which, poses, outline.samples, stiffness, steps=5)
    winner = np.argmin(costs * _turn_factor(poses))
    return poses[winner], int(which[winner])


def refine_pose(
    shape: np.ndarray, outline: Outline, pose: np.ndarray, *, stiffness: float
) -> np.ndarray:
    """Improve the pose of one shape that is already about right."""
    radius = np.sqrt(np.trace(grid_moments(shape)[1]))
    table = _table(shape[np.newaxis], _FINE_BLUR * radius)
    only = np.zeros(1, int)
    return _descend(table, only, pose[np.newaxis], outline.samples, stiffness, steps=8)[0][0]


def to_grid(
    values: np.ndarray, spacing: tuple[float, ...], pose: np.ndarray, grid: tuple[int, ...]
) -> np.ndarray:
    """Resample an image's array on the template's grid; 0 beyond the image."""
    from scipy import ndimage

    matrix = np.linalg.inv(pose * (*spacing, 1))
    return ndimage.affine_transform(
        values, matrix, output_shape=grid, output=np.float32, order=1, mode="grid-constant"
    )


def moments(
    points: np.ndarray, masses: np.ndarray, spacing: tuple[float, ...]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the centre and covariance of voxels, each a box of size `spacing`."""
    centre = masses @ points / masses.sum()
    offsets = points - centre
    return centre, (offsets.T * masses) @ offsets / masses.sum() + np.diag(np.square(spacing)) / 12


def grid_moments(shape: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the centre and covariance of a shape, in cells of its grid."""
    held = shape >= 0.1 * shape.max()
    return moments(np.argwhere(held), shape[held].astype(float), (1.0,) * shape.ndim)


def homogeneous(linear: np.ndarray, shift: np.ndarray) -> np.ndarray:
    """Join linear maps (..., n, n) and shifts (..., n) into matrices (..., n + 1, n + 1)."""
    ndim = linear.shape[-1]
    matrix = np.zeros((*linear.shape[:-2], ndim + 1, ndim + 1))
    matrix[..., :-1, :-1], matrix[..., :-1, -1], matrix[..., -1, -1] = linear, shift, 1
    return matrix


def rotation_of(poses: np.ndarray) -> np.ndarray:
    """Return the orthogonal matrix nearest to each pose's linear part."""
    left, _, right = np.linalg.svd(poses[..., :-1, :-1])
    return left @ right


def _table(shapes: np.ndarray, blur: float) -> np.ndarray:
    """Stack each blurred shape with its slopes: (n_templates, *grid, 1 + ndim)."""
    from scipy import ndimage

    axes = tuple(range(1, shapes.ndim))
    smooth = ndimage.gaussian_filter(shapes, max(blur, 0.6), mode="constant", axes=axes, truncate=3)
    return np.stack([smooth, *(np.gradient(smooth, axis=axis) for axis in axes)], axis=-1)


def _starts(
    seen: tuple[np.ndarray, np.ndarray], wanted: tuple[np.ndarray, np.ndarray], mirror: bool
) -> np.ndarray:
    """Match centre and radius, upright and in every way that pairs the principal axes."""
    ndim = len(seen[0])
    scale = np.sqrt(np.trace(wanted[1]) / np.trace(seen[1]))
    turns = np.linalg.eigh(wanted[1])[1] @ _turns(ndim) @ np.linalg.eigh(seen[1])[1].T
    upright = [np.eye(ndim), *(np.eye(ndim) - 2 * np.diag(axis) for axis in np.eye(ndim))]
    turns = np.concatenate([upright, turns])
    linear = scale * (turns if mirror else turns[np.linalg.det(turns) > 0])
    return homogeneous(linear, wanted[0] - linear @ seen[0])


@cache
def _turns(ndim: int) -> np.ndarray:
    """Rotations and reflections, spread closely enough for the descent to reach any other."""
    if ndim == 2:
        angles = np.arange(12) * np.pi / 6
        turns = np.array([[[np.cos(a), -np.sin(a)], [np.sin(a), np.cos(a)]] for a in angles])
        return np.concatenate([turns, turns * (1, -1)])
    signed_orders = product(permutations(range(ndim)), product((1, -1), repeat=ndim))
    return np.array(
        [np.eye(ndim)[list(order)] * signs for order, signs in islice(signed_orders, _MOST_TURNS)]
    )


def _turn_factor(poses: np.ndarray) -> np.ndarray:
    ndim = poses.shape[-1] - 1
    return 1 + _TURN_PENALTY * (ndim - np.trace(rotation_of(poses), axis1=1, axis2=2)) / 4


def _descend(
    table: np.ndarray,
    which: np.ndarray,
    poses: np.ndarray,
    samples: tuple[np.ndarray, np.ndarray, np.ndarray],
    stiffness: float,
    steps: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Lower mismatch plus strain for many poses at once, by Gauss-Newton steps.

    A step [D | d] moves the grid position u by D (u - centre) + d. Steps that help grow, since
    Gauss-Newton is timid against a sharp outline; those that do not are taken back and shrink.
    """
    count, ndim = len(poses), poses.shape[-1] - 1
    grid = table.shape[1:-1]
    centre = np.array(grid) / 2
    cells = table.reshape(len(table), -1, 1 + ndim)
    slope = _strain_slope(ndim)
    unknowns = ndim * (ndim + 1)
    # Damping, scaled so that every unknown moves the grid's rim alike.
    damping = np.diag(np.tile([*np.ones(ndim), 1 / (centre @ centre)], ndim))

    def measure(poses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        sums = np.zeros((count, unknowns + 1, unknowns + 1))
        arguments = cells, grid, which, poses, *samples, sums
        split_range(_sum_normal_equations, count, *arguments, voxels=count * len(samples[0]) * 4)
        strain = _strain(poses)
        costs = sums[:, -1, -1] + stiffness * np.square(strain).sum(axis=1)
        curvature = sums[:, :-1, :-1] + stiffness * slope.T @ slope + 0.1 * damping
        gradient = sums[:, :-1, -1] + stiffness * strain @ slope
        moves = -np.linalg.solve(curvature, gradient[..., np.newaxis])
        return costs, moves.reshape(count, ndim, ndim + 1)

    costs, moves = measure(poses)
    reach = np.full((count, 1, 1), 1.5)
    for _ in range(steps):
        move = moves * reach
        # No step may fold the grid.
        move /= np.maximum(1, 3 * np.linalg.norm(move[..., :-1], axis=(1, 2), keepdims=True))
        linear = move[..., :-1]
        tried = homogeneous(np.eye(ndim) + linear, move[..., -1] - linear @ centre) @ poses
        tried_costs, tried_moves = measure(tried)
        helped = (tried_costs < costs)[:, np.newaxis, np.newaxis]
        poses, moves = np.where(helped, tried, poses), np.where(helped, tried_moves, moves)
        costs = np.minimum(costs, tried_costs)
        reach *= np.where(helped, 1.3, 0.4)
    return poses, costs


def _strain(poses: np.ndarray) -> np.ndarray:
    """How far each pose is from a similarity: its unequal stretch, flattened."""
    linear = poses[:, :-1, :-1]
    ndim = linear.shape[-1]
    metric = linear @ linear.transpose(0, 2, 1)
    metric *= ndim / np.trace(metric, axis1=1, axis2=2)[:, np.newaxis, np.newaxis]
    return (metric - np.eye(ndim)).reshape(len(poses), -1) / 2


@cache
def _strain_slope(ndim: int) -> np.ndarray:
    """The derivative of `_strain` by a step: the symmetric, traceless part of its D."""
    steps = np.eye(ndim * (ndim + 1)).reshape(-1, ndim, ndim + 1)[..., :-1]
    swelling = np.trace(steps, axis1=1, axis2=2)[:, np.newaxis, np.newaxis] * np.eye(ndim) / ndim
    return ((steps + steps.transpose(0, 2, 1)) / 2 - swelling).reshape(len(steps), -1).T


@kernel
def _sum_normal_equations(
    start: int,
    stop: int,
    cells: np.ndarray,
    grid: tuple[int, ...],
    which: np.ndarray,
    poses: np.ndarray,
    points: np.ndarray,
    values: np.ndarray,
    weights: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add up w [J r]ᵀ [J r] for each pose: r = template - value, J its derivative by a step."""
    ndim = len(grid)
    last = ndim * (ndim + 1)
    place = np.empty(ndim)
    row = np.empty(last + 1)
    for trial in range(start, stop):
        pose, table, total = poses[trial], cells[which[trial]], sums[trial]
        for point in range(len(points)):
            cell, is_on_grid = 0, True
            for axis in range(ndim):
                position = pose[axis, ndim]
                for other in range(ndim):
                    position += pose[axis, other] * points[point, other]
                place[axis] = position
                is_on_grid &= 0 <= position <= grid[axis] - 1
                cell = cell * grid[axis] + int(position + 0.5)
            residual, steepness = -values[point], 0.0
            if is_on_grid:
                residual += table[cell, 0]
                for axis in range(ndim):
                    residual += table[cell, 1 + axis] * (place[axis] - int(place[axis] + 0.5))
                    steepness += abs(table[cell, 1 + axis])
            if steepness < 1e-3:
                total[last, last] += weights[point] * residual * residual
                continue
            for axis in range(ndim):
                slope = table[cell, 1 + axis]
                for other in range(ndim):
                    row[axis * (ndim + 1) + other] = slope * (place[other] - grid[other] / 2)
                row[axis * (ndim + 1) + ndim] = slope
            row[last] = residual
            for i in range(last + 1):
                weighted = weights[point] * row[i]
                for j in range(last + 1):
                    total[i, j] += weighted * row[j]

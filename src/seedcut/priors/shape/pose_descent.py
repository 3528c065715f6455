"""Improving poses that are roughly right, by Gauss-Newton steps."""

from functools import cache

import numpy as np

from seedcut.kernels import kernel, split_range
from seedcut.priors.shape.pose import homogeneous


def slope_table(shapes: np.ndarray, blur: float) -> np.ndarray:
    """Stack each blurred shape with its slopes: (n_templates, *grid, 1 + ndim)."""
    from scipy import ndimage

    axes = tuple(range(1, shapes.ndim))
    smooth = ndimage.gaussian_filter(shapes, max(blur, 0.6), mode="constant", axes=axes, truncate=3)
    return np.stack([smooth, *(np.gradient(smooth, axis=axis) for axis in axes)], axis=-1)


def descend(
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
        sums += np.triu(sums, 1).transpose(0, 2, 1)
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
    """Add up the upper triangle of w [J r]ᵀ [J r] for each pose.

    r is the template less the value, and J its derivative by a step.
    """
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
                for j in range(i, last + 1):
                    total[i, j] += weighted * row[j]

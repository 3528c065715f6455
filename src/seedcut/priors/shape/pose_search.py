"""Finding where a template lies: translation, scale, rotation, mirroring, a little stretch."""

from dataclasses import dataclass
from functools import cache
from itertools import islice, permutations, product

import numpy as np

from seedcut.priors.shape.outline import Outline
from seedcut.priors.shape.pose import grid_moments, homogeneous, moments, rotation_of
from seedcut.priors.shape.pose_descent import descend, slope_table

# Blur of the templates, in radii: wide to catch a rough start, then narrow to place it.
_ROUGH_BLUR = 0.12
_FINE_BLUR = 0.03
# The search tries every start on this share of the samples, and follows up the best few.
_ROUGH_SHARE = 1 / 6
_FINALISTS = 8
# A large turn must lower the mismatch by this share to be believed. Shapes are often nearly
# symmetric, and images usually lie as the training masks did. A turn of 20° pays half of it.
_TURN_PENALTY = 0.3
_USUAL_TURN = np.sin(np.radians(20) / 2) ** 2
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
        return cls(
            shapes, *(slope_table(shapes, blur * radius) for blur in (_ROUGH_BLUR, _FINE_BLUR))
        )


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
    poses, costs = descend(templates.rough, which, poses, sample, stiffness, steps=6)
    best = np.argsort(costs * _turn_factor(poses), kind="stable")[:_FINALISTS]
    poses, which = poses[best], which[best]
    for table in (templates.rough, templates.fine):
        poses, costs = descend(table, which, poses, outline.samples, stiffness, steps=5)
    winner = np.argmin(costs * _turn_factor(poses))
    return poses[winner], int(which[winner])


def refine_pose(
    shape: np.ndarray, outline: Outline, pose: np.ndarray, *, stiffness: float
) -> np.ndarray:
    """Improve the pose of one shape that is already about right."""
    radius = np.sqrt(np.trace(grid_moments(shape)[1]))
    table = slope_table(shape[np.newaxis], _FINE_BLUR * radius)
    only = np.zeros(1, int)
    return descend(table, only, pose[np.newaxis], outline.samples, stiffness, steps=8)[0][0]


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
    turn = (ndim - np.trace(rotation_of(poses), axis1=1, axis2=2)) / 4  # sin² of half the angle
    return 1 + _TURN_PENALTY * turn / (turn + _USUAL_TURN)

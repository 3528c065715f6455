"""Bringing training masks to one place, size and orientation on a common grid."""

from collections.abc import Sequence

import numpy as np

from seedcut.priors.shape.outline import Outline
from seedcut.priors.shape.pose import homogeneous, moments, rotation_of, to_grid
from seedcut.priors.shape.pose_search import Templates, search_pose
from seedcut.progress import Progress

# The grid's size: fine enough for a horse's legs, small enough for hundreds of volumes.
_CELLS = {1: 256, 2: 14_000}
_CELLS_OF_VOLUMES = 40_000
_MARGIN_IN_RADII = 0.2
_ROUNDS = 2
# Training shapes keep their proportions: these are what the model has to learn.
_RIGID = 100.0


def align(outlines: Sequence[Outline], progress: Progress) -> np.ndarray:
    """Fit every mask to the mean of all, and return them as (n_masks, *grid), 0 to 1."""
    poses = np.stack([_centred(outline) for outline in outlines])
    poses, shapes = _on_common_grid(outlines, poses)
    # The mean of masks that lie every which way is a disc, so start from the most typical one.
    flat = shapes.reshape(len(shapes), -1)
    reference = shapes[np.argmax(flat @ flat.mean(axis=0) / np.linalg.norm(flat, axis=1))]
    for round_ in range(_ROUNDS):
        templates = Templates.of(reference[np.newaxis])
        for index, outline in enumerate(outlines):
            progress((round_ + index / len(outlines)) / _ROUNDS)
            poses[index] = search_pose(templates, outline, stiffness=_RIGID)[0]
        poses, shapes = _on_common_grid(outlines, _upright(poses))
        reference = shapes.mean(axis=0)
    return shapes


def _object_points(outline: Outline) -> np.ndarray:
    """The physical positions of the voxels on the object's surface."""
    from scipy import ndimage

    inside = outline.inside > 0
    return np.argwhere(inside & ~ndimage.binary_erosion(inside)) * np.array(outline.spacing)


def _moments(outline: Outline) -> tuple[np.ndarray, np.ndarray]:
    points, values, _ = outline.samples
    return moments(points, values + 1e-12, outline.spacing)


def _centred(outline: Outline) -> np.ndarray:
    """The pose that puts an object at the origin with radius 1."""
    centre, covariance = _moments(outline)
    radius = np.sqrt(np.trace(covariance))
    return homogeneous(np.eye(len(centre)) / radius, -centre / radius)


def _upright(poses: np.ndarray) -> np.ndarray:
    """Turn all poses alike, so that the grid lies as the masks do on average."""
    origin = np.zeros(poses.shape[-1] - 1)
    usual = rotation_of(homogeneous(rotation_of(poses).mean(axis=0), origin))
    return homogeneous(usual.T, origin) @ poses if np.linalg.det(usual) > 0 else poses


def _on_common_grid(
    outlines: Sequence[Outline], poses: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Lay a grid over all posed objects. Return the poses onto it, and the objects on it."""
    ndim = poses.shape[-1] - 1
    low, high = np.full(ndim, np.inf), np.full(ndim, -np.inf)
    for outline, pose in zip(outlines, poses, strict=True):
        linear = pose[:-1, :-1]
        places = _object_points(outline) @ linear.T + pose[:-1, -1]
        radius = np.sqrt(np.trace(linear @ _moments(outline)[1] @ linear.T))
        margin = _MARGIN_IN_RADII * radius + np.abs(linear) @ outline.spacing / 2
        low = np.minimum(low, places.min(axis=0) - margin)
        high = np.maximum(high, places.max(axis=0) + margin)
    scale = (_CELLS.get(ndim, _CELLS_OF_VOLUMES) / np.prod(high - low)) ** (1 / ndim)
    grid = tuple(int(size) + 2 for size in (high - low) * scale)
    poses = homogeneous(scale * np.eye(ndim), -scale * low) @ poses
    shapes = [_resampled(*pair, grid) for pair in zip(outlines, poses, strict=True)]
    return poses, np.stack(shapes)


def _resampled(outline: Outline, pose: np.ndarray, grid: tuple[int, ...]) -> np.ndarray:
    from scipy import ndimage

    values = outline.inside
    voxels_per_cell = 1 / np.linalg.norm(pose[:-1, :-1] * outline.spacing, axis=0)
    if voxels_per_cell.max() >= 2:  # or parts thinner than a cell would fall between two
        sizes = 2 * (voxels_per_cell // 2).astype(int) + 1
        values = ndimage.uniform_filter(values, sizes, output=np.float32, mode="constant")
    return to_grid(values, outline.spacing, pose, grid)

"""Poses: homogeneous matrices from physical positions in an image to a template's grid."""

import numpy as np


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

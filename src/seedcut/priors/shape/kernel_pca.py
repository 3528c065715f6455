"""Kernel PCA of aligned shapes, and the pre-image that leads back from it to a shape."""

import numpy as np

# Components that hold less than this share of the largest one's variance are rounding noise.
_SMALLEST_VARIANCE = 1e-6


class ShapeSpace:
    """The span of some shapes in the feature space of a Gaussian kernel.

    Parameters
    ----------
    shapes : ndarray of shape (n_shapes, n_cells)
        Values from 0 to 1.
    width : float, optional
        The kernel's σ. By default σ² is the mean squared distance from a shape to the nearest
        other one, duplicates aside.
    """

    def __init__(self, shapes: np.ndarray, width: float | None = None) -> None:
        from sklearn.decomposition import KernelPCA
        from sklearn.metrics.pairwise import euclidean_distances

        self.shapes = shapes
        self._norms = np.einsum("ij,ij->i", shapes, shapes, dtype=float)
        self.squared_distances = euclidean_distances(shapes, squared=True).astype(float)
        distinct = self.squared_distances > 1e-4 * self._norms.mean()
        nearest = np.where(distinct, self.squared_distances, np.inf).min(axis=1)
        nearest = nearest[np.isfinite(nearest)]
        self.width = width or float(np.sqrt(nearest.mean() if len(nearest) else self._norms.mean()))
        self._gram = self._kernel(self.squared_distances)

        self.variances, self._axes = np.zeros(0), np.zeros((len(shapes), 0))
        if len(nearest):
            fitted = KernelPCA(kernel="precomputed", eigen_solver="dense").fit(self._gram)
            kept = fitted.eigenvalues_ > _SMALLEST_VARIANCE * fitted.eigenvalues_[0]
            self.variances = fitted.eigenvalues_[kept] / len(shapes)
            self._axes = fitted.eigenvectors_[:, kept] / np.sqrt(fitted.eigenvalues_[kept])

    def project(self, shape: np.ndarray) -> np.ndarray:
        """Return the scores of a shape on the components.

        A shape that is further than σ from every training shape would project to the same blend
        of all families wherever it lay. The excess is counted as noise, and taken off.
        """
        squared = self._norms - 2 * (self.shapes @ shape) + shape @ shape
        squared -= max(0.0, squared.min() - self.width**2)
        centred = self._kernel(squared) - self._gram.mean(axis=1)
        return (centred - centred.mean()) @ self._axes

    def pre_image(self, scores: np.ndarray) -> np.ndarray:
        """Return the shape whose image in feature space is nearest the point with these scores.

        The point is Σ c_i φ(x_i). With d_i its distance to φ(x_i), the shape is the mean of the
        x_i weighted by c_i (1 - d_i² / 2).
        """
        shares = 1 / len(self.shapes) + self._axes @ scores
        similarities = self._gram @ shares
        squared = shares @ similarities + 1 - 2 * similarities
        weights = shares * (1 - squared / 2)
        return np.clip((weights / weights.sum()).astype(self.shapes.dtype) @ self.shapes, 0, 1)

    def _kernel(self, squared_distances: np.ndarray) -> np.ndarray:
        return np.exp(-squared_distances / (2 * self.width**2))

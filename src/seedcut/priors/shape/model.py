"""A statistical model of an object's shape, learned from masks."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from seedcut.priors.shape.alignment import align
from seedcut.priors.shape.examples import MOST_MASKS, outlines_of_labels, outlines_of_masks
from seedcut.priors.shape.kernel_pca import ShapeSpace
from seedcut.priors.shape.outline import Outline
from seedcut.priors.shape.pose import homogeneous, to_grid
from seedcut.priors.shape.pose_search import Templates, refine_pose, search_pose
from seedcut.progress import Progress, stage
from seedcut.storage import PathLike, open_archive, save_archive

_KIND, _VERSION = "shape model", 1
# The pose search tries the means of this many groups of training shapes.
_PROTOTYPES = 8
# The price of stretching a shape unequally to fit an object.
_STIFFNESS = 3.0


@dataclass(frozen=True, eq=False)
class Placement:
    """One shape of a model, and the pose from an image's physical positions to its grid."""

    shape: np.ndarray
    pose: np.ndarray

    def draw(self, shape: tuple[int, ...], spacing: tuple[float, ...]) -> np.ndarray:
        """Return the shape on an image's voxels, as float32 from 0 to 1."""
        from scipy import ndimage

        matrix = self.pose * (*spacing, 1)
        return ndimage.affine_transform(self.shape, matrix, output_shape=shape, order=1)

    def seen_from(self, origin: np.ndarray) -> "Placement":
        """Return the same placement for positions that are measured from `origin`."""
        return Placement(self.shape, self.pose @ homogeneous(np.eye(len(origin)), origin))


class ShapeModel:
    """The shapes that an object may take: kernel PCA of aligned training masks.

    Make one with `fit`, `from_labels` or `load`, and pass it as `shape_model` to `graph_cut` or
    `random_walker`. It knows nothing of an object's place, size or orientation.
    """

    def __init__(self, shapes: np.ndarray) -> None:
        """Wrap aligned shapes: uint8, shaped (n_shapes, *grid), 255 inside."""
        self._shapes = shapes

    @classmethod
    def fit(
        cls,
        masks: Iterable[ArrayLike],
        *,
        spacing: Sequence[float] | Sequence[Sequence[float]] | None = None,
        progress: Progress | None = None,
    ) -> Self:
        """Learn a model from examples.

        Parameters
        ----------
        masks : iterable of arrays, or one array with the examples along its first axis
            One object each, non-zero inside; it may have several parts. They may differ in size,
            place, scale and orientation, and be of unlike families. At most 2,000.
        spacing : sequence of float, or one such sequence per mask, optional
            The physical size of a voxel along each axis.
        progress : callable, optional
            Called with the finished share of the work; it cancels by raising.
        """
        return cls._aligned(outlines_of_masks(masks, spacing), progress)

    @classmethod
    def from_labels(
        cls,
        labels: ArrayLike,
        *,
        spacing: Sequence[float] | None = None,
        progress: Progress | None = None,
    ) -> Self:
        """Learn a model from one label image, in which every id but 0 is an example."""
        return cls._aligned(outlines_of_labels(labels, spacing), progress)

    @classmethod
    def _aligned(cls, outlines: list[Outline], progress: Progress | None) -> Self:
        return cls(np.round(255 * align(outlines, stage(progress))).astype(np.uint8))

    def save(self, path: PathLike) -> None:
        """Write the model to one file."""
        save_archive(path, _KIND, _VERSION, {}, {"shapes": self._shapes})

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read a model that `save` wrote."""
        with open_archive(path, _KIND, _VERSION) as (_, arrays):
            shapes = arrays["shapes"]
            if (
                shapes.dtype != np.uint8
                or min(shapes.shape[1:], default=0) < 2
                or not 0 < len(shapes) <= MOST_MASKS
                or not shapes.reshape(len(shapes), -1).any(axis=1).all()
            ):
                raise ValueError(f"its shapes, {shapes.dtype} {shapes.shape}, are not usable")
            return cls(shapes)

    @property
    def ndim(self) -> int:
        """The number of dimensions, not counting axes of length 1."""
        return self._shapes.ndim - 1

    @property
    def n_shapes(self) -> int:
        return len(self._shapes)

    def __repr__(self) -> str:
        return f"<ShapeModel of {self.n_shapes} shapes in {self.ndim}-D>"

    def mean_shape(self) -> np.ndarray:
        """Return the share of the aligned shapes that cover each cell of the model's even grid."""
        return self._shapes.mean(axis=0, dtype=np.float32) / 255

    def modes(self, count: int = 3, deviations: Sequence[float] = (-2, -1, 0, 1, 2)) -> np.ndarray:
        """Return the shapes along the main modes of variation.

        Returns
        -------
        float32 ndarray of shape (n_modes, len(deviations), *grid)
            The pre-image at each number of standard deviations along each of the first `count`
            components. n shapes have at most n - 1 modes.
        """
        steps = np.diag(np.sqrt(self._space.variances))[:count]
        shapes = [self._space.pre_image(step * far) for step in steps for far in deviations]
        grid = self._shapes.shape[1:]
        return np.array(shapes, np.float32).reshape(len(steps), len(deviations), *grid)

    def place(
        self, outline: Outline, previous: Placement | None = None, *, mirror: bool = False
    ) -> Placement:
        """Find the shape and pose that best explain an outline, afresh or from a `previous` fit."""
        if previous is None:
            pose, best = search_pose(self._prototypes, outline, stiffness=_STIFFNESS, mirror=mirror)
            previous = Placement(self._prototypes.shapes[best], pose)
        shape, grid = previous.shape, previous.shape.shape
        pose = refine_pose(shape, outline, previous.pose, stiffness=_STIFFNESS)
        trust = np.ones(outline.inside.shape, np.uint8) if outline.trust is None else outline.trust
        seen, trust = (to_grid(a, outline.spacing, pose, grid) for a in (outline.inside, trust))
        # What cannot be seen is taken from the last estimate, so it pulls towards no shape.
        for _ in range(2):
            completed = shape + trust * (seen - shape)
            shape = self._space.pre_image(self._space.project(completed.ravel())).reshape(grid)
        return Placement(shape, pose)

    @cached_property
    def _space(self) -> ShapeSpace:
        return ShapeSpace(self._shapes.reshape(self.n_shapes, -1) / np.float32(255))

    @cached_property
    def _prototypes(self) -> Templates:
        from scipy.cluster.hierarchy import fcluster, ward
        from scipy.spatial.distance import squareform

        groups = np.arange(self.n_shapes)
        if self.n_shapes > _PROTOTYPES:
            distances = squareform(np.sqrt(self._space.squared_distances), checks=False)
            groups = fcluster(ward(distances), _PROTOTYPES, "maxclust")
        means = [self._shapes[groups == group].mean(axis=0) for group in np.unique(groups)]
        return Templates.of(np.array(means, np.float32) / 255)

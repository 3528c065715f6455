"""What each label looks like: a kernel density over the scene's palette."""

from dataclasses import dataclass

import numpy as np

from seedcut.image.scene import Scene, sample_voxels
from seedcut.priors.palette import Palette

_BANDWIDTH = 0.04
_UNIFORM_SHARE = 0.01


@dataclass(frozen=True, eq=False)
class Appearance:
    """The look of every voxel of a scene, as a code.

    Attributes
    ----------
    codes : uint16 ndarray of shape (*shape)
    blur : float32 ndarray of shape (n_codes, n_codes)
        Row i spreads one sample of code i over the codes that look like it; rows sum to 1.
    """

    codes: np.ndarray
    blur: np.ndarray

    @classmethod
    def of(cls, scene: Scene) -> "Appearance":
        """Describe a scene, once."""
        if "appearance" not in scene.cache:
            flat = scene.channels.reshape(len(scene.channels), -1)
            depth = 7 if len(flat) == 1 else 9
            palette = Palette.fit(flat[:, sample_voxels(scene.shape, scene.valid)], depth)
            squared = ((palette.centres[:, np.newaxis] - palette.centres) ** 2).sum(axis=2)
            blur = np.exp(-squared / (2 * len(flat) * _BANDWIDTH**2))
            blur = (1 - _UNIFORM_SHARE) * blur / blur.sum(axis=1, keepdims=True)
            blur += _UNIFORM_SHARE / len(blur)
            scene.cache["appearance"] = cls(palette.encode(scene.channels), blur)
        appearance: Appearance = scene.cache["appearance"]
        return appearance

    def log_densities(self, voxels: np.ndarray, numbers: np.ndarray, n_labels: int) -> np.ndarray:
        """Fit to the flat `voxels`, whose labels are `numbers` (1 to n).

        Returns a float32 table of shape (n_labels, n_codes): ``table[:, self.codes]`` is
        ln P(look | label) at every voxel.
        """
        n_codes = len(self.blur)
        cells = (numbers - 1).astype(np.intp) * n_codes + self.codes.reshape(-1)[voxels]
        counts = np.bincount(cells, minlength=n_labels * n_codes).reshape(n_labels, n_codes) + 1e-9
        shares = (counts / counts.sum(axis=1, keepdims=True)).astype(np.float32)
        return np.log(shares @ self.blur)

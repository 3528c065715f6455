"""What each label looks like: a kernel density over a palette of the scene's features."""

from dataclasses import dataclass

import numpy as np

from seedcut.image.scene import Scene, sample_voxels, smoothed
from seedcut.priors.palette import Palette

_BANDWIDTH = 0.04  # of the usual intensity range
_WHITENING = 0.25  # 0.5 would give faint colour differences as much weight as brightness
_FLOOR = 0.02
_TAIL = 8  # the kernel is Student's: near a Gaussian, but it never underflows
# A blur starts to count, and counts in full, where it moves the median voxel this far.
_NOISY = (0.035, 0.06)
_LARGEST_MOVE = 3  # times the median's, so that sharp edges stay sharp


@dataclass(frozen=True, eq=False)
class Appearance:
    """The look of every voxel of a scene, as a code.

    Attributes
    ----------
    codes : uint16 ndarray of shape (*shape)
    centres : ndarray of shape (n_codes, n_features)
        Each code's features, in bandwidths.
    frequencies : ndarray of shape (n_codes,)
        The share of the scene that has each code.
    spread : float32 ndarray of shape (n_codes, n_codes)
        Row i is the density that one sample of code i gives, relative to `frequencies`.
    """

    codes: np.ndarray
    centres: np.ndarray
    frequencies: np.ndarray
    spread: np.ndarray

    @classmethod
    def of(cls, scene: Scene) -> "Appearance":
        """Describe a scene by its colours, once."""
        return scene.kept("appearance", lambda: cls._from_colours(scene, scene.channels))

    @classmethod
    def denoised(cls, scene: Scene) -> "Appearance":
        """As `of`, but a noisy scene is blurred first, so that its looks hang together."""
        return scene.kept("calm appearance", lambda: cls._from_colours(scene, _calmed(scene)))

    @classmethod
    def _from_colours(cls, scene: Scene, channels: np.ndarray) -> "Appearance":
        return cls.from_features(scene, _decorrelated(scene, channels), _BANDWIDTH)

    @classmethod
    def from_features(
        cls, scene: Scene, features: np.ndarray, bandwidth: float, depth: int | None = None
    ) -> "Appearance":
        """Describe a scene by `features` (n_features, *shape), in 2**`depth` codes."""
        voxels = sample_voxels(scene.shape, scene.valid)
        sample = features.reshape(len(features), -1)[:, voxels]
        palette = Palette.fit(sample, depth or (7 if len(features) == 1 else 9))
        codes, centres = palette.encode(features), palette.centres / np.float32(bandwidth)
        n_codes = len(centres)
        frequencies = np.bincount(codes.reshape(-1)[voxels], minlength=n_codes) / len(voxels)
        frequencies = (frequencies + 0.2 / n_codes).astype(np.float32)  # the sample misses some
        squared = sum(np.subtract.outer(centre, centre) ** 2 for centre in centres.T)
        spread = (1 + squared / (2 * _TAIL)) ** -_TAIL
        return cls(codes, centres, frequencies, spread / (spread @ frequencies)[:, np.newaxis])

    def counts(
        self,
        voxels: np.ndarray | slice,
        numbers: np.ndarray,
        n_labels: int,
        weights: np.ndarray | None = None,
    ) -> np.ndarray:
        """Count the flat `voxels` by label number and code: (n_labels, n_codes)."""
        n_codes = len(self.spread)
        cells = numbers.astype(np.intp) * n_codes + self.codes.reshape(-1)[voxels]
        flat_weights = None if weights is None else weights.reshape(-1)
        counts = np.bincount(cells.reshape(-1), flat_weights, (n_labels + 1) * n_codes)
        return counts.reshape(-1, n_codes)[1:]

    def densities(self, counts: np.ndarray) -> np.ndarray:
        """How much commoner each code is in each label than in the whole scene."""
        counts = counts + 1e-12
        return (counts / counts.sum(axis=1, keepdims=True)).astype(np.float32) @ self.spread

    def log_densities(
        self,
        voxels: np.ndarray | slice,
        numbers: np.ndarray,
        n_labels: int,
        weights: np.ndarray | None = None,
    ) -> np.ndarray:
        """Fit to the flat `voxels`, whose labels are `numbers` (1 to n; 0 is left out).

        Returns a float32 table of shape (n_labels, n_codes): ``table[:, self.codes]`` is
        ln P(look | label) at every voxel, up to a term that all labels share. It has a floor, so
        that a look which no label has seen favours none.
        """
        return np.log(self.densities(self.counts(voxels, numbers, n_labels, weights)) + _FLOOR)


def _calmed(scene: Scene) -> np.ndarray:
    """Blur the channels by one voxel, as far as they are noisy."""
    change = smoothed(scene, scene.channels, 1) - scene.channels
    sample = change.reshape(len(change), -1)[:, sample_voxels(scene.shape, scene.valid)]
    noise = np.median(np.abs(sample))
    share = np.float32(np.interp(noise, _NOISY, (0, 1)))
    return scene.channels + share * change.clip(-_LARGEST_MOVE * noise, _LARGEST_MOVE * noise)


def _decorrelated(scene: Scene, channels: np.ndarray) -> np.ndarray:
    """Turn the channels to their principal axes, and stretch the weak ones."""
    if len(channels) == 1:
        return channels
    flat = channels.reshape(len(channels), -1)
    sample = flat[:, sample_voxels(scene.shape, scene.valid)]
    variances, axes = np.linalg.eigh(np.cov(sample, bias=True))
    relative = variances / (variances[-1] or 1)
    varying = np.count_nonzero(np.ptp(sample, axis=1)) or 1  # an opaque alpha channel is not
    turn = (axes * (relative + 1e-3) ** -_WHITENING / np.sqrt(varying)).T.astype(np.float32)
    return (turn @ flat).reshape(channels.shape)

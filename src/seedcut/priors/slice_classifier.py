"""A small classifier, trained on the labelled slices, of what lies inside and outside outlines."""

import warnings
from dataclasses import dataclass

import numpy as np

from seedcut.image.scene import Scene, smoothed
from seedcut.kernels import kernel, map_threads
from seedcut.priors.slice_stack import OUTSIDE, SliceStack
from seedcut.progress import Progress

_WIDTHS = (0.8, 1.8, 4.0, 8.0)  # Gaussian widths of the features, in voxels
_MOST_SAMPLES = 20_000
_SAMPLES_SEEN = 200_000  # over all epochs
_CHUNK = 2**14
_FLOOR = 1e-3


@dataclass(frozen=True, eq=False)
class Verdict:
    """What the classifier found.

    Attributes
    ----------
    log_shares : float32 ndarray of shape (n_classes, *shape)
    error : float
        How many of its training voxels it gets wrong, as a share of those in objects.
    """

    log_shares: np.ndarray
    error: float


def classify(
    scene: Scene,
    stacks: list[SliceStack],
    class_of: np.ndarray,
    outlines: list[np.ndarray],
    shapes: np.ndarray,
    progress: Progress,
) -> Verdict:
    """Learn the classes from the image and from the shapes on the neighbouring slices.

    Parameters
    ----------
    class_of : ndarray
        The class, from 0, of each label number.
    outlines : list of ndarray of shape (n_shapes, n_slices, ...)
        For each stack, some labels' signed distances on its slices.
    shapes : ndarray of shape (n_shapes, *shape)
        The same, interpolated.
    """
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPClassifier

    log_shares = np.zeros((class_of.max() + 1, shapes[0].size), np.float32)
    parts = [_training_set(*each, len(stacks)) for each in zip(stacks, outlines, strict=True)]
    voxels, numbers, guesses = (np.concatenate(part) for part in zip(*parts, strict=True))
    classes = class_of[numbers]
    if len(np.unique(classes)) < 2:
        return Verdict(log_shares.reshape(-1, *scene.shape), 1.0)

    blurs = np.stack([smoothed(scene, scene.channels, width) for width in _WIDTHS])
    reaches = np.maximum(1, np.round(1.5 * np.divide.outer(_WIDTHS, scene.steps))).astype(np.int64)
    flat = scene.channels.reshape(len(scene.channels), -1), blurs.reshape(*blurs.shape[:2], -1)

    def features(at: np.ndarray, shape_scores: np.ndarray) -> np.ndarray:
        looks = _describe(at, *flat, np.array(scene.shape), reaches)
        return np.hstack([looks, shape_scores.clip(-OUTSIDE, OUTSIDE)])

    training = features(voxels, guesses)
    centre, spread = training.mean(axis=0), training.std(axis=0)
    # Turning each feature by its skew makes an inverted image train the very same network.
    turn = np.sign(((training - centre) ** 3).mean(axis=0))
    scale = np.where(spread > 1e-4, turn / np.maximum(spread, 1e-4), 0).astype(np.float32)
    network = MLPClassifier(
        (24,),
        alpha=0.03,
        batch_size=min(256, len(classes)),
        learning_rate_init=0.01,
        max_iter=min(80, _SAMPLES_SEEN // len(classes)),
        random_state=0,
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        network.fit((training - centre) * scale, classes)
    wrong = np.count_nonzero(network.predict((training - centre) * scale) != classes)
    # A few hundred voxels can be learnt by heart, so they never count as free of error.
    error = (wrong + 100) / (len(classes) - np.bincount(classes).max())

    log_shares[:] = np.log(_FLOOR)
    flat_shapes, count = shapes.reshape(len(shapes), -1), log_shares.shape[1]

    def predict(first: int) -> None:
        part = slice(first, min(first + _CHUNK, count))
        described = features(np.arange(part.start, part.stop), flat_shapes[:, part].T)
        shares = network.predict_proba((described - centre) * scale)
        log_shares[network.classes_, part] = np.log(shares.T + _FLOOR)

    for first in range(0, count, 16 * _CHUNK):
        progress(first / count)
        map_threads(predict, range(first, min(first + 16 * _CHUNK, count), _CHUNK))
    return Verdict(log_shares.reshape(-1, *scene.shape), error)


def _training_set(
    stack: SliceStack, outlines: np.ndarray, n_stacks: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Draw voxels near the outlines: their flat indices, labels and neighbouring slices' shapes.

    A slice's own outline would give the answer away, so it is guessed from its two neighbours.
    """
    # Outside, distances are clipped, which leaves far voxels a small chance too.
    chance = 1 / (1 + (np.abs(outlines).min(axis=0) / 0.25) ** 2).astype(float)
    chance[(np.abs(outlines) >= OUTSIDE).all(axis=0)] /= 2
    chance[~stack.is_drawn] = 0
    if stack.scene.valid is not None:
        chance *= np.moveaxis(stack.scene.valid, stack.axis, 0)[stack.positions]
    count = min(_MOST_SAMPLES // n_stacks, round(chance.sum()))
    picks = np.zeros(0, int)
    if count:
        picks = np.random.default_rng(0).choice(chance.size, count, p=chance.ravel() / chance.sum())
    row, *within = np.unravel_index(picks, chance.shape)
    last = len(stack.positions) - 1
    before, after = np.abs(row - 1).clip(0, last), (last - np.abs(last - row - 1)).clip(0, last)
    guesses = np.array([each[before, *within] + each[after, *within] for each in outlines]).T / 2
    numbers = stack.numbers[row, *within]
    within.insert(stack.axis, stack.positions[row])
    return np.ravel_multi_index(within, stack.scene.shape), numbers, guesses


@kernel
def _describe(
    voxels: np.ndarray,
    channels: np.ndarray,
    blurs: np.ndarray,
    shape: np.ndarray,
    reaches: np.ndarray,
) -> np.ndarray:
    """Per channel: the value, then at each blur its value, slopes, curvatures and steepness."""
    ndim, n_blurs = len(shape), len(blurs)
    per_blur = 2 * ndim + 2
    per_channel = 1 + n_blurs * per_blur
    out = np.zeros((len(voxels), len(channels) * per_channel), np.float32)
    for i in range(len(voxels)):
        voxel = rest = voxels[i]
        stride = 1
        for axis in range(ndim - 1, -1, -1):
            rest, place = divmod(rest, shape[axis])
            for level in range(n_blurs):
                back = voxel - stride * min(reaches[level, axis], place)
                on = voxel + stride * min(reaches[level, axis], shape[axis] - 1 - place)
                for c in range(len(channels)):
                    first = c * per_channel + 1 + level * per_blur
                    low, high = blurs[level, c, back], blurs[level, c, on]
                    out[i, first + 1] += (high - low) * (high - low)
                    out[i, first + 2 + 2 * axis] = high - low
                    out[i, first + 3 + 2 * axis] = high + low - 2 * blurs[level, c, voxel]
            stride *= shape[axis]
        for c in range(len(channels)):
            out[i, c * per_channel] = channels[c, voxel]
            for level in range(n_blurs):
                first = c * per_channel + 1 + level * per_blur
                out[i, first] = blurs[level, c, voxel]
                out[i, first + 1] = np.sqrt(out[i, first + 1])
    return out

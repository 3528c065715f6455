"""The default priors for finding everything that looks like the strokes."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np

from seedcut.image.coarse import Coarse
from seedcut.image.scene import Scene, sample_voxels, smoothed
from seedcut.image.strokes import Strokes
from seedcut.priors.appearance import Appearance
from seedcut.priors.beliefs import LISTED_LABELS, MOST_DENSE_LABELS, Beliefs, softmax

SIMILAR_GAMMA = 0.01
_GAUSSIAN_WEIGHT = 0.75
_TONE_WIDTHS = (1.0, 2.0)  # Gaussian widths, in voxels
_TONE_BANDWIDTH = 0.4  # in standard deviations of a feature
_NOISE_LIMIT = 5.0  # smoothing moves a voxel by at most this many times its median move
_TEXTURE_OCTAVES = 4
_TEXTURE_BANDWIDTH = 0.6
# Texture starts to count, and has taken over, when tone misreads these shares of the strokes.
_MISREAD = (0.1, 0.25)


def similar_beliefs(scene: Scene, strokes: Strokes) -> Beliefs:
    """Favour the label whose strokes look like the voxel, wherever they are.

    Tone alone decides where it can tell the strokes apart: a few strokes teach texture poorly,
    so texture comes in only as far as tone fails.
    """
    tones = scene.kept("tones", lambda: _own_tones(scene))
    counts = tones.counts(strokes.voxels, strokes.voxel_numbers, strokes.n_labels)
    table = posterior(tones, counts)
    if strokes.n_labels > MOST_DENSE_LABELS:
        rows = np.argsort(-table, axis=0, kind="stable")[:LISTED_LABELS]
        listed = np.take_along_axis(table, rows, axis=0)
        shares = np.take(listed / listed.sum(axis=0), tones.codes, axis=1)
        numbers = np.take(rows.astype(np.int32) + 1, tones.codes, axis=1)
    else:
        shares, numbers = np.take(table, tones.codes, axis=1), None
        if weight := texture_weight(table, counts):
            shares *= 1 - weight
            shares += weight * texture_shares(scene, strokes)
    if scene.valid is not None:
        shares *= scene.valid
    return Beliefs(shares, SIMILAR_GAMMA, numbers)


def posterior(appearance: Appearance, counts: np.ndarray) -> np.ndarray:
    """Each label's share of each code, from one Gaussian per label and from the kernel density.

    The Gaussian reaches past the few looks that strokes sample, and further for a varied label;
    the kernel density follows a label that has several looks.
    """
    shares = counts / counts.sum(axis=1, keepdims=True)
    offsets = appearance.centres - (shares @ appearance.centres)[:, np.newaxis]
    own = (offsets * shares[..., np.newaxis]).transpose(0, 2, 1) @ offsets
    covariances = 0.8 * own + 0.2 * own.mean(axis=0) + 0.5 * np.eye(own.shape[1])
    squared = (offsets @ np.linalg.inv(covariances) * offsets).sum(axis=2)
    gaussian = -(squared + np.linalg.slogdet(covariances)[1][:, np.newaxis]) / 2
    density = np.log(appearance.densities(counts) + np.float32(1e-30))
    scores = _GAUSSIAN_WEIGHT * gaussian + (1 - _GAUSSIAN_WEIGHT) * density
    return softmax(scores).astype(np.float32)


def _own_tones(scene: Scene) -> Appearance:
    changes = blur_changes(scene)
    voxels = sample_voxels(scene.shape, scene.valid)
    limits = noise_limits(changes[0].reshape(len(scene.channels), -1)[:, voxels])
    return describe_tones(scene, tone_features(scene.channels, changes, limits))


def blur_changes(scene: Scene) -> list[np.ndarray]:
    """How far each blur, the finest first, moves the channels."""
    return [smoothed(scene, scene.channels, width) - scene.channels for width in _TONE_WIDTHS]


def noise_limits(finest_changes: np.ndarray) -> np.ndarray:
    """How far smoothing may move each channel, from a sample shaped (n_channels, n)."""
    moves = [sample[sample > 1e-6] for sample in np.abs(finest_changes)]
    return np.array([_NOISE_LIMIT * np.median(m) if len(m) else 0 for m in moves], np.float32)


def tone_features(
    channels: np.ndarray, changes: Sequence[np.ndarray], limits: np.ndarray
) -> np.ndarray:
    """Each voxel's values with the noise smoothed away, but not the sharp edges.

    A plain blur would ring each bright object with the label of a middling brightness.
    """
    features = np.concatenate(changes)
    for feature, channel, limit in zip(features, cycle(channels), cycle(limits)):
        feature.clip(-limit, limit, out=feature)
        feature += channel
    return features


def describe_tones(scene: Scene, features: np.ndarray) -> Appearance:
    """Turn a scene's `features`, which are scaled in place, into codes."""
    depth = 7 if len(scene.channels) == 1 else 9
    return Appearance.from_features(scene, _standardised(scene, features), _TONE_BANDWIDTH, depth)


def texture_weight(table: np.ndarray, counts: np.ndarray) -> np.float32:
    """How much texture counts, 0 to 1, from how many of the strokes' `counts` `table` misreads."""
    is_right = table == table.max(axis=0)
    misread = 1 - np.mean((counts * is_right).sum(axis=1) / counts.sum(axis=1))
    return np.float32(np.interp(misread, _MISREAD, (0, 1)))


def texture_shares(scene: Scene, strokes: Strokes) -> np.ndarray:
    """Each label's share of each voxel, by texture alone."""
    coarse, textures = scene.kept("textures", lambda: _textures(scene))
    blocks = coarse.blocks_of(strokes.voxels)
    counts = textures.counts(blocks, strokes.voxel_numbers, strokes.n_labels)
    # One round of self-training fills in what the strokes missed. More rounds drift.
    found = posterior(textures, counts) * textures.frequencies + 1e-12
    counts = 0.3 * counts / counts.sum(axis=1, keepdims=True)
    counts += 0.7 * found / found.sum(axis=1, keepdims=True)
    return coarse.interpolate(np.take(posterior(textures, counts), textures.codes, axis=1))


def _textures(scene: Scene) -> tuple[Coarse, Appearance]:
    """Describe each block by its brightness, and the strength of its detail, at every octave."""
    factors = tuple(
        2 if step < 1.5 and size > 1 else 1
        for step, size in zip(scene.steps, scene.shape, strict=True)
    )
    coarse = Coarse.of(scene, factors)
    small = coarse.scene
    finest = np.abs(scene.channels - smoothed(scene, scene.channels, 1))
    details = [Coarse.of(Scene(finest, finest, scene.valid, scene.spacing), factors).scene.channels]
    levels = [small.channels]
    for octave in range(_TEXTURE_OCTAVES):
        levels.append(smoothed(small, small.channels, 2**octave))
        details.append(np.abs(levels[-1] - levels[-2]))
    features = levels[1:]
    for octave, detail in enumerate(details[:-1]):
        strength = smoothed(small, detail.mean(axis=0, keepdims=True), 2**octave)
        features.append(np.log(strength + 0.1 * strength.mean() + 1e-9))
    described = _standardised(small, np.concatenate(features))
    return coarse, Appearance.from_features(small, described, _TEXTURE_BANDWIDTH, depth=10)


def _standardised(scene: Scene, features: np.ndarray) -> np.ndarray:
    """Scale each feature, in place, by its standard deviation."""
    voxels = sample_voxels(scene.shape, scene.valid)
    for feature in features:
        feature /= max(feature.reshape(-1)[voxels].std(), 1e-3)
    return features

"""Finding a background that was marked with a mere dot.

Nearness and the walk favour long strokes, so a long stroke in an object would take all that lies
beyond it. A label whose look runs unbroken to the image's border counts as painted there.
"""

import numpy as np

from seedcut.image.coarse import Coarse
from seedcut.image.scene import smoothed
from seedcut.priors.appearance import Appearance
from seedcut.priors.coarse_strokes import CoarseStrokes
from seedcut.priors.nearness import joined

# The look must reach this share of the border, and next to none of the other labels' strokes.
_LEAST_OF_BORDER, _MOST_OF_RIVALS = 1 / 3, 0.05
_BLUR = 1.5  # a Gaussian width, in blocks
_CLEAR_LEAD = 0.5  # in nats
_LARGEST_DOT = 0.5  # of the widest label's spread
_OUTSIDE = 1.5  # standard deviations of the widest label's strokes; a ring lies at √2


def with_surround(coarse: Coarse, seeds: CoarseStrokes) -> CoarseStrokes:
    """Paint a dot's label on the part of the border that its look reaches, if that is much."""
    scene = coarse.scene
    border = scene.kept("border", lambda: _border_blocks(coarse))
    if scene.boundaries is not None or not len(border):  # between membranes, looks tell nothing
        return seeds
    appearance = Appearance.denoised(scene)
    looks = appearance.log_densities(seeds.blocks, seeds.numbers, seeds.n_labels)
    seen = np.bincount(appearance.codes.reshape(-1)[border], minlength=looks.shape[1])
    row = int(np.argmax(looks @ seen))
    if not _is_a_dot_outside(seeds, row, scene.shape):
        return seeds

    lead = looks[row] - np.delete(looks, row, axis=0).max(axis=0)
    is_alike = smoothed(scene, np.take(lead, appearance.codes), _BLUR) > _CLEAR_LEAD
    is_own = seeds.numbers == row + 1
    starts = seeds.blocks[is_own & is_alike.reshape(-1)[seeds.blocks]]
    if not len(starts) or is_alike.reshape(-1)[border].mean() < _LEAST_OF_BORDER:
        return seeds
    is_reached = joined(is_alike, starts).reshape(-1)
    rivals = seeds.blocks[~is_own]
    if is_reached[border].mean() < _LEAST_OF_BORDER or is_reached[rivals].mean() > _MOST_OF_RIVALS:
        return seeds
    is_reached[rivals] = False
    return seeds.extended(coarse, border[is_reached[border]], row + 1)


def _is_a_dot_outside(seeds: CoarseStrokes, row: int, shape: tuple[int, ...]) -> bool:
    """Whether a label's strokes are small beside the widest label's, and not ringed by them."""
    widest = seeds.reaches.argmax()
    if seeds.reaches[row] > _LARGEST_DOT * seeds.reaches[widest]:
        return False
    own, wide = (
        np.array(np.unravel_index(seeds.blocks[seeds.numbers == each + 1], shape))
        for each in (row, widest)
    )
    away = own.mean(axis=1) - wide.mean(axis=1)
    covariance = np.cov(wide, bias=True) + np.eye(len(shape))
    return bool(away @ np.linalg.solve(covariance, away) > _OUTSIDE**2)


def _border_blocks(coarse: Coarse) -> np.ndarray:
    """The flat indices of the valid blocks on the image's faces, each once."""
    border, valid = np.unique(coarse.faces), coarse.scene.valid
    return border if valid is None else border[valid.reshape(-1)[border]]

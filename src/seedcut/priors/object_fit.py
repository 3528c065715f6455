"""Following one label's object with its shape model, from round to round."""

import numpy as np
from scipy import ndimage

from seedcut.image.scene import Scene
from seedcut.image.strokes import Strokes
from seedcut.parameters.shape import ShapeParameters
from seedcut.priors.blanks import find_blanks
from seedcut.priors.outline import Outline
from seedcut.priors.regions import Regions
from seedcut.priors.shape_model import Placement, ShapeModel

# The prior stays this far from 0 and 1, which bounds how much of the image it can overrule.
_PRIOR_FLOOR = 0.02
# Background where the shape expects the object may be something in front of it, so it counts
# for less than object where the shape expects none.
_TRUST_IN_BACKGROUND = 0.75
# The last result's share of the outline. The rest is the image's own word, which keeps the
# model from only confirming itself.
_RESULT_SHARE = 0.2
# In units of the object's size, the side of a cube of its volume.
_CLUTTER_RADIUS = 0.16
_CLUTTER_DIFFERENCE = 0.3


class ObjectFit:
    """The shape and pose of one label's object.

    Attributes
    ----------
    blanks : bool ndarray of shape (*shape), or None
        Where the image shows nothing, and the shape alone decides.
    prior : float32 ndarray of shape (*shape)
        The latest pre-image on the image's voxels.
    agreement : float
        Its Dice overlap with what the image shows of the object.
    """

    def __init__(
        self,
        scene: Scene,
        strokes: Strokes,
        number: int,
        model: ShapeModel,
        numbers: np.ndarray,
        parameters: ShapeParameters,
    ) -> None:
        self.number = number
        size = int(np.count_nonzero(numbers == number))
        self.blanks = find_blanks(scene, strokes, number, size) if parameters.mu else None
        self.prior = np.zeros(scene.shape, np.float32)
        self.agreement = 0.0

        self._model, self._parameters = model, parameters
        self._seen = numbers > 0 if self.blanks is None else (numbers > 0) & ~self.blanks
        is_own = strokes.voxel_numbers == number
        self._seeds = strokes.voxels[~is_own], strokes.voxels[is_own]
        # Models know no axes of length 1.
        self._spacing = tuple(np.compress(np.array(scene.shape) > 1, scene.steps))
        self._placement: Placement | None = None

    def update(self, regions: Regions, numbers: np.ndarray) -> np.ndarray:
        """Refit to the last label `numbers`, and return the label's score with the new prior."""
        rival = regions.best_rival(self.number)
        lead = regions.score(self.number)
        lead -= rival
        lead *= self._seen

        inside = 1 / (1 + np.exp(-lead))
        inside *= self._seen
        for value, voxels in enumerate(self._seeds):
            inside.reshape(-1)[voxels] = value
        shown = inside > 0.5
        if shown.any():
            if self._placement is not None:
                inside += np.float32(_RESULT_SHARE) * ((numbers == self.number) - inside)
            self._place(inside)
            expected = (self.prior > 0.5) & self._seen
            overlap, *sizes = map(np.count_nonzero, (shown & expected, shown, expected))
            self.agreement = float(2 * overlap / sum(sizes))

        odds = (self.prior + np.float32(_PRIOR_FLOOR)) / (np.float32(1 + _PRIOR_FLOOR) - self.prior)
        lead += np.float32(self._parameters.mu) * np.log(odds)
        return lead + rival

    def _place(self, inside: np.ndarray) -> None:
        trust = inside * np.float32(1 - _TRUST_IN_BACKGROUND) + np.float32(_TRUST_IN_BACKGROUND)
        trust *= self._seen
        if self._placement is not None:
            # Thin differences from the last fit are the object's own; thick ones are clutter or
            # something in front of it, and must not drag the pose.
            reach = 1 + int(_CLUTTER_RADIUS * self.prior.sum() ** (1 / len(self._spacing)))
            difference = ndimage.uniform_filter((inside - self.prior) * self._seen, 2 * reach + 1)
            trust *= np.exp(-np.square(difference / np.float32(_CLUTTER_DIFFERENCE)))
        outline = Outline(inside.squeeze(), self._spacing, trust.squeeze(), self._seeds)
        self._placement = self._model.place(
            outline, self._placement, mirror=self._parameters.mirror
        )
        self.prior = self._placement.draw(outline.inside.shape, self._spacing).reshape(inside.shape)

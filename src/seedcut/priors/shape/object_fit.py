"""Following one label's object with its shape model, from round to round."""

import numpy as np

from seedcut.image.scene import Scene
from seedcut.image.strokes import Strokes
from seedcut.parameters.shape import ShapeParameters
from seedcut.priors.regions import Regions
from seedcut.priors.shape.blanks import find_blanks
from seedcut.priors.shape.edge_pull import edge_pull
from seedcut.priors.shape.model import Placement, ShapeModel
from seedcut.priors.shape.outline import Outline
from seedcut.priors.shape.trust import trust_in
from seedcut.priors.shape.window import Window

# The prior stays this far from 0 and 1, which bounds how much of the image it can overrule.
_PRIOR_FLOOR = 0.02
# Unlike training shapes leave up to this much of themselves in a pre-image.
_HAZE = 0.04
# The last result's share of the outline. The rest is the image's own word, which keeps the
# model from only confirming itself.
_RESULT_SHARE = 0.1


class ObjectFit:
    """The shape and pose of the object of label `number`, which starts as in `numbers`.

    Attributes
    ----------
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
        size = int(np.count_nonzero(numbers == number))
        self.number = number
        blanks = find_blanks(scene, strokes, number, size) if parameters.mu else None
        self.prior = np.zeros(scene.shape, np.float32)
        self.agreement = 0.0

        self._model, self._parameters = model, parameters
        self._placement: Placement | None = None
        # Where the image shows nothing, the shape alone decides.
        self._seen = numbers > 0 if blanks is None else (numbers > 0) & ~blanks
        self._blanks = blanks
        # Models know no axes of length 1.
        is_long = np.array(scene.shape) > 1
        self._channels = scene.channels.reshape(-1, *np.compress(is_long, scene.shape))
        self._steps = np.compress(is_long, scene.steps)
        places = np.unravel_index(strokes.voxels, self._channels.shape[1:])
        self._seeds = np.stack(places, axis=1) * self._steps
        self._is_own_seed = strokes.voxel_numbers == number

    def is_shown(self, voxels: np.ndarray) -> np.ndarray:
        """Tell which flat `voxels` lie in no blank."""
        return np.ones(len(voxels), bool) if self._blanks is None else ~self._blanks.take(voxels)

    def update(self, regions: Regions, numbers: np.ndarray) -> np.ndarray:
        """Refit to the last label `numbers`, and return the label's score with the new prior."""
        rival = regions.best_rival(self.number)
        lead = regions.score(self.number)
        lead -= rival
        lead *= self._seen
        last = (numbers == self.number).squeeze()
        if last.any():
            self._follow(lead.squeeze(), last)

        odds = self.prior + np.float32(_PRIOR_FLOOR)
        odds /= np.float32(1 + 2 * _PRIOR_FLOOR) - odds
        lead += np.float32(self._parameters.mu) * np.log(odds, out=odds)
        return np.add(lead, rival, out=lead)

    def _follow(self, lead: np.ndarray, last: np.ndarray) -> None:
        """Move the prior to the object, and its `lead` over its rivals, in place, to the edges."""
        prior = self.prior.squeeze()
        window = Window.around(last | (prior > 0.5), self._steps)
        seen, expected = window.take(self._seen.squeeze()) > 0.5, window.take(prior)
        if self._parameters.mu:
            channels, size = window.take(self._channels), window.size / window.steps
            pull = edge_pull(channels, size, window.take(lead), expected, seen)
            lead[window.box] += window.spread(pull)

        inside = seen / (1 + np.exp(-window.take(lead)))
        inside += np.float32(_RESULT_SHARE) * (window.take(last) - inside)
        shown = inside > 0.5
        if not shown.any():
            return
        own_seeds = self._seeds[self._is_own_seed] - window.origin
        expected = self._place(window, inside, trust_in(window, inside, seen, expected, own_seeds))
        prior[...] = 0
        prior[window.box] = window.spread(expected)
        covered = (expected > 0.5) & seen
        self.agreement = float(2 * (shown & covered).sum() / (shown.sum() + covered.sum()))

    def _place(self, window: Window, inside: np.ndarray, trust: np.ndarray) -> np.ndarray:
        """Fit the model to an outline in a window, and return its shape there."""
        seeds, steps = self._seeds - window.origin, tuple(window.steps)
        is_near = (np.abs(seeds / steps / inside.shape - 0.5) < 0.5).all(axis=1)
        known = seeds[is_near & ~self._is_own_seed], seeds[self._is_own_seed]
        found = self._model.place(
            Outline(inside, steps, trust, known),
            self._placement and self._placement.seen_from(window.origin),
            mirror=self._parameters.mirror,
        )
        self._placement = found.seen_from(-window.origin)
        return np.clip((found.draw(inside.shape, steps) - _HAZE) / (1 - 2 * _HAZE), 0, 1)

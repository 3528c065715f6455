"""Following one label's object with its shape model, from round to round."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from seedcut.image.scene import Scene
from seedcut.image.strokes import Strokes
from seedcut.parameters.shape import ShapeParameters
from seedcut.priors.blanks import find_blanks
from seedcut.priors.edge_pull import edge_pull
from seedcut.priors.outline import Outline, bounding_box, widened
from seedcut.priors.pose import homogeneous
from seedcut.priors.regions import Regions
from seedcut.priors.shape_model import Placement, ShapeModel

# The prior stays this far from 0 and 1, which bounds how much of the image it can overrule.
_PRIOR_FLOOR = 0.02
# The last result's share of the outline. The rest is the image's own word, which keeps the
# model from only confirming itself.
_RESULT_SHARE = 0.1
# Pose and shape are fitted in a window this many object extents round the object, thinned until
# the object has about as many voxels as a model has cells.
_WINDOW_MARGIN = 1.0
_OBJECT_VOXELS = 8_000

# How much a voxel counts towards the fit; see `_trust`. Radii are shares of the object's size.
_TRUST_IN_BACKGROUND = 0.75
_TRUST_OFF_EDGES = 0.4
_EDGE_RADIUS = 0.08
_CLUTTER_RADIUS = 0.16
_CLUTTER_DIFFERENCE = 0.3


class ObjectFit:
    """The shape and pose of the object of label `number`, which starts as in `numbers`.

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
        first = numbers == number
        size = int(np.count_nonzero(first))
        self.number = number
        self.blanks = find_blanks(scene, strokes, number, size) if parameters.mu else None
        self.prior = np.zeros(scene.shape, np.float32)
        self.agreement = 0.0

        self._model, self._parameters = model, parameters
        self._placement: Placement | None = None
        self._seen = numbers > 0 if self.blanks is None else (numbers > 0) & ~self.blanks
        self._is_long = np.array(scene.shape) > 1  # models know no axes of length 1
        self._steps = np.array(scene.steps)[self._is_long]
        self._size = (size * self._steps.prod()) ** (1 / model.ndim)

        box = widened(bounding_box(first if size else numbers >= 0), scene.shape, _WINDOW_MARGIN)
        box = tuple(side for side, is_long in zip(box, self._is_long, strict=True) if is_long)
        strides = np.maximum(self._size / _OBJECT_VOXELS ** (1 / model.ndim) // self._steps, 1)
        self._window = tuple(
            slice(side.start, side.stop, int(n)) for side, n in zip(box, strides, strict=True)
        )
        self._window_steps = self._steps * strides
        self._channels = np.stack([self._in_window(channel) for channel in scene.channels])
        self._origin = self._steps * [side.start for side in box]

        places = np.stack(np.unravel_index(strokes.voxels, scene.shape), axis=1)[:, self._is_long]
        is_near = np.all(
            [(s.start <= p) & (p < s.stop) for s, p in zip(box, places.T, strict=True)], axis=0
        )
        places, is_own = places * self._steps - self._origin, strokes.voxel_numbers == number
        self._seeds = places[is_near & ~is_own], places[is_own]

    def update(self, regions: Regions, numbers: np.ndarray) -> np.ndarray:
        """Refit to the last label `numbers`, and return the label's score with the new prior."""
        rival = regions.best_rival(self.number)
        lead = regions.score(self.number)
        lead -= rival
        lead *= self._seen
        if self._parameters.mu:
            self._pull_to_edges(lead)
        self._place(*(self._in_window(each) for each in (lead, self._seen, numbers)))

        odds = (self.prior + np.float32(_PRIOR_FLOOR)) / (np.float32(1 + _PRIOR_FLOOR) - self.prior)
        lead += np.float32(self._parameters.mu) * np.log(odds)
        return lead + rival

    def _in_window(self, values: np.ndarray) -> np.ndarray:
        return values.squeeze()[self._window]

    def _pull_to_edges(self, lead: np.ndarray) -> None:
        """Shift the lead, in place, so that the boundary moves to edges that face as it does."""
        windowed = (self._in_window(each) for each in (lead, self.prior, self._seen))
        pull = edge_pull(self._channels, self._size / self._window_steps, *windowed)
        for axis, side in enumerate(self._window):
            nearest = (np.arange(side.stop - side.start) + side.step // 2) // side.step
            pull = pull.take(nearest, axis, mode="clip")
        lead.squeeze()[tuple(slice(side.start, side.stop) for side in self._window)] += pull

    def _place(self, lead: np.ndarray, seen: np.ndarray, numbers: np.ndarray) -> None:
        """Fit the model to the label's `lead` over its rivals, and draw the prior."""
        inside = seen / (1 + np.exp(-lead))
        if self._placement is not None:
            inside += np.float32(_RESULT_SHARE) * ((numbers == self.number) - inside)
        shown = inside > 0.5
        if not shown.any():
            return
        outline = Outline(inside, tuple(self._window_steps), self._trust(inside, seen), self._seeds)
        found = self._model.place(outline, self._placement, mirror=self._parameters.mirror)
        self._placement = found

        to_window = homogeneous(np.eye(inside.ndim), -self._origin)
        in_image = replace(found, pose=found.pose @ to_window)
        drawn = in_image.draw(self.prior.squeeze().shape, tuple(self._steps))
        self.prior = drawn.reshape(self.prior.shape)
        expected = (self._in_window(self.prior) > 0.5) & seen
        self.agreement = float(2 * (shown & expected).sum() / (shown.sum() + expected.sum()))

    def _trust(self, inside: np.ndarray, seen: np.ndarray) -> np.ndarray:
        """Weigh each voxel so that what hides or touches the object does not drag the fit."""
        # Background where the object should be may only be in front of it.
        trust = seen * (_TRUST_IN_BACKGROUND + (1 - _TRUST_IN_BACKGROUND) * inside)
        # An outline that runs along an edge is better evidence than one through an even area.
        on_edge = np.minimum(1, 3 * np.abs(inside - self._local_mean(inside, _EDGE_RADIUS)))
        trust *= _TRUST_OFF_EDGES + (1 - _TRUST_OFF_EDGES) * on_edge
        if self._placement is not None:
            # Thin differences from the last fit are the object's own; thick ones are not.
            difference = seen * (inside - self._in_window(self.prior))
            trust *= np.exp(
                -np.square(self._local_mean(difference, _CLUTTER_RADIUS) / _CLUTTER_DIFFERENCE)
            )
        return trust

    def _local_mean(self, values: np.ndarray, radius: float) -> np.ndarray:
        reach = (radius * self._size // self._window_steps).astype(int) + 1
        return ndimage.uniform_filter(values, 2 * reach + 1)

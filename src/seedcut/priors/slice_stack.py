"""What the labelled slices of one axis say about the voxels between them."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage, sparse

from seedcut.boxes import Box
from seedcut.image.resample import blur
from seedcut.image.scene import Scene

# Lengths here are in gaps: the usual distance between labelled slices.
# An outline counts as at most this far away, so that an object tapers where it ends.
OUTSIDE = 0.4
_INSIDE = 3.0
_WINDOW = 0.2  # the Gaussian width of "nearby" for a label's brightness
_ROUNDING = 0.15  # an outline's finer detail does not carry over to the next slices
_SERIES = 4  # so many slices show the user's stride
REACH = 1.0  # how far from its outlines a label needs looking at


@dataclass(frozen=True, eq=False)
class SliceStack:
    """The labelled slices of one axis. Arrays here have that axis first.

    Attributes
    ----------
    positions : ndarray of shape (n_slices,)
        Ascending. Includes an assumed empty slice one gap beyond each end, if there is room.
    is_drawn : bool ndarray of shape (n_slices,)
        False for those assumed slices.
    numbers : int32 ndarray of shape (n_slices, ...)
        The label numbers on them.
    gap : float
        In units of the scene's `steps`.
    """

    scene: Scene
    axis: int
    positions: np.ndarray
    is_drawn: np.ndarray
    numbers: np.ndarray
    background: int
    gap: float

    @classmethod
    def of(
        cls, scene: Scene, numbers: np.ndarray, background: int, axis: int, drawn: np.ndarray
    ) -> "SliceStack":
        """Take the slices `drawn` of a volume of label `numbers`."""
        slices = np.moveaxis(numbers, axis, 0)[drawn]
        stride = float(np.median(np.diff(drawn))) if len(drawn) > 1 else 2.0
        if len(drawn) < _SERIES:
            # Too few to tell how far objects go on, so take them to be as deep as they are wide.
            steps = np.delete(scene.steps, axis)
            depth = max(_signed_distance(each != background, steps).max() for each in slices)
            depth = min(1.5 * depth / scene.steps[axis], scene.shape[axis] + 1)
            stride = max(stride, float(depth - np.ptp(drawn)))
        ends = np.array([drawn[0] - round(stride), drawn[-1] + round(stride)])
        positions = np.union1d(drawn, ends[(ends >= 0) & (ends < scene.shape[axis])])
        is_drawn = np.isin(positions, drawn)
        padded = np.full((len(positions), *slices.shape[1:]), background, np.int32)
        padded[is_drawn] = slices
        return cls(scene, axis, positions, is_drawn, padded, background, stride * scene.steps[axis])

    def outlines(self, number: int, box: Box) -> np.ndarray:
        """A label's signed distance, positive inside, on the slices that bear on `box`."""
        used, within = self._slices_for(box)
        is_object = number != self.background
        masks = self.numbers[used][within]
        masks = masks == number if is_object else masks != number
        distances = np.array([_signed_distance(mask, self._plane_steps) for mask in masks])
        clipped = np.clip(distances / self.gap, -OUTSIDE, _INSIDE).astype(np.float32)
        return clipped if is_object else -clipped

    def shape_score(self, number: int, outlines: np.ndarray, box: Box) -> np.ndarray:
        """Interpolate `outlines` over the box. A cubic lets round objects bulge between slices."""
        rounded = blur(outlines, _ROUNDING * self.gap, self._plane_steps)
        score = self._between(rounded, box, cubic=True)
        # Well past the outermost slices a shape is only a guess, which the image may overrule.
        places, drawn = self._places(box), self.positions[self.is_drawn]
        beyond = np.abs(places - places.clip(drawn[0], drawn[-1])) * self.scene.steps[self.axis]
        cap = np.interp(beyond / self.gap, (0, 0.3, 0.6), (_INSIDE, 0.6, 0.08)).astype(np.float32)
        cap = self._along_axis(cap)
        return np.maximum(score, -cap) if number == self.background else np.minimum(score, cap)

    def brightness_score(self, number: int, box: Box) -> np.ndarray:
        """The log density of each voxel's value among the label's nearby labelled voxels."""
        used, within = self._slices_for(box)
        mask = (self.numbers[used][within] == number).astype(np.float32)
        mask[~self.is_drawn[used]] = 0

        def nearby(values: np.ndarray) -> np.ndarray:
            return self._between(blur(values, _WINDOW * self.gap, self._plane_steps), box)

        pseudo = 1e-3  # far from the label, its overall mean and variance take over
        weight = nearby(mask) + pseudo
        score = np.zeros_like(weight)
        for channel in self.scene.channels:
            slices = np.moveaxis(channel, self.axis, 0)[within][self.positions[used]]
            own = slices[mask > 0] if mask.any() else slices
            mean = (nearby(mask * slices) + pseudo * own.mean()) / weight
            square = (nearby(mask * slices**2) + pseudo * np.mean(own**2)) / weight
            variance = np.maximum(square - mean**2, 0) + 0.3 * own.var() + 1e-4
            # Student's t with 3 degrees of freedom.
            score -= (
                2 * np.log1p((channel[box] - mean) ** 2 / (3 * variance)) + np.log(variance) / 2
            )
        return score

    def say(self, box: Box) -> np.ndarray:
        """How much this stack counts against those of other axes, broadcast along the box."""
        places = self._places(box)
        distances = np.abs(places[:, None] - self.positions[self.is_drawn]).min(axis=1)
        weights = (distances * self.scene.steps[self.axis] + 0.5) ** -2.0
        return self._along_axis(weights.astype(np.float32))

    def _places(self, box: Box) -> np.ndarray:
        return np.arange(box[self.axis].start, box[self.axis].stop)

    def _along_axis(self, values: np.ndarray) -> np.ndarray:
        return values.reshape(-1, *[1] * (len(self.scene.shape) - self.axis - 1))

    @property
    def _plane_steps(self) -> list[float]:
        return np.delete(self.scene.steps, self.axis).tolist()  # type: ignore[no-any-return]

    def _slices_for(self, box: Box) -> tuple[slice, Box]:
        """The slices that a cubic needs for the box, and the box within them."""
        first, last = np.searchsorted(self.positions, [box[self.axis].start, box[self.axis].stop])
        within = (slice(None), *box[: self.axis], *box[self.axis + 1 :])
        return slice(max(first - 2, 0), last + 2), within

    def _between(self, values: np.ndarray, box: Box, cubic: bool = False) -> np.ndarray:
        places = self._places(box)
        weights = _interpolation(self.positions[self._slices_for(box)[0]], places, cubic)
        flat = weights @ values.reshape(len(values), -1)
        return np.moveaxis(flat.reshape(-1, *values.shape[1:]), 0, self.axis)


def _signed_distance(mask: np.ndarray, steps: "np.ndarray | list[float]") -> np.ndarray:
    if mask.all() or not mask.any():
        return np.where(mask, np.inf, -np.inf)
    inside, outside = (ndimage.distance_transform_edt(side, steps) for side in (mask, ~mask))
    return np.where(mask, inside - 0.5, 0.5 - outside)


def _interpolation(knots: np.ndarray, places: np.ndarray, cubic: bool) -> sparse.csr_array:
    """The matrix from values at `knots` to values at `places`."""
    from scipy.interpolate import CubicHermiteSpline, make_interp_spline

    unit = np.eye(len(knots))
    beyond = places - places.clip(knots[0], knots[-1])
    places = places - beyond
    if len(knots) == 1:
        weights = np.ones((len(places), 1))
    elif cubic:
        # Objects are rounder than a plain cubic; past the last knot, their trend fades.
        spline = CubicHermiteSpline(knots, unit, np.gradient(1.3 * unit, knots, axis=0))
        weights = spline(places) + 0.55 * beyond[:, None] * spline(places, 1)
    else:
        weights = make_interp_spline(knots, unit, k=1)(places)
    return sparse.csr_array(weights.astype(np.float32))

"""What every method returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np


@dataclass(eq=False)
class Segmentation:
    """The result of a segmentation.

    Attributes
    ----------
    labels : ndarray of shape (*shape)
        The caller's own label ids; 0 outside the mask and where nothing decides.
    label_ids : ndarray of shape (n_labels,)
        The ids, ascending: the order of `probabilities`.
    parameters : dict
        The parameters used. Passing them back as keywords repeats the run.
    shape_prior : ndarray of shape (*shape), or None
        With a shape model: how strongly it expects an object at each voxel, 0 to 1.
    shape_fit : dict of label id to float
        With a shape model: how well each object fits it, 0 to 1.
    stop_reason : str or None
        Why an iterated method stopped.
    blockwise : bool
        Whether the volume was solved coarse to fine, in blocks.
    """

    labels: np.ndarray = field(repr=False)
    label_ids: np.ndarray
    parameters: dict[str, Any]
    # Both maps wait until they are asked for: with hundreds of labels they dwarf the image.
    get_probabilities: Callable[[], np.ndarray] | None = field(default=None, repr=False)
    get_uncertainty: Callable[[], np.ndarray] | None = field(default=None, repr=False)
    shape_prior: np.ndarray | None = field(default=None, repr=False)
    shape_fit: dict[int, float] = field(default_factory=dict)
    stop_reason: str | None = None
    blockwise: bool = False

    def __getstate__(self) -> dict[str, Any]:
        """Work out the waiting maps, since the functions that hold their inputs do not pickle."""
        state = {**vars(self), "get_probabilities": None, "get_uncertainty": None}
        if self.get_probabilities is not None:
            state["probabilities"] = self.probabilities
        return state

    @cached_property
    def probabilities(self) -> np.ndarray:
        """float32, shaped (n_labels, *shape). They sum to 1, or to 0 where the label is 0."""
        if self.get_probabilities is not None:
            return self.get_probabilities()
        return np.stack([self.labels == label for label in self.label_ids]).astype(np.float32)

    @cached_property
    def uncertainty(self) -> np.ndarray:
        """float32: 1 minus the likeliest label's lead over the next; 0 where the label is 0."""
        if self.get_uncertainty is not None:
            return self.get_uncertainty()
        best = np.zeros(self.labels.shape, np.float32)
        second = np.zeros_like(best)
        for probability in self.probabilities:
            np.maximum(second, np.minimum(best, probability), out=second)
            np.maximum(best, probability, out=best)
        return uncertainty_from(best, second)


def uncertainty_from(best: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Turn each voxel's two largest probabilities into its uncertainty."""
    return np.where(best > 0, 1 - (best - second), np.float32(0))

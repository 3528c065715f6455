"""One call of a method: whether it fits in memory, and where its labels go."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from seedcut.errors import InputError
from seedcut.methods.blockwise.volume import Volume, fitting, sliceable
from seedcut.methods.memory import Demand, check_budget, in_words
from seedcut.methods.segmentation import Segmentation
from seedcut.parameters.base import Parameters
from seedcut.priors.given import Priors
from seedcut.priors.intensity_model import IntensityModel
from seedcut.solvers.prior_maps import check_maps_shape

# Counting the labels takes a pass over the seeds, which is spared if even this many would fit.
_MANY_LABELS = 1000


@dataclass(frozen=True, eq=False)
class Job:
    """A method's input, none of it loaded yet, with its memory budget in bytes."""

    volume: Volume
    parameters: Parameters
    priors: Priors | None
    has_shape: bool
    demand: Demand
    budget: int
    out: Any

    @classmethod
    def of(
        cls,
        volume: Volume,
        parameters: Parameters,
        priors: Priors | None,
        shape_model: object,
        max_memory: int | str | None,
        out: Any,
    ) -> Self:
        if priors is not None and not isinstance(priors, IntensityModel):
            volume = replace(volume, priors=_prior_maps(priors, volume.shape))
        if out is not None:
            _check_out(out, volume)
        has_shape = shape_model is not None
        demand = Demand.of(
            volume.shape,
            volume.n_channels,
            parameters,
            has_priors=priors is not None,
            has_shape=has_shape,
            loaded=volume.unloaded_bytes / volume.size,
        )
        return cls(volume, parameters, priors, has_shape, demand, check_budget(max_memory), out)

    def fits(self) -> bool:
        """Whether the volume can be solved in one piece."""
        if self._estimate(_MANY_LABELS) <= self.budget:
            return True
        if self._estimate(2) <= self.budget and self._estimate(self._n_labels()) <= self.budget:
            return True
        if self.has_shape and self.priors is not None:
            raise InputError(
                f"Priors and a shape model together need the volume in one piece, at least "
                f"{in_words(self._estimate(2))}, but the memory budget is {in_words(self.budget)}."
            )
        return False

    def deliver(self, result: Segmentation) -> Segmentation:
        """Write the labels to `out`, if there is one; lazy labels go block by block."""
        if self.out is None:
            return result
        largest = result.label_ids[-1]
        if largest > np.iinfo(self.out.dtype).max:
            raise InputError(
                f"out holds {self.out.dtype}, which is too narrow for label {largest}."
            )
        if isinstance(result.labels, np.ndarray):
            self.out[...] = result.labels
        else:
            result.labels.store(self.out, scheduler="threads")
        result.labels = self.out
        return result

    def _estimate(self, n_labels: int) -> float:
        return self.volume.size * self.demand.whole(n_labels)

    def _n_labels(self) -> int:
        seeds = np.asarray(self.volume.maps.get("seeds", 0))
        known = (
            self.priors.label_ids if isinstance(self.priors, IntensityModel) else self.volume.priors
        )
        return max(len(np.unique(seeds[seeds != 0])), len(known))


def _prior_maps(priors: Any, shape: tuple[int, ...]) -> list[Any]:
    if isinstance(priors, Mapping):
        return [fitting(priors[label], shape, "prior map") for label in sorted(priors)]
    maps = sliceable(priors)
    check_maps_shape(maps.shape, shape)
    if not isinstance(maps, np.ndarray):
        import dask.array

        maps = dask.array.asarray(maps)  # taking a row of a Zarr array would load it
    return [fitting(row, shape, "prior map") for row in maps]


def _check_out(out: Any, volume: Volume) -> None:
    if not hasattr(out, "__setitem__") or not hasattr(out, "dtype"):
        raise InputError(
            f"out must be a writable array, such as a Zarr array, not {type(out).__name__}; "
            "seedcut.io.write_labels streams a result to a path."
        )
    fitting(out, volume.shape, "out array")
    if out.dtype.kind not in "iu":
        raise InputError(f"out must hold integers, not {out.dtype}.")
    if any(array is out for array in volume.arrays):
        raise InputError("out is one of the inputs, which are never written to.")

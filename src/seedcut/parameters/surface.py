"""The parameters of a segmentation on a mesh."""

from typing import Any, Literal

from pydantic import Field

from seedcut.parameters.base import Parameters
from seedcut.parameters.cut import CutParameters
from seedcut.parameters.walk import WalkParameters

_SHARED: dict[str, Any] = WalkParameters.model_fields | CutParameters.model_fields


class SurfaceParameters(Parameters):
    """Keywords of `seedcut.segment_surface`."""

    method: Literal["walk", "cut"] = Field(
        default="walk",
        description="'walk' is the random walker; 'cut' shortens its outline by a minimum cut.",
    )
    creases: float = Field(
        default=2.0,
        ge=0,
        le=1e12,
        description="How strongly creases attract the boundary; 0 ignores the surface's shape.",
    )
    edges: Literal["step"] = Field(
        default="step", description="On a mesh, a step in the values bounds an object."
    )
    find: Literal["marked", "similar"] = _SHARED["find"]
    gamma: float | None = _SHARED["gamma"]
    lam: float = _SHARED["lam"]

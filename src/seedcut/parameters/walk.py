"""The random walker's parameters."""

from typing import Literal

from pydantic import Field

from seedcut.parameters.shape import ShapeParameters


class WalkParameters(ShapeParameters):
    """Keywords of `seedcut.random_walker`."""

    find: Literal["marked", "similar"] = Field(
        "marked",
        description="'marked' outlines the objects under the strokes; 'similar' also finds "
        "every object that looks like them.",
    )
    formulation: Literal["adaptive", "paper"] = Field(
        "adaptive",
        description="'adaptive' fits weights and priors to the image and the strokes; 'paper' is "
        "Grady's equations 12 to 16, with beta 500, gamma 0.01 and sigma 100 unless you set them.",
    )
    gamma: float | None = Field(
        None,
        ge=0,
        le=1e12,
        description="Weight of the priors against smoothness; 0 is the plain random walker. "
        "Chosen for you if unset.",
    )
    sigma: float = Field(
        100.0,
        gt=0,
        le=1e12,
        description="Width of the intensity kernel on 256 levels (twice its variance), for the "
        "paper's formulation.",
    )

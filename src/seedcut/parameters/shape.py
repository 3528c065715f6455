"""The parameters of the iteration that refits densities and shapes."""

from pydantic import Field

from seedcut.parameters.base import Parameters


class ShapeParameters(Parameters):
    """How a shape model is fitted and how far it is followed."""

    mu: float = Field(
        default=1.5,
        ge=0,
        le=1e6,
        description="Weight of the shape model against the image (the poster's mu); 0 ignores it.",
    )
    mirror: bool = Field(
        default=False, description="Also try the mirror image of the shape model's shapes."
    )
    max_iterations: int = Field(
        default=6,
        ge=1,
        le=1000,
        description="The most rounds of refitting the densities and the shape. The random walker "
        "has rounds only with a shape model.",
    )

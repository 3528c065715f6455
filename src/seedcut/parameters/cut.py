"""The graph cut's parameters."""

from typing import Literal

from pydantic import Field

from seedcut.parameters.shape import ShapeParameters


class CutParameters(ShapeParameters):
    """Keywords of `seedcut.graph_cut`."""

    lam: float = Field(
        default=4.0,
        ge=0,
        le=1e6,
        description="The price of boundary (the poster's lambda): more gives smoother outlines, "
        "but cuts off thin parts.",
    )
    neighbourhood: Literal["face", "full"] = Field(
        default="face",
        description="'face' joins voxels that share a face; 'full' adds the diagonals, which is "
        "slower and gives rounder outlines.",
    )

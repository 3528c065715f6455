"""The parameters that every method shares, and how parameters are checked."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from seedcut.errors import InputError


class Parameters(BaseModel):
    """What both methods read to weigh the image's edges."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    edges: Literal["step", "bright-line", "dark-line"] = Field(
        "step",
        description="What bounds an object: a step in intensity, or a bright or dark line "
        "such as a membrane.",
    )
    beta: float | None = Field(
        None,
        ge=0,
        le=1e12,
        description="How strongly contrast stops a label from spreading. Chosen for you if unset.",
    )

    @classmethod
    def checked(cls, values: Mapping[str, Any]) -> Self:
        """Build from a user's values, or raise an `InputError` that names the wrong one."""
        try:
            return cls.model_validate(dict(values))
        except ValidationError as error:
            first = error.errors()[0]
            name = first["loc"][0]
            if first["type"] == "extra_forbidden":
                known = ", ".join(cls.model_fields)
                raise InputError(f"There is no parameter {name!r}; there are {known}.") from None
            raise InputError(f"{name}={first['input']!r} is not valid: {first['msg']}.") from None

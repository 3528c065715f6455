"""What to segment and how, with arrays that are read only where they are needed."""

from dataclasses import dataclass, field
from typing import Any, Literal

from seedcut import boxes
from seedcut.annotation.picture import Picture
from seedcut.boxes import Box
from seedcut.io.parameter_file import METHOD_PARAMETERS
from seedcut.methods.memory import check_budget, check_room, live_bytes


@dataclass(frozen=True, eq=False)
class Job:
    """Everything about a run but the strokes. The arrays are on the picture's grid.

    Attributes
    ----------
    background : int
        The label that is no object, or 0 if all are objects.
    priors : array or IntensityModel, optional
        One map of where objects are, or one map per label, labels first.
    objects : array, optional
        The accepted objects, which a run leaves alone.
    region : Box, optional
        Nothing outside it is segmented.
    """

    picture: Picture
    method: Literal["walk", "cut"] = "walk"
    parameters: dict[str, Any] = field(default_factory=dict)
    background: int = 1
    mask: Any = None
    boundaries: Any = None
    priors: Any = None
    shape_model: Any = None
    objects: Any = None
    region: Box | None = None

    def limits(self, frame: int) -> Box:
        """Return the most that may be segmented in a frame."""
        box = self.picture.frame_box(frame)
        return box if self.region is None else boxes.overlap(box, self.region)

    def fits(self, box: Box, n_labels: int) -> bool:
        """Whether there is enough free memory to solve a box."""
        return self.bytes_needed(box, n_labels) <= check_budget(None)

    def check_memory(self, box: Box, n_labels: int) -> None:
        """Refuse a box that cannot be solved in memory, before it is read."""
        check_room(
            self.bytes_needed(box, n_labels),
            f"Segmenting {' × '.join(map(str, boxes.shape_of(box)))} voxels at once",
            "draw a smaller region, or use the command line, which works in blocks",
        )

    def bytes_needed(self, box: Box, n_labels: int) -> float:
        return live_bytes(
            boxes.shape_of(box),
            self.picture.n_channels,
            METHOD_PARAMETERS[self.method].checked(self.parameters),
            max(n_labels, 2),
            has_priors=self.priors is not None,
            has_shape=self.shape_model is not None,
        )

    def is_like(self, other: "Job") -> bool:
        """Whether both have equal settings and the very same image, maps and models."""
        return self._settings() == other._settings()

    def _settings(self) -> tuple[Any, ...]:
        picture = self.picture
        held = (*picture.channels, self.boundaries, self.priors, self.shape_model)
        plain = (picture.spacing, picture.time_axis, self.method, self.parameters, self.background)
        return (*map(id, held), *plain)

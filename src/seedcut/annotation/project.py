"""A project file: the strokes, objects and settings for one image, and where that image is."""

import hashlib
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, NonNegativeInt, PositiveInt

from seedcut import boxes
from seedcut.annotation.marks import Marks, labelled_blocks
from seedcut.annotation.objects import OBJECT_DTYPE, StrokeBook
from seedcut.annotation.sparse_array import blank
from seedcut.storage import PathLike, open_archive, save_archive

SUFFIX = ".seedcut"
_KIND, _VERSION = "project", 1


class ImageReference(BaseModel):
    """How to know an image layer again, and the file that it came from, if any."""

    name: str
    fingerprint: str
    path: str | None = None
    reader: str | None = None


class Geometry(BaseModel):
    """napari's keywords that place a layer in the world."""

    scale: list[float]
    translate: list[float]
    rotate: list[list[float]]
    shear: list[float]
    affine: list[list[float]]
    units: list[str]
    axis_labels: list[str]


class Settings(BaseModel):
    """All of a project but its voxels. The first of `images` is the main one."""

    images: list[ImageReference]
    shape: tuple[PositiveInt, ...]
    geometry: Geometry
    time_axis: NonNegativeInt | None
    background: NonNegativeInt
    method: Literal["walk", "cut"]
    parameters: dict[str, Any]


@dataclass(eq=False)
class Project:
    """The work on one image.

    Attributes
    ----------
    strokes : Marks
        Those that are not yet accepted.
    objects : array of the image's shape, or None
    """

    settings: Settings
    strokes: Marks
    objects: Any = None
    book: StrokeBook = field(default_factory=StrokeBook)

    def save(self, path: PathLike) -> None:
        """Write one file, whose size follows the objects and not the image."""
        blocks = [] if self.objects is None else list(labelled_blocks(self.objects))
        header = {
            "settings": self.settings.model_dump(mode="json"),
            "blocks": [boxes.corners(box)[0].tolist() for box, _ in blocks],
            "book": list(self.book.strokes),
        }
        arrays = {f"blocks/{number}": block for number, (_, block) in enumerate(blocks)}
        arrays["strokes"] = _packed(self.strokes)
        for number, strokes in enumerate(self.book.strokes.values()):
            arrays[f"book/{number}"] = _packed(strokes)
        save_archive(path, _KIND, _VERSION, header, arrays)

    @classmethod
    def load(cls, path: PathLike) -> "Project":
        with open_archive(path, _KIND, _VERSION) as (header, arrays):
            settings = Settings.model_validate(header["settings"])
            shape = settings.shape
            ndim = len(shape)
            has_axes = len(settings.geometry.scale) == ndim > (settings.time_axis or 0)
            if not (settings.images and has_axes):
                raise ValueError("its settings do not fit together")
            objects = blank(shape, OBJECT_DTYPE)
            for number, starts in enumerate(header["blocks"]):
                block = arrays[f"blocks/{number}"].astype(OBJECT_DTYPE, casting="safe")
                objects[boxes.box_from(starts, np.add(starts, block.shape))] = block
            book = {
                (int(frame), int(object_id)): _unpacked(arrays[f"book/{number}"], shape)
                for number, (frame, object_id) in enumerate(header["book"])
            }
            return cls(settings, _unpacked(arrays["strokes"], shape), objects, StrokeBook(book))


def fingerprint(image: Any) -> str:
    """Tell images apart by shape and a patch in the middle: a huge one is not read whole."""
    middle = tuple(slice(max(0, size // 2 - 16), size // 2 + 16) for size in image.shape[-3:])
    patch = np.asarray(image[(*(size // 2 for size in image.shape[:-3]), *middle)], "<f8")
    return hashlib.sha256(str(tuple(image.shape)).encode() + patch.tobytes()).hexdigest()[:20]


def _packed(marks: Marks) -> np.ndarray:
    rows = np.vstack([marks.voxels.astype(np.uint64), marks.labels.astype(np.uint64)])
    return rows.astype(np.min_scalar_type(rows.max(initial=0)))


def _unpacked(rows: np.ndarray, shape: tuple[int, ...]) -> Marks:
    if rows.dtype.kind != "u" or rows.ndim != 2 or len(rows) != len(shape) + 1:
        raise ValueError("its strokes are not a list of voxels")
    if (np.array(shape) <= rows[:-1].T).any():
        raise ValueError("its strokes lie outside the image")
    return Marks(rows[:-1].astype(np.int32), rows[-1])

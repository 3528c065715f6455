"""A project file: the strokes, objects and settings for one image, and where that image is."""

import hashlib
import math
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, NonNegativeInt, PositiveInt

from seedcut import boxes
from seedcut.annotation.corrections import Outline
from seedcut.annotation.marks import Marks, labelled_blocks
from seedcut.annotation.objects import OBJECT_DTYPE, StrokeBook
from seedcut.annotation.sparse_array import blank
from seedcut.storage import PathLike, open_archive, save_archive

SUFFIX = ".seedcut"
_KIND, _VERSION = "project", 1

_LARGEST_HASHED_WHOLE = 2**24  # voxels
_PATCHES, _PATCH_SIDE = 31, 256
_STRIDE = 12  # its powers modulo the number of patches scatter them evenly over every axis
_MOST_COLOURS = 4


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
            "outlines": [
                [*key, *(corner.tolist() for corner in boxes.corners(outline.box))]
                for key, outline in self.book.outlines.items()
            ],
        }
        arrays = {f"blocks/{number}": block for number, (_, block) in enumerate(blocks)}
        arrays["strokes"] = _packed(self.strokes)
        for number, strokes in enumerate(self.book.strokes.values()):
            arrays[f"book/{number}"] = _packed(strokes)
        for number, outline in enumerate(self.book.outlines.values()):
            arrays[f"outlines/{number}"] = outline.bits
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
            outlines = {
                (int(frame), int(object_id)): _outline(corners, arrays[f"outlines/{number}"], shape)
                for number, (frame, object_id, *corners) in enumerate(header["outlines"])
            }
            strokes = _unpacked(arrays["strokes"], shape)
            return cls(settings, strokes, objects, StrokeBook(book, outlines))


def fingerprint(image: Any) -> str:
    """Tell images apart by shape and values, whatever kind of array holds them."""
    shape = tuple(map(int, image.shape))
    digest = hashlib.sha256(str(shape).encode())
    is_small = math.prod(shape) <= _LARGEST_HASHED_WHOLE
    for box in [boxes.whole(shape)] if is_small else _scattered_patches(shape):
        digest.update(np.ascontiguousarray(image[box], "<f4").data)
    return digest.hexdigest()[:20]


def _scattered_patches(shape: tuple[int, ...]) -> list[boxes.Box]:
    """Return boxes all over an image. They are flat, since a lazy stack reads whole slices."""
    plane = [axis for axis, size in enumerate(shape) if size > _MOST_COLOURS][-2:]
    sides = np.where(np.less_equal(shape, _MOST_COLOURS), shape, 1)
    sides[plane] = np.minimum(shape, _PATCH_SIDE)[plane]
    places = np.outer(range(_PATCHES), _STRIDE ** np.arange(len(shape))) + _PATCHES // 2
    starts = (shape - sides) * (places % _PATCHES) // (_PATCHES - 1)
    return [boxes.box_from(start, start + sides) for start in starts]


def _outline(corners: list[Any], bits: np.ndarray, shape: tuple[int, ...]) -> Outline:
    box = boxes.box_from(*corners)
    fits = bits.dtype == np.uint8 and bits.shape == (math.ceil(boxes.size_of(box) / 8),)
    if not fits or boxes.overlap(box, boxes.whole(shape)) != box:
        raise ValueError("an outline does not fit its box")
    return Outline(box, bits)


def _packed(marks: Marks) -> np.ndarray:
    rows = np.vstack([marks.voxels.astype(np.uint64), marks.labels.astype(np.uint64)])
    return rows.astype(np.min_scalar_type(rows.max(initial=0)))


def _unpacked(rows: np.ndarray, shape: tuple[int, ...]) -> Marks:
    if rows.dtype.kind != "u" or rows.ndim != 2 or len(rows) != len(shape) + 1:
        raise ValueError("its strokes are not a list of voxels")
    if (np.array(shape) <= rows[:-1].T).any():
        raise ValueError("its strokes lie outside the image")
    return Marks(rows[:-1].astype(np.int32), rows[-1])

"""A project file: the strokes, objects and settings for one image, and where that image is."""

import math
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, NonNegativeInt, PositiveInt

import seedcut
from seedcut import boxes
from seedcut.annotation.corrections import Outline
from seedcut.annotation.marks import Marks, labelled_blocks
from seedcut.annotation.objects import OBJECT_DTYPE, StrokeBook
from seedcut.annotation.sparse_array import blank
from seedcut.errors import InputError
from seedcut.storage import PathLike, open_archive, save_archive

SUFFIX = ".seedcut"
_KIND, _VERSION = "project", 2  # 2 added the guides

_MODEL_CLASSES = {"shape": "ShapeModel", "intensity": "IntensityModel"}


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


class GuideReference(ImageReference):
    """A layer that guides the runs, and where it lay."""

    geometry: Geometry


class Guides(BaseModel):
    """The region, as a start and a stop on each axis, and the layers that guide the runs."""

    region: list[tuple[int, int]] | None = None
    layers: dict[Literal["mask", "boundary map", "prior map"], GuideReference] = {}


class Settings(BaseModel):
    """All of a project but its voxels. The first of `images` is the main one."""

    images: list[ImageReference]
    shape: tuple[PositiveInt, ...]
    geometry: Geometry
    time_axis: NonNegativeInt | None
    background: NonNegativeInt
    method: Literal["walk", "cut"]
    parameters: dict[str, Any]
    guides: Guides | None = None  # format 1 does not say


@dataclass(eq=False)
class Project:
    """The work on one image.

    Attributes
    ----------
    strokes : Marks
        Those that are not yet accepted.
    objects : array of the image's shape, or None
    mask : array of the image's shape, or None
        One that may exist nowhere else. Only where it is not 0 is kept.
    models : dict
        The "shape" model and the "intensity" model, as far as they are in use.
    """

    settings: Settings
    strokes: Marks
    objects: Any = None
    book: StrokeBook = field(default_factory=StrokeBook)
    mask: Any = None
    models: dict[str, Any] = field(default_factory=dict)

    def save(self, path: PathLike) -> None:
        """Write one file, whose size follows the objects and not the image."""
        header: dict[str, Any] = {
            "settings": self.settings.model_dump(mode="json"),
            "book": list(self.book.strokes),
            "outlines": [
                [*key, *(corner.tolist() for corner in boxes.corners(outline.box))]
                for key, outline in self.book.outlines.items()
            ],
        }
        arrays = {f"models/{kind}": _model_file(model) for kind, model in self.models.items()}
        arrays["strokes"] = _packed(self.strokes)
        blocks = () if self.objects is None else labelled_blocks(self.objects)
        header["blocks"] = _put_blocks(arrays, "blocks", blocks)
        if self.mask is not None:
            blocks = ((box, block != 0) for box, block in labelled_blocks(self.mask))
            header["mask"] = _put_blocks(arrays, "mask", blocks)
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
            region = settings.guides and settings.guides.region
            if not (settings.images and has_axes and len(region or shape) == ndim):
                raise ValueError("its settings do not fit together")
            objects = _from_blocks(arrays, "blocks", header["blocks"], shape, OBJECT_DTYPE)
            mask = None
            if "mask" in header:
                mask = _from_blocks(arrays, "mask", header["mask"], shape, np.uint8)
            models = {
                kind: _model_in(arrays[f"models/{kind}"], kind)
                for kind in _MODEL_CLASSES
                if f"models/{kind}" in arrays
            }
            book = {
                (int(frame), int(object_id)): _unpacked(arrays[f"book/{number}"], shape)
                for number, (frame, object_id) in enumerate(header["book"])
            }
            outlines = {
                (int(frame), int(object_id)): _outline(corners, arrays[f"outlines/{number}"], shape)
                for number, (frame, object_id, *corners) in enumerate(header["outlines"])
            }
            strokes = _unpacked(arrays["strokes"], shape)
            return cls(settings, strokes, objects, StrokeBook(book, outlines), mask, models)


def _put_blocks(
    arrays: dict[str, np.ndarray], name: str, blocks: Iterable[tuple[boxes.Box, np.ndarray]]
) -> list[list[int]]:
    """Add the blocks to `arrays`, and return where each starts."""
    starts: list[list[int]] = []
    for box, block in blocks:
        arrays[f"{name}/{len(starts)}"] = block
        starts.append(boxes.corners(box)[0].tolist())
    return starts


def _from_blocks(
    arrays: dict[str, np.ndarray], name: str, starts: list[Any], shape: tuple[int, ...], dtype: Any
) -> Any:
    whole = blank(shape, dtype)
    for number, start in enumerate(starts):
        block = arrays[f"{name}/{number}"].astype(dtype, casting="safe")
        whole[boxes.box_from(start, np.add(start, block.shape))] = block
    return whole


def _model_file(model: Any) -> np.ndarray:
    """A model is kept as the bytes of its own file, and so has a version of its own."""
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder, "model"))
        return np.fromfile(path, np.uint8)


def _model_in(content: np.ndarray, kind: str) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "model")).write_bytes(content.tobytes())
        try:
            return getattr(seedcut, _MODEL_CLASSES[kind]).load(path)
        except InputError as error:
            raise ValueError(str(error).replace(str(path), f"its {kind} model")) from error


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

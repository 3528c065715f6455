"""NRRD and 3D Slicer's .seg.nrrd, through pynrrd. The axes are reversed, to end in z, y, x."""

import io
import itertools
from dataclasses import replace
from pathlib import Path
from typing import Any

import nrrd
import numpy as np

from seedcut.io.decoding import check_fits_memory
from seedcut.io.geometry import CHANNEL, UNNAMED, Geometry, ascii_symbol
from seedcut.io.raster import Raster
from seedcut.label_colours import label_colour

_LPS = "left-posterior-superior"
_SIGNS_TO_LPS = {
    "right-anterior-superior": (-1, -1, 1),
    "left-anterior-superior": (1, -1, 1),
    "ras": (-1, -1, 1),
    "las": (1, -1, 1),
}
_AXIS_OF_KIND = {"domain": UNNAMED, "space": UNNAMED, "???": UNNAMED, "none": UNNAMED, "time": "t"}


def read(path: Path, series: int, as_labels: bool) -> Raster:
    with path.open("rb") as file:
        # Left to itself, pynrrd drops the accents from segments' names.
        header = nrrd.read_header(line.decode(errors="replace") for line in file)
        check_fits_memory(path, header["sizes"], 4)
        data = nrrd.read_data(header, file, str(path), index_order="C")
    is_rgb = any(kind.lower().startswith("rgb") for kind in header.get("kinds", []))
    raster = Raster(data, _geometry(header), is_rgb=is_rgb)
    return _with_segments(raster, header) if "Segment0_ID" in header else raster


def _geometry(header: dict[str, Any]) -> Geometry:
    ndim = header["dimension"]
    kinds = header.get("kinds", ["domain"] * ndim)[::-1]
    axes = [_AXIS_OF_KIND.get(kind.lower(), CHANNEL) for kind in kinds]
    steps = list(header.get("spacings", [None] * ndim))[::-1]
    units = list(header.get("units", [None] * ndim))[::-1]
    vectors = np.asarray(header.get("space directions", np.full((ndim, 1), np.nan)))[::-1]
    placed = np.flatnonzero(np.isfinite(vectors).all(axis=1))
    spatial = placed.tolist() or [i for i, axis in enumerate(axes) if axis == UNNAMED]
    if len(spatial) <= 3 and (len(placed) or "kinds" in header):
        for position, name in zip(spatial[::-1], "xyz", strict=False):
            axes[position] = name
    if not len(placed):
        return Geometry.of("".join(axes), steps, units)
    signs = np.ones(vectors.shape[1])
    signs[:3] = _SIGNS_TO_LPS.get(header.get("space", "").lower().removesuffix("-time"), 1)
    # A slice of a volume has more world axes than its own: keep the ones that it spans most.
    world = np.sort(np.argsort(-np.abs(vectors[placed]).sum(axis=0))[: len(placed)])[::-1]
    direction, origin = np.eye(ndim), np.zeros(ndim)
    lengths = np.linalg.norm(vectors[placed], axis=1)
    direction[np.ix_(placed, placed)] = (vectors[placed] * signs)[:, world].T / lengths
    origin[placed] = (header.get("space origin", 0.0) * signs)[world]
    space_units = header.get("space units", [None] * vectors.shape[1])
    for position, length, world_axis in zip(placed.tolist(), lengths, world, strict=True):
        steps[position], units[position] = length, space_units[world_axis]
    place = origin.tolist() if "space origin" in header else None
    return Geometry.of("".join(axes), steps, units, place, direction)


def _with_segments(raster: Raster, header: dict[str, Any]) -> Raster:
    """Give each segment an id of its own: every layer of the file counts from 1."""
    layers = raster.data[np.newaxis]
    if raster.channel_axis is not None:
        layers = np.moveaxis(raster.data, raster.channel_axis, 0)
    count = next(i for i in itertools.count() if f"Segment{i}_ID" not in header)
    values = [int(header.get(f"Segment{i}_LabelValue", 1)) for i in range(count)]
    spare_ids = itertools.count(max(*values, int(layers.max())) + 1)
    labels = layers.astype(np.min_scalar_type(max(*values, int(layers.max())) + count))
    names, colours = {}, {}
    for i, value in enumerate(values):
        label = value
        if label in names:
            label = next(spare_ids)
            layer = int(header.get(f"Segment{i}_Layer", i))  # old files have a layer per segment
            labels[layer][layers[layer] == value] = label
        names[label] = header.get(f"Segment{i}_Name", str(label))
        if f"Segment{i}_Color" in header:
            red, green, blue = map(float, header[f"Segment{i}_Color"].split())
            colours[label] = (red, green, blue)
    geometry = raster.grid.with_axis(0, CHANNEL)
    segments = replace(raster, data=labels, geometry=geometry, names=names, colours=colours)
    return replace(segments, is_labels=True).squeezed(CHANNEL)


def write(path: Path, raster: Raster) -> None:
    is_segmentation = raster.is_labels and path.name.lower().endswith(".seg.nrrd")
    if is_segmentation and "z" not in raster.axes:  # Slicer knows only volumes
        geometry = raster.geometry.with_axis(0, "z")
        raster = replace(raster, data=raster.data[np.newaxis], geometry=geometry)
    raster = raster.arranged("tzyxc")
    data, file_axes = np.asarray(raster.data), raster.axes[::-1]
    space = raster.geometry.with_axes("".join(axis for axis in "xyz" if axis in file_axes))
    affine = space.affine(space.length_unit)
    vectors = np.full((data.ndim, len(space.axes)), np.nan)
    vectors[[file_axes.index(axis) for axis in space.axes]] = affine[:-1, :-1].T
    header: dict[str, Any] = {
        "kinds": [{CHANNEL: "vector", "t": "time"}.get(axis, "domain") for axis in file_axes],
        "space directions": vectors,
    }
    header |= {"space": _LPS} if len(space.axes) == 3 else {"space dimension": len(space.axes)}
    if space.origin is not None:
        header["space origin"] = affine[:-1, -1]
    if space.length_unit:
        header["space units"] = [ascii_symbol(space.length_unit)] * len(space.axes)
    if "t" in file_axes:
        time = raster.geometry.with_axes("t")
        header["spacings"] = [np.nan] * (data.ndim - 1) + [time.scale[0]]
        header["units"] = [""] * (data.ndim - 1) + [ascii_symbol(time.units[0] or "second")]
    content = io.BytesIO()
    stored = data.astype(np.float32) if data.dtype == np.float16 else data
    nrrd.write(content, stored, header, compression_level=1, index_order="C")
    fields, _, body = content.getvalue().partition(b"\n\n")
    # pynrrd writes only ASCII, so the segments' lines are added here.
    segments = _segment_lines(raster, data) if is_segmentation else ""
    path.write_bytes(fields + segments.encode() + b"\n\n" + body)


def _segment_lines(raster: Raster, labels: np.ndarray) -> str:
    extent = " ".join(f"0 {size - 1}" for size in labels.shape[:-4:-1])
    fields = {
        "Segmentation_MasterRepresentation": "Binary labelmap",
        "Segmentation_ContainedRepresentationNames": "Binary labelmap|",
        "Segmentation_ReferenceImageExtentOffset": "0 0 0",
    }
    for i, label in enumerate(np.unique(labels[labels != 0]).tolist()):
        colour = raster.colours.get(label) or label_colour(label)
        fields |= {
            f"Segment{i}_ID": f"Segment_{label}",
            f"Segment{i}_Name": " ".join(raster.names.get(label, f"Segment_{label}").split()),
            f"Segment{i}_LabelValue": str(label),
            f"Segment{i}_Layer": "0",
            f"Segment{i}_Color": " ".join(f"{part:.6g}" for part in colour),
            f"Segment{i}_Extent": extent,
        }
    return "".join(f"\n{key}:={value}" for key, value in fields.items())

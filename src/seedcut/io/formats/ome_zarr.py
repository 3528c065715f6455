"""OME-Zarr 0.4 (Zarr 2) and 0.5 (Zarr 3), through zarr and the metadata models of yaozarrs."""

from pathlib import Path
from typing import Any

import numpy as np
import zarr
from yaozarrs import v05

from seedcut.errors import InputError
from seedcut.io.decoding import MOST_PARTS, lazy_array
from seedcut.io.geometry import CHANNEL, UNNAMED, Geometry
from seedcut.io.raster import Raster

_TYPE_OF_AXIS = {"t": "time", CHANNEL: "channel"}
_AXIS_OF_TYPE = {kind: axis for axis, kind in _TYPE_OF_AXIS.items()}
_CHUNK_LENGTH = {1: 2**18, 2: 1024, 3: 128}
# Coarser levels are added until no axis is longer than this.
_LONGEST_TOP_LEVEL = 1024


def _ome(group: Any) -> dict[str, Any]:
    attributes = dict(group.attrs)
    return attributes.get("ome", attributes)


def _images(path: Path) -> dict[str, Any]:
    """Find the images in a store: itself, or else the numbered ones of a converted slide."""
    root = zarr.open(path.absolute(), mode="r")  # a cluster's workers start in other folders
    if isinstance(root, zarr.Array) or "multiscales" in _ome(root):
        return {"": root}
    found = {name: group for name, group in root.groups() if "multiscales" in _ome(group)}
    if not found:
        raise InputError(f"{path} holds no OME-Zarr image: name the image's own folder inside it.")
    return dict(sorted(found.items(), key=lambda item: (len(item[0]), item[0])))


def list_series(path: Path) -> list[str]:
    return list(_images(path))


def read(path: Path, series: int, as_labels: bool) -> Raster:
    node = list(_images(path).values())[series]
    if isinstance(node, zarr.Array):
        names = getattr(node.metadata, "dimension_names", None) or [None] * node.ndim
        axes = "".join(n.lower() if n in [*"tczyxTCZYX"] else UNNAMED for n in names)
        return Raster(_lazy(path, node), Geometry.of(axes))
    ome = _ome(node)
    multiscale = v05.Multiscale.model_validate(ome["multiscales"][0])
    data, *levels = [_lazy(path, node[dataset.path]) for dataset in multiscale.datasets]
    channels = ome.get("omero", {}).get("channels", [])
    legend = ome.get("image-label", {})
    raster = Raster(
        data,
        _geometry(multiscale),
        is_labels="image-label" in ome,
        names={
            int(entry["label-value"]): str(entry["name"])
            for entry in legend.get("properties") or []
            if "name" in entry
        },
        colours={
            int(entry["label-value"]): tuple(part / 255 for part in entry["rgba"][:3])
            for entry in legend.get("colors") or []
            if entry.get("rgba")
        },
        channel_names=tuple(str(channel["label"]) for channel in channels if "label" in channel),
        levels=tuple(levels),
    )
    if "seedcut" in node.attrs:
        raster = raster.with_extras(node.attrs["seedcut"])
    # Converters pad every image to five axes. A plane with a place in space keeps its z.
    return raster.squeezed("tc" if raster.geometry.origin else "tcz")


def _lazy(path: Path, array: Any) -> Any:
    if (np.array(array.shape, float) > MOST_PARTS * np.array(array.chunks, float)).any():
        raise ValueError(f"it claims shape {array.shape} in chunks of {array.chunks}")
    return lazy_array(path, array.__getitem__, array.shape, array.dtype, array.chunks)


def _geometry(multiscale: Any) -> Geometry:
    letters = [_AXIS_OF_TYPE.get(axis.type, UNNAMED) for axis in multiscale.axes]
    spatial = [i for i, axis in enumerate(multiscale.axes) if axis.type == "space"]
    names = [multiscale.axes[i].name.lower() for i in spatial]
    are_usual = set(names) == set("zyx"[-len(names) :])
    for position, name in zip(spatial, names if are_usual else "zyx"[-len(names) :], strict=True):
        letters[position] = name
    steps, origin, is_placed = np.ones(len(letters)), np.zeros(len(letters)), False
    finest = multiscale.datasets[0].coordinateTransformations
    for transform in [*finest, *(multiscale.coordinateTransformations or [])]:
        if transform.type == "scale":
            steps, origin = steps * transform.scale, origin * transform.scale
        else:
            origin, is_placed = origin + transform.translation, True
    units = [axis.unit for axis in multiscale.axes]
    place = origin.tolist() if is_placed else None
    return Geometry.of("".join(letters), abs(steps).tolist(), units, place, np.diag(np.sign(steps)))


def write(path: Path, raster: Raster) -> None:
    """Write OME-Zarr 0.5. A lazy array is streamed, and never held whole."""
    import dask.array

    raster = raster.arranged("tc" + raster.axes)
    is_spatial = np.array([axis in "zyx" for axis in raster.axes])
    length = _CHUNK_LENGTH[int(is_spatial.sum())]
    group = zarr.create_group(path)
    level = raster.data
    datasets: list[dict[str, Any]] = []
    geometry, strides = raster.geometry, np.ones(len(raster.axes), int)
    while True:
        chunks = tuple(np.where(is_spatial, np.minimum(level.shape, length), 1).tolist())
        name = str(len(datasets))
        array = group.create_array(
            name,
            shape=level.shape,
            dtype=level.dtype,
            chunks=chunks,
            compressors=zarr.codecs.ZstdCodec(checksum=True),
            dimension_names=[*raster.axes],
        )
        if isinstance(level, np.ndarray):
            array[...] = level
        else:
            # On this machine's threads, since a cluster's workers may not see this disk.
            level.rechunk(chunks).store(array, lock=False, scheduler="threads")
        datasets.append({"path": name, "coordinateTransformations": _transforms(geometry, strides)})
        halved = np.where(is_spatial & (np.array(level.shape) > _LONGEST_TOP_LEVEL), 2, 1)
        if halved.max() == 1:
            break
        # Every second voxel, since a mean of label ids means nothing.
        level = dask.array.from_zarr(array)[tuple(slice(None, None, step) for step in halved)]
        strides = strides * halved
    group.attrs.update({"ome": _metadata(raster, datasets), "seedcut": raster.extras()})


def _transforms(geometry: Geometry, strides: np.ndarray) -> list[dict[str, Any]]:
    scale = {"type": "scale", "scale": (strides * geometry.scale).tolist()}
    if geometry.origin is None:
        return [scale]
    return [scale, {"type": "translation", "translation": list(geometry.origin)}]


def _metadata(raster: Raster, datasets: list[dict[str, Any]]) -> dict[str, Any]:
    axes = [
        {"name": axis, "type": _TYPE_OF_AXIS.get(axis, "space")} | ({"unit": unit} if unit else {})
        for axis, unit in zip(raster.axes, raster.geometry.units, strict=True)
    ]
    multiscale = v05.Multiscale.model_validate({"axes": axes, "datasets": datasets})
    ome: dict[str, Any] = {
        "version": "0.5",
        "multiscales": [multiscale.model_dump(mode="json", exclude_none=True)],
    }
    if raster.is_labels:
        legend = {
            "colors": [
                {"label-value": label, "rgba": [*(round(255 * part) for part in colour), 255]}
                for label, colour in raster.colours.items()
            ],
            "properties": [
                {"label-value": label, "name": name} for label, name in raster.names.items()
            ],
        }
        ome["image-label"] = {key: entries for key, entries in legend.items() if entries}
    return ome

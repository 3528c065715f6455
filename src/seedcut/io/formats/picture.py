"""PNG and JPEG, through Pillow."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from seedcut.errors import InputError
from seedcut.io.geometry import Geometry
from seedcut.io.raster import Colour, Raster
from seedcut.label_colours import label_colour


def read(path: Path, series: int, as_labels: bool) -> Raster:
    with Image.open(path) as opened:
        opened.verify()  # decoding alone skips the checksums
    with Image.open(path) as opened:
        if as_labels and opened.format != "PNG":
            raise InputError(f"{path} is {opened.format}, which blurs label ids: use PNG or TIFF.")
        picture = ImageOps.exif_transpose(opened)
    has_palette = picture.mode == "P"
    if has_palette and as_labels:
        indices = np.array(picture)
        palette = np.reshape(picture.getpalette() or [], (-1, 3)) / 255
        used = [int(i) for i in np.unique(indices) if 0 < i < len(palette)]
        colours: dict[int, Colour] = {index: tuple(palette[index].tolist()) for index in used}
        return Raster(indices, Geometry.of("yx"), is_labels=True, colours=colours)
    if picture.mode in ("P", "CMYK", "LA"):
        picture = picture.convert("L" if picture.mode == "LA" else "RGB")
    data = np.array(picture)
    geometry = Geometry.of("yxc"[: data.ndim])
    return Raster(data, geometry, is_labels=has_palette, is_rgb=data.ndim == 3)


def write(path: Path, raster: Raster) -> None:
    data = np.asarray(raster.squeezed("tcz").arranged("tzyxc").data)
    is_flat = data.ndim == 2 or (raster.is_rgb and data.ndim == 3)
    if not is_flat or data.dtype not in (np.uint8, np.uint16):
        raise InputError(
            f"{path.name} cannot hold {data.dtype} values of shape {data.shape} exactly: "
            "write TIFF, OME-Zarr, NIfTI or NRRD."
        )
    picture = Image.fromarray(data)
    if raster.is_labels and data.dtype == np.uint8:
        colours = [raster.colours.get(label) or label_colour(label) for label in range(256)]
        picture.putpalette([round(255 * part) for colour in colours for part in colour])
    picture.save(path, "PNG")

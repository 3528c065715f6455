"""Reading files as the options say, and passing on what was assumed about them."""

from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from seedcut.cli.console import say
from seedcut.image.scene import check_spacing
from seedcut.io import Geometry, Raster, read_image, read_labels


def open_image(path: Path, options: Namespace) -> Raster:
    image = read_image(
        path, series=options.series, axes=options.axes, channel_axis=options.channel_axis
    )
    return _told(image)


def open_labels(path: Path, options: Namespace, like: Raster | None = None) -> Raster:
    series = getattr(options, "series", None)
    return _told(read_labels(path, like=like, series=series, layer=options.layer))


def spacing_of(raster: Raster, options: Namespace) -> tuple[float, ...]:
    return check_spacing(options.spacing or raster.spacing, len(raster.grid_shape))


def result_grid(image: Raster, options: Namespace) -> Geometry:
    """Results overlay their source, so --spacing goes only where the source states none."""
    grid = image.grid
    if options.spacing and not grid.is_calibrated and not grid.origin:
        return replace(grid, steps=tuple(options.spacing), nifti_header=None)
    return grid


def _told(raster: Raster) -> Raster:
    for note in raster.notes:
        say(f"seedcut: note: {note}")
    return raster

"""One module per file format, each round that format's library.

A module has ``read(path, series, as_labels)`` and ``write(path, raster)``; one whose files can
hold several images also has ``list_series(path)``.
"""

from importlib import import_module
from pathlib import Path
from types import ModuleType

from seedcut.errors import InputError
from seedcut.storage import PathLike

# A suffix comes before any shorter one that it ends with.
_MODULE_OF = {
    ".ome.tif": "tiff",
    ".ome.tiff": "tiff",
    ".tif": "tiff",
    ".tiff": "tiff",
    ".ome.zarr": "ome_zarr",
    ".zarr": "ome_zarr",
    ".nii.gz": "nifti",
    ".nii": "nifti",
    ".seg.nrrd": "nrrd",
    ".nrrd": "nrrd",
    ".png": "picture",
    ".jpg": "picture",
    ".jpeg": "picture",
    ".npy": "npy",
}


def known_suffix(path: PathLike) -> str | None:
    """Return the suffix that decides a file's format, in lower case; None if we know none."""
    name = Path(path).name.lower()
    return next((suffix for suffix in _MODULE_OF if name.endswith(suffix)), None)


def bare_name(path: PathLike) -> str:
    """Return a file's name without its known suffix."""
    name = Path(path).name
    return name[: len(name) - len(known_suffix(path) or "")]


def images_in(folder: Path) -> list[Path]:
    """List a folder's files of known formats in name order, less the hidden ones."""
    files = [one for one in folder.iterdir() if known_suffix(one) and not one.name.startswith(".")]
    if not files:
        raise InputError(f"There are no images in {folder}.")
    return sorted(files)


def format_of(path: PathLike) -> ModuleType:
    """Import the module for this file name, and so that format's library alone."""
    suffix = known_suffix(path)
    if suffix is None:
        raise InputError(f"The name of {path} must end in one of {', '.join(_MODULE_OF)}.")
    return import_module(f"{__name__}.{_MODULE_OF[suffix]}")

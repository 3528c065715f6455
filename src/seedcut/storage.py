"""Writing without losing work, and the versioned archive that models and projects are kept in."""

import json
import math
import os
import shutil
import tempfile
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import psutil

from seedcut.errors import InputError, cause_of

PathLike = str | os.PathLike[str]

_HEADER = "header.json"
_LARGEST_HEADER = 2**26


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a path to write a file or folder to, which becomes `path` only if all goes well.

    The draft has the same name as `path`, since libraries choose the format by it.
    """
    target = Path(path).resolve()
    with _scratch_beside(path) as scratch:
        draft = scratch / target.name
        yield draft
        _move_into_place(draft, target, aside=scratch / f"{target.name}.old")


def check_writable(path: PathLike) -> None:
    """Raise now what `replacing` would raise in a read-only folder, when the work is done."""
    with _scratch_beside(path):
        pass


@contextmanager
def _scratch_beside(path: PathLike) -> Iterator[Path]:
    try:
        scratch = Path(tempfile.mkdtemp(prefix=".seedcut-", dir=Path(path).resolve().parent))
        try:
            yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error


def _move_into_place(draft: Path, target: Path, aside: Path) -> None:
    if draft.is_file():
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
    with suppress(OSError):  # there may be no old file, or no modes on this disk
        shutil.copymode(target, draft)  # so that a private file stays private
    if not (draft.is_dir() and target.is_dir()):
        draft.replace(target)
        return
    target.rename(aside)  # no system replaces a folder in one step
    try:
        draft.rename(target)
    except BaseException:
        aside.rename(target)
        raise


def save_npy(path: Path, array: np.ndarray) -> None:
    """Like `numpy.save`, which does not notice if the disk fills up during its last few bytes."""
    with path.open("wb") as file:
        np.lib.format.write_array(SimpleNamespace(write=file.write), array, allow_pickle=False)


def save_archive(
    path: PathLike,
    kind: str,
    version: int,
    header: Mapping[str, Any],
    arrays: Mapping[str, np.ndarray],
) -> None:
    """Write a zip file of one JSON header and .npy arrays. `kind` reads like "shape model"."""
    with (
        replacing(path) as draft,
        zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        archive.writestr(_HEADER, json.dumps({**header, "kind": kind, "version": version}))
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, version=(1, 0), allow_pickle=False)


@contextmanager
def open_archive(
    path: PathLike, kind: str, version: int
) -> Iterator[tuple[dict[str, Any], dict[str, np.ndarray]]]:
    """Yield the header and arrays of a `kind` archive of at most `version`.

    Build the object inside the block: an error there is reported as a damaged file.
    """
    try:
        with zipfile.ZipFile(path) as archive:
            header = _read_header(archive, path, kind, version)
            members = [member for member in archive.infolist() if member.filename != _HEADER]
            size = sum(member.file_size for member in members)
            if size > psutil.virtual_memory().available:
                raise InputError(f"{path} unpacks to {size / 1e9:.1f} GB, more than is free.")
            arrays = {m.filename.removesuffix(".npy"): _read_array(archive, m) for m in members}
        yield header, arrays
    except (InputError, MemoryError):
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    except Exception as error:  # zip, JSON and NumPy's headers each have exceptions of their own
        raise InputError(
            f"{path} is damaged or is not a seedcut {kind} ({cause_of(error)})."
        ) from error


def _read_header(
    archive: zipfile.ZipFile, path: PathLike, kind: str, version: int
) -> dict[str, Any]:
    with archive.open(_HEADER) as member:
        header: dict[str, Any] = json.loads(member.read(_LARGEST_HEADER))
    if header["kind"] != kind:
        raise InputError(f"{path} holds a seedcut {header['kind']}, not the {kind} needed here.")
    if header["version"] > version:
        raise InputError(
            f"{path} is from a newer seedcut (format {header['version']}; this one reads up to "
            f"{version}): upgrade napari-seedcut."
        )
    return header


def _read_array(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> np.ndarray:
    with archive.open(member) as file:
        # NumPy allocates what the header claims, so hold the claim against the real size first.
        np.lib.format.read_magic(file)
        shape, _, dtype = np.lib.format.read_array_header_1_0(file)
        if math.prod(shape) * dtype.itemsize > member.file_size:
            raise ValueError(f"{member.filename} claims shape {shape}, more than it holds")
        file.seek(0)
        return np.lib.format.read_array(file, allow_pickle=False)

"""NIfTI, through nibabel. The file's axes (x, y, z, t) are reversed, to end in z, y, x."""

import gzip
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from seedcut.io.decoding import check_fits_memory
from seedcut.io.geometry import CHANNEL, UNNAMED, Geometry, unit_ratio
from seedcut.io.raster import Raster

# Between NIfTI's x, y, z (right, front, head) and our z, y, x (head, back, left).
_REVERSE = np.eye(4)[[2, 1, 0, 3]]
_RAS_TO_OURS = _REVERSE @ np.diag([-1.0, -1.0, 1.0, 1.0])

_LENGTH_CODES = {"meter": "meter", "millimeter": "mm", "micrometer": "micron"}
_TIME_CODES = {"second": "sec", "millisecond": "msec", "microsecond": "usec"}
_CHANNELS_INTENT = "channels"
_MOST_CONTRASTS = 4
_LONGEST_NIFTI_1_AXIS = 32767


def _open(path: Path, mode: str) -> Any:
    """Given a name, nibabel would change an ending in mixed case."""
    return (
        gzip.open(path, mode, compresslevel=1) if path.suffix.lower() == ".gz" else path.open(mode)
    )


def read(path: Path, series: int, as_labels: bool) -> Raster:
    with _open(path, "rb") as file:
        is_nifti_2 = nibabel.Nifti2Header.may_contain_header(file.read(540))
        file.seek(0)
        image = (nibabel.Nifti2Image if is_nifti_2 else nibabel.Nifti1Image).from_stream(file)
        header, proxy = image.header, image.dataobj
        is_scaled = (proxy.slope, proxy.inter) != (1, 0)
        check_fits_memory(path, image.shape, 8 if is_scaled else proxy.dtype.itemsize)
        data = np.asarray(proxy).T
        file.seek(0, os.SEEK_END)  # gzip checks its sum only at the very end
    length_unit, time_unit = header.get_xyzt_units()
    if header["sform_code"] or header["qform_code"]:
        affine = _RAS_TO_OURS @ image.affine @ _REVERSE
        geometry = Geometry.from_affine("zyx", affine, [length_unit] * 3)
    else:
        geometry = Geometry.of("zyx", header["pixdim"][3:0:-1], [length_unit] * 3)
    if data.ndim < 3:
        flat = Geometry.of("zyx", geometry.steps, geometry.units)
        geometry = geometry if abs(geometry.direction[0, 0]) > 0.5 else flat
        geometry = geometry.take(range(3 - data.ndim, 3))
    if data.ndim > 3:
        geometry = geometry.with_axis(0, _fourth_axis(header, data.shape[-4]))
        if geometry.axes[0] == "t":
            steps, units = (header["pixdim"][4], *geometry.steps[1:]), geometry.units[1:]
            geometry = Geometry.of(
                "tzyx", steps, (time_unit, *units), geometry.origin, geometry.direction
            )
    for _ in range(4, data.ndim):
        geometry = geometry.with_axis(0, CHANNEL)
    is_rgb = data.dtype.names is not None
    if is_rgb:
        geometry = geometry.with_axis(data.ndim, CHANNEL)
        data = structured_to_unstructured(data)
    geometry = replace(geometry, nifti_header=header)
    is_labels = header.get_intent()[0] == "label"
    return Raster(data, geometry, is_labels, is_rgb=is_rgb).squeezed("tc" + UNNAMED)


def _fourth_axis(header: Any, length: int) -> str:
    """The standard says time, but data sets of MRI contrasts keep their channels there."""
    if header.get_intent()[2] == _CHANNELS_INTENT:
        return CHANNEL
    is_timed = header.get_xyzt_units()[1] in _TIME_CODES.values()
    is_time = header["dim"][0] > 4 or (is_timed and length > _MOST_CONTRASTS)
    return "t" if is_time else UNNAMED


def write(path: Path, raster: Raster) -> None:
    raster = raster.arranged("ctzyx")
    data, geometry = np.asarray(raster.data), raster.geometry
    outer = [axis for axis in raster.axes if axis in "ct"]
    if outer and "z" not in raster.axes:
        data = np.expand_dims(data, len(outer))
    space = geometry.with_axes("zyx")
    unit = space.length_unit
    if unit is not None and unit not in _LENGTH_CODES:
        unit = "millimeter" if unit in ("centimeter", "inch") else "micrometer"
    affine = _RAS_TO_OURS.T @ space.affine(unit) @ _REVERSE
    kind = nibabel.Nifti2Image if max(data.shape) > _LONGEST_NIFTI_1_AXIS else nibabel.Nifti1Image
    stored = np.float32 if data.dtype == np.float16 else data.dtype
    image: Any = kind(data.T, affine, dtype=stored)
    source = geometry.nifti_header
    if source is None:
        image.set_qform(affine, "aligned")
    else:
        image.set_qform(source.get_qform(), int(source["qform_code"]))
        image.set_sform(source.get_sform(), int(source["sform_code"]))
        image.header["pixdim"][1:4] = source["pixdim"][1:4]
    time_code = None
    if "t" in raster.axes:
        time = geometry.with_axes("t")
        time_code = _TIME_CODES.get(time.units[0] or "", "sec")
        is_exact = time.units[0] in (None, *_TIME_CODES)
        seconds = 1.0 if is_exact else unit_ratio(time.units[0], "second")
        image.header["pixdim"][4] = time.scale[0] * seconds
    image.header.set_xyzt_units(_LENGTH_CODES.get(unit or ""), time_code)
    intent_name = _CHANNELS_INTENT if outer == [CHANNEL] else ""
    image.header.set_intent("label" if raster.is_labels else "none", name=intent_name)
    with _open(path, "wb") as file:
        image.to_stream(file)

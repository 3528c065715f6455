"""A damaged file is refused with one sentence, and one that claims too much is refused unread."""

import shutil
from pathlib import Path

import nibabel
import numpy as np
import pytest
import tifffile
import zarr
from PIL import Image

from seedcut import InputError, IntensityModel, ShapeModel, random_walker
from seedcut.annotation.project import Project
from seedcut.io import read_image, read_labels, write_labels

LABELS = np.random.default_rng(0).integers(0, 200, (12, 20, 30), np.uint8)
FEW_LABELS = LABELS % 9  # which compress, so that an altered byte can change their length
TESTS = Path(__file__).parents[1]
ARCHIVES = {
    "annotation/format-1.seedcut": Project.load,
    "annotation/format-2.seedcut": Project.load,
    "methods/intensity-format-1.model": IntensityModel.load,
    "priors/shape/format-1.model": ShapeModel.load,
}


def written(folder, name, labels):
    """Return an image's path, and its file `name`, which may lie inside a Zarr store."""
    path = folder / name.split("/")[0]
    if name == "bare.tif":  # only its chain of pages tells how long the stack is
        tifffile.imwrite(path, labels, metadata=None, compression="zlib")
    elif name == "a.jpg":
        Image.fromarray(labels[0]).save(path)
    else:
        write_labels(path, labels[0] if name == "a.png" else labels)
    return path, folder / name


def with_a_bit_flipped(file, places):
    content = file.read_bytes()
    for place in places:
        altered = bytearray(content)
        altered[place] ^= 1 << place % 8
        file.write_bytes(altered)
        yield


@pytest.mark.parametrize(
    "name",
    [
        *("a.tif", "a.ome.tif", "bare.tif", "a.nii", "a.nii.gz", "a.nrrd", "a.seg.nrrd", "a.png"),
        *("a.jpg", "a.npy", "a.zarr/zarr.json", "a.zarr/0/zarr.json", "a.zarr/0/c/0/0/0"),
    ],
)
def test_a_truncated_image_is_refused(tmp_path, name):
    path, file = written(tmp_path, name, LABELS)
    content = file.read_bytes()
    for share in (0, 0.02, 0.3, 0.6, 0.9):
        file.write_bytes(content[: int(share * len(content))])
        with pytest.raises(InputError, match=f"{path.name} is damaged"):
            np.asarray(read_image(path, axes="yx" if path.suffix in ".png.jpg" else "zyx").data)


@pytest.mark.parametrize("name", ["a.tif", "a.nii.gz", "a.nrrd", "a.png", "a.zarr/0/c/0/0/0"])
def test_altered_bytes_in_a_compressed_image_are_noticed(tmp_path, name):
    path, file = written(tmp_path, name, FEW_LABELS[:1] if name == "a.tif" else FEW_LABELS)
    size = file.stat().st_size
    for _ in with_a_bit_flipped(file, range(size - 100, size - 60)):
        with pytest.raises(InputError, match="is damaged"):
            np.asarray(read_labels(path).data)


@pytest.mark.parametrize("name", ARCHIVES)
def test_a_damaged_model_or_project_is_refused(tmp_path, name):
    path = Path(shutil.copy(TESTS / name, tmp_path))
    content, messages = path.read_bytes(), []
    places = np.random.default_rng(0).permutation(len(content))[:100].tolist()
    for _ in with_a_bit_flipped(path, places):
        try:
            ARCHIVES[name](path)  # a zip file has bytes that mean nothing, such as its dates
        except InputError as error:
            messages.append(str(error))
    assert len(messages) > 50 and all(path.name in one and "\n" not in one for one in messages)
    for share in (0, 0.5, 0.99):
        path.write_bytes(content[: int(share * len(content))])
        with pytest.raises(InputError, match="is damaged"):
            ARCHIVES[name](path)


def huge_nifti(path):
    header = nibabel.Nifti1Header()
    header.set_data_shape((30000,) * 3)
    path.write_bytes(header.binaryblock + bytes(100))


def huge_nrrd(path):
    write_labels(path, LABELS)
    path.write_bytes(path.read_bytes().replace(b"sizes: 30 20 12", b"sizes: 30000 20000 12000"))


def huge_npy(path):
    with path.open("wb") as file:
        header = {"descr": "u1", "shape": (10**5,) * 3, "fortran_order": False}
        np.lib.format.write_array_header_1_0(file, header)


def huge_tiff(path):
    tifffile.imwrite(path, LABELS[0], metadata=None)
    with tifffile.TiffFile(path, mode="r+") as file:
        for tag in ("ImageWidth", "ImageLength"):
            file.pages[0].tags[tag].overwrite(10**5)


def huge_ome_tiff(path):
    write_labels(path, LABELS)
    text = tifffile.tiffcomment(path).replace('SizeZ="12"', 'SizeZ="5000000"')
    tifffile.tiffcomment(path, text.encode())


def huge_zarr(path):
    zarr.create_array(path, shape=(10**7, 10**7), chunks=(1, 1), dtype="u1")


HUGE = {
    "a.nii": (huge_nifti, "more than is free"),
    "a.nrrd": (huge_nrrd, "more than is free"),
    "a.npy": (huge_npy, "damaged"),
    "a.tif": (huge_tiff, "damaged"),
    "a.ome.tif": (huge_ome_tiff, "claims 5,000,000 planes"),
    "a.zarr": (huge_zarr, "claims shape"),
}


@pytest.mark.parametrize("name", HUGE)
def test_a_small_file_that_claims_a_huge_array_is_refused(tmp_path, name):
    write, cause = HUGE[name]
    write(tmp_path / name)
    with pytest.raises(InputError, match=cause):
        read_image(tmp_path / name)


def test_chunks_that_do_not_fit_side_by_side_are_refused(monkeypatch):
    monkeypatch.setattr("seedcut.methods.memory._free_memory", lambda: 15e6)
    image = zarr.create_array({}, shape=(3000, 3000), chunks=(3000, 3000), dtype="u1")
    with pytest.raises(InputError, match="store it in smaller chunks"):
        random_walker(image, image)

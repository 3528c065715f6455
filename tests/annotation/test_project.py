import json
import zipfile
from itertools import product
from pathlib import Path

import dask.array
import numpy as np
import pytest
from blobs import EndlessImage

from seedcut import InputError, boxes
from seedcut.annotation.fingerprint import fingerprint
from seedcut.annotation.marks import Marks
from seedcut.annotation.project import Project
from seedcut.annotation.sparse_array import blank

# Every later release must open these files. Never write them again.
FORMAT_1 = Path(__file__).with_name("format-1.seedcut")


def test_a_project_of_format_1_opens():
    project = Project.load(FORMAT_1)
    settings = project.settings
    assert (settings.shape, settings.method) == ((4, 6, 8), "walk")
    assert settings.parameters == {"find": "similar", "beta": 90.0}
    assert settings.geometry.scale == [2, 0.5, 0.5] and settings.images[0].path == "cells.tif"
    assert settings.images[0].fingerprint == fingerprint(np.arange(192).reshape(4, 6, 8))
    objects = np.zeros((4, 6, 8), np.uint16)
    objects[1:3, 1:4, 2:5] = 300
    np.testing.assert_array_equal(project.objects, objects)
    assert project.strokes == Marks(np.array([[3], [5], [7]]), np.array([301]))
    assert project.book.strokes == {
        (0, 300): Marks(np.array([[1, 1], [2, 5], [3, 0]]), np.array([300, 1]))
    }
    accepted = project.book.outlines[0, 300].mask(boxes.whole(objects.shape))
    np.testing.assert_array_equal(accepted, objects == 300)


def test_a_huge_image_makes_a_small_file(tmp_path):
    project = Project.load(FORMAT_1)
    project.settings.shape = (4096,) * 3
    project.objects = blank(project.settings.shape, np.uint16)
    project.objects[4000:4020, 50:70, 4090:] = 7
    project.save(path := tmp_path / "huge.seedcut")
    assert path.stat().st_size < 20_000
    assert Marks.read(Project.load(path).objects) == Marks.read(project.objects)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda header: header.update(version=3), "newer"),
        (lambda header: header.update(blocks=[[3, 0, 0]]), "damaged"),
        (lambda header: header["settings"].update(time_axis=3), "damaged"),
        (lambda header: header["settings"].update(method="guess"), "damaged"),
    ],
)
def test_newer_and_damaged_files_are_refused(tmp_path, edit, message):
    with zipfile.ZipFile(FORMAT_1) as good, zipfile.ZipFile(tmp_path / "bad", "w") as bad:
        header = json.loads(good.read("header.json"))
        edit(header)
        for name in good.namelist():
            bad.writestr(name, json.dumps(header) if name == "header.json" else good.read(name))
    with pytest.raises(InputError, match=message):
        Project.load(tmp_path / "bad")


def test_the_fingerprint_sees_every_voxel_of_a_small_image():
    image = np.zeros((40, 100, 100), np.uint8)
    before = fingerprint(image)
    image[1, 2, 97] = 1
    assert before != fingerprint(image) == fingerprint(dask.array.from_array(image))


@pytest.mark.parametrize("corner", list(product((500, 1550), repeat=3)))
def test_the_fingerprint_samples_every_part_of_a_huge_image(corner):
    shape = (2048,) * 3
    assert fingerprint(EndlessImage(shape, corner, 500)) != fingerprint(
        EndlessImage(shape, corner, 0)
    )


def test_a_project_of_format_2_opens():
    project = Project.load(FORMAT_1.with_name("format-2.seedcut"))
    guides = project.settings.guides
    assert guides.region == [(0, 4), (1, 5), (2, 8)]
    assert [(role, one.name) for role, one in guides.layers.items()] == [("mask", "tissue")]
    np.testing.assert_array_equal(project.mask, np.indices((4, 6, 8))[2] > 0)
    assert project.models["shape"].n_shapes == 1
    assert project.models["intensity"].label_ids.tolist() == [1, 300]
    assert Project.load(FORMAT_1).settings.guides is None


@pytest.mark.filterwarnings("error")
def test_values_beyond_float32_count_as_infinite_without_a_warning():
    assert fingerprint(np.array([[1e300, -1e300]])) == fingerprint(np.array([[np.inf, -np.inf]]))

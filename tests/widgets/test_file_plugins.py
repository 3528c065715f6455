"""Files to layers and back, through napari's own layer classes."""

import nibabel
import numpy as np
import pytest
import tifffile
from napari.layers import Labels, Layer
from PIL import Image

from seedcut.io import Geometry, read_image, read_labels, write_labels
from seedcut.widgets.file_plugins import get_reader, write_image_layer, write_labels_layer

NOISE = np.random.default_rng(0).integers(0, 999, (5, 6, 7), np.int32)
LABELS = np.zeros(NOISE.shape, np.uint8)
LABELS[1:3, :4, 2:], LABELS[4, 5] = 3, 7


def open_layers(path):
    return [Layer.create(*layer) for layer in get_reader(str(path))(str(path))]


def save(layer, path):
    data, meta, kind = layer.as_layer_data_tuple()
    {"labels": write_labels_layer, "image": write_image_layer}[kind](str(path), data, meta)


def test_a_sagittal_scan_gets_labels_that_overlay_it(tmp_path):
    affine = np.array([[0, 0, -3, 9], [1, 0, 0, -5], [0, 2, 0, 4], [0, 0, 0, 1]], float)
    nibabel.Nifti1Image(NOISE.T, affine).to_filename(tmp_path / "scan.nii.gz")
    (image,) = open_layers(tmp_path / "scan.nii.gz")
    assert (image._type_string, tuple(image.scale)) == ("image", (2, 1, 3))
    painted = Labels(image.data > 500, scale=image.scale, affine=image.affine)
    save(painted, tmp_path / "out.nii.gz")
    source, ours = (
        nibabel.as_closest_canonical(nibabel.load(tmp_path / name))
        for name in ("scan.nii.gz", "out.nii.gz")
    )
    np.testing.assert_allclose(ours.affine, source.affine)
    np.testing.assert_array_equal(ours.get_fdata(), source.get_fdata() > 500)


@pytest.mark.parametrize("suffix", [".tif", ".ome.zarr", ".seg.nrrd"])
def test_labels_keep_geometry_names_and_colours(tmp_path, suffix):
    grid = Geometry.of("zyx", (3, 0.5, 0.25), ["um"] * 3, (1, 2, 3))
    names, colours = {3: "côte", 7: "liver"}, {3: (1.0, 0.0, 0.0), 7: (0.0, 0.0, 1.0)}
    write_labels(tmp_path / f"a{suffix}", LABELS, grid, names=names, colours=colours)
    (layer,) = open_layers(tmp_path / f"a{suffix}")
    assert (tuple(layer.scale), tuple(layer.translate)) == (grid.steps, grid.origin)
    assert (str(layer.units[0]), tuple(layer.get_color(3))) == ("micrometer", (1, 0, 0, 1))
    save(layer, tmp_path / "b.ome.tif")
    back = read_labels(tmp_path / "b.ome.tif")
    np.testing.assert_array_equal(back.data, LABELS)
    np.testing.assert_allclose(back.geometry.affine(), grid.affine())
    assert (back.names, back.colours, back.geometry.units) == (names, colours, grid.units)


def test_series_and_channels_become_layers(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as file:
        for name in ("left", "right"):
            metadata = {"axes": "CYX", "Name": name, "Channel": {"Name": ["dna", "actin"]}}
            file.write(LABELS[:2], metadata=metadata | {"PhysicalSizeY": 2, "PhysicalSizeX": 2})
    layers = open_layers(tmp_path / "a.ome.tif")
    assert [layer.name for layer in layers[1:3]] == ["a left actin", "a right dna"]
    assert {tuple(layer.scale) for layer in layers} == {(2, 2)}


@pytest.mark.parametrize(
    ("name", "data", "kind"),
    [
        ("case_label.npy", LABELS.astype(np.float32), "labels"),
        ("objects.npy", LABELS.astype(np.int32), "labels"),
        ("phantom.npy", LABELS, "image"),
        ("ct.npy", NOISE, "image"),
        ("labelled_cells.npy", NOISE.astype(np.uint16), "image"),
    ],
)
def test_undeclared_labels_are_told_from_images(tmp_path, name, data, kind):
    np.save(tmp_path / name, data)
    assert open_layers(tmp_path / name)[0]._type_string == kind


def test_a_colour_photograph_and_a_pyramid(tmp_path):
    Image.new("RGB", (9, 8), "red").save(tmp_path / "a.png")
    (photograph,) = open_layers(tmp_path / "a.png")
    save(photograph, tmp_path / "a.tif")
    assert read_image(tmp_path / "a.tif").is_rgb
    write_labels(tmp_path / "a.zarr", np.ones((4, 1500), np.uint8))
    (pyramid,) = open_layers(tmp_path / "a.zarr")
    assert pyramid.multiscale
    save(pyramid, tmp_path / "b.npy")
    assert np.load(tmp_path / "b.npy").shape == (4, 1500)


def test_other_files_are_left_to_other_readers():
    assert get_reader("a.czi") is None
    assert get_reader(["a.tif", "b.tif"]) is None

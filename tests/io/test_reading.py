"""Ambiguous and misplaced files."""

import itertools

import nrrd
import numpy as np
import pytest
import SimpleITK as sitk
import tifffile
from PIL import Image

from seedcut import InputError
from seedcut.io import Geometry, Raster, read_image, read_labels, write_labels

LABELS = np.random.default_rng(0).integers(0, 200, (12, 20, 30), np.uint8)
GRID = Geometry.of("zyx", (3.0, 0.5, 0.25), ["mm"] * 3, (10.0, -20.0, 30.0))
IMAGE = Raster(LABELS, GRID)


def as_itk(labels):
    image = sitk.GetImageFromArray(labels)
    image.SetSpacing(GRID.steps[::-1])
    image.SetOrigin(GRID.origin[::-1])
    return image


def test_several_series_need_a_choice(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as file:
        for plane in LABELS[:3]:
            file.write(plane)
    for wrong in (None, 3):
        with pytest.raises(InputError, match=r"3 images.*0 to 2.*--series"):
            read_image(tmp_path / "a.ome.tif", series=wrong)
    np.testing.assert_array_equal(read_image(tmp_path / "a.ome.tif", series=2).data, LABELS[2])


@pytest.mark.parametrize(
    ("shape", "choices"),
    [((3, 9, 9), "cyx or zyx"), ((9, 9, 3), "yxc or zyx"), ((8, 9, 9, 9), "czyx or tzyx")],
)
def test_an_axis_that_could_be_channels_needs_a_name(tmp_path, shape, choices):
    np.save(tmp_path / "a.npy", np.zeros(shape))
    with pytest.raises(InputError, match=f"--axes {choices}"):
        read_image(tmp_path / "a.npy")
    axes = choices.split()[0]
    assert read_image(tmp_path / "a.npy", axes=axes.upper()).channel_axis == axes.index("c")
    assert read_image(tmp_path / "a.npy", channel_axis=axes.index("c")).axes == axes
    with pytest.raises(InputError, match="one letter per axis"):
        read_image(tmp_path / "a.npy", axes="yx")


def test_a_long_unnamed_axis_is_depth_and_the_user_is_told(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", LABELS)
    image = read_image(tmp_path / "a.tif")
    assert image.axes == "zyx"
    assert "--axes" in image.notes[0]


@pytest.mark.parametrize("overlap", [False, True])
def test_slicer_layers_merge_unless_they_overlap(tmp_path, overlap):
    layers = np.zeros((2, 6, 5, 4), np.uint8)
    layers[0, :3] = 1
    layers[1, 2 if overlap else 3 :] = 1
    header = {"kinds": ["list"] + ["domain"] * 3}
    for i, name in enumerate(["ribs", "lung"]):
        header |= {f"Segment{i}_{key}": value for key, value in [("ID", name), ("Name", name)]}
        header |= {f"Segment{i}_Layer": str(i), f"Segment{i}_LabelValue": "1"}
    nrrd.write(str(tmp_path / "a.seg.nrrd"), layers, header)
    if overlap:
        with pytest.raises(InputError, match=r"overlapping.*--layer"):
            read_labels(tmp_path / "a.seg.nrrd")
    labels = read_labels(tmp_path / "a.seg.nrrd", layer=1 if overlap else None)
    assert labels.names == {1: "ribs", 2: "lung"}
    np.testing.assert_array_equal(labels.data.T, 2 * layers[1] + (0 if overlap else layers[0]))


def test_fractional_ids_and_colour_strokes_are_refused(tmp_path):
    np.save(tmp_path / "a.npy", np.full((4, 4), 1.5))
    with pytest.raises(InputError, match=r"a\.npy.*1\.5"):
        read_labels(tmp_path / "a.npy")
    Image.new("RGB", (4, 4), "red").save(tmp_path / "a.png")
    with pytest.raises(InputError, match="holds colours"):
        read_labels(tmp_path / "a.png")


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_flipped_and_permuted_seeds_are_put_back(tmp_path, order):
    flips = np.random.default_rng(order).random(3) < 0.5
    sitk.WriteImage(
        sitk.PermuteAxes(sitk.Flip(as_itk(LABELS), flips.tolist()), order), tmp_path / "a.nii"
    )
    np.testing.assert_array_equal(read_labels(tmp_path / "a.nii", like=IMAGE).data, LABELS)


def test_cropped_seeds_are_placed_by_their_origin(tmp_path):
    sitk.WriteImage(sitk.Flip(as_itk(LABELS)[5:9, 2:, :3], [True] * 3), tmp_path / "a.nrrd")
    wanted = np.zeros_like(LABELS)
    wanted[:3, 2:, 5:9] = LABELS[:3, 2:, 5:9]
    np.testing.assert_array_equal(read_labels(tmp_path / "a.nrrd", like=IMAGE).data, wanted)


@pytest.mark.parametrize(
    ("steps", "origin", "cause"),
    [
        ((3, 0.5, 0.5), GRID.origin, "another grid"),
        ((3, 0.5, 0.5), None, "another grid"),
        (GRID.steps, (11.5, -20, 30), "another grid"),
        (GRID.steps, (310, -20, 30), "outside the image"),
    ],
)
def test_seeds_on_another_grid_are_refused(tmp_path, steps, origin, cause):
    write_labels(tmp_path / "a.nrrd", LABELS, Geometry.of("zyx", steps, GRID.units, origin))
    with pytest.raises(InputError, match=cause):
        read_labels(tmp_path / "a.nrrd", like=IMAGE)


def test_seeds_in_another_unit_or_with_no_geometry_fit(tmp_path):
    microns = Geometry.of("zyx", (3000, 500, 250), ["um"] * 3, (1e4, -2e4, 3e4))
    write_labels(tmp_path / "a.zarr", LABELS, microns)
    tifffile.imwrite(tmp_path / "a.tif", LABELS, imagej=True)  # which calls the slices channels
    for name in ("a.zarr", "a.tif"):
        np.testing.assert_array_equal(read_labels(tmp_path / name, like=IMAGE).data, LABELS)
    np.save(tmp_path / "a.npy", LABELS.T)
    with pytest.raises(InputError, match="has shape"):
        read_labels(tmp_path / "a.npy", like=IMAGE)


def test_missing_files_unknown_endings_and_pickles(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{}]))
    for name, cause in [("b.tif", "no file"), ("a.czi", "must end in"), ("a.npy", "Python obj")]:
        with pytest.raises(InputError, match=cause):
            read_image(tmp_path / name)

"""Each format against other libraries: they write what we read, and read what we write."""

import nibabel
import nrrd
import numpy as np
import pytest
import SimpleITK as sitk
import tifffile
import zarr
from ome_zarr.io import parse_url
from ome_zarr.reader import Reader
from PIL import Image
from scipy.spatial.transform import Rotation

from seedcut import InputError
from seedcut.io import (
    Geometry,
    Raster,
    read_image,
    read_labels,
    write_image,
    write_labels,
    write_probabilities,
)

LABELS = np.random.default_rng(0).choice(np.array([0, 3, 7], np.uint8), (5, 6, 7))
TURN = Rotation.from_euler("xyz", [10, 20, 200], degrees=True).as_matrix() * [1, 1, -1]
OBLIQUE = Geometry.of("zyx", (3.0, 0.5, 0.25), ["um"] * 3, (10.0, -20.0, 30.5), TURN)
PLACING = [".tif", ".ome.tiff", ".ome.zarr", ".nii", ".nii.gz", ".nrrd", ".seg.nrrd"]


def itk_source(path):
    image = sitk.GetImageFromArray(LABELS.astype(np.int16))
    image.SetSpacing((0.25, 0.5, 3.0))
    image.SetOrigin((30.5, -20.0, 10.0))
    image.SetDirection(TURN[::-1, ::-1].ravel().tolist())
    sitk.WriteImage(image, path)
    return image


@pytest.mark.parametrize("suffix", [*PLACING, ".NII.GZ", ".TIF", ".OME.ZARR", ".Nii", ".NRRD"])
def test_geometry_survives_a_round_trip(tmp_path, suffix):
    path = tmp_path / f"noyaux été 1.5{suffix}"
    write_labels(path, LABELS, OBLIQUE)
    back = read_labels(path)
    assert [entry.name for entry in tmp_path.iterdir()] == [path.name]
    np.testing.assert_array_equal(back.data, LABELS)
    np.testing.assert_allclose(back.geometry.affine(), OBLIQUE.affine(), atol=1e-5)
    assert (back.axes, back.geometry.units) == ("zyx", ("micrometer",) * 3)


@pytest.mark.parametrize("source", [".nii.gz", ".nrrd"])
@pytest.mark.parametrize("target", [".nii.gz", ".nrrd", ".seg.nrrd"])
def test_itk_finds_our_labels_on_its_image(tmp_path, source, target):
    original = itk_source(tmp_path / f"in{source}")
    image = read_image(tmp_path / f"in{source}")
    np.testing.assert_allclose(image.geometry.affine(), OBLIQUE.affine(), atol=1e-5)
    write_labels(tmp_path / f"out{target}", LABELS, image)
    ours = sitk.ReadImage(tmp_path / f"out{target}")
    np.testing.assert_array_equal(sitk.GetArrayFromImage(ours), LABELS)
    for corner in [(0, 0, 0), (6, 0, 0), (0, 5, 0), (0, 0, 4)]:
        wanted = original.TransformIndexToPhysicalPoint(corner)
        assert ours.TransformIndexToPhysicalPoint(corner) == pytest.approx(wanted, abs=1e-4)


@pytest.mark.parametrize("suffix", PLACING)
@pytest.mark.parametrize("axes", ["yx", "zyx", "tyx", "tzyx"])
def test_probabilities_come_back_as_channels(tmp_path, suffix, axes):
    steps = {"t": 2.0, "z": 3.0, "y": 0.5, "x": 0.25}
    grid = Geometry.of(axes, [steps[a] for a in axes], ["s" if a == "t" else "mm" for a in axes])
    maps = np.random.default_rng(1).random((3, *range(5, 5 + len(axes))), np.float32)
    write_probabilities(tmp_path / f"p{suffix}", maps, grid, label_ids=[1, 3, 7])
    back = read_image(tmp_path / f"p{suffix}").squeezed("z").arranged("c" + axes)
    np.testing.assert_array_equal(back.data, maps)
    assert back.grid.steps == pytest.approx(grid.steps)
    assert back.grid.units == grid.units


@pytest.mark.parametrize("suffix", [".tif", ".ome.tif", ".zarr", ".nii", ".nrrd", ".npy"])
def test_large_ids_are_kept(tmp_path, suffix):
    labels = LABELS.astype(np.int64) * 100_000
    write_labels(tmp_path / f"a{suffix}", labels)
    back = read_labels(tmp_path / f"a{suffix}")
    np.testing.assert_array_equal(back.data, labels)
    assert back.spacing == (1, 1, 1)


@pytest.mark.parametrize("suffix", [".tif", ".ome.tif", ".zarr", ".seg.nrrd"])
def test_names_and_colours_stay_as_typed(tmp_path, suffix):
    names = {3: 'côte "gauche" <&> a:=b', 7: "肝臓"}
    colours = {3: (1.0, 0.2, 0.0), 7: (0.0, 0.4, 1.0)}
    write_labels(tmp_path / f"a{suffix}", LABELS, OBLIQUE, names=names, colours=colours)
    back = read_labels(tmp_path / f"a{suffix}")
    assert (back.names, back.colours) == (names, colours)


def test_a_line_break_in_a_name_adds_no_nrrd_field(tmp_path):
    write_labels(tmp_path / "a.seg.nrrd", LABELS, names={3: "a\n\ndata file: b"})
    assert nrrd.read(str(tmp_path / "a.seg.nrrd"))[1]["Segment0_Name"] == "a data file: b"


def test_nifti_keeps_both_forms_and_their_codes(tmp_path):
    source = nibabel.Nifti1Image(LABELS.T.astype(np.float32), None)
    source.set_qform(np.diag([-1.0, 2.0, 3.0, 1.0]), "scanner")
    source.set_sform([[0, 2, 0, 5], [1, 0.1, 0, 6], [0, 0, 3, 7], [0, 0, 0, 1]], "mni")
    source.to_filename(tmp_path / "in.nii")
    labels = read_labels(tmp_path / "in.nii")
    assert labels.data.dtype == np.uint8
    write_labels(tmp_path / "out.nii", labels.data, labels)
    ours = nibabel.load(tmp_path / "out.nii")
    np.testing.assert_array_equal(ours.get_fdata(), LABELS.T)
    np.testing.assert_allclose(ours.get_qform(), source.get_qform())
    np.testing.assert_allclose(ours.affine, source.affine)
    assert (ours.header["qform_code"], ours.header["sform_code"]) == (1, 4)


def test_nifti_values_are_rescaled(tmp_path):
    values = np.linspace(-1000.5, 3000, 210).reshape(7, 6, 5)
    nibabel.Nifti1Image(values, np.eye(4), dtype=np.int16).to_filename(tmp_path / "a.nii.gz")
    np.testing.assert_allclose(read_image(tmp_path / "a.nii.gz").data, values.T, atol=0.1)


def test_nanometres_become_a_unit_that_nifti_has(tmp_path):
    write_labels(tmp_path / "a.nii", LABELS, Geometry.of("zyx", (50, 4, 4), ["nm"] * 3))
    header = nibabel.load(tmp_path / "a.nii").header
    assert header.get_zooms() == pytest.approx((0.004, 0.004, 0.05))
    assert header.get_xyzt_units()[0] == "micron"


def test_nrrd_in_ras_is_the_same_place_as_in_lps(tmp_path):
    header = {"space": "right-anterior-superior", "space directions": np.diag([1.0, 2.0, 3.0])}
    nrrd.write(str(tmp_path / "a.nrrd"), LABELS.T, header | {"space origin": [4.0, 5.0, 6.0]})
    place = read_image(tmp_path / "a.nrrd").geometry.affine() @ [1, 1, 1, 1]
    wanted = sitk.ReadImage(tmp_path / "a.nrrd").TransformIndexToPhysicalPoint((1, 1, 1))
    assert tuple(place[2::-1]) == wanted


def test_imagej_calibration(tmp_path):
    metadata = {"axes": "ZCYX", "spacing": 3.0, "unit": "\\u00B5m"}
    stack = np.stack([LABELS, LABELS], axis=1)
    tifffile.imwrite(tmp_path / "a.tif", stack, imagej=True, resolution=(4, 2), metadata=metadata)
    image = read_image(tmp_path / "a.tif")
    assert (image.spacing, image.channel_axis) == ((3.0, 0.5, 0.25), 1)
    write_labels(tmp_path / "b.tif", LABELS, image)
    with tifffile.TiffFile(tmp_path / "b.tif") as file:
        assert (file.series[0].axes, file.pages[0].resolution) == ("ZYX", (4, 2))
        assert (file.imagej_metadata["spacing"], file.imagej_metadata["unit"]) == (3.0, "micron")


def test_three_frames_are_not_colours(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", LABELS[:3], imagej=True, metadata={"axes": "TYX"})
    write_labels(tmp_path / "b.tif", LABELS[:3], read_image(tmp_path / "a.tif"))
    with tifffile.TiffFile(tmp_path / "b.tif") as file:
        assert file.series[0].axes == "TYX"


def test_ome_tiff_with_mixed_units_and_lzw(tmp_path):
    sizes = {"PhysicalSizeX": 0.25, "PhysicalSizeY": 0.25, "PhysicalSizeZ": 750.0}
    metadata = {"axes": "ZYX", "PhysicalSizeZUnit": "nm", **sizes}
    tifffile.imwrite(tmp_path / "a.ome.tif", LABELS, metadata=metadata, compression="lzw")
    image = read_image(tmp_path / "a.ome.tif")
    assert image.spacing == pytest.approx((0.75, 0.25, 0.25))
    write_labels(tmp_path / "b.ome.tif", LABELS, image)
    pixels = tifffile.xml2dict(tifffile.tiffcomment(tmp_path / "b.ome.tif"))["OME"]["Image"][
        "Pixels"
    ]
    assert pixels.items() >= (sizes | {"PhysicalSizeZUnit": "nm"}).items()


def test_a_large_tiff_is_read_lazily(tmp_path, monkeypatch):
    monkeypatch.setattr("seedcut.io.formats.tiff._LARGEST_EAGER_READ", 10)
    write_labels(tmp_path / "a.tif", LABELS)
    data = read_image(tmp_path / "a.tif").data
    np.testing.assert_array_equal(data[1:3, 2:].compute(), LABELS[1:3, 2:])


def test_converted_zarr_2_slide_is_lazy_and_multiscale(tmp_path):
    root = zarr.create_group(tmp_path / "a.zarr", zarr_format=2)
    group = root.create_group("0")
    group.create_array("0", data=LABELS[None, None])
    group.create_array("1", data=LABELS[None, None, :, ::2, ::2])
    axes = [{"name": "t", "type": "time"}, {"name": "c", "type": "channel"}]
    axes += [{"name": name, "type": "space", "unit": "nanometer"} for name in "zyx"]
    datasets = [
        {"path": path, "coordinateTransformations": [{"type": "scale", "scale": [1, 1, 9, s, s]}]}
        for path, s in [("0", 2), ("1", 4)]
    ]
    group.attrs["multiscales"] = [{"version": "0.4", "axes": axes, "datasets": datasets}]
    image = read_image(tmp_path / "a.zarr")
    assert (image.axes, image.spacing, image.levels[0].shape) == ("zyx", (9, 2, 2), (5, 3, 4))
    np.testing.assert_array_equal(image.data.compute(), LABELS)


def test_ome_zarr_reads_our_pyramid(tmp_path):
    labels = np.random.default_rng(0).integers(0, 3, (2, 20, 1500), np.uint8)
    write_labels(tmp_path / "a.ome.zarr", labels, OBLIQUE)
    node = next(Reader(parse_url(tmp_path / "a.ome.zarr"))())
    np.testing.assert_array_equal(node.data[0], labels)
    np.testing.assert_array_equal(node.data[1], labels[..., ::2])
    fine, coarse = node.metadata["coordinateTransformations"]
    assert (fine[0]["scale"], coarse[0]["scale"]) == ([3, 0.5, 0.25], [3, 0.5, 0.5])
    assert fine[1]["translation"] == [10, -20, 30.5]


def test_a_palette_gives_indices_as_labels_and_colours_as_an_image(tmp_path):
    write_labels(tmp_path / "a.PNG", LABELS[0], colours={3: (1.0, 0.0, 0.0)})
    np.testing.assert_array_equal(Image.open(tmp_path / "a.PNG"), LABELS[0])
    labels, image = read_labels(tmp_path / "a.PNG"), read_image(tmp_path / "a.PNG")
    np.testing.assert_array_equal(labels.data, LABELS[0])
    assert labels.colours[3] == (1, 0, 0)
    assert (image.data[LABELS[0] == 3] == [255, 0, 0]).all()


def test_a_photograph_is_turned_as_its_camera_says(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (8, 4)).save(tmp_path / "a.JPG", exif=exif)
    image = read_image(tmp_path / "a.JPG")
    assert (image.data.shape, image.channel_axis) == ((8, 4, 3), 2)
    with pytest.raises(InputError, match="blurs label ids"):
        read_labels(tmp_path / "a.JPG")


@pytest.mark.parametrize("suffix", [".png", ".tif", ".ome.tif"])
def test_colour_images_stay_colour(tmp_path, suffix):
    colours = LABELS[:3].T
    write_image(tmp_path / f"a{suffix}", Raster(colours, Geometry.of("yxc"), is_rgb=True))
    back = read_image(tmp_path / f"a{suffix}")
    np.testing.assert_array_equal(back.data, colours)
    assert back.is_rgb


@pytest.mark.parametrize(("name", "labels"), [("a.png", LABELS), ("a.jpg", LABELS[0])])
def test_a_picture_that_would_lose_labels_is_refused(tmp_path, name, labels):
    with pytest.raises(InputError, match="cannot hold"):
        write_labels(tmp_path / name, labels)
    assert not list(tmp_path.iterdir())


def test_a_refused_jpeg_is_blamed_on_the_format(tmp_path):
    with pytest.raises(InputError, match="JPEG blurs them: write PNG"):
        write_labels(tmp_path / "a.jpg", LABELS[0])

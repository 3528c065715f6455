"""Each command on single files, against the API."""

import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import nibabel
import numpy as np
import pytest
from PIL import Image

import seedcut
from seedcut.io import (
    Geometry,
    Raster,
    read_image,
    read_labels,
    save_parameters,
    write_image,
    write_labels,
)
from seedcut.parameters.walk import WalkParameters

GRID = Geometry.of("zyx", (2, 1, 1), ["mm"] * 3, (5, 6, 7))
SEGMENT = "segment image.nii.gz seeds.seg.nrrd -o out.nii.gz"


@pytest.fixture(autouse=True)
def files(run, ball):
    write_image("image.nii.gz", Raster(ball[0], GRID))
    write_labels("seeds.seg.nrrd", ball[1], GRID, names={7: "ball"}, colours={7: (1, 0, 0)})
    write_labels("truth.tif", ball[2])


def test_segment_gives_the_api_result_at_the_files_spacing(run, ball):
    assert run(f"{SEGMENT} --probabilities p.ome.tif --overlay o.png") == (0, "")
    wanted = seedcut.random_walker(*ball[:2], spacing=(2, 1, 1))
    out = nibabel.load("out.nii.gz")
    np.testing.assert_array_equal(out.get_fdata().T, wanted.labels)
    np.testing.assert_array_equal(out.affine, nibabel.load("image.nii.gz").affine)
    np.testing.assert_array_equal(read_image("p.ome.tif").data, wanted.probabilities)
    assert (np.asarray(Image.open("o.png")) == [255, 0, 0]).all(axis=-1).any()


def test_options_override_saved_parameters(run, ball):
    save_parameters("p.json", "walk", {"beta": 3, "gamma": 0.5, "find": "similar"})
    options = "--parameters p.json --gamma 1e-4 --spacing 1,3,1 --mask mask.tif"
    mask = np.ones(ball[0].shape, bool)
    mask[0] = False
    write_labels("mask.tif", mask)
    assert run(f"{SEGMENT} {options} --probabilities p.npy")[0] == 0
    wanted = seedcut.random_walker(
        *ball[:2], mask=mask, spacing=(1, 3, 1), beta=3, gamma=1e-4, find="similar"
    )
    np.testing.assert_array_equal(np.load("p.npy"), wanted.probabilities)
    assert read_labels("out.nii.gz").spacing == (2, 1, 1)


def test_names_and_a_given_spacing_reach_the_result(run, ball):
    np.save("bare.npy", ball[0])
    assert run("segment bare.npy seeds.seg.nrrd -o out.seg.nrrd --spacing 2 1 1")[0] == 0
    out = read_labels("out.seg.nrrd")
    assert (out.names[7], out.spacing) == ("ball", (2, 1, 1))


def test_an_intensity_model_needs_no_seeds(run, ball):
    write_labels("mask.tif", ball[2] == 7)
    assert run("train-intensity image.nii.gz mask.tif -o model --background 2")[0] == 0
    assert run("segment image.nii.gz -o out.tif --intensity-model model")[0] == 0
    assert np.mean(read_labels("out.tif").data == np.where(ball[2] == 7, 1, 2)) > 0.99


@pytest.mark.parametrize(
    ("arguments", "count"),
    [("two.tif", 2), ("two.tif two.tif two.tif", 3), ("two.tif --label 2", 1)],
)
def test_train_shape_counts_its_examples(run, arguments, count):
    labels = np.zeros((30, 40), np.uint8)
    labels[2:12, 3:20], labels[15:28, 25:33] = 1, 2
    write_labels("two.tif", labels)
    assert run(f"train-shape {arguments} -o model")[0] == 0
    assert seedcut.ShapeModel.load("model").n_shapes == count


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("segment image.nii.gz -o out.tif", "Give SEEDS"),
        ("segment absent.tif truth.tif -o out.tif", "no file absent.tif"),
        ("segment image.nii.gz seeds.seg.nrrd -o truth.tif", "--overwrite"),
        ("segment image.nii.gz truth.tif -o truth.tif --overwrite", "is an input"),
        ("segment image.nii.gz truth.tif -o out.czi", "must end in"),
        ("segment image.nii.gz truth.tif -o absent/out.tif", "no folder"),
        ("segment image.nii.gz", "required"),
        (f"{SEGMENT} --beta -1", "beta"),
        (f"{SEGMENT} --spacing 1 1", "3 positive numbers"),
        (f"{SEGMENT} --method cut --formulation paper", "needs --method walk"),
        (f"{SEGMENT} --shape-model truth.tif", "not a seedcut shape model"),
        ("train-shape truth.tif image.nii.gz -o model", "--label"),
    ],
)
def test_an_error_is_one_line_and_changes_nothing(run, line, cause):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    status, message = run(line)
    assert status != 0
    assert cause in message
    assert message.count("\n") == 1
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_help_lists_every_parameter_and_loads_nothing_slow():
    command = [sys.executable, "-X", "importtime", "-m", "seedcut", "segment", "--help"]
    process = subprocess.run(command, capture_output=True, text=True, check=True)
    assert all(name.replace("_", "-") in process.stdout for name in WalkParameters.model_fields)
    loaded = {line.split("|")[-1].strip() for line in process.stderr.splitlines()}
    assert "pydantic" in loaded
    assert not loaded & {"numba", "scipy", "dask", "zarr", "napari"}


def test_the_graph_cut_takes_a_shape_model(run, ball):
    assert run("train-shape truth.tif -o model --label 7 --spacing 2 1 1")[0] == 0
    assert run(f"{SEGMENT} --method cut --shape-model model --lam 1")[0] == 0
    model = seedcut.ShapeModel.load("model")
    wanted = seedcut.graph_cut(*ball[:2], spacing=(2, 1, 1), shape_model=model, lam=1)
    np.testing.assert_array_equal(read_labels("out.nii.gz").data, wanted.labels)


def test_fill_gives_the_api_result(run, ball):
    slices = np.zeros_like(ball[2])
    slices[2::3] = ball[2][2::3]
    write_labels("slices.tif", slices)
    assert run("fill image.nii.gz slices.tif -o out.nrrd --axis z") == (0, "")
    wanted = seedcut.fill_slices(ball[0], slices, axis=0, spacing=(2, 1, 1))
    np.testing.assert_array_equal(read_labels("out.nrrd").data, wanted.labels)


def test_fill_points_out_labels_on_different_slices(run, ball):
    slices = np.zeros_like(ball[2])
    slices[3::4] = 7 * (ball[2][3::4] == 7)
    slices[5, :5, :5] = 2
    write_labels("slices.tif", slices)
    status, note = run("fill image.nii.gz slices.tif -o gap.tif")
    assert status == 0 and "Label 7 is missing on the labelled slice 5" in note and "--only" in note
    assert run("fill image.nii.gz slices.tif -o out.tif --only 7") == (0, "")
    assert [read_labels(name).data[5, 14, 16] for name in ("gap.tif", "out.tif")] == [0, 7]


def test_probabilities_as_a_picture_are_refused_before_any_work(run, tmp_path):
    status, message = run(f"{SEGMENT} --probabilities p.png")
    assert status == 1 and "cannot hold probabilities" in message
    assert not (tmp_path / "out.nii.gz").exists()


@pytest.mark.parametrize("name", ["out.png", "out.jpg"])
def test_a_volume_as_a_picture_is_refused_before_any_work(run, monkeypatch, name):
    monkeypatch.setitem(vars(seedcut), "random_walker", lambda *_, **__: pytest.fail("It solved."))
    status, message = run(f"segment image.nii.gz seeds.seg.nrrd -o {name}")
    assert status == 1 and "cannot hold" in message


def test_a_volume_over_the_budget_goes_from_zarr_to_zarr(run, ball):
    image, seeds, truth = (array.repeat(4, 0).repeat(4, 1).repeat(4, 2) for array in ball)
    write_image("big.ome.zarr", Raster(image, GRID))
    write_labels("seeds.ome.zarr", seeds, GRID)
    line = "segment big.ome.zarr seeds.ome.zarr -o out.ome.zarr --overlay o.png --max-memory"
    assert "in one piece" in run(f"{line} 100kB")[1]
    status, message = run(f"{line} 60MB")
    assert (status, "solved in blocks" in message) == (0, True)
    assert np.mean(np.asarray(read_labels("out.ome.zarr").data) == truth) > 0.99


def test_a_cluster_gives_the_same_result_from_relative_paths(run, ball, tmp_path):
    from distributed import LocalCluster

    image, seeds, _ = (array.repeat(2, 0).repeat(4, 1).repeat(4, 2) for array in ball)
    write_image("big.zarr", Raster(image, GRID))
    write_labels("seeds.zarr", seeds, GRID)
    line = "segment big.zarr seeds.zarr --max-memory 12MB"
    assert run(f"{line} -o local.tif --probabilities local-p.tif")[0] == 0
    settings = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "worker_dashboard_address": None,
    }
    with chdir(tmp_path.parent):  # where the worker starts
        cluster = LocalCluster(n_workers=1, threads_per_worker=2, **settings)
    with cluster:
        line += f" --scheduler {cluster.scheduler_address}"
        status, message = run(f"{line} -o far.tif --probabilities far-p.tif")
        assert (status, "solved in blocks" in message) == (0, True), message
        names = set(cluster.scheduler.task_prefixes)
    assert "on_crop" in names and "blockwise" not in names  # only this process has the result
    for ending in (".tif", "-p.tif"):
        np.testing.assert_array_equal(*(read_image(a + ending).data for a in ("far", "local")))

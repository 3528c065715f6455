"""Running over a folder."""

from pathlib import Path

import numpy as np
import pytest

from seedcut.io import Geometry, Raster, read_labels, write_image, write_labels

SEGMENT = "segment images seeds -o out"


@pytest.fixture(autouse=True)
def folders(run, ball):
    Path("images").mkdir()
    Path("seeds").mkdir()
    for number, name in enumerate(["a.tif", "a_1.zarr", "b.NII.GZ"]):
        write_image(f"images/{name}", Raster(ball[0], Geometry.of("zyx")))
        write_labels(f"seeds/{name.split('.')[0]}_seeds.tif", ball[1] * (number + 1))
    Path("images/notes.txt").touch()


def test_each_image_gets_its_own_seeds(run):
    assert run(f"{SEGMENT} --overlay out --probabilities maps")[0] == 0
    for name, highest in [("a.tif", 7), ("a_1.zarr", 14), ("b.nii.gz", 21)]:
        assert np.asarray(read_labels(f"out/{name}").data).max() == highest
    assert (
        len(list(Path("out").glob("*_overlay.png"))) == len(list(Path("maps").glob("*_prob*"))) == 3
    )


def test_a_bad_file_is_reported_and_a_rerun_does_only_that_one(run):
    content = Path("images/a.tif").read_bytes()
    Path("images/a.tif").write_bytes(content[:300])
    status, message = run(f"{SEGMENT} --format npy")
    assert (status, "a.tif is damaged" in message) == (1, True)
    assert sorted(path.name for path in Path("out").glob("*.npy")) == ["a_1.npy", "b.npy"]
    Path("out/b.npy").write_text("corrected by hand")
    Path("images/a.tif").write_bytes(content)
    status, message = run(f"{SEGMENT} --format npy")
    assert (status, "1 done, 2 already there" in message) == (0, True)
    assert Path("out/b.npy").read_text() == "corrected by hand"


@pytest.mark.parametrize("option", ["--beta 5", "--mask mask.tif", "--axes zyx", "--series 0"])
def test_other_settings_do_not_resume(run, ball, option):
    write_labels("mask.tif", ball[2] > 0)
    assert run(SEGMENT)[0] == 0
    status, message = run(f"{SEGMENT} {option}")
    assert (status, message.count("other settings")) == (1, 3)
    assert "3 done" in run(f"{SEGMENT} {option} --overwrite")[1]


def test_changed_seeds_redo_a_result_unless_it_was_edited(run, ball):
    assert run(SEGMENT)[0] == 0
    for name in ("a_1", "b"):
        write_labels(f"seeds/{name}_seeds.tif", ball[1] * 5)
    Path("out/b.nii.gz").write_text("corrected by hand")
    status, message = run(SEGMENT)
    assert status == 1 and "1 done, 1 already there, 1 failed" in message
    assert np.asarray(read_labels("out/a_1.zarr").data).max() == 35
    assert Path("out/b.nii.gz").read_text() == "corrected by hand"


def test_a_retrained_model_redoes_the_results(run, ball):
    write_labels("mask.tif", ball[2] == 7)
    for label in (2, 9):
        run(f"train-intensity images/a.tif mask.tif -o model --background {label} --overwrite")
        assert "3 done" in run("segment images -o out --intensity-model model")[1]
        assert np.asarray(read_labels("out/a.tif").data).max() == label


def test_a_file_of_unknown_origin_is_neither_done_nor_replaced(run):
    Path("out").mkdir()
    Path("out/a.tif").write_text("mine")
    assert "2 done, 0 already there, 1 failed" in run(SEGMENT)[1]
    assert Path("out/a.tif").read_text() == "mine"


def test_seeds_may_lie_beside_the_images(run):
    Path("images/a.tif").unlink()
    for name in ("a_1_seeds.tif", "b_seeds.tif"):
        Path("seeds", name).rename(Path("images", name))
    assert run("segment images images -o out") == (0, "2 done, 0 already there, 0 failed.\n")


def test_missing_seeds_and_clashing_results_are_reported(run):
    Path("seeds/b_seeds.tif").unlink()
    Path("images/a.tiff").write_bytes(Path("images/a.tif").read_bytes())
    status, message = run(f"{SEGMENT} --format tif")
    assert (status, message.count("Another image"), message.count("no file named b")) == (1, 2, 1)


def test_results_never_go_among_the_inputs(run):
    assert "is an input" in run("segment images seeds -o seeds --overwrite")[1]

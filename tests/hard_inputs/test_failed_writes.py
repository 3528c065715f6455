"""On a full disk or in a read-only folder, every writer names the cause and loses nothing."""

import errno
import signal
import sys
from contextlib import contextmanager
from pathlib import Path

import dask.array
import numpy as np
import pytest
from hard_inputs.ways import WAYS

import seedcut
from seedcut import InputError, IntensityModel, ShapeModel
from seedcut.annotation.autosave import autosave
from seedcut.annotation.measures import measure, write_csv
from seedcut.annotation.picture import Picture
from seedcut.annotation.project import Project
from seedcut.cli import main
from seedcut.cli.overlay import write_overlay
from seedcut.io import Geometry, Raster, save_parameters, write_labels, write_probabilities

LABELS = np.random.default_rng(0).integers(1, 20, (60, 60), np.uint8)
PROJECT = Path(__file__).parents[1] / "annotation" / "format-1.seedcut"
ENDINGS = (".tif", ".ome.tif", ".zarr", ".nii", ".nii.gz", ".nrrd", ".seg.nrrd", ".png", ".npy")
WRITERS = {f"labels{ending}": lambda path: write_labels(path, LABELS) for ending in ENDINGS} | {
    "lazy.zarr": lambda path: write_labels(path, dask.array.from_array(LABELS)),
    "probabilities.tif": lambda path: write_probabilities(path, LABELS[np.newaxis]),
    "overlay.png": lambda path: write_overlay(path, Raster(LABELS, Geometry.of("yx")), LABELS),
    "parameters.json": lambda path: save_parameters(path, "walk", {}),
    "shape.model": lambda path: ShapeModel.fit([np.ones((5, 9))]).save(path),
    "intensity.model": lambda path: IntensityModel.fit(LABELS, LABELS).save(path),
    "project.seedcut": lambda path: Project.load(PROJECT).save(path),
    "autosave.seedcut": lambda path: autosave(Project.load(PROJECT), path),
    "objects.csv": lambda path: write_csv(
        path, measure(LABELS, None), Picture((LABELS,), LABELS.shape, (1, 1)), "px"
    ),
}


@contextmanager
def full_disk(room=100):
    """No file can grow past `room` bytes."""
    if sys.platform == "win32":
        pytest.skip("needs a limit on file size")
    import resource

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


@contextmanager
def read_only_folder():
    def refuse(*arguments):  # permissions would not stop a test that runs as root
        raise OSError(errno.EROFS, "Read-only file system")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("os.mkdir", refuse)
        yield


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("name", WRITERS)
def test_the_old_file_is_kept(tmp_path, name):
    WRITERS[name](path := tmp_path / name)
    before = contents(tmp_path)
    size = max(len(content) for content in before.values() if content)
    for trouble in (full_disk(), full_disk(size - 20), read_only_folder()):
        with trouble, pytest.raises(InputError, match=f"Cannot write .*{name}: "):
            WRITERS[name](path)
        assert contents(tmp_path) == before


@pytest.mark.parametrize("line", ["a/x.npy b/x.npy -o x.npy", "a b -o new", "a b -o old"])
def test_the_command_line_finds_out_before_it_solves(tmp_path, monkeypatch, capsys, line):
    monkeypatch.chdir(tmp_path)
    for folder in ("a", "b", "old"):
        Path(folder).mkdir()
    np.save("a/x.npy", LABELS)
    np.save("b/x.npy", LABELS)
    monkeypatch.setitem(vars(seedcut), "random_walker", lambda *_, **__: pytest.fail("It solved."))
    with read_only_folder():
        assert main(["segment", *line.split()]) == 1
    assert "Read-only file system" in capsys.readouterr().err.partition("Cannot write")[2]


@pytest.mark.parametrize("trouble", [full_disk, read_only_folder])
def test_blocks_that_cannot_be_kept_ask_for_another_disk(trouble):
    way = WAYS["walk in blocks"]
    way.plain()  # compiling writes files too
    with trouble(), pytest.raises(InputError, match="set TMPDIR"):
        way(*way.ball()[:2])

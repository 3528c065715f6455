"""A write that fails loses nothing."""

import errno
import signal
import sys

import numpy as np
import pytest

from seedcut import InputError
from seedcut.io import read_labels, write_labels

OLD = np.ones((200, 200), np.uint8)
NEW = np.random.default_rng(0).integers(0, 256, OLD.shape, np.uint8)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
@pytest.mark.parametrize("suffix", [".tif", ".zarr", ".nii", ".nii.gz", ".nrrd", ".png", ".npy"])
def test_a_full_disk_leaves_the_old_file(tmp_path, suffix):
    import resource

    path = tmp_path / f"a{suffix}"
    write_labels(path, OLD)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, limits[1]))
    try:
        with pytest.raises(InputError, match="Cannot write"):
            write_labels(path, NEW)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    np.testing.assert_array_equal(read_labels(path).data, OLD)
    assert list(tmp_path.iterdir()) == [path]


def test_a_read_only_folder_is_named(tmp_path, monkeypatch):
    def refuse(*arguments):  # permissions would not stop a test that runs as root
        raise OSError(errno.EROFS, "Read-only file system")

    monkeypatch.setattr("os.mkdir", refuse)
    with pytest.raises(InputError, match=r"Cannot write .*a\.tif: Read-only file system"):
        write_labels(tmp_path / "a.tif", OLD)


def test_a_store_is_replaced_but_a_folder_of_other_files_is_not(tmp_path):
    write_labels(tmp_path / "a.zarr", OLD)
    write_labels(tmp_path / "a.zarr", read_labels(tmp_path / "a.zarr").data + 1)
    np.testing.assert_array_equal(read_labels(tmp_path / "a.zarr").data, OLD + 1)
    (tmp_path / "b.zarr").mkdir()
    (tmp_path / "b.zarr" / "thesis.txt").touch()
    with pytest.raises(InputError, match="other files"):
        write_labels(tmp_path / "b.zarr", OLD)

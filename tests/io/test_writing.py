"""What a write may replace, and what it keeps."""

import sys

import dask.array
import numpy as np
import pytest

from seedcut import InputError
from seedcut.io import read_labels, write_labels

OLD = np.ones((200, 200), np.uint8)


def test_a_store_is_replaced_but_a_folder_of_other_files_is_not(tmp_path):
    write_labels(tmp_path / "a.zarr", OLD)
    write_labels(tmp_path / "a.zarr", read_labels(tmp_path / "a.zarr").data + 1)
    np.testing.assert_array_equal(read_labels(tmp_path / "a.zarr").data, OLD + 1)
    (tmp_path / "b.zarr").mkdir()
    (tmp_path / "b.zarr" / "thesis.txt").touch()
    with pytest.raises(InputError, match="other files"):
        write_labels(tmp_path / "b.zarr", OLD)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX modes")
def test_a_private_file_stays_private(tmp_path):
    (path := tmp_path / "a.tif").touch(0o600)
    write_labels(path, OLD)
    assert path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("name", ["a.tif", "a.nii.gz", "a.zarr"])
def test_a_lazy_result_is_not_sent_to_a_clusters_workers(tmp_path, name):
    with dask.config.set(scheduler=lambda *_, **__: pytest.fail("the default scheduler ran")):
        write_labels(tmp_path / name, dask.array.from_array(OLD, 50))
    np.testing.assert_array_equal(np.squeeze(read_labels(tmp_path / name).data), OLD)

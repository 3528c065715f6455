import dask.array as da
import numpy as np
import pytest
import zarr

from seedcut import boxes
from seedcut.annotation.marks import Marks
from seedcut.annotation.sparse_array import SparseArray


def random_index(rng, shape):
    if rng.random() < 0.3:
        flat = rng.choice(np.prod(shape), 40, replace=False)
        return np.unravel_index(flat, shape)
    index = [
        int(rng.integers(-size, size))
        if rng.random() < 0.3
        else slice(*rng.integers(-size, size + 9, 2), rng.choice([1, 1, 3, -2]))
        for size in shape
    ]
    return (..., index[-1]) if rng.random() < 0.2 else tuple(index)


@pytest.mark.parametrize("shape", [(150,), (70, 130), (20, 70, 66), (2, 17, 5, 70)])
def test_it_behaves_like_a_numpy_array(shape):
    rng = np.random.default_rng(0)
    sparse, dense = SparseArray(shape, np.uint16), np.zeros(shape, np.uint16)
    for _ in range(150):
        index = random_index(rng, shape)
        sparse[index] = dense[index] = rng.integers(0, 3, dense[index].shape)
        index = random_index(rng, shape)
        np.testing.assert_array_equal(sparse[index], dense[index])
    np.testing.assert_array_equal(sparse, dense)
    sparse[...] = 0
    assert not sparse.stored_boxes()


def test_reading_more_than_fits_is_refused():
    with pytest.raises(MemoryError, match="do not fit"):
        np.asarray(SparseArray((2**14,) * 3, np.uint16))


@pytest.mark.parametrize("kind", ["numpy", "dask", "zarr 2", "zarr 3"])
def test_marks_are_read_from_any_array(kind, tmp_path):
    labels = np.random.default_rng(0).integers(-400, 4, (3, 140, 9)).clip(0).astype(np.int16)
    array = da.from_array(labels, 50) if kind == "dask" else labels
    if kind.startswith("zarr"):
        array = zarr.create_array(
            tmp_path, name="0", data=labels, chunks=(2, 50, 4), zarr_format=int(kind[-1])
        )
    np.testing.assert_array_equal(Marks.read(array).to_block(boxes.whole(labels.shape)), labels)


def test_only_the_stored_chunks_of_a_huge_zarr_array_are_read():
    array = zarr.zeros((2**16,) * 3, chunks=(32,) * 3, dtype=np.uint8)
    array[40_000, 7, 900] = 5
    assert Marks.read(array) == Marks(np.array([[40_000], [7], [900]]), np.array([5]))

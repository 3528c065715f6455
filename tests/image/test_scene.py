import numpy as np

from seedcut.image.scene import SAMPLE_SIZE, sample_voxels


def test_sampling_takes_no_memory_per_voxel():
    # A list of every index would need eight terabytes.
    voxels = sample_voxels((10_000,) * 3, None)
    assert len(np.unique(voxels)) == SAMPLE_SIZE
    assert np.ptp(voxels) > 0.99e12

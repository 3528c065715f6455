import numpy as np
import pytest
from scipy import ndimage
from skimage.measure import block_reduce

from seedcut.image.resample import blur, enlarge, shrink, shrink_factors

SHAPES = [(31,), (17, 23), (40, 33, 35)]


@pytest.mark.parametrize("shape", SHAPES)
def test_blur_equals_scipys(shape):
    values, steps = np.random.default_rng(0).random((2, *shape)), np.arange(1, len(shape) + 1)
    expected = ndimage.gaussian_filter(values, [0, *(1.7 / steps)], mode="nearest", truncate=2.5)
    np.testing.assert_allclose(blur(values, 1.7, steps), expected, atol=1e-6)


@pytest.mark.parametrize("shape", SHAPES)
def test_shrink_averages_short_blocks_too(shape):
    values, factors = np.random.default_rng(0).random(shape), (3, 1, 4)[: len(shape)]
    expected = block_reduce(values, factors, np.nanmean, cval=np.nan)
    np.testing.assert_allclose(shrink(values, factors), expected, atol=1e-6)


def test_enlarge_restores_a_ramp():
    ramp = np.add.outer(np.arange(24.0), 2 * np.arange(30.0))
    region = np.s_[2:21, 1:28]
    np.testing.assert_allclose(enlarge(shrink(ramp, (4, 3)), (4, 3), region), ramp[region], 1e-5)


def test_fine_axes_shrink_first():
    assert shrink_factors((20, 400, 400), (10, 1, 1), 200_000) == (1, 4, 4)
    assert shrink_factors((1, 2, 1000), (1, 1, 1), 10) == (1, 2, 100)

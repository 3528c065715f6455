import numpy as np
from blobs import dice

import seedcut
from seedcut.samples.images import coins, nuclei, nuclei_truth


def test_the_coins_strokes_lie_on_coins_and_cloth():
    sample = coins()
    medians = [np.median(sample.image[sample.seeds == label]) for label in (1, 2, 3, 4)]
    assert medians[0] < 110 < min(medians[1:])


def test_the_nucleus_is_found_from_its_strokes():
    sample, truth = nuclei(), nuclei_truth()
    assert set(truth[sample.seeds == 2]) == {1} and not truth[sample.seeds == 1].any()
    result = seedcut.random_walker(sample.image, sample.seeds, spacing=sample.spacing)
    assert dice(result.labels == 2, truth == 1) > 0.9

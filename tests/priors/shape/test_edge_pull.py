import numpy as np
import pytest
from scipy.special import expit

from seedcut.priors.shape.edge_pull import edge_pull

RADIUS = np.hypot(*(np.indices((140, 140)) - 69.5)).astype(np.float32)


def pulled_radius(radius, image):
    """Where a circle ends after three rounds. One alone overshoots, as a prior holds it back."""
    seen = np.ones(RADIUS.shape, bool)
    for _ in range(3):
        lead = np.float32(radius / 2) - RADIUS / 2
        lead += edge_pull(image[np.newaxis], np.full(2, 80.0), lead, expit(4 * lead), seen)
        radius = np.sqrt((lead > 0).sum() / np.pi)
    return radius


@pytest.mark.parametrize("polarity", [1, -1])
@pytest.mark.parametrize("start", [41, 45, 49])
def test_a_boundary_moves_to_the_steepest_part_of_a_broad_edge(start, polarity):
    image = expit(polarity * (45 - RADIUS) / 2)
    assert pulled_radius(start, image) == pytest.approx(45, abs=1)


def test_the_far_flank_of_a_rim_does_not_attract():
    image = expit((RADIUS - 44) / 1.5) - 0.5 * expit((RADIUS - 50) / 0.3)
    assert pulled_radius(46, image) == pytest.approx(44, abs=1)


def test_nothing_moves_without_an_edge():
    assert pulled_radius(41, np.ones_like(RADIUS)) == pytest.approx(41, abs=0.1)

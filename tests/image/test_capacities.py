import numpy as np
import pytest

from seedcut.image.capacities import cut_capacities
from seedcut.image.edges import edge_ends
from seedcut.image.scene import check_scene
from seedcut.parameters.cut import CutParameters


def price(mask, spacing, neighbourhood):
    """The cost of a mask's boundary on a flat image, as a physical area."""
    scene = check_scene(np.zeros(mask.shape), spacing=spacing)
    offsets, capacities = cut_capacities(scene, CutParameters(lam=1, neighbourhood=neighbourhood))
    ends = map(edge_ends, offsets)
    cut = (each[mask[a] != mask[b]].sum() for each, (a, b) in zip(capacities, ends, strict=True))
    return sum(cut) * np.prod(spacing)


@pytest.mark.parametrize("spacing", [(1, 1), (3, 1), (1, 1, 1), (3, 1, 1)])
def test_the_full_neighbourhood_measures_a_ball(spacing):
    ndim = len(spacing)
    places = np.indices([48 // step for step in spacing]).T * spacing - 23.7
    ball = np.linalg.norm(places, axis=-1).T < 20
    surface = 2 * np.pi * 20 if ndim == 2 else 4 * np.pi * 20**2
    assert price(ball, spacing, "full") == pytest.approx(surface, rel=0.04)


def test_the_face_neighbourhood_measures_a_box_whatever_the_spacing():
    box = np.pad(np.ones((3, 8, 5), bool), 2)
    surface = 2 * (12 * 8 + 12 * 10 + 8 * 10)
    assert price(box, (4, 1, 2), "face") == pytest.approx(surface, rel=1e-4)

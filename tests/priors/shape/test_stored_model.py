from pathlib import Path

import numpy as np
from drawn_shapes import draw, overlap

from seedcut import ShapeModel, graph_cut


def test_the_first_format_opens_and_restores_a_hidden_arm():
    model = ShapeModel.load(Path(__file__).with_name("format-1.model"))
    cross = draw("cross")
    image = np.random.default_rng(0).normal(cross, 0.1)
    image[:, 60:] = 0
    seeds = np.zeros(cross.shape, np.uint8)
    seeds[26:70, 47:49], seeds[47:49, 26:56], seeds[:3, :55], seeds[:, :3] = 2, 2, 1, 1
    assert overlap(graph_cut(image, seeds).labels == 2, cross) < 0.92
    assert overlap(graph_cut(image, seeds, shape_model=model).labels == 2, cross) > 0.95

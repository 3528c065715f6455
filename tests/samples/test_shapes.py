from drawn_shapes import overlap

from seedcut import ShapeModel, graph_cut
from seedcut.samples.shapes import hidden_fish


def test_the_cut_leaks_and_breaks_without_shape_but_not_with_it():
    sample = hidden_fish()
    fish = sample.truth == 2
    assert (sample.seeds == sample.truth)[sample.seeds > 0].all()

    plain = graph_cut(sample.image, sample.seeds).labels == 2
    assert (plain & ~fish).sum() > 0.15 * fish.sum()
    assert (fish & ~plain).sum() > 0.02 * fish.sum()

    guided = graph_cut(sample.image, sample.seeds, shape_model=ShapeModel.fit(sample.masks))
    assert overlap(guided.labels == 2, fish) > 0.96

"""The Shape model and Fill slices panels, and the manifest."""

import numpy as np
import pytest
import tifffile
from blobs import ball, dice, picture_of
from npe2 import PluginManifest
from real_window import settle

import seedcut
from seedcut.samples.shapes import hidden_fish
from seedcut.widgets.demo import PLUGIN
from seedcut.widgets.fill_panel import FillPanel
from seedcut.widgets.shape_panel import ShapePanel


def test_the_manifest_names_things_that_exist(display):
    PluginManifest.from_distribution(PLUGIN).validate_imports()


@pytest.mark.parametrize("key", ["coins", "nuclei", "hidden_fish"])
def test_samples_open_with_their_seeds_chosen(viewer, open_panel, key):
    image, *_, seeds = viewer.open_sample(PLUGIN, key)
    workspace = open_panel().workspace
    assert (workspace.images.layer, workspace.seeds.layer) == (image, seeds)
    assert workspace.strokes.ids[:2] == [1, 2]


def test_a_trained_model_mends_the_cut_of_the_fish(viewer, open_panel, answer_dialogs, tmp_path):
    fish = hidden_fish().truth == 2
    viewer.open_sample(PLUGIN, "hidden_fish")
    panel, shapes = open_panel(), open_panel(ShapePanel)
    panel.running.maps["shape prior"].value = True
    panel.workspace.parameters.method.value = "cut"
    settle(panel)
    without = dice(viewer.layers["fish result"].data, fish)
    shapes.train_button.native.click()
    settle(shapes)
    settle(panel)
    assert dice(viewer.layers["fish result"].data, fish) > max(0.9, without + 0.05)
    assert dice(viewer.layers["fish shape prior"].data > 0.5, fish) > 0.85

    for _ in range(2):
        shapes.show_button.native.click()
        settle(shapes)
    mean = viewer.layers["mean shape"].data
    assert viewer.layers["shape modes"].data.shape == (3 * len(mean), 5 * mean.shape[1])
    path = answer_dialogs(tmp_path / "fish.npz")
    shapes.save_button.native.click()
    np.testing.assert_array_equal(seedcut.ShapeModel.load(path).mean_shape(), mean)
    shapes.shelf.put(None)
    shapes.load_button.native.click()
    assert panel.workspace.job().shape_model.n_shapes == 16


def test_training_from_a_folder(open_panel, answer_dialogs, tmp_path):
    shapes = open_panel(ShapePanel)
    answer_dialogs(tmp_path)
    shapes.folder_button.native.click()
    settle(shapes)
    assert shapes.status.value.startswith("There are no images in")
    for radius in (6, 7, 8):
        pair = ball((30, 50), (15, 12), radius) + np.uint8(2) * ball((30, 50), (15, 36), 9)
        tifffile.imwrite(tmp_path / f"{radius}.tif", pair)
    for each_label, count in ((True, 6), (False, 3)):
        shapes.each_label.value = each_label
        shapes.folder_button.native.click()
        settle(shapes)
        assert shapes.shelf.model.n_shapes == count


def test_filling_slices(viewer, open_panel):
    inside = ball((25, 32, 32), (12, 16, 16))
    slices = np.zeros(inside.shape, np.uint8)
    slices[:, ::4] = 7 * inside[:, ::4]
    viewer.add_image(picture_of(inside), translate=(3, 0, 0))
    layer = viewer.add_labels(slices.copy(), name="s", translate=(3, 0, 0))
    panel = open_panel(FillPanel)
    panel.fill_button.native.click()
    settle(panel)
    filled = viewer.layers["s filled"]
    assert dice(filled.data == 7, inside) > 0.95 and filled.translate[0] == 3
    np.testing.assert_array_equal(layer.data, slices)
    assert viewer.layers.selection.active is layer


def test_filling_points_out_labels_on_different_slices(viewer, open_panel):
    inside = ball((25, 32, 32), (12, 16, 16))
    slices = np.zeros(inside.shape, np.uint8)
    slices[::6] = 7 * inside[::6]
    slices[9, :5, :5] = 3
    viewer.add_image(picture_of(inside))
    viewer.add_labels(slices).selected_label = 7
    panel = open_panel(FillPanel)
    for only, start in [(False, "Label 7 is missing on the labelled slice 9"), (True, "Filled")]:
        panel.only_selected.value = only
        panel.fill_button.native.click()
        settle(panel)
        assert panel.status.value.startswith(start)

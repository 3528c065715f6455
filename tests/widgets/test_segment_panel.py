"""Running the main panel on the layers that users have."""

import threading

import dask.array as da
import numpy as np
import pytest
import zarr
from blobs import CENTRES, SHAPE, ball, dice, discs, picture_of, strokes_round
from real_window import settle, wait_until

import seedcut
from seedcut.io import load_parameters
from seedcut.io.parameter_file import METHOD_PARAMETERS
from seedcut.widgets.geometry import geometry_of
from seedcut.widgets.seed_layers import PaintedSeeds

IMAGE, MASKS = discs()


def run(panel):
    panel.running.run_button.native.click()
    settle(panel)


@pytest.fixture
def panel(viewer, open_panel):
    viewer.add_image(IMAGE, name="a")
    viewer.add_labels(strokes_round(CENTRES[0], label=9), name="seeds")
    return open_panel()


def test_outputs_have_the_images_geometry_and_the_seeds_colours(viewer, open_panel):
    geometry = {"scale": (2, 3), "translate": (5, 1), "rotate": 20, "shear": [0.2]}
    geometry |= {"affine": [[1, 0, 4], [0, 1, 2], [0, 0, 1]], "units": ("um", "um")}
    image = viewer.add_image(IMAGE, name="a", axis_labels=("y", "x"), **geometry)
    panel = open_panel()
    panel.brushes.new_seeds()
    seeds = viewer.layers["a seeds"]
    panel.running.maps["probability"].value = panel.running.maps["uncertainty"].value = True
    settle(panel)
    seeds.data = strokes_round(CENTRES[0], label=9)
    settle(panel)
    seeds.new_colormap()

    spacing = np.linalg.norm(
        np.diff([image.data_to_world(p) for p in [(1, 0), (0, 0), (0, 1)]], axis=0), axis=1
    )
    expected = seedcut.random_walker(IMAGE, seeds.data, spacing=spacing)
    result = viewer.layers["a result"]
    np.testing.assert_array_equal(result.data, np.where(expected.labels == 9, 9, 0))
    np.testing.assert_allclose(
        viewer.layers["a probability 1"].data, expected.probabilities[1], atol=3e-3
    )
    np.testing.assert_allclose(viewer.layers["a uncertainty"].data, expected.uncertainty, atol=6e-3)
    assert all(geometry_of(layer) == geometry_of(image) for layer in viewer.layers)
    np.testing.assert_array_equal(result.get_color(9), seeds.get_color(9))
    assert viewer.layers.selection.active is viewer.layers[-1] is seeds


@pytest.mark.parametrize("kind", ["rgb", "channels", "multiscale", "dask"])
def test_kinds_of_image(viewer, open_panel, kind):
    blank = np.full(SHAPE, 300, np.uint16)
    data = {
        "rgb": np.dstack([blank, IMAGE, blank]) / 1000,
        "channels": blank,
        "multiscale": [IMAGE, IMAGE[::2, ::2]],
        "dask": da.from_array(IMAGE, 16),
    }
    viewer.add_image(data[kind], name="a")
    viewer.add_labels(strokes_round(CENTRES[0]))
    panel = open_panel()
    if kind == "channels":
        viewer.add_image(IMAGE, name="second")
        panel.workspace.images.channels.box.value = [0]
    run(panel)
    assert dice(viewer.layers["a result"].data, MASKS[0]) > 0.95


def test_errors_are_sentences(viewer, open_panel):
    panel = open_panel()
    run(panel)
    assert panel.status.value.startswith("Open an image")
    viewer.add_image(IMAGE, name="a")
    run(panel)
    assert panel.status.value.startswith("Press New")
    seeds = viewer.add_labels(np.where(MASKS[0], 2, 0), name="seeds")
    run(panel)
    assert "on the background" in panel.status.value
    seeds.data, seeds.translate = strokes_round(CENTRES[0]), (0, 8)
    run(panel)
    assert "'seeds' differs from 'a' in scale or position" in panel.status.value
    seeds.translate = (0, 0)
    panel.workspace.parameters["beta"].value = "lots"
    run(panel)
    assert panel.status.value.startswith("beta='lots' is not valid")
    assert len(viewer.layers) == 2


def test_a_finished_segmentation_is_not_taken_for_seeds(viewer, open_panel):
    viewer.add_image(IMAGE, name="a")
    viewer.add_labels(MASKS[0], name="liver")
    panel = open_panel()
    panel.brushes.paint_object()
    assert panel.workspace.seeds.layer.name == "a seeds"


def test_equal_numbers_in_other_units_are_another_grid(viewer, open_panel):
    viewer.add_image(IMAGE, name="a", units=("um", "um"))
    seeds = viewer.add_labels(strokes_round(CENTRES[0]), units=("nm", "nm"))
    panel = open_panel()
    panel.workspace.seeds_choice.layer = seeds
    run(panel)
    assert "differs" in panel.status.value
    seeds.scale = (1000, 1000)
    run(panel)
    assert dice(viewer.layers["a result"].data, MASKS[0]) > 0.95


def test_live_follows_fill_polygon_hidden_undo_and_parameters(viewer, panel):
    seeds = viewer.layers["seeds"]
    seeds.paint_polygon([(40, 46), (40, 50), (44, 48)], 5)
    settle(panel)
    result = viewer.layers["a result"]
    assert result.data[CENTRES[1]] == 5
    seeds.fill((41, 48), 6)
    settle(panel)
    assert result.data[CENTRES[1]] == 6
    seeds.visible = False
    seeds.undo()
    seeds.undo()
    settle(panel)
    assert result.data[CENTRES[1]] == 0
    panel.workspace.parameters["find"].value = "similar"
    settle(panel)
    assert dice(result.data == 9, np.any(MASKS, axis=0)) > 0.95


def test_a_slider_starts_no_run(viewer, open_panel, monkeypatch):
    viewer.add_image(picture_of(ball((9, *SHAPE), (4, 20, 20))))
    viewer.add_labels(strokes_round((4, 20, 20), shape=(9, *SHAPE)))
    panel = open_panel()
    runs = []
    monkeypatch.setattr(panel.running, "solver", lambda **_: runs.append(1))
    viewer.dims.set_point(0, 2)
    settle(panel)
    assert not runs


def test_mask_region_and_boundary_map(viewer, panel):
    guides = panel.workspace.guides
    guides.mask.layer = viewer.add_image(np.indices(SHAPE)[0] > 15, name="mask")
    settle(panel)
    result = viewer.layers["a result"]
    assert dice(result.data, MASKS[0] & (np.indices(SHAPE)[0] > 15)) > 0.95
    guides.mask.layer = None
    guides.draw_button.native.click()
    guides.region.layer.add_rectangles([[(0, 0), (63, 22)]])
    settle(panel)
    assert not result.data[:, 23:].any() and dice(result.data[:, :23], MASKS[0][:, :23]) > 0.95

    guides.region.layer = None
    viewer.layers["a"].data = np.zeros(SHAPE, np.uint8)
    square = np.zeros(SHAPE, bool)
    square[15:26, 8:33] = True
    outline = square ^ np.pad(np.ones((9, 23), bool), [(16, 39), (9, 64)])
    settle(panel)
    assert dice(result.data, square) < 0.8
    guides.boundaries.layer = viewer.add_image(outline.astype(float))
    settle(panel)
    assert dice(result.data, square) > 0.85


def test_priors_need_no_strokes(viewer, panel, answer_dialogs, tmp_path):
    guides, every_disc = panel.workspace.guides, np.any(MASKS, axis=0)
    guides.train_button.native.click()
    settle(panel)
    answer_dialogs(tmp_path / "model.npz")
    guides.save_intensities()
    guides.use_intensities(None)
    viewer.layers.remove("seeds")
    guides.load_intensities()
    run(panel)
    assert dice(viewer.layers["a result"].data == 9, every_disc) > 0.95

    guides.use_intensities(None)
    for prior in (every_disc * np.uint8(255), np.stack([~every_disc, every_disc]) * 1.0):
        viewer.layers.remove("a result")
        guides.prior.layer = viewer.add_image(prior)
        run(panel)
        assert dice(viewer.layers["a result"].data == 2, every_disc) > 0.95


def test_every_parameter_has_a_control_and_is_saved(viewer, panel, answer_dialogs, tmp_path):
    parameters = panel.workspace.parameters
    for method, model in METHOD_PARAMETERS.items():
        parameters.method.value = method
        assert parameters.values() == model().model_dump()
        for name, field in model.model_fields.items():
            assert parameters[name].tooltip == field.description
    parameters.method.value = "cut"
    parameters["lam"].value, parameters["mirror"].value = "0.25", True
    path = answer_dialogs(tmp_path / "parameters.json")
    parameters.buttons[0].native.click()
    parameters.set("cut", {})
    parameters.method.value = "walk"
    parameters.buttons[1].native.click()
    settle(panel)
    method, saved = load_parameters(path)
    assert (method, saved["lam"], parameters.values()) == ("cut", 0.25, saved)
    expected = seedcut.graph_cut(IMAGE, viewer.layers["seeds"].data, **saved).labels == 9
    np.testing.assert_array_equal(viewer.layers["a result"].data == 9, expected)


def test_points_on_another_grid_are_seeds(viewer, open_panel):
    viewer.add_image(IMAGE, name="a", scale=(2, 2))
    points = viewer.add_points(ndim=2, translate=(10, 0))
    panel = open_panel()
    panel.workspace.seeds_choice.layer = points
    settle(panel)
    panel.brushes.paint_object()
    points.add([(30, 40)])
    panel.brushes.paint_background()
    points.add([(60, 40), (30, 80), (0, 10)])
    settle(panel)
    assert points.features["label"].tolist() == [2, 1, 1, 1]
    assert dice(viewer.layers["a result"].data == 2, MASKS[0]) > 0.95
    panel.objects.accept()
    settle(panel)
    assert not len(points.data)
    viewer.layers["a objects"].undo()
    settle(panel)
    assert points.features["label"].tolist() == [2, 1, 1, 1]
    assert not viewer.layers["a objects"].data.any()


def test_where_next_and_stepping_through_strokes(viewer, open_panel):
    shape = (30, 40, 40)
    viewer.add_image(picture_of(ball(shape, (10, 20, 20), 8)), scale=(2, 1, 1))
    seeds = strokes_round((10, 20, 20), shape=shape, radius=8)
    seeds[25, 3, 3:9] = 1
    viewer.add_labels(seeds, scale=(2, 1, 1))
    panel = open_panel()
    visited = []
    for button in (panel.navigation.next_button,) * 3 + (panel.navigation.previous_button,):
        button.native.click()
        visited.append(viewer.dims.current_step[0])
    assert visited == [25, 10, 25, 10]

    for method in ("walk", "cut"):
        panel.workspace.parameters.method.value = method
        settle(panel)
        panel.navigation.where_next()
        settle(panel)
        (axis,) = viewer.dims.not_displayed
        assert f"slice {viewer.dims.current_step[axis]} of axis {axis}" in panel.status.value
        assert viewer.layers["where next"].data.tolist() == [list(viewer.dims.current_step)]
    panel.objects.accept()
    settle(panel)
    assert viewer.dims.order == (0, 1, 2) and not viewer.layers["where next"].visible


def test_a_huge_lazy_image_gets_layers_that_cost_nothing(viewer, open_panel):
    shape, centre = (2048,) * 3, (1023, 700, 900)
    inside = ball((64,) * 3, (32,) * 3)
    corner = np.subtract(centre, 32)
    box = tuple(slice(start, start + 64) for start in corner)
    image = da.full(shape, 300, dtype=np.uint16, chunks=(64, 512, 512))
    image[box] = picture_of(inside)
    viewer.add_image(image, name="a", contrast_limits=(0, 900))
    panel = open_panel()
    panel.brushes.new_seeds()
    seeds = viewer.layers["a seeds"]
    strokes = strokes_round((32,) * 3, shape=inside.shape)
    seeds.data_setitem(tuple(np.argwhere(strokes).T + corner[:, None]), strokes[strokes > 0])
    panel.objects.accept()
    settle(panel)
    objects = viewer.layers["a objects"].data
    assert dice(objects[box], inside) > 0.95
    assert len(objects.stored_boxes()) < 20 and not seeds.data.stored_boxes()
    seeds.undo()
    settle(panel)
    assert not objects.stored_boxes()


@pytest.mark.parametrize("kind", ["dask", "read-only", "read-only zarr", "multiscale"])
def test_seeds_that_cannot_be_written_to_are_copied_once(viewer, open_panel, tmp_path, kind):
    strokes, reads = strokes_round(CENTRES[0]), []
    strokes.flags.writeable = False
    zarr.save(tmp_path / "seeds", strokes)
    stored = {
        "dask": da.from_array(strokes).map_blocks(lambda block: reads.append(1) or block),
        "read-only": strokes,
        "read-only zarr": zarr.open(tmp_path / "seeds", mode="r"),
        "multiscale": [strokes, strokes[::2, ::2]],
    }
    viewer.add_image(IMAGE, name="a")
    viewer.add_labels(stored[kind], name="seeds")
    panel = open_panel()
    if kind == "multiscale":
        panel.objects.accept_button.native.click()
        assert "press New to go on with a copy" in panel.status.value
        panel.brushes.new_button.native.click()
    reads.clear()
    layer = panel.workspace.seeds.layer
    layer.brush_size = 2
    layer.paint(CENTRES[1], 1)
    panel.objects.accept()
    settle(panel)
    assert dice(viewer.layers["a objects"].data == 2, MASKS[0]) > 0.95
    assert not layer.data.any() and not reads


def test_a_stroke_on_dask_seeds_that_are_being_read_is_kept(viewer, open_panel):
    viewer.add_image(IMAGE, name="a")
    layer = viewer.add_labels(da.from_array(strokes_round(CENTRES[0])), name="mine")
    seeds = PaintedSeeds(layer, viewer.layers["a"])
    hold, strokes = seeds.holder(), seeds.reader()(None)
    layer.paint(CENTRES[1], 5)
    assert not hold(strokes) and layer.data[CENTRES[1]] == 5


def test_progress_shows_during_long_work_and_goes_with_it(panel):
    may_end = threading.Event()
    panel.runner.start("Waiting", lambda task: may_end.wait())
    try:
        wait_until(lambda: panel.cancel_button.enabled, seconds=30)
        assert panel.progress_bar.native.format().startswith("Waiting")
    finally:
        may_end.set()
    settle(panel)
    assert not panel.progress_bar.native.format() and not panel.cancel_button.enabled

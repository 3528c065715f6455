"""The panels in a real window, under mouse and key events."""

import threading

import napari
import numpy as np
import pytest
from blobs import CENTRES, ball, dice, discs, strokes_round
from qtpy.QtCore import QPointF
from real_window import (
    canvas_of,
    click,
    click_row,
    drag,
    drag_pixels,
    numbers_in,
    press,
    settle,
    spin,
    wait_until,
)

import seedcut
from seedcut.cli import main
from seedcut.widgets.demo import PLUGIN, open_demo


def dock(window, name="Segment"):
    panel = window.window.add_plugin_dock_widget(PLUGIN, name)[1]
    spin(50)
    window.reset_view()
    return panel


def paint_round(window, seeds, centre):
    y, x = centre
    press(window, "W")
    drag(window, seeds, (y, x - 4), (y, x + 4))
    press(window, "Q")
    corners = [(-15, -15), (-15, 15), (15, 15), (15, -15), (-15, -15)]
    drag(window, seeds, *((y + down, x + right) for down, right in corners))


def test_a_sitting_from_the_first_stroke_to_the_second_object(window):
    image, masks = discs()
    window.add_image(image, name="discs", scale=(0.5, 0.5), translate=(7, -3))
    panel = dock(window)
    click(panel.brushes.new_button)
    seeds = window.layers["discs seeds"]

    paint_round(window, seeds, CENTRES[0])
    settle(panel)
    result = window.layers["discs result"]
    assert dice(result.data == 2, masks[0]) > 0.95
    assert (window.layers.selection.active, seeds.mode) == (seeds, "paint")

    before = result.data.copy()
    drag(window, seeds, (13, 20), (13, 22))  # background, inside the disc
    settle(panel)
    assert result.data[13, 21] == 0 != before[13, 21]
    press(window, "Z", control=True)
    settle(panel)
    assert dice(result.data, before > 0) > 0.999
    press(window, "Z", control=True, shift=True)
    settle(panel)
    assert result.data[13, 21] == 0
    seeds.mode, seeds.brush_size = "erase", 7
    drag(window, seeds, (13, 20), (13, 22))
    settle(panel)
    assert dice(result.data, before > 0) > 0.999

    strokes = seeds.data.copy()
    press(window, "N")
    settle(panel)
    objects = window.layers["discs objects"]
    assert dice(objects.data == 2, masks[0]) > 0.95
    assert not seeds.data.any() and not result.data.any()
    assert (seeds.selected_label, seeds.mode) == (3, "paint")
    press(window, "Z", control=True)
    settle(panel)
    assert not objects.data.any() and seeds.selected_label == 2
    np.testing.assert_array_equal(seeds.data, strokes)
    press(window, "Z", control=True, shift=True)
    settle(panel)

    seeds.brush_size, panel.running.live.value = 3, False
    paint_round(window, seeds, CENTRES[1])
    settle(panel)
    assert not result.data.any()
    press(window, "G")
    settle(panel)
    assert dice(result.data == 3, masks[1]) > 0.95
    click(panel.objects.accept_button)
    settle(panel)
    assert numbers_in(panel.objects.table, "id") == [2, 3]

    window.scene.camera.zoom *= 20
    click_row(panel.objects.table, 0)
    centre = objects.world_to_data(window.scene.camera.center[-2:])
    np.testing.assert_allclose(centre, CENTRES[0], atol=1)


def test_layers_and_windows_may_change_or_go_during_a_run(window, monkeypatch):
    image, masks = discs()
    layer = window.add_image(image, name="discs")
    seeds = window.add_labels(strokes_round(CENTRES[0]), name="seeds")
    panel = dock(window)
    settle(panel)
    started, release, ended = threading.Event(), threading.Event(), threading.Event()
    update = seedcut.LiveSegmenter.update

    def held_update(self, seeds, progress=None):
        started.set()
        try:
            while not release.wait(0.005):
                progress(0.5)
            return update(self, seeds, progress)
        finally:
            ended.set()

    def start_run(panel):
        for event in (started, release, ended):
            event.clear()
        panel.running.run()
        wait_until(lambda: started.is_set() and panel.cancel_button.enabled)

    monkeypatch.setattr(seedcut.LiveSegmenter, "update", held_update)

    start_run(panel)
    layer.name, seeds.name = "<b>cells</b>", "none"
    window.layers.move(1, 0)
    release.set()
    settle(panel)
    assert dice(window.layers["<b>cells</b> result"].data, masks[0]) > 0.95

    start_run(panel)
    window.layers.remove("<b>cells</b> result")
    release.set()
    settle(panel)
    assert dice(window.layers["<b>cells</b> result"].data, masks[0]) > 0.95

    seeds.name = "seeds"
    for interrupt in (
        lambda: click(panel.cancel_button),
        lambda: window.layers.remove(seeds),
        lambda: window.layers.remove(layer),
        lambda: window.window.remove_dock_widget(panel.native),
    ):
        start_run(panel)
        interrupt()
        wait_until(ended.is_set)  # never released, so it was cancelled
        settle(panel)
        window.layers.extend(one for one in (layer, seeds) if one not in window.layers)
        settle(panel)
    assert not window.keymap and "undo" not in vars(seeds)

    start_run(dock(window))
    window.close()
    wait_until(ended.is_set)


def test_the_demo_outlines_three_coins(window):
    settle(open_demo(window))
    result = window.layers["coins result"].data
    for label, centre, radius in ((2, (124, 45), 21), (3, (119, 271), 24), (4, (194, 212), 24)):
        assert dice(result == label, ball(result.shape, centre, radius)) > 0.85


def test_two_clicks_split_a_surface_at_its_neck(window):
    from skimage.measure import marching_cubes

    pytest.importorskip("maxflow")
    z, y, x = np.indices((30, 30, 50))
    nearest = np.minimum(
        np.hypot(x - 15, np.hypot(y - 15, z - 15)), np.hypot(x - 33, np.hypot(y - 15, z - 15))
    )
    vertices, faces, *_ = marching_cubes(nearest, 11)
    window.add_surface((vertices, faces), name="pair")
    panel = dock(window, "Surface")
    click(panel.new_button)
    window.reset_view()
    spin(50)
    canvas = canvas_of(window)
    for label, offset in ((4, -11), (9, 11)):
        panel.brush.value = label
        right = offset * window.scene.camera.zoom
        drag_pixels(window, QPointF(canvas.width() / 2 + right, canvas.height() / 2))
    drag_pixels(window, QPointF(400, 400), QPointF(430, 400))  # turns the view, and seeds nothing
    points = window.layers["pair seeds"].data
    assert len(points) == 2
    assert np.linalg.norm(vertices - points[:, None], axis=2).min(axis=1).max() < 1

    panel.parameters["method"].value = "cut"
    click(panel.run_button)
    settle(panel)
    result = window.layers["pair labels"]
    assert set(result.vertex_values[vertices[:, 2] < 22]) == {4}
    assert set(result.vertex_values[vertices[:, 2] > 26]) == {9}
    assert len(np.unique(result.vertex_colors, axis=0)) == 2

    panel.parameters["method"].value = "walk"
    click(panel.run_button)
    settle(panel)
    assert [layer.name for layer in window.layers] == ["pair", "pair labels", "pair seeds"]
    assert set(result.vertex_values[vertices[:, 2] < 22]) == {4}


def test_the_demo_command_opens_a_window(display, monkeypatch):
    found = []

    def look_and_close():
        viewer = napari.current_viewer()
        settle(*viewer.window.dock_widgets.values())
        found.extend(np.unique(viewer.layers["coins result"].data))
        viewer.close()

    monkeypatch.delenv("QT_QPA_PLATFORM", raising=False)
    monkeypatch.setattr(napari, "run", look_and_close)
    assert main(["demo"]) == 0
    assert found == [0, 2, 3, 4]

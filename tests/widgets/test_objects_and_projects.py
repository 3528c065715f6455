"""Accepting, reopening and deleting objects; time series; projects and autosaves."""

import csv
import subprocess
import sys
from pathlib import Path

import dask.array
import numpy as np
import pytest
import tifffile
from blobs import CENTRES, SHAPE, ball, dice, discs, picture_of, strokes_round
from napari.components import ViewerModel
from qtpy.QtWidgets import QMessageBox
from real_window import numbers_in, settle

from seedcut import InputError
from seedcut.annotation.autosave import unsaved_work
from seedcut.annotation.fingerprint import fingerprint
from seedcut.annotation.project import Project
from seedcut.io import Geometry, Raster, write_image, write_labels
from seedcut.widgets.geometry import geometry_of, place

IMAGE, MASKS = discs()


def paint(panel, strokes):
    settle(panel)
    panel.workspace.seeds.layer.data_setitem(np.nonzero(strokes), strokes[strokes > 0])


def accept(panel, centre, label=None):
    paint(panel, strokes_round(centre, label or panel.brushes.object_label))
    panel.objects.accept()
    settle(panel)


def select(panel, row):
    panel.objects.table.native.selectRow(row)


@pytest.fixture
def panel(viewer, open_panel):
    viewer.add_image(IMAGE, name="a", scale=(0.5, 0.5), units=("um", "um"))
    panel = open_panel()
    panel.brushes.new_seeds()
    return panel


@pytest.fixture
def saved_and_opened(open_panel, tmp_path):
    """Save a panel's project, and return the panel of another viewer that has opened it."""

    def saved_and_opened(panel):
        panel.project.save(tmp_path / "work.seedcut")
        settle(panel)
        other = ViewerModel()
        other.add_image(panel.workspace.images.layer.data, name="a")
        second = open_panel(on=other)
        second.project.open(tmp_path / "work.seedcut")
        settle(second)
        return second

    return saved_and_opened


def test_reopening_keeps_the_id_and_deleting_retires_it(viewer, panel):
    accept(panel, CENTRES[0])
    accept(panel, CENTRES[1])
    objects, seeds = viewer.layers["a objects"], viewer.layers["a seeds"]
    select(panel, 0)
    panel.objects.reopen()
    settle(panel)
    np.testing.assert_array_equal(seeds.data, strokes_round(CENTRES[0], 2))
    assert numbers_in(panel.objects.table, "id") == [3]
    select(panel, 0)
    panel.objects.reopen_button.native.click()
    assert panel.status.value.startswith("Accept or clear")
    panel.objects.accept()
    panel.objects.accept()  # a double click
    settle(panel)
    assert dice(objects.data == 2, MASKS[0]) > 0.95

    select(panel, 1)
    panel.objects.delete()
    accept(panel, CENTRES[2])
    assert numbers_in(panel.objects.table, "id") == [2, 4]
    for _ in range(3):  # the accept, the strokes, the deletion
        seeds.undo()
    settle(panel)
    assert numbers_in(panel.objects.table, "id") == [2, 3]


def test_accepted_objects_are_protected(viewer, panel):
    accept(panel, CENTRES[0])
    first = viewer.layers["a objects"].data == 2
    strokes = strokes_round(CENTRES[1], 2)
    strokes[CENTRES[0]] = 2  # the same label again, and on the first object too
    paint(panel, strokes)
    panel.objects.accept()
    settle(panel)
    np.testing.assert_array_equal(viewer.layers["a objects"].data == 2, first)
    assert dice(viewer.layers["a objects"].data == 3, MASKS[1]) > 0.95


def test_ids_go_past_255_on_a_uint8_layer(viewer, open_panel):
    viewer.add_image(IMAGE, name="a")
    seeds = viewer.add_labels(np.zeros(SHAPE, np.uint8))
    panel = open_panel()
    accept(panel, CENTRES[0], label=255)
    accept(panel, CENTRES[1])
    assert numbers_in(panel.objects.table, "id") == [255, 256] and seeds.selected_label == 257


def test_skipped_ids_serve_once_the_highest_is_taken(viewer, open_panel):
    viewer.add_image(IMAGE, name="a")
    viewer.add_labels(strokes_round(CENTRES[0], 65535))
    panel = open_panel()
    for _ in range(2):
        panel.objects.accept()
        settle(panel)
        panel.workspace.seeds.layer.data[CENTRES[1]] = panel.brushes.object_label
        panel.workspace.seeds.layer.data[55, :] = 1
    assert numbers_in(panel.objects.table, "id") == [2, 65535]


def test_objects_that_no_longer_fit_the_image_make_no_unreadable_project(viewer, panel, tmp_path):
    accept(panel, CENTRES[0])
    viewer.layers["a"].data = IMAGE[:50]
    panel.brushes.new_seeds()
    with pytest.raises(InputError, match="'a objects' differs"):
        panel.project.save(tmp_path / "work.seedcut")
    assert len(unsaved_work(None)) == 1


def test_the_table_and_csv_hold_physical_sizes(viewer, panel, answer_dialogs, tmp_path):
    accept(panel, CENTRES[0])
    objects = viewer.layers["a objects"]
    objects.paint((55, 90), 7)  # by hand
    settle(panel)
    path = answer_dialogs(tmp_path / "objects.csv")
    panel.objects.export_button.native.click()
    rows = list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))
    areas = [0.25 * (objects.data == label).sum() for label in (2, 7)]
    assert [float(row["area (µm²)"]) for row in rows] == areas
    assert numbers_in(panel.objects.table, "area (µm²)") == areas


def test_accepted_objects_train_the_models(viewer, panel):
    accept(panel, CENTRES[0])
    accept(panel, CENTRES[1])
    panel.objects.learn_button.native.click()
    paint(panel, strokes_round(CENTRES[2], 4))
    settle(panel)
    assert "Fit to the shape model" in panel.status.value
    panel.objects.clear_button.native.click()
    assert viewer.layers["a seeds"].mode == "paint"
    panel.workspace.guides.shelf.put(None)
    panel.workspace.guides.train_button.native.click()
    settle(panel)
    panel.objects.accept()
    settle(panel)
    assert dice(viewer.layers["a objects"].data == 4, MASKS[2]) > 0.9


@pytest.fixture
def film(viewer, open_panel):
    masks = np.stack([ball(SHAPE, (30, 20 + 3 * frame)) for frame in range(5)])
    viewer.add_image(picture_of(masks), name="a", axis_labels=("t", "y", "x"))
    viewer.add_labels(strokes_round((2, 30, 26), shape=masks.shape), name="seeds")
    return open_panel(), masks


def test_this_frame_and_every_frame(viewer, film):
    panel, masks = film
    panel.running.run()
    settle(panel)
    result = viewer.layers["a result"].data
    assert result.any(axis=(1, 2)).tolist() == [False, False, True, False, False]
    panel.running.scope.value = True
    panel.objects.accept()
    settle(panel)
    assert min(map(dice, viewer.layers["a objects"].data == 2, masks)) > 0.95
    assert numbers_in(panel.objects.table, "frame") == [0, 1, 2, 3, 4]


def test_carrying_on_to_the_next_frame(viewer, film):
    panel, masks = film
    for _ in range(3):
        panel.objects.carry_button.native.click()
        settle(panel)
    assert panel.status.value.startswith("This is the last frame")
    assert dice(viewer.layers["a objects"].data[2:4] == 2, masks[2:4]) > 0.95
    assert dice(viewer.layers["a result"].data[4] == 2, masks[4]) > 0.95


@pytest.mark.parametrize("button", ["run_button", "accept_button", "carry_button"])
def test_a_lost_object_is_reported(viewer, film, button):
    panel, masks = film
    viewer.layers["a"].data = picture_of(masks & (np.arange(5) < 3)[:, None, None])
    panel.running.scope.value = True
    settle(panel)
    getattr(panel.running if button == "run_button" else panel.objects, button).native.click()
    settle(panel)
    assert panel.status.value.startswith("Lost object 2 in frame 3")
    assert not any(layer.data[3:].any() for layer in viewer.layers[1:])


def test_a_project_opens_its_image_even_after_both_moved(viewer, open_panel, tmp_path):
    (folder := tmp_path / "é 1").mkdir()
    tifffile.imwrite(folder / "a.tif", IMAGE)
    (image,) = viewer.open(folder / "a.tif", plugin="napari-seedcut")
    image.scale, image.rotate, image.units = (2, 2), 10, ("mm", "mm")
    panel = open_panel()
    panel.brushes.new_seeds()
    accept(panel, CENTRES[0])
    assert len(unsaved_work(None)) == 1
    paint(panel, strokes_round(CENTRES[1], 3))
    panel.workspace.parameters.set("walk", {"beta": 77})
    panel.project.save(folder / "work.seedcut")
    settle(panel)
    assert not unsaved_work(None)

    other = ViewerModel()
    second = open_panel(on=other)
    second.project.open(folder.rename(tmp_path / "moved") / "work.seedcut")
    settle(second)
    for name in ("a", "a seeds", "a objects"):
        np.testing.assert_array_equal(other.layers[name].data, viewer.layers[name].data)
        assert geometry_of(other.layers[name])["units"] == ["millimeter"] * 2
        np.testing.assert_allclose(
            other.layers[name].data_to_world((3, 9)), image.data_to_world((3, 9))
        )
    assert second.workspace.parameters.values()["beta"] == 77
    second.objects.accept()
    settle(second)
    select(second, 0)
    second.objects.reopen()
    np.testing.assert_array_equal(other.layers["a seeds"].data, strokes_round(CENTRES[0], 2))


def test_a_project_asks_for_an_image_that_it_cannot_find(viewer, panel, open_panel, tmp_path):
    panel.project.save(tmp_path / "work.seedcut")
    settle(panel)
    other = ViewerModel()
    other.add_image(IMAGE[::-1], name="a")
    second = open_panel(on=other)
    second.project.open(tmp_path / "work.seedcut")
    settle(second)
    assert second.status.value.startswith("Open the image 'a' first")
    assert len(other.layers) == 1


KILLED = """
import psutil
from blobs import CENTRES, discs, strokes_round
from napari.components import ViewerModel
from real_window import numbers_in, settle, wait_until
from seedcut.widgets import segment_panel

segment_panel.warm_up_once = lambda panel: None
viewer = ViewerModel()
viewer.add_image(discs()[0])
viewer.add_labels(strokes_round(CENTRES[0]))
panel = segment_panel.SegmentPanel(viewer)
panel.objects.accept()
settle(panel)
psutil.Process().kill()
"""


def test_work_is_offered_back_after_a_killed_process(viewer, open_panel):
    assert subprocess.run([sys.executable, "-c", KILLED], cwd=Path(__file__).parents[1]).returncode
    viewer.add_image(IMAGE[::-1], name="unrelated")
    panel = open_panel()
    assert panel.project.offer.native.isHidden()
    panel.workspace.images.image.layer = viewer.add_image(IMAGE, name="a")
    settle(panel)
    assert not panel.project.offer.native.isHidden()
    panel.project.restore_button.native.click()
    settle(panel)
    assert dice(viewer.layers["a objects"].data == 2, MASKS[0]) > 0.95
    assert panel.project.offer.native.isHidden() and panel.brushes.object_label == 3


def test_a_panel_opened_again_finds_its_objects(viewer, panel, open_panel):
    accept(panel, CENTRES[0])
    panel.shut_down()
    second = open_panel()
    assert second.project.offer.native.isHidden()
    accept(second, CENTRES[1])
    assert numbers_in(second.objects.table, "id") == [2, 3] and len(unsaved_work(None)) == 1


@pytest.mark.parametrize("is_open", [True, False])
def test_a_project_prefers_its_own_file_to_a_lookalike(viewer, open_panel, tmp_path, is_open):
    for name in ("a.tif", "twin.tif"):
        tifffile.imwrite(tmp_path / name, IMAGE)
    viewer.open(tmp_path / "a.tif", plugin="napari-seedcut")[0].scale = (2, 2)
    panel = open_panel()
    panel.project.save(tmp_path / "work.seedcut")
    settle(panel)
    other = ViewerModel()
    (twin,) = other.open(tmp_path / "twin.tif", plugin="napari-seedcut")
    twin.name = "a"
    if is_open:
        other.open(tmp_path / "a.tif", plugin="napari-seedcut")
    second = open_panel(on=other)
    second.project.open(tmp_path / "work.seedcut")
    settle(second)
    assert Path(second.workspace.images.layer.source.path).name == "a.tif"
    assert list(twin.scale) == [1, 1] and len(other.layers) == 4


def test_seeds_objects_and_table_follow_the_images_geometry(viewer, panel):
    accept(panel, CENTRES[0])
    image, objects = viewer.layers["a"], viewer.layers["a objects"]
    image.scale, image.translate = (3, 3), (5, 0)
    settle(panel)
    assert numbers_in(panel.objects.table, "area (µm²)") == [9 * (objects.data == 2).sum()]
    for name in ("a seeds", "a objects", "a result"):
        assert geometry_of(viewer.layers[name]) == geometry_of(image)
    accept(panel, CENTRES[1])
    assert dice(objects.data == 3, MASKS[1]) > 0.95
    viewer.layers["a seeds"].translate = (40, 40)  # off the grid, so no longer ours to move
    image.scale = (1, 1)
    assert list(viewer.layers["a seeds"].scale) == [3, 3]


def test_reopening_keeps_corrections_made_by_hand(viewer, panel, open_panel, tmp_path):
    accept(panel, CENTRES[0])
    objects = viewer.layers["a objects"]
    objects.brush_size = 12
    objects.paint((20, 32), 2)
    objects.paint((12, 14), 0)
    corrected = objects.data.copy()
    panel.project.save(tmp_path / "work.seedcut")
    settle(panel)
    other = ViewerModel()
    other.add_image(IMAGE, name="a")
    second = open_panel(on=other)
    second.project.open(tmp_path / "work.seedcut")
    for one in (panel, second):
        settle(one)
        select(one, 0)
        one.objects.reopen()
        settle(one)
        assert not one.workspace.objects
        one.objects.accept()
        settle(one)
        np.testing.assert_array_equal(one.workspace.objects_layer.data, corrected)


@pytest.mark.parametrize("has_file", [True, False])
def test_a_project_brings_back_its_guides(viewer, panel, open_panel, tmp_path, has_file):
    guides = panel.workspace.guides
    accept(panel, CENTRES[0])
    for button in (panel.objects.learn_button, guides.train_button):
        button.native.click()
        settle(panel)
    mask = np.indices(SHAPE)[0] < 46
    guides.mask.layer = viewer.add_labels(7 * mask, name="painted", **geometry_of(viewer.layers[0]))
    tifffile.imwrite(tmp_path / "walls.tif", (np.indices(SHAPE)[1] == 52).astype(np.float32))
    (guides.boundaries.layer,) = viewer.open(tmp_path / "walls.tif", plugin="napari-seedcut")
    place(guides.boundaries.layer, geometry_of(viewer.layers[0]))
    guides.show_region(np.s_[20:60, 44:90])
    paint(panel, strokes_round(CENTRES[1], 3))
    panel.project.save(tmp_path / "work.seedcut")
    settle(panel)
    if not has_file:
        (tmp_path / "walls.tif").unlink()

    other = ViewerModel()
    other.add_image(IMAGE, name="a")
    second = open_panel(on=other)
    second.project.open(tmp_path / "work.seedcut")
    settle(second)
    assert ("The boundary map 'walls' is missing" in second.status.value) != has_file
    assert f"({4 + has_file} in use)" in second.guides_fold.fold.text()
    assert second.workspace.job().region == np.s_[20:60, 44:90]
    second.running.run()
    settle(second)
    results = [one.layers["a result"].data for one in (viewer, other)]
    assert results[0].any() and np.array_equal(*results) == has_file


@pytest.mark.parametrize("guide", ["colour mask", "damaged map"])
def test_no_guide_locks_the_objects_away(viewer, panel, open_panel, tmp_path, guide):
    guides = panel.workspace.guides
    accept(panel, CENTRES[0])
    if guide == "colour mask":
        colours = np.ones((*SHAPE, 3), np.uint8)
        guides.mask.layer = viewer.add_image(colours, rgb=True, **geometry_of(viewer.layers[0]))
    else:
        np.save(tmp_path / "walls.npy", np.eye(*SHAPE))
        (guides.boundaries.layer,) = viewer.open(tmp_path / "walls.npy", plugin="napari")
    panel.project.save(tmp_path / "work.seedcut")
    settle(panel)
    guides.boundaries.layer = None
    (tmp_path / "damaged").write_bytes(b"not an array")
    (tmp_path / "damaged").replace(tmp_path / "walls.npy")

    other = ViewerModel()
    other.add_image(IMAGE, name="a")
    second = open_panel(on=other)
    second.project.open(tmp_path / "work.seedcut")
    settle(second)
    assert "is missing" in second.status.value
    np.testing.assert_array_equal(other.layers["a objects"].data, viewer.layers["a objects"].data)


def test_a_project_sets_aside_guides_that_it_did_not_have(viewer, panel, tmp_path):
    accept(panel, CENTRES[0])
    panel.project.save(tmp_path / "work.seedcut")
    panel.objects.learn_button.native.click()
    panel.workspace.guides.show_region(np.s_[0:9, 0:9])
    settle(panel)
    panel.project.open(tmp_path / "work.seedcut")
    settle(panel)
    assert panel.workspace.guides.count == 0
    assert panel.status.value.startswith("The shape model was dropped")


def test_a_failed_save_keeps_the_autosave(viewer, panel, tmp_path):
    accept(panel, CENTRES[0])
    panel.project.save(tmp_path / "absent" / "work.seedcut")
    settle(panel)
    assert panel.status.value.startswith("Cannot write") and len(unsaved_work(None)) == 1


def test_no_name_becomes_a_formula_in_the_csv(viewer, panel, answer_dialogs, tmp_path):
    accept(panel, CENTRES[0])
    formula = "=1+1"
    for layer in viewer.layers:
        layer.name, layer.axis_labels = formula, (formula, "@x")
    panel.workspace.objects_layer.features = {"index": [2], "name": [formula]}
    path = answer_dialogs(tmp_path / "objects.csv")
    panel.objects.export_button.native.click()
    header, row = csv.reader(path.read_text("utf-8-sig").splitlines())
    assert all(name[0].isalpha() for name in header) and all(float(cell) > 0 for cell in row)


def test_deleted_objects_are_offered_back_until_that_is_declined(viewer, panel, monkeypatch):
    accept(panel, CENTRES[0])
    viewer.layers.remove("a objects")
    settle(panel)
    for answer in (QMessageBox.StandardButton.No, QMessageBox.StandardButton.Yes):
        assert not panel.project.offer.native.isHidden() and unsaved_work(None)
        monkeypatch.setattr(QMessageBox, "question", lambda *_, answer=answer: answer)
        panel.project.discard_button.native.click()
        settle(panel)
    assert panel.project.offer.native.isHidden() and not unsaved_work(None)


@pytest.mark.parametrize("kind", ["lazy", "displaced"])
def test_a_project_keeps_what_was_painted_on_a_mask(viewer, panel, saved_and_opened, kind):
    data = (dask.array if kind == "lazy" else np).ones(SHAPE, dtype=np.uint8)
    mask = viewer.add_labels(data, name="tissue", **geometry_of(viewer.layers["a"]))
    mask.paint((9, 9), 0)
    mask.translate = (3 * (kind == "displaced"), 0)
    panel.workspace.guides.mask.layer = mask
    kept = saved_and_opened(panel).workspace.guides.mask.layer
    assert not kept.data[9, 9] and geometry_of(kept) == geometry_of(mask)
    np.testing.assert_array_equal(kept.data, mask.data)


def test_a_guide_that_cannot_be_read_stops_no_save(viewer, panel, saved_and_opened, tmp_path):
    accept(panel, CENTRES[0])
    write_labels(tmp_path / "mask.zarr", np.ones(SHAPE, np.uint8))
    (mask,) = viewer.open(tmp_path / "mask.zarr", plugin="napari-seedcut")
    place(mask, geometry_of(viewer.layers["a"]))
    panel.workspace.guides.mask.layer = mask
    settle(panel)
    mask.visible = False
    (tmp_path / "mask.zarr/0/c/0/0").write_bytes(b"damaged")
    second = saved_and_opened(panel)
    assert second.status.value.startswith("The mask 'mask' is missing")
    assert numbers_in(second.objects.table, "id") == [2]


def test_a_map_from_the_images_file_adds_no_channels(viewer, open_panel, tmp_path):
    path = tmp_path / "a.ome.tif"
    tifffile.imwrite(path, np.stack([IMAGE, IMAGE[::-1]]), metadata={"axes": "CYX"})
    image, walls = viewer.open(path, plugin="napari-seedcut")
    panel = open_panel()
    images, guides = panel.workspace.images, panel.workspace.guides
    images.image.layer = image
    images.channels.layers, guides.boundaries.layer = [], walls
    panel.project.save(tmp_path / "work.seedcut")
    settle(panel)
    viewer.layers.remove(walls)
    panel.project.open(tmp_path / "work.seedcut")
    settle(panel)
    assert images.layers == [image] and guides.count == 1


def test_an_open_axis_of_the_region_comes_back_open(viewer, film, saved_and_opened):
    panel, _ = film
    guides = panel.workspace.guides
    guides.draw_button.native.click()
    guides.region.layer.add_rectangles(np.array([(2, 9, 9), (2, 9, 50), (2, 45, 50), (2, 45, 9)]))
    second = saved_and_opened(panel).workspace
    assert second.job().region == np.s_[0:5, 9:46, 9:51]
    assert len(second.guides.region.layer.data) == 1


def test_the_region_and_the_mask_follow_the_images_geometry(viewer, panel):
    guides, image = panel.workspace.guides, viewer.layers["a"]
    guides.show_region(np.s_[20:60, 44:90])
    guides.mask.layer = viewer.add_labels(np.ones(SHAPE, np.uint8), **geometry_of(image))
    image.scale, image.translate = (3, 3), (5, 0)
    assert panel.workspace.job().region == np.s_[20:60, 44:90]
    guides.mask.layer.translate = (40, 40)
    image.scale = (1, 1)
    assert list(guides.mask.layer.scale) == [3, 3]


def test_work_is_saved_while_its_image_cannot_be_read(viewer, open_panel, tmp_path):
    write_image(tmp_path / "a.zarr", Raster(IMAGE, Geometry.of("yx")))
    (image,) = viewer.open(tmp_path / "a.zarr", plugin="napari-seedcut")
    panel = open_panel()
    panel.brushes.new_seeds()
    accept(panel, CENTRES[0])
    image.visible = False
    (tmp_path / "a.zarr/0/c/0/0").write_bytes(b"damaged")
    panel.project.save(tmp_path / "work.seedcut")
    settle(panel)
    project = Project.load(tmp_path / "work.seedcut")
    assert project.settings.images[0].fingerprint == fingerprint(IMAGE)
    assert np.asarray(project.objects)[CENTRES[0]] == 2

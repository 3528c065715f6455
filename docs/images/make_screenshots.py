"""Take the screenshots of the docs, from the shipped samples.

xvfb-run -a -s "-screen 0 1400x900x24" python docs/images/make_screenshots.py
"""

import os
import sys
import tempfile
from pathlib import Path

import napari
import numpy as np
from PIL import Image
from qtpy.QtCore import QPointF
from qtpy.QtGui import QCursor
from skimage.measure import marching_cubes

import seedcut
from seedcut.samples import images
from seedcut.widgets.demo import PLUGIN, open_demo

FOLDER = Path(__file__).parent
sys.path.append(str(FOLDER.parents[1] / "tests"))
from real_window import canvas_of, click, click_row, drag, drag_pixels, press, settle, spin  # noqa: E402


def window():
    viewer = napari.Viewer()
    viewer.window.resize(1280, 820)
    QCursor.setPos(0, 0)  # keeps the brush's circle out of the picture
    spin(100)
    return viewer


def dock(viewer, name, **placement):
    panel = viewer.window.add_plugin_dock_widget(PLUGIN, name, **placement)[1]
    spin(100)
    return panel


def shoot(viewer, name):
    spin(300)
    picture = Image.fromarray(viewer.screenshot(canvas_only=False, flash=False)).convert("RGB")
    picture.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=2, dither=Image.Dither.NONE).save(
        FOLDER / f"{name}.png", optimize=True
    )


def coins():
    viewer = window()
    settle(open_demo(viewer))
    shoot(viewer, "screenshot")
    viewer.close()


def nuclei():
    viewer = window()
    panel = dock(viewer, "Segment")
    _, seeds = viewer.open_sample(PLUGIN, "nuclei")
    seeds.brush_size = 3
    press(viewer, "N")
    settle(panel)
    for z, y, x in [(22, 22, 26), (21, 104, 28), (26, 106, 100), (25, 20, 98)]:
        if seeds.data.any():
            press(viewer, "N")
            settle(panel)
        viewer.dims.set_current_step(0, z)
        press(viewer, "W")
        drag(viewer, seeds, (z, y - 6, x - 7), (z, y + 5, x + 7))
        press(viewer, "Q")
        corners = [(-18, -14), (-4, -24), (19, -17), (20, 14), (0, 24), (-18, 16)]
        drag(viewer, seeds, *((z, y + down, x + right) for down, right in corners))
        settle(panel)
    shoot(viewer, "annotate-3d")
    press(viewer, "U")
    settle(panel)
    shoot(viewer, "where-next")
    press(viewer, "N")
    settle(panel)
    click_row(panel.objects.table, 1)
    viewer.dims.order, viewer.dims.ndisplay = (0, 1, 2), 3
    viewer.scene.camera.angles = (-15, 25, 30)
    viewer.layers["nuclei objects"].opacity = 0.9
    shoot(viewer, "objects-3d")
    viewer.close()


def fish():
    viewer = window()
    viewer.open_sample(PLUGIN, "hidden_fish")
    panel = dock(viewer, "Segment")
    shapes = dock(viewer, "Shape model", tabify=True)
    settle(panel)
    panel.workspace.parameters.method.value = "cut"
    for button in (shapes.train_button, shapes.show_button):
        click(button)
        settle(shapes)
    settle(panel)
    shoot(viewer, "shape-model")
    viewer.close()


def slices():
    viewer, sample = window(), images.nuclei()
    viewer.add_image(sample.image, name="nuclei", scale=sample.spacing)
    found = seedcut.random_walker(sample.image, sample.seeds, spacing=sample.spacing).labels
    drawn = np.zeros_like(found)
    drawn[1::5] = (found * (found > 1))[1::5]
    viewer.add_labels(drawn, name="slices", scale=sample.spacing)
    panel = dock(viewer, "Fill slices")
    settle(panel)
    click(panel.fill_button)
    settle(panel)
    viewer.dims.order = (1, 0, 2)  # across the slices
    viewer.dims.set_current_step(1, int(np.median(np.nonzero(found == 2)[1])))
    viewer.reset_view()
    shoot(viewer, "fill-slices")
    viewer.close()


def surface():
    viewer = window()
    panel = dock(viewer, "Surface")
    offsets = np.indices((50, 50, 84)).T - (25, 25, 0)
    lobes = [np.linalg.norm(offsets - (0, 0, x), axis=-1).T / r for x, r in ((24, 20), (57, 17))]
    viewer.add_surface(marching_cubes(np.minimum(*lobes), 1)[:2], name="lobes", shading="smooth")
    click(panel.new_button)
    viewer.reset_view()
    spin(100)
    canvas = canvas_of(viewer)
    for label, share in ((2, 0.3), (6, 0.75)):
        panel.brush.value = label
        drag_pixels(viewer, QPointF(share * canvas.width(), canvas.height() / 2))
    click(panel.run_button)
    settle(panel)
    shoot(viewer, "surface")
    viewer.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as autosaves:
        os.environ["SEEDCUT_AUTOSAVE"] = autosaves
        coins()
        nuclei()
        fish()
        slices()
        surface()

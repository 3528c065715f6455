"""The window of `seedcut demo`."""

from typing import Any

import napari
from qtpy.QtWidgets import QApplication

PLUGIN = "napari-seedcut"


def show_demo() -> None:
    """Open the coins, their result and the panel in napari. Returns when the window closes."""
    open_demo(napari.Viewer(title="SeedCut"))
    napari.run()


def open_demo(viewer: Any) -> Any:
    """Fill a viewer with the demo and start the run. Returns the panel."""
    _, panel = viewer.window.add_plugin_dock_widget(PLUGIN, "Segment")
    *_, seeds = viewer.open_sample(PLUGIN, "coins")
    seeds.brush_size = 4
    panel.brushes.paint_background()
    panel.running.run()
    QApplication.processEvents()  # lays the window out, so that the image fits what is left
    viewer.reset_view()
    return panel

"""Drive a napari window as a user does. The benchmarks and the screenshots use this too."""

import time

import numpy as np
from qtpy.QtCore import QEvent, QEventLoop, QPointF, Qt, QTimer
from qtpy.QtGui import QMouseEvent
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication

LEFT, NO_BUTTON = Qt.MouseButton.LeftButton, Qt.MouseButton.NoButton


def spin(milliseconds):
    """Run the event loop. Unlike `QTest.qWait`, this lets other threads have the GIL."""
    loop = QEventLoop()
    QTimer.singleShot(milliseconds, loop.quit)
    loop.exec()


def wait_until(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"Still waiting after {seconds} s.")
        spin(2)


def settle(panel):
    """Wait until the panel has nothing left to do."""
    wait_until(lambda: not panel.is_busy)


def canvas_of(viewer):
    return viewer.window._qt_viewer.canvas.native


def pixel_of(viewer, layer, voxel):
    """Find a voxel of the slice in view on the canvas."""
    world = np.array(layer.data_to_world(voxel))[list(viewer.dims.displayed)]
    camera, canvas = viewer.scene.camera, canvas_of(viewer)
    down, right = (world - camera.center[-2:]) * camera.zoom
    return QPointF(canvas.width() / 2 + right, canvas.height() / 2 + down)


def send_mouse(viewer, kind, pixel):
    canvas = canvas_of(viewer)
    button = NO_BUTTON if kind == QEvent.Type.MouseMove else LEFT
    held = NO_BUTTON if kind == QEvent.Type.MouseButtonRelease else LEFT
    modifiers = Qt.KeyboardModifier.NoModifier
    event = QMouseEvent(kind, pixel, canvas.mapToGlobal(pixel), button, held, modifiers)
    QApplication.sendEvent(canvas, event)


def drag_pixels(viewer, *pixels):
    """Press, move and release. Returns the time just before the release."""
    send_mouse(viewer, QEvent.Type.MouseButtonPress, pixels[0])
    for pixel in pixels[1:]:
        spin(25)  # napari drops moves that come faster
        send_mouse(viewer, QEvent.Type.MouseMove, pixel)
    spin(25)
    released = time.perf_counter()
    send_mouse(viewer, QEvent.Type.MouseButtonRelease, pixels[-1])
    return released


def drag(viewer, layer, *voxels):
    return drag_pixels(viewer, *(pixel_of(viewer, layer, voxel) for voxel in voxels))


def press(viewer, key, *, control=False, shift=False):
    modifiers = Qt.KeyboardModifier.NoModifier
    if control:
        modifiers |= Qt.KeyboardModifier.ControlModifier
    if shift:
        modifiers |= Qt.KeyboardModifier.ShiftModifier
    QTest.keyClick(canvas_of(viewer), getattr(Qt.Key, f"Key_{key}"), modifiers)


def click(button):
    QTest.mouseClick(button.native, LEFT)


def click_row(table, row):
    view = table.native
    middle = view.visualRect(view.model().index(row, 0)).center()
    QTest.mouseClick(view.viewport(), LEFT, pos=middle)


def numbers_in(table, column):
    return [float(text) for text in table[column]]

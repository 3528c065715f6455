"""Live annotation in a real napari window, painted with mouse events.

xvfb-run -a -s "-screen 0 1400x900x24" python benchmarks/live_window.py DATA strokes
... DATA lazy
... DATA memory
... DATA regions
"""

import argparse
import resource
import sys
import tempfile
import time
from pathlib import Path

import napari
import numpy as np
import psutil
import zarr
from qtpy.QtCore import Qt, QTimer
from scipy import ndimage
from timing import print_table

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from blobs import ball, dice, picture_of
from real_window import canvas_of, drag, settle, spin


class Window:
    """A viewer with an image, the Segment panel and an empty seeds layer."""

    def __init__(self, image, **settings):
        self.viewer = napari.Viewer()
        self.viewer.window.resize(1400, 900)
        self.panel = self.viewer.window.add_plugin_dock_widget("napari-seedcut", "Segment")[1]
        spin(100)
        self.viewer.add_image(image, name="image", **settings)
        self.panel.brushes.new_seeds()
        self.seeds = self.viewer.layers["image seeds"]
        self.seeds.brush_size = 3
        settle(self.panel)

    def start_over(self):
        """Erase the strokes, and choose the seeds anew so that no solver stays warm."""
        self.panel.objects.clear_button.native.click()
        settle(self.panel)
        for layer in (None, self.seeds):
            self.panel.workspace.seeds_choice.layer = layer
        settle(self.panel)

    @property
    def result(self):
        return self.viewer.layers["image result"]

    @property
    def region(self):
        return self.panel.status.value.partition("Region: ")[2].rstrip(".") or "all"

    def paint(self, label, *voxels):
        self.seeds.selected_label = label
        return drag(self.viewer, self.seeds, *voxels)

    def outline(self, centre, radius):
        """Paint a stroke through an object and a ring round it. Returns the seconds to the end."""
        z, y, x = centre
        self.viewer.dims.set_point(0, z)
        self.viewer.scene.camera.center = (y, x)
        self.viewer.scene.camera.zoom = 250 / radius
        self.paint(2, (z, y - radius / 3, x - radius / 3), (z, y + radius / 3, x + radius / 3))
        settle(self.panel)
        angles = np.linspace(0, 2 * np.pi, 13)
        ring = [(z, y + radius * np.sin(a), x + radius * np.cos(a)) for a in angles]
        released = self.paint(1, *ring)
        settle(self.panel)
        return time.perf_counter() - released

    def correct(self, z, rng):
        """Paint the other label just beside the outline. Returns the release's time and a check."""
        inside = self.result.data[z] > 0
        distance = ndimage.distance_transform_edt(inside) + ndimage.distance_transform_edt(~inside)
        is_clear = ndimage.distance_transform_edt(self.seeds.data[z] == 0) > 2
        y, x = rng.choice(np.argwhere((distance > 2) & (distance < 5) & is_clear))
        was_inside = inside[y, x]
        released = self.paint(1 if was_inside else 2, (z, y, x), (z, y, x + 3))
        return released, lambda: (self.result.data[z, y, x] > 0) != was_inside


def brain(data):
    """The brain MRI, centred in 256³."""
    image = np.load(data / "timing" / "brain_mri.npz")["image"]
    return np.pad(image, [((256 - size) // 2, (257 - size) // 2) for size in image.shape], "edge")


def longest_stall(action):
    """Run `action`, and return the longest time for which the event loop did not turn."""
    beats = [time.perf_counter()]
    timer = QTimer(interval=1, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(lambda: beats.append(time.perf_counter()))
    timer.start()
    action()
    timer.stop()
    return np.diff([*beats, time.perf_counter()]).max()


def time_correction(window, z, rng):
    """Time the layer's update, its pixels, the end of the run, and the longest stall."""
    released, is_mended = window.correct(z, rng)
    updates, frames = [], []

    def updated(event):
        if is_mended():
            updates.append(time.perf_counter())

    def drawn():
        if updates:
            frames.append(time.perf_counter())

    window.result.events.set_data.connect(updated)
    canvas_of(window.viewer).frameSwapped.connect(drawn)
    stall = longest_stall(lambda: settle(window.panel))
    ended = time.perf_counter()
    spin(150)
    window.result.events.set_data.disconnect(updated)
    canvas_of(window.viewer).frameSwapped.disconnect(drawn)
    return updates[0] - released, frames[0] - released, ended - released, stall


def stroke_rows(data, count):
    cases = {"the whole head": ((127, 128, 128), 118), "a ventricle": ((116, 135, 122), 30)}
    for name, (centre, radius) in cases.items():
        window, rng = Window(brain(data)), np.random.default_rng(0)
        window.outline(centre, radius)
        times = 1000 * np.array([time_correction(window, centre[0], rng) for _ in range(count)])

        def redraw(window=window):
            window.seeds.refresh()
            spin(150)

        idle = np.median([longest_stall(redraw) for _ in range(5)])
        yield (
            name,
            window.region,
            *map(round, [*np.median(times, axis=0), times[:, 3].max(), 1000 * idle]),
        )
        window.viewer.close()


def lazy_rows(repeats):
    inside = ball((192,) * 3, (96,) * 3, 32)
    patch, box = picture_of(inside), (slice(960, 1152),) * 3
    with tempfile.TemporaryDirectory() as folder:
        huge = zarr.create_array(
            folder, shape=(2048,) * 3, chunks=(64,) * 3, dtype=np.uint16, fill_value=300
        )
        huge[box] = patch
        crop = (slice(48, 144),) * 3
        cases = [("its crop, 96³", patch[crop], 48, crop), ("lazy 2048³", huge, 1056, None)]
        for name, image, middle, part in cases:
            window, seconds = Window(image, contrast_limits=(200, 800)), []
            for _ in range(repeats):
                window.start_over()
                seconds.append(window.outline((middle,) * 3, 40))
            found = window.result.data if part else window.result.data[box]
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
            yield name, float(np.median(seconds)), float(dice(found, inside[part or ...])), peak
            window.viewer.close()


def memory_rows(data, is_cropped):
    """A crop is solved whole. In all of the volume the region changes, and the memory with it."""
    corner = np.array((84, 103, 90)) * is_cropped
    image = brain(data)[tuple(slice(start, start + 64 if start else None) for start in corner)]
    window, rng = Window(image), np.random.default_rng(0)
    centre = (116, 135, 122) - corner
    window.outline(centre, 28 if is_cropped else 30)
    reported = (10, 50, 100, 150, 200) if is_cropped else range(5, 41, 5)
    for stroke in range(1, reported[-1] + 1):
        z = centre[0] - 6 + stroke % 12
        window.viewer.dims.set_point(0, z)
        window.correct(z, rng)
        settle(window.panel)
        if stroke in reported:
            yield stroke, window.region, round(psutil.Process().memory_info().rss / 1e6)
    window.viewer.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("table", choices=["strokes", "lazy", "memory", "regions"])
    parser.add_argument("--repeats", type=int, default=9)
    options = parser.parse_args()
    if options.table == "strokes":
        times = [
            "layer updated",
            "on screen",
            "converged",
            "longest stall",
            "worst stall",
            "redraw",
        ]
        header = ["object in 256³", "region", *(f"{name} (ms)" for name in times)]
        print_table(header, stroke_rows(options.data, options.repeats))
    elif options.table == "lazy":
        header = ["image", "stroke to result (s)", "Dice", "peak of the process (GB)"]
        print_table(header, lazy_rows(options.repeats))
    else:
        rows = memory_rows(options.data, is_cropped=options.table == "memory")
        print_table(["strokes", "region", "resident memory (MB)"], rows)

"""Time and memory of every path that users call, on made-up images of two sizes.

xvfb-run -a python benchmarks/every_path.py [WORD ...]    only rows whose names hold a WORD
"""

import itertools
import math
import sys
import tempfile
from functools import cache, partial
from importlib import import_module
from operator import attrgetter
from pathlib import Path

import numpy as np
from scipy import ndimage
from timing import best_time, peak_bytes, print_table

import seedcut
from seedcut import io
from seedcut.cli import main as command_line

sys.path.append(str(Path(__file__).parents[1] / "tests"))

SMALL, LARGE = 200_000, 2_000_000
FOLDER = tempfile.TemporaryDirectory()
NAMES = (Path(FOLDER.name) / str(count) for count in itertools.count())


@cache
def scene(voxels, proportions=(1, 1, 1), objects=1):
    """Soft balls on a grid, in noise: the image, a dot in each and lines between, and the truth."""
    unit = (voxels / math.prod(proportions)) ** (1 / len(proportions))
    shape = [round(unit * each) for each in proportions]
    across = math.ceil(objects ** (1 / len(shape)))
    axes = np.ix_(*((np.arange(size) + 0.5) * across / size for size in shape))
    radius = np.sqrt(sum((axis % 1 - 0.5) ** 2 for axis in axes))
    cell = sum(axis.astype(int) * across**k for k, axis in enumerate(axes))
    truth = np.where((radius < 0.33) & (cell < objects), cell + 2, 1).astype(np.uint16)
    image = ndimage.gaussian_filter(1.0 * (truth > 1), 1)
    image += np.random.default_rng(0).normal(0, 0.2, shape)
    is_line = sum(axis % 1 < across / size for axis, size in zip(axes, shape, strict=True))
    is_seed = (radius < 0.15) | (is_line >= len(shape) - 1)
    return image.astype(np.float32), truth * is_seed, truth


def call(method, proportions=(1, 1, 1), objects=1, channels=0, **keywords):
    def prepare(voxels):
        image, seeds, _ = scene(voxels, proportions, objects)
        if channels:
            noise = np.random.default_rng(1).normal(0, 0.2, (*image.shape, channels))
            image = (image[..., np.newaxis] + noise).astype(np.float32)
        axis = -1 if channels else None
        return partial(getattr(seedcut, method), image, seeds, channel_axis=axis, **keywords)

    return prepare


def masked(method, voxels):
    image, seeds, _ = scene(voxels)
    mask = ndimage.gaussian_filter(np.random.default_rng(2).normal(size=image.shape), 3) > -0.02
    return partial(getattr(seedcut, method), image, seeds, mask=mask)


def densely_seeded(method, voxels):
    image, _, truth = scene(voxels)
    seeds = truth * (np.random.default_rng(3).random(truth.shape) < 0.5)
    return partial(getattr(seedcut, method), image, seeds)


def slices_of(voxels, objects=1):
    image, _, truth = scene(voxels, objects=objects)
    labels = np.zeros_like(truth)
    labels[::5] = truth[::5] - 1
    return image, labels


def shape_masks(voxels):
    return [scene(voxels // 5, (1, 1, 1 + k / 10))[2] > 1 for k in range(5)]


def shape_model(voxels):
    return partial(seedcut.ShapeModel.fit, shape_masks(voxels))


def with_shape(method, voxels):
    return call(method, shape_model=shape_model(SMALL)())(voxels)


def with_intensities(voxels):
    model = seedcut.IntensityModel.fit(*scene(SMALL)[::2])
    return partial(seedcut.random_walker, scene(voxels)[0], None, priors=model)


def writing(ending, voxels):
    return lambda: io.write_labels(f"{next(NAMES)}{ending}", scene(voxels)[2])


def saved(image, labels, ending=".nii.gz"):
    grid, paths = io.Geometry.of("zyx", (1, 1, 1), ["mm"] * 3), [f"{next(NAMES)}{ending}"]
    io.write_image(paths[0], io.Raster(image, grid))
    io.write_labels(path := f"{next(NAMES)}{ending}", labels, grid)
    return [*paths, path]


def reading(ending, voxels):
    path = saved(*scene(voxels)[:2], ending)[0]
    return lambda: np.array(io.read_image(path).data)


def command(name, arrays, *options, output=".ome.tif"):
    return running(name, *saved(*arrays, ".ome.tif"), *options, output=output)


def running(*words, output):
    def run():
        assert command_line([*words, "-o", f"{next(NAMES)}{output}"]) == 0

    return run


def training_command(voxels):
    paths = [saved(mask, mask, ".ome.tif")[1] for mask in shape_masks(voxels)]
    return running("train-shape", *paths, output=".model")


def panel(module, kind, image, labels, start, is_done):
    """From new layers and a new panel to the result, without drawing it."""
    from napari.components import ViewerModel
    from napari.qt import get_qapp
    from real_window import settle

    get_qapp()
    panel_type = getattr(import_module(f"seedcut.widgets.{module}"), kind)

    def run():
        viewer = ViewerModel()
        viewer.add_image(image, name="image")
        for name, data in labels.items():
            viewer.add_labels(data, name=name)
        opened = panel_type(viewer)
        start(opened).native.click()
        settle(opened)
        assert is_done(opened)
        opened.shut_down()

    return run


def segment_panel(method, voxels):
    def start(opened):
        opened.workspace.parameters.set(method, {})
        return opened.running.run_button

    def is_done(opened):
        return opened.viewer.layers["image result"].data.any()

    image, seeds, _ = scene(voxels)
    return panel("segment_panel", "SegmentPanel", image, {"seeds": seeds}, start, is_done)


def fill_panel(voxels):
    def is_done(opened):
        return opened.viewer.layers["slices filled"].data.any()

    image, labels = slices_of(voxels)
    start = attrgetter("fill_button")
    return panel("fill_panel", "FillPanel", image, {"slices": labels}, start, is_done)


def shape_panel(voxels):
    masks = {f"shape {k}": mask for k, mask in enumerate(shape_masks(voxels))}
    start, is_done = attrgetter("train_button"), attrgetter("shelf.model")
    return panel("shape_panel", "ShapePanel", masks["shape 0"], masks, start, is_done)


ROWS = {}
for label, method in (("walk", "random_walker"), ("cut", "graph_cut")):
    ROWS |= {
        f"{label}, 3-D": call(method),
        f"{label}, 2-D": call(method, (1, 1)),
        f"{label}, 4-D": call(method, (1, 1, 1, 1)),
        f"{label}, 2-D RGB": call(method, (1, 1), channels=3),
        f"{label}, 8 channels": call(method, channels=8),
        f"{label}, thin stack at 10:1": call(method, (1, 20, 20), spacing=(10, 1, 1)),
        f"{label}, 5 labels": call(method, objects=4),
        f"{label}, 200 labels": call(method, objects=199),
        f"{label}, mask": partial(masked, method),
        f"{label}, dense seeds": partial(densely_seeded, method),
        f"{label}, shape model": partial(with_shape, method),
    }
ROWS |= {
    "walk, similar": call("random_walker", find="similar"),
    "walk, similar, 8 channels": call("random_walker", channels=8, find="similar"),
    "walk, lines": call("random_walker", edges="bright-line"),
    "walk, paper": call("random_walker", formulation="paper"),
    "walk, intensity model": with_intensities,
    "cut, full neighbourhood": call("graph_cut", neighbourhood="full"),
    "fill, 1 object": lambda n: partial(seedcut.fill_slices, *slices_of(n)),
    "fill, 200 objects": lambda n: partial(seedcut.fill_slices, *slices_of(n, 200)),
    "train, shape": shape_model,
    "train, intensity": lambda n: partial(seedcut.IntensityModel.fit, *scene(n)[::2]),
    "panel, walk": partial(segment_panel, "walk"),
    "panel, cut": partial(segment_panel, "cut"),
    "panel, fill": fill_panel,
    "panel, train shape": shape_panel,
    "command line, walk": lambda n: command("segment", scene(n)[:2]),
    "command line, cut": lambda n: command("segment", scene(n)[:2], "--method", "cut"),
    "command line, fill": lambda n: command("fill", slices_of(n)),
    "command line, train shape": training_command,
    "command line, train intensity": lambda n: command(
        "train-intensity", scene(n)[::2], output=".model"
    ),
}
for ending in (".ome.tif", ".nii.gz", ".nrrd", ".ome.zarr"):
    ROWS |= {
        f"read {ending}": partial(reading, ending),
        f"write {ending}": partial(writing, ending),
    }


def row(name):
    small = best_time(ROWS[name](SMALL), 2)[0]  # the first run loads what the path needs
    run = ROWS[name](LARGE)
    large = best_time(run, 1)[0]
    per_voxel = f"{large / LARGE * 1e9:.0f}", f"{large / LARGE / (small / SMALL):.1f}x"
    return name, f"{small:.2f}", f"{large:.2f}", *per_voxel, f"{peak_bytes(run) / LARGE:.0f}"


if __name__ == "__main__":
    names = [name for name in ROWS if any(word in name for word in sys.argv[1:] or [""])]
    header = ["0.2 M voxels, s", "2 M, s", "ns per voxel", "growth", "bytes per voxel"]
    print_table(["path", *header], map(row, names))

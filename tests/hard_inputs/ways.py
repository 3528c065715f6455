"""Every way to segment, as a function that is called like `seedcut.random_walker`."""

import io
import math
import tempfile
from contextlib import chdir, redirect_stderr
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from pathlib import Path
from unittest.mock import patch

import dask.array
import numpy as np
import pytest
from blobs import ball as round_mask

import seedcut
from seedcut import InputError, Segmentation
from seedcut.cli import main
from seedcut.methods.blockwise import plan
from seedcut.methods.blockwise.job import Job


def live(image, seeds, earlier=(), **keywords):
    """`earlier` holds the strokes as they were, in turn, before they became `seeds`."""
    segmenter = seedcut.LiveSegmenter(image, **keywords)
    return [segmenter.update(each) for each in (*earlier, seeds)][-1]


def in_blocks(method, image, seeds, **keywords):
    """Cut even a small image into blocks, under a reduced volume of a quarter of its size."""
    size = math.prod(seeds.shape)
    with (
        patch.object(Job, "fits", return_value=False),
        patch.multiple(plan, _LARGEST_BLOCK=size // 2, _MOST_CELLS=size // 4),
    ):
        result = method(image, seeds, **keywords)
    assert result.blockwise
    return result


@cache
def model_of_balls(ndim):
    return seedcut.ShapeModel.fit(round_mask((17,) * ndim, (8,) * ndim, r) for r in (6, 7))


def with_shape(method, image, seeds, **keywords):
    ndim = sum(size > 1 for size in seeds.shape)
    return method(image, seeds, shape_model=model_of_balls(ndim), **keywords)


def on_mesh(image, seeds, spacing=(1, 1), channel_axis=None, mask=None, **keywords):
    """Lay a flat sheet of triangles over a 2-D image, with a vertex on each pixel."""
    shape, image = seeds.shape, np.asarray(image)
    numbers = np.arange(math.prod(shape)).reshape(shape)
    a, b, c, d = (numbers[i : shape[0] - 1 + i, j : shape[1] - 1 + j] for i, j in np.ndindex(2, 2))
    faces = np.stack([a, b, c, b, d, c], axis=-1).reshape(-1, 3)
    values = np.reshape(image, -1)
    if channel_axis is not None:
        values = np.moveaxis(image, channel_axis, -1).reshape(numbers.size, -1)
    if mask is not None:
        values = np.where(mask.ravel(), values, np.nan)
    vertices = np.indices(shape).reshape(2, -1).T * spacing
    found = seedcut.segment_surface(vertices, faces, np.ravel(seeds), values=values, **keywords)
    maps = partial(np.reshape, found.probabilities, (-1, *shape))
    return replace(found, labels=found.labels.reshape(shape), get_probabilities=maps)


def command_line(command, image, seeds, mask=None, channel_axis=None, **keywords):
    def saved(name, array):
        if isinstance(array, np.ndarray):
            np.save(f"{name}.npy", array)
            return f"{name}.npy"
        dask.array.asarray(array).to_zarr(f"{name}.zarr")
        return f"{name}.zarr"

    axes = list("tzyx"[-seeds.ndim :])
    if channel_axis is not None:
        axes.insert(channel_axis % image.ndim, "c")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        line = [command, saved("image", image), saved("seeds", seeds), "--axes", "".join(axes)]
        line += [] if mask is None else ["--mask", saved("mask", mask)]
        line += ["--probabilities", "maps.npy"] if command == "segment" else []
        line += [f"--{name}={','.join(map(str, np.ravel(v)))}" for name, v in keywords.items()]
        with redirect_stderr(io.StringIO()) as errors:
            if main([*line, "-o", "labels.npy"]):
                raise InputError(errors.getvalue())
        maps = np.load("maps.npy").copy if Path("maps.npy").exists() else None
        return result_of(np.load("labels.npy"), maps)


def result_of(labels, get_probabilities=None):
    return _Result(labels, np.unique(labels[labels > 0]), {}, get_probabilities)


class _Result(Segmentation):
    # Python 3.11 has one lock for all objects' cached property, which a panel's thread needs too.
    probabilities = cached_property(Segmentation.probabilities.func)
    uncertainty = cached_property(Segmentation.uncertainty.func)


@dataclass(frozen=True)
class Way:
    """`call` is such a function, or the name of a fixture that gives one."""

    call: object
    traits: frozenset

    def __call__(self, image, seeds, **keywords):
        return self.call(image, seeds, **keywords)

    @cache  # noqa: B019
    def plain(self, noise=8.0):
        """The result for `ball`, which many rows compare theirs with."""
        result = self(*self.ball(noise=noise)[:2])
        return result_of(result.labels, result.probabilities.copy)

    def marks(self, strokes, truth):
        """What the user would draw: the strokes, or else the truth on every third slice."""
        if "strokes" in self.traits:
            return strokes
        axis = next(axis for axis, size in enumerate(truth.shape) if size > 1)
        is_drawn = np.indices(truth.shape)[axis] % 3 == 0
        return (truth * is_drawn).astype(strokes.dtype)

    def ball(self, shape=(48, 56), spacing=None, noise=8.0):
        """A bright ball in noise: the image, marks in and out of it, and the truth."""
        spacing = spacing or (1,) * len(shape)
        axes = [(np.arange(n) - (n - 1) / 2) * step for n, step in zip(shape, spacing, strict=True)]
        radius = np.sqrt(sum(axis**2 for axis in np.ix_(*axes)))
        reach = min(axis[-1] for axis in axes if len(axis) > 1)
        truth = np.where(radius < 0.6 * reach, 2, 1)
        image = np.random.default_rng(0).normal(truth * 70.0, noise).round()
        strokes = np.select([radius < 0.25 * reach, radius > 0.93 * radius.max()], [2, 1])
        return image, self.marks(strokes.astype(np.int32), truth), truth


# What a row may ask of a way.
TRAITS = {
    "strokes": "It starts from strokes, not from finished slices, and takes a mask and beta.",
    "outlines": "It follows the marks, and so needs no telling appearance.",
    "any shape": "No model expects a ball.",
    "robust": "Its weights are not defined by the largest difference, as the paper's are.",
    "volumes": "It takes more than two axes.",
    "lines": "It takes a single axis.",
    "float ids": "It can be given seeds that are not integers, unlike a Labels layer.",
    "keywords": "It is called from Python, with the keywords of `random_walker`.",
}


def way(call, *, lacks=(), has=()):
    assert set(lacks) <= TRAITS.keys()
    return Way(call, frozenset(TRAITS.keys() - set(lacks) | set(has)))


walk, cut = seedcut.random_walker, seedcut.graph_cut
similar = partial(walk, find="similar")
MESH = ["volumes", "lines", "keywords"]
PANEL = ["lines", "float ids", "keywords"]
FILL = ["strokes", "lines", "keywords"]
WAYS = {
    "walk": way(walk),
    "similar": way(similar, lacks=["outlines"]),
    "paper": way(partial(walk, formulation="paper"), lacks=["outlines", "robust"]),
    "cut": way(cut),
    "live walk": way(partial(live, method="walk"), has=["edits"]),
    "live cut": way(partial(live, method="cut"), has=["edits"]),
    "walk in blocks": way(partial(in_blocks, walk)),
    "similar in blocks": way(partial(in_blocks, similar), lacks=["outlines"]),
    "cut in blocks": way(partial(in_blocks, cut)),
    "walk with a shape": way(partial(with_shape, walk), lacks=["any shape"]),
    "cut with a shape": way(partial(with_shape, cut), lacks=["any shape"]),
    "walk on a mesh": way(partial(on_mesh, method="walk"), lacks=MESH),
    "cut on a mesh": way(partial(on_mesh, method="cut"), lacks=MESH),
    "walk command": way(partial(command_line, "segment"), lacks=["keywords"]),
    "cut command": way(partial(command_line, "segment", method="cut"), lacks=["keywords"]),
    "segment panel": way("segment_panel", lacks=PANEL, has=["edits"]),
    "fill": way(seedcut.fill_slices, lacks=FILL, has=["slices"]),
    "fill command": way(partial(command_line, "fill"), lacks=FILL, has=["slices"]),
    "fill panel": way("fill_panel", lacks=FILL + PANEL, has=["slices"]),
}


def ways_with(*traits):
    names = [name for name, way in WAYS.items() if way.traits >= set(traits)]
    assert names
    return names


def every_way(*traits):
    """Run a test with each way that has these traits as its argument `segment`."""
    return pytest.mark.parametrize("segment", ways_with(*traits), indirect=True)


def cases(values, *traits):
    return [(name, value) for name in ways_with(*traits) for value in values]


def with_each(argument, pairs):
    """Like `every_way`, where the `cases` of another argument ask for different traits."""
    return pytest.mark.parametrize(("segment", argument), pairs, indirect=["segment"], ids=str)

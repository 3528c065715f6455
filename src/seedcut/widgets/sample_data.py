"""The entries of File > Open Sample > SeedCut."""

import numpy as np

from seedcut.samples import images, shapes
from seedcut.widgets.file_plugins import LayerData


def coins() -> list[LayerData]:
    return _layers(images.coins())


def nuclei() -> list[LayerData]:
    return _layers(images.nuclei())


def hidden_fish() -> list[LayerData]:
    """The picture, and beside it the training shapes, each with an id of its own."""
    sample = shapes.hidden_fish()
    count, height, width = sample.masks.shape
    numbered = sample.masks * np.arange(1, count + 1, dtype=np.uint8)[:, None, None]
    sheet = numbered.reshape(-1, 4, height, width).transpose(0, 2, 1, 3).reshape(-1, 4 * width)
    scale = sample.image.shape[0] / len(sheet)
    beside = {"scale": (scale, scale), "translate": (0, sample.image.shape[1] + 5)}
    image, seeds = _layers(images.Sample("fish", sample.image, sample.seeds, (1.0, 1.0)))
    return [image, (sheet, {"name": "fish shapes", **beside}, "labels"), seeds]


def _layers(sample: images.Sample) -> list[LayerData]:
    geometry = {"scale": sample.spacing, "units": (sample.unit,) * sample.image.ndim}
    return [
        (sample.image, {"name": sample.name, **geometry}, "image"),
        (sample.seeds, {"name": f"{sample.name} seeds", "opacity": 1.0, **geometry}, "labels"),
    ]

"""A photograph and a volume, each with strokes. 1 is the background, 2 and up are objects."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Sample:
    """An image of one channel, its seeds and its voxel size."""

    name: str
    image: np.ndarray
    seeds: np.ndarray
    spacing: tuple[float, ...]
    unit: str = "pixel"


def coins() -> Sample:
    """Greek coins from Pompeii, with strokes on three of them and on the cloth.

    The photograph is the Brooklyn Museum's, has no known copyright restrictions and is part of
    scikit-image.
    """
    from skimage import data

    image = data.coins()
    seeds = np.zeros(image.shape, np.uint16)
    _stroke(seeds, 1, (86, 20), (84, 120), (88, 215), (84, 300))
    _stroke(seeds, 1, (100, 74), (130, 75), (158, 70), (160, 24))
    _stroke(seeds, 1, (104, 238), (140, 236), (162, 226), (166, 184), (200, 180))
    _stroke(seeds, 1, (104, 308), (150, 304), (166, 280))
    _stroke(seeds, 1, (186, 245), (222, 242), (232, 200))
    _stroke(seeds, 2, (112, 36), (122, 48), (136, 52))
    _stroke(seeds, 3, (106, 260), (118, 276), (134, 280))
    _stroke(seeds, 4, (176, 208), (192, 208), (206, 222))
    return Sample("coins", image, seeds, (1.0, 1.0))


def nuclei() -> Sample:
    """A simulated stack of fluorescent nuclei, with strokes in the middle slice for one of them."""
    from scipy import ndimage

    rng = np.random.default_rng(0)
    truth = nuclei_truth()
    brightness = np.concatenate([[0.12], rng.uniform(0.5, 0.8, truth.max())])[truth]
    chromatin = ndimage.gaussian_filter(rng.normal(size=truth.shape), (0.8, 1.6, 1.6))
    light = ndimage.gaussian_filter(brightness * (1 + 0.18 * chromatin / chromatin.std()), 0.9)
    image = (rng.poisson(light * 50) * 20).astype(np.uint16)
    seeds = np.zeros(image.shape, np.uint16)
    middle = seeds[(len(seeds) - 1) // 2]
    _stroke(middle, 1, (36, 56), (42, 84), (74, 90), (90, 68), (78, 42), (50, 40))
    _stroke(middle, 2, (57, 58), (70, 71))
    return Sample("nuclei", image, seeds, _NUCLEI_SPACING, "µm")


_NUCLEI_SPACING = (0.5, 0.25, 0.25)
_NUCLEI_SHAPE = (48, 128, 128)
# The centre of each nucleus, then its radii, in voxels.
_NUCLEI = [
    ((23, 64, 64), (9, 18, 16)),
    ((22, 22, 26), (8, 15, 18)),
    ((25, 20, 98), (8, 14, 17)),
    ((21, 104, 28), (9, 16, 15)),
    ((26, 106, 100), (8, 15, 19)),
    ((9, 62, 108), (7, 16, 13)),
    ((38, 66, 20), (7, 17, 14)),
    ((38, 24, 62), (7, 14, 15)),
]


def nuclei_truth() -> np.ndarray:
    """The labels that `nuclei` is simulated from: 0 outside, and 1 for the seeded nucleus."""
    truth = np.zeros(_NUCLEI_SHAPE, np.uint8)
    grid = np.indices(_NUCLEI_SHAPE, sparse=True)
    for label, (centre, radii) in enumerate(_NUCLEI, start=1):
        reach = sum(((x - c) / r) ** 2 for x, c, r in zip(grid, centre, radii, strict=True))
        truth[np.less(reach, 1)] = label
    return truth


def _stroke(plane: np.ndarray, label: int, *corners: tuple[int, int]) -> None:
    from PIL import Image, ImageDraw

    canvas = Image.new("1", plane.shape[::-1])
    ImageDraw.Draw(canvas).line([(x, y) for y, x in corners], fill=1, width=3, joint="curve")
    plane[np.asarray(canvas)] = label

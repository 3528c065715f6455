"""Bright balls on a dark ground, with strokes, for the tests of annotation and panels."""

import numpy as np

SHAPE = (64, 96)
CENTRES = [(20, 20), (42, 48), (22, 76)]
RADIUS = 10


def ball(shape, centre, radius=RADIUS):
    grid = np.indices(shape, sparse=True)
    return sum((x - c) ** 2 for x, c in zip(grid, centre, strict=True)) <= radius**2


def picture_of(inside, seed=0):
    noise = np.random.default_rng(seed).normal(0, 12, inside.shape)
    return (300 + 400 * inside + noise).astype(np.uint16)


def discs():
    """Return an image of three discs, and each disc's mask."""
    masks = [ball(SHAPE, centre) for centre in CENTRES]
    return picture_of(np.any(masks, axis=0)), masks


def strokes_round(centre, label=2, shape=SHAPE, radius=RADIUS):
    """A dot at the centre, and a ring of background in the last two axes."""
    seeds = np.zeros(shape, np.uint16)
    plane, middle = seeds[centre[:-2]], centre[-2:]
    plane[ball(plane.shape, middle, radius + 6) & ~ball(plane.shape, middle, radius + 4)] = 1
    plane[ball(plane.shape, middle, 3)] = label
    return seeds


def dice(found, wanted):
    found = np.asarray(found, bool)
    return 2 * (found & wanted).sum() / (found.sum() + wanted.sum())


class EndlessImage:
    """A ball in an image too large to hold, which counts the voxels that are read."""

    dtype = np.dtype(np.uint16)

    def __init__(self, shape, centre, radius):
        self.shape, self.ndim, self.centre, self.radius = shape, len(shape), centre, radius
        self.voxels_read = 0

    def inside(self, box):
        shape = tuple(side.stop - side.start for side in box)
        return ball(shape, np.subtract(self.centre, [side.start for side in box]), self.radius)

    def __getitem__(self, box):
        inside = self.inside(box)
        self.voxels_read += inside.size
        return picture_of(inside)

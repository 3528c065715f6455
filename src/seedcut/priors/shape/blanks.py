"""Finding the parts of an image that show nothing: filled in, dropped out or saturated."""

import numpy as np

from seedcut.image.edges import edge_ends, face_offsets
from seedcut.image.scene import Scene
from seedcut.image.strokes import Strokes

# Compression and coarse grey levels leave small flat patches in any image.
_SMALLEST_SHARE_OF_OBJECT = 0.02


def find_blanks(scene: Scene, strokes: Strokes, number: int, size: int) -> np.ndarray | None:
    """Mark the areas of one exact value that could hide the object `number`, of `size` voxels.

    A value that lies flat under a stroke has a known meaning and is no blank. Nor is anything if
    the object itself is flat, as in a drawing. Returns None if there are no blanks.
    """
    from scipy import ndimage

    flat = np.ones(scene.shape, bool) if scene.valid is None else scene.valid.copy()
    for offset in face_offsets(len(scene.shape)):
        here, there = edge_ends(offset)
        same = (scene.channels[:, *here] == scene.channels[:, *there]).all(axis=0)
        flat[here] &= same
        flat[there] &= same
    smallest = _SMALLEST_SHARE_OF_OBJECT * size
    is_flat_seed = flat.reshape(-1)[strokes.voxels]
    own = is_flat_seed[strokes.voxel_numbers == number]
    if np.count_nonzero(flat) < smallest or 2 * own.sum() > len(own):
        return None

    flat &= ~np.isin(scene.channels[0], scene.channels[0].reshape(-1)[strokes.voxels[is_flat_seed]])
    areas = ndimage.label(flat)[0]
    is_blank = np.bincount(areas[flat], minlength=1) >= max(smallest, 1)
    # An area's rim has the same value, but also other neighbours.
    return ndimage.binary_dilation(is_blank[areas]) if is_blank.any() else None

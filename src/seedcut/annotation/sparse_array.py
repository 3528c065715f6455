"""Arrays as large as the image that cost only what is written to them."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from psutil import virtual_memory

from seedcut import boxes
from seedcut.boxes import Box

# Up to this many voxels a plain array is as cheap, and every other plugin can read it.
_LARGEST_DENSE = 2**26


def blank(shape: Sequence[int], dtype: DTypeLike) -> Any:
    """Return zeros: a NumPy array, or a `SparseArray` where that would be large."""
    if math.prod(shape) <= _LARGEST_DENSE:
        return np.zeros(shape, dtype)
    return SparseArray(shape, dtype)


class SparseArray:
    """Zeros, but for the tiles that have been written to.

    It takes the indices that napari uses: integers and slices, or one integer array per axis.
    A zarr array in memory does the same, but takes a tenth of a second over one empty slice of
    2048², which is too slow to paint on.
    """

    def __init__(self, shape: Sequence[int], dtype: DTypeLike) -> None:
        self.shape = tuple(shape)
        self.dtype = np.dtype(dtype)
        self.ndim = len(self.shape)
        self.size = math.prod(self.shape)
        self._tile_shape = (*(1,) * self.ndim, 16, 64, 64)[-self.ndim :]
        self._tiles: dict[tuple[int, ...], np.ndarray] = {}

    def stored_boxes(self) -> list[Box]:
        """Return the boxes outside which everything is 0."""
        return [boxes.tile_box(position, self._tile_shape) for position in sorted(self._tiles)]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[()], dtype)

    def __getitem__(self, key: Any) -> np.ndarray:
        if _is_list_of_voxels(key):
            values = np.zeros(len(key[0]), self.dtype)
            for position, chosen, inside in self._by_tile(key):
                if (tile := self._tiles.get(position)) is not None:
                    values[chosen] = tile[inside]
            return values
        box, selection = self._box_of(key)
        values = self._zeros(box)
        for position in boxes.tiles_touching(box, self._tile_shape):
            if (tile := self._tiles.get(position)) is not None:
                in_box, in_tile = self._shared(box, position)
                values[in_box] = tile[in_tile]
        return values[selection]

    def __setitem__(self, key: Any, value: Any) -> None:
        if _is_list_of_voxels(key):
            values = np.broadcast_to(value, len(key[0]))
            for position, chosen, inside in self._by_tile(key):
                self._write(position, inside, values[chosen])
            return
        box, selection = self._box_of(key)
        values = self[box]
        values[selection] = value
        for position in boxes.tiles_touching(box, self._tile_shape):
            in_box, in_tile = self._shared(box, position)
            self._write(position, in_tile, values[in_box])

    def _write(self, position: tuple[int, ...], index: Any, values: np.ndarray) -> None:
        tile = self._tiles.get(position)
        if values.any():
            if tile is None:
                tile = self._tiles[position] = np.zeros(self._tile_shape, self.dtype)
            tile[index] = values
        elif tile is not None:
            tile[index] = 0
            if not tile.any():
                del self._tiles[position]

    def _zeros(self, box: Box) -> np.ndarray:
        size = boxes.size_of(box)
        # Whoever asks goes on to make copies. An error is better than a killed process.
        if size > _LARGEST_DENSE and 4 * size * self.dtype.itemsize > virtual_memory().available:
            raise MemoryError(f"{boxes.shape_of(box)} voxels do not fit in memory at once.")
        return np.zeros(boxes.shape_of(box), self.dtype)

    def _shared(self, box: Box, position: tuple[int, ...]) -> tuple[Box, Box]:
        tile = boxes.tile_box(position, self._tile_shape)
        part = boxes.overlap(box, tile)
        return boxes.within(part, box), boxes.within(part, tile)

    def _box_of(self, key: Any) -> tuple[Box, tuple[Any, ...]]:
        """Split an index into the box that it spans and what it picks from that box."""
        key = key if isinstance(key, tuple) else (key,)
        rest = (slice(None),) * (self.ndim - sum(index is not ... for index in key))
        at = key.index(...) if ... in key else len(key)
        box: list[slice] = []
        selection: list[Any] = []
        for index, size in zip((*key[:at], *rest, *key[at + 1 :]), self.shape, strict=True):
            picked = range(size)[index]
            if isinstance(picked, int):
                box.append(slice(picked, picked + 1))
                selection.append(0)
            else:
                ends = (picked[0], picked[-1]) if picked else (0,)
                box.append(slice(min(ends), max(ends) + bool(picked)))
                selection.append(slice(None, None, picked.step))
        return tuple(box), tuple(selection)

    def _by_tile(self, key: Any) -> Iterator[tuple[tuple[int, ...], np.ndarray, Any]]:
        """Yield each tile's position, which of the voxels lie in it, and where."""
        tiles, inside = np.divmod(np.array(key, np.intp), np.array(self._tile_shape)[:, None])
        numbers = np.ravel_multi_index(tuple(tiles), -(-np.array(self.shape) // self._tile_shape))
        order = np.argsort(numbers, kind="stable")
        for chosen in np.split(order, np.flatnonzero(np.diff(numbers[order])) + 1):
            if len(chosen):
                yield tuple(tiles[:, chosen[0]].tolist()), chosen, tuple(inside[:, chosen])


def _is_list_of_voxels(key: Any) -> bool:
    return isinstance(key, tuple) and any(np.ndim(index) == 1 for index in key)

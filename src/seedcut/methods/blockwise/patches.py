"""Arrays of one block each, which wait in a temporary folder."""

import shutil
import tempfile
import uuid
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from seedcut.boxes import Box, shared_part
from seedcut.errors import InputError
from seedcut.methods.blockwise.tiling import Block, Tiling
from seedcut.storage import save_npy

_LEVELS = 255


@dataclass(frozen=True, eq=False)
class Patch:
    """Probabilities in 8 bits, shaped (len(rows), *shape), of the labels in `rows`."""

    rows: np.ndarray
    levels: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray, probabilities: np.ndarray) -> Self:
        return cls(rows, (probabilities * _LEVELS + 0.5).astype(np.uint8))


class Patches:
    """A patch for the core of each of some blocks."""

    def __init__(self, tiling: Tiling) -> None:
        self.tiling = tiling
        with _needing_room():
            self._folder = Path(tempfile.mkdtemp(prefix="seedcut-blocks-"))
        weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)
        self._kept: dict[Block, tuple[np.ndarray, Path]] = {}
        self._new: dict[Block, tuple[np.ndarray, Path]] = {}

    def __contains__(self, block: Block) -> bool:
        return block in self._kept

    def put(self, block: Block, patch: Patch) -> None:
        """Store a block's core. It shows only after `commit`."""
        path = self._folder / f"{uuid.uuid4().hex}.npy"
        with _needing_room():
            save_npy(path, patch.levels)
        self._new[block] = patch.rows, path

    def commit(self) -> None:
        for block in self._new.keys() & self._kept.keys():
            self._kept[block][1].unlink()
        self._kept |= self._new
        self._new = {}

    def patch(self, block: Block, part: Box = ()) -> Patch:
        """Read a block's core, or a `part` of it."""
        rows, path = self._kept[block]
        return Patch(rows, np.array(np.load(path, mmap_mode="r")[:, *part]))

    def within(self, region: Box) -> list[tuple[Box, Patch]]:
        """Read the patches that meet a region, each with its place in that region."""
        cores = {b: self.tiling.core_of(b) for b in self.tiling.touching(region) if b in self}
        return [
            (shared_part(core, region), self.patch(block, shared_part(region, core)))
            for block, core in cores.items()
        ]


@contextmanager
def _needing_room() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot keep blocks in the temporary folder ({error.strerror or error}): "
            "set TMPDIR to a disk with more room."
        ) from error

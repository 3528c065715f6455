"""What each result in a folder was made from, so that a rerun never takes a stale one for done."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from seedcut.errors import InputError
from seedcut.storage import replacing

_FOLDER, _VERSION = ".seedcut", 1


class Recipe:
    """The settings and the input files that decide one image's results."""

    def __init__(self, settings: Mapping[str, Any], inputs: Mapping[str, Path]) -> None:
        self._settings = {"version": _VERSION, "given": sorted(inputs), **settings}
        self._settings = json.loads(json.dumps(self._settings, default=str))  # as it is read back
        self._inputs = {name: [path.name, *_stamp(path)] for name, path in inputs.items()}

    def needs_making(self, result: Path) -> bool:
        """Whether `result` is missing, or is as we wrote it from inputs that have since changed.

        Any other result that is not current is refused, since replacing it could lose work.
        """
        if not result.exists():
            return True
        try:
            record = json.loads(_record_of(result).read_bytes())
            settings, inputs, written = record["settings"], record["inputs"], record["written"]
        except (FileNotFoundError, ValueError, LookupError, TypeError):
            raise _refusal(result, "exists, with no record of what it was made from") from None
        if settings != self._settings:
            raise _refusal(result, "was made with other settings")
        if inputs != self._inputs and written != _stamp(result):
            raise _refusal(result, "is older than its inputs, but has been edited")
        return bool(inputs != self._inputs)

    def record(self, result: Path) -> None:
        """Note that `result`, as it stands or once it appears, comes from this recipe."""
        written = _stamp(result) if result.exists() else None
        content = {"settings": self._settings, "inputs": self._inputs, "written": written}
        _record_of(result).parent.mkdir(exist_ok=True)
        with replacing(_record_of(result)) as draft:
            draft.write_text(json.dumps(content), encoding="utf-8")


def _record_of(result: Path) -> Path:
    return result.parent / _FOLDER / f"{result.name}.json"


def _refusal(result: Path, problem: str) -> InputError:
    return InputError(f"{result} {problem}: delete it, choose another folder, or pass --overwrite.")


def _stamp(path: Path) -> list[int]:
    """Return the size and time of last change of a file, or of all files in a Zarr store."""
    files = [one for one in path.rglob("*") if one.is_file()] if path.is_dir() else [path]
    stats = [file.stat() for file in files]
    return [sum(one.st_size for one in stats), max((one.st_mtime_ns for one in stats), default=0)]

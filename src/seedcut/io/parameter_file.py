"""A method and its parameters as a JSON file, shared by the panel and the command line."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from seedcut.errors import InputError
from seedcut.parameters.base import Parameters
from seedcut.parameters.cut import CutParameters
from seedcut.parameters.walk import WalkParameters
from seedcut.storage import PathLike, replacing

METHOD_PARAMETERS: dict[str, type[Parameters]] = {"walk": WalkParameters, "cut": CutParameters}

_VERSION = 1
_LARGEST_FILE = 2**20


def save_parameters(path: PathLike, method: str, parameters: Mapping[str, Any]) -> None:
    """Write `method` ("walk" or "cut") and every one of its parameters, defaults included."""
    checked = _check(method, parameters).model_dump(mode="json")
    content = {"version": _VERSION, "method": method, "parameters": checked}
    with replacing(path) as draft:
        draft.write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")


def load_parameters(path: PathLike) -> tuple[str, dict[str, Any]]:
    """Return the method ("walk" or "cut") and its keywords. Those left out take their defaults."""
    try:
        with Path(path).open("rb") as file:
            content = json.loads(file.read(_LARGEST_FILE), object_pairs_hook=_without_repeats)
        if not isinstance(content, dict) or not isinstance(content.get("parameters"), dict):
            raise InputError('It must read like {"method": "walk", "parameters": {"beta": 90}}.')
        if content.get("version", _VERSION) not in (_VERSION, str(_VERSION)):
            raise InputError(f"Its format is {content['version']!r}: upgrade napari-seedcut.")
        if strays := sorted(content.keys() - {"version", "method", "parameters"}):
            raise InputError(f'{strays[0]!r} is not "version", "method" or "parameters".')
        method = content.get("method", "walk")
        return method, _check(method, content["parameters"]).model_dump()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text: save it again as UTF-8.") from error
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not a parameter file in JSON ({error}).") from error


def _check(method: object, parameters: Mapping[str, Any]) -> Parameters:
    if not isinstance(method, str) or method not in METHOD_PARAMETERS:
        raise InputError(f"The method must be {' or '.join(METHOD_PARAMETERS)}, not {method!r}.")
    return METHOD_PARAMETERS[method].checked(parameters)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    entries: dict[str, Any] = {}
    for name, value in pairs:
        if name in entries:
            raise InputError(f"{name!r} is set twice.")
        entries[name] = value
    return entries

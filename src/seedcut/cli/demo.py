"""`seedcut demo`: a first result, in napari or as a picture."""

import os
import sys
from argparse import Namespace
from importlib.util import find_spec
from itertools import count
from pathlib import Path

import seedcut
from seedcut.cli.console import progress_bar, say
from seedcut.cli.overlay import write_overlay
from seedcut.errors import InputError
from seedcut.io import Geometry, Raster
from seedcut.samples.images import coins


def demo(options: Namespace) -> None:
    path = options.picture
    if path is None:
        obstacle = _window_obstacle()
        if obstacle is None:
            from seedcut.widgets.demo import show_demo

            show_demo()
            return
        say(f"{obstacle}, so the result goes into a picture.")
        names = (f"seedcut-demo{f'-{n}' if n > 1 else ''}.png" for n in count(1))
        path = next(path for path in map(Path, names) if not path.exists())
    if path.suffix.lower() != ".png" or path.exists():
        raise InputError(f"--picture must be a new file that ends in .png, not {path}.")
    sample = coins()
    with progress_bar("Segmenting (the first run compiles the solver)") as progress:
        result = seedcut.random_walker(sample.image, sample.seeds, progress=progress)
    write_overlay(path, Raster(sample.image, Geometry.of("yx")), result.labels, seeds=sample.seeds)
    print(f"Outlined {len(result.label_ids) - 1} coins from their strokes: {path.resolve()}")


def _window_obstacle() -> str | None:
    has_display = sys.platform in ("win32", "darwin") or any(
        os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY")
    )
    if not has_display or os.environ.get("QT_QPA_PLATFORM") == "offscreen":
        return "There is no display"
    if not any(find_spec(binding) for binding in ("PyQt6", "PySide6")):
        return "Qt is not installed (pip install 'napari-seedcut[gui]')"
    return None

"""Where unsaved work is kept, so that it can be offered back after a crash."""

import os
import uuid
from pathlib import Path

from platformdirs import user_state_path

from seedcut.annotation.project import SUFFIX, Project
from seedcut.errors import InputError


def autosave_folder() -> Path:
    return Path(os.environ.get("SEEDCUT_AUTOSAVE") or user_state_path("seedcut") / "autosave")


def new_autosave_path(fingerprint: str) -> Path:
    """Name a file for one sitting, which therefore never replaces the work of another."""
    return autosave_folder() / f"{fingerprint}-{uuid.uuid4().hex[:12]}{SUFFIX}"


def autosave(project: Project, path: Path) -> None:
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot autosave in {path.parent} ({error.strerror}): save the project yourself."
        ) from error
    project.save(path)


def unsaved_work(fingerprint: str | None) -> list[Path]:
    """List the autosaves of one image, or of any, newest first."""
    paths = autosave_folder().glob(f"{fingerprint or '*'}-*{SUFFIX}")
    return sorted(paths, key=lambda path: path.stat().st_mtime, reverse=True)

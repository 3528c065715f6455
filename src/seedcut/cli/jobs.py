"""Running a command on one image or a folder, without overwriting anything unasked."""

from argparse import Namespace
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from seedcut.cli.console import progress_bar, report_error, say
from seedcut.cli.folders import Partners, is_folder, pair_up
from seedcut.cli.records import Recipe
from seedcut.errors import InputError
from seedcut.io.formats import bare_name, format_of, known_suffix
from seedcut.io.writing import check_destination
from seedcut.progress import Progress
from seedcut.storage import check_writable

_READING_OPTIONS = ("spacing", "axes", "channel_axis", "series", "layer")
_PICTURES = (".png", ".jpg", ".jpeg")
# What a folder's results are written as, where the image's own format could not hold them.
_LABELS_ENDING = {".jpg": ".png", ".jpeg": ".png"}
_PROBABILITIES_ENDING = {".png": ".tif", ".seg.nrrd": ".nrrd"}


@dataclass(frozen=True)
class Files:
    """The files to read and those to write, each by the name of its option."""

    inputs: dict[str, Path]
    outputs: dict[str, Path]


Work = Callable[[Files, Progress], None]


def run_jobs(options: Namespace, partners: list[str], settings: dict[str, Any], work: Work) -> None:
    """Call `work` for each image.

    `partners` names the options whose files go with an image; `settings` holds whatever
    decides the results, other than the models and the options for reading.
    """
    sources = _given(options, partners)
    targets = _given(options, ["output", "probabilities", "overlay"])
    images, found = pair_up(options.image, sources)
    if is_folder(options.image):
        _run_folder(options, images, found, targets, settings, work)
        return
    if options.format:
        raise InputError("--format is for folders; the ending of OUT sets a single file's format.")
    files = Files(_inputs(options.image, found), targets)
    _check(files)
    for path in targets.values():
        check_free(path, options.overwrite)
    with progress_bar(options.image.name) as progress:
        work(files, progress)


def check_free(path: Path, overwrite: bool) -> None:
    """Refuse, before any work is done, a path that cannot or may not be written."""
    check_destination(path)
    check_writable(path)
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists: choose another name, or pass --overwrite.")


def check_apart(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuse to write over an input, or twice to one place, even with --overwrite."""
    taken = {path.resolve() for path in inputs}
    for path in outputs:
        if path.resolve() in taken:
            raise InputError(f"{path} is an input or another result: choose another name.")
        taken.add(path.resolve())


def _given(options: Namespace, names: list[str]) -> dict[str, Path]:
    return {name: path for name in names if (path := getattr(options, name, None))}


def _inputs(image: Path, partners: Mapping[str, Partners]) -> dict[str, Path]:
    return {"image": image} | {name: found.of(image) for name, found in partners.items()}


def _check(files: Files) -> None:
    check_apart(files.outputs.values(), files.inputs.values())
    for name, path in files.outputs.items():
        if name != "overlay":
            format_of(path)
            if name == "probabilities" and known_suffix(path) in _PICTURES:
                raise InputError(
                    f"{path} cannot hold probabilities: write TIFF, OME-Zarr, NIfTI or NRRD."
                )
        elif known_suffix(path) not in _PICTURES:
            raise InputError(f"The overlay is a picture, so {path} must end in .png or .jpg.")


def _run_folder(
    options: Namespace,
    images: list[Path],
    partners: Mapping[str, Partners],
    folders: dict[str, Path],
    settings: dict[str, Any],
    work: Work,
) -> None:
    for folder in folders.values():
        if known_suffix(folder) or folder.is_file():
            raise InputError(f"{options.image} is a folder, so {folder} must be one too.")
    for folder in folders.values():
        check_apart([folder], [options.image, *(found.source for found in partners.values())])
    results = {image: _results(image, folders, options.format) for image in images}
    claims = Counter(path for outputs in results.values() for path in outputs.values())
    for folder in folders.values():
        _prepare(folder)
    settings = settings | {name: getattr(options, name) for name in _READING_OPTIONS}
    models = _given(options, ["shape_model", "intensity_model"])
    settings |= {name: path.name for name, path in models.items()}
    tally: Counter[str] = Counter()
    for number, (image, outputs) in enumerate(results.items(), start=1):
        try:
            if shared := [path for path in outputs.values() if claims[path] > 1]:
                raise InputError(f"Another image would be written to {shared[0]} too.")
            inputs = _inputs(image, partners)
            recipe = Recipe(settings, inputs | models)
            wanted = {
                name: path
                for name, path in outputs.items()
                if options.overwrite or recipe.needs_making(path)
            }
            if wanted:
                with progress_bar(f"{number}/{len(images)} {image.name}") as progress:
                    _make(Files(inputs, wanted), recipe, work, progress)
            tally["done" if wanted else "skipped"] += 1
        except Exception as error:  # whatever is wrong with one file, the rest must finish
            report_error(error, image.name)
            tally["failed"] += 1
    summary = f"{tally['done']} done, {tally['skipped']} already there, {tally['failed']} failed"
    if tally["failed"]:
        raise InputError(f"{summary}; the same command tries the failed ones again.")
    say(f"{summary}{' (--overwrite does them again)' if tally['skipped'] else ''}.")


def _prepare(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {folder}: {error.strerror}.") from error


def _results(image: Path, folders: dict[str, Path], chosen: str | None) -> dict[str, Path]:
    ending = f".{chosen.lstrip('.').lower()}" if chosen else known_suffix(image) or ""
    format_of(bare_name(image) + ending)
    ending = _LABELS_ENDING.get(ending, ending)
    endings = {
        "output": ending,
        "probabilities": f"_probabilities{_PROBABILITIES_ENDING.get(ending, ending)}",
        "overlay": "_overlay.png",
    }
    return {name: folder / (bare_name(image) + endings[name]) for name, folder in folders.items()}


def _make(files: Files, recipe: Recipe, work: Work, progress: Progress) -> None:
    # A run that is killed just after it wrote a new result must still know it for its own.
    for path in files.outputs.values():
        check_writable(path)
        if not path.exists():
            recipe.record(path)
    work(files, progress)
    for path in files.outputs.values():
        recipe.record(path)

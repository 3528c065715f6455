"""Running a command on one image or a folder, without overwriting anything unasked."""

import json
from argparse import Namespace
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from seedcut.cli.console import progress_bar, report_error, say
from seedcut.cli.folders import Partners, is_folder, pair_up
from seedcut.errors import InputError
from seedcut.io.formats import bare_name, format_of, known_suffix
from seedcut.io.writing import check_destination
from seedcut.progress import Progress
from seedcut.storage import replacing

_RECORD = ".seedcut-settings.json"
# What a folder's results are written as, where the image's own format could not hold them.
_LABELS_ENDING = {".jpg": ".png", ".jpeg": ".png"}
_PROBABILITIES_ENDING = {".png": ".tif", ".seg.nrrd": ".nrrd"}


@dataclass(frozen=True)
class Job:
    """The files to read and those to write, each by the name of its option."""

    inputs: dict[str, Path]
    outputs: dict[str, Path]


Work = Callable[[Job, Progress], None]


def run_jobs(options: Namespace, partners: list[str], settings: dict[str, Any], work: Work) -> None:
    """Call `work` for each image.

    `partners` names the options whose files go with an image; `settings` holds whatever else
    decides the results.
    """
    sources = _given(options, partners)
    targets = _given(options, ["output", "probabilities", "overlay"])
    images, found = pair_up(options.image, sources)
    if is_folder(options.image):
        _run_folder(options, images, found, targets, settings, work)
        return
    if options.format:
        raise InputError("--format is for folders; the ending of OUT sets a single file's format.")
    job = Job(_inputs(options.image, found), targets)
    _check(job)
    for path in targets.values():
        check_free(path, options.overwrite)
    with progress_bar(options.image.name) as progress:
        work(job, progress)


def check_free(path: Path, overwrite: bool) -> None:
    """Refuse, before any work is done, a path that cannot or may not be written."""
    check_destination(path)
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


def _check(job: Job) -> None:
    check_apart(job.outputs.values(), job.inputs.values())
    for name, path in job.outputs.items():
        if name != "overlay":
            format_of(path)
        elif known_suffix(path) not in (".png", ".jpg", ".jpeg"):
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
        folder.mkdir(parents=True, exist_ok=True)
    is_resuming = not options.overwrite and any(path.exists() for path in claims)
    _keep_settings(options.output / _RECORD, settings, is_resuming)
    tally: Counter[str] = Counter()
    for number, (image, outputs) in enumerate(results.items(), start=1):
        try:
            if shared := [path for path in outputs.values() if claims[path] > 1]:
                raise InputError(f"Another image would be written to {shared[0]} too.")
            wanted = {
                n: path for n, path in outputs.items() if options.overwrite or not path.exists()
            }
            if wanted:
                job = Job(_inputs(image, partners), wanted)
                with progress_bar(f"{number}/{len(images)} {image.name}") as progress:
                    work(job, progress)
            tally["done" if wanted else "skipped"] += 1
        except Exception as error:  # whatever is wrong with one file, the rest must finish
            report_error(error, image.name)
            tally["failed"] += 1
    summary = f"{tally['done']} done, {tally['skipped']} already there, {tally['failed']} failed"
    if tally["failed"]:
        raise InputError(f"{summary}; the same command tries the failed ones again.")
    say(f"{summary}{' (--overwrite does them again)' if tally['skipped'] else ''}.")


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


def _keep_settings(record: Path, settings: dict[str, Any], is_resuming: bool) -> None:
    """Results made with other settings must not pass for this run's."""
    content = json.dumps({"version": 1, **settings}, default=str, sort_keys=True).encode()
    if is_resuming and record.exists() and record.read_bytes() != content:
        raise InputError(
            f"{record.parent} holds results made with other settings: choose another folder, "
            "or pass --overwrite."
        )
    with replacing(record) as draft:
        draft.write_bytes(content)

"""The commands and their options. Those of the methods come from the parameter models."""

import argparse
from pathlib import Path
from typing import Any, Literal, NoReturn, get_args, get_origin

from pydantic.fields import FieldInfo

from seedcut.io.parameter_file import METHOD_PARAMETERS

_FORMATS = "TIFF, OME-Zarr, NIfTI, NRRD, PNG, JPEG or .npy"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"seedcut: error: {message} (see {self.prog} --help).\n")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *arguments: Any) -> None:  # type: ignore[override]
        from importlib.metadata import version

        print(f"seedcut {version('napari-seedcut')}")
        parser.exit()


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="seedcut", description="Seeded segmentation of images and volumes.")
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(required=True, metavar="COMMAND", title="commands")
    for name, command, add_options, summary in [
        ("segment", ("segment", "segment"), _segment, "Segment an image, or a folder, from seeds."),
        ("fill", ("segment", "fill"), _fill, "Complete a volume from its labelled slices."),
        ("train-shape", ("train", "shape"), _train_shape, "Learn a shape model from masks."),
        (
            "train-intensity",
            ("train", "intensity"),
            _train_intensity,
            "Learn an intensity model from labelled images.",
        ),
        ("demo", ("demo", "demo"), _demo, "Segment a sample and show it, or write a picture."),
    ]:
        subparser = commands.add_parser(name, help=summary, description=summary)
        subparser.set_defaults(command=command)
        add_options(subparser)
    return parser


def parameter_fields() -> dict[str, dict[str, FieldInfo]]:
    """Return each parameter's description by the name of every method that has it."""
    fields: dict[str, dict[str, FieldInfo]] = {}
    for method, model in METHOD_PARAMETERS.items():
        for name, field in model.model_fields.items():
            fields.setdefault(name, {})[method] = field
    return fields


def _segment(parser: argparse.ArgumentParser) -> None:
    _add_image(parser)
    _add_path(parser, "seeds", "SEEDS", "label image, 0 unmarked; or a folder of them", nargs="?")
    _add_results(parser)
    _add_path(parser, "--probabilities", "PATH", "also write each label's probability map")
    inputs = parser.add_argument_group("further input")
    _add_path(inputs, "--mask", "PATH", "voxels where it is 0 are left out; a file or a folder")
    _add_path(inputs, "--boundaries", "PATH", "a map that is high where objects end; likewise")
    _add_path(inputs, "--shape-model", "FILE", "from train-shape; applies to the highest label")
    _add_path(inputs, "--intensity-model", "FILE", "from train-intensity; SEEDS may be left out")
    _add_reading(parser)
    size = parser.add_argument_group("large volumes")
    size.add_argument(
        "--max-memory",
        metavar="SIZE",
        help="such as 4GB; a larger job is solved in blocks (default: most of what is free)",
    )
    size.add_argument(
        "--scheduler", metavar="ADDRESS", help="solve the blocks on this dask.distributed cluster"
    )
    method = parser.add_argument_group("method")
    method.add_argument(
        "--method", choices=METHOD_PARAMETERS, help="random walker or graph cut (default: walk)"
    )
    _add_path(method, "--parameters", "FILE", "saved from the panel; other options override it")
    for name, by_method in parameter_fields().items():
        _add_parameter(method, name, by_method)


def _add_parameter(group: Any, name: str, by_method: dict[str, FieldInfo]) -> None:
    texts = {
        method: f"{field.description} Default: {field.default}.".removesuffix(" Default: None.")
        for method, field in by_method.items()
    }
    text = " ".join(f"With {method}: {text}" for method, text in texts.items())
    if len(by_method) == len(METHOD_PARAMETERS) and len(set(texts.values())) == 1:
        text = texts["walk"]
    kinds = [field.annotation for field in by_method.values()]
    kinds += [part for kind in kinds if get_origin(kind) is not Literal for part in get_args(kind)]
    choices = [value for kind in kinds if get_origin(kind) is Literal for value in get_args(kind)]
    # Values stay text: the model converts and checks them, as it does for the API.
    form: dict[str, Any] = {"metavar": "NUMBER"}
    if choices:
        form = {"choices": list(dict.fromkeys(choices)), "type": type(choices[0])}
    elif bool in kinds:
        form = {"action": argparse.BooleanOptionalAction}
    flag = "--" + name.strip("_").replace("_", "-")
    group.add_argument(flag, dest=name, help=text.replace("%", "%%"), **form)


def _fill(parser: argparse.ArgumentParser) -> None:
    _add_image(parser)
    _add_path(parser, "labels", "LABELS", "some slices labelled in full, the rest 0; or a folder")
    _add_results(parser)
    parser.add_argument(
        "--axis", choices=[*"tzyx0123"], help="the axis across the labelled slices (default: found)"
    )
    parser.add_argument(
        "--only", type=int, metavar="ID", help="fill this label alone, from the slices that hold it"
    )
    _add_reading(parser)


def _train_shape(parser: argparse.ArgumentParser) -> None:
    _add_path(parser, "masks", "MASKS", "files or folders; one example each", nargs="+")
    _add_output(parser, "MODEL", "the model file to write")
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument(
        "--label", type=int, metavar="ID", help="the object's id (default: all but 0, as one)"
    )
    choice.add_argument(
        "--each-label",
        action="store_true",
        help="every id but 0 is an example of its own (the default for a single file)",
    )
    _add_spacing(parser)
    _add_layer(parser)


def _train_intensity(parser: argparse.ArgumentParser) -> None:
    _add_image(parser)
    _add_path(parser, "labels", "LABELS", "label image, 0 unlabelled; or a folder of them")
    _add_output(parser, "MODEL", "the model file to write")
    parser.add_argument(
        "--background",
        type=int,
        metavar="ID",
        help="0 in LABELS is background, not unlabelled: give it this id",
    )
    _add_reading(parser, spacing=False)


def _demo(parser: argparse.ArgumentParser) -> None:
    _add_path(parser, "--picture", "PNG", "write this picture, and open no window")


def _add_path(group: Any, name: str, metavar: str, text: str, **settings: Any) -> None:
    group.add_argument(name, type=Path, metavar=metavar, help=text, **settings)


def _add_image(parser: argparse.ArgumentParser) -> None:
    _add_path(parser, "image", "IMAGE", f"{_FORMATS}; or a folder of them")


def _add_output(parser: argparse.ArgumentParser, metavar: str, text: str) -> None:
    parser.add_argument("-o", "--output", type=Path, required=True, metavar=metavar, help=text)
    parser.add_argument("--overwrite", action="store_true", help="replace results that exist")


def _add_results(parser: argparse.ArgumentParser) -> None:
    _add_output(parser, "OUT", "the labels, in the format of its ending; a folder if IMAGE is one")
    parser.add_argument(
        "--format",
        metavar="ENDING",
        help="for a folder's results, such as nii.gz (default: IMAGE's)",
    )
    _add_path(parser, "--overlay", "PNG", "also draw the outlines on the image")


def _add_reading(parser: argparse.ArgumentParser, spacing: bool = True) -> None:
    group = parser.add_argument_group("reading files")
    if spacing:
        _add_spacing(group)
    axes = group.add_mutually_exclusive_group()
    axes.add_argument("--axes", help="the image's axes, from t, c, z, y, x, such as czyx")
    axes.add_argument("--channel-axis", type=int, metavar="N", help="the image's axis of channels")
    group.add_argument("--series", type=int, metavar="N", help="which image in a file, from 0")
    _add_layer(group)


def _add_layer(group: Any) -> None:
    group.add_argument("--layer", type=int, metavar="N", help="which layer of overlapping segments")


def _add_spacing(group: Any) -> None:
    group.add_argument(
        "--spacing",
        type=numbers,
        nargs="+",
        action=_Flatten,
        metavar="SIZE",
        help="voxel size in array order (z y x), in place of the file's",
    )


def numbers(text: str) -> list[float]:
    return [float(part) for part in text.split(",")]


class _Flatten(argparse.Action):
    """Accept ``3,1,1`` as well as ``3 1 1``."""

    def __call__(self, parser: Any, options: Any, values: Any, flag: str | None = None) -> None:
        setattr(options, self.dest, [number for part in values for number in part])

"""`seedcut segment` and `seedcut fill`."""

from argparse import Namespace
from contextlib import AbstractContextManager, closing, nullcontext
from functools import partial
from typing import Any

import seedcut
from seedcut.annotation.slice_gaps import describe_gap
from seedcut.cli.arguments import parameter_fields
from seedcut.cli.console import say
from seedcut.cli.inputs import open_image, open_labels, result_grid, spacing_of
from seedcut.cli.jobs import Files, run_jobs
from seedcut.cli.overlay import write_overlay
from seedcut.errors import InputError
from seedcut.io import Raster, load_parameters, read_image, write_labels, write_probabilities
from seedcut.io.alignment import onto_grid
from seedcut.io.parameter_file import METHOD_PARAMETERS
from seedcut.io.writing import check_format_holds
from seedcut.methods.memory import check_budget
from seedcut.methods.segmentation import Segmentation
from seedcut.progress import Progress

_FUNCTION_OF = {"walk": "random_walker", "cut": "graph_cut"}


def segment(options: Namespace) -> None:
    method, parameters = _chosen_parameters(options)
    if options.seeds is None and options.intensity_model is None:
        raise InputError("Give SEEDS, or an --intensity-model to do without them.")
    if options.intensity_model and method != "walk":
        raise InputError("An --intensity-model needs --method walk.")
    keywords = dict(parameters)
    if options.max_memory:
        keywords["max_memory"] = check_budget(options.max_memory)
    if options.shape_model:
        keywords["shape_model"] = seedcut.ShapeModel.load(options.shape_model)
    if options.intensity_model:
        keywords["priors"] = seedcut.IntensityModel.load(options.intensity_model)
    solve = partial(getattr(seedcut, _FUNCTION_OF[method]), **keywords)

    def work(files: Files, progress: Progress) -> None:
        image = _open_image(files, options)
        seeds, maps = None, {}
        if "seeds" in files.inputs:
            seeds = open_labels(files.inputs["seeds"], options, image)
        if "mask" in files.inputs:
            maps["mask"] = open_labels(files.inputs["mask"], options, image).data
        if path := files.inputs.get("boundaries"):
            boundaries = read_image(path, series=options.series, axes=image.grid.axes)
            maps["boundaries"] = onto_grid(boundaries, image, path).data
        # Only the solve goes to a cluster: its workers cannot see the blocks that are kept here.
        with _scheduled_on(client):
            result = solve(
                image.data,
                seeds and seeds.data,
                spacing=spacing_of(image, options),
                channel_axis=image.channel_axis,
                progress=progress,
                **maps,
            )
        if result.blockwise:
            say(f"seedcut: note: {files.inputs['image']} was solved in blocks, to fit in memory.")
        _write_results(files, result, image, seeds, options)

    settings = {"method": method, "parameters": parameters}
    with _client(options.scheduler) as client:
        run_jobs(options, ["seeds", "mask", "boundaries"], settings, work)


def fill(options: Namespace) -> None:
    def work(files: Files, progress: Progress) -> None:
        image = _open_image(files, options)
        labels = open_labels(files.inputs["labels"], options, image)
        axis = _axis_number(options.axis, image.grid.axes)
        result = seedcut.fill_slices(
            image.data,
            labels.data,
            axis=axis,
            only=options.only,
            spacing=spacing_of(image, options),
            channel_axis=image.channel_axis,
            progress=progress,
        )
        if options.only is None and (gap := describe_gap(labels.data, axis)):
            advice = "To fill it from its own slices, pass --only with its id."
            say(f"seedcut: note: {files.inputs['labels']}: {gap} {advice}")
        _write_results(files, result, image, labels, options)

    settings = {"method": "fill", "axis": options.axis, "only": options.only}
    run_jobs(options, ["labels"], settings, work)


def _open_image(files: Files, options: Namespace) -> Raster:
    """Also refuse now a format that could not hold the results."""
    image = open_image(files.inputs["image"], options)
    for name in files.outputs.keys() - {"overlay"}:
        check_format_holds(files.outputs[name], image.grid, image.grid_shape)
    return image


def _chosen_parameters(options: Namespace) -> tuple[str, dict[str, Any]]:
    method, values = load_parameters(options.parameters) if options.parameters else ("walk", {})
    if options.parameters and options.method not in (None, method):
        raise InputError(f"{options.parameters} is for --method {method}, not {options.method}.")
    method = options.method or method
    for name, by_method in parameter_fields().items():
        if (value := getattr(options, name)) is not None:
            if method not in by_method:
                raise InputError(f"The parameter {name} needs --method {' or '.join(by_method)}.")
            values[name] = value
    return method, METHOD_PARAMETERS[method].checked(values).model_dump()


def _axis_number(axis: str | None, axes: str) -> int | None:
    if axis is None or axis.isdigit():
        return None if axis is None else int(axis)
    if axis not in axes:
        raise InputError(f"The image has no axis {axis}, only {', '.join(axes)}.")
    return axes.index(axis)


def _client(address: str | None) -> AbstractContextManager[Any]:
    if address is None:
        return nullcontext()
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs pip install 'napari-seedcut[cluster]'.") from None
    try:
        client = Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address} ({error}).") from error
    if not client.nthreads():
        say(
            f"seedcut: note: the cluster at {address} has no workers yet; blocks will wait for one."
        )
    return closing(client)


def _scheduled_on(client: Any) -> AbstractContextManager[Any]:
    return nullcontext() if client is None else client.as_current()


def _write_results(
    files: Files, result: Segmentation, image: Raster, seeds: Raster | None, options: Namespace
) -> None:
    grid = result_grid(image, options)
    names, colours = (seeds.names, seeds.colours) if seeds else ({}, {})
    if path := files.outputs.get("output"):
        write_labels(path, result.labels, grid, names=names, colours=colours)
    if path := files.outputs.get("probabilities"):
        write_probabilities(path, result.probabilities, grid, label_ids=result.label_ids)
    if path := files.outputs.get("overlay"):
        write_overlay(path, image, result.labels, colours=colours)

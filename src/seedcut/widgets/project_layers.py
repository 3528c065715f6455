"""The layers that a project refers to: noting them down, and finding or opening them again."""

import math
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from seedcut.annotation.fingerprint import LARGEST_HASHED_WHOLE, fingerprint
from seedcut.annotation.project import GuideReference, Guides, ImageReference, Project
from seedcut.annotation.sparse_array import SparseArray
from seedcut.errors import InputError
from seedcut.widgets.geometry import drawn_region, finest_data, geometry_of, grid_shape, place
from seedcut.widgets.guide_form import GuideForm

_last_fingerprints: WeakKeyDictionary[Any, str] = WeakKeyDictionary()


def referrer(layer: Any, *, is_needed: bool = True) -> Callable[[], ImageReference]:
    """Note a layer now. The returned function reads its voxels, off the GUI thread.

    A file that is damaged or gone must not stop the work being saved, so the layer then keeps its
    last fingerprint, or has none if it is not needed.
    """
    name, data, source = layer.name, finest_data(layer), layer.source
    path = source.path and str(Path(source.path).absolute())

    def refer() -> ImageReference:
        try:
            _last_fingerprints[layer] = fingerprint(data)
        except Exception:  # each reader has its own errors
            if is_needed and layer not in _last_fingerprints:
                raise
        known = _last_fingerprints.get(layer, "")
        return ImageReference(name=name, fingerprint=known, path=path, reader=source.reader_plugin)

    return refer


def find_or_open(
    viewer: Any, reference: ImageReference, folder: Path, suits: Callable[[Any], bool]
) -> Any:
    """Return the layer, or None if it is neither open nor in its file. `folder` may hold that."""
    path = None
    if reference.path is not None:
        beside = folder / Path(reference.path.replace("\\", "/")).name  # moved together
        path = next((one for one in (Path(reference.path), beside) if one.exists()), None)

    def is_from_file(layer: Any) -> bool:
        source = layer.source.path
        return bool(path and source and Path(source).resolve() == path.resolve())

    def find() -> Any:
        layers = list(filter(suits, viewer.layers))
        layers.sort(key=lambda one: (not is_from_file(one), one.name != reference.name))
        same = (one for one in layers if fingerprint(finest_data(one)) == reference.fingerprint)
        return next(same, None)

    layer = find()
    # A large image is only sampled, so the project's own file outranks any other that matches.
    if path is not None and (layer is None or (layer.source.path and not is_from_file(layer))):
        viewer.open(path, plugin=reference.reader)
        layer = find()
    return layer


def guides_referrer(form: GuideForm, image: Any) -> Callable[[], Guides]:
    """Like `referrer`, for the region and the layers that guide the runs."""
    region = None
    with suppress(InputError):  # a region that cannot be used must not stop the work being saved
        box = drawn_region(form.region.layer, image)
        region = box and [(side.start, side.stop) for side in box]
    chosen = {role: one.layer for role, one in form.maps.items() if one.layer is not None}
    notes: dict[Any, Any] = {
        role: (referrer(one, is_needed=False), geometry_of(one)) for role, one in chosen.items()
    }
    return lambda: Guides(
        region=region,
        layers={
            role: GuideReference(**refer().model_dump(), geometry=geometry)
            for role, (refer, geometry) in notes.items()
        },
    )


def mask_reader(form: GuideForm, image: Any) -> Callable[[], Any]:
    """Like `referrer`, for the voxels of the mask, which may have been painted or computed.

    The function gives None for a mask that does not fit the image, or is lazy and large.
    """
    data = None if form.mask.layer is None else finest_data(form.mask.layer)
    shape = grid_shape(image)

    def read() -> Any:
        if data is None or tuple(data.shape) != shape:
            return None
        if isinstance(data, np.ndarray | SparseArray):
            return data
        with suppress(Exception):  # as for its fingerprint
            return np.asarray(data) if math.prod(shape) <= LARGEST_HASHED_WHOLE else None
        return None

    return read


def restore_guides(project: Project, form: GuideForm, viewer: Any, folder: Path) -> str:
    """Make the guides those of the project. Returns what the user must know about that."""
    guides, news = project.settings.guides, ""
    if guides is None:
        return news
    form.show_region(tuple(slice(*side) for side in guides.region) if guides.region else None)
    references: dict[Any, GuideReference] = guides.layers
    for role, choice in form.maps.items():
        layer, reference = None, references.get(role)
        if reference is not None and choice is form.mask and project.mask is not None:
            layer = viewer.add_labels(project.mask, name=reference.name, opacity=0.2)
        elif reference is not None:
            # A damaged map must not lock the objects away, and each reader has its own errors.
            with suppress(Exception):
                layer = find_or_open(viewer, reference, folder, choice.suits)
        if reference is not None and layer is None:
            news += f"The {role} '{reference.name}' is missing: choose it, or results will differ. "
        elif reference is not None:
            place(layer, reference.geometry.model_dump())
        choice.layer = layer
    for kind in form.models.keys() - project.models.keys():
        news += f"The {kind} model was dropped, since the project has none. "
    form.shelf.put(project.models.get("shape"))
    form.use_intensities(project.models.get("intensity"))
    return news

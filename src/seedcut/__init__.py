"""Seeded segmentation in any number of dimensions."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from seedcut.errors import Cancelled as Cancelled
    from seedcut.errors import ConvergenceError as ConvergenceError
    from seedcut.errors import InputError as InputError
    from seedcut.methods.fill_slices import fill_slices as fill_slices
    from seedcut.methods.graph_cut import graph_cut as graph_cut
    from seedcut.methods.live import LiveSegmenter as LiveSegmenter
    from seedcut.methods.random_walker import random_walker as random_walker
    from seedcut.methods.segmentation import Segmentation as Segmentation
    from seedcut.methods.surface import segment_surface as segment_surface
    from seedcut.priors.intensity_model import IntensityModel as IntensityModel
    from seedcut.priors.shape.model import ShapeModel as ShapeModel
    from seedcut.solvers.cut import solve_cut as solve_cut
    from seedcut.solvers.walk import solve_walk as solve_walk

# Names load on first use, so that `seedcut --help` and napari's start do not wait for numba.
_MODULE_OF = {
    "Cancelled": "errors",
    "ConvergenceError": "errors",
    "InputError": "errors",
    "IntensityModel": "priors.intensity_model",
    "LiveSegmenter": "methods.live",
    "Segmentation": "methods.segmentation",
    "ShapeModel": "priors.shape.model",
    "fill_slices": "methods.fill_slices",
    "graph_cut": "methods.graph_cut",
    "random_walker": "methods.random_walker",
    "segment_surface": "methods.surface",
    "solve_cut": "solvers.cut",
    "solve_walk": "solvers.walk",
}
__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'seedcut' has no attribute {name!r}")
    return getattr(import_module(f"seedcut.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__

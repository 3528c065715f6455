"""Seeded segmentation in any number of dimensions."""

from importlib import import_module
from typing import Any

# Names load on first use, so that `seedcut --help` and napari's start do not wait for numba.
_MODULE_OF = {
    "Cancelled": "errors",
    "ConvergenceError": "errors",
    "InputError": "errors",
    "IntensityModel": "priors.intensity_model",
    "LiveSegmenter": "methods.live",
    "Segmentation": "methods.segmentation",
    "ShapeModel": "priors.shape_model",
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

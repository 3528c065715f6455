"""Users' files: images and labels with their geometry, and saved parameters."""

from seedcut.io.geometry import Geometry
from seedcut.io.parameter_file import load_parameters, save_parameters
from seedcut.io.raster import Raster
from seedcut.io.reading import read_image, read_labels
from seedcut.io.writing import write_image, write_labels, write_probabilities

__all__ = [
    "Geometry",
    "Raster",
    "load_parameters",
    "read_image",
    "read_labels",
    "save_parameters",
    "write_image",
    "write_labels",
    "write_probabilities",
]

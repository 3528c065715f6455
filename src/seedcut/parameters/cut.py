"""The graph cut's parameters."""

from seedcut.parameters.base import Parameters


class CutParameters(Parameters):
    """Keywords of `seedcut.graph_cut`."""

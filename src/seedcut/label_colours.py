"""Colours for labels that come with none."""

import colorsys

_GOLDEN_SECTION = 0.618034


def label_colour(label: int) -> tuple[float, float, float]:
    """Return red, green and blue from 0 to 1: black for 0, and far apart for successive ids."""
    if label == 0:
        return (0.0, 0.0, 0.0)
    return colorsys.hsv_to_rgb(label * _GOLDEN_SECTION % 1, 0.85, 1.0)

"""Notice labels that were drawn on different slices, which filling takes as gaps in them."""

from typing import Any

import numpy as np

from seedcut.image.labelled_slices import find_labelled_slices


def describe_gap(labels: Any, axis: int | None) -> str | None:
    """Name a label that a labelled slice lacks between two of its own, if there is one."""
    labels = np.asarray(labels)
    for along, drawn in find_labelled_slices(labels > 0, axis).items():
        last_seen: dict[int, int] = {}
        for place, index in enumerate(drawn):
            plane = np.moveaxis(labels, along, 0)[index]
            for label in map(int, np.unique(plane[plane > 0])):
                if (gap := last_seen.get(label, place) + 1) < place:
                    return (
                        f"Label {label} is missing on the labelled slice {drawn[gap]}, between its "
                        f"slices {drawn[gap - 1]} and {index}, so it has a gap there."
                    )
                last_seen[label] = place
    return None

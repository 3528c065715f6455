"""Mean Dice with and without a shape model, by the suite's protocol, with default parameters.

python benchmarks/shape_accuracy.py DATA [--method graph_cut|random_walker]
"""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from shape_cases import SETS, TEST_CASES, fit_model, merged_cases, occluded, turned_and_scaled
from suite import Case, dice
from timing import print_table

import seedcut

CONDITIONS: dict[str, Callable[[Case], Case]] = {
    "clean": lambda case: case,
    "occluded": occluded,
    "occluded, textured band": partial(occluded, noise=0.1),
}
TARGETS = {
    "clean": {"lungs_xray": 0.94, "hippocampus_mri": 0.85, "horses": 0.89},
    "occluded": {"lungs_xray": 0.88, "hippocampus_mri": 0.75, "horses": 0.78},
}


def rows(data: Path, method: Callable[..., seedcut.Segmentation]) -> Iterator[list[str]]:
    def score(case: Case, model: seedcut.ShapeModel | None) -> float:
        result = method(case.image, case.seeds, **case.geometry, shape_model=model)
        return dice(result.labels, case.truth)

    for set_name in SETS:
        cases = merged_cases(data, set_name)
        model = fit_model(cases[:-TEST_CASES])
        turned = {"turned 30°, scaled 1.3": turned_and_scaled} if set_name == "lungs_xray" else {}
        for condition, change in (CONDITIONS | turned).items():
            changed = [change(case) for case in cases[-TEST_CASES:]]
            plain, guided = ([score(case, each) for case in changed] for each in (None, model))
            figures = (f"{x:.3f}" for x in (np.mean(plain), np.mean(guided), min(guided)))
            yield [set_name, condition, *figures, TARGETS.get(condition, {}).get(set_name, "")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--method", choices=["graph_cut", "random_walker"], default="graph_cut")
    arguments = parser.parse_args()
    header = ["set", "images", "without shape", "with shape", "worst case", "target"]
    print_table(header, rows(arguments.data, getattr(seedcut, arguments.method)))


if __name__ == "__main__":
    main()

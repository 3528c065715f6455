"""Mean Dice on the suite with default parameters, beside the best peer of each set.

python benchmarks/accuracy.py DATA [TASK ...]
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np
from suite import BEST_PEER, Case, dice, load_cases

import seedcut


def score_strokes(method: str, **keywords: str) -> Callable[[Case], float]:
    def score(case: Case) -> float:
        result = getattr(seedcut, method)(case.image, case.seeds, **case.geometry, **keywords)
        return dice(result.labels, case.truth)

    return score


def score_slices(case: Case) -> float:
    # The suite labels the background 1; on a user's slices it is 0.
    labels = np.where(case.slice_seeds > 1, case.slice_seeds, 0)
    result = seedcut.fill_slices(case.image, labels, **case.geometry)
    return dice(result.labels, case.truth, case.slice_seeds == 0)


TASKS = {
    "walk": ("marked", score_strokes("random_walker")),
    "cut": ("marked", score_strokes("graph_cut")),
    "similar": ("similar", score_strokes("random_walker", find="similar")),
    "slices": ("slices", score_slices),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("tasks", nargs="*", help=f"any of {', '.join(TASKS)}; all by default")
    arguments = parser.parse_args()
    for name in arguments.tasks or TASKS:
        task, score = TASKS[name]
        print(f"\n| {name} | all cases | tuning half | other half | best peer |\n{'|---' * 5}|")
        rows = []
        for set_name, peer in BEST_PEER[task].items():
            scores = [score(case) for case in load_cases(arguments.data, set_name)]
            others = np.mean(scores[1::2]) if len(scores) > 1 else np.nan
            rows.append([np.mean(scores), np.mean(scores[::2]), others, peer])
            print_row(set_name, rows[-1])
        print_row("**mean**", np.mean(rows, axis=0))


def print_row(name: str, values: list[float]) -> None:
    cells = ("" if np.isnan(value) else f"{value:.3f}" for value in values)
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()

"""What the command line tells the user: progress, notes and errors, all on standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm

from seedcut.errors import ConvergenceError, InputError
from seedcut.progress import Progress

EXPECTED_ERRORS = (InputError, ConvergenceError, MemoryError, OSError)


def say(sentence: str) -> None:
    tqdm.write(sentence, file=sys.stderr)


def report_error(error: Exception, subject: str = "error") -> None:
    """Print one line, with no traceback."""
    cause = " ".join(str(error).split())
    if not isinstance(error, InputError):
        cause = f"{type(error).__name__}: {cause}"
    say(f"seedcut: {subject}: {cause}")


@contextmanager
def progress_bar(title: str) -> Iterator[Progress]:
    """Yield a progress callback. The bar shows on a terminal only, to keep logs clean."""
    layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
    with tqdm(desc=title, total=1.0, bar_format=layout, leave=False, disable=None) as bar:
        yield lambda share: bar.update(min(share, 1.0) - bar.n)

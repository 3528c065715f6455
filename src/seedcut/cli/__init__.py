"""The `seedcut` command."""

import signal
import sys
from collections.abc import Sequence
from importlib import import_module

from seedcut.cli.arguments import build_parser
from seedcut.cli.console import EXPECTED_ERRORS, report_error

_INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    options = build_parser().parse_args(arguments)
    # Imported only now, so that --help does not wait for the solvers.
    module, function = options.command
    # A batch system stops a job with SIGTERM: clear drafts and blocks away, as after Ctrl+C.
    usual = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        getattr(import_module(f"seedcut.cli.{module}"), function)(options)
    except EXPECTED_ERRORS as error:
        report_error(error)
        return 1
    except KeyboardInterrupt:
        print("seedcut: interrupted; finished files are kept.", file=sys.stderr)
        return _INTERRUPTED
    finally:
        signal.signal(signal.SIGTERM, usual)
    return 0

"""The exceptions that callers may want to tell apart."""


class InputError(ValueError):
    """The input cannot be used. The message is a sentence for the user that names the cause."""


class ConvergenceError(RuntimeError):
    """A solver stopped before it reached the accuracy that it promises."""


class Cancelled(Exception):
    """Raise this from a progress callback to stop a run."""


def cause_of(error: BaseException) -> str:
    """Shorten a library's error to one line that fits inside a sentence."""
    return " ".join(str(error).split())[:200].rstrip(".") or type(error).__name__

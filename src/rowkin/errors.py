"""Errors that the user can mend. The command line prints their message, with no traceback."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches


class InputError(ValueError):
    """The input or the options are at fault. The command line exits with status 2."""


class DataError(InputError):
    """A table cannot be read or modelled as it stands."""


class OptionError(InputError):
    """An option is unknown, impossible or at odds with another."""


class ModelFileError(InputError):
    """A saved model is missing, damaged or newer than this version."""


class ClusterError(ConnectionError):
    """A cluster failed in the middle of a run. The command line exits with status 1."""


def listing(names: Iterable[object], most: int = 12) -> str:
    """Quote the first few names for a message.

    >>> listing(["a", "b", "c"], most=2)
    "'a', 'b' and 1 more"
    """
    quoted = [repr(name) for name in names]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def suggestion(name: str, known: Iterable[str]) -> str:
    """Offer the closest known name, or list them all."""
    known = list(known)
    close = get_close_matches(name, known, n=1)
    return f"Did you mean {close[0]!r}?" if close else f"Choose from {listing(known, most=20)}."


def require(condition: object, message: str) -> None:
    """Refuse an option unless the condition holds."""
    if not condition:
        raise OptionError(message)


def stop_if_open(questions: Sequence[str], source: object = "The table") -> None:
    """Stop with one message that lists every question that a source leaves open, if any."""
    if len(questions) == 1:
        raise DataError(questions[0])
    if questions:
        listed = "".join(f"\n- {question}" for question in questions)
        raise DataError(f"{source} leaves {len(questions)} questions open.{listed}")

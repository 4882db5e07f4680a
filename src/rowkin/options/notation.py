"""The options that say what the cells of a table mean."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypedDict


@dataclass(frozen=True, kw_only=True)
class Notation:
    """How to read cells that are ambiguous by themselves.

    Parameters
    ----------
    decimal
        The decimal mark.
    date_order
        Whether 03/04/2025 starts with the day or the month.
    missing
        A further spelling of an empty cell, such as -999. Repeatable.
    """

    decimal: Literal[".", ","] | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    missing: tuple[str, ...] = ()


class NotationKeywords(TypedDict, total=False):
    """`Notation`, as the keywords of a function."""

    decimal: Literal[".", ","] | None
    date_order: Literal["dmy", "mdy"] | None
    missing: str | float | Sequence[str | float]

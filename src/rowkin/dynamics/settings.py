"""The options that all models share, and the checks that each model makes of its own."""

from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

from rowkin.errors import OptionError, listing, require
from rowkin.spelling import option

# A trace is built in memory, and a table of this many rows takes a few gigabytes.
MAX_TRACE_ROWS = 50_000_000


class RunningKeywords(TypedDict, total=False):
    """Where the work runs, and with which random numbers."""

    seed: int
    jobs: int | None
    cluster: Any


class SweepKeywords(RunningKeywords, total=False):
    """The options of `simulate` that every model takes."""

    replicates: int
    sweep: str | None
    values: Sequence[Any]


class SearchKeywords(RunningKeywords, total=False):
    """The options of `learn` that every model takes."""

    fixed: Mapping[str, Any] | None
    restarts: int | None


def check_ranges(settings: object, **ranges: tuple[float, float]) -> None:
    """Refuse a setting that is outside its closed range. None stands for a default."""
    for name, (low, high) in ranges.items():
        value = getattr(settings, name)
        require(
            value is None or low <= value <= high,
            f"{option(name)} must be from {low:,.10g} to {high:,.10g}, not {value}.",
        )


def check_trace_size(n_rows: int) -> None:
    require(
        n_rows <= MAX_TRACE_ROWS,
        f"That trace would have over {MAX_TRACE_ROWS:,} rows. Ask for fewer steps or agents.",
    )


def refuse_other_models_options(
    model: str, options: Mapping[str, Any], keywords: Mapping[str, type]
) -> None:
    """`keywords` has the TypedDict of each model's options, by the model's name."""
    for name in options:
        users = [user for user, group in keywords.items() if name in group.__annotations__]
        if model not in users:
            raise OptionError(
                f"{option(name)} is an option of {listing(users)}, not of {model!r}. Leave it out."
            )

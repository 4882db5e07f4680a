"""The options of `revise` and `impact`."""

from dataclasses import dataclass
from typing import Any, TypedDict

from rowkin.errors import require
from rowkin.options.reading import ReadingKeywords
from rowkin.options.task import BadRows, Names
from rowkin.options.validation import normalise
from rowkin.spelling import option

# Nobody lets a price rise sixfold, so a larger share was meant as a percentage.
_LARGEST_SHARE = 5


@dataclass(frozen=True, kw_only=True)
class PolicyOptions:
    """How a table of policies is priced.

    Parameters
    ----------
    claims
        For a premium: the claims of these policies, which give costs and loss ratios.
    id
        The column that names each row in impact.csv, if not the model's own.
    bad_rows
        Whether an impossible row, such as a negative count, stops the run or is left out.
    """

    claims: Any = None
    id: str | None = None
    bad_rows: BadRows = "stop"

    def __post_init__(self) -> None:
        normalise(self)


@dataclass(frozen=True, kw_only=True)
class RevisionOptions(PolicyOptions):
    """What a revision may move.

    Parameters
    ----------
    note
        Why the revision was made, for the model's log.
    lock
        A table to take exactly as the edits have it, with every cell locked. Repeatable.
    unlock
        A table whose earlier locks to release. Repeatable.
    refit
        Whether to refit the free cells. If not, only the base rate and empty cells move.
    """

    note: str = ""
    lock: tuple[str, ...] = ()
    unlock: tuple[str, ...] = ()
    refit: bool = True


@dataclass(frozen=True, kw_only=True)
class ImpactOptions(PolicyOptions):
    """Which prices to compare, and within which limits.

    Parameters
    ----------
    against
        The model of the old prices.
    current
        The column of the old prices, for one unit of exposure.
    by
        A column to show the segments of, beside the model's own. Repeatable.
    cap
        The largest rise to allow a row, as a share: 0.15.
    floor
        The largest fall to allow a row, as a share: -0.1.
    overall
        Scale the new prices so that the total changes by this share. 0 compares a pure premium
        with prices that also hold expenses and profit.
    use
        The model of the new file to use, if not the chosen one.
    against_use
        The model of the old file to use, if not the chosen one.
    """

    against: Any = None
    current: str | None = None
    by: tuple[str, ...] = ()
    cap: float | None = None
    floor: float | None = None
    overall: float | None = None
    use: str | None = None
    against_use: str | None = None

    def check(self) -> None:
        require(
            (self.against is None) != (self.current is None),
            f"Give the old prices with either {option('against')} or {option('current')}.",
        )
        require(
            self.against is not None or not self.against_use,
            f"{option('against_use')} needs {option('against')}.",
        )
        for name, low, high, example in (
            ("cap", 0, _LARGEST_SHARE, 0.15),
            ("floor", -1, 0, -0.1),
            ("overall", -1, _LARGEST_SHARE, 0.03),
        ):
            share = getattr(self, name)
            require(
                share is None or share == 0 or low < share < high,
                f"{option(name)} takes a share between {low} and {high}, not {share}: "
                f"{option(name, example)} is {example:+.0%}.",
            )


class PolicyKeywords(TypedDict, total=False):
    """`PolicyOptions`, and the cores, as the keywords of a function."""

    claims: Any
    id: str | None
    bad_rows: BadRows
    jobs: int | None


class RevisionKeywords(PolicyKeywords, ReadingKeywords, total=False):
    """`RevisionOptions`, as the keywords of a function."""

    note: str
    lock: Names
    unlock: Names
    refit: bool


class ImpactKeywords(PolicyKeywords, ReadingKeywords, total=False):
    """`ImpactOptions`, as the keywords of a function."""

    against: Any
    current: str | None
    by: Names
    cap: float | None
    floor: float | None
    overall: float | None
    use: str | None
    against_use: str | None

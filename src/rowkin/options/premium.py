"""The options of a premium."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypedDict

from rowkin.errors import OptionError, require
from rowkin.options.task import TWEEDIE_POWER, BadRows, Names
from rowkin.options.validation import normalise
from rowkin.spelling import option

# The name of the tariff among a premium's models. Its options hold for every part.
TARIFF = "tables"
PARTS = ("frequency", "severity", "large")
NO_COVER_COLUMN = "none"

CountFamily = Literal["poisson", "negative_binomial", "zero_inflated"]
LargeLosses = Literal["credible", "flat"]
Caps = float | str | Sequence[float | str] | Mapping[str, float] | None


@dataclass(frozen=True, kw_only=True)
class PremiumSpec:
    """The part that each column of the policies and of the claims plays.

    Parameters
    ----------
    id
        The column of both tables that names the policy. Repeatable, for a key of several columns.
    amount
        The column of the claims with each one's cost. A negative amount is a recovery.
    exposure
        The column of the policies with the time at risk.
    peril
        The column of the claims whose values each get a tariff. The premium is their sum.
    time
        The column of the policies with each row's year or first day. The premium follows its
        trend, and claims are joined on it if they have it too.
    claim_time
        The column of the claims with their year or date, if it is not named as the time is.
    claim_id
        The column of the claims whose rows are payments of one claim.
    cover
        A peril that is optional, with the yes/no column of who has it, as in theft=has_theft; or a
        category and its levels that do, as in theft=plan:Full,Plus. Repeatable. By default one
        that the claims make evident; theft=none charges every policy.
    count
        A column of the policies that counts claims. It is compared with the claims, and is no
        input. Repeatable, for one column a peril.
    current
        A column of current prices, for one unit of exposure, to compare the tariff with.
    cap
        The amount above which a claim is a large loss, or one peril's, as in theft=20000.
        Repeatable. By default each peril's 99th percentile.
    large_losses
        Whether the cost above the cap gets its own relativities where they are credible, or is one
        flat loading for all.
    group
        A column whose rows must stay on one side of every split, such as a fleet. The rows of one
        policy always do.
    drop
        A column to leave out. Repeatable.
    keep
        A column to use as an input though it would be left out. Repeatable.
    category
        A column to read as categories though it holds numbers. Repeatable.
    sensitive
        A column, such as sex, whose groups are compared. It is no input unless kept. Repeatable.
    family
        The distribution of the number of claims. By default poisson.
    tweedie_power
        The variance power of the deviance and of the direct models, between 1 and 2.
    bad_rows
        Whether an impossible row, such as a claim with no amount, stops the run or is left out.
    """

    id: tuple[str, ...] = ()
    amount: str | None = None
    exposure: str | None = None
    peril: str | None = None
    time: str | None = None
    claim_time: str | None = None
    claim_id: str | None = None
    cover: tuple[str, ...] = ()
    count: tuple[str, ...] = ()
    current: str | None = None
    cap: tuple[str, ...] = ()
    large_losses: LargeLosses = "credible"
    group: str | None = None
    drop: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    category: tuple[str, ...] = ()
    sensitive: tuple[str, ...] = ()
    family: CountFamily | None = None
    tweedie_power: float = TWEEDIE_POWER
    bad_rows: BadRows = "stop"

    def __post_init__(self) -> None:
        for name in ("cap", "cover"):
            if isinstance(by_peril := getattr(self, name), Mapping):
                entries = [f"{peril}={value}" for peril, value in by_peril.items()]
                object.__setattr__(self, name, entries)
        normalise(self)

    def check(self) -> None:
        """Refuse what is incomplete, once any study file has had its say."""
        missing = [option(name) for name in ("id", "amount", "exposure") if not getattr(self, name)]
        require(not missing, f"A premium needs {' and '.join(missing)}.")
        require(
            self.time or not self.claim_time,
            f"{option('claim_time')} needs {option('time')}, the policies' own column of periods.",
        )
        require(
            self.peril or self.caps.keys() <= {None},
            f"{option('cap')} names a peril, which needs {option('peril')}.",
        )
        require(
            self.peril or not self.covers,
            f"{option('cover')} names a peril, which needs {option('peril')}.",
        )

    @property
    def covers(self) -> dict[str, str | None]:
        """By peril, its column with any levels, or None if every policy has the cover."""
        covers = {}
        for entry in self.cover:
            peril, _, text = (each.strip() for each in entry.partition("="))
            require(peril and text, f"{option('cover')} takes PERIL=COLUMN, not {entry!r}.")
            covers[peril] = None if text.lower() == NO_COVER_COLUMN else text
        return covers

    @property
    def caps(self) -> dict[str | None, float]:
        """By peril, and under None that of all the others."""
        caps: dict[str | None, float] = {}
        for entry in self.cap:
            peril, _, text = entry.rpartition("=")
            try:
                amount = float(text)
            except ValueError:
                message = f"{option('cap')} takes AMOUNT or PERIL=AMOUNT, not {entry!r}."
                raise OptionError(message) from None
            require(0 < amount <= math.inf, f"{option('cap')} must be above zero, not {text}.")
            caps[peril.strip() or None] = amount
        return caps


class PremiumColumnKeywords(TypedDict, total=False):
    """`PremiumSpec`, as the keywords of a function."""

    id: Names
    amount: str | None
    exposure: str | None
    peril: str | None
    time: str | None
    claim_time: str | None
    claim_id: str | None
    cover: Names | Mapping[str, str | None]
    count: Names | None
    current: str | None
    cap: Caps
    large_losses: LargeLosses
    group: str | None
    drop: Names
    keep: Names
    category: Names
    sensitive: Names
    family: CountFamily | None
    tweedie_power: float
    bad_rows: BadRows

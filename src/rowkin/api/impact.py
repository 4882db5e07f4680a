"""Who wins and who loses when one set of prices replaces another."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Unpack

import numpy as np
import pandas as pd

from rowkin.api.policies import Policies, read_policies, require_one_price
from rowkin.data.files import Table
from rowkin.data.schema import Schema
from rowkin.dislocation.drivers import Moves, Priced, largest_moves
from rowkin.dislocation.limits import Limits, Ranking, limited
from rowkin.dislocation.prices import NO_CHANGE, Prices, Segments, distribution, quantiles
from rowkin.errors import DataError, require
from rowkin.findings import Finding, counted, worst_first
from rowkin.options.public import options_of, public
from rowkin.options.reading import Reading, ReadingKeywords
from rowkin.options.task import BadRows, Names
from rowkin.persistence.loading import as_saved
from rowkin.persistence.saved import SavedModel
from rowkin.problem.rows import FEWEST_ROWS, read_amounts
from rowkin.records import Array
from rowkin.runtime.parallel import single_threaded
from rowkin.runtime.progress import announce
from rowkin.spelling import option

IMPACT_FILE = "impact.csv"
SEGMENTS_FILE = "segments.csv"

# Nobody lets a price rise sixfold, so a larger share was meant as a percentage.
_LARGEST_SHARE = 5
# No rate review moves the total so far. The prices then cover different things.
_UNLIKE_TOTALS = 0.25
# Each takes several passes over the rows, and nobody reads more.
_MOST_COLUMNS = 60


@dataclass(frozen=True, kw_only=True)
class RowPrices:
    """Each row's price for one unit of exposure, which is NaN where it has none."""

    ids: pd.Series
    index: pd.Index
    exposure: Array
    before: Array
    after: Array

    @classmethod
    def of(
        cls,
        saved: SavedModel,
        policies: Policies,
        before: Array,
        after: Array,
        id: str | None = None,
    ) -> RowPrices:
        table = policies.table
        ids = table.cells[table.column(id, option("id"))] if id else saved.ids_in(table)
        return cls(
            ids=pd.Series(table.cells.index, name="row") if ids is None else ids,
            index=table.index,
            exposure=policies.outcome.exposure,
            before=before,
            after=after,
        )

    def frame(self, **further: Array) -> pd.DataFrame:
        """The `further` columns are prices for one unit too."""
        rates = {"before": self.before, "after": self.after, **further}
        frame = pd.DataFrame(
            {name: rate * self.exposure for name, rate in rates.items()}, self.index
        )
        frame.insert(2, "change", self.after / np.where(self.before == 0, np.nan, self.before) - 1)
        name = str(self.ids.name)
        frame.insert(0, f"{name} (id)" if name in frame else name, self.ids.array)
        return frame

    def comparable(self, policies: Policies) -> Array:
        """Whether each row has two prices above zero, and counts."""
        return policies.is_usable & (self.before > 0) & (self.after > 0)


@dataclass(frozen=True, repr=False, kw_only=True)
class Impact:
    """How prices move. A change is a share: after over before, less one.

    Attributes
    ----------
    overall
        The change in the total.
    winners, losers
        The shares of the rows whose price falls, and rises, by more than half a percent.
    quantiles
        The change that each of some shares of the rows stay below.
    moves
        What drives the largest "rises" and "falls".
    limits
        The off-balance of the cap and floor that were asked for, and then of some usual ones.
    level
        What the model's prices were multiplied by, to give the overall change that was asked for.
    """

    overall: float
    winners: float
    losers: float
    quantiles: dict[float, float]
    moves: dict[str, Moves]
    limits: list[Limits]
    level: float = 1.0
    against: str
    findings: tuple[Finding, ...] = ()
    prices: Prices
    by_row: RowPrices
    groupings: Sequence[Segments]
    asked_columns: tuple[str, ...] = ()
    restoring_factor: float = np.nan

    def __repr__(self) -> str:
        return f"<Impact on {counted(len(self.prices), 'row')}: {self.overall:+z.1%} overall>"

    @property
    def rows(self) -> pd.DataFrame:
        """The id, `before`, `after` and `change` of each row, in order.

        Under a cap or a floor, `limited` is the new price within them, and `balanced` the same once
        the off-balance is made up.
        """
        by_row = self.by_row
        if not (self.limits and self.limits[0].is_asked):
            return by_row.frame()
        asked = self.limits[0]
        has_price = by_row.before > 0
        before = np.where(has_price, by_row.before, np.nan)
        further = {
            name: np.where(
                has_price,
                limited(before, factor * by_row.after, asked.cap, asked.floor),
                factor * by_row.after,
            )
            for name, factor in (("limited", 1.0), ("balanced", self.restoring_factor))
        }
        return by_row.frame(**further)

    @cached_property
    def _totals(self) -> pd.Series:
        return self.prices.totals(np.zeros(len(self.prices), np.intp), ["all"]).iloc[0]

    @cached_property
    def _distribution(self) -> pd.DataFrame:
        return distribution(self.prices)

    @cached_property
    def _segments(self) -> pd.DataFrame:
        totals = self.prices.totals
        by_column = {each.column.name: totals(each.group, each.labels) for each in self.groupings}
        nothing = {"": self._distribution.iloc[:0]}
        return pd.concat(by_column or nothing, names=["column", "segment"]).reset_index()

    @property
    def totals(self) -> pd.Series:
        """The number of rows, the premium and any loss ratios, before and after."""
        return self._totals.copy()

    @property
    def distribution(self) -> pd.DataFrame:
        """The same in bands of change."""
        return self._distribution.copy()

    @property
    def segments(self) -> pd.DataFrame:
        """The same in the bands or commonest levels of each column."""
        return self._segments.copy()

    def files(self) -> dict[str, Any]:
        return {IMPACT_FILE: self.rows, SEGMENTS_FILE: self.segments}

    def summary(self) -> dict[str, Any]:
        figures = ("against", "overall", "winners", "losers", "level", "limits", "moves")
        return {
            "rows": len(self.prices),
            **{name: getattr(self, name) for name in figures},
            "totals": self.totals.to_dict(),
            "quantiles": {f"{share:g}": value for share, value in self.quantiles.items()},
            "distribution": self.distribution,
            "findings": [each.summary() for each in self.findings],
        }


@public(Reading)
def impact(
    model: Any,
    table: Any,
    *,
    against: Any = None,
    current: str | None = None,
    claims: Any = None,
    by: Names = (),
    cap: float | None = None,
    floor: float | None = None,
    overall: float | None = None,
    id: str | None = None,
    use: str | None = None,
    against_use: str | None = None,
    bad_rows: BadRows = "stop",
    jobs: int | None = None,
    **options: Unpack[ReadingKeywords],
) -> Impact:
    """Show whose price moves when a model replaces another, or replaces the current prices.

    Between two sets of rating tables, the drivers of the largest moves are exact. Otherwise they
    come from a regression of the log change on the banded columns, fitted on the other half of
    the rows.

    Parameters
    ----------
    model
        The new prices: a model file, a loaded model, a study, a premium or a revision.
    table
        The policies, as a path or a data frame. With the target, it also gives loss ratios.
    against
        The model of the old prices.
    current
        The column of the old prices, for one unit of exposure.
    claims
        For a premium: the claims of these policies, which give loss ratios.
    by
        A column to show the segments of, beside the model's own. Repeatable.
    cap, floor
        The largest rise and fall to allow a row, as shares: 0.15 and -0.1.
    overall
        Scale the new prices so that the total changes by this share. 0 compares a pure premium
        with prices that also hold expenses and profit.
    id
        The column that names each row, if not the model's own.
    use, against_use
        The model of each file to use, if not the chosen one.
    bad_rows
        Whether an impossible row stops the run or is left out of the totals.
    jobs
        How many cores to use; all by default. It never changes a result.

    Returns
    -------
    Impact
        The `rows`, the `overall` change, its `distribution`, the `segments`, the largest `moves`
        and the `limits`.
    """
    require(
        (against is None) != (current is None),
        f"Give the old prices with either {option('against')} or {option('current')}.",
    )
    require(
        against is not None or not against_use,
        f"{option('against_use')} needs {option('against')}.",
    )
    _check_shares(cap, floor, overall)
    saved = as_saved(model)
    require_one_price(saved, "impact")
    announce("Pricing the rows")
    policies = read_policies(saved, table, claims, options_of(Reading, options), bad_rows)
    new = Priced(saved, saved.pick(use), policies.frame)
    findings = [*policies.findings, *_choice_findings(new, use, "use")]
    if current is None:
        old, of_old = _earlier_model(as_saved(against), against_use, new, policies)
        before, described = _rates(old, jobs), "the earlier model"
        findings += of_old
    else:
        current = policies.table.column(current, option("current"))
        old, before, described = None, read_amounts(policies.table, current)[1], repr(current)
    by_row = RowPrices.of(saved, policies, before, _rates(new, jobs), id)
    findings += _unpriced_findings(policies, by_row, described)
    asked = [
        policies.table.column(each, option("by")) for each in ([by] if isinstance(by, str) else by)
    ]
    with single_threaded():
        found = compared(policies, by_row, old, new, by=asked, limits=(cap, floor), overall=overall)
    if overall is None and current and abs(found.overall) > _UNLIKE_TOTALS:
        findings.append(_unlike_totals(found.overall, current))
    return replace(found, against=described, findings=worst_first(dict.fromkeys(findings)))


def compared(
    policies: Policies,
    by_row: RowPrices,
    old: Priced | None,
    new: Priced,
    *,
    by: Sequence[str] = (),
    limits: tuple[float | None, float | None] = (None, None),
    overall: float | None = None,
) -> Impact:
    """Of rows that have been priced. `limits` are the cap and the floor."""
    is_compared = by_row.comparable(policies)
    rows = slice(None) if is_compared.all() else np.flatnonzero(is_compared)
    prices = Prices(
        before=by_row.before[rows],
        after=by_row.after[rows],
        outcome=policies.outcome.take(rows),
        task=new.saved.task,
    )
    level = 1.0 if overall is None else (1 + overall) / (1 + prices.overall)
    prices = replace(prices, after=level * prices.after)
    old, new = (each and each._replace(frame=each.frame.iloc[rows]) for each in (old, new))  # type: ignore[assignment]
    groupings = _groupings(policies.table.take(rows), by, [new, *filter(None, [old])])
    ranking = Ranking(prices)
    return Impact(
        overall=prices.overall,
        winners=float(np.mean(prices.change < -NO_CHANGE)),
        losers=float(np.mean(prices.change > NO_CHANGE)),
        quantiles=quantiles(prices),
        moves=largest_moves(prices, groupings, old, new),
        limits=ranking.table(*limits),
        level=level,
        against="the tariff as it was",
        prices=prices,
        by_row=replace(by_row, after=level * by_row.after),
        groupings=groupings,
        asked_columns=tuple(by),
        restoring_factor=ranking.factor(*limits),
    )


def _check_shares(cap: float | None, floor: float | None, overall: float | None) -> None:
    for name, share, low, high, example in (
        ("cap", cap, 0, _LARGEST_SHARE, 0.15),
        ("floor", floor, -1, 0, -0.1),
        ("overall", overall, -1, _LARGEST_SHARE, 0.03),
    ):
        require(
            share is None or share == 0 or low < share < high,
            f"{option(name)} takes a share between {low} and {high}, not {share}: "
            f"{option(name, example)} is {example:+.0%}.",
        )


def _rates(priced: Priced, jobs: int | None) -> Array:
    saved, name, frame = priced
    return saved.task.family.inverse_link(saved.linear_predictor(frame, name, jobs))[:, 0]


def _earlier_model(
    saved: SavedModel, use: str | None, new: Priced, policies: Policies
) -> tuple[Priced, list[Finding]]:
    require_one_price(saved, "impact")
    old = Priced(saved, saved.pick(use), policies.frame)
    frame, _, findings = saved.read(policies.table, needs_exposure=False)
    findings += _choice_findings(old, use, "against_use")
    ours, theirs = (
        repr(each.task.target) + (f" for a unit of {each.exposure.name!r}" if each.exposure else "")
        for each in (new.saved, saved)
    )
    if ours != theirs:
        message = (
            f"The new model predicts {ours}, and the old one {theirs}. Check that they compare."
        )
        findings.append(Finding("unlike_models", message, "high"))
    return old._replace(frame=frame), findings


def _choice_findings(priced: Priced, use: str | None, name: str) -> list[Finding]:
    tariff_model = priced.saved.tariff_model
    if use or tariff_model in (None, priced.name):
        return []
    message = (
        f"The {'new' if name == 'use' else 'old'} prices are those of {priced.name}, the chosen "
        f"model of its file. For those of its rating tables, say {option(name, tariff_model)}."
    )
    return [Finding("not_the_tariff", message, "medium")]


def _unpriced_findings(policies: Policies, by_row: RowPrices, old: str) -> list[Finding]:
    is_compared = by_row.comparable(policies)
    if is_compared.sum() < FEWEST_ROWS:
        raise DataError(
            f"Only {counted(int(is_compared.sum()), 'row')} have a price above zero from both "
            f"{old} and the model; at least {FEWEST_ROWS} are needed. Check that both are prices."
        )
    rows = tuple(policies.table.cells.index[policies.is_usable & ~is_compared].tolist())
    message = (
        f"Left out of the totals {counted(len(rows), 'row')} with no price above zero from {old} "
        "or from the model, such as new business."
    )
    return [Finding("unpriced_rows", message, "medium", rows=rows)] if rows else []


def _unlike_totals(overall: float, current: str) -> Finding:
    message = (
        f"The model's total is {1 + overall:.0%} of that of {current!r}. If those prices also hold "
        f"expenses, profit or other covers, compare at one level with {option('overall', 0)}."
    )
    return Finding("unlike_totals", message, "medium", columns=(current,))


def _groupings(table: Table, by: Sequence[str], models: Sequence[Priced]) -> list[Segments]:
    """By the columns that were asked for, and then by those of the models."""
    schema, frame = Schema.learn(table, by)
    columns = {each.name: (each, frame[each.name]) for each in schema.columns}
    for saved, _, frame in models:
        for column in saved.schema.columns[:_MOST_COLUMNS]:
            columns.setdefault(table.find(column.name) or column.name, (column, frame[column.name]))
    groupings = [Segments.of(*each) for each in columns.values()]
    return [each for each in groupings if len(each.labels) > 1]

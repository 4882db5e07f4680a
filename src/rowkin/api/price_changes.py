"""What `impact` returns, and what a revision shows of its own effect on prices."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rowkin.api.policies import Policies
from rowkin.data.files import Table
from rowkin.data.schema import Schema
from rowkin.dislocation.drivers import Moves, Priced, largest_moves
from rowkin.dislocation.limits import Limits, Ranking, limited
from rowkin.dislocation.prices import NO_CHANGE, Prices, Segments, distribution, quantiles
from rowkin.findings import Finding, counted
from rowkin.persistence.saved import SavedModel
from rowkin.records import Array
from rowkin.spelling import option

IMPACT_FILE = "impact.csv"
SEGMENTS_FILE = "segments.csv"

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


def _groupings(table: Table, by: Sequence[str], models: Sequence[Priced]) -> list[Segments]:
    """By the columns that were asked for, and then by those of the models."""
    schema, frame = Schema.learn(table, by)
    columns = {each.name: (each, frame[each.name]) for each in schema.columns}
    for saved, _, frame in models:
        for column in saved.schema.columns[:_MOST_COLUMNS]:
            columns.setdefault(table.find(column.name) or column.name, (column, frame[column.name]))
    groupings = [Segments.of(*each) for each in columns.values()]
    return [each for each in groupings if len(each.labels) > 1]

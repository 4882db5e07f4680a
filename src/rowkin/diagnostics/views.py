"""Predictions summed into the tables that actuaries chart. `rowkin.plot` draws any of them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from rowkin.data.kinds.column import FEWEST_ROWS
from rowkin.data.schema import Column
from rowkin.errors import DataError, OptionError, require
from rowkin.outcome import OutOfFold, pooled
from rowkin.plot_spec import with_plot_spec
from rowkin.prepare.bands import banded
from rowkin.problem.problem import Problem
from rowkin.problem.rates import rates_by_band
from rowkin.records import Array
from rowkin.scoring.counts import CountCheck, check_counts
from rowkin.scoring.curves import actual_by_bin
from rowkin.stats.ranking import equal_bins

if TYPE_CHECKING:
    # Selection loads scikit-learn, which `evaluate` need not wait for.
    from rowkin.selection.cross_validation import Repeats

# The bands of a multi-way chart: along its axis, as lines, and as panels.
_MULTI_WAY_BANDS = (10, 5, 3)
# A smaller bin's rate would be mostly noise.
_FEWEST_ROWS_IN_A_LIFT_BIN = 20


class HeldOutRates(NamedTuple):
    """The held-out rows, each with its actual and its predicted rate."""

    held_out: OutOfFold
    actual: Array
    expected: Array


def _named_column(problem: Problem, name: str) -> tuple[Column, pd.Series]:
    # A column that a network adds is an input, but is not in the table.
    return problem.column(name if name in problem.frame else problem.table.column(name, "to chart"))


def read_prices(problem: Problem, name: str) -> Array:
    """A column of prices, refused unless each labelled row has one."""
    column, cells = _named_column(problem, name)
    lacking = cells.index[~(cells > 0)] if column.kind == "number" else cells.index
    if len(lacking):
        raise DataError(
            f"{column.name!r} must hold a price above zero in every labelled row, and row "
            f"{lacking[0]} does not. Mend that cell."
        )
    return cells.to_numpy(float)


@dataclass(frozen=True, repr=False)
class Views:
    """Tables of held-out predictions: of the whole procedure, or of the model named by `use`.

    Rates are for one unit of exposure. With several classes they are of the rarest. Intervals are
    of 95%. Groups of under five rows are left out.
    """

    problem: Problem
    procedure: Repeats
    models: Mapping[str, Repeats]

    def _repeats(self, use: str | None) -> Repeats:
        if use is None:
            return self.procedure
        require(
            use in self.models,
            f"The study has no model {use!r}. Choose from {', '.join(self.models)}.",
        )
        return self.models[use]

    def rates(self, use: str | None = None) -> HeldOutRates:
        problem = self.problem
        held_out = pooled(self._repeats(use))
        expected = problem.family.inverse_link(held_out.linear_predictor)[:, problem.output]
        return HeldOutRates(held_out, problem.rates[held_out.rows], expected)

    def one_way(self, column: str) -> pd.DataFrame:
        """The exposure and the actual rate in each band of a column, over all labelled rows."""
        return rates_by_band(self.problem, *_named_column(self.problem, column))

    def actual_vs_expected(self, column: str, *, use: str | None = None) -> pd.DataFrame:
        """The actual and the predicted rate in each band of a column."""
        held_out, _, expected = self.rates(use)
        typed, cells = _named_column(self.problem, column)
        return rates_by_band(self.problem, typed, cells, held_out.rows, expected=expected)

    def multi_way(
        self, *columns: str, rebased: bool = False, use: str | None = None
    ) -> pd.DataFrame:
        """The predicted rate by two or three columns.

        `rebased` divides each line, along the first column, by its least value.
        """
        require(
            len(set(columns)) == len(columns) in (2, 3),
            "A multi-way view takes two or three columns.",
        )
        held_out, _, expected = self.rates(use)
        keys = []
        for name, most in zip(columns, _MULTI_WAY_BANDS, strict=False):
            column, cells = _named_column(self.problem, name)
            band, labels = banded(column, cells.iloc[held_out.rows], most)
            key = pd.Series(band, name=column.name, dtype="category")
            keys.append(key.cat.rename_categories(labels.__getitem__))
        volume = held_out.outcome.volume
        terms = pd.DataFrame({"rows": 1, "exposure": volume, "expected": expected * volume})
        table = terms.groupby(keys).sum()
        table = table[table["rows"] >= FEWEST_ROWS]
        table["expected"] /= table["exposure"]
        unit = self.problem.unit
        if rebased:
            lines = table["expected"].groupby(level=list(range(1, len(keys))))
            table["expected"] /= lines.transform("min")
            unit = "times the line's least"
        return with_plot_spec(table, "multi_way", unit=unit, rebased=rebased)

    def lift(self, *, bins: int = 10, use: str | None = None) -> pd.DataFrame:
        """The actual and the predicted rate in bins of equal exposure, by rising prediction."""
        rates = self.rates(use)
        table = self._ranked(rates, by=rates.expected, bins=bins, expected=rates.expected)
        return with_plot_spec(table, "lift", unit=self.problem.unit)

    def double_lift(self, other: str, *, bins: int = 10, use: str | None = None) -> pd.DataFrame:
        """The same against another model, or a column of prices for one unit of exposure.

        Bins follow the ratio of our prediction to the other. Both are scaled to the actual total.
        """
        problem = self.problem
        require(
            "double_lift" in problem.task.views,
            "A double lift needs rates, amounts on the log scale, or classes.",
        )
        rates = self.rates(use)
        volume = rates.held_out.outcome.volume

        def balanced(rate: Array) -> Array:
            return rate * (volume @ rates.actual) / (volume @ rate)

        ours = balanced(rates.expected)
        if other in self.models and other != problem.spec.current:
            theirs = balanced(self.rates(other).expected)
        else:
            theirs = balanced(read_prices(problem, other)[rates.held_out.rows])
        ratio = ours / np.maximum(theirs, 1e-300)
        table = self._ranked(rates, by=ratio, bins=bins, expected=ours, other=theirs)
        return with_plot_spec(table, "lift", unit=problem.unit, other=other)

    def _ranked(
        self, rates: HeldOutRates, *, by: Array, bins: int, **expected: Array
    ) -> pd.DataFrame:
        require(bins >= 2, "bins must be at least 2.")
        outcome = rates.held_out.outcome
        most_bins = max(len(by) // _FEWEST_ROWS_IN_A_LIFT_BIN, 2)
        bin = equal_bins(by, outcome.volume, min(bins, most_bins))
        table = actual_by_bin(self.problem.task, outcome, bin, rates.actual, **expected)
        return table.set_axis(pd.RangeIndex(1, len(table) + 1, name="bin"))

    def lorenz(self, *models: str) -> pd.DataFrame:
        """The share of the total in the highest predictions, by their share of the exposure."""
        task = self.problem.task
        require(
            "pricing" in task.views, "A Lorenz curve needs counts, or amounts on the log scale."
        )
        lines = {name: task.ranking_curve(self._repeats(name)) for name in models or self.models}
        return with_plot_spec(pd.DataFrame(lines), "lorenz", target=task.target)

    @cached_property
    def count_check(self) -> CountCheck | None:
        problem = self.problem
        if "counts" not in problem.task.views or (problem.outcome.y % 1).any():
            return None
        return check_counts(problem.family, pooled(self.procedure))

    def counts(self) -> pd.DataFrame:
        """The rows with 0, 1, 2... events: observed, and expected under each count family."""
        if self.count_check is None:
            raise OptionError("Observed and expected counts need a target of whole counts.")
        return with_plot_spec(self.count_check.table.copy(), "counts")

"""Predictions summed into the tables that actuaries chart. `rowkin.plot` draws any of them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from rowkin.data.schema import Column
from rowkin.errors import DataError, OptionError, require
from rowkin.families import Poisson
from rowkin.plot_spec import with_plot_spec
from rowkin.prepare.bands import FEWEST_ROWS, banded
from rowkin.problem.problem import Problem
from rowkin.problem.rates import rates_by_band
from rowkin.records import Array
from rowkin.scoring import curves
from rowkin.scoring.counts import CountCheck, check_counts
from rowkin.scoring.metrics import OutOfFold


@dataclass(frozen=True, repr=False)
class Views:
    """Tables of held-out predictions: of the whole procedure, or of the model named by `use`.

    Rates are for one unit of exposure. With several classes they are of the rarest. Intervals are
    of 95%. Groups of under five rows are left out.
    """

    problem: Problem
    procedure: list[OutOfFold]
    models: Mapping[str, list[OutOfFold]]

    def _repeats(self, use: str | None) -> list[OutOfFold]:
        require(
            use is None or use in self.models,
            f"The study has no model {use!r}. Choose from {', '.join(self.models)}.",
        )
        return self.procedure if use is None else self.models[use]

    def _rates(self, use: str | None) -> tuple[OutOfFold, Array, Array]:
        problem, held = self.problem, curves.pooled(self._repeats(use))
        return (
            held,
            problem.rates[held.rows],
            problem.family.inverse_link(held.linear_predictor)[:, problem.output],
        )

    def _column(self, name: str) -> tuple[Column, pd.Series]:
        problem = self.problem
        return problem.column(
            name if name in problem.frame else problem.table.column(name, "to chart")
        )

    def one_way(self, column: str) -> pd.DataFrame:
        """The exposure and the actual rate in each band of a column, over all labelled rows."""
        return rates_by_band(self.problem, *self._column(column))

    def actual_vs_expected(self, column: str, *, use: str | None = None) -> pd.DataFrame:
        """The actual and the predicted rate in each band of a column."""
        held, _, expected = self._rates(use)
        return rates_by_band(self.problem, *self._column(column), held.rows, expected=expected)

    def multi_way(
        self, *columns: str, rebased: bool = False, use: str | None = None
    ) -> pd.DataFrame:
        """The predicted rate by two or three columns. `rebased` divides each line, along the first
        column, by its least value."""
        require(
            len(set(columns)) == len(columns) in (2, 3),
            "A multi-way view takes two or three columns.",
        )
        held, _, expected = self._rates(use)
        keys = []
        for name, most in zip(columns, (10, 5, 3), strict=False):
            column, cells = self._column(name)
            band, labels = banded(column, cells.iloc[held.rows], most)
            keys.append(
                pd.Series(band, name=column.name)
                .astype("category")
                .cat.rename_categories(labels.__getitem__)
            )
        volume = held.outcome.volume
        table = (
            pd.DataFrame({"rows": 1, "exposure": volume, "expected": expected * volume})
            .groupby(keys)
            .sum()
        )
        table = table[table["rows"] >= FEWEST_ROWS]
        table["expected"] /= table["exposure"]
        if rebased:
            table["expected"] /= (
                table["expected"].groupby(level=list(range(1, len(keys)))).transform("min")
            )
        return with_plot_spec(
            table,
            "multi_way",
            unit="times the line's least" if rebased else self.problem.unit,
            rebased=rebased,
        )

    def lift(self, *, bins: int = 10, use: str | None = None) -> pd.DataFrame:
        """The actual and the predicted rate in bins of equal exposure, by rising prediction."""
        held, actual, expected = self._rates(use)
        return with_plot_spec(
            self._ranked(held, expected, bins, actual, expected=expected),
            "lift",
            unit=self.problem.unit,
        )

    def double_lift(self, other: str, *, bins: int = 10, use: str | None = None) -> pd.DataFrame:
        """The same against another model, or a column of prices for one unit of exposure.

        Bins follow the ratio of our prediction to the other. Both are scaled to the actual total.
        """
        require(
            self.problem.family.scale != "identity",
            "A double lift needs rates, amounts on the log scale, or classes.",
        )
        held, actual, ours = self._rates(use)
        theirs = (
            self._rates(other)[2]
            if other in self.models and other != self.problem.spec.current
            else self.prices(other)[held.rows]
        )
        volume = held.outcome.volume
        ours, theirs = (each * (volume @ actual) / (volume @ each) for each in (ours, theirs))
        table = self._ranked(
            held, ours / np.maximum(theirs, 1e-300), bins, actual, expected=ours, other=theirs
        )
        return with_plot_spec(table, "lift", unit=self.problem.unit, other=other)

    def prices(self, name: str) -> Array:
        """A column of prices, refused unless each labelled row has one."""
        column, cells = self._column(name)
        bad = cells.index[~(cells > 0)] if column.kind == "number" else cells.index
        if len(bad):
            raise DataError(
                f"{column.name!r} must hold a price above zero in every labelled row, and row "
                f"{bad[0]} does not. Mend that cell."
            )
        return cells.to_numpy(float)

    def _ranked(
        self, held: OutOfFold, by: Array, bins: int, actual: Array, **expected: Array
    ) -> pd.DataFrame:
        require(bins >= 2, "bins must be at least 2.")
        bin = curves.equal_bins(by, held.outcome.volume, min(bins, max(len(by) // 20, 2)))
        table = curves.actual_by_bin(self.problem.family, held.outcome, bin, actual, **expected)
        return table.set_axis(pd.RangeIndex(1, len(table) + 1, name="bin"))

    def lorenz(self, *models: str) -> pd.DataFrame:
        """The share of the total in the highest predictions, by their share of the exposure."""
        family = self.problem.family
        require(family.scale == "log", "A Lorenz curve needs counts, or amounts on the log scale.")
        lines = {
            name: curves.ranking_curve(family, self._repeats(name))
            for name in models or self.models
        }
        return with_plot_spec(pd.DataFrame(lines), "lorenz", target=self.problem.target.name)

    @cached_property
    def count_check(self) -> CountCheck | None:
        family = self.problem.family
        if not isinstance(family, Poisson) or (self.problem.outcome.y % 1).any():
            return None
        return check_counts(family, curves.pooled(self.procedure))

    def counts(self) -> pd.DataFrame:
        """The rows with 0, 1, 2... events: observed, and expected under each count family."""
        if self.count_check is None:
            raise OptionError("Observed and expected counts need a target of whole counts.")
        return with_plot_spec(self.count_check.table.copy(), "counts")

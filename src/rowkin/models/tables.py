"""Rating tables: a base, one table for each column that matters, and a few for pairs."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import pandas as pd
from msgspec import structs

from rowkin.errors import require
from rowkin.handover.tariff import Tariff
from rowkin.handover.trend import TREND
from rowkin.models.base import Capabilities, FitResult, Model
from rowkin.models.estimators import Classifier, Regressor
from rowkin.models.rating.constraints import Constraints
from rowkin.models.rating.detail import DETAILS
from rowkin.models.rating.fitting import fit_tables
from rowkin.models.rating.imposed_trend import imposed_slope, imposed_trend
from rowkin.models.rating.intervals import with_intervals
from rowkin.models.rating.posterior import posteriors
from rowkin.models.sample import Sample
from rowkin.models.trend import later_trend
from rowkin.predictors.base import Predictor, Trend
from rowkin.predictors.tables import Tables
from rowkin.prepare.features import Feature
from rowkin.prepare.parts.rows import Rows
from rowkin.tasks import Task


@dataclass(kw_only=True, repr=False, eq=False)
class Tabular(Model):
    """Tables whose looked-up values add up on the link scale. They are the whole model.

    Parameters
    ----------
    monotone
        Number columns, each with "increasing" or "decreasing". They join no pair.
    bands
        Number columns, each with cut points to keep exactly.
    base_levels
        Columns, each with the value whose cell gets the factor 1. By default the largest cell.
    offset
        A column of imposed factors, taken as they are; of amounts to add, for a Gaussian target.
    detail
        "standard" tables are small enough to file. "fine" ones predict better, with narrower bands
        and with more and larger pairs. If they have pairs, they have no intervals.
    pairs
        The most pairs to find: by default 8, or 60 for fine tables. 0 finds none.
    forced_pairs, forbidden_pairs
        Pairs of columns, as ("a", "b") or "a:b", that must or must not get a table.
    controls
        Columns that are fitted so that the other tables are true, and then left out. No prediction
        depends on them: the base holds their average.
    time
        A date or number column. It joins no pair, its table is an index with 1 in the latest
        period, and a later row follows its trend. In a study it is the study's `time`.
    trend
        The change to impose for each year of a date, or each unit of a number: 0.05 for 5% or, for
        a Gaussian target, an amount. By default it is estimated.
    parents
        Categories, each with the coarser one that it lies within, as in ``{"model": "make"}``.
    coordinates
        Categories, each with the two number columns that place it on a map.
    find_sources
        Whether a category of over 100 levels also borrows from a parent or coordinates that are
        evident, though not named.
    zones
        Categories, each with the most zones to put its levels in. By default as few as lose next
        to nothing.

    Notes
    -----
    With g the family's link, the mean m for one unit of exposure is given by::

        g(m) = base + sum of T_j[x_j] over columns + sum of T_jk[x_j, x_k] over pairs

    The tables are fitted by backfitting [1]_, each under a Gaussian prior. Levels are shrunk
    towards their mean, as in credibility theory. Bands are smoothed, apart from jumps and spikes
    that stand out [2]_. All pairs are screened by their best grid of two by two [3]_. One that
    matters gets a coarse grid or a smooth surface, and the surfaces share a prior [4]_.

    A category of over 100 levels, or one with a parent or coordinates, is shrunk towards its
    parent or its neighbours, and put into zones [5]_. Those columns then have no table of their
    own, and only place a level that is not listed.

    Bands, level groups, smoothing, shrinkage and pairs are all chosen by marginal likelihood, so
    no rows are held out and no seed matters. A column that adds nothing gets no table. Of over a
    hundred columns, only the sixty most promising and any that clearly matter are tried alone.

    A cell's 95% interval is for each level or band in it, against the base cell. It allows for the
    other columns, with a table or not, for shrinkage and merging, and for any groups.

    References
    ----------
    .. [1] Hastie and Tibshirani (1990). Generalized Additive Models.
    .. [2] Tipping and Faul (2003). Fast marginal likelihood maximisation for sparse Bayesian
       models. AISTATS.
    .. [3] Lou, Caruana, Gehrke and Hooker (2013). Accurate intelligible models with pairwise
       interactions. KDD.
    .. [4] Stephens (2017). False discovery rates: a new deal. Biostatistics.
    .. [5] Ohlsson (2008). Combining generalized linear models and credibility models in practice.
       Scandinavian Actuarial Journal.
    """

    monotone: Mapping[str, str | int] | None = None
    bands: Mapping[str, tuple[float, ...] | float] | None = None
    base_levels: Mapping[str, Any] | None = None
    offset: str | None = None
    detail: Literal["standard", "fine"] = "standard"
    pairs: int | None = None
    forced_pairs: tuple[str | tuple[str, str], ...] = ()
    forbidden_pairs: tuple[str | tuple[str, str], ...] = ()
    controls: tuple[str, ...] | str = ()
    time: str | None = None
    trend: float | None = None
    parents: Mapping[str, str] | None = None
    coordinates: Mapping[str, tuple[str, ...] | str] | None = None
    find_sources: bool = True
    zones: Mapping[str, int] | None = None

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities(has_tariff=True, honours_constraints=True)

    @property
    def task_options(self) -> dict[str, Any]:
        return {} if self.time is None else {"time": self.time}

    @property
    def control_columns(self) -> tuple[str, ...]:
        return (self.controls,) if isinstance(self.controls, str) else tuple(self.controls)

    @property
    def constrained_columns(self) -> tuple[str, ...]:
        offset = () if self.offset is None else (self.offset,)
        trend = () if self.trend is None else (TREND,)
        return (*offset, *(self.monotone or ()), *self.control_columns, *trend)

    def constraints(self, info: tuple[Feature, ...]) -> Constraints:
        return Constraints.resolve(info, self)

    def check(self, info: tuple[Feature, ...], task: Task) -> None:
        constraints = self.constraints(info)
        require(self.detail in DETAILS, f"detail takes standard or fine, not {self.detail!r}.")
        require(self.pairs is None or self.pairs >= 0, "pairs cannot be negative.")
        require(
            task.family.n_outputs == 1 or not (self.monotone or self.offset),
            "monotone and offset need a number or two classes as the target.",
        )
        require(
            task.family.n_outputs == 1
            or not (constraints.zoned_features or self.trend is not None),
            "trend, parents, coordinates and zones need a number or two classes as the target.",
        )
        if self.trend is not None:
            lowest = -1 if task.family.scale.is_multiplicative else -math.inf
            require(
                lowest < self.trend < math.inf,
                f"trend is a change such as 0.05 for 5%, and cannot be {self.trend}.",
            )
        constraints.check(info)

    def _learn_rows(self, rows: Rows, task: Task) -> FitResult:
        constraints = self.constraints(rows.info)
        detail = DETAILS[self.detail]
        if self.pairs is not None:
            detail = replace(detail, most_pairs=self.pairs)
        return fit_tables(rows, task.family, constraints, detail)

    def _later_trend(
        self, predictor: Predictor, rows: Rows, task: Task, index: int
    ) -> Trend | None:
        assert isinstance(predictor, Tables)
        constraints = self.constraints(rows.info)
        if self.trend is not None:
            slope = imposed_slope(self.trend, rows.info[index], task.family)
            return imposed_trend(predictor, rows, index, slope)
        if index == constraints.offset or index in constraints.directions:
            return None
        # A change in the mix of a control must not pass for drift.
        as_fitted = structs.replace(predictor, tables=(*predictor.tables, *predictor.controls))
        return later_trend(as_fitted, rows, task, index)

    def infer(self, result: FitResult, sample: Sample, task: Task) -> FitResult:
        predictor = result.predictor
        if not (isinstance(predictor, Tables) and (predictor.tables or predictor.controls)):
            return result
        family = task.family
        if family.is_staged:
            linear_predictor = predictor.linear_predictor(sample.features.values)
            family, outcome = family.given_shape(sample.outcome, linear_predictor)
            sample = replace(sample, outcome=outcome)
        found = posteriors(result.workings, predictor, sample, family, only_filed=True)
        return replace(result, predictor=with_intervals(predictor, found))


class _TariffMixin:
    """What an estimator of rating tables has beyond any other."""

    @property
    def tariff_(self: Any) -> Tariff:
        """The fitted tables, in the user's terms."""
        return Tariff(self.predictor_, self.encoder_.info, self.task_)

    def export(self, path: str | os.PathLike[str]) -> None:
        """Write the tables as .csv or .parquet, or as an .xlsx workbook."""
        self.tariff_.save(path)

    @property
    def tables_(self) -> dict[str, pd.DataFrame]:
        """Fresh frames, so that editing one cannot pass for a change to the model."""
        return self.tariff_.tables


@dataclass(kw_only=True, repr=False, eq=False)
class RatingTables(_TariffMixin, Regressor, Tabular):
    """Rating tables for counts and amounts: a base times one factor from each table.

    For a Gaussian target the tables add instead. `tables_` holds a data frame for each table, with
    a row for each cell.

    Examples
    --------
    >>> from rowkin.data.examples import motor_portfolio
    >>> policies = motor_portfolio(20_000).dropna()
    >>> X = policies[["region", "past_claims", "colour"]]
    >>> list(RatingTables().fit(X, policies["claims"], exposure=policies["years"]).tables_)
    ['(base)', 'past_claims', 'region']
    """


class RatingTablesClassifier(_TariffMixin, Classifier, Tabular):
    """Rating tables for classes: the odds are a base times one factor from each table.

    `tables_` holds a data frame for each table, with a row for each cell.
    """

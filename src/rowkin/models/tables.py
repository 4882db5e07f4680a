"""Rating tables: a base, one table for each column that matters, and a few for pairs."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from msgspec import structs

from rowkin.data.cells import as_text, fold
from rowkin.errors import DataError, OptionError, require, suggestion
from rowkin.export.tariff import Tariff
from rowkin.families import Family
from rowkin.models.base import Capabilities, FitResult, Model
from rowkin.models.estimators import Classifier, Regressor
from rowkin.models.rating.backfitting import Backfitting, Term
from rowkin.models.rating.merging import finish
from rowkin.models.rating.pairs import add_pairs
from rowkin.outcome import Outcome
from rowkin.predictors.tables import Axis, Offset, Tables
from rowkin.prepare.features import Feature, Features, checked_cuts, quantile_cuts
from rowkin.records import Array
from rowkin.tasks import Task

_DIRECTIONS = {"increasing": 1, "decreasing": -1, "1": 1, "+1": 1, "-1": -1}
_SHORT = 125
_FEWEST_ROWS_FOR_PAIRS = 300


@dataclass(kw_only=True, repr=False, eq=False)
class Tabular(Model):
    """Tables whose looked-up values add up on the link scale. They are the whole model.

    Bands, level groups, smoothing, shrinkage and pairs are all chosen by marginal likelihood, so
    no rows are held out and no seed matters. A column that adds nothing gets no table. Of over a
    hundred columns, only the sixty most promising and any that clearly matter are tried.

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
    pairs
        The most pairs to find. 0 finds none.
    forced_pairs, forbidden_pairs
        Pairs of columns, as ("a", "b") or "a:b", that must or must not get a table.
    """

    is_seeded = False
    monotone: Mapping[str, str | int] | None = None
    bands: Mapping[str, tuple[float, ...] | float] | None = None
    base_levels: Mapping[str, Any] | None = None
    offset: str | None = None
    pairs: int = 8
    forced_pairs: tuple[str | tuple[str, str], ...] = ()
    forbidden_pairs: tuple[str | tuple[str, str], ...] = ()

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities(has_tariff=True, honours_constraints=True)

    def check(self, info: tuple[Feature, ...], task: Task) -> None:
        rules = _Rules(self, info)
        require(self.pairs >= 0, "pairs cannot be negative.")
        require(
            task.family.n_outputs == 1 or not (self.monotone or self.offset),
            "monotone and offset need a number or two classes as the target.",
        )
        for pair in rules.forced:
            names = " and ".join(repr(info[index].name) for index in pair)
            require(
                pair not in rules.forbidden, f"The pair of {names} is both forced and forbidden."
            )
            require(
                not set(pair) & {*rules.directions, rules.offset},
                f"The pair of {names} cannot be forced: a monotone or offset column joins no pair.",
            )
        for index, value in rules.bases.items():
            _base_value(info[index], value)

    def _learn(self, features: Features, outcome: Outcome, task: Task) -> FitResult:
        family = task.family
        rules, info = _Rules(self, features.info), features.info
        scaled, shift, scale = family.standardise(outcome)
        offset = None if rules.offset is None else _offset(features, rules.offset, family)
        imposed = offset.effect(features.values[:, offset.index]) if offset else 0.0
        fitting = Backfitting(scaled, family.for_mean(), imposed / scale)
        fitting.terms = [
            _term(features, index, rules, family)
            for index in range(len(info))
            if index != rules.offset
        ]
        fitting.shortlist(rules.named)
        fitting.settle(choosing_rounds=3, looseness=30)
        if family.shape_moves_mean:
            fitting.family = family.for_mean(family.fit_shape(scaled, fitting.linear_predictor))
            fitting.linearise()
        singles = {term.axes[0].index: term for term in fitting.terms}
        forced = [(singles[first], singles[second]) for first, second in rules.forced]
        add_pairs(fitting, forced, _open_pairs(singles, rules, len(outcome)), self.pairs)
        converged = fitting.settle(choosing_rounds=2)
        base, tables = fitting.base, []
        for term in sorted(fitting.terms, key=lambda term: (len(term.axes), -term.gain)):
            axis, is_single = term.axes[0], len(term.axes) == 1
            cell = None
            if is_single and axis.index in rules.bases:
                cell = int(axis.rows(_base_value(info[axis.index], rules.bases[axis.index]))[0])
            table, constant = finish(
                term, outcome.volume, is_single and info[axis.index].is_ordered, cell
            )
            base = base + constant
            if table.exposure.size > 1 and term.is_used:
                tables.append(
                    structs.replace(table, values=scale * table.values, errors=scale * table.errors)
                )
        return FitResult(Tables(shift + scale * base, tuple(tables), offset), converged)


class _Rules:
    """The options, by the place of each feature."""

    def __init__(self, model: Tabular, info: tuple[Feature, ...]) -> None:
        self.info = info
        self.directions = {}
        for name, way in (model.monotone or {}).items():
            require(
                str(way).lower() in _DIRECTIONS,
                f"monotone takes increasing or decreasing, not {way!r}.",
            )
            self.directions[self._number(name, "monotone", banded=True)] = _DIRECTIONS[
                str(way).lower()
            ]
        self.cuts = {
            self._number(name, "bands"): checked_cuts(name, cuts)
            for name, cuts in (model.bands or {}).items()
        }
        self.bases = {
            self._place(name, "base_levels"): value
            for name, value in (model.base_levels or {}).items()
        }
        self.offset = None if model.offset is None else self._number(model.offset, "offset")
        self.forced = list(dict.fromkeys(map(self._pair, model.forced_pairs)))
        self.forbidden = set(map(self._pair, model.forbidden_pairs))

    @property
    def named(self) -> set[int]:
        return {
            *self.directions,
            *self.cuts,
            *self.bases,
            *(index for pair in self.forced for index in pair),
        }

    def _place(self, name: object, option: str) -> int:
        for key in ([each.name for each in self.info], [each.source for each in self.info]):
            if fold(str(name)) in (folded := list(map(fold, key))):
                return key.index(str(name)) if name in key else folded.index(fold(str(name)))
        raise OptionError(
            f"{option} names {name!r}, which is not an input. "
            f"{suggestion(str(name), dict.fromkeys(key))}"
        )

    def _number(self, name: object, option: str, *, banded: bool = False) -> int:
        index = self._place(name, option)
        feature = self.info[index]
        is_plain = feature.levels is None and feature.name == feature.source
        require(
            is_plain or (banded and feature.is_ordered and not feature.is_word),
            f"{option} needs a column of plain numbers, and {name!r} is not one.",
        )
        return index

    def _pair(self, pair: str | Sequence[str]) -> tuple[int, int]:
        names = pair.split(":") if isinstance(pair, str) else pair
        require(
            len(set(names)) == len(names) == 2,
            f"A pair names two columns, as in a:b, not {pair!r}.",
        )
        first, second = sorted(self._place(name, "A pair") for name in names)
        return first, second


def _base_value(feature: Feature, value: object) -> Array:
    """A base level as the feature holds it."""
    if feature.levels is not None and (feature.is_ranked or not feature.is_ordered):
        levels = list(map(fold, feature.levels))
        require(
            fold(as_text(value)) in levels,
            f"{feature.name!r} has no level {value!r}. {suggestion(str(value), feature.levels)}",
        )
        return np.array([levels.index(fold(as_text(value)))], float)
    number = pd.to_numeric(pd.Series([value]), errors="coerce").to_numpy(float)
    require(
        np.isfinite(number[0]),
        f"The base level of {feature.name!r} must be a number, not {value!r}.",
    )
    return number if feature.cuts is None else 1.0 * np.searchsorted(feature.cuts, number, "right")


def _offset(features: Features, index: int, family: Family) -> Offset:
    offset, column = Offset(index, family.scale.is_multiplicative), features.values[:, index]
    if np.isnan(column).any() or (offset.is_factor and column.min() <= 0):
        rule = "a factor above zero" if offset.is_factor else "a number"
        raise DataError(f"The offset {features.info[index].name!r} must hold {rule} in every row.")
    return offset


def _term(features: Features, index: int, rules: _Rules, family: Family) -> Term:
    """A table with a cell for each level, each value of a short column, or each narrow band."""
    feature, column = features.info[index], features.values[:, index]
    fixed = index in rules.cuts or feature.cuts is not None
    if not feature.is_ordered:
        axis = Axis(index, None, np.arange(len(feature.levels or ()) + 1))
        return Term(
            (axis,), axis.bins(column).astype(np.uint32), np.zeros((axis.size, family.n_outputs))
        )
    if feature.cuts is not None:
        cuts = np.array(feature.cuts)
    elif fixed:
        cuts = rules.cuts[index]
    else:
        known = column[~np.isnan(column)]
        most = _SHORT if feature.is_whole and len(known) and np.ptp(known) < 2 * _SHORT else 64
        n_bands = int(np.clip(len(known) ** 0.5 / 1.5, 6, most))
        cuts = quantile_cuts(known, n_bands, is_time=feature.is_time)
    axis = Axis(index, cuts if feature.cuts is None else None, np.arange(len(cuts) + 2))
    cells = axis.bins(column).astype(np.uint32)
    counts = np.bincount(cells, minlength=len(cuts) + 2)
    centres = np.bincount(cells, np.nan_to_num(column), len(counts))[:-1] / np.maximum(
        counts[:-1], 1
    )
    values = np.zeros((len(counts), family.n_outputs))
    direction = rules.directions.get(index, 0)
    centres = np.arange(len(centres), dtype=float) if fixed else centres
    if not counts[-1]:
        # Training saw no gap, so one will go to the middle band.
        axis.groups[-1] = np.searchsorted(np.cumsum(counts), len(cells) / 2)
    return Term((axis,), cells, values, centres if len(cuts) > 1 else None, direction, fixed)


def _open_pairs(singles: Mapping[int, Term], rules: _Rules, rows: int) -> list[tuple[Term, Term]]:
    """Pairs among the strongest columns. Few rows could not tell many pairs apart."""
    if rows < _FEWEST_ROWS_FOR_PAIRS:
        return []
    free = [
        index
        for index, term in singles.items()
        if index not in rules.directions and len(term.values) > 2
    ]
    strongest = sorted(free, key=lambda index: -singles[index].gain)[: 8 if rows < 5_000 else 16]
    pairs = [
        pair
        for pair in combinations(sorted(strongest), 2)
        if pair not in {*rules.forbidden, *rules.forced}
    ]
    return [(singles[first], singles[second]) for first, second in pairs]


class _Exportable:
    @property
    def tariff_(self: Any) -> Tariff:
        return Tariff(self.predictor_, self.encoder_.info, self.task_)

    def export(self, path: str | os.PathLike[str]) -> None:
        """Write the tables as .csv, or as an .xlsx workbook."""
        self.tariff_.save(path)

    def _fit(self: Any, *arguments: Any) -> Any:
        super()._fit(*arguments)  # type: ignore[misc]
        self.tables_ = self.tariff_.tables
        return self


@dataclass(kw_only=True, repr=False, eq=False)
class RatingTables(_Exportable, Regressor, Tabular):
    """Rating tables for counts and amounts. `Tabular` lists the options.

    `tables_` holds a data frame for each table, with a row for each cell.

    >>> from rowkin.data.examples import motor_portfolio
    >>> policies = motor_portfolio(20_000).dropna()
    >>> X = policies[["region", "past_claims", "colour"]]
    >>> list(RatingTables().fit(X, policies["claims"], exposure=policies["years"]).tables_)
    ['(base)', 'past_claims', 'region']
    """


class RatingTablesClassifier(_Exportable, Classifier, Tabular):
    """Tables of odds factors. `Tabular` lists the options."""

"""scikit-learn's interface, for any model."""

import warnings
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_consistent_length, column_or_1d

from rowkin.data.files import Table
from rowkin.data.frames import with_columns
from rowkin.data.schema import Schema
from rowkin.errors import DataError, OptionError, listing, require
from rowkin.families import Classes, Poisson, Tweedie, ZeroInflated
from rowkin.models.base import Model
from rowkin.options.task import TWEEDIE_POWER
from rowkin.outcome import Outcome
from rowkin.predictors.base import Predictor
from rowkin.predictors.fitted import FittedModel
from rowkin.prepare.encoding import Encoder
from rowkin.prepare.frames import as_table
from rowkin.prepare.priors import Priors, stated_priors
from rowkin.records import Array
from rowkin.runtime.parallel import blocks, parallel_map, single_threaded
from rowkin.scoring.groups import keep_together, row_hashes
from rowkin.tasks import Classification, Task, task_of_family

_LEAST_DISTINCT = 0.2


class _Estimator(Model):
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _fit(self, table: Table, outcome: Outcome, task: Task) -> Self:
        self.schema_, frame = Schema.learn(table, table.cells.columns)
        for mask, rule in task.family.impossible_rows(outcome):
            if (rows := np.flatnonzero(mask & (outcome.weight > 0))).size:
                raise DataError(f"Row {rows[0] + 1} has y = {outcome.y[rows[0]]:g}, but {rule}.")
        if not outcome.volume.any():
            raise DataError("Every sample weight or exposure is zero, which leaves nothing to fit.")
        frame, outcome = _merge_repeats(frame, outcome)
        self.task_ = task
        self.family_ = task.family
        self.encoder_ = Encoder.learn(self.schema_, frame, repeats=np.maximum(outcome.weight, 1))
        self.check(self.encoder_.info, task)
        with single_threaded():
            learned = self.learn(self.encoder_.encode(frame), outcome, task)
            self.background_ = self.encoder_.background(frame)
        self.predictor_, self.converged_ = learned.predictor, learned.converged
        self.curve_, self.tables_ = learned.curve, dict(learned.tables)
        if not learned.converged:
            message = f"{type(self).__name__} reached its limit of rounds while still improving."
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        return self

    @property
    def fitted_model(self) -> FittedModel:
        return FittedModel(self.encoder_, self.predictor_, self.background_)

    def _values(self, X: Any) -> Array:
        table = as_table(self, X, fitting=False)
        return self.encoder_.values(self.schema_.apply(table))

    def _link(self, values: Array, fitted: Predictor) -> Array:
        parts = [values[rows] for rows in blocks(len(values), 4_096)]
        return np.concatenate(parallel_map(fitted.linear_predictor, parts, jobs=self.n_jobs))

    def predict_link(self, X: Any) -> Array:
        """The prediction on the link scale, for one unit of exposure."""
        return self._link(self._values(X), self.predictor_)


@dataclass(kw_only=True, repr=False, eq=False)
class Regressor(RegressorMixin, _Estimator):
    """Counts and amounts. `family` is by default poisson with an exposure, else gaussian."""

    family: str | None = None
    tweedie_power: float = TWEEDIE_POWER

    def supports(self, task: Task) -> bool:
        return not task.classes and super().supports(task)

    @property
    def task_options(self) -> dict[str, Any]:
        if self.family == Tweedie.name:
            return {"family": self.family, "tweedie_power": self.tweedie_power}
        return {} if self.family is None else {"family": self.family}

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, exposure: Any = None, groups: Any = None
    ) -> Self:
        """`y` is each row's total over its `exposure`. Inner splits keep `groups` whole."""
        table = as_table(self, X, fitting=True)
        name = self.family or ("gaussian" if exposure is None else "poisson")
        task = task_of_family(name, tweedie_power=self.tweedie_power)
        target = check_array(_target(self, y), ensure_2d=False, dtype=float, input_name="y")
        return self._fit(table, _outcome(table, target, sample_weight, exposure, groups), task)

    def predict(self, X: Any, *, exposure: Any = None) -> Array:
        """The expected value over `exposure`, or for one unit of it."""
        linear_predictor = self.predict_link(X)
        return self.family_.inverse_link(linear_predictor)[:, 0] * _amounts(
            exposure, len(linear_predictor), "exposure"
        )

    def predict_counts(self, X: Any, *, exposure: Any = None, most: int = 3) -> Array:
        """The chance of 0, 1, ... events. The last column is for `most` or more."""
        linear_predictor = self.predict_link(X)
        if not isinstance(self.family_, Poisson):
            raise OptionError("Only a count family gives chances of counts.")
        return self.family_.count_probabilities(
            linear_predictor, _amounts(exposure, len(linear_predictor), "exposure"), most
        )

    def predict_parts(self, X: Any) -> pd.DataFrame:
        """Of a zero-inflated model: the chance of being a certain zero, and the rate otherwise."""
        linear_predictor = self.predict_link(X)
        if not isinstance(self.family_, ZeroInflated):
            raise OptionError("Only the zero_inflated family has two parts.")
        return pd.DataFrame(
            dict(zip(("inflation", "rate"), self.family_.parts(linear_predictor), strict=True))
        )


class Classifier(ClassifierMixin, _Estimator):
    """Two or more classes."""

    family_: Classes

    def supports(self, task: Task) -> bool:
        return bool(task.classes) and super().supports(task)

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None) -> Self:
        """Inner splits keep `groups` whole."""
        table = as_table(self, X, fitting=True)
        target = check_array(_target(self, y), ensure_2d=False, dtype=None, input_name="y")
        check_classification_targets(target)
        self.classes_, codes = np.unique(target, return_inverse=True)
        if len(self.classes_) < 2:
            raise DataError(f"y has only one class, {self.classes_[0]!r}. It needs at least two.")
        outcome = _outcome(table, codes.astype(float), sample_weight, None, groups)
        self.class_weights_ = np.bincount(codes, outcome.weight)
        return self._fit(table, outcome, Classification.of(self.classes_))

    def _position(self, label: Any) -> int:
        classes = self.classes_.tolist()
        require(label in classes, f"There is no class {label!r}. Choose from {listing(classes)}.")
        return classes.index(label)

    def predict_proba(self, X: Any, *, priors: Priors | None = None) -> Array:
        """`priors` are the classes' shares where the model is used, if not those of training."""
        values = self._values(X)
        fitted: Predictor = self.predictor_
        if priors is not None:
            trained = (self.class_weights_ + 1e-9) / self.class_weights_.sum()
            fitted = fitted.with_priors(trained, stated_priors(priors, trained, self._position))
        return self.family_.probabilities(self._link(values, fitted))

    def predict(self, X: Any, *, priors: Priors | None = None) -> Array:
        likeliest = self.predict_proba(X, priors=priors).argmax(1)
        return self.classes_[likeliest]


def _target(model: Model, y: Any) -> Array:
    if y is None:
        raise DataError(
            f"{type(model).__name__} requires y to be passed, but the target y is None."
        )
    return column_or_1d(y, warn=True)


def _amounts(given: Any, rows: int, name: str) -> Array:
    if given is None:
        return np.ones(rows)
    amounts = np.asarray(given, float)
    if amounts.ndim and amounts.shape != (rows,):
        raise DataError(f"{name} has the shape {amounts.shape}, but X has {rows} rows.")
    amounts = np.broadcast_to(amounts, rows)
    if (bad := np.flatnonzero(~(np.isfinite(amounts) & (amounts >= 0)))).size:
        raise DataError(
            f"{name} must be zero or more, but row {bad[0] + 1} holds {amounts[bad[0]]}."
        )
    return amounts


def _outcome(table: Table, y: Array, weight: Any, exposure: Any, groups: Any) -> Outcome:
    check_consistent_length(table.cells, y, groups)
    group = (
        np.full(len(y), -1)
        if groups is None
        else pd.factorize(np.asarray(groups), use_na_sentinel=False)[0]
    )
    return Outcome(
        y=y,
        weight=_amounts(weight, len(y), "sample_weight"),
        exposure=_amounts(exposure, len(y), "exposure"),
        group=group,
    )


def _merge_repeats(frame: pd.DataFrame, outcome: Outcome) -> tuple[pd.DataFrame, Outcome]:
    """Make a weight of 2 the same as a repeated row, and the order of the rows immaterial.

    A table of a few profiles, each many times over, keeps its rows: trees count them.
    """
    frame, outcome = frame[outcome.volume > 0], outcome.take(outcome.volume > 0)
    rows = np.arange(len(frame))
    # Ranks keep that order the same in any units.
    ranks = with_columns(
        frame,
        {
            name: pd.factorize(cells, sort=True)[0]
            for name, cells in frame.select_dtypes(float).items()
        },
    )
    whole = {"x": row_hashes(ranks), "y": outcome.y, "e": outcome.exposure, "g": outcome.group}
    _, first, copy = np.unique(
        row_hashes(pd.DataFrame(whole)), return_index=True, return_inverse=True
    )
    weight = outcome.weight
    if len(first) >= _LEAST_DISTINCT * len(rows):
        rows, weight = rows[first], np.bincount(copy, weight)
    frame, given = frame.iloc[rows], outcome.group[rows]
    group, _ = keep_together(frame, given if given[0] >= 0 else None)
    return frame, replace(outcome.take(rows), weight=weight, group=group)

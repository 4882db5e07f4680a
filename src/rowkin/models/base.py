"""What every model does around its own fitting."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from msgspec import structs
from sklearn.base import BaseEstimator

from rowkin.errors import require
from rowkin.families import Family, Outcome
from rowkin.predictors.fitted import Fitted
from rowkin.predictors.tables import Tables
from rowkin.prepare.features import Feature, Features
from rowkin.records import Array


@dataclass(frozen=True)
class FitResult:
    """A fitted model and the account of its fitting.

    `curve` is the change in training and validation loss at each round. `settled` holds options
    that let a refit on more rows skip its search.
    `linear_predictor` is of the training rows, where known.
    """

    fitted: Fitted
    converged: bool = True
    curve: pd.DataFrame | None = None
    settled: Mapping[str, Any] = field(default_factory=dict)
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    linear_predictor: Array | None = None


@dataclass(kw_only=True, repr=False, eq=False)
class Model(BaseEstimator):
    """A way to learn from features. `Regressor` and `Classifier` give it scikit-learn's methods."""

    is_seeded: ClassVar[bool] = True
    random_state: int | None = 0
    n_jobs: int | None = None

    @property
    def _seed(self) -> int:
        return int(self.random_state or 0)

    def check(self, info: tuple[Feature, ...], family: Family) -> None:
        """Refuse impossible options, before any work."""

    def require_counts(self, *names: str) -> None:
        for name in names:
            value = getattr(self, name)
            require(value is None or value >= 1, f"{name} must be at least 1, not {value}.")

    def require_shares(self, *names: str) -> None:
        for name in names:
            value = getattr(self, name)
            require(value is None or 0 < value <= 1, f"{name} must be above 0 and at most 1.")

    def _learn(self, features: Features, outcome: Outcome, family: Family) -> FitResult:
        raise NotImplementedError

    def learn(self, features: Features, outcome: Outcome, family: Family) -> FitResult:
        """Fit, then make the predicted total equal the actual total on these rows."""
        if features.info and np.ptp(family.observed(outcome), axis=0).any():
            return balanced(self._learn(features, outcome, family), features, outcome, family)
        return balanced(
            FitResult(Fitted(Tables(family.null_predictor(outcome)))), features, outcome, family
        )


def balanced(learned: FitResult, features: Features, outcome: Outcome, family: Family) -> FitResult:
    """Shift a model of counts or amounts to the actual total, and give it a shape if need be."""
    if family.scale != "log":
        return learned
    predictor, shape = learned.fitted.predictor, None
    linear_predictor = (
        predictor.linear_predictor(features.values)
        if learned.linear_predictor is None
        else learned.linear_predictor.copy()
    )
    shift = family.imbalance(outcome, linear_predictor)
    linear_predictor[:, 0] += shift
    base = predictor.base + np.eye(len(predictor.base))[0] * shift
    if family.has_shape and linear_predictor.shape[1] == 1:
        shape = family.fit_shape(outcome, linear_predictor)
        linear_predictor = np.column_stack(
            [linear_predictor, np.full(len(linear_predictor), shape)]
        )
    return replace(
        learned,
        fitted=Fitted(structs.replace(predictor, base=base), shape),
        linear_predictor=linear_predictor,
    )


def in_unit_scale(family: Family, outcome: Outcome) -> tuple[Outcome, float, float]:
    """Rescale an amount, so that its units cannot change what a penalty or a step size means.

    The link for the original outcome is the returned shift, plus the scale times the new link.
    """
    if family.task != "regression":
        return outcome, 0.0, 1.0
    unit = np.average(outcome.exposure, weights=outcome.weight)
    outcome = replace(outcome, y=outcome.y / unit, exposure=outcome.exposure / unit)
    start = float(family.null_predictor(outcome)[0])
    if family.scale == "log":
        return replace(outcome, y=outcome.y / np.exp(start)), start, 1.0
    centred = outcome.y - start * outcome.exposure
    spread = float(np.sqrt(np.average((centred / outcome.exposure) ** 2, weights=outcome.volume)))
    return replace(outcome, y=centred / spread), start, spread


def loss_curve(steps: Array, losses: Array, unit: str) -> pd.DataFrame:
    """Losses as changes from the start, which makes the two sets of rows comparable."""
    curve = pd.DataFrame(losses, pd.Index(steps, name=unit), ["training", "validation"])
    return curve - curve.iloc[0]

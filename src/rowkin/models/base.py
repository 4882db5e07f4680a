"""What every model declares, and does around its own fitting."""

from collections.abc import Iterable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from msgspec import structs
from sklearn.base import BaseEstimator

from rowkin.data.names import match_name
from rowkin.errors import require
from rowkin.families import Family, append_shape
from rowkin.models import totals
from rowkin.models.fit_result import FitResult as FitResult
from rowkin.models.sample import Sample
from rowkin.models.staged.stage import MeanStage
from rowkin.models.trend import later_trend
from rowkin.outcome import Outcome
from rowkin.predictors.base import Predictor, Trend
from rowkin.predictors.tables import Tables
from rowkin.prepare.features import Feature, Features
from rowkin.prepare.parts.part import Part, ShelvedPart
from rowkin.prepare.parts.rows import Rows
from rowkin.prepare.random_state import RandomGenerator, RandomState, draw_seed
from rowkin.prepare.warning_filters import kept_warning_filters
from rowkin.records import Array
from rowkin.runtime.shelves import Key
from rowkin.tasks import Task

# The key of a field's metadata that gives the type to read an option as, if not the field's own.
OPTION_TYPE = "option_type"


@dataclass(frozen=True, kw_only=True)
class Capabilities:
    """What a model can do and what it costs. A study asks this, and never the model's name.

    Attributes
    ----------
    has_tariff
        Its predictor is a set of rating tables, which can be filed.
    has_effects
        It gives a table of coefficients with their intervals, as ``tables["effects"]``.
    honours_constraints
        It takes a `monotone` option.
    needs_graph
        It learns where a fold's network columns are made, under its `iteration`.
    holds_rows
        Its predictor holds training rows.
    is_saved
        It can go into a model file, and so be blended and chosen.
    reads_inputs
        Its predictions depend on the features, as those of all but the baseline do.
    is_neural
        The verdict says whether it was worth the wait.
    is_seeded
        Another seed gives another fit.
    is_slow
        It is started before the others.
    reseeded_up_to
        The most rows at which a study, unasked, refits it under another seed.
    quick_up_to
        The most rows at which it is quick enough to be refitted for each control of a study.
    """

    has_tariff: bool = False
    has_effects: bool = False
    honours_constraints: bool = False
    needs_graph: bool = False
    holds_rows: bool = False
    is_saved: bool = True
    reads_inputs: bool = True
    is_neural: bool = False
    is_seeded: bool = False
    is_slow: bool = False
    reseeded_up_to: float = np.inf
    quick_up_to: float = 0

    @property
    def has_intervals(self) -> bool:
        return self.has_tariff or self.has_effects


@dataclass(kw_only=True, repr=False, eq=False)
class Model(BaseEstimator):
    """A way to learn from features. `Regressor` and `Classifier` give it scikit-learn's methods.

    Parameters
    ----------
    random_state
        The seed. By default that of the study, or 0 outside one. A numpy `RandomState` or
        `Generator` gives each `fit` a new seed; a study or a blend draws one from a copy of it.
    n_jobs
        How many cores to use: all by default or with -1, all but one with -2. It never changes a
        result.
    """

    random_state: RandomState = field(default=None, metadata={OPTION_TYPE: int | None})
    n_jobs: int | None = None

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities()

    def supports(self, task: Task) -> bool:
        return True

    @property
    def task_options(self) -> dict[str, Any]:
        """Those of its settings that are options of a whole study, such as a `family`."""
        return {}

    @property
    def constrained_columns(self) -> tuple[str, ...]:
        """The columns, as the user spelled them, whose effect is imposed or held monotone."""
        return ()

    def constrains(self, column: str) -> bool:
        return any(match_name(name, [column]) for name in self.constrained_columns)

    @property
    def _seed(self) -> int:
        return draw_seed(self.random_state)

    def seeded(self, seed: int) -> Self:
        """The model with a whole number for a seed: this one, unless it has its own."""
        if self.random_state is not None:
            # Drawing from a copy, as from a clone, gives the same seed on any thread in any order.
            seed = draw_seed(deepcopy(self.random_state))
        return replace(self, random_state=seed)

    def check(self, info: tuple[Feature, ...], task: Task) -> None:
        """Refuse impossible options, before any work."""

    def require_counts(self, *names: str) -> None:
        for name in names:
            value = getattr(self, name)
            require(value is None or value >= 1, f"{name} must be at least 1, not {value}.")

    def require_shares(self, *names: str) -> None:
        for name in names:
            value = getattr(self, name)
            require(value is None or 0 < value <= 1, f"{name} must be above 0 and at most 1.")

    def _learn(self, features: Features, outcome: Outcome, task: Task) -> FitResult:
        raise NotImplementedError

    def _learn_rows(self, rows: Rows, task: Task) -> FitResult:
        """A model that can sum over the parts of its rows writes this in place of `_learn`."""
        features, outcome = rows.in_memory()
        result = self._learn(features, outcome, task)
        if rows.whole:
            return result
        n_sampled = len(outcome) if len(outcome) < len(rows) else None
        return replace(result, linear_predictor=None, n_sampled=n_sampled)

    def learn(self, features: Features, outcome: Outcome, task: Task) -> FitResult:
        return self.learn_rows(Rows(features, outcome), task)

    def learn_rows(self, rows: Rows, task: Task) -> FitResult:
        """Fit, then balance on these rows, fit any shape and carry any trend on."""
        family = task.family
        model = self
        if isinstance(self.random_state, RandomGenerator):
            # One draw serves the whole fit, however often and on whichever thread it is read.
            model = replace(self, random_state=self._seed)
        if family.is_staged:
            return model._learn_in_stages(*rows.in_memory(), family)
        if not (rows.info and totals.target_varies(rows, family)):
            return completed(constant_fit(rows, family), rows, family)
        with rows.working() as working:
            with kept_warning_filters():
                result = model._learn_rows(working, task)
            result = _completed(result, working, family)
        return self._with_trend(result, rows, task)

    def _learn_in_stages(self, features: Features, outcome: Outcome, family: Family) -> FitResult:
        # The pilot loads numba and scipy's solvers, which other tasks may not need.
        from rowkin.models.staged.learning import learn_in_stages

        stage = MeanStage(
            learner=self.learn,
            features=features,
            reads_inputs=bool(features.info) and self.capabilities.reads_inputs,
            seed=self._seed,
        )
        return learn_in_stages(stage, outcome, family)

    def _with_trend(self, result: FitResult, rows: Rows, task: Task) -> FitResult:
        index = rows.trend_index
        if index is None:
            return result
        trend = self._later_trend(result.predictor, rows, task, index)
        if trend is None:
            return result
        predictor = structs.replace(result.predictor, trend=trend)
        result = replace(result, predictor=predictor, linear_predictor=None)
        return completed(result, rows, task.family)

    def _later_trend(
        self, predictor: Predictor, rows: Rows, task: Task, index: int
    ) -> Trend | None:
        if self.constrains(rows.info[index].source):
            return None
        return later_trend(predictor, rows, task, index)

    def infer(self, result: FitResult, sample: Sample, task: Task) -> FitResult:
        """Add intervals to a fit that will be published. No prediction changes."""
        return result


def agreed_task_options(stated: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    """The task options of several models that are fitted as one, which must not conflict."""
    agreed: dict[str, Any] = {}
    for options in stated:
        for key, value in options.items():
            earlier = agreed.setdefault(key, value)
            require(
                earlier == value,
                f"A blend and its members share one {key}, but they state {earlier!r} and "
                f"{value!r}. Give them the same, or state it once.",
            )
    return agreed


def constant_fit(rows: Rows, family: Family) -> FitResult:
    return FitResult(Tables(totals.null_predictor(rows, family)))


def completed(result: FitResult, rows: Rows, family: Family) -> FitResult:
    """Shift a fit to the actual total if its family asks, and give it a shape if it lacks one."""
    with rows.working() as working:
        return _completed(result, working, family)


def _completed(result: FitResult, rows: Rows, family: Family) -> FitResult:
    predictor, kept = result.predictor, result.kept
    if not family.is_staged and (family.is_balanced or family.n_shape):
        if kept is None:
            kept = rows.new_key()
            rows.update(_keep_prediction, kept, predictor, result.linear_predictor)
        if family.is_balanced:
            shift = totals.imbalance(rows, family, kept)
            rows.update(totals.shift, kept, shift, n_columns=1)
            base = predictor.base.copy()
            base[0] += shift
            predictor = structs.replace(predictor, base=base)
    if kept is None:
        return result
    linear_predictor = rows.whole.shelf[kept] if rows.whole else None
    if family.n_shape and rows.map(_width, kept)[0] < family.n_outputs + family.n_shape:
        shape = totals.fit_shape(rows, family, kept)
        predictor = structs.replace(predictor, shape=shape)
        if linear_predictor is not None:
            linear_predictor = append_shape(linear_predictor, shape)
    return replace(result, predictor=predictor, linear_predictor=linear_predictor, kept=None)


def _keep_prediction(part: Part, key: Key, predictor: Predictor, known: Array | None) -> None:
    if known is None and isinstance(part, ShelvedPart):
        by_block = [predictor.linear_predictor(each.values) for _, each in part.blocks()]
        predicted = np.concatenate(by_block)
    else:
        predicted = predictor.linear_predictor(part.values) if known is None else known.copy()
    part.shelf.keep_changing(key, predicted)


def _width(part: Part, kept: Key) -> int:
    return part.shelf[kept].shape[1]


def loss_curve(steps: Array, losses: Array, unit: str) -> pd.DataFrame:
    """Losses as changes from the start, which makes the two sets of rows comparable."""
    curve = pd.DataFrame(losses, pd.Index(steps, name=unit), ["training", "validation"])
    return curve - curve.iloc[0]

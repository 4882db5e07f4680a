"""A user's own estimator as a candidate of a study."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rowkin.errors import require
from rowkin.families import Family, append_shape
from rowkin.models.base import Capabilities
from rowkin.models.cross_validation import FoldData
from rowkin.models.wrapped import holds_only_own_models, with_family
from rowkin.prepare.adapter import SklearnAdapter
from rowkin.prepare.design import Design
from rowkin.prepare.warning_filters import kept_warning_filters
from rowkin.records import Array
from rowkin.tasks import Task

# On the log scale, a prediction of zero or less counts as this share of the mean.
_LEAST_SHARE_OF_MEAN = 1e-6


@dataclass(frozen=True)
class OutsideModel:
    """It gets standardised numbers and one-hot categories, with no gaps, learned in the fold.

    A pipeline that picks columns by name gets the typed columns instead, as does a search or other
    wrapper around rowkin's own estimators. A count is fitted as a rate, weighted by the exposure.
    """

    adapter: SklearnAdapter
    seed: int

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities(is_saved=False)

    def require_methods(self, name: str, task: Task) -> None:
        from sklearn.ensemble import StackingClassifier, StackingRegressor

        adapter = self.adapter
        can_answer = adapter.gives_probabilities if task.classes else adapter.can_predict
        # A stack shows the methods of its default final estimator only once it is fitted.
        stack = StackingClassifier if task.classes else StackingRegressor
        if isinstance(adapter.estimator, stack) and adapter.estimator.final_estimator is None:
            can_answer = True
        method = "predict_proba" if task.classes else "predict"
        require(
            adapter.can_fit and can_answer,
            f"{name} must be a model's name, or an estimator with fit and {method}.",
        )

    def predict_fold(self, data: FoldData, task: Task) -> Array:
        with kept_warning_filters():
            if task.classes:
                return self._classify(data, task)
            return self._regress(data, task.family)

    def _classify(self, data: FoldData, task: Task) -> Array:
        train, held_out = self._inputs(data)
        labels = task.labels(data.outcome)
        fitted = self.adapter.fit(train, labels, weight=data.outcome.volume, seed=self.seed)
        probabilities = fitted.probabilities(held_out, len(task.classes))
        return task.family.link(probabilities[:, -task.family.n_outputs :])

    def _regress(self, data: FoldData, family: Family) -> Array:
        train, held_out = self._inputs(data)
        outcome = data.outcome
        y = family.observed(outcome)[:, 0]
        adapter = SklearnAdapter(with_family(self.adapter.estimator, family.for_mean()))
        fitted = adapter.fit(train, y, weight=outcome.volume, seed=self.seed)

        def mean_predictor(rows: Any) -> Array:
            mean = fitted.predictions(rows)
            if family.scale.is_multiplicative:
                mean = np.maximum(mean, _LEAST_SHARE_OF_MEAN * y.mean())
            return family.link(mean)

        if not family.n_shape:
            return mean_predictor(held_out)
        shape = family.fit_shape(outcome, mean_predictor(train))
        return append_shape(mean_predictor(held_out), shape)

    def _inputs(self, data: FoldData) -> Any:
        if self.adapter.picks_columns:
            require(
                data.frames,
                "A pipeline that picks columns by name must impute, oversample and select by "
                "itself.",
            )
            return data.frames
        if data.frames and holds_only_own_models(self.adapter.estimator):
            return data.frames
        design = Design.learn(data.train, data.outcome.weight)
        return design.dense(data.train.values), design.dense(data.held_out.values)

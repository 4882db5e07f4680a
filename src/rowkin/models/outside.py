"""A user's own estimator as a candidate of a study."""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from rowkin.errors import require
from rowkin.families import append_shape
from rowkin.models.base import Capabilities
from rowkin.models.cross_validation import FoldData
from rowkin.models.wrapped import holds_only_own_models, is_read_by_scikit_learn, with_family
from rowkin.outcome import Outcome
from rowkin.prepare.adapter import SklearnAdapter
from rowkin.prepare.design import Design
from rowkin.prepare.warning_filters import kept_warning_filters
from rowkin.records import Array
from rowkin.tasks import Task

# On the log scale, a prediction of zero or less counts as this share of the mean.
_LEAST_SHARE_OF_MEAN = 1e-6


@dataclass(frozen=True)
class OutsideModel:
    """It gets the typed columns, with their names, categories and gaps, if it can take them.

    scikit-learn's own estimators cannot, unless they pick columns by name. They, and any other that
    fails on the typed columns, get standardised numbers and one-hot categories, with no gaps,
    learned in the fold. A count is fitted as a rate, weighted by the exposure.
    """

    adapter: SklearnAdapter
    seed: int

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities(is_saved=False)

    def require_methods(self, name: str, task: Task) -> None:
        from sklearn.ensemble import StackingClassifier, StackingRegressor

        require(
            not task.family.is_staged,
            f"{name} cannot model {task.description}: only rowkin's own models can. Leave it out.",
        )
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
        predict = partial(self._classify if task.classes else self._regress, data.outcome, task)
        estimator = self.adapter.estimator
        with kept_warning_filters():
            if self.adapter.picks_columns:
                require(
                    data.frames,
                    "A pipeline that picks columns by name must impute, oversample and select by "
                    "itself.",
                )
                return predict(data.frames)
            if data.frames and holds_only_own_models(estimator):
                return predict(data.frames)
            if data.frames and not is_read_by_scikit_learn(estimator):
                # Nothing declares what an estimator takes. A fault of its own shows again below.
                with suppress(Exception):
                    predicted = predict(data.frames)
                    if np.isfinite(predicted).all():
                        return predicted
            design = Design.learn(data.train, data.outcome.weight)
            return predict((design.dense(data.train.values), design.dense(data.held_out.values)))

    def _classify(self, outcome: Outcome, task: Task, inputs: Any) -> Array:
        train, held_out = inputs
        labels = task.labels(outcome)
        fitted = self.adapter.fit(train, labels, weight=outcome.volume, seed=self.seed)
        probabilities = fitted.probabilities(held_out, len(task.classes))
        return task.family.link(probabilities[:, -task.family.n_outputs :])

    def _regress(self, outcome: Outcome, task: Task, inputs: Any) -> Array:
        train, held_out = inputs
        family = task.family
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

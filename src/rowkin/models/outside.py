"""A user's own estimator as a candidate of a study."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rowkin.errors import require
from rowkin.families import append_shape
from rowkin.models.adapter import SklearnAdapter
from rowkin.models.base import Capabilities
from rowkin.models.cross_validation import FoldData
from rowkin.prepare.design import Design
from rowkin.records import Array
from rowkin.tasks import Task

# On the log scale, a prediction of zero or less counts as this share of the mean.
_LEAST_SHARE_OF_MEAN = 1e-6


@dataclass(frozen=True)
class OutsideModel:
    """It gets standardised numbers and one-hot categories, with no gaps, learned in the fold.

    A pipeline that picks columns by name gets the typed columns instead. A count is fitted as a
    rate, weighted by the exposure.
    """

    adapter: SklearnAdapter
    seed: int

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities(is_saved=False)

    def require_methods(self, name: str, task: Task) -> None:
        adapter = self.adapter
        can_answer = adapter.gives_probabilities if task.classes else adapter.can_predict
        method = "predict_proba" if task.classes else "predict"
        require(
            adapter.can_fit and can_answer,
            f"{name} must be a model's name, or an estimator with fit and {method}.",
        )

    def predict_fold(self, data: FoldData, task: Task) -> Array:
        train, held_out = self._inputs(data)
        family = task.family
        outcome = data.outcome
        y = task.labels(outcome) if task.classes else family.observed(outcome)[:, 0]
        fitted = self.adapter.fit(train, y, weight=outcome.volume, seed=self.seed)
        if task.classes:
            probabilities = fitted.probabilities(held_out, len(task.classes))
            return family.link(probabilities[:, -family.n_outputs :])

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
        design = Design.learn(data.train, data.outcome.weight)
        return design.dense(data.train.values), design.dense(data.held_out.values)

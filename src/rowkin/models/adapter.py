"""A user's own scikit-learn estimator, made comparable with rowkin's models."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from rowkin.errors import OptionError, require
from rowkin.families import Classes, Family, Outcome, append_shape
from rowkin.prepare.design import Design
from rowkin.prepare.features import Features
from rowkin.records import Array


@dataclass(frozen=True)
class SklearnAdapter:
    """It gets standardised numbers and one-hot categories, with no gaps, learned in the fold.

    A pipeline that picks columns by name gets the typed columns instead. A count is fitted as a
    rate, weighted by the exposure.
    """

    estimator: Any

    def check(self, name: str, family: Family) -> None:
        method = "predict_proba" if family.task == "classification" else "predict"
        require(
            hasattr(self.estimator, "fit") and hasattr(self.estimator, method),
            f"{name} must be a model's name, or an estimator with fit and {method}.",
        )

    def held_out_link(
        self,
        features: tuple[Features, Features],
        frames: tuple[pd.DataFrame, pd.DataFrame] | None,
        outcome: Outcome,
        family: Family,
        seed: int,
    ) -> Array:
        """Fit on the first of each pair, and predict the second."""
        model = clone(self.estimator)
        params = model.get_params()
        unseeded = [key for key in params if key.endswith("random_state") and params[key] is None]
        model.set_params(**dict.fromkeys(unseeded, seed))
        inputs: Any = frames
        if not any(key.endswith("transformers") for key in params):
            design = Design.learn(features[0], outcome.weight)
            inputs = [design.dense(each.values) for each in features]
        require(
            inputs,
            "A pipeline that picks columns by name must impute, oversample and select by itself.",
        )
        is_classes = isinstance(family, Classes)
        y = outcome.y.astype(int) if is_classes else family.observed(outcome)[:, 0]
        model.fit(inputs[0], y, **_weights(model, outcome.volume))
        if is_classes:
            chances = np.zeros((len(features[1]), max(family.n_outputs, 2)))
            chances[:, model.classes_] = model.predict_proba(inputs[1])
            return family.link(chances[:, -family.n_outputs :])

        def linear_predictor(rows: Any) -> Array:
            rate = np.reshape(model.predict(rows), (-1, 1))
            return family.link(np.maximum(rate, 1e-6 * y.mean()) if family.scale == "log" else rate)

        if family.has_shape:
            return append_shape(
                linear_predictor(inputs[1]), family.fit_shape(outcome, linear_predictor(inputs[0]))
            )
        return linear_predictor(inputs[1])


def _weights(model: Any, volume: Array) -> dict[str, Array]:
    if not np.ptp(volume):
        return {}
    prefix = ""
    while isinstance(model, Pipeline):
        prefix, model = f"{prefix}{model.steps[-1][0]}__", model[-1]
    if not has_fit_parameter(model, "sample_weight"):
        raise OptionError(
            f"{type(model).__name__} takes no sample_weight, which an exposure or weight needs. "
            "Choose another estimator."
        )
    return {f"{prefix}sample_weight": volume}

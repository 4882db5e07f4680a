"""The classifier inside a link model: one of rowkin's by name, or the user's own."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import logit

from rowkin.models.base import Model
from rowkin.models.catalogue import model_named
from rowkin.outcome import Outcome
from rowkin.predictors.base import Predictor
from rowkin.prepare.adapter import SklearnAdapter
from rowkin.prepare.features import Feature, Features
from rowkin.records import Array
from rowkin.tasks import Classification

CLASSIFIERS = ("boosted", "glm", "forest", "tables", "neural", "bayes")
# Every candidate of every node is scored, so the trees are few, and of a fixed number. The features
# overlap heavily, so a tree loses little by seeing only some.
_SETTINGS: dict[str, dict[str, Any]] = {
    "boosted": {
        "rounds": 160,
        "patience": None,
        "learning_rate": 0.06,
        "column_share": 0.4,
        "l2": 5.0,
    }
}

# Keeps the log odds of an outside classifier finite.
_LEAST_PROBABILITY = 1e-12
_BACKGROUND_ROWS = 64


@dataclass(frozen=True, kw_only=True)
class Scorer:
    """From the features of pairs to their `log_odds`.

    For explaining those, it has some of the rows that it learned from as a `background`, and the
    `predictor` if that is one of rowkin's.
    """

    log_odds: Callable[[Array], Array]
    background: Array
    predictor: Predictor | None


def fit_scorer(classifier: Any, values: Array, is_positive: Array, seed: int) -> Scorer:
    if isinstance(classifier, str):
        classifier = replace(model_named(classifier), **_SETTINGS.get(classifier, {}))
    background = values[np.linspace(0, len(values) - 1, _BACKGROUND_ROWS).astype(int)].astype(float)
    if isinstance(classifier, Model):
        predictor = _learn(classifier, values, is_positive, seed)
        return Scorer(
            log_odds=lambda rows: predictor.linear_predictor(rows.astype(float))[:, 0],
            background=background,
            predictor=predictor,
        )
    fitted = SklearnAdapter(classifier).fit(values, is_positive.astype(int), seed=seed)

    def log_odds(rows: Array) -> Array:
        probability = fitted.probabilities(rows, n_classes=2)[:, 1].astype(float)
        return logit(np.clip(probability, _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY))

    return Scorer(log_odds=log_odds, background=background, predictor=None)


def _learn(model: Model, values: Array, is_positive: Array, seed: int) -> Predictor:
    info = tuple(Feature(str(index), str(index)) for index in range(values.shape[1]))
    features = Features(values.astype(float), info)
    # The scorers of a link model are fitted side by side, on a thread each.
    model = replace(model, random_state=seed, n_jobs=1)
    return model.learn(features, Outcome.of(is_positive), Classification.of([0, 1])).predictor

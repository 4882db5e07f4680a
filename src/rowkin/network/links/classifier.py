"""The classifier inside a link model: one of rowkin's by name, or the user's own."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from rowkin.models.base import Model
from rowkin.models.catalogue import model_named
from rowkin.outcome import Outcome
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

# From the features of some pairs to the probability that each is an edge.
Scorer = Callable[[Array], Array]


def fit_scorer(classifier: Any, values: Array, is_edge: Array, seed: int) -> Scorer:
    if isinstance(classifier, str):
        classifier = replace(model_named(classifier), **_SETTINGS.get(classifier, {}))
    if isinstance(classifier, Model):
        return _fit_own_model(classifier, values, is_edge, seed)
    fitted = SklearnAdapter(classifier).fit(values, is_edge.astype(int), seed=seed)
    return lambda rows: fitted.probabilities(rows, n_classes=2)[:, 1]


def _fit_own_model(model: Model, values: Array, is_edge: Array, seed: int) -> Scorer:
    task = Classification.of([0, 1])
    info = tuple(Feature(str(index), str(index)) for index in range(values.shape[1]))
    features = Features(values.astype(float), info)
    # The two scorers of a link model are fitted side by side, on a thread each.
    model = replace(model, random_state=seed, n_jobs=1)
    predictor = model.learn(features, Outcome.of(is_edge), task).predictor

    def score(rows: Array) -> Array:
        linear_predictor = predictor.linear_predictor(rows.astype(float))
        return task.family.inverse_link(linear_predictor)[:, 0]

    return score

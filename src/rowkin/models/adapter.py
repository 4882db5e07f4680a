"""The one way in which rowkin fits and asks a user's own scikit-learn estimator."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rowkin.errors import OptionError
from rowkin.records import Array


@dataclass(frozen=True)
class SklearnAdapter:
    """An estimator, a pipeline, a meta-estimator such as a grid search, or a plain function."""

    estimator: Any

    @property
    def can_fit(self) -> bool:
        return hasattr(self.estimator, "fit")

    @property
    def gives_probabilities(self) -> bool:
        return hasattr(self.estimator, "predict_proba")

    @property
    def can_predict(self) -> bool:
        return hasattr(self.estimator, "predict") or callable(self.estimator)

    @property
    def picks_columns(self) -> bool:
        """Whether it holds a `ColumnTransformer`, and so needs the table's own columns."""
        return any(key.endswith("transformers") for key in self.estimator.get_params())

    def fit(
        self, X: Any, y: Array, *, weight: Array | None = None, seed: int | None = None
    ) -> "SklearnAdapter":
        """Fit a copy. Its settings are kept, and `seed` serves wherever it has none."""
        from sklearn.base import clone

        estimator = clone(self.estimator)
        settings = estimator.get_params()
        unseeded = [
            key for key, value in settings.items() if key.endswith("random_state") and value is None
        ]
        estimator.set_params(**dict.fromkeys(unseeded, seed))
        is_weighted = weight is not None and np.ptp(weight) > 0
        routed = {_weight_parameter(estimator): weight} if is_weighted else {}
        return SklearnAdapter(estimator.fit(X, y, **routed))

    def probabilities(self, X: Any, n_classes: int) -> Array:
        """A column for each class index, with zeros for any class that fitting did not see."""
        seen = self.estimator.predict_proba(X)
        probabilities = np.zeros((len(seen), n_classes))
        probabilities[:, self.estimator.classes_] = seen
        return probabilities

    def predictions(self, X: Any) -> Array:
        """What `predict`, or the function itself, gives: a row for each row."""
        predict = getattr(self.estimator, "predict", self.estimator)
        return np.asarray(predict(X), float).reshape(X.shape[0], -1)

    def outputs(self, X: Any) -> Array:
        """The probabilities of its own classes if it gives any, or else its predictions."""
        if self.gives_probabilities:
            return np.asarray(self.estimator.predict_proba(X), float)
        return self.predictions(X)


def _weight_parameter(estimator: Any) -> str:
    """The keyword by which `fit` hands weights down to the innermost estimator."""
    from sklearn import get_config
    from sklearn.pipeline import Pipeline
    from sklearn.utils.validation import has_fit_parameter

    if has_fit_parameter(estimator, "sample_weight") or get_config()["enable_metadata_routing"]:
        return "sample_weight"
    if isinstance(estimator, Pipeline):
        name, last_step = estimator.steps[-1]
        return f"{name}__{_weight_parameter(last_step)}"
    # A search, or another wrapper, passes on the keywords that it does not know.
    for attribute in ("estimator", "regressor", "final_estimator"):
        if (inner := getattr(estimator, attribute, None)) is not None:
            return _weight_parameter(inner)
    raise OptionError(
        f"{type(estimator).__name__} takes no sample_weight, which an exposure or weight needs. "
        "Choose another estimator."
    )

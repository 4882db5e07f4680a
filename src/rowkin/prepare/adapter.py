"""The one way in which rowkin fits and asks a user's own scikit-learn estimator."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rowkin.errors import require
from rowkin.prepare.warning_filters import kept_warning_filters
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
    ) -> SklearnAdapter:
        """Fit a copy. Its settings are kept, and `seed` serves wherever it has none."""
        from sklearn import config_context
        from sklearn.base import clone

        from rowkin.prepare.meta_estimators import needs_routing, request_weights, weight_parameter

        estimator = clone(self.estimator)
        settings = estimator.get_params()
        unseeded = [
            key for key, value in settings.items() if key.endswith("random_state") and value is None
        ]
        estimator.set_params(**dict.fromkeys(unseeded, seed))

        is_weighted = weight is not None and np.ptp(weight) > 0
        keywords = {weight_parameter(estimator): weight} if is_weighted else {}
        is_routed = is_weighted and needs_routing(estimator)
        # The user's own choice of routing holds on one thread only, and folds run on any.
        with kept_warning_filters(), config_context(enable_metadata_routing=bool(is_routed)):
            if is_routed:
                request_weights(estimator)
                keywords = {"sample_weight": weight}
            estimator.fit(X, y, **keywords)
        return SklearnAdapter(estimator)

    @property
    def coefficients(self) -> Array | None:
        """Of a fitted linear model: a row for each output, and a column for each input."""
        if not hasattr(self.estimator, "coef_"):
            return None
        return np.atleast_2d(self.estimator.coef_)

    @property
    def importances(self) -> Array:
        """Of a fitted model without coefficients: its own measure of each input."""
        require(
            hasattr(self.estimator, "feature_importances_"),
            f"{type(self.estimator).__name__} has neither coef_ nor feature_importances_, so it "
            "cannot rank columns. Choose a linear model or trees.",
        )
        return self.estimator.feature_importances_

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

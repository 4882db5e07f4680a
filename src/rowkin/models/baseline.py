"""The model to beat: one prediction for every row."""

from dataclasses import dataclass
from typing import Any

from rowkin.models.base import FitResult, Model, constant_fit
from rowkin.models.estimators import Classifier, Regressor
from rowkin.outcome import Outcome
from rowkin.prepare.features import Features
from rowkin.tasks import Task


class Baseline(Model):
    """The best constant. It reads no input, so any model worth having must beat it.

    Notes
    -----
    With w the weights, the prediction for one unit of exposure is::

        sum(w * y) / sum(w * exposure)

    For a class, y is 1 in its rows and 0 in the others.
    """

    def _learn(self, features: Features, outcome: Outcome, task: Task) -> FitResult:
        return constant_fit(outcome, task.family)


@dataclass(kw_only=True, repr=False, eq=False)
class BaselineRegressor(Regressor, Baseline):
    """The mean for one unit of exposure.

    Examples
    --------
    >>> BaselineRegressor().fit([[0], [1]], [1, 2], exposure=[1, 3]).predict([[5]]).round(6)
    array([0.75])
    """

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True
        return tags


class BaselineClassifier(Classifier, Baseline):
    """Each class's share of the rows."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        return tags

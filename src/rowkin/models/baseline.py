"""The model to beat: one prediction for every row."""

from dataclasses import dataclass
from typing import Any

from rowkin.families import Family, Outcome
from rowkin.models.base import FitResult, Model
from rowkin.models.estimators import Classifier, Regressor
from rowkin.predictors.fitted import Fitted
from rowkin.predictors.tables import Tables
from rowkin.prepare.features import Features


class Baseline(Model):
    is_seeded = False

    def _learn(self, features: Features, outcome: Outcome, family: Family) -> FitResult:
        return FitResult(Fitted(Tables(family.null_predictor(outcome))))


@dataclass(kw_only=True, repr=False, eq=False)
class BaselineRegressor(Regressor, Baseline):
    """The mean for one unit of exposure.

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

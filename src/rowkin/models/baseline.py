"""The model to beat: one prediction for every row or, in time order, a trend."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rowkin.models import totals
from rowkin.models.base import Capabilities, FitResult, Model, constant_fit
from rowkin.models.estimators import Classifier, Regressor
from rowkin.predictors.base import Trend
from rowkin.prepare.features import Feature
from rowkin.prepare.parts.rows import Rows
from rowkin.prepare.rounding import outer_bounds
from rowkin.tasks import Task


class Baseline(Model):
    """The best constant. It reads no input, so any model worth having must beat it.

    Notes
    -----
    With w the weights, the prediction for one unit of exposure is::

        sum(w * y) / sum(w * exposure)

    For a class, y is 1 in its rows and 0 in the others. In a study with a `time` it is instead a
    line over time on the link scale, which is carried on like any other model's trend. For a time
    to an event it is the Kaplan-Meier curve, or the Aalen-Johansen curves of competing causes.
    """

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities(reads_inputs=False)

    def _learn_rows(self, rows: Rows, task: Task) -> FitResult:
        index = rows.trend_index
        if index is None or not np.ptp(rows.outline(index)):
            return constant_fit(rows, task.family)
        return FitResult(_line_over_time(rows, index, task))


def _line_over_time(rows: Rows, index: int, task: Task) -> Trend:
    from rowkin.models.glm import GLM

    alone = rows.only(index, Feature("time", "time"))
    fitted = GLM(logs=False).learn_rows(alone, task).predictor
    low, high = outer_bounds(rows.outline(index))
    # The line holds after its start, which must therefore lie before every row.
    start = low - (high - low)
    ends = fitted.linear_predictor(np.array([[start], [high]]))
    at_start, at_high = ends[:, : task.family.n_outputs]
    # Other priors are applied against the base, which must stay the shares of the classes.
    base = totals.null_predictor(rows, task.family)
    slope = (at_high - at_start) / (high - start)
    return Trend(base=base, index=index, start=start, step=at_start - base, slope=slope)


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

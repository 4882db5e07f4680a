"""Which risks have more large claims, or larger ones, than their capped cost would suggest.

The excess gets rating tables, shrunk as all tables are. A hundred claims may here set a third
of the price, so a table must also pass a test that allows for the number of columns.
"""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
from msgspec import structs
from scipy.special import chdtrc

from rowkin.families import Family, Gamma, Tweedie
from rowkin.models.tables import Tabular
from rowkin.outcome import Outcome
from rowkin.predictors.tables import RatingTable, Tables
from rowkin.prepare.features import Features
from rowkin.records import Array
from rowkin.tasks import Regression, Task

# With fewer large claims, not even a segment that had them all would be believed.
_FEWEST_LARGE = 10
# With fewer, the spread of their sizes is too uncertain to tell segments apart by size.
_FEWEST_FOR_SIZES = 30
# The largest tenth of the excesses count as the next one, or one vast claim would earn a table.
_LIMIT_QUANTILE = 0.9
# That limit is then set by the usual size in each claim's own segment, which frees a segment of
# truly larger claims a little more in each round.
_LIMIT_ROUNDS = 3
# About the share of portfolios in which large losses get a table though no column matters.
_FALSE_ALARM_RATE = 0.05
_OF_EXCESS = Regression(Tweedie(power=1.3))


def excess_relativities(
    model: Tabular, features: Features, severity: Array, policy: Array, excess: Array
) -> tuple[RatingTable, ...]:
    """The tables of the excess for each unit of capped cost. Often there are none.

    `severity` is each policy's expected capped claim. `policy` and `excess` are of each claim.
    """
    is_large = excess > 0
    if is_large.sum() < _FEWEST_LARGE:
        return ()
    claimants, claimant = np.unique(policy, return_inverse=True)
    features = _without_time(features.take(claimants))
    limited = _limited(model, features, claimant[is_large], excess[is_large])
    outcome = Outcome.of(
        np.bincount(claimant[is_large], limited, len(claimants)),
        exposure=np.bincount(claimant, severity[policy] / severity[policy].mean()),
    )
    return _credible(model, features, outcome, _OF_EXCESS)


def _limited(model: Tabular, features: Features, policy: Array, excess: Array) -> Array:
    """The excess of each large claim, but no more than is usual for a claim of its kind."""
    claimants, claimant = np.unique(policy, return_inverse=True)
    features = features.take(claimants)
    limited = np.minimum(excess, np.quantile(excess, _LIMIT_QUANTILE))
    for _ in range(_LIMIT_ROUNDS if len(excess) >= _FEWEST_FOR_SIZES else 0):
        outcome = Outcome.of(np.bincount(claimant, limited), exposure=np.bincount(claimant) + 0.0)
        sizes = replace(model, pairs=0).learn(features, outcome, Regression(Gamma())).predictor
        usual = np.exp(sizes.output(features.values)[claimant, 0])
        if not np.ptp(usual):
            break
        limited = np.minimum(excess, usual * np.quantile(excess / usual, _LIMIT_QUANTILE))
    return limited


def _credible(
    model: Tabular, features: Features, outcome: Outcome, task: Task
) -> tuple[RatingTable, ...]:
    """Fit, set the most doubtful column aside, and fit again, until no column is in doubt."""
    bar = _FALSE_ALARM_RATE / max(len(features.info), 1)
    while True:
        fitted = model.learn(features, outcome, task).predictor
        assert isinstance(fitted, Tables)
        p_values = [
            _p_value(fitted, each, features, outcome, task.family) for each in fitted.tables
        ]
        judged = list(zip(fitted.tables, p_values, strict=True))
        kept = tuple(table for table, p_value in judged if p_value <= bar)
        needed = {index for table in kept for index in table.input_indices}
        doubts = {
            table.axes[0].index: p_value
            for table, p_value in judged
            if len(table.axes) == 1 and table.axes[0].index not in needed
        }
        if not doubts:
            return tuple(each for each in fitted.tables if len(each.axes) == 1 or each in kept)
        features = _with_constant(features, [max(doubts, key=doubts.__getitem__)])


def _p_value(
    fitted: Tables, table: RatingTable, features: Features, outcome: Outcome, family: Family
) -> float:
    """Of the likelihood ratio against the same fit without the table."""
    values = features.values
    whole = fitted.output(values) + fitted.controlled(values)
    without = whole - table.values[table.cells(values)]
    without += family.imbalance(outcome, without)
    deviance = 2 * np.sum(family.loss(outcome, without) - family.loss(outcome, whole))
    gradient, hessian = family.gradient_hessian(outcome, whole)
    deviance /= max(np.sum(gradient**2) / np.sum(hessian), 1e-300)
    degrees_of_freedom = np.prod([max(size - 1, 1) for size in table.exposure.shape])
    return float(chdtrc(degrees_of_freedom, max(deviance, 0)))


def _without_time(features: Features) -> Features:
    """Large losses are too few to have a trend of their own."""
    index = features.trend_index
    if index is None:
        return features
    time = features.info[index].source
    of_time = [each for each, feature in enumerate(features.info) if feature.source == time]
    info = tuple(structs.replace(feature, is_trend=False) for feature in features.info)
    return replace(_with_constant(features, of_time), info=info)


def _with_constant(features: Features, indices: Collection[int]) -> Features:
    """A constant feature gets no table, and the others keep their places."""
    values = features.values.copy(order="F")
    values[:, list(indices)] = 0
    return replace(features, values=values)

"""Which risks have more large claims, or larger ones, than their capped cost would suggest.

The excess gets rating tables, shrunk as all tables are. A hundred claims may here set a third
of the price, so a table must also pass a test that allows for the number of columns.
"""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
from msgspec import structs
from scipy.special import chdtrc

from rowkin.families import Gamma, Tweedie
from rowkin.models.tables import Tabular
from rowkin.outcome import Outcome
from rowkin.predictors.tables import RatingTable, Tables
from rowkin.prepare.features import Features
from rowkin.records import Array
from rowkin.tasks import Regression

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
# Risks differ more in how often a claim is large than in how large, so the variance is near a
# Poisson's. At 1.5, planted segments were missed by half as much again.
_OF_EXCESS = Regression(Tweedie(power=1.2))


def excess_relativities(
    model: Tabular, features: Features, severity: Array, policy: Array, excess: Array
) -> tuple[RatingTable, ...]:
    """The tables of the excess for each unit of capped cost. Often there are none.

    `features` are of the policies that have claims, and `severity` is each one's expected capped
    claim. `policy` and `excess` are of each claim.
    """
    is_large = excess > 0
    if is_large.sum() < _FEWEST_LARGE:
        return ()
    features = _without_time(features)
    limited = _limited(model, features, policy[is_large], excess[is_large])
    outcome = Outcome.of(
        np.bincount(policy[is_large], limited, len(features)),
        exposure=np.bincount(policy, severity[policy] / severity[policy].mean()),
    )
    return _credible(model, features, outcome)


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


def _credible(model: Tabular, features: Features, outcome: Outcome) -> tuple[RatingTable, ...]:
    """Fit, set the most doubtful column aside, and fit again, until no column is in doubt."""
    bar = _FALSE_ALARM_RATE / max(len(features.info), 1)
    set_aside: set[int] = set()
    while True:
        features = _with_constant(features, set_aside)
        fitted = model.learn(features, outcome, _OF_EXCESS).predictor
        assert isinstance(fitted, Tables)
        p_values = {
            table: _p_value(fitted, table, features, outcome)
            for table in fitted.tables
            if set_aside.isdisjoint(table.feature_indices)
        }
        sure = [table for table, p_value in p_values.items() if p_value <= bar]
        needed = {index for table in sure for index in table.input_indices}
        singles = [table for table in p_values if len(table.axes) == 1]
        doubtful = [table for table in singles if needed.isdisjoint(table.feature_indices)]
        if not doubtful:
            return tuple(table for table in p_values if table in singles or table in sure)
        set_aside.update(max(doubtful, key=p_values.__getitem__).feature_indices)


def _p_value(fitted: Tables, table: RatingTable, features: Features, outcome: Outcome) -> float:
    """Of the likelihood ratio against the same fit without the table."""
    family = _OF_EXCESS.family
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

"""Which risks have more large claims, or larger ones, than their capped cost would suggest.

The excess gets rating tables in two steps: for its size, and then for the rest, which is mostly how
often a claim is large. A hundred claims may here set a third of the price, so a table must pass a
test that allows for the number of columns. Credibility then gives it its shape, and the claims its
overall strength.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
from msgspec import structs
from scipy.optimize import minimize
from scipy.special import chdtrc

from rowkin.families import Tweedie
from rowkin.models.tables import Tabular
from rowkin.outcome import Outcome
from rowkin.predictors.joining import join
from rowkin.predictors.rezoning import rezoned
from rowkin.predictors.tables import Axis, RatingTable, Tables
from rowkin.prepare.features import Features
from rowkin.prepare.parts.rows import Rows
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
# An excess below this share of the mean counts as only a part of a large claim. Ordinary claims
# that just pass the cap would otherwise make more large claims pass for larger ones.
_SLIGHT_SHARE = 0.25
# Together, about the share of portfolios in which large losses get a table though no column
# matters. The test of sizes is free of the luck of the claims' number, and so can be stricter.
_FALSE_ALARMS_OF_SIZES = 0.01
_FALSE_ALARMS_OF_THE_REST = 0.04
# A table that is shrunk by more than half rests on too little to be restored in full.
_STRETCHES = (1, 2)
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
    policy_of_large, excess = policy[is_large], excess[is_large]
    of_sizes = _size_tables(model, features, policy_of_large, excess)
    relative = excess / _factor(of_sizes, features.values[policy_of_large])
    outcome = Outcome.of(
        np.bincount(policy_of_large, _limited(relative), len(features)),
        exposure=np.bincount(policy, severity[policy] / severity[policy].mean()),
    )
    of_rest = _credible(model, features, outcome, _FALSE_ALARMS_OF_THE_REST)
    if not (of_sizes and of_rest):
        return of_sizes or of_rest
    steps = [Tables(np.zeros(1), each) for each in (of_sizes, of_rest)]
    claimants = Rows(features, outcome)
    return rezoned(join(steps, claimants), steps, claimants).tables


def _limited(excess: Array) -> Array:
    return np.minimum(excess, np.quantile(excess, _LIMIT_QUANTILE))


def _size_tables(
    model: Tabular, features: Features, policy: Array, excess: Array
) -> tuple[RatingTable, ...]:
    """Of the large claims alone, in which the luck of their number hides no difference in size."""
    if len(excess) < _FEWEST_FOR_SIZES:
        return ()
    claimants, claimant = np.unique(policy, return_inverse=True)
    features = features.take(claimants)

    limited = _limited(excess)
    how_many = np.bincount(claimant, np.minimum(excess / (_SLIGHT_SHARE * limited.mean()), 1))

    def credible(amounts: Array) -> tuple[RatingTable, ...]:
        outcome = Outcome.of(np.bincount(claimant, amounts), exposure=how_many)
        return _credible(model, features, outcome, _FALSE_ALARMS_OF_SIZES)

    # The first test is under one limit for all, since a freed segment would prove itself.
    tables = credible(limited)
    for _ in range(_LIMIT_ROUNDS):
        if not tables:
            break
        usual = _factor(tables, features.values)[claimant]
        tables = credible(usual * _limited(excess / usual))
    return tables


def _factor(tables: tuple[RatingTable, ...], values: Array) -> Array:
    return np.exp(Tables(np.zeros(1), tables).output(values)[:, 0])


def _credible(
    model: Tabular, features: Features, outcome: Outcome, false_alarms: float
) -> tuple[RatingTable, ...]:
    """Fit, set the most doubtful column aside, and fit again, until no column is in doubt."""
    bar = false_alarms / max(len(features.info), 1)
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
            kept = [table for table in p_values if table in singles or table in sure]
            return _relaxed(kept, features, outcome)
        set_aside.update(max(doubtful, key=p_values.__getitem__).feature_indices)


def _relaxed(
    tables: Sequence[RatingTable], features: Features, outcome: Outcome
) -> tuple[RatingTable, ...]:
    """Each table raised to its likeliest power, as in Meinshausen's (2007) relaxed lasso.

    Shrinking guards against a table of noise, which the test has ruled out. Left in, it would make
    the dearest segment pay too little, and the more so with each table that it is dear in.
    """
    if not tables:
        return ()
    family = _OF_EXCESS.family
    terms = np.hstack([table.values[table.cells(features.values)] for table in tables])

    def loss(stretches: Array) -> float:
        linear_predictor = terms @ stretches[:, None]
        linear_predictor += family.imbalance(outcome, linear_predictor)
        return float(family.loss(outcome, linear_predictor).sum())

    unchanged = np.ones(len(tables))
    # As a share of the first loss, the optimiser's tolerances suit any currency.
    size = abs(loss(unchanged))
    best = minimize(lambda each: loss(each) / size, unchanged, bounds=[_STRETCHES] * len(tables))
    return tuple(
        structs.replace(table, values=stretch * table.values)
        for table, stretch in zip(tables, best.x, strict=True)
    )


def _p_value(fitted: Tables, table: RatingTable, features: Features, outcome: Outcome) -> float:
    """Of the likelihood ratio against the same fit without the table."""
    family = _OF_EXCESS.family
    values = features.values
    whole = fitted.output(values) + fitted.controlled(values)
    without = whole - table.values[table.cells(values)]
    without += family.imbalance(outcome, without)
    deviance = 2 * np.sum(family.loss(outcome, without) - family.loss(outcome, whole))
    # Under the table, the noise that it has fitted would be missing from the dispersion.
    gradient, hessian = family.gradient_hessian(outcome, without)
    deviance /= max(np.sum(gradient**2) / np.sum(hessian), 1e-300)
    degrees_of_freedom = np.prod([_freedom(axis) for axis in table.axes])
    return float(chdtrc(degrees_of_freedom, max(deviance, 0)))


def _freedom(axis: Axis) -> int:
    """The rows chose which levels share a cell, as well as its value. Bands are in a set order."""
    n_contrasts = axis.size - 1
    if axis.cuts is None:
        n_levels = len(axis.groups) - 1
        n_contrasts = min(2 * n_contrasts, n_levels - 1)
    return max(n_contrasts, 1)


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

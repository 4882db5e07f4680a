"""Whether counts vary as a Poisson's do, or call for overdispersion or extra zeros."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rowkin.families import Family, NegativeBinomial, Poisson, ZeroInflated, append_shape
from rowkin.outcome import Outcome, OutOfFold
from rowkin.records import Array
from rowkin.stats.intervals import Estimate, estimate, ratio

# The table stops at the count that all but one row in 2,000 stay below, and fits a chart.
_TABULATED_QUANTILE = 0.9995
_MOST_COUNTS = 12
# One constant needs no more rows than this.
_MOST_ROWS_FOR_A_SHAPE = 50_000


@dataclass(frozen=True)
class CountCheck:
    """How the counts compare with what each family expects, at the same means.

    Attributes
    ----------
    table
        The rows observed, and expected by each family, with each count.
    gains
        Each wider family's log likelihood a row, over the Poisson's.
    """

    table: pd.DataFrame
    gains: dict[str, Estimate]


def check_counts(fitted: Family, predicted: OutOfFold) -> CountCheck:
    """The fitted family keeps its own shape. Another gets a constant one, from other rows."""
    outcome = predicted.outcome
    mean_predictor = predicted.linear_predictor[:, :1]
    linear_predictors = {Poisson(): mean_predictor}
    for wider in (NegativeBinomial(), ZeroInflated()):
        if wider == fitted:
            linear_predictors[wider] = predicted.linear_predictor
        else:
            linear_predictors[wider] = _with_cross_fitted_shape(wider, outcome, mean_predictor)

    most = int(np.clip(np.quantile(outcome.y, _TABULATED_QUANTILE) + 1, 2, _MOST_COUNTS))
    observed = np.bincount(np.minimum(outcome.y, most).astype(np.intp), outcome.weight, most + 1)
    counts = pd.Index([*map(str, range(most)), f"{most} or more"], name="count")
    table = pd.DataFrame({"observed": observed}, index=counts)
    log_likelihoods = {}
    for family, linear_predictor in linear_predictors.items():
        probabilities = family.count_probabilities(linear_predictor, outcome.exposure, most)
        table[family.name] = outcome.weight @ probabilities
        log_probability = family.log_probability(outcome, linear_predictor)
        log_likelihoods[family.name] = outcome.weight * log_probability
    poisson = log_likelihoods.pop(Poisson.name)
    gains = {
        name: estimate([ratio(wider - poisson, outcome.weight)], [outcome.group])
        for name, wider in log_likelihoods.items()
    }
    return CountCheck(table, gains)


def _with_cross_fitted_shape(family: Poisson, outcome: Outcome, mean_predictor: Array) -> Array:
    """Each half of the groups gets the shape that suits the other half."""
    linear_predictor = append_shape(mean_predictor, np.zeros(family.n_shape))
    is_even = outcome.group % 2 == 0
    for is_held_out in (is_even, ~is_even):
        rows = np.flatnonzero(~is_held_out)
        rows = rows[:: len(rows) // _MOST_ROWS_FOR_A_SHAPE + 1]
        shape = family.fit_shape(outcome.take(rows), mean_predictor[rows])
        linear_predictor[is_held_out, 1:] = shape
    return linear_predictor

"""Whether counts vary as a Poisson's do, or call for overdispersion or extra zeros."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rowkin.families import NegativeBinomial, Poisson, ZeroInflated, append_shape
from rowkin.records import Array
from rowkin.scoring.metrics import OutOfFold
from rowkin.stats.intervals import Estimate, estimate, ratio

_MOST_COUNTS = 12


@dataclass(frozen=True)
class CountCheck:
    """`table` holds the rows observed and expected with each count. `gains` holds each wider
    family's log likelihood a row over the Poisson's, at the same means."""

    table: pd.DataFrame
    gains: dict[str, Estimate]


def check_counts(family: Poisson, predicted: OutOfFold) -> CountCheck:
    """The fitted family keeps its own shape. Another gets a constant one, from other rows."""
    outcome, mean = predicted.outcome, predicted.linear_predictor[:, :1]
    fits = {Poisson(): mean}
    for wider in (NegativeBinomial(), ZeroInflated()):
        fits[wider] = (
            predicted.linear_predictor
            if wider.name == family.name
            else _cross_fitted(wider, replace(predicted, linear_predictor=mean))
        )
    most = int(np.clip(np.quantile(outcome.y, 0.9995) + 1, 2, _MOST_COUNTS))
    observed = np.bincount(np.minimum(outcome.y, most).astype(np.intp), outcome.weight, most + 1)
    table = pd.DataFrame(
        {"observed": observed}, pd.Index([*map(str, range(most)), f"{most} or more"], name="count")
    )
    logs = {}
    for each, linear_predictor in fits.items():
        table[each.name] = outcome.weight @ each.chances(linear_predictor, outcome.exposure, most)
        logs[each.name] = outcome.weight * each.log_probability(
            outcome.y, linear_predictor, outcome.exposure
        )
    plain = logs.pop("poisson")
    gains = {
        name: estimate([ratio(own - plain, outcome.weight)], [outcome.group])
        for name, own in logs.items()
    }
    return CountCheck(table, gains)


def _cross_fitted(family: Poisson, predicted: OutOfFold) -> Array:
    linear_predictor, half = (
        append_shape(predicted.linear_predictor, 0),
        predicted.outcome.group % 2 == 0,
    )
    for held in (half, ~half):
        rows = np.flatnonzero(~held)
        rows = rows[:: len(rows) // 50_000 + 1]
        linear_predictor[held, 1] = family.fit_shape(
            predicted.outcome.take(rows), predicted.linear_predictor[rows]
        )
    return linear_predictor

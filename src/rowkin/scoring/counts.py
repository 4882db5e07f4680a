"""Whether counts vary as a Poisson's do, or call for overdispersion or extra zeros."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rowkin.families import NegativeBinomial, Poisson, ZeroInflated, with_shape
from rowkin.records import Array
from rowkin.scoring.intervals import Estimate, estimate, ratio
from rowkin.scoring.metrics import Predicted

_MOST_COUNTS = 12


@dataclass(frozen=True)
class CountCheck:
    """`table` holds the rows observed and expected with each count. `gains` holds each wider
    family's log likelihood a row over the Poisson's, at the same means."""

    table: pd.DataFrame
    gains: dict[str, Estimate]


def check_counts(family: Poisson, predicted: Predicted) -> CountCheck:
    """The fitted family keeps its own shape. Another gets a constant one, from other rows."""
    outcome, mean = predicted.outcome, predicted.link[:, :1]
    fits = {Poisson(): mean}
    for wider in (NegativeBinomial(), ZeroInflated()):
        fits[wider] = (
            predicted.link
            if wider.name == family.name
            else _cross_fitted(wider, replace(predicted, link=mean))
        )
    most = int(np.clip(np.quantile(outcome.y, 0.9995) + 1, 2, _MOST_COUNTS))
    observed = np.bincount(np.minimum(outcome.y, most).astype(np.intp), outcome.weight, most + 1)
    table = pd.DataFrame(
        {"observed": observed}, pd.Index([*map(str, range(most)), f"{most} or more"], name="count")
    )
    logs = {}
    for each, link in fits.items():
        table[each.name] = outcome.weight @ each.chances(link, outcome.exposure, most)
        logs[each.name] = outcome.weight * each.log_probability(outcome.y, link, outcome.exposure)
    plain = logs.pop("poisson")
    gains = {
        name: estimate([ratio(own - plain, outcome.weight)], [outcome.group])
        for name, own in logs.items()
    }
    return CountCheck(table, gains)


def _cross_fitted(family: Poisson, predicted: Predicted) -> Array:
    link, half = with_shape(predicted.link, 0), predicted.outcome.group % 2 == 0
    for held in (half, ~half):
        rows = np.flatnonzero(~held)
        rows = rows[:: len(rows) // 50_000 + 1]
        link[held, 1] = family.fit_shape(predicted.outcome.take(rows), predicted.link[rows])
    return link

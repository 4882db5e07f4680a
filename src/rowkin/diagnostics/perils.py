"""A premium's perils, one by one."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from rowkin.data.claims.netting import Claims
from rowkin.data.kinds.column import FEWEST_ROWS
from rowkin.outcome import OutOfFold
from rowkin.predictors.fitted import FittedModel
from rowkin.predictors.perils import tables_by_peril
from rowkin.records import Array
from rowkin.stats.intervals import UNKNOWN, estimate, ratio
from rowkin.stats.ranking import concordance


def peril_rates(model: FittedModel, frame: pd.DataFrame) -> dict[str, Array]:
    """Each peril's premium for one unit of exposure. Empty, if the model has no rating tables."""
    values = model.encoder.values(frame)
    return {
        peril: np.exp(tables.linear_predictor(values)[:, 0])
        for peril, tables in tables_by_peril(model.predictor).items()
    }


def by_peril(claims: Claims, predicted: OutOfFold, rates: Mapping[str, Array]) -> pd.DataFrame:
    """Each peril's claims, its actual and expected totals and its Gini, in the predicted rows."""
    outcome = predicted.outcome
    amounts = claims.by_policy(claims.net_amount, len(outcome))
    counts = claims.by_policy(None, len(outcome))
    records = {}
    for peril, rate in rates.items():
        actual = amounts[peril].to_numpy()
        expected = rate * outcome.exposure
        # The total of a few claims would tell of each, and says nothing of the price.
        is_shown = np.count_nonzero(actual) >= FEWEST_ROWS
        lorenz_area = concordance(rate, actual, outcome.exposure, predicted.fold)
        statistics = {
            "actual over expected": ratio(actual, expected, "positive"),
            "gini": lorenz_area.reported_as(scale=2, shift=-1),
        }
        records[peril] = {
            "claims": int(counts[peril].sum()),
            "actual": actual.sum() if is_shown else np.nan,
            "expected": expected.sum(),
            **{
                name: estimate([statistic], [outcome.group]) if is_shown else UNKNOWN
                for name, statistic in statistics.items()
            },
        }
    return pd.DataFrame.from_dict(records, orient="index").rename_axis("peril")

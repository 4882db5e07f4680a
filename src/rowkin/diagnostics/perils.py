"""A premium's perils, one by one."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from rowkin.data.claims.netting import Claims
from rowkin.outcome import Outcome
from rowkin.predictors.fitted import FittedModel
from rowkin.predictors.perils import tables_by_peril
from rowkin.prepare.bands import FEWEST_ROWS
from rowkin.records import Array
from rowkin.stats.intervals import UNKNOWN, estimate, ratio


def peril_rates(model: FittedModel, frame: pd.DataFrame) -> dict[str, Array]:
    """Each peril's premium for one unit of exposure. Empty, if the model has no rating tables."""
    values = model.encoder.values(frame)
    return {
        peril: np.exp(tables.linear_predictor(values)[:, 0])
        for peril, tables in tables_by_peril(model.predictor).items()
    }


def by_peril(claims: Claims, outcome: Outcome, rates: Mapping[str, Array]) -> pd.DataFrame:
    """Each peril's claims, and its actual and expected totals. The claims are of these rows."""
    amounts = claims.by_policy(claims.net_amount, len(outcome))
    counts = claims.by_policy(None, len(outcome))
    records = {}
    for peril, rate in rates.items():
        actual = amounts[peril].to_numpy()
        expected = rate * outcome.exposure
        # The total of a few claims would tell of each, and says nothing of the price.
        is_shown = np.count_nonzero(actual) >= FEWEST_ROWS
        level = estimate([ratio(actual, expected, "positive")], [outcome.group])
        records[peril] = {
            "claims": int(counts[peril].sum()),
            "actual": actual.sum() if is_shown else np.nan,
            "expected": expected.sum(),
            "actual over expected": level if is_shown else UNKNOWN,
        }
    return pd.DataFrame.from_dict(records, orient="index").rename_axis("peril")

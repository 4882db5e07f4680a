"""One trend of claim sizes for the perils that show none of their own.

A peril of a few hundred claims cannot prove even a steep inflation, and would be priced flat.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from rowkin.data.claims.netting import Claims
from rowkin.handover.trend import trend_unit
from rowkin.models.premium.book import Book
from rowkin.models.premium.peril import PerilModels, capped_severity, usual_cap
from rowkin.records import Array

# In standard errors. A peril that does share the trend leaves it about once in eighty.
_CLEARLY_DIFFERENT = 2.5


def with_common_trend(perils: Mapping[str, PerilModels], book: Book) -> dict[str, PerilModels]:
    """Impose the trend of all claims together on each peril whose own claims agree with it."""
    index = book.rows.trend_index
    free = [
        name
        for name, models in perils.items()
        if models.severity.trend is None and book.claims.counts[name]
    ]
    if index is None or len(free) < 2:
        return dict(perils)
    book = book.with_claims(_relative_to_their_perils(book.claims, free))
    pooled = book.claims
    severity, capped = capped_severity(
        replace(perils[free[0]].severity, pairs=0, forced_pairs=()),
        book,
        usual_cap(pooled.amount),
        is_filed=False,
    )
    trend = severity.tables.trend
    if trend is None or not trend.slope.any():
        return dict(perils)

    _, length = trend_unit(book.rows.info[index])
    rate = float(np.expm1(trend.slope[0] * length))
    values = book.claimants.values
    actual_over_expected = capped / severity.fitted_rate(values)[pooled.policy]
    shared = dict(perils)
    for name in free:
        is_own = pooled.peril == pooled.perils.index(name)
        if not _drifts(actual_over_expected[is_own], values[pooled.policy[is_own], index]):
            own = perils[name]
            shared[name] = replace(own, severity=replace(own.severity, trend=rate))
    return shared


def _relative_to_their_perils(claims: Claims, perils: list[str]) -> Claims:
    """The claims of some perils, each over its peril's mean capped claim."""
    relative = np.zeros(len(claims))
    for name in perils:
        is_own = claims.peril == claims.perils.index(name)
        amount = claims.amount[is_own]
        relative[is_own] = amount / np.minimum(amount, usual_cap(amount)).mean()
    return replace(claims, amount=relative).take(relative > 0)


def _drifts(actual_over_expected: Array, time: Array) -> bool:
    """By the score test of a slope, with a robust variance."""
    scores = (actual_over_expected - actual_over_expected.mean()) * (time - time.mean())
    return bool(abs(scores.sum()) > _CLEARLY_DIFFERENT * np.linalg.norm(scores))

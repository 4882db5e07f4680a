"""The actual rate in bins of rows, and its interval where it is a share."""

from typing import NamedTuple

import numpy as np

from rowkin.records import Array
from rowkin.stats.intervals import wilson

# A variance below this is rounding.
_NO_VARIANCE = 1e-14


class BinSummary(NamedTuple):
    """The actual rate in some bins of rows, with what an interval for it needs.

    Attributes
    ----------
    variance_of_mean, skewness
        Of that rate, from the totals of groups of rows.
    quantile
        Student's, for a 95% interval.
    effective_groups
        How many groups of equal volume would be worth as much.
    event_size
        The total of a typical group that is not zero, over all the bins, weighted by that total.
    """

    mean: Array
    variance_of_mean: Array
    skewness: Array
    quantile: Array
    volume: Array
    effective_groups: Array
    event_size: float


def share_interval(bins: BinSummary) -> tuple[Array, Array]:
    """Wilson's interval, for as many independent rows as would give the same variance."""
    variance_of_one = bins.mean * (1 - bins.mean)
    # A bin of one class shows no variance, so each of its groups counts as one row.
    effective_rows = np.divide(
        variance_of_one,
        bins.variance_of_mean,
        out=bins.effective_groups.copy(),
        where=np.minimum(variance_of_one, bins.variance_of_mean) > _NO_VARIANCE,
    )
    intervals = list(map(wilson, bins.mean, effective_rows, strict=True))
    low = np.array([interval.low for interval in intervals])
    high = np.array([interval.high for interval in intervals])
    return low, high

"""Put many values into a few zones, with the least loss.

References
----------
Fisher (1958). On grouping for maximum homogeneity. Journal of the American Statistical
Association 53.
"""

from collections.abc import Iterator

import numpy as np

from rowkin.records import Array

MOST_ZONES = 200
# Zones are made of runs of values: this many of like weight, parted again by as many of like width.
_N_RUNS = 256
# Normal values keep all but this share of their variance in about 35 zones.
_LOST_SHARE = 0.002


def zones_of(
    values: Array,
    weights: Array,
    *,
    n_zones: int | None = None,
    least_loss: float = 0.0,
    most_loss: float = np.inf,
) -> Array:
    """Each value's zone, from 0 for the lowest. A value of no weight joins the nearest.

    Without `n_zones`, they are the fewest that lose next to none of the weighted squares. A loss
    under `least_loss` is always small enough, and one over `most_loss` never.

    >>> zones_of(np.array([0.0, 5.0, 0.1, 4.9, 4.0]), np.array([1, 1, 1, 1, 0]), n_zones=2)
    array([0, 1, 0, 1, 1])
    """
    centred = values - np.average(values, weights=weights)
    run_weights, run_totals = _runs(centred[weights > 0], weights[weights > 0])
    squares = float(np.sum(run_totals**2 / run_weights))
    allowed = max(min(_LOST_SHARE * squares, most_loss), least_loss) if n_zones is None else 0
    for kept, starts in _best_partitions(run_weights, run_totals):
        if squares - kept <= allowed or len(starts) == (n_zones or MOST_ZONES):
            break
    means = np.add.reduceat(run_totals, starts) / np.add.reduceat(run_weights, starts)
    nearest = np.searchsorted((means[1:] + means[:-1]) / 2, centred)
    # Moving values to their nearest mean can leave a narrow zone without any.
    kept_zones = np.unique(nearest[weights > 0])
    return np.minimum(np.searchsorted(kept_zones, nearest), len(kept_zones) - 1)


def _runs(values: Array, weights: Array) -> tuple[Array, Array]:
    """The weight and the weighted total of each run, in rising order."""
    shares = np.linspace(0, 1, _N_RUNS + 1)[1:-1]
    by_weight = np.quantile(values, shares, weights=weights, method="inverted_cdf")
    edges = np.union1d(by_weight, values.min() + shares * np.ptp(values))
    _, run = np.unique(np.searchsorted(edges, values), return_inverse=True)
    return np.bincount(run, weights), np.bincount(run, weights * values)


def _best_partitions(weights: Array, totals: Array) -> Iterator[tuple[float, Array]]:
    """For one zone, two and so on: the squares that they keep, and the first run of each."""
    n_runs = len(weights)
    weight_below, total_below = (np.append(0, np.cumsum(each)) for each in (weights, totals))
    # What a zone keeps, by its first run (down) and the run after its last (across).
    weight = weight_below - weight_below[:, None]
    kept = np.full(weight.shape, -np.inf)
    np.divide((total_below - total_below[:, None]) ** 2, weight, out=kept, where=weight > 0)
    best = np.append(0, np.full(n_runs, -np.inf))
    last_starts = []
    for _ in range(np.count_nonzero(np.diff(weight_below))):
        extended = best[:, None] + kept
        last_starts.append(extended.argmax(axis=0))
        best = extended.max(axis=0)
        starts = [n_runs]
        for of_count in reversed(last_starts):
            starts.append(of_count[starts[-1]])
        yield float(best[-1]), np.array(starts[:0:-1])

"""Harrell's concordance of risks with times to an event, in n log n."""

import numpy as np
from numba import njit

from rowkin.records import Array
from rowkin.stats.intervals import Statistic, ratio


def harrell(
    risk: Array, *, entry: Array, time: Array, is_event: Array, weight: Array, fold: Array
) -> Statistic:
    """The chance that an event has a higher risk than a row which is still at risk after it.

    A row is at risk after its `entry`. One that is censored at an event's own time outlives it.
    Tied risks count half, and pairs are formed within folds. For weights that change over time,
    `is_event` and `weight` have a line for each piece of follow-up.
    """
    concordant = np.zeros(len(risk))
    comparable = np.zeros(len(risk))
    for number in np.flatnonzero(np.bincount(fold)):
        rows = np.flatnonzero(fold == number)
        rank = np.unique(risk[rows], return_inverse=True)[1]
        pieces = zip(np.atleast_2d(is_event)[:, rows], np.atleast_2d(weight)[:, rows], strict=True)
        concordant[rows], comparable[rows] = np.sum(
            [each * _pairs(rank, entry[rows], time[rows], events, each) for events, each in pieces],
            axis=0,
        )
    share = ratio(concordant, comparable)
    # A pair is counted at both of its rows, and moves with the weight of either.
    return Statistic(share.value, 2 * share.influence, "share", int(is_event.sum()))


def _pairs(rank: Array, entry: Array, time: Array, is_event: Array, weight: Array) -> Array:
    """For each row, the weight of its concordant partners and that of all its partners."""
    # Within one time, events come first, then the censored, and then those who enter.
    moments = np.unique(np.append(time, entry), return_inverse=True)[1].reshape(2, -1)
    leaves = 3 * moments[0] + ~is_event
    enters = 3 * moments[1] + 2
    falling = rank.max() - rank
    of_events = weight * is_event

    def before(at: Array, ranks: Array, mass: Array, until: Array) -> Array:
        return _mass_before(at, np.argsort(at), ranks, mass, until, np.argsort(until))

    outlived_by = before(enters, rank, weight, leaves) - before(leaves, rank, weight, leaves + 1)
    outlives = before(leaves, falling, of_events, leaves)
    outlives -= before(leaves, falling, of_events, enters)
    return is_event * outlived_by + outlives


@njit(cache=True, nogil=True)
def _mass_before(
    at: Array, by_at: Array, rank: Array, mass: Array, until: Array, by_until: Array
) -> Array:
    """Of the rows whose `at` is before a row's `until`: the mass of lower rank, and all the mass.

    Its own rank counts half. The masses so far are kept by rank in a Fenwick tree.
    """
    n_rows = len(rank)
    tree = np.zeros(n_rows + 1)
    of_rank = np.zeros(n_rows)
    found = np.zeros((2, n_rows))
    total = 0.0
    n_added = 0
    for row in by_until:
        while n_added < n_rows and at[by_at[n_added]] < until[row]:
            other = by_at[n_added]
            total += mass[other]
            of_rank[rank[other]] += mass[other]
            node = rank[other] + 1
            while node <= n_rows:
                tree[node] += mass[other]
                node += node & -node
            n_added += 1
        lower = of_rank[rank[row]] / 2
        node = rank[row]
        while node > 0:
            lower += tree[node]
            node -= node & -node
        found[0, row] = lower
        found[1, row] = total
    return found

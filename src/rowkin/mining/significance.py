"""Which supports are beyond chance, allowing for the search that picked them out.

A pattern is listed because it is frequent, and of thousands some are frequent by luck. So each
shuffled graph is mined too, and a pattern must stand out more than the best of nearly every one.
The given graph and the shuffled ones are treated alike, which makes the test exact (Westfall and
Young, 1993).
"""

import numpy as np

from rowkin.records import Array

# The chance of any claim, in a graph that is like its shuffles.
LEVEL = 0.05
# With fewer, no p-value can be as low as that.
FEWEST_SHUFFLES = 19

# Supports are whole numbers, so one that never varied is still uncertain by about a vertex.
_ADDED_VARIANCE = 1
# Scores that are equal but for floating-point error are ties.
_TIE_SLACK = 1e-9


def adjusted_p_values(supports: Array, is_frequent: Array) -> Array:
    """For each pattern, the share of graphs whose best score reaches its score in the first graph.

    Both arrays have a row for each graph, and a column for each pattern that is frequent in any.

    >>> supports = np.array([[9, 2], [1, 3], [2, 2], [1, 3]])
    >>> adjusted_p_values(supports, supports >= 2).tolist()
    [0.25, 1.0]
    """
    excess, variance = beside_the_others(supports)
    scores = excess / np.sqrt(variance + _ADDED_VARIANCE)
    best = scores.max(axis=1, where=is_frequent, initial=-np.inf)
    return np.mean(best[:, np.newaxis] >= scores[0] - _TIE_SLACK, axis=0)


def beside_the_others(counts: Array) -> tuple[Array, Array]:
    """Each row less the mean of the other rows, and the variance of those others.

    >>> excess, variance = beside_the_others(np.array([9, 1, 3]))
    >>> excess.round(9).tolist(), variance.round(9).tolist()
    ([7.0, -5.0, -2.0], [2.0, 18.0, 32.0])
    """
    n_others = len(counts) - 1
    deviations = counts - counts.mean(axis=0)
    excess = deviations * len(counts) / n_others
    others_squares = np.sum(deviations**2, axis=0) - deviations * excess
    return excess, np.maximum(others_squares, 0) / (n_others - 1)

"""Which supports are beyond chance, allowing for the search that picked them out.

A pattern is listed because it is frequent, and of thousands some are frequent by luck. So each
shuffled graph is mined too, and a pattern must stand out more than the best of nearly every one.
The given graph and the shuffled ones are treated alike, which makes the test exact (Westfall and
Young, 1993).
"""

import numpy as np

from rowkin.records import Array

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
    scores = _scores(supports)
    best = scores.max(axis=1, where=is_frequent, initial=-np.inf)
    return np.mean(best[:, np.newaxis] >= scores[0] - _TIE_SLACK, axis=0)


def _scores(supports: Array) -> Array:
    """Each support less the mean of the other graphs', over their standard deviation."""
    n_others = len(supports) - 1
    deviations = supports - supports.mean(axis=0)
    excess = deviations * len(supports) / n_others
    others_squares = np.sum(deviations**2, axis=0) - deviations * excess
    return excess / np.sqrt(others_squares / (n_others - 1) + _ADDED_VARIANCE)

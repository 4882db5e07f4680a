"""Which counts stand out from those of the rewirings, allowing for the number of shapes."""

import numpy as np
import pandas as pd

from rowkin.mining.significance import LEVEL, beside_the_others
from rowkin.records import Array

MOTIF = "motif"
ANTI_MOTIF = "anti-motif"
WITHIN_CHANCE = "within chance"
TOO_RARE = "too rare"
FIXED = "fixed"
COLUMNS = ("expected", "sd", "z", "ratio", "p", "verdict", "profile", "ratio_profile")

# A difference of up to so many copies is never claimed. Milo and others also ask for four.
_NEGLIGIBLE_COPIES = 3
# Theirs too: it keeps a rare shape from filling the profile of ratios.
_RATIO_DAMPING = 4


def comparison(counts: Array, shared: Array, resolution: Array) -> pd.DataFrame:
    """The `COLUMNS`, with a row for each shape.

    Parameters
    ----------
    counts
        A column for each shape. The first row is the graph's, and the rest are its rewirings'.
    shared
        A further part of each count, which is the same in every row.
    resolution
        The least step of each count: 1, unless it comes from a sample.
    """
    shared = shared.astype(float)
    rewired = counts[1:]
    n_shuffles = len(rewired)
    excess = counts[0] - rewired.mean(axis=0)
    spread = rewired.std(axis=0, ddof=1)
    count = np.maximum(counts[0] + shared, 0)
    expected = np.maximum(rewired.mean(axis=0) + shared, 0)
    # Where the rewirings all agree, it is as if one of them had differed by a step.
    z = excess / np.maximum(spread, resolution / np.sqrt(n_shuffles))
    p = adjusted_p(_scores(counts, resolution))

    negligible = _NEGLIGIBLE_COPIES * resolution
    is_idle = (np.abs(excess) <= negligible) & (spread < resolution)
    is_claimed = p <= LEVEL
    verdict = np.select(
        [is_claimed & (excess > 0), is_claimed, is_idle & (count <= negligible), is_idle],
        [MOTIF, ANTI_MOTIF, TOO_RARE, FIXED],
        WITHIN_CHANCE,
    )
    ratios = excess / (count + expected + _RATIO_DAMPING * resolution)
    return pd.DataFrame(
        {
            "expected": expected,
            "sd": spread,
            "z": np.where((spread == 0) & (excess == 0), np.nan, z),
            "ratio": count / np.where(expected > 0, expected, np.nan),
            "p": np.where(is_idle, np.nan, p),
            "verdict": verdict,
            "profile": _of_unit_length(np.where(is_idle, 0, z)),
            "ratio_profile": _of_unit_length(ratios),
        }
    )


def _scores(counts: Array, resolution: Array) -> Array:
    """How far each graph is from all the others, in their standard deviations.

    Every graph is treated alike, so without motifs the real one is no likelier to score highest.
    A step is added to the variance, or one copy of a shape that no other graph has would outscore
    any true motif.
    """
    excess, variance = beside_the_others(counts)
    distance = np.abs(excess)
    scores = distance / np.sqrt(variance + resolution**2)
    return np.where(distance > _NEGLIGIBLE_COPIES * resolution, scores, 0)


def adjusted_p(scores: Array) -> Array:
    """For each shape, the share of graphs that score as high as the first on any shape left.

    The shapes leave in falling order of that graph's scores.

    >>> adjusted_p(np.array([[9, 2], [1, 3], [4, 0], [0, 1]])).tolist()
    [0.25, 0.5]

    References
    ----------
    Westfall and Young (1993), Resampling-based multiple testing: the step-down maxT.
    """
    rising = np.argsort(scores[0], kind="stable")
    highest_left = np.maximum.accumulate(scores[:, rising], axis=1)
    shares = np.mean(highest_left >= scores[0, rising], axis=0)
    p = np.empty(len(rising))
    p[rising[::-1]] = np.maximum.accumulate(shares[::-1])
    return p


def _of_unit_length(profile: Array) -> Array:
    return profile / (np.linalg.norm(profile) or 1)

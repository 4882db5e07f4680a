"""The settings of boosted trees that follow from the size of a table."""

import numpy as np

from rowkin.families import Family
from rowkin.prepare.features import Features

# From here on, a tenth of the rows is enough to place the stopping round, and is hardly missed.
LARGE_TABLE = 20_000
# Smaller steps generalise better and need more rounds (Friedman, 2001), so costly rounds take
# larger ones, and so do many rows or several classes.
USUAL_LEARNING_RATE = 0.06
_SMALL_TABLE_LEARNING_RATE = 0.035
_HUGE_TABLE_LEARNING_RATE = 0.1
_HUGE_TABLE = 200_000
HIGHEST_LEARNING_RATE = 0.2


def round_cost(features: Features, family: Family) -> float:
    """How many times more a round costs than with four classes and a hundred features."""
    by_outputs = max(family.n_outputs / 4, 1)
    # A tree's share of the features falls as their root, by `column_share`.
    by_features = max(len(features.info) / 100, 1) ** 0.5
    return by_outputs * by_features


def learning_rate(features: Features, family: Family, pace: int) -> float:
    if len(features) < LARGE_TABLE and family.n_outputs == 1:
        usual = _SMALL_TABLE_LEARNING_RATE
    elif len(features) > _HUGE_TABLE:
        usual = _HUGE_TABLE_LEARNING_RATE
    else:
        usual = USUAL_LEARNING_RATE
    return min(pace * usual * round_cost(features, family) ** 0.5, HIGHEST_LEARNING_RATE)


def leaf_rows(n_rows: int) -> int:
    """It grows as the root of the rows, to the 200 that suits a large portfolio's claims."""
    # A tiny table must still be able to split.
    fewest = min(5, n_rows // 8 + 1)
    return int(np.clip(n_rows**0.5 / 4, fewest, 200))


def leaves(n_rows: int) -> int:
    """Few rows support only shallow interactions. Many get LightGBM's own default of 31."""
    return int(np.clip(n_rows**0.5 / 5, 6, 31))


def l2(n_rows: int) -> float:
    """It grows with the leaves' Hessians, to the 10 that suits a large portfolio's claims."""
    return float(np.clip(n_rows / 2_000, 1, 10))


def column_share(n_features: int) -> float:
    # The two meet at a hundred features. Beyond that, a round's cost grows only as their root.
    share = min(0.7, 7 * n_features**-0.5)
    # A tree with fewer than four features could find few interactions.
    return min(max(share, 4 / n_features), 1)


def most_bins(n_rows: int, n_histograms: int) -> int:
    """Where rows are few, scanning the bins takes longer than filling them."""
    has_many_rows = n_rows > max(2_000, 20 * n_histograms)
    return 255 if has_many_rows else 63

"""Which rows must stay together in every split."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from rowkin.records import Array

# Holding whole profiles out tests a model on unseen ones. That misleads where a few profiles are
# all that there will be: where they are effectively under fifty, and far fewer than the rows;
_FEW_PROFILES = 50
_CROWDING = 5
# where each has so many rows that the table is one of cells; and where they cannot fill the folds.
ROWS_OF_A_CELL = 20
_FEWEST_PROFILES = 5
# It also misleads where the rows of a long category's level have little else to tell them apart,
# so that at least this share of all rows repeat an earlier profile,
_LONG_CATEGORY = 50
_LEAST_REPEATED_SHARE = 0.25
# at most this many times as often as by chance,
_MOST_TIMES_CHANCE = 3
# and with another target, at least this share as often as any two rows. A copy has the same.
_LEAST_DIFFERING_SHARE = 0.25
# A column goes with the level though this share of the rows stray, as those with no level do.
_MOST_STRAY_SHARE = 0.1

# The multipliers of SplitMix64. Model files hold the hashes, so none of this may change.
_GOLDEN_GAMMA = np.uint64(0x9E3779B97F4A7C15)
_MIXER = np.uint64(0xBF58476D1CE4E5B9)
_MISSING = -1e38


def row_hashes(frame: pd.DataFrame) -> Array:
    """A 64-bit hash of each row of a typed frame."""
    if frame.columns.empty:
        return np.zeros(len(frame), np.uint64)
    return pd.util.hash_pandas_object(frame, index=False).to_numpy()


def value_hashes(columns: Iterable[Array]) -> Array:
    """A 64-bit hash of each row of some columns of numbers, to 7 digits."""
    hashes = np.zeros(1, np.uint64)
    for column in columns:
        with np.errstate(over="ignore"):
            # Adding zero turns a negative zero, whose bits differ, into a plain one.
            rounded = column.astype(np.float32) + 0
        bits = np.nan_to_num(rounded, nan=_MISSING).view(np.uint32)
        hashes = (hashes + bits + np.uint64(1)) * _GOLDEN_GAMMA
        hashes = (hashes ^ (hashes >> np.uint64(31))) * _MIXER
        hashes ^= hashes >> np.uint64(29)
    return hashes


def keep_together(
    frame: pd.DataFrame, given: Array | None = None, *, target: Array | None = None
) -> tuple[Array, bool]:
    """Number the sets of rows that share their inputs or a `given` group.

    Returns each row's set, and whether identical inputs are kept together. They are not where a
    few profiles hold most rows: new rows will then repeat those profiles too. Nor are they
    where, by the `target`, they are separate draws that share a postcode or the like.
    """
    profile, _ = pd.factorize(row_hashes(frame))
    are_coincidences = target is not None and twins_are_coincidences(frame, profile, target)
    if given is None:
        group = np.arange(len(frame))
    else:
        group, _ = pd.factorize(given)
        profile = connected_sets(group, profile)
    if are_coincidences or _are_few(profile, group):
        return group, False
    return profile, True


def _are_few(profile: Array, group: Array) -> bool:
    n_profiles = profile.max() + 1
    n_groups = group.max() + 1
    if n_groups >= ROWS_OF_A_CELL * n_profiles or n_profiles < min(_FEWEST_PROFILES, n_groups - 1):
        return True
    n_effective = _effective_count(profile)
    return n_effective < _FEW_PROFILES and _effective_count(group) >= _CROWDING * n_effective


def twins_are_coincidences(frame: pd.DataFrame, profile: Array, target: Array) -> bool:
    """Whether rows of one `profile`, which are numbered from 0, merely share a thin level."""
    n_repeats = len(profile) - profile.max() - 1
    if n_repeats < _LEAST_REPEATED_SHARE * len(profile):
        return False
    codes = {name: pd.factorize(cells, use_na_sentinel=False)[0] for name, cells in frame.items()}
    categories = (codes[name] for name in frame.select_dtypes("category"))
    level = max(categories, key=np.max, default=None)
    if level is None or level.max() < _LONG_CATEGORY:
        return False
    target, _ = pd.factorize(target, use_na_sentinel=False)
    differing_share = _n_differing(target, within=profile) / n_repeats
    if differing_share <= _LEAST_DIFFERING_SHARE * (1 - 1 / _effective_count(target)):
        return False
    # A level's parent or coordinates add nothing to its profile.
    most_strays = _MOST_STRAY_SHARE * len(level)
    varying = [name for name in codes if _n_differing(codes[name], within=level) > most_strays]
    rest, _ = pd.factorize(row_hashes(frame[varying]))
    by_chance = _matching_share(level) * _matching_share(rest)
    return _matching_share(profile) <= _MOST_TIMES_CHANCE * by_chance


def _n_differing(values: Array, *, within: Array) -> int:
    """How many rows differ from the first of their set."""
    _, first_rows = np.unique(within, return_index=True)
    return int(np.count_nonzero(values != values[first_rows][within]))


def _matching_share(sets: Array) -> float:
    """The chance that two different rows are of one set."""
    sizes = np.bincount(sets).astype(float)
    return float(sizes @ (sizes - 1) / (len(sets) * (len(sets) - 1)))


def _effective_count(sets: Array) -> float:
    """The inverse of Simpson's index: how many sets of equal size would be as varied."""
    shares = np.bincount(sets) / len(sets)
    return float(1 / np.sum(shares**2))


def connected_sets(first: Array, second: Array) -> Array:
    """Number the finest sets of rows that part no set of either numbering."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    # Each set is a node, and each row is an edge between its two sets.
    n_first = first.max() + 1
    n_nodes = n_first + second.max() + 1
    edges = (first, n_first + second)
    adjacency = coo_array((np.ones(len(first), bool), edges), shape=(n_nodes, n_nodes))
    _, component = connected_components(adjacency, directed=False)
    return pd.factorize(component[first])[0]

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
_ROWS_OF_A_CELL = 20
_FEWEST_PROFILES = 5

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


def keep_together(frame: pd.DataFrame, given: Array | None = None) -> tuple[Array, bool]:
    """Number the sets of rows that share their inputs or a `given` group.

    Returns each row's set, and whether identical inputs are kept together. They are not where a
    few profiles hold most rows: new rows will then repeat those profiles too.
    """
    profile, _ = pd.factorize(row_hashes(frame))
    if given is None:
        group = np.arange(len(frame))
    else:
        group, _ = pd.factorize(given)
        profile = connected_sets(group, profile)
    if _are_few(profile, group):
        return group, False
    return profile, True


def _are_few(profile: Array, group: Array) -> bool:
    n_profiles = profile.max() + 1
    n_groups = group.max() + 1
    if n_groups >= _ROWS_OF_A_CELL * n_profiles or n_profiles < min(_FEWEST_PROFILES, n_groups - 1):
        return True
    n_effective = _effective_count(profile)
    return n_effective < _FEW_PROFILES and _effective_count(group) >= _CROWDING * n_effective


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

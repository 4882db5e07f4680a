"""Which rows must stay together in every split."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from rowkin.records import Array

_FEW_PROFILES = 50
_CROWDED = 5
_CELL_ROWS = 20


def row_hashes(frame: pd.DataFrame) -> Array:
    """A 64-bit hash of each row of a typed frame."""
    if not frame.shape[1]:
        return np.zeros(len(frame), np.uint64)
    return pd.util.hash_pandas_object(frame, index=False).to_numpy()


def value_hashes(columns: Iterable[Array]) -> Array:
    """A 64-bit hash of each row of some columns of numbers, to 7 digits. Model files hold these."""
    hashes = np.zeros(1, np.uint64)
    for column in columns:
        with np.errstate(over="ignore"):
            bits = np.nan_to_num(column.astype(np.float32) + 0, nan=-1e38).view(np.uint32)
        hashes = (hashes + bits + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
        hashes = (hashes ^ (hashes >> np.uint64(31))) * np.uint64(0xBF58476D1CE4E5B9)
        hashes ^= hashes >> np.uint64(29)
    return hashes


def keep_together(frame: pd.DataFrame, given: Array | None = None) -> tuple[Array, bool]:
    """Number the sets of rows that share their inputs or a `given` group.

    Returns each row's set, and whether identical inputs are kept together. They are not where a
    few profiles hold most rows: new rows will then repeat those profiles too.
    """
    alone = np.arange(len(frame)) if given is None else pd.factorize(given)[0]
    together = pd.factorize(row_hashes(frame))[0]
    if given is not None:
        together = _join(alone, together)
    effective, otherwise = _effective_count(together), _effective_count(alone)
    profiles = together.max() + 1
    are_few = effective < _FEW_PROFILES and otherwise >= _CROWDED * effective
    if are_few or alone.max() + 1 >= _CELL_ROWS * profiles or profiles < min(_CROWDED, alone.max()):
        return alone, False
    return together, True


def _effective_count(sets: Array) -> float:
    return float(1 / np.sum((np.bincount(sets) / len(sets)) ** 2))


def _join(first: Array, second: Array) -> Array:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    size = first.max() + second.max() + 2
    linear_predictors = coo_array(
        (np.ones(len(first), bool), (first, second + first.max() + 1)), (size, size)
    )
    return pd.factorize(connected_components(linear_predictors, directed=False)[1][first])[0]

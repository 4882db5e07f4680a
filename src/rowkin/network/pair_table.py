"""A set of pairs of nodes for compiled code: a hash table with linear probing."""

import numpy as np
from numba import njit

from rowkin.records import Array
from rowkin.runtime.inlining import inlined

_EMPTY = -1
# Fibonacci hashing: 2**64 over the golden ratio.
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


@njit(cache=True, nogil=True)
def table_of(first: Array, second: Array, is_ordered: bool) -> Array:
    """The table of one or more distinct pairs. It has room for no more than that many."""
    # A power of two, and at most a quarter full, so that most probes end at once.
    table = np.full(2 ** int(np.log2(len(first)) + 3), _EMPTY, np.int64)
    for pair in range(len(first)):
        add_key(table, key_of(first[pair], second[pair], is_ordered))
    return table


@inlined
def key_of(start: int, end: int, is_ordered: bool) -> np.int64:
    if is_ordered:
        return np.int64(start) << 32 | end
    return np.int64(min(start, end)) << 32 | max(start, end)


@inlined
def has_key(table: Array, key: np.int64) -> bool:
    return table[_slot(table, key)] == key


@inlined
def add_key(table: Array, key: np.int64) -> None:
    table[_slot(table, key)] = key


@inlined
def remove_key(table: Array, key: np.int64) -> None:
    """Later keys move back into the gap, so that no probe stops short of them."""
    mask = len(table) - 1
    gap = _slot(table, key)
    slot = (gap + 1) & mask
    while table[slot] != _EMPTY:
        if (slot - _home(table, table[slot])) & mask >= (slot - gap) & mask:
            table[gap] = table[slot]
            gap = slot
        slot = (slot + 1) & mask
    table[gap] = _EMPTY


@inlined
def _home(table: Array, key: np.int64) -> np.int64:
    return np.int64(np.uint64(key) * _MULTIPLIER >> np.uint64(32)) & (len(table) - 1)


@inlined
def _slot(table: Array, key: np.int64) -> np.int64:
    """Where the key is, or else the empty slot where it would go."""
    slot = _home(table, key)
    while table[slot] != key and table[slot] != _EMPTY:
        slot = (slot + 1) & (len(table) - 1)
    return slot

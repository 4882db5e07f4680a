"""Kernels that count copies of shapes, whether or not further links join their nodes.

Only triangles and cliques are found one by one. Paths, tailed triangles and diamonds follow from
each link's degrees and shared neighbours, and cycles from the paths of two links between opposite
corners. Each kernel does the work of some `nodes`, and returns a tally by the code of each copy.
No tally passes twice the square of the number of links.

References
----------
Pinar, Seshadhri and Vishal (2017), ESCAPE: efficiently counting all 5-vertex subgraphs. Here every
count is also split by the kinds of its links.
"""

import numpy as np
from numba import njit

from rowkin.mining.motifs.codes import (
    MUTUAL,
    N_CODES,
    N_KINDS,
    NO_LINK,
    code_of,
    seen_from_other_end,
)
from rowkin.mining.motifs.rows import Rows
from rowkin.records import Array
from rowkin.runtime.inlining import inlined

# Each of a wedge's two links is out, in or mutual. As a constant, this lets a loop be unrolled.
_N_DIRECTED_WEDGES = 9
# One short of a word, which keeps a mask positive, so that subtracting from it cannot overflow.
_WORD_BITS = 63


@njit(cache=True, nogil=True)
def triangles(rows: Rows, nodes: Array) -> Array:
    """Each is met from its lowest node."""
    starts, higher, neighbours, kinds, _, _ = rows
    tally = np.zeros(N_CODES, np.int64)
    marks = np.zeros(len(higher), np.uint8)
    for node in nodes:
        for entry in range(higher[node], starts[node + 1]):
            marks[neighbours[entry]] = kinds[entry]
        for entry in range(higher[node], starts[node + 1]):
            second = neighbours[entry]
            for onward in range(higher[second], starts[second + 1]):
                closing = marks[neighbours[onward]]
                if closing != NO_LINK:
                    tally[code_of(kinds[entry], closing, kinds[onward], 0, 0, 0)] += 1
        for entry in range(higher[node], starts[node + 1]):
            marks[neighbours[entry]] = NO_LINK
    return tally


@njit(cache=True, nogil=True)
def around_links(rows: Rows, nodes: Array) -> Array:
    """Twice the paths, tailed triangles and diamonds. Each link is met from its higher node."""
    starts, higher, neighbours, kinds, degrees, first_kind = rows
    tally = np.zeros(N_CODES, np.int64)
    marks = np.zeros(len(higher), np.uint8)
    shared = np.empty((N_KINDS, N_KINDS), np.int64)
    spare = np.empty((2, N_KINDS), np.int64)
    for node in nodes:
        for entry in range(starts[node], starts[node + 1]):
            marks[neighbours[entry]] = kinds[entry]
        for entry in range(starts[node], higher[node]):
            other, kind = neighbours[entry], kinds[entry]
            for own in range(first_kind, N_KINDS):
                spare[0, own] = degrees[node, own] - (own == kind)
                spare[1, own] = degrees[other, own] - (own == seen_from_other_end(kind))
            _count_shared(rows, marks, other, shared)
            _tally_link(tally, kind, spare, shared, first_kind)
        for entry in range(starts[node], starts[node + 1]):
            marks[neighbours[entry]] = NO_LINK
    return tally


@inlined
def _count_shared(rows: Rows, marks: Array, other: int, shared: Array) -> None:
    """The neighbours of `other`, by their link to the marked node and their link to `other`."""
    entries = range(rows.starts[other], rows.starts[other + 1])
    if rows.first_kind == MUTUAL:
        n_shared = 0
        for entry in entries:
            n_shared += marks[rows.neighbours[entry]] != NO_LINK
        shared[MUTUAL, MUTUAL] = n_shared
        return
    for cell in range(N_KINDS**2):
        shared[cell // N_KINDS, cell % N_KINDS] = 0
    for entry in entries:
        shared[marks[rows.neighbours[entry]], rows.kinds[entry]] += 1


@inlined
def _tally_link(tally: Array, kind: int, spare: Array, shared: Array, first_kind: int) -> None:
    """The link joins nodes 0 and 1. `spare` has their other links, by kind.

    A tailed triangle is met from both links at the foot of its tail, and a diamond with its tips in
    both orders. A path is met once, so it counts double.
    """
    for left in range(first_kind, N_KINDS):
        for right in range(first_kind, N_KINDS):
            n_tips = shared[left, right]
            n_paths = spare[0, left] * spare[1, right] - n_tips
            tally[code_of(kind, left, 0, 0, right, 0)] += 2 * n_paths
            if not n_tips:
                continue
            for tail in range(first_kind, N_KINDS):
                n_left_tails = spare[0, tail] - (tail == left)
                n_right_tails = spare[1, tail] - (tail == right)
                tally[code_of(kind, left, right, tail, 0, 0)] += n_tips * n_left_tails
                tally[code_of(kind, left, right, 0, tail, 0)] += n_tips * n_right_tails
                for closing in range(first_kind, N_KINDS):
                    n_other_tips = shared[tail, closing] - (tail == left and closing == right)
                    tally[code_of(kind, left, right, tail, closing, 0)] += n_tips * n_other_tips


@njit(cache=True, nogil=True)
def cycles(rows: Rows, nodes: Array) -> Array:
    """Each is met from its highest node, as two wedges that end at the opposite corner.

    A wedge is a path of two links, and its type is a number for their two kinds.
    """
    starts, higher, neighbours, kinds, _, first_kind = rows
    n_kinds = N_KINDS - first_kind
    wedges = np.zeros((len(higher), n_kinds**2), np.int32)
    last_met_from = np.full(len(higher), -1, np.int32)
    pairs = np.zeros((n_kinds**2, n_kinds**2), np.int64)
    for node in nodes:
        for entry in range(starts[node], higher[node]):
            middle = neighbours[entry]
            for onward in range(starts[middle], starts[middle + 1]):
                corner = neighbours[onward]
                if corner == node:
                    break
                own = (kinds[entry] - first_kind) * n_kinds + kinds[onward] - first_kind
                _add_wedge(wedges, pairs, corner, own, last_met_from[corner] == node)
                last_met_from[corner] = node

    tally = np.zeros(N_CODES, np.int64)
    for own, other in np.ndindex(pairs.shape):
        near, far = first_kind + own // n_kinds, first_kind + own % n_kinds
        other_near, other_far = first_kind + other // n_kinds, first_kind + other % n_kinds
        tally[code_of(near, other_near, 0, 0, far, other_far)] += pairs[own, other]
    return tally


@inlined
def _add_wedge(wedges: Array, pairs: Array, corner: int, own: int, is_current: bool) -> None:
    """Pair a wedge with those before it. A corner's counts may be left from an earlier node."""
    if len(pairs) == 1:
        n_earlier = wedges[corner, 0] * is_current
        pairs[0, 0] += n_earlier
        wedges[corner, 0] = n_earlier + 1
        return
    for other in range(_N_DIRECTED_WEDGES):
        wedges[corner, other] *= is_current
        pairs[own, other] += wedges[corner, other]
    wedges[corner, own] += 1


@njit(cache=True, nogil=True)
def cliques(rows: Rows, nodes: Array) -> Array:
    """Each is met from its lowest node, as a triangle among that node's higher neighbours.

    Those are given places from 0. For each place, `masks` has a bit for every later one that it is
    linked to, and `local` the kinds of those links.
    """
    starts, higher, neighbours, kinds, _, first_kind = rows
    tally = np.zeros(N_CODES, np.int64)
    most = (starts[1:] - higher).max()
    places = np.full(len(higher), -1, np.int32)
    masks = np.empty((most, most // _WORD_BITS + 1), np.int64)
    local = np.empty((most, most), np.uint8)
    linked = np.empty(most + 1, np.int64)
    for node in nodes:
        size = starts[node + 1] - higher[node]
        n_words = size // _WORD_BITS + 1
        for place in range(size):
            places[neighbours[higher[node] + place]] = place
        own_kinds = kinds[higher[node] : starts[node + 1]]
        for place in range(size - 1, -1, -1):
            for word in range(n_words):
                masks[place, word] = 0
            n_linked = _link_place(
                rows, neighbours[higher[node] + place], places, masks, local, linked
            )
            for index in range(n_linked):
                later = linked[index]
                for word in range(later // _WORD_BITS, n_words):
                    common = masks[place, word] & masks[later, word]
                    if first_kind == MUTUAL:
                        tally[N_CODES - 1] += _count_bits(common)
                    else:
                        _tally_cliques(tally, own_kinds, local, place, later, word, common)
        for place in range(size):
            places[neighbours[higher[node] + place]] = -1
    return tally


@inlined
def _link_place(
    rows: Rows, node: int, places: Array, masks: Array, local: Array, linked: Array
) -> int:
    """Record the later places that a node is linked to, list them, and say how many they are."""
    place = places[node]
    n_linked = 0
    for entry in range(rows.higher[node], rows.starts[node + 1]):
        later = places[rows.neighbours[entry]]
        if later >= 0:
            masks[place, later // _WORD_BITS] |= 1 << later % _WORD_BITS
            local[place, later] = rows.kinds[entry]
            linked[n_linked] = later
            n_linked += 1
    return n_linked


@inlined
def _tally_cliques(
    tally: Array, own_kinds: Array, local: Array, place: int, later: int, word: int, common: int
) -> None:
    """Each bit of `common` is a place that completes a clique."""
    triangle = code_of(own_kinds[place], own_kinds[later], local[place, later], 0, 0, 0)
    while common:
        last = word * _WORD_BITS + _count_bits(~common & (common - 1))
        common &= common - 1
        rest = code_of(0, 0, 0, own_kinds[last], local[place, last], local[later, last])
        tally[triangle | rest] += 1


@inlined
def _count_bits(word: int) -> int:
    """LLVM knows this loop, and makes it one instruction where the processor has one."""
    n_bits = 0
    while word:
        word &= word - 1
        n_bits += 1
    return n_bits

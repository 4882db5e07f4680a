"""One form for each pattern, whatever the order of its vertices.

A pattern is a matrix: vertex labels on the diagonal, and elsewhere the label, from 1, of the edge
from the row to the column, or 0 for none. Without direction it is symmetric. An orbit is a class of
vertices that the pattern's automorphisms exchange, and its representative is the first of them.
"""

import numpy as np
from numba import njit

from rowkin.records import Array
from rowkin.runtime.inlining import inlined

# Colours only shorten the search, so a collision, or too few rounds, costs time but never the
# answer. They do decide the order of a form's vertices, which the user sees.
_REFINEMENT_ROUNDS = 3
# Primes, to mix the hash. The modulus is small enough that no square overflows 64 bits.
_LABEL_MULTIPLIER = 7_919
_COLOUR_MULTIPLIER = 31
_DIRECTION_MULTIPLIER = 257
_HASH_MODULUS = 1_000_003
# An edge's label takes one byte.
_N_EDGE_LABELS = 256

# The kernels here make arrays only by `np.empty`, and assign no slices: each other way adds up to
# seconds of compiling to the first run. Those that Python never calls need no wrapper for it.
_internal = njit(nogil=True, no_cpython_wrapper=True, no_cfunc_wrapper=True)


@inlined
def link_code(pattern: Array, vertex: int, other: int) -> int:
    """One number for the edges each way between two vertices, which is 0 if there are none."""
    return pattern[vertex, other] * _N_EDGE_LABELS + pattern[other, vertex]


@njit(cache=True, nogil=True)
def twins_of(pattern: Array) -> Array:
    """For each vertex, the first one that it can swap with while all others stay."""
    size = len(pattern)
    twin = np.empty(size, np.int64)
    for vertex in range(size):
        twin[vertex] = vertex
        for other in range(vertex):
            are_twins = twin[other] == other and pattern[vertex, vertex] == pattern[other, other]
            are_twins &= pattern[vertex, other] == pattern[other, vertex]
            for third in range(size):
                if third != vertex and third != other:
                    are_twins &= link_code(pattern, vertex, third) == link_code(
                        pattern, other, third
                    )
            if are_twins:
                twin[vertex] = other
                break
    return twin


@njit(cache=True, nogil=True)
def canonical(pattern: Array) -> tuple[Array, Array, Array]:
    """The form, each vertex's position in it, and the representative of each position's orbit."""
    size = len(pattern)
    order, orbit = _canonical_order(pattern)
    form = np.empty((size, size), np.int32)
    positions = np.empty(size, np.int64)
    representatives = np.empty(size, np.int64)
    for position in range(size):
        vertex = order[position]
        positions[vertex] = position
        representatives[position] = position
        for other in range(size):
            form[position, other] = pattern[vertex, order[other]]
            if other < representatives[position] and orbit[order[other]] == orbit[vertex]:
                representatives[position] = other
    return form, positions, representatives


@_internal
def _canonical_order(pattern: Array) -> tuple[Array, Array]:
    """The order of the vertices with the greatest code, and a number for each vertex's orbit.

    The search is by branch and bound. Orders whose codes tie are the automorphisms.
    """
    size = len(pattern)
    colour = _refined_colours(pattern)
    twin = twins_of(pattern)
    orbit = twins_of(pattern)
    best_order = np.empty(size, np.int64)
    order = np.empty(size, np.int64)
    order[0] = -1
    used = 0  # A mask of the vertices before this depth.
    n_known = 0  # How many vertices of the best order are settled so far.
    depth = 0
    while depth >= 0:
        order[depth] = _next_vertex(twin, used, order[depth])
        if order[depth] < 0:
            depth -= 1
            if depth >= 0:
                used ^= 1 << order[depth]
            continue
        difference = (
            _compare_codes(pattern, colour, order, best_order, depth) if depth < n_known else 1
        )
        if difference < 0:
            continue
        if difference > 0:
            n_known = depth + 1
            for position in range(n_known):
                best_order[position] = order[position]
        if depth < size - 1:
            used |= 1 << order[depth]
            depth += 1
            order[depth] = -1
        elif difference == 0:
            _merge_orbits(orbit, best_order, order)
    return best_order, orbit


@_internal
def _refined_colours(pattern: Array) -> Array:
    """Colour refinement: hashes of each vertex's surroundings, which no renumbering changes."""
    size = len(pattern)
    colour = np.empty(size, np.int64)
    previous = np.empty(size, np.int64)
    for vertex in range(size):
        colour[vertex] = 1
    for _ in range(_REFINEMENT_ROUNDS):
        previous, colour = colour, previous
        for vertex in range(size):
            total = pattern[vertex, vertex] * _LABEL_MULTIPLIER + previous[vertex]
            for other in range(size):
                if other != vertex and link_code(pattern, vertex, other):
                    outward, inward = pattern[vertex, other], pattern[other, vertex]
                    neighbour = previous[other] * _COLOUR_MULTIPLIER + outward
                    neighbour += (outward - inward) * _DIRECTION_MULTIPLIER
                    total += neighbour**2 % _HASH_MODULUS
            colour[vertex] = total % _HASH_MODULUS
    return colour


@inlined
def _next_vertex(twin: Array, used: int, previous: int) -> int:
    """The next unused vertex, or -1. Twins give the same codes, so they go in one order only."""
    for vertex in range(previous + 1, len(twin)):
        is_next = used >> vertex & 1 == 0
        for other in range(vertex):
            is_next &= used >> other & 1 == 1 or twin[other] != twin[vertex]
        if is_next:
            return vertex
    return -1


@inlined
def _compare_codes(pattern: Array, colour: Array, order: Array, best: Array, depth: int) -> int:
    """Above, at or below 0, as an order's code at a depth sorts after, with or before the best.

    The code of a vertex is its links to those before it, then its label, then its colour.
    """
    vertex, rival = order[depth], best[depth]
    for position in range(depth + 1):
        own = link_code(pattern, vertex, order[position])
        difference = own - link_code(pattern, rival, best[position])
        if difference:
            return difference
    return colour[vertex] - colour[rival]


@inlined
def _merge_orbits(orbit: Array, order: Array, tied_order: Array) -> None:
    """An automorphism maps each vertex of one order to the vertex at its position in the other."""
    for position in range(len(order)):
        kept = orbit[order[position]]
        merged = orbit[tied_order[position]]
        for vertex in range(len(orbit)):
            if orbit[vertex] == merged:
                orbit[vertex] = kept


@njit(cache=True, nogil=True)
def is_connected(pattern: Array) -> bool:
    """Whatever the direction of the edges."""
    size = len(pattern)
    reached = 1  # A mask, which starts with vertex 0.
    for _ in range(size):
        for vertex in range(size):
            for other in range(size):
                if (reached >> vertex) & 1 and link_code(pattern, vertex, other):
                    reached |= 1 << other
    return reached == (1 << size) - 1

"""One form for each pattern, whatever the order of its vertices.

A pattern is a symmetric matrix: vertex labels on the diagonal, and elsewhere an edge's label from
1, or 0 for no edge.
"""

import numpy as np
from numba import njit

from rowkin.records import Array


@njit(cache=True, nogil=True)
def twins_of(pattern: Array) -> Array:
    """For each vertex, the first one that it can swap with while all others stay."""
    size = len(pattern)
    twin = np.arange(size)
    for vertex in range(size):
        for other in range(vertex):
            alike = twin[other] == other and pattern[vertex, vertex] == pattern[other, other]
            for third in range(size):
                alike &= third in (vertex, other) or pattern[vertex, third] == pattern[other, third]
            if alike:
                twin[vertex] = other
                break
    return twin


@njit(cache=True, nogil=True)
def _colours(pattern: Array) -> Array:
    """Hashes of each vertex's surroundings, which no renumbering changes."""
    size = len(pattern)
    colour = np.ones(size, np.int64)
    for _ in range(3):
        before = colour.copy()
        for vertex in range(size):
            total = pattern[vertex, vertex] * 7_919 + before[vertex]
            for other in range(size):
                if other != vertex and pattern[vertex, other]:
                    total += (before[other] * 31 + pattern[vertex, other]) ** 2 % 1_000_003
            colour[vertex] = total % 1_000_003
    return colour


@njit(cache=True, nogil=True)
def _code(
    pattern: Array, colour: Array, order: Array, depth: int, vertex: int, code: Array
) -> None:
    """What placing a vertex next would write: its edges to those placed, its label, its colour."""
    for place in range(depth):
        code[place] = pattern[vertex, order[place]]
    code[depth], code[depth + 1] = pattern[vertex, vertex], colour[vertex]


@njit(cache=True, nogil=True)
def canonical(pattern: Array) -> tuple[Array, Array, Array]:
    """The form, each vertex's place in it, and the first place of each place's orbit.

    The form is the order with the greatest code. Orders that tie are the automorphisms.
    """
    size, colour, twin = len(pattern), _colours(pattern), twins_of(pattern)
    best, code = np.full((size, size + 1), -1, np.int64), np.empty(size + 1, np.int64)
    order, chosen, orbit, used = (
        np.full(size, -1),
        np.arange(size),
        twin.copy(),
        np.zeros(size, np.bool_),
    )
    depth, is_new = 0, True
    while depth >= 0:
        if order[depth] >= 0:
            used[order[depth]] = False
        vertex, is_free = order[depth], False
        while not is_free and vertex < size - 1:
            vertex += 1
            is_free = not used[vertex]
            for other in range(vertex):
                is_free &= used[other] or twin[other] != twin[vertex]
        if not is_free:
            order[depth], depth = -1, depth - 1
            continue
        order[depth], used[vertex] = vertex, True
        _code(pattern, colour, order, depth, vertex, code)
        place = 0
        while place < depth + 1 and code[place] == best[depth, place]:
            place += 1
        if code[place] < best[depth, place]:
            continue
        if code[place] > best[depth, place]:
            best[depth], best[depth + 1 :], is_new = code, -1, True
        if depth < size - 1:
            depth += 1
        elif is_new:
            chosen[:], is_new = order, False
        else:
            for place in range(size):
                kept, merged = orbit[chosen[place]], orbit[order[place]]
                for other in range(size):
                    orbit[other] = kept if orbit[other] == merged else orbit[other]
    form, places, firsts = np.empty_like(pattern), np.empty(size, np.int64), np.arange(size)
    for place in range(size):
        places[chosen[place]] = place
        for other in range(size):
            form[place, other] = pattern[chosen[place], chosen[other]]
            if other < firsts[place] and orbit[chosen[other]] == orbit[chosen[place]]:
                firsts[place] = other
    return form, places, firsts


@njit(cache=True, nogil=True)
def is_connected(pattern: Array) -> bool:
    reached = 1
    for _ in range(len(pattern)):
        for vertex in range(len(pattern)):
            for other in range(len(pattern)):
                if reached >> vertex & 1 and pattern[vertex, other]:
                    reached |= 1 << other
    return reached == (1 << len(pattern)) - 1

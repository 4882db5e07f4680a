"""Questions of subgraph isomorphism: does an embedding map this query vertex to that vertex?

The query is the pattern, and the host is the graph in which it is sought. The search is by
backtracking, and it stops at the first embedding. Most questions are easy, so a first, short try
places the vertices in a planned order. Later tries choose the order as they go.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numba.cpython.unsafe.numbers import trailing_zeros

from rowkin.mining.marks import (
    DEAD_END,
    EXCLUDED,
    OPEN,
    MatchState,
    Partial,
    bisect_left,
    demand_of,
    next_choice,
    row_of,
    toggle_marks,
)
from rowkin.mining.query import BOTH_WAYS, INWARD, NO_TWIN, Host, Query
from rowkin.records import Array
from rowkin.runtime.inlining import inlined

_FOUND = 1
_NOT_FOUND = 0
_UNDECIDED = -1

# Counting stops here: only a vertex with few choices is worth placing ahead of its turn.
_MANY_CHOICES = 7
# A plan gives way to a shorter row only when its own is long enough to be worth the comparing.
_LONG_ROW = 1_000
# So many entries are always read for stand-ins of the last vertex, which vary most from one
# embedding to the next.
_LAST_STAND_INS = 16
# The flag to stop is read once in 1,024 steps, which keeps it off the cost of a step.
_POLL_MASK = 1023


class Attempt(NamedTuple):
    """A way to search from the query vertex `pinned`, which gives up after `max_steps`.

    `anchors` has the planned arc for each depth, with the vertices in the state's `order`. It is
    empty if there is no plan. `worth_marking` masks the arcs that will be checked. Those of a
    vertex above `hub_degree` are looked up one by one, since marking them all would cost more.
    """

    pinned: int
    anchors: Array
    worth_marking: int
    max_steps: int
    hub_degree: int


@inlined
def _shortest_anchor(host: Host, state: MatchState, arcs: int) -> int:
    """Any arc with a placed vertex would do, and the one with the shortest row has least to try."""
    anchor = trailing_zeros(arcs)
    shortest = len(host.indices)
    while arcs:
        arc = trailing_zeros(arcs)
        arcs &= arcs - 1
        start, end = row_of(host, state, arc)
        if end - start < shortest:
            anchor, shortest = arc, end - start
    return anchor


@inlined
def _choice_range(
    host: Host, query: Query, state: MatchState, query_vertex: int, anchor: int
) -> tuple[int, int]:
    """The stretch of the anchor's row from the first vertex that a query vertex may take.

    Twins are placed in order and take rising vertices, so that no embedding is tried again with
    them swapped. The pinned vertex is the first of its twins, and is left out of that.
    """
    twin = query.earlier_twin[query_vertex]
    is_free = twin == NO_TWIN or twin == state.order[0]
    lowest = query.label_start[query_vertex] if is_free else state.mapping[twin] + 1
    start, end = row_of(host, state, anchor)
    return bisect_left(host.indices, start, end, lowest) if lowest else start, end


@inlined
def _follow_plan(
    host: Host, query: Query, state: MatchState, partial: Partial, anchor: int
) -> None:
    query_vertex = state.order[partial.depth]
    start, end = row_of(host, state, anchor)
    if end - start > _LONG_ROW:
        anchor = _shortest_anchor(host, state, query.arcs[query_vertex] & partial.placed)
    state.anchor[partial.depth] = anchor
    state.cursor[partial.depth], _ = _choice_range(host, query, state, query_vertex, anchor)


@inlined
def _choose_vertex(host: Host, query: Query, state: MatchState, partial: Partial) -> bool:
    """Pick the query vertex with the fewest choices, so that a dead end shows at once.

    False if one has none.
    """
    is_last = partial.depth == len(query.arcs) - 1
    fewest = _MANY_CHOICES
    for rank in range(len(query.arcs)):
        query_vertex = query.by_rank[rank]
        arcs = query.arcs[query_vertex] & partial.placed
        twin = query.earlier_twin[query_vertex]
        is_waiting = twin != NO_TWIN and not partial.placed >> twin & 1
        if partial.placed >> query_vertex & 1 or not arcs or is_waiting:
            continue
        anchor = _shortest_anchor(host, state, arcs)
        demand = demand_of(host, query, partial, query_vertex, anchor)
        first, end = _choice_range(host, query, state, query_vertex, anchor)
        # Each later twin uses up a choice. Beyond those, count only while `fewest` can be beaten.
        n_choices = -query.n_later_twins[query_vertex]
        enough = 1 if is_last else min(fewest, _MANY_CHOICES - 1)
        start = first
        while n_choices < enough:
            edge = next_choice(host, query, state, demand, start, end)
            if edge == DEAD_END:
                break
            if n_choices == -query.n_later_twins[query_vertex]:
                first = edge
            start = edge + 1
            n_choices += 1
        if n_choices <= 0:
            return False
        if n_choices < fewest:
            fewest = n_choices
            state.order[partial.depth] = query_vertex
            state.anchor[partial.depth] = anchor
            state.cursor[partial.depth] = first
    return True


@inlined
def _take_choice(host: Host, query: Query, state: MatchState, partial: Partial) -> bool:
    """Map the query vertex of this depth to its next choice, if one is left."""
    query_vertex = state.order[partial.depth]
    anchor = state.anchor[partial.depth]
    demand = demand_of(host, query, partial, query_vertex, anchor)
    _, end = row_of(host, state, anchor)
    edge = next_choice(host, query, state, demand, state.cursor[partial.depth], end)
    if edge == DEAD_END:
        return False
    state.mapping[query_vertex] = host.indices[edge]
    state.cursor[partial.depth] = edge + 1
    return True


@inlined
def _confirm(host: Host, query: Query, state: MatchState, whole: Partial) -> None:
    """Close the questions that an embedding answers: of its vertices, and of their stand-ins.

    A stand-in could replace one vertex while the rest stay. They are sought only where the marks
    suffice. A whole row is read only if its vertex was open, and so only once.
    """
    for depth in range(1, whole.depth):
        query_vertex = state.order[depth]
        anchor = state.anchor[depth]
        demand = demand_of(host, query, whole, query_vertex, anchor)
        beside = anchor % INWARD
        is_open = state.marks[state.mapping[beside]] >> OPEN + beside & 1
        if demand.looked_up & ~(1 << anchor):
            continue
        _, end = row_of(host, state, anchor)
        if not is_open:
            if depth < whole.depth - 1:
                continue
            end = min(end, state.cursor[depth] + _LAST_STAND_INS)
        edge = state.cursor[depth] - 1
        while True:
            edge = next_choice(host, query, state, demand, edge + 1, end)
            if edge == DEAD_END:
                break
            state.marks[host.indices[edge]] &= ~(query.orbit[query_vertex] << OPEN)
    for query_vertex in range(whole.depth):
        vertex = state.mapping[query_vertex]
        state.example[query_vertex] = vertex
        state.marks[vertex] &= ~(query.orbit[query_vertex] << OPEN)


@inlined
def _embed(host: Host, query: Query, state: MatchState, attempt: Attempt) -> int:
    """Seek an embedding around the pinned vertex, which is already in `state.mapping`."""
    size = len(query.arcs)
    placed = BOTH_WAYS << attempt.pinned
    marked = toggle_marks(host, state, attempt.pinned, attempt.worth_marking, attempt.hub_degree)
    depth = 1
    steps_left = attempt.max_steps
    has_advanced = True
    while 0 < depth < size:
        steps_left -= 1
        if steps_left < 0 or (steps_left & _POLL_MASK == 0 and host.stop[0]):
            break
        partial = Partial(depth, placed, marked)
        has_choices = True
        if has_advanced and len(attempt.anchors):
            _follow_plan(host, query, state, partial, attempt.anchors[depth])
        elif has_advanced:
            has_choices = _choose_vertex(host, query, state, partial)
        has_advanced = has_choices and _take_choice(host, query, state, partial)
        # The vertex just placed, or else the one to take back.
        query_vertex = state.order[depth if has_advanced else depth - 1]
        depth += 1 if has_advanced else -1
        placed ^= BOTH_WAYS << query_vertex
        worth_marking = attempt.worth_marking if depth < size else 0
        marked ^= toggle_marks(host, state, query_vertex, worth_marking, attempt.hub_degree)
    if depth == size:
        _confirm(host, query, state, Partial(depth, placed, marked))
    for level in range(depth):
        toggle_marks(host, state, state.order[level], marked, attempt.hub_degree)
    if depth == size:
        return _FOUND
    return _NOT_FOUND if depth == 0 else _UNDECIDED


# It allocates nothing, and counting references to its arguments would cost as much as a search.
@njit(cache=True, nogil=True, _nrt=False)
def ask_open_vertices(
    host: Host, query: Query, state: MatchState, attempt: Attempt, first: int, last: int, slack: int
) -> tuple[int, int]:
    """Ask of the sampled vertices from `first` to `last`. Count those ruled out, and undecided.

    It gives up once more than `slack` are ruled out.
    """
    orbit = query.orbit[attempt.pinned]
    state.order[0] = attempt.pinned
    n_ruled_out = 0
    n_undecided = 0
    for place in range(np.uint64(first), np.uint64(last)):
        vertex = host.sampled[place]
        if not state.marks[vertex] >> OPEN + attempt.pinned & 1:
            continue
        state.mapping[attempt.pinned] = vertex
        answer = _embed(host, query, state, attempt)
        if answer == _NOT_FOUND:
            state.marks[vertex] ^= orbit << OPEN | orbit << EXCLUDED
            n_ruled_out += 1
        n_undecided += answer == _UNDECIDED
        if n_ruled_out > slack or host.stop[0]:
            break
    return n_ruled_out, n_undecided

"""What a search notes on each vertex of the host, so that one comparison tests a choice.

A vertex's marks are one 64-bit word. Its lower half masks the vertex's arcs with the placed query
vertices. From `EXCLUDED` it masks the query vertices that the vertex cannot play, and from `OPEN`
those that are still in question. A vertex outside the sample is never excluded or open.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numba.cpython.unsafe.numbers import trailing_zeros

from rowkin.mining.query import BOTH_WAYS, INWARD, Host, Query
from rowkin.records import Array
from rowkin.runtime.inlining import inlined

EXCLUDED = 32
OPEN = 48
DEAD_END = -1
# No query is large enough to need this bit for an arc.
_IN_USE = 1 << 15


class MatchState(NamedTuple):
    """What the questions about one query share.

    `mapping` has the host vertex of each placed query vertex, and `example` that of the last
    embedding found. At each depth, `order` has the query vertex. Its choices lie in the row of the
    arc `anchor`, and the untried ones start at `cursor` in the host's `indices`.
    """

    marks: Array
    mapping: Array
    example: Array
    order: Array
    anchor: Array
    cursor: Array


class Partial(NamedTuple):
    """A partial embedding of `depth` vertices.

    `placed` masks the arcs from and into them, and `marked` those that the marks show.
    """

    depth: int
    placed: int
    marked: int


class Demand(NamedTuple):
    """What a choice for a query vertex must be like, beside being in the row of the `anchor`.

    Its `tested` marks must equal `wanted`, and the arcs in `looked_up` are checked one by one.
    """

    query_vertex: int
    anchor: int
    tested: int
    wanted: int
    looked_up: int


def new_state(size: int, marks: Array) -> MatchState:
    return MatchState(marks, *np.full((5, size), -1))


@inlined
def row_of(host: Host, state: MatchState, arc: int) -> tuple[int, int]:
    """The stretch of `indices` with the vertices that have an arc with a placed vertex."""
    row = state.mapping[np.uint64(arc % INWARD)] + arc // INWARD * host.inward_rows
    return host.indptr[np.uint64(row)], host.indptr[np.uint64(row + 1)]


@inlined
def bisect_left(indices: Array, low: int, high: int, value: int) -> int:
    while low < high:
        middle = (low + high) >> 1
        is_below = indices[np.uint64(middle)] < value
        low = middle + 1 if is_below else low
        high = high if is_below else middle
    return low


@inlined
def toggle_marks(
    host: Host, state: MatchState, query_vertex: int, worth_marking: int, hub_degree: int
) -> int:
    """Mark a placed vertex as in use, and its arcs on its neighbours. A second call undoes it.

    It returns the mask of the arcs that it marked, which leaves out those of a hub.
    """
    state.marks[np.uint64(state.mapping[query_vertex])] ^= _IN_USE
    marked = 0
    arcs = worth_marking & BOTH_WAYS << query_vertex
    while arcs:
        bit = arcs & -arcs
        start, end = row_of(host, state, trailing_zeros(arcs))
        arcs ^= bit
        if end - start <= hub_degree:
            marked |= bit
            for edge in range(start, end):
                state.marks[host.indices[np.uint64(edge)]] ^= bit
    return marked


@inlined
def demand_of(host: Host, query: Query, partial: Partial, query_vertex: int, anchor: int) -> Demand:
    arcs = query.arcs[query_vertex]
    constraints = query.constraints[query_vertex] & partial.placed & ~(1 << anchor)
    by_marks = constraints & partial.marked
    looked_up = constraints ^ by_marks
    if len(host.edge_labels):
        # Marks do not hold an edge's label.
        looked_up |= constraints & arcs | 1 << anchor
    tested = by_marks | _IN_USE | 1 << EXCLUDED + query_vertex
    return Demand(query_vertex, anchor, tested, by_marks & arcs, looked_up)


@inlined
def _arcs_agree(host: Host, query: Query, state: MatchState, demand: Demand, edge: int) -> bool:
    """Whether the choice at a place in `indices` has the query's arcs, non-arcs and labels."""
    arcs = demand.looked_up
    while arcs:
        arc = trailing_zeros(arcs)
        arcs &= arcs - 1
        other = arc % INWARD
        if arc < INWARD:
            wanted = query.pattern[other, demand.query_vertex]
            row = host.indices[edge] + host.inward_rows
        else:
            wanted = query.pattern[demand.query_vertex, other]
            row = np.int64(host.indices[edge])
        entry = edge
        is_arc = True
        if arc != demand.anchor:
            # The placed vertex may be a hub, so the search is in the row of the choice.
            end = host.indptr[row + 1]
            entry = bisect_left(host.indices, host.indptr[row], end, state.mapping[other])
            is_arc = entry < end and host.indices[entry] == state.mapping[other]
        label = host.edge_labels[entry] if is_arc and len(host.edge_labels) else np.uint8(is_arc)
        if label != wanted:
            return False
    return True


@inlined
def next_choice(
    host: Host, query: Query, state: MatchState, demand: Demand, start: int, end: int
) -> int:
    """The first place in a stretch of `indices` whose vertex meets a demand."""
    label_end = query.label_end[demand.query_vertex]
    for edge in range(start, end):
        vertex = host.indices[np.uint64(edge)]
        if vertex >= label_end:
            break
        if state.marks[vertex] & demand.tested != demand.wanted:
            continue
        if not demand.looked_up or _arcs_agree(host, query, state, demand, edge):
            return edge
    return DEAD_END


@njit(cache=True, nogil=True, _nrt=False)
def open_image(
    host: Host, query: Query, marks: Array, query_vertex: int, image: Array, first: int, last: int
) -> None:
    """Of the sampled vertices from `first` to `last`, open those in a superset; exclude others."""
    orbit = query.orbit[query_vertex]
    for place in range(np.uint64(first), np.uint64(last)):
        point = host.points[place]
        is_member = image[point >> 3] >> 7 - (point & 7) & 1
        marks[host.sampled[place]] |= orbit << (OPEN if is_member else EXCLUDED)


@njit(cache=True, nogil=True, _nrt=False)
def close_image(
    host: Host, query: Query, marks: Array, query_vertex: int, image: Array, first: int, last: int
) -> None:
    """Take the excluded vertices out of the image, and clear the orbit's marks."""
    orbit = query.orbit[query_vertex]
    others = ~(orbit << OPEN | orbit << EXCLUDED)
    for place in range(np.uint64(first), np.uint64(last)):
        point = host.points[place]
        vertex = host.sampled[place]
        is_excluded = marks[vertex] >> EXCLUDED + query_vertex & 1
        image[point >> 3] &= ~(is_excluded << 7 - (point & 7))
        marks[vertex] &= others

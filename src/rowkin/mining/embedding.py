"""One question of subgraph isomorphism: does an embedding map this query vertex to that vertex?

The query is the pattern, and the host is the graph in which it is sought. In a mask, bit q stands
for the query's vertex q. The search is by backtracking, and it stops at the first embedding.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from rowkin.mining.query import Host, Query, has_bit, host_degree
from rowkin.records import Array
from rowkin.runtime.inlining import inlined

FOUND = 1
NOT_FOUND = 0
UNDECIDED = -1

# Most questions are easy, so the first try is short and spends nothing on ordering the vertices.
GREEDY_STEPS = 24

# Above this degree, marking every neighbour costs more than looking up the few edges needed.
_HUB_DEGREE = 1_000
# Counting stops here: only a vertex with few choices is worth placing ahead of its turn.
_MANY_CHOICES = 7
# Each choice for the last vertex completes an embedding, and so answers a later question cheaply.
_LAST_CHOICES_CONFIRMED = 16
# Marks have 16 bits, and no query is large enough to need the top one.
_IN_USE = 1 << 15
# The flag to stop is read once in 1,024 steps, which keeps it off the cost of a step.
_POLL_MASK = 1023
_DEAD_END = -1


class MatchState(NamedTuple):
    """What the questions about one query share.

    For each sampled vertex, `possible` masks the query vertices that it may yet play, and
    `confirmed` those that it has played. For each host vertex, `marks` masks the placed query
    vertices that it is next to. `mapping` has the host vertex of each placed query vertex. At each
    depth, `order` has the query vertex, and its untried choices run from `cursor` to `end` in the
    host's `indices`.
    """

    possible: Array
    confirmed: Array
    marks: Array
    mapping: Array
    order: Array
    cursor: Array
    end: Array


@njit(cache=True, nogil=True)
def new_state(size: int, n_points: int, marks: Array) -> MatchState:
    return MatchState(
        possible=np.zeros(n_points, np.uint16),
        confirmed=np.zeros(n_points, np.uint16),
        marks=marks,
        mapping=np.zeros(size, np.int64),
        order=np.zeros(size, np.int64),
        cursor=np.zeros(size, np.int64),
        end=np.zeros(size, np.int64),
    )


class _Partial(NamedTuple):
    """A partial embedding of `depth` vertices.

    `placed` masks them, and `looked_up` those whose edges cannot be read from the marks.
    """

    depth: int
    placed: int
    looked_up: int


@inlined
def _bisect_left(indices: Array, low: int, high: int, value: int) -> int:
    while low < high:
        middle = (low + high) >> 1
        if indices[middle] < value:
            low = middle + 1
        else:
            high = middle
    return low


@inlined
def _toggle_marks(host: Host, query: Query, state: MatchState, query_vertex: int) -> None:
    """Mark a placed vertex as in use, and its neighbours as next to it. A second call undoes it."""
    vertex = state.mapping[query_vertex]
    state.marks[vertex] ^= _IN_USE
    bit = (1 << query_vertex) & query.checked
    if bit and host_degree(host, vertex) <= _HUB_DEGREE:
        for edge in range(host.indptr[vertex], host.indptr[vertex + 1]):
            # Unsigned indices spare numba its test for negative ones.
            state.marks[np.uint32(host.indices[np.uint64(edge)])] ^= bit


@inlined
def _looked_up(host: Host, state: MatchState, depth: int) -> int:
    """Marks do not hold an edge's label, and the neighbours of a hub are not marked."""
    mask = 0
    for query_vertex in state.order[:depth]:
        if len(host.edge_labels) or host_degree(host, state.mapping[query_vertex]) > _HUB_DEGREE:
            mask |= 1 << query_vertex
    return mask


@inlined
def _edge_label(host: Host, vertex: int, other: int) -> int:
    """As in a pattern: 0 for no edge, and 1 for an edge in a graph without edge labels."""
    end = host.indptr[vertex + 1]
    edge = _bisect_left(host.indices, host.indptr[vertex], end, other)
    if edge == end or host.indices[edge] != other:
        return 0
    return host.edge_labels[edge] if len(host.edge_labels) else 1


@inlined
def _edges_agree(
    host: Host, query: Query, state: MatchState, query_vertex: int, vertex: int, others: int
) -> bool:
    """Whether a vertex has the query's edges, and non-edges, to the placed vertices in a mask."""
    for other in range(len(query.pattern)):
        if has_bit(others, other):
            label = _edge_label(host, vertex, state.mapping[other])
            if label != query.pattern[query_vertex, other]:
                return False
    return True


@inlined
def _count_choices(
    host: Host,
    query: Query,
    state: MatchState,
    partial: _Partial,
    query_vertex: int,
    start: int,
    end: int,
    limit: int,
) -> tuple[int, int]:
    """How many in a stretch of `indices` can play a query vertex, up to a limit, and the first."""
    neighbours = query.neighbours[query_vertex]
    constraining = partial.placed if host.is_induced else partial.placed & neighbours
    constraining &= query.checked
    by_lookup = constraining & partial.looked_up
    by_marks = constraining & ~partial.looked_up
    tested_marks = by_marks | _IN_USE
    wanted_marks = by_marks & neighbours
    is_last = partial.depth == len(query.pattern) - 1

    count = 0
    first = -1
    for edge in range(start, end):
        vertex = np.uint32(host.indices[np.uint64(edge)])
        if state.marks[vertex] & tested_marks != wanted_marks:
            continue
        point = host.sample_index[vertex]
        if point >= 0 and not has_bit(state.possible[point], query_vertex):
            continue
        if host_degree(host, vertex) < query.degree[query_vertex]:
            continue
        if by_lookup and not _edges_agree(host, query, state, query_vertex, vertex, by_lookup):
            continue
        if is_last and point >= 0:
            state.confirmed[point] |= query.orbit[query_vertex]
        if first < 0:
            first = edge
        count += 1
        if count >= limit:
            break
    return count, first


@inlined
def _twin_constraint(
    host: Host, query: Query, state: MatchState, placed: int, query_vertex: int
) -> tuple[int, int]:
    """The lowest vertex that a query vertex may take, and how many of its twins are still unplaced.

    Twins are placed in order and take rising vertices, so that no embedding is tried again with
    them swapped. The count includes the vertex itself, and is 0 if an earlier twin must go first.
    """
    pinned = state.order[0]
    lowest = host.label_starts[query.pattern[query_vertex, query_vertex]]
    n_unplaced = 0
    for other in range(len(query.pattern)):
        if other == pinned or query.twin[other] != query.twin[query_vertex]:
            continue
        if has_bit(placed, other):
            lowest = max(lowest, state.mapping[other] + 1)
        elif other < query_vertex:
            return lowest, 0
        else:
            n_unplaced += 1
    return lowest, n_unplaced


@inlined
def _choice_range(
    host: Host, query: Query, state: MatchState, placed: int, query_vertex: int, lowest: int
) -> tuple[int, int]:
    """The stretch of `indices` to try: the rightly labelled neighbours of a placed neighbour.

    Any placed neighbour would do, and the one of least degree has the fewest to try.
    """
    anchor = -1
    for other in range(len(query.pattern)):
        if has_bit(query.neighbours[query_vertex] & placed, other):
            vertex = state.mapping[other]
            if anchor < 0 or host_degree(host, vertex) < host_degree(host, anchor):
                anchor = vertex
    next_label = host.label_starts[query.pattern[query_vertex, query_vertex] + 1]
    row_end = host.indptr[anchor + 1]
    start = _bisect_left(host.indices, host.indptr[anchor], row_end, lowest)
    return start, _bisect_left(host.indices, start, row_end, next_label)


@inlined
def _choose_next(
    host: Host, query: Query, state: MatchState, partial: _Partial, is_greedy: bool
) -> int:
    """Pick the query vertex for this depth, and give the place of its first choice in `indices`.

    It is the one with the fewest choices, so that a dead end shows at once. A greedy search takes
    the one of highest degree.
    """
    placed = partial.placed
    is_last = partial.depth == len(query.pattern) - 1
    # A bar of 2 ends the count at the first choice, which is all that a greedy search needs.
    fewest = 2 if is_greedy else _MANY_CHOICES
    chosen = _DEAD_END
    for query_vertex in query.by_degree:
        if has_bit(placed, query_vertex) or not query.neighbours[query_vertex] & placed:
            continue
        lowest, n_twins = _twin_constraint(host, query, state, placed, query_vertex)
        if n_twins == 0:
            continue
        start, end = _choice_range(host, query, state, placed, query_vertex, lowest)
        # Each later twin uses up a choice. Beyond those, count only while `fewest` can be beaten.
        reserved = n_twins - 1
        limit = _LAST_CHOICES_CONFIRMED if is_last else reserved + max(fewest - 1, 1)
        count, first = _count_choices(host, query, state, partial, query_vertex, start, end, limit)
        n_choices = count - reserved
        if n_choices <= 0:
            return _DEAD_END
        if chosen == _DEAD_END or n_choices < fewest:
            fewest = n_choices
            chosen = first
            state.order[partial.depth] = query_vertex
            state.end[partial.depth] = end
            if is_greedy:
                break
    return chosen


@inlined
def _choose_again(host: Host, query: Query, state: MatchState, partial: _Partial) -> int:
    """After backtracking, the place in `indices` of the next choice for the same query vertex."""
    query_vertex = state.order[partial.depth]
    start = state.cursor[partial.depth]
    end = state.end[partial.depth]
    count, first = _count_choices(host, query, state, partial, query_vertex, start, end, 1)
    return first if count else _DEAD_END


# It allocates nothing, and counting references to its arguments would cost as much as a search.
@njit(cache=True, nogil=True, _nrt=False)
def embed(
    host: Host, query: Query, state: MatchState, pinned: int, vertex: int, max_steps: int
) -> int:
    """Seek an embedding that maps `pinned` to `vertex`. If `FOUND`, it is in `state.mapping`."""
    size = len(query.pattern)
    state.order[0] = pinned
    state.mapping[pinned] = vertex
    _toggle_marks(host, query, state, pinned)
    placed = 1 << pinned
    depth = 1
    steps_left = max_steps
    has_backtracked = False
    while 0 < depth < size:
        partial = _Partial(depth, placed, _looked_up(host, state, depth))
        if has_backtracked:
            edge = _choose_again(host, query, state, partial)
        else:
            edge = _choose_next(host, query, state, partial, max_steps == GREEDY_STEPS)
        steps_left -= 1
        if steps_left < 0 or (steps_left & _POLL_MASK == 0 and host.stop[0]):
            break
        has_backtracked = edge == _DEAD_END
        if has_backtracked:
            depth -= 1
            placed ^= 1 << state.order[depth]
            _toggle_marks(host, query, state, state.order[depth])
        else:
            query_vertex = state.order[depth]
            state.mapping[query_vertex] = host.indices[edge]
            state.cursor[depth] = edge + 1
            placed |= 1 << query_vertex
            depth += 1
            if depth < size:
                _toggle_marks(host, query, state, query_vertex)
    # The vertex that completes an embedding is never marked, unless it is the pinned one.
    n_marked = min(depth, max(size - 1, 1))
    for query_vertex in state.order[:n_marked]:
        _toggle_marks(host, query, state, query_vertex)
    if depth == size:
        return FOUND
    return NOT_FOUND if depth == 0 else UNDECIDED

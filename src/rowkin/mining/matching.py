"""The image of each orbit of a pattern, by one question for each vertex: is there an embedding?

Embeddings are never listed. Each one found confirms all its vertices, and each failure rules a
vertex out of later searches. A point is a position in the sample, and an image has one bit for each
point, in the order of `np.packbits`.
"""

from collections.abc import Sequence

import numpy as np
from numba import njit

from rowkin.mining.candidates import Candidate
from rowkin.mining.embedding import FOUND, GREEDY_STEPS, NOT_FOUND, MatchState, embed, new_state
from rowkin.mining.query import Host, Query, has_bit, host_degree, query_of
from rowkin.records import Array
from rowkin.runtime.inlining import inlined
from rowkin.runtime.parallel import blocks, parallel_map

# Each round allows so many times more steps, so that the rounds before it cost little beside it.
_STEPS_GROWTH = 16
# Growing once more still fits in 64 bits.
_MAX_STEPS = 1 << 58
# Candidates differ widely in cost, so many tasks keep the workers even and the progress moving.
_N_TASKS = 100


class StoppedError(Exception):
    """The search cannot go on. The message says why, and what to do."""


def match_candidates(
    host: Host, candidates: Sequence[Candidate], min_count: int, *, jobs: int | None, stage: str
) -> list[Candidate]:
    """Find the images, and return the candidates whose every image has `min_count` points."""

    def match(batch: Sequence[Candidate]) -> list[Candidate]:
        # Each search leaves the marks clear, so one array serves the whole batch.
        marks = np.zeros(len(host.sample_index), np.uint16)
        frequent = []
        for each in batch:
            each.example = np.full(each.size, -1)
            if find_images(
                host, each.form, each.orbits, each.images, min_count, marks, each.example
            ):
                frequent.append(each)
        return frequent

    def poll() -> None:
        # Workers on a cluster hold a copy of the flag, so they cannot see it change.
        if host.stop[0]:
            raise StoppedError

    batch_size = len(candidates) // _N_TASKS + 1
    batches = [candidates[block] for block in blocks(len(candidates), batch_size)]
    results = parallel_map(match, batches, jobs=jobs, stage=stage, spread=True, poll=poll)
    return [candidate for frequent in results for candidate in frequent]


@njit(cache=True, nogil=True)
def find_images(
    host: Host,
    pattern: Array,
    orbits: Array,
    images: Array,
    min_count: int,
    marks: Array,
    example: Array,
) -> bool:
    """Cut `images`, supersets for each orbit's representative, down to the true images.

    False as soon as an image must fall under `min_count`. Hard questions are put off to a later
    round: an embedding found meanwhile may answer them, or the pattern may fail without them.
    """
    size = len(pattern)
    query = query_of(host, pattern, orbits)
    state = new_state(size, len(host.sample), marks)
    n_possible = np.zeros(size, np.int64)
    for first in range(size):
        if orbits[first] == first:
            n_possible[first] = _unpack_image(host, query, state, first, images[first])

    max_steps = GREEDY_STEPS
    is_undecided = True
    while is_undecided:
        is_undecided = False
        # The orbit with the fewest points is the likeliest to fail, so it goes first.
        for vertex in np.argsort(n_possible, kind="mergesort"):
            if orbits[vertex] != vertex:
                continue
            slack = n_possible[vertex] - min_count
            n_ruled_out, n_undecided = _test_orbit(
                host, query, state, vertex, slack, max_steps, example
            )
            if n_ruled_out > slack or host.stop[0]:
                return False
            n_possible[vertex] -= n_ruled_out
            is_undecided |= n_undecided > 0
        max_steps = min(_STEPS_GROWTH * max_steps, _MAX_STEPS)
    _pack_images(orbits, state.confirmed, images)
    return True


@inlined
def _unpack_image(
    host: Host, query: Query, state: MatchState, query_vertex: int, image: Array
) -> int:
    """Make possible each point of a superset that has neighbours enough, and count them."""
    count = 0
    for point in range(len(host.sample)):
        is_member = has_bit(image[point >> 3], 7 - (point & 7))
        if is_member and host_degree(host, host.sample[point]) >= query.degree[query_vertex]:
            state.possible[point] |= query.orbit[query_vertex]
            count += 1
    return count


@inlined
def _pack_images(orbits: Array, confirmed: Array, images: Array) -> None:
    images[:] = 0
    for vertex in range(len(orbits)):
        if orbits[vertex] == vertex:
            for point in range(len(confirmed)):
                is_member = (confirmed[point] >> vertex) & 1
                images[vertex, point >> 3] |= is_member << (7 - (point & 7))


@inlined
def _test_orbit(
    host: Host,
    query: Query,
    state: MatchState,
    query_vertex: int,
    slack: int,
    max_steps: int,
    example: Array,
) -> tuple[int, int]:
    """Ask of each open point, and count those ruled out and those left undecided.

    It gives up once more than `slack` are ruled out.
    """
    n_ruled_out = 0
    n_undecided = 0
    for point in range(len(host.sample)):
        if n_ruled_out > slack or host.stop[0]:
            break
        unanswered = state.possible[point] & ~state.confirmed[point]
        if not has_bit(unanswered, query_vertex):
            continue
        answer = embed(host, query, state, query_vertex, host.sample[point], max_steps)
        if answer == FOUND:
            _confirm_embedding(host, query, state, example)
        elif answer == NOT_FOUND:
            state.possible[point] &= ~query.orbit[query_vertex]
            n_ruled_out += 1
        else:
            n_undecided += 1
    return n_ruled_out, n_undecided


@inlined
def _confirm_embedding(host: Host, query: Query, state: MatchState, example: Array) -> None:
    for query_vertex in range(len(query.pattern)):
        vertex = state.mapping[query_vertex]
        example[query_vertex] = vertex
        point = host.sample_index[vertex]
        if point >= 0:
            state.confirmed[point] |= query.orbit[query_vertex]

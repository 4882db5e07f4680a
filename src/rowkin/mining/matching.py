"""The image of each orbit of a pattern, by one question for each vertex: is there an embedding?

Embeddings are never listed. Each one found confirms all its vertices, and each failure rules a
vertex out of later searches. A point is a position in the sample, and an image has one bit for each
point, in the order of `np.packbits`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from rowkin.data.networks.labelled import LabelledGraph
from rowkin.mining.candidates import Candidate, by_key
from rowkin.mining.embedding import Attempt, ask_open_vertices
from rowkin.mining.marks import MatchState, close_image, new_state, open_image
from rowkin.mining.query import BOTH_WAYS, Host, Query, host_of, query_of
from rowkin.records import Array
from rowkin.runtime.parallel import blocks, parallel_map

# Enough for all but a few questions in a hundred. From 24 to 64 the time is much the same.
_PLANNED_STEPS = 32
# Above this degree, marking every neighbour costs more than looking up the few edges needed. A
# planned search is short, and so needs fewer.
_HUB_DEGREE = 1_000
_PLANNED_HUB_DEGREE = 100
# Each round allows so many times more steps, so that the rounds before it cost little beside it.
_STEPS_GROWTH = 16
# Growing once more still fits in 64 bits.
_MAX_STEPS = 1 << 58
# Candidates differ widely in cost, so many tasks keep the workers even and the progress moving.
_N_TASKS = 100
_NO_PLAN = np.zeros(0, np.int64)


class StoppedError(Exception):
    """The search cannot go on. The message says why, and what to do."""


@dataclass(frozen=True, kw_only=True)
class Matcher:
    """Finds images in one graph and one sample. It is all that a worker on a cluster needs."""

    host: Host
    label_starts: Array
    sampled_starts: list[int]
    is_induced: bool
    jobs: int | None

    @classmethod
    def of(
        cls,
        labelled: LabelledGraph,
        sample: Array,
        *,
        is_induced: bool,
        stop: Array,
        jobs: int | None,
    ) -> Matcher:
        host = host_of(labelled, sample, stop)
        return cls(
            host=host,
            label_starts=labelled.starts,
            sampled_starts=np.searchsorted(host.sampled, labelled.starts).tolist(),
            is_induced=is_induced,
            jobs=jobs,
        )

    def frequent(
        self, candidates: Sequence[Candidate], min_count: int, *, stage: str | None
    ) -> list[Candidate]:
        """Match candidates of one size, and return those that reach `min_count`."""
        if self.is_induced:
            return self._match_all(candidates, min_count, stage)
        # The sparser patterns go first, since they bound those with more edges.
        survivors: dict[bytes, Candidate] = {}
        for _, group in groupby(sorted(candidates, key=_count_edges), _count_edges):
            bounded = [candidate for candidate in group if candidate.bound_by_siblings(survivors)]
            survivors |= by_key(self._match_all(bounded, min_count, stage))
        return list(survivors.values())

    def _match_all(
        self, candidates: Sequence[Candidate], min_count: int, stage: str | None
    ) -> list[Candidate]:
        # Each search leaves the marks clear, so a thread takes those that another has put back.
        spare_marks: list[Array] = []

        def match(batch: Sequence[Candidate]) -> list[Candidate]:
            try:
                marks = spare_marks.pop()
            except IndexError:
                marks = np.zeros(self.label_starts[-1], np.int64)
            frequent = [each for each in batch if self._find_images(each, min_count, marks)]
            spare_marks.append(marks)
            return frequent

        def poll() -> None:
            # Workers on a cluster hold a copy of the flag, so they cannot see it change.
            if self.host.stop[0]:
                raise StoppedError

        batch_size = len(candidates) // _N_TASKS + 1
        batches = [candidates[block] for block in blocks(len(candidates), batch_size)]
        results = parallel_map(match, batches, jobs=self.jobs, stage=stage, spread=True, poll=poll)
        poll()
        return [candidate for frequent in results for candidate in frequent]

    def _find_images(self, candidate: Candidate, min_count: int, marks: Array) -> bool:
        """Cut the images down from supersets to the true ones. False if one falls too low."""
        slack = dict(zip(candidate.representatives, candidate.image_sizes - min_count, strict=True))
        if min(slack.values()) < 0 or self.host.stop[0]:
            return False
        query = query_of(
            candidate.form,
            candidate.orbits,
            self.label_starts,
            is_directed=candidate.is_directed,
            is_induced=self.is_induced,
        )
        state = new_state(candidate.size, marks)
        labels = candidate.form.diagonal().tolist()
        spans = {each: self.sampled_starts[labels[each] : labels[each] + 2] for each in slack}
        for vertex, span in spans.items():
            open_image(self.host, query, marks, vertex, candidate.images[vertex], *span)
        is_frequent = self._answer_all(query, state, spans, slack)
        for vertex, span in spans.items():
            close_image(self.host, query, marks, vertex, candidate.images[vertex], *span)
        candidate.example = state.example
        return is_frequent

    def _answer_all(
        self, query: Query, state: MatchState, spans: dict[int, list[int]], slack: dict[int, int]
    ) -> bool:
        """False as soon as an orbit loses more points than its `slack`.

        Hard questions are put off to a later round: an embedding found meanwhile may answer them,
        or the pattern may fail without them.
        """
        undecided = set(slack)
        max_steps = _PLANNED_STEPS
        while undecided:
            # The orbit with the fewest points is the likeliest to fail, so it goes first.
            for vertex in sorted(undecided, key=lambda each: (slack[each], each)):
                if max_steps == _PLANNED_STEPS:
                    attempt = _planned_attempt(query, state, vertex)
                else:
                    attempt = Attempt(vertex, _NO_PLAN, query.checked, max_steps, _HUB_DEGREE)
                n_ruled_out, n_undecided = ask_open_vertices(
                    self.host, query, state, attempt, *spans[vertex], slack[vertex]
                )
                slack[vertex] -= n_ruled_out
                if slack[vertex] < 0 or self.host.stop[0]:
                    return False
                if not n_undecided:
                    undecided.remove(vertex)
            max_steps = min(_STEPS_GROWTH * max_steps, _MAX_STEPS)
        return True


def _planned_attempt(query: Query, state: MatchState, pinned: int) -> Attempt:
    """Write an order to the state: next is always the vertex with most arcs to the placed ones."""
    arcs = query.arcs.tolist()
    constraints = query.constraints.tolist()
    waiting = [vertex for vertex in query.by_rank.tolist() if vertex != pinned]
    order, anchors = [pinned], [0]
    placed = BOTH_WAYS << pinned
    worth_marking = 0
    while waiting:
        n_arcs = [(arcs[vertex] & placed).bit_count() for vertex in waiting]
        vertex = waiting.pop(n_arcs.index(max(n_arcs)))
        # The earlier vertices stay in place the longer, so it is their arcs that are marked.
        for latest in reversed(order):
            if with_latest := arcs[vertex] & BOTH_WAYS << latest:
                break
        anchor = with_latest.bit_length() - 1
        worth_marking |= constraints[vertex] & placed & ~(1 << anchor)
        placed |= BOTH_WAYS << vertex
        order.append(vertex)
        anchors.append(anchor)
    state.order[:] = order
    return Attempt(pinned, np.array(anchors), worth_marking, _PLANNED_STEPS, _PLANNED_HUB_DEGREE)


def _count_edges(candidate: Candidate) -> int:
    return len(candidate.edges)

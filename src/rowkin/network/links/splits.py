"""Ways to hide edges from a graph: at random, or all that come after a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from rowkin.data.networks.adjacency import is_among, pair_ends
from rowkin.data.networks.graphs import Graph, Log
from rowkin.errors import DataError
from rowkin.network.links.pairs import sample_pairs
from rowkin.records import Array
from rowkin.runtime.seeding import generator
from rowkin.spelling import option

# A tenth is the usual share in the literature, and leaves a graph that looks like the whole one.
N_FOLDS = 10
HIDDEN_SHARE = 1 / N_FOLDS
# Coarse times may allow no cut near that share. It must still leave edges to test and to learn.
_FEWEST_HIDDEN = 5
_MOST_HIDDEN_SHARE = 0.7
# Each fold costs a pass over the graph, so only as many are used as yield this many edges.
ENOUGH_EDGES = 30_000
# Training periods overlap by half, so that ten of them all lie in the later half of the log.
_STEP_SHARE = HIDDEN_SHARE / 2
# Fewer repeats than this are strays in a list of links that are each made once.
_LEAST_REPEAT_SHARE = 0.02

# Keys of `generator`, which keep the random streams of one seed apart.
_FOLDS_STREAM = 1
_HIDING_STREAM = 3


@dataclass(frozen=True, kw_only=True)
class Split:
    """A graph as a model sees it, and the links or events that were hidden from it.

    If links recur, a pair that is linked in `seen` can be linked again.
    """

    seen: Graph
    first: Array
    second: Array
    signs: Array | None
    do_links_recur: bool

    def __len__(self) -> int:
        return len(self.first)

    def take(self, rows: Array) -> Split:
        signs = None if self.signs is None else self.signs[rows]
        return replace(self, first=self.first[rows], second=self.second[rows], signs=signs)

    def sample(self, most: int, random: np.random.Generator) -> Split:
        return self.take(random.permutation(len(self))[:most])

    @cached_property
    def keys(self) -> Array:
        """Those of the distinct hidden links, rising."""
        return np.unique(self.seen.keys_of(self.first, self.second))

    @cached_property
    def fair(self) -> Split:
        """Only the hidden links that hiding does not give away."""
        return self.take(self._could_be_asked(self.first, self.second))

    @property
    def owners(self) -> Array:
        """For each distinct hidden link, the nodes whose lists should hold it."""
        first, second = pair_ends(self.keys)
        return first if self.seen.is_directed else np.append(first, second)

    def is_hidden(self, first: Array, second: Array) -> Array:
        return is_among(self.seen.keys_of(first, second), self.keys)

    def is_negative(self, first: Array, second: Array) -> Array:
        """Whether each pair could have been one of the `fair` links, and is not."""
        return self._could_be_asked(first, second) & ~self.is_hidden(first, second)

    def draw_negatives(
        self,
        n_pairs: int,
        random: np.random.Generator,
        *,
        by_degree: bool = False,
        excluded: Array | None = None,
    ) -> Array:
        """The keys of up to `n_pairs` distinct negatives, none of them `excluded`."""
        seen = self.seen
        barred = np.zeros(0, np.int64) if excluded is None else np.sort(excluded)

        def is_allowed(first: Array, second: Array) -> Array:
            return self.is_negative(first, second) & ~is_among(seen.keys_of(first, second), barred)

        mass = seen.degree if by_degree else seen.degree > 0
        return sample_pairs(seen, n_pairs, random, mass=mass, is_allowed=is_allowed)

    @property
    def n_possible_pairs(self) -> int:
        """How many pairs the nodes that have an edge could form."""
        seen = self.seen
        is_known = seen.degree > 0
        n_known = int(is_known.sum())
        if seen.side is None:
            n_pairs = n_known * (n_known - 1) // 2
        else:
            n_second = int(seen.side[is_known].sum())
            n_pairs = n_second * (n_known - n_second)
        return 2 * n_pairs if seen.is_directed else n_pairs

    def _could_be_asked(self, first: Array, second: Array) -> Array:
        # An edge list names only nodes that have an edge. So one that is left with none must own a
        # hidden edge, and a model would learn that in place of the network.
        degree = self.seen.degree
        is_open = (degree[first] > 0) & (degree[second] > 0) & (first != second)
        return is_open if self.do_links_recur else is_open & ~self.seen.has_links(first, second)


def do_links_recur(graph: Graph) -> bool:
    """Whether the graph has a log in which linked pairs meet again at later times."""
    log = graph.log
    if log is None:
        return False
    keys = graph.keys_of(log.source, log.target)
    _, earliest, link = np.unique(keys, return_index=True, return_inverse=True)
    return bool(np.mean(log.times > log.times[earliest][link]) >= _LEAST_REPEAT_SHARE)


def holdout_split(graph: Graph, seed: int, *, do_links_recur: bool) -> Split:
    """Hide about a tenth: the latest events of a log, or else links at random."""
    if graph.log is None:
        order = generator(seed, _HIDING_STREAM).permutation(graph.n_links)
        return _without_links(graph, order < HIDDEN_SHARE * graph.n_links)
    n_events = len(graph.log)
    start, _ = next(_periods(graph.log), (n_events, n_events))
    if n_events - start >= _FEWEST_HIDDEN:
        return _without_events(graph, slice(start), slice(start, None), do_links_recur)
    raise DataError(
        f"The times do not part the edges into earlier and later ones. Give {option('time')} a "
        "finer column, or leave it out."
    )


def training_splits(graph: Graph, seed: int, *, do_links_recur: bool) -> list[Callable[[], Split]]:
    """Each makes its split when called, since a large graph has no room for all at once.

    A log is cut at several times, and each past is asked about the period that follows it.
    """
    n_rows = graph.n_links if graph.log is None else len(graph.log)
    n_used = int(np.clip(np.ceil(ENOUGH_EDGES * N_FOLDS / n_rows), 1, N_FOLDS))
    if graph.log is not None and can_train_forward(graph):
        return [
            partial(_without_events, graph, slice(start), slice(start, stop), do_links_recur)
            for start, stop in list(_periods(graph.log))[:n_used]
        ]
    fold_of_row = generator(seed, _FOLDS_STREAM).permutation(n_rows) % N_FOLDS
    masks = [fold_of_row == fold for fold in range(n_used)]
    if graph.log is None:
        return [partial(_without_links, graph, mask) for mask in masks]
    return [partial(_without_events, graph, ~mask, mask, do_links_recur) for mask in masks]


def can_train_forward(graph: Graph) -> bool:
    return graph.log is not None and any(_periods(graph.log))


def _periods(log: Log) -> Iterator[tuple[int, int]]:
    """The first and the end row of periods of about a tenth of the events, from the latest back."""
    n_events = len(log)
    # Events of one time stay together.
    cuts = np.flatnonzero(np.diff(log.times)) + 1
    cuts = cuts[cuts >= (1 - _MOST_HIDDEN_SHARE) * n_events]
    if not len(cuts):
        return
    wanted = (1 - HIDDEN_SHARE - _STEP_SHARE * np.arange(N_FOLDS)) * n_events
    for start in dict.fromkeys(_nearest(cuts, row) for row in wanted):
        ends = np.append(cuts[cuts > start], n_events)
        yield start, _nearest(ends, start + HIDDEN_SHARE * n_events)


def _nearest(rows: Array, wanted: float) -> int:
    return int(rows[np.argmin(np.abs(rows - wanted))])


def _without_links(graph: Graph, is_hidden: Array) -> Split:
    first, second, entries = (column[is_hidden] for column in graph.links())
    return Split(
        seen=graph.link_subgraph(~is_hidden),
        first=first,
        second=second,
        signs=graph.out_links.data.take(entries).signs,
        do_links_recur=False,
    )


def _without_events(
    graph: Graph, seen: Array | slice, hidden: Array | slice, do_links_recur: bool
) -> Split:
    assert graph.log is not None
    later = graph.log.take(hidden)
    return Split(
        seen=graph.of_log(graph.log.take(seen)),
        first=later.source,
        second=later.target,
        signs=later.signs,
        do_links_recur=do_links_recur,
    )

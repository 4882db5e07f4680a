"""What a log of events says about who will interact next.

Age is counted in events, not in hours, so that a quiet month and a busy day look alike. Its unit is
the `horizon`: the number of events that a model looks ahead.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rowkin.data.networks.adjacency import EdgeData
from rowkin.data.networks.graphs import Graph, Log
from rowkin.network.links.columns import LOCAL_OFFSET, link_numbers
from rowkin.records import Array

# From a burst that is still going on to the plain count, in horizons.
_HALF_LIVES = (1 / 64, 1 / 16, 1 / 4, 1, np.inf)
_RECENCY_RULE = _HALF_LIVES.index(1 / 4)
# An event of this age weighs half in a walk.
_WALK_HALF_WEIGHT_AGE = 1 / 4
# The age of what never happened: beyond that of the first event, which is ten horizons.
_NEVER = 100.0


@dataclass(frozen=True)
class History:
    """The events of a graph that has a log, as seen from its end."""

    graph: Graph
    horizon: float

    def of_pair(self, source: Array, target: Array) -> Iterator[Array]:
        """How much and how lately the two met, and what share of each end's events that was."""
        own = self._of_links(source, target)
        yield from np.log(own + LOCAL_OFFSET).T
        if self.graph.is_directed:
            yield from np.log(self._of_links(target, source) + LOCAL_OFFSET).T
        sent, received = self._of_nodes
        counts = slice(_RECENCY_RULE, len(_HALF_LIVES))
        for totals in (sent[source], received[target]):
            yield from (own[:, counts] / (totals[:, counts] + LOCAL_OFFSET)).T

    def of_ends(self, source: Array, target: Array) -> Iterator[Array]:
        """How much and how lately each end met anyone."""
        sent, received = self._of_nodes
        summaries = [sent[source], received[target]]
        if self.graph.is_directed:
            summaries += [received[source], sent[target]]
        for summary in summaries:
            yield from np.log(summary + LOCAL_OFFSET).T

    def rules(self, source: Array, target: Array) -> dict[str, Array]:
        """The baselines: the pair's events, faded by age, and their plain count."""
        own = self._of_links(source, target)
        return {"recency": own[:, _RECENCY_RULE], "frequency": own[:, len(_HALF_LIVES) - 1]}

    def faded_graph(self) -> Graph:
        """With edges that weigh less as their events age, so that walks follow the live ones."""
        log = self._log
        weights = 1 / (1 + self._ages / _WALK_HALF_WEIGHT_AGE)
        if log.weights is not None:
            weights *= log.weights
        data = EdgeData(weights=weights, signs=log.signs)
        return replace(self.graph, repeats="sum").with_links(log.source, log.target, data)

    @property
    def _log(self) -> Log:
        assert self.graph.log is not None
        return self.graph.log

    @cached_property
    def _ages(self) -> Array:
        """Events of one time share the age of their middle one."""
        times = self._log.times
        middle = (np.searchsorted(times, times) + np.searchsorted(times, times, "right")) / 2
        return (len(times) - middle) / self.horizon

    def _of_links(self, source: Array, target: Array) -> Array:
        return self._link_summaries[link_numbers(self.graph, source, target)]

    @cached_property
    def _link_summaries(self) -> Array:
        """The last row has no events, and serves the pairs that are not linked."""
        links = link_numbers(self.graph, self._log.source, self._log.target)
        return _summaries(links, self._ages, self.graph.n_links + 1)

    @cached_property
    def _of_nodes(self) -> tuple[Array, Array]:
        """What each node sent, and what it received. Without direction they are the same."""
        log = self._log
        n_nodes = len(self.graph)
        if self.graph.is_directed:
            sent = _summaries(log.source, self._ages, n_nodes)
            return sent, _summaries(log.target, self._ages, n_nodes)
        both = _summaries(np.append(log.source, log.target), np.tile(self._ages, 2), n_nodes)
        return both, both


def _summaries(owners: Array, ages: Array, n_owners: int) -> Array:
    """A row for each owner of events: their faded counts, the least age and the greatest."""
    summaries = np.empty((n_owners, len(_HALF_LIVES) + 2), np.float32)
    for column, half_life in enumerate(_HALF_LIVES):
        summaries[:, column] = np.bincount(owners, np.exp2(-ages / half_life), n_owners)
    latest = np.full(n_owners, _NEVER)
    np.minimum.at(latest, owners, ages)
    earliest = np.zeros(n_owners)
    np.maximum.at(earliest, owners, ages)
    summaries[:, -2] = latest
    summaries[:, -1] = earliest
    return summaries

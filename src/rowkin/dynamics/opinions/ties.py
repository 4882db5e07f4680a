"""The network that meetings are limited to: which pairs could have met."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rowkin.data.events import pad_by_step
from rowkin.data.networks.adjacency import arc_keys, is_among
from rowkin.data.networks.direction import require_direction
from rowkin.data.networks.edges import edges_graph
from rowkin.data.networks.graphs import Graph
from rowkin.errors import DataError
from rowkin.findings import Finding, counted
from rowkin.options.network import Edges
from rowkin.records import Array
from rowkin.runtime.seeding import generator
from rowkin.spelling import option

# Meetings are compared with so many ties each, as cases are with controls. More add little.
_TIES_PER_MEETING = 5
_ALWAYS_AFFORDABLE_TIES = 1_000
# With more meetings off the network than on it, it is the wrong network.
_MAX_STRAY_SHARE = 0.5


class Ties(NamedTuple):
    """Who may influence whom. An undirected edge is listed both ways."""

    source: Array
    target: Array
    is_directed: bool

    def include(self, source: Array, target: Array) -> Array:
        return is_among(arc_keys(source, target), np.sort(arc_keys(self.source, self.target)))

    def observed(
        self, source_activity: Array, target_activity: Array, n_meetings: int, n_steps: int
    ) -> dict[str, Array]:
        """The ties at each step: all of them, or in a large network a fresh sample."""
        n_ties = len(self.source)
        affordable = max(_TIES_PER_MEETING * n_meetings // n_steps, _ALWAYS_AFFORDABLE_TIES)
        size = min(n_ties, affordable)
        # The sample is a part of the likelihood, which every restart and rival must share.
        random = generator(0)
        chosen = np.concatenate(
            [np.sort(random.choice(n_ties, size, replace=False)) for _ in range(n_steps)]
        )
        source, target = self.source[chosen], self.target[chosen]
        weight = source_activity[source] * target_activity[target]
        columns = {"tie_source": source, "tie_target": target, "tie_weight": weight}
        return pad_by_step(np.arange(n_steps).repeat(size), n_steps, columns)


def read_network(edges: Any, directed: bool | None) -> Graph | None:
    graph = edges_graph(Edges(edges=edges, directed=directed))
    if graph:
        require_direction(graph)
    return graph


def ties_among(graph: Graph, actors: pd.Index) -> Ties:
    """Nothing is known of a node that is no actor, so its ties are left out."""
    nodes = graph.locate(actors)
    actor_of = np.full(len(graph), -1, np.int32)
    actor_of[nodes[nodes >= 0]] = np.flatnonzero(nodes >= 0)
    links = graph.out_links
    source, target = actor_of[links.owners], actor_of[links.indices]
    is_known = (source >= 0) & (target >= 0)
    return Ties(source[is_known], target[is_known], graph.is_directed)


def stray_findings(ties: Ties, meetings: pd.DataFrame, rows: pd.Index) -> tuple[Finding, ...]:
    """On the meetings that follow no tie. `rows` has each one's number in the user's table."""
    source, target = meetings["source"].to_numpy(), meetings["target"].to_numpy()
    is_meeting = meetings["count"].to_numpy() > 0
    is_stray = is_meeting & ~ties.include(source, target)
    if not is_stray.any():
        return ()
    strays = f"The log has {counted(int(is_stray.sum()), 'meeting')} off the network"
    limit = _MAX_STRAY_SHARE * is_meeting.sum()
    if is_stray.sum() <= limit:
        message = f"{strays}. They move opinions, but are left out of the likelihood."
        return (Finding("off_network", message, "medium", rows=tuple(rows[is_stray])),)
    remedy = "Check that the two use the same ids."
    if ties.include(target, source)[is_stray].mean() > _MAX_STRAY_SHARE:
        remedy = (
            "Most run against an edge, whose first node must be the one who influences. Swap the "
            f"network's columns, or see {option('influenced')} and {option('directed', False)}."
        )
    raise DataError(f"{strays}, of {is_meeting.sum():,}. {remedy}")

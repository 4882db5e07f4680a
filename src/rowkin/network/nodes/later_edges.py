"""Join the edges that come with later rows to the graph that a model kept."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from rowkin.data.networks.graphs import Graph
from rowkin.errors import DataError
from rowkin.findings import Finding, counted
from rowkin.records import Array

# Two networks that merely number their nodes alike share almost no edge, and one that has grown
# keeps almost all. Half lies far from both.
_LEAST_SHARE_OF_EDGES_KEPT = 0.5


class Joined(NamedTuple):
    """A graph that starts with the kept nodes, and whether their labels hold for the later ones."""

    graph: Graph
    is_same_network: bool
    findings: list[Finding]


def joined(kept: Graph, later: Graph) -> Joined:
    """Later edges are those of newcomers, or the same network as it is now, or another network.

    In another network the same id means someone else. The kept graph then stays beside it, for the
    regressions and the collective model to learn from.
    """
    if (later.weights is None) != (kept.weights is None):
        raise DataError("Give the edges a weight if, and only if, the model was fitted with one.")
    findings = list(later.findings)
    extended_ids = kept.with_nodes(pd.Series(later.ids)).ids
    renumbered = extended_ids.get_indexer(later.ids)
    if _are_edges_of_newcomers(kept, later):
        message = (
            f"Added {counted(later.n_links, 'edge')} of new nodes to the {kept.n_links:,} that the "
            "model holds."
        )
        graph = _graph_of(extended_ids, [(kept, np.arange(len(kept))), (later, renumbered)])
        return Joined(graph, True, [*findings, Finding("added_edges", message)])
    if _has_grown_into(kept, later):
        return Joined(_graph_of(extended_ids, [(later, renumbered)]), True, findings)

    # Ids are stripped as they are read, so none can match one that starts with a space.
    ids = (" " + kept.ids).append(later.ids)
    numbers = np.arange(len(ids))
    graph = _graph_of(ids, [(kept, numbers[: len(kept)]), (later, numbers[len(kept) :])])
    message = (
        "These edges are of another network, so no label or position carries over. Expect a lower "
        "score than fit reported. If it is the same network, give either all its edges or only "
        "those of new nodes."
    )
    return Joined(graph, False, [*findings, Finding("new_network", message, "medium")])


def _are_edges_of_newcomers(kept: Graph, later: Graph) -> bool:
    """Whether each has an end that had no edge before, and some lead into the kept network."""
    # An unknown id is located at -1, and so reads the last entry.
    had_edges = np.append(kept.degree > 0, False)[kept.locate(later.ids)]
    first, second, _ = later.edges()
    return bool(had_edges.any() and not (had_edges[first] & had_edges[second]).any())


def _has_grown_into(kept: Graph, later: Graph) -> bool:
    first, second, _ = kept.edges()
    ends = later.locate(kept.ids)[np.array([first, second])]
    has_both_ends = (ends >= 0).all(axis=0)
    n_kept = later.has_edges(*ends[:, has_both_ends]).sum()
    n_possible = min(has_both_ends.sum(), later.n_edges)
    return bool(n_kept >= _LEAST_SHARE_OF_EDGES_KEPT * max(n_possible, 1))


def _graph_of(ids: pd.Index, parts: list[tuple[Graph, Array]]) -> Graph:
    """All the links of some graphs, each given with the new number of each of its nodes."""
    sources, targets, weights = [], [], []
    for graph, numbers in parts:
        source, target, entries = graph.links()
        sources.append(numbers[source])
        targets.append(numbers[target])
        if graph.out_links.weights is not None:
            weights.append(graph.out_links.weights[entries])
    return Graph.of_pairs(
        ids,
        np.concatenate(sources),
        np.concatenate(targets),
        np.concatenate(weights) if weights else None,
        directed=parts[0][0].is_directed,
        repeats=parts[0][0].repeats,
    )

"""Whether edges have a direction: as the user says, as their source states, or as they look."""

from dataclasses import replace

import numpy as np

from rowkin.data.networks.graphs import Graph
from rowkin.errors import DataError
from rowkin.findings import Finding, counted
from rowkin.spelling import option


def is_mirrored(graph: Graph) -> bool:
    """Whether every arc has a twin the other way, with the same weight, time and sign."""
    if graph.n_links != 2 * graph.n_edges:
        return False
    return all(
        forward is None or backward is None or np.allclose(forward, backward, rtol=1e-12, atol=0)
        for forward, backward in zip(graph.out_links.data, graph.in_links.data, strict=True)
    )


def with_guessed_direction(graph: Graph) -> Graph:
    """Keep the arcs of an edge list that is not mirrored only if some pairs go both ways."""
    if graph.n_links == graph.n_edges:
        message = (
            "No pair is given both ways, so the edges are taken as undirected. If each runs from "
            f"its first node to its second, say {option('directed', True)}."
        )
        return replace(graph.undirected(), findings=(Finding("undirected", message),))
    message = (
        f"{_evidence(graph)}, so the edges are taken as directed. If they are not, say "
        f"{option('directed', False)}."
    )
    return replace(graph, is_direction_guessed=True, findings=(Finding("directed", message),))


def with_direction(graph: Graph, directed: bool | None) -> Graph:
    """A graph that is already read, once the user has said what its edges are."""
    if directed is None or not graph.is_directed:
        return graph
    findings = tuple(each for each in graph.findings if each.kind != "directed")
    graph = replace(graph, is_direction_guessed=False, findings=findings)
    return graph if directed else graph.undirected()


def require_direction(graph: Graph) -> None:
    """Ask, where the answer depends on a direction that the source leaves open."""
    if graph.is_direction_guessed:
        raise DataError(
            f"{_evidence(graph)}. Say {option('directed', True)} if an edge runs from its first "
            f"node to its second, or {option('directed', False)} if their order means nothing."
        )


def _evidence(graph: Graph) -> str:
    n_mutual = graph.n_links - graph.n_edges
    if n_mutual == graph.n_edges:
        return "Every pair is given both ways, but not with the same weight, time, sign or label"
    return (
        f"The edge list has {counted(n_mutual, 'pair')} both ways and "
        f"{graph.n_edges - n_mutual:,} one way only"
    )

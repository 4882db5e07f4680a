"""Which nodes are central: exactly where that is affordable, and otherwise within an error."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple, Unpack

import numpy as np
import pandas as pd

from rowkin.data.files import read_table
from rowkin.data.networks.direction import require_direction
from rowkin.data.networks.edges import GraphOptions, graph_of, if_edge_list
from rowkin.data.networks.graphs import Graph
from rowkin.data.networks.nodes import with_attributes
from rowkin.errors import DataError, require
from rowkin.findings import Finding, counted
from rowkin.mining.betweenness import exact_betweenness, sampled_betweenness
from rowkin.mining.centrality_result import Centrality as Centrality
from rowkin.mining.clustering import sampled_clustering
from rowkin.mining.communities import find_communities
from rowkin.mining.eigenvector import eigenvector
from rowkin.mining.harmonic import affordable_sources, harmonic, harmonic_error
from rowkin.network.structure import node_measures
from rowkin.options.mining import DEFAULT_DELTA, Bound, Guarantee, refuse_unused
from rowkin.options.network import EdgeReading, GraphKeywords, take_edge_reading
from rowkin.options.public import public
from rowkin.options.reading import Reading, for_other_files
from rowkin.options.validation import changed
from rowkin.records import Array
from rowkin.runtime.parallel import single_threaded
from rowkin.runtime.progress import announce
from rowkin.spelling import option

# One path in a hundred, which sets the most central nodes apart and keeps the sample small.
_DEFAULT_ERROR = 0.01
# Exact betweenness visits every edge from every node, and this many visits take seconds.
_AFFORDABLE_VISITS = 5e8
# A visit costs about so many times more where edges have lengths.
_COST_OF_LENGTHS = 5
# Counting triangles is far cheaper, so the clustering is exact on all but the largest graphs.
_AFFORDABLE_EDGES = 50_000_000
# Exact values that are this close, relative to the greatest, differ only by the order of a sum.
_TIE_TOLERANCE = 1e-12
# A larger GraphML file takes longer to write than the measures to find, and few programs draw it.
_MOST_GRAPHML_ELEMENTS = 100_000


@public(Reading, EdgeReading, aliases={"edge_weight": "weight", "edge_time": "time"})
def centrality(
    edges: Any,
    *,
    nodes: Any = None,
    id: str | None = None,
    error: float | None = None,
    exact: bool | None = None,
    sampled: bool = False,
    delta: float = DEFAULT_DELTA,
    bound: Bound = "proved",
    weight: str | None = None,
    distance: str | None = None,
    time: str | None = None,
    two_mode: bool | None = None,
    communities: bool = True,
    resolution: float = 1.0,
    graphml: bool | None = None,
    seed: int = 0,
    jobs: int | None = None,
    **reading: Unpack[GraphKeywords],
) -> Centrality:
    """Each node's betweenness, PageRank, harmonic and eigenvector centrality, and community.

    Its degree, clustering and core number come too. Paths follow the edges' direction, and only
    positive edges if they have signs.

    Parameters
    ----------
    edges
        Anything that `read_graph` opens.
    nodes, id
        A table of the nodes, and its column of ids. Those with no edge then count too, and
        network.graphml gets the table's columns.
    error
        Sample the betweenness to within this. By default it is exact if that takes seconds, and
        otherwise within 0.01.
    exact
        True never samples. False is the same as `sampled`.
    sampled
        Always sample, and the clustering too.
    delta
        When sampling, the probability that any value is further off than `error`.
    bound
        When sampling, "proved", or "vc", which rests on an unproved constant.
    weight
        The edges' column of strengths. In a path, an edge's length is 1 / weight. It may be spelled
        `edge_weight`.
    distance
        In place of that, their column of lengths. An edge then weighs 1 / length.
    time
        Their column of times, which is then not taken for one of the ends.
    two_mode
        Whether the two columns hold different kinds of node. By default, if no id is in both,
        or if they have names such as user and item.
    communities
        Whether to find communities and draw the network, which is slow on a large one.
    resolution
        Above 1 the communities are smaller, and below 1 larger.
    graphml
        Whether `rowkin.write` writes network.graphml. By default, up to 100,000 nodes and edges.
    seed
        The seed of the samples and of the communities.
    jobs
        How many cores to use; all by default. It never changes a result.

    Returns
    -------
    Centrality
        Its `table` has a row for each node, and `errors` says how far the values may be off.

    Notes
    -----
    The betweenness of v, among n nodes, is ``sum(paths(s, t, v) / paths(s, t)) / (n (n - 1))`` over
    the ordered pairs s, t of other nodes, where ``paths`` counts the shortest paths, or those
    through v. It is exact by [1]_, or the share of ``(ln(2 n) + ln(1 / delta)) / (2 error^2)``
    random shortest paths that pass through v [2]_. The bound "vc" puts the paths' VC dimension in
    place of ``ln(2 n)``.

    The harmonic centrality of v is ``sum(1 / distance(s, v))`` over the other nodes. Communities
    are those of the Leiden method, without direction.

    References
    ----------
    .. [1] Brandes (2001). A faster algorithm for betweenness centrality. Journal of Mathematical
       Sociology 25(2).
    .. [2] Riondato and Kornaropoulos (2016). Fast approximation of betweenness centrality through
       sampling. Data Mining and Knowledge Discovery 30(2).

    Examples
    --------
    >>> centrality([("a", "b"), ("b", "c")]).table["betweenness"].round(3).tolist()
    [0.333, 0.0, 0.0]
    """
    guarantee = Guarantee(error=error, delta=delta, bound=bound)
    if exact:
        require(not sampled, f"Give {option('exact', True)} or {option('sampled', True)}.")
        refuse_unused(changed(guarantee), f"with {option('exact', True)}")
    require(0 < resolution < np.inf, f"{option('resolution')} must be above zero.")
    require(communities or resolution == 1, f"{option('resolution')} is for communities.")
    require(weight is None or distance is None, f"Give {option('weight')} or {option('distance')}.")
    options = GraphOptions(
        weight=weight if distance is None else distance,
        is_distance=distance is not None,
        time=time,
        two_mode=two_mode,
        **take_edge_reading(reading),
    )
    announce("Reading the graph")
    graph = _read(edges, nodes, id, options, reading)
    with single_threaded():
        positive, findings = _positive_part(graph)
        found = _measure(positive, guarantee, False if sampled else exact, seed, jobs)
        if communities:
            found = _with_communities(found, resolution)
    if graphml is None and len(graph) + graph.n_links > _MOST_GRAPHML_ELEMENTS:
        graphml = False
        message = f"For network.graphml of so large a graph, say {option('graphml', True)}."
        findings.append(Finding("no_graphml", message))
    return replace(
        found,
        by_node=found.by_node.assign(**_counts(positive, graph)),
        graph=graph,
        findings=(*graph.findings, *found.findings, *findings),
        writes_graphml=graphml is not False,
    )


def _read(
    edges: Any, nodes: Any, id: str | None, options: GraphOptions, reading: Mapping[str, Any]
) -> Graph:
    require(nodes is not None or id is None, f"{option('id')} needs {option('nodes')}.")
    # Options that the edges cannot use may still be meant for the table.
    graph = graph_of(edges, options, reading if nodes is None else if_edge_list(edges, reading))
    require_direction(graph)
    if nodes is None:
        return graph
    return with_attributes(graph, read_table(nodes, **for_other_files(reading)), id)


def _measure(
    graph: Graph, guarantee: Guarantee, exact: bool | None, seed: int, jobs: int | None
) -> Centrality:
    plan = _Plan.of(graph, guarantee, exact)
    clustering = None
    if plan.samples_clustering:
        clustering = sampled_clustering(
            graph, error=plan.error, delta=plan.delta, seed=seed, jobs=jobs
        )
    if plan.samples_betweenness:
        betweenness = sampled_betweenness(
            graph, error=plan.error, delta=plan.delta, bound=guarantee.bound, seed=seed, jobs=jobs
        )
    else:
        betweenness = exact_betweenness(graph, jobs=jobs)
    errors = plan.errors(graph)

    table = _ranks(betweenness, errors["betweenness"])
    table.insert(0, "id", graph.ids)
    if graph.side is not None:
        table.insert(1, "kind", graph.kinds_of(slice(None)))
    table = pd.concat([table, node_measures(graph, clustering).reset_index(drop=True)], axis=1)
    table["harmonic"] = harmonic(graph, plan.n_sources, seed=seed, jobs=jobs)
    table["eigenvector"], findings = eigenvector(graph)
    return Centrality(table, errors, guarantee.delta, graph, tuple(findings), seed)


def _with_communities(found: Centrality, resolution: float) -> Centrality:
    announce("Finding communities")
    communities = find_communities(found.graph, resolution=resolution, seed=found.seed)
    return replace(
        found,
        by_node=found.by_node.assign(community=communities.labels),
        modularity=communities.modularity,
        rewired_modularity=communities.rewired_modularity,
    )


class _Plan(NamedTuple):
    """What is sampled, to within `error`, and the probability that each sample fails."""

    samples_betweenness: bool
    samples_clustering: bool
    n_sources: int
    error: float
    delta: float

    @classmethod
    def of(cls, graph: Graph, guarantee: Guarantee, exact: bool | None) -> _Plan:
        if exact is None:
            cost = len(graph) * graph.n_links * (1 if graph.weights is None else _COST_OF_LENGTHS)
            samples_betweenness = guarantee.error is not None or cost > _AFFORDABLE_VISITS
            samples_clustering = graph.n_edges > _AFFORDABLE_EDGES
        else:
            samples_betweenness = samples_clustering = not exact
        # The sample is of pairs of neighbours, which have no direction.
        samples_clustering &= not graph.is_directed
        n_sources = affordable_sources(graph) if samples_betweenness else len(graph)
        # Each sample can fail, so they share the probability of failure.
        n_samples = 1 + samples_clustering + (n_sources < len(graph))
        error = guarantee.error or _DEFAULT_ERROR
        delta = guarantee.delta / n_samples
        return cls(samples_betweenness, samples_clustering, n_sources, error, delta)

    def errors(self, graph: Graph) -> dict[str, float]:
        errors = {
            "betweenness": self.error * self.samples_betweenness,
            "clustering": self.error * self.samples_clustering,
        }
        if self.n_sources < len(graph):
            errors["harmonic"] = harmonic_error(graph, self.n_sources, self.delta)
        return errors


def _positive_part(graph: Graph) -> tuple[Graph, list[Finding]]:
    """To be distrusted by many makes nobody central."""
    signs = graph.out_links.signs
    findings = []
    if signs is not None:
        is_positive = signs[graph.links().entries] > 0
        message = (
            f"The measures follow the {counted(int(is_positive.sum()), 'positive edge')}. The "
            f"{(~is_positive).sum():,} negative ones are counted in a column of their own."
        )
        graph = graph.link_subgraph(is_positive)
        findings.append(Finding("negative_edges", message))
    if not graph.n_edges:
        kind = "edge" if signs is None else "positive edge"
        raise DataError(f"The graph has no {kind} between two different nodes.")
    return graph, findings


def _counts(graph: Graph, whole: Graph) -> dict[str, Array]:
    """The further degrees that a graph has with direction, with weights or with signs."""
    n_nodes = len(graph)
    views = {"in_": graph.in_links, "out_": graph.out_links} if graph.is_directed else {"": graph}
    counts: dict[str, Array] = {}
    if graph.is_directed:
        counts |= {f"{prefix}degree": view.degree for prefix, view in views.items()}
    if graph.weights is not None:
        for prefix, view in views.items():
            counts[f"{prefix}strength"] = np.bincount(view.owners, view.weights, n_nodes)
    if whole.signs is not None:
        name = "negative_in_degree" if whole.is_directed else "negative_degree"
        counts[name] = whole.in_links.degree - graph.in_links.degree
    return counts


def _ranks(betweenness: Array, error: float) -> pd.DataFrame:
    """The best and the worst rank that each node can truly have, from 1."""
    # Two estimates can be off in opposite directions.
    margin = 2 * error if error else _TIE_TOLERANCE * betweenness.max()
    rising = np.sort(betweenness)
    n_surely_above = len(rising) - np.searchsorted(rising, betweenness + margin, "right")
    n_surely_below = np.searchsorted(rising, betweenness - margin)
    best = n_surely_above + 1
    worst = len(rising) - n_surely_below
    return pd.DataFrame(
        {
            "betweenness": betweenness,
            "rank_best": best,
            "rank_worst": worst,
            "resolved": best == worst,
        }
    )

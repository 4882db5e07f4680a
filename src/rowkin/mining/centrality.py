"""Which nodes are central: exactly where that is affordable, and otherwise within an error."""

from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
import pandas as pd

from rowkin.data.edges import read_graph
from rowkin.data.graphs import Graph
from rowkin.errors import require
from rowkin.findings import Finding
from rowkin.mining.betweenness import exact_betweenness, sampled_betweenness
from rowkin.mining.clustering import sampled_clustering
from rowkin.network.structure import node_measures
from rowkin.options.mining import DEFAULT_DELTA, Bound, Guarantee, changed, refuse_unused
from rowkin.options.public import public
from rowkin.options.reading import Reading, ReadingKeywords
from rowkin.records import Array
from rowkin.spelling import option

# One path in a hundred, which sets the most central nodes apart and keeps the sample small.
_DEFAULT_ERROR = 0.01
# Exact betweenness visits every edge from every node, and this many visits take seconds.
_AFFORDABLE_VISITS = 5e8
# Counting triangles is far cheaper, so the clustering is exact on all but the largest graphs.
_AFFORDABLE_EDGES = 50_000_000
# Exact values that are this close, relative to the greatest, differ only by the order of a sum.
_TIE_TOLERANCE = 1e-12
# results.json stays small; centrality.csv has every node.
_NODES_IN_SUMMARY = 100


@dataclass(frozen=True, repr=False)
class Centrality:
    """`table` has a row for each node, by falling betweenness.

    With probability 1 - `delta`, every value is within its measure's entry in `errors`, and each
    true rank by betweenness is from `rank_best` to `rank_worst`. `resolved` says that those agree.
    """

    table: pd.DataFrame
    errors: dict[str, float]
    delta: float
    graph: Graph
    seed: int

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self.graph.findings

    def __repr__(self) -> str:
        return f"<Centrality of {len(self.table):,} nodes: see .table>"

    def files(self) -> dict[str, Any]:
        return {"centrality.csv": self.table}

    def summary(self) -> dict[str, Any]:
        return {
            "nodes": len(self.graph),
            "edges": self.graph.n_edges,
            "errors": self.errors,
            "delta": self.delta,
            "seed": self.seed,
            "top": self.table.head(_NODES_IN_SUMMARY),
            "findings": [finding.summary() for finding in self.findings],
        }


@public(Reading, aliases={"edge_weight": "weight"})
def centrality(
    edges: Any,
    *,
    error: float | None = None,
    exact: bool | None = None,
    sampled: bool = False,
    delta: float = DEFAULT_DELTA,
    bound: Bound = "proved",
    weight: str | None = None,
    two_mode: bool | None = None,
    seed: int = 0,
    jobs: int | None = None,
    **reading: Unpack[ReadingKeywords],
) -> Centrality:
    """Each node's betweenness, clustering, degree, core number and PageRank.

    Parameters
    ----------
    edges
        Anything that `read_graph` opens.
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
        The edges' column of weights, which only PageRank uses. It may be spelled `edge_weight`.
    two_mode
        Whether the two columns hold different kinds of node. By default, if no id is in both.
    seed
        The seed of the samples.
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
    graph = read_graph(edges, weight=weight, two_mode=two_mode, **reading)
    return _measure(graph, guarantee, exact=False if sampled else exact, seed=seed, jobs=jobs)


def _measure(
    graph: Graph, guarantee: Guarantee, *, exact: bool | None, seed: int, jobs: int | None
) -> Centrality:
    if exact is None:
        is_too_slow = len(graph) * graph.n_edges > _AFFORDABLE_VISITS
        samples_betweenness = guarantee.error is not None or is_too_slow
        samples_clustering = graph.n_edges > _AFFORDABLE_EDGES
    else:
        samples_betweenness = samples_clustering = not exact
    error = guarantee.error or _DEFAULT_ERROR
    # Two samples can each fail, so they share the probability of failure.
    delta = guarantee.delta / 2 if samples_clustering else guarantee.delta
    errors = {"betweenness": 0.0, "clustering": 0.0}

    clustering = None
    if samples_clustering:
        clustering = sampled_clustering(graph, error=error, delta=delta, seed=seed, jobs=jobs)
        errors["clustering"] = error
    if samples_betweenness:
        betweenness = sampled_betweenness(
            graph, error=error, delta=delta, bound=guarantee.bound, seed=seed, jobs=jobs
        )
        errors["betweenness"] = error
    else:
        betweenness = exact_betweenness(graph, jobs=jobs)

    ranks = _ranks(betweenness, errors["betweenness"]).set_axis(graph.ids.rename("id"))
    table = pd.concat([ranks, node_measures(graph, clustering)], axis=1)
    table = table.sort_values("betweenness", ascending=False, kind="stable").reset_index()
    return Centrality(table=table, errors=errors, delta=guarantee.delta, graph=graph, seed=seed)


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

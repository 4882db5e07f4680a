"""Which nodes are central: exactly where that is affordable, and otherwise within an error."""

from dataclasses import dataclass
from math import log2
from typing import Any

import numpy as np
import pandas as pd

import rowkin.mining.bounds as bounds
from rowkin.data.edges import read_graph
from rowkin.data.graphs import Graph
from rowkin.errors import DataError, require
from rowkin.findings import Finding
from rowkin.mining.paths import closed_shares, dependencies, path_hits
from rowkin.network.structure import node_measures
from rowkin.options.mining import Bound
from rowkin.records import Array
from rowkin.runtime.parallel import blocks, parallel_map
from rowkin.runtime.seeding import generator

_AFFORDABLE_STEPS = 5e8
_AFFORDABLE_EDGES = 50_000_000
_BLOCKS = 16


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
        figures = {
            "nodes": len(self.graph),
            "edges": self.graph.n_edges,
            "errors": self.errors,
            "delta": self.delta,
            "seed": self.seed,
        }
        return figures | {
            "top": self.table.head(100),
            "findings": [each.summary() for each in self.findings],
        }


def centrality(
    edges: Any,
    *,
    error: float | None = None,
    exact: bool | None = None,
    delta: float = 0.1,
    bound: Bound = "proved",
    seed: int = 0,
    jobs: int | None = None,
    **reading: Any,
) -> Centrality:
    """Each node's betweenness, clustering, degree, core number and PageRank.

    Betweenness is the share of shortest paths, over all ordered pairs, that pass through a node.
    It is sampled as by Riondato and Kornaropoulos (2016). Only PageRank uses weights.

    Parameters
    ----------
    edges, **reading
        As for `read_graph`.
    error
        Sample the betweenness to within this. By default it is exact if that takes seconds, and
        otherwise within 0.01.
    exact
        True never samples. False samples the clustering too.
    delta, bound
        The chance that any value is further off, and "proved" or "vc".

    Examples
    --------
    >>> centrality([("a", "b"), ("b", "c")]).table["betweenness"].round(3).tolist()
    [0.333, 0.0, 0.0]
    """
    bounds.check_guarantee(error, delta, bound)
    require(not (exact and error), "Ask for exact values or for an error, not both.")
    graph = read_graph(edges, **reading)
    size, wanted = len(graph), error or 0.01
    samples_paths = not exact and (
        exact is False or error is not None or size * graph.n_edges > _AFFORDABLE_STEPS
    )
    samples_pairs = not exact and (exact is False or graph.n_edges > _AFFORDABLE_EDGES)
    share, clustering = delta / (1 + samples_pairs), None
    if samples_pairs:
        pairs = bounds.size_for(wanted, bounds.of_count(size), share)
        clustering = np.concatenate(
            parallel_map(
                lambda part: closed_shares(
                    graph.indptr,
                    graph.indices,
                    np.arange(part.start, part.stop),
                    pairs,
                    generator(seed, 1, part.start),
                ),
                blocks(size, 1_024),
                jobs=jobs,
                stage="Clustering",
            )
        )
    if samples_paths:
        count = -(
            -bounds.size_for(
                wanted,
                bounds.of_count(size) if bound == "proved" else _path_dimension(graph),
                share,
            )
            // _BLOCKS
        )
        values = (
            np.sum(
                parallel_map(
                    lambda number: path_hits(
                        graph.indptr, graph.indices, count, generator(seed, 0, number)
                    ),
                    range(_BLOCKS),
                    jobs=jobs,
                    stage="Sampling paths",
                ),
                0,
            )
            / count
            / _BLOCKS
        )
    else:
        parts = np.array_split(np.arange(size), _BLOCKS)
        values = np.sum(
            parallel_map(
                lambda part: dependencies(graph.indptr, graph.indices, part),
                parts,
                jobs=jobs,
                stage="Following paths",
            ),
            0,
        ) / max(size * (size - 1), 1)
    if not np.isfinite(values).all():
        raise DataError(
            "Two nodes are joined by over 1e308 shortest paths, as in a large lattice, so "
            "betweenness cannot be counted. Take a part of the graph."
        )
    reach, ordered = 2 * wanted if samples_paths else 1e-12 * values.max(), np.sort(values)
    best, worst = (
        size - np.searchsorted(ordered, values + reach, "right") + 1,
        size - np.searchsorted(ordered, values - reach),
    )
    table = pd.DataFrame(
        {"betweenness": values, "rank_best": best, "rank_worst": worst, "resolved": best == worst},
        graph.ids.rename("id"),
    )
    table = (
        pd.concat([table, node_measures(graph, clustering)], axis=1)
        .sort_values("betweenness", ascending=False, kind="stable")
        .reset_index()
    )
    return Centrality(
        table,
        {"betweenness": wanted * samples_paths, "clustering": wanted * samples_pairs},
        delta,
        graph,
        seed,
    )


def _path_dimension(graph: Graph) -> float:
    """No shortest path is longer than twice the furthest reach from one node of its component."""
    from scipy.sparse.csgraph import connected_components, dijkstra

    roots: Array = np.unique(
        connected_components(graph.matrix, connection="strong")[1], return_index=True
    )[1]
    furthest = dijkstra(graph.matrix, indices=roots, unweighted=True, min_only=True).max()
    return int(log2(max(2 * furthest - 1, 1))) + 1

"""The result of `centrality`."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from rowkin.data.networks.graphml import GraphML
from rowkin.data.networks.graphs import Graph
from rowkin.findings import Finding

# results.json stays small; centrality.csv has every node.
_NODES_IN_SUMMARY = 100


@dataclass(frozen=True, repr=False)
class Centrality:
    """`table` has a row for each node, by falling betweenness, and `by_node` in the graph's order.

    With probability 1 - `delta`, every value is within its measure's entry in `errors`, and each
    true rank by betweenness is from `rank_best` to `rank_worst`. `resolved` says that those agree.
    `errors` names the harmonic centrality only if that was sampled.

    The `modularity` of the communities means little unless it is above `rewired_modularity`, that
    of a random graph with the same degrees. A large graph has no such comparison.
    """

    by_node: pd.DataFrame
    errors: dict[str, float]
    delta: float
    graph: Graph
    findings: tuple[Finding, ...]
    seed: int
    modularity: float | None = None
    rewired_modularity: float | None = None
    writes_graphml: bool = True

    @cached_property
    def table(self) -> pd.DataFrame:
        ranked = self.by_node.sort_values("betweenness", ascending=False, kind="stable")
        return ranked.reset_index(drop=True)

    @property
    def n_communities(self) -> int | None:
        """A node that is alone makes none."""
        if self.modularity is None:
            return None
        return int((self.by_node["community"].value_counts() > 1).sum())

    @property
    def graphml(self) -> GraphML:
        """The graph with every measure on its nodes: call `save(path)` or `to_networkx()`."""
        return GraphML(self.graph, self.by_node.drop(columns="id"))

    def __repr__(self) -> str:
        return f"<Centrality of {len(self.table):,} nodes: see .table>"

    def files(self) -> dict[str, Any]:
        graphml = self.graphml if self.writes_graphml else None
        return {"centrality.csv": self.table, "network.graphml": graphml}

    def summary(self) -> dict[str, Any]:
        return {
            "nodes": len(self.graph),
            "edges": self.graph.n_links,
            "directed": self.graph.is_directed,
            "weighted": self.graph.weights is not None,
            "errors": self.errors,
            "delta": self.delta,
            "communities": self.n_communities,
            "modularity": self.modularity,
            "rewired_modularity": self.rewired_modularity,
            "seed": self.seed,
            "top": self.table.head(_NODES_IN_SUMMARY),
            "findings": [finding.summary() for finding in self.findings],
        }

"""The result of `links`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from rowkin.data.graphs import Graph
from rowkin.findings import Finding
from rowkin.stats.intervals import Scores


@dataclass(frozen=True, repr=False, kw_only=True)
class Links:
    """Scored pairs, each node's best new links, and a test of the method on hidden edges.

    Attributes
    ----------
    pairs
        Source, target and score, in the order given. A score is the probability of being an edge
        if a pair were one as often as in training, so use it to rank.
    top
        Each node's best `k`, with the shared neighbours of least degree behind each.
    scores, measures
        Of the model, and of each single measure. Those ending in `_hard` are against non-edges
        drawn by degree. `recall_at_k` is the mean share of a node's hidden edges in its list.
    sweep, swept
        The option that was varied, and the model's scores at each of its values.
    k
        The length of a node's list.
    hidden
        How many edges the test hid.
    graph
        The graph as it was read.
    findings
        What is worth knowing about the input, worst first.
    seed
        The seed of every random choice.
    """

    pairs: pd.DataFrame | None
    top: pd.DataFrame | None
    scores: Scores
    measures: Mapping[str, Scores]
    sweep: str | None
    swept: Mapping[str, Scores]
    k: int
    hidden: int
    graph: Graph
    findings: tuple[Finding, ...]
    seed: int

    def __repr__(self) -> str:
        return f"<Links, AUC {self.scores['auc']} on hidden edges: see .top and .pairs>"

    def files(self) -> dict[str, Any]:
        return {"scores.csv": self.pairs, "top.csv": self.top}

    def summary(self) -> dict[str, Any]:
        return {
            "nodes": len(self.graph),
            "edges": self.graph.n_edges,
            "scores": self.scores,
            "measures": self.measures,
            "k": self.k,
            "hidden": self.hidden,
            "sweep": self.sweep,
            "swept": self.swept,
            "seed": self.seed,
            "findings": [finding.summary() for finding in self.findings],
        }

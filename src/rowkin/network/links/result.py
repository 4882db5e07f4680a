"""The result of `links`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from rowkin.data.networks.graphs import Graph
from rowkin.findings import Finding
from rowkin.stats.intervals import Scores


@dataclass(frozen=True, repr=False, kw_only=True)
class Links:
    """Scored pairs, each node's best links, and a test of the method on hidden edges.

    Attributes
    ----------
    pairs
        Source, target and score, in the order given. A score is the probability of being an edge
        if a pair were one as often as in training, so use it to rank. With signs,
        `p_positive` is the probability that the link, if there is one, is positive.
    top
        Each node's best `k`, with the shared neighbours of least degree behind each.
    reasons
        For each score of those two tables, a base and shares that add up to its log odds.
    scores, measures
        Of the model, and of each single measure or rule. `auc_hard` is against non-edges drawn by
        degree, and `mrr_hard` against targets near the source. `recall_at_k` is the mean share of
        a node's hidden edges in its list.
    sign_rules
        The `sign_auc` of simple rules, if the edges have signs.
    rewired
        The scores of the same method on a random graph with the same degrees.
    sweep, swept
        The option that was varied, and the model's scores at each of its values.
    k
        The length of a node's list.
    hidden, tested
        How many edges or events the test hid, and how many of them lay between nodes that had
        another edge.
    has_repeats
        Whether the graph is a log in which pairs meet again, so that past partners are predicted.
    graph
        The graph as it was read.
    findings
        What is worth knowing about the input, worst first.
    seed
        The seed of every random choice.
    """

    pairs: pd.DataFrame | None
    top: pd.DataFrame | None
    reasons: pd.DataFrame | None
    scores: Scores
    measures: Mapping[str, Scores]
    sign_rules: Mapping[str, Scores]
    rewired: Scores | None
    sweep: str | None
    swept: Mapping[str, Scores]
    k: int
    hidden: int
    tested: int
    has_repeats: bool
    graph: Graph
    findings: tuple[Finding, ...]
    seed: int

    def __repr__(self) -> str:
        return f"<Links, AUC {self.scores['auc']} on hidden edges: see .top and .pairs>"

    @property
    def beats_rewiring(self) -> bool:
        """Whether the AUC or the MRR is clearly above what the degrees alone give."""
        return self.rewired is not None and is_clearly_above(self.scores, self.rewired)

    def files(self) -> dict[str, Any]:
        return {"scores.csv": self.pairs, "top.csv": self.top, "reasons.csv": self.reasons}

    def summary(self) -> dict[str, Any]:
        return {
            "nodes": len(self.graph),
            "edges": self.graph.n_links,
            "directed": self.graph.is_directed,
            "has_repeats": self.has_repeats,
            "scores": self.scores,
            "measures": self.measures,
            "sign_rules": self.sign_rules,
            "rewired": self.rewired,
            "beats_rewiring": self.beats_rewiring,
            "k": self.k,
            "hidden": self.hidden,
            "tested": self.tested,
            "sweep": self.sweep,
            "swept": self.swept,
            "seed": self.seed,
            "findings": [finding.summary() for finding in self.findings],
        }


def is_clearly_above(scores: Scores, others: Scores) -> bool:
    """Intervals that do not meet are a stricter test than 5%, which pays for looking at two."""
    return any(scores[name].low > others[name].high for name in ("auc", "mrr"))

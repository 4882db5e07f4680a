"""The result of `motifs`."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from rowkin.data.networks.graphs import Graph
from rowkin.findings import Finding
from rowkin.mining.motifs.mixing import Mixing
from rowkin.mining.motifs.sampling import CONFIDENCE
from rowkin.mining.motifs.shapes import Shape
from rowkin.mining.motifs.significance import ANTI_MOTIF, MOTIF


@dataclass(frozen=True, repr=False, kw_only=True)
class Motifs:
    """The connected shapes of one `size` in a graph, beside `shuffles` rewirings of it.

    Attributes
    ----------
    table
        A row for each of the `shapes`, as in motifs.csv.
    rewired
        The counts of each rewiring, with a column for each shape.
    sample
        How many paths the counts of each graph come from, or None if they are exact.
    mixing
        How far the swaps took the rewirings, if there are any.
    """

    table: pd.DataFrame
    rewired: pd.DataFrame
    shapes: tuple[Shape, ...]
    size: int
    sample: int | None
    mixing: Mixing | None
    graph: Graph
    findings: tuple[Finding, ...]
    seed: int

    @property
    def shuffles(self) -> int:
        return len(self.rewired)

    @property
    def motifs(self) -> list[str]:
        """The shapes that are commoner than the degrees explain, from the furthest."""
        return self._judged(MOTIF)

    @property
    def anti_motifs(self) -> list[str]:
        """Those that are rarer."""
        return self._judged(ANTI_MOTIF)

    def _judged(self, verdict: str) -> list[str]:
        rows = self.table[self.table["verdict"] == verdict]
        return rows.sort_values("z", key=abs, ascending=False, kind="stable")["shape"].tolist()

    def __repr__(self) -> str:
        return f"<Motifs: {len(self.shapes)} shapes of {self.size} nodes: see .table>"

    def files(self) -> dict[str, Any]:
        # A count beyond 64 bits is one of Python's integers, which a table can write only as text.
        huge = [
            name for name in self.table.filter(like="count") if self.table[name].dtype == object
        ]
        return {"motifs.csv": self.table.astype(dict.fromkeys(huge, "str"))}

    def summary(self) -> dict[str, Any]:
        return {
            "nodes": len(self.graph),
            "edges": self.graph.n_links,
            "directed": self.graph.is_directed,
            "size": self.size,
            "exact": self.sample is None,
            "sample": self.sample,
            "confidence": CONFIDENCE if self.sample else None,
            "shuffles": self.shuffles,
            "mixing": self.mixing,
            "motifs": self.motifs,
            "anti_motifs": self.anti_motifs,
            "shapes": self.table,
            "seed": self.seed,
            "findings": [finding.summary() for finding in self.findings],
        }

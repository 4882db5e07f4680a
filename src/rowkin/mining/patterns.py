"""Frequent patterns as the user gets them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from rowkin.errors import require
from rowkin.findings import Finding
from rowkin.mining.candidates import Candidate
from rowkin.mining.levels import Level, Search
from rowkin.records import Array


@dataclass(frozen=True)
class Pattern:
    """`edges` are pairs of positions in `labels`, and `orbits` the positions that can swap.

    `support` is the least of the `image_sizes`, one for each orbit, and `frequency` its share of
    all vertices, right to within `error`. `example` has the id at each position in one occurrence.
    `shuffled` is the mean support once labels are shuffled, if that was asked for.
    """

    labels: tuple[Any, ...]
    edges: tuple[tuple[int, int], ...]
    edge_labels: tuple[Any, ...]
    support: int
    frequency: float
    error: float
    orbits: tuple[tuple[int, ...], ...]
    image_sizes: tuple[int, ...]
    example: tuple[str, ...]
    shuffled: float | None = None

    @property
    def excess(self) -> float:
        """The support over that under shuffled labels."""
        return self.support / max(self.shuffled or 0, 1)


@dataclass(frozen=True, repr=False)
class Mining:
    """The patterns, by size and then by falling support, and the search at each size.

    Unless `is_complete`, the search stopped early, and only the sizes in `levels` are whole.
    """

    patterns: tuple[Pattern, ...]
    levels: tuple[Level, ...]
    is_complete: bool
    findings: tuple[Finding, ...]
    search: Search
    seed: int
    with_images: bool
    _found: Sequence[Candidate] = field(default=())

    def __repr__(self) -> str:
        return (
            f"<{len(self.patterns):,} frequent "
            f"patterns{'' if self.is_complete else ', incomplete'}>"
        )

    def _members(self, number: int) -> Array:
        """(orbits, sampled vertices), for a pattern."""
        found = self._found[number]
        return np.unpackbits(
            found.images[found.firsts], 1, count=self.levels[len(found.form) - 1].sample
        ).astype(bool)

    def images(self, number: int) -> list[pd.Index]:
        """The ids in each orbit's image, for `patterns[number]`; when sampled, those drawn."""
        return [
            self.search.labelled.graph.ids[self.search.sample[np.flatnonzero(each)]]
            for each in self._members(number)
        ]

    def features(self, most: int = 200) -> pd.DataFrame:
        """By id, whether each vertex is in each orbit, for the commonest patterns with an edge.

        Join it to a node table for `fit`. Mine with labels other than the target, or it will leak.
        """
        require(not self.search.sampling, "Orbit features need exact mining.")
        numbers = sorted(
            (number for number, each in enumerate(self.patterns) if each.edges),
            key=lambda number: -self.patterns[number].support,
        )
        columns = {
            f"pattern {number + 1} orbit {orbit + 1}": each
            for number in numbers[:most]
            for orbit, each in enumerate(self._members(number))
        }
        return pd.DataFrame(columns, self.search.labelled.graph.ids.rename("id"))

    @property
    def table(self) -> pd.DataFrame:
        rows = [
            (
                number,
                len(each.labels),
                "; ".join(map(str, each.labels)),
                "; ".join(f"{a}-{b}" for a, b in each.edges),
                "; ".join(map(str, each.edge_labels)),
                each.support,
                each.frequency,
                each.error,
                "; ".join(map(str, each.image_sizes)),
                "; ".join(each.example),
                each.shuffled,
            )
            for number, each in enumerate(self.patterns, 1)
        ]
        names = [
            "pattern",
            "size",
            "labels",
            "edges",
            "edge_labels",
            "support",
            "frequency",
            "error",
            "image_sizes",
            "example",
            "shuffled",
        ]
        unused = ["edge_labels"] * (not self.search.labelled.edge_labels) + ["shuffled"] * all(
            each.shuffled is None for each in self.patterns
        )
        return pd.DataFrame(rows, columns=names).drop(columns=unused)

    def files(self) -> dict[str, Any]:
        parts = [
            pd.DataFrame({"pattern": number + 1, "orbit": orbit, "id": ids})
            for number in range(len(self.patterns) * self.with_images)
            for orbit, ids in enumerate(self.images(number), 1)
        ]
        return {"patterns.csv": self.table, "images.csv": pd.concat(parts) if parts else None}

    def summary(self) -> dict[str, Any]:
        search, graph = self.search, self.search.labelled.graph
        return {
            "vertices": len(graph),
            "edges": graph.n_edges,
            "induced": search.is_induced,
            "min_support": search.support,
            "max_size": search.max_size,
            "sampling": search.sampling,
            "complete": self.is_complete,
            "levels": self.levels,
            "patterns": self.patterns,
            "seed": self.seed,
            "findings": [each.summary() for each in self.findings],
        }

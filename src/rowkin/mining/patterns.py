"""Frequent patterns as the user gets them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rowkin.data.networks.labelled import LabelledGraph
from rowkin.errors import require
from rowkin.findings import Finding
from rowkin.mining.candidates import Candidate
from rowkin.mining.levels import Level, Search
from rowkin.mining.shuffles import Shuffles
from rowkin.records import Array


@dataclass(frozen=True)
class Pattern:
    """A frequent pattern. A position is that of a vertex in `labels`.

    Attributes
    ----------
    labels
        The label of each vertex.
    edges, edge_labels
        Pairs of positions, and their labels if the graph's edges have any. With direction, each
        runs from its first position to its second, and a mutual link is two edges.
    support
        The least of the `image_sizes`.
    frequency, error
        The support as a share of all vertices, which is right to within `error`.
    orbits, image_sizes
        The groups of positions that can swap, and how many vertices play each group.
    example
        The id at each position in one occurrence.
    shuffled
        The mean support in the shuffled graphs, if they were asked for.
    p
        With 19 shuffles or more, the chance that any pattern of a shuffled graph stands out as far.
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
    p: float | None = None

    @property
    def excess(self) -> float:
        """The support over that in the shuffled graphs, which is taken as at least 1."""
        return self.support / max(self.shuffled or 0, 1)


def pattern_of(candidate: Candidate, labelled: LabelledGraph, level: Level) -> Pattern:
    """A matched candidate in the user's labels and ids, scaled from the sample to the graph."""
    n_vertices = len(labelled.graph)
    frequencies = candidate.image_sizes / level.sample
    image_sizes = tuple(round(frequency * n_vertices) for frequency in frequencies)
    edges = candidate.edges
    edge_labels: tuple[Any, ...] = ()
    if labelled.edge_labels:
        edge_labels = tuple(labelled.edge_labels[candidate.form[edge] - 1] for edge in edges)
    orbits = [np.flatnonzero(candidate.orbits == each) for each in candidate.representatives]
    return Pattern(
        labels=tuple(labelled.labels[code] for code in candidate.form.diagonal()),
        edges=edges,
        edge_labels=edge_labels,
        support=min(image_sizes),
        frequency=float(frequencies.min()),
        error=level.error,
        orbits=tuple(tuple(positions.tolist()) for positions in orbits),
        image_sizes=image_sizes,
        example=tuple(labelled.graph.ids[vertex] for vertex in candidate.example.tolist()),
    )


@dataclass(frozen=True, repr=False, kw_only=True)
class Mining:
    """The patterns, by size and then by falling support, and the search at each size.

    Unless `is_complete`, the search stopped early, and only the sizes in `levels` are whole.
    """

    patterns: tuple[Pattern, ...]
    levels: tuple[Level, ...]
    is_complete: bool
    findings: tuple[Finding, ...]
    search: Search
    shuffles: Shuffles | None
    seed: int
    with_images: bool
    _candidates: Sequence[Candidate]

    def __repr__(self) -> str:
        caveat = "" if self.is_complete else ", incomplete"
        return f"<{len(self.patterns):,} frequent patterns{caveat}>"

    @property
    def is_directed(self) -> bool:
        return self.search.labelled.graph.is_directed

    def images(self, number: int) -> list[pd.Index]:
        """The ids in each orbit's image, for `patterns[number]`; when sampled, those drawn."""
        ids = self.search.labelled.graph.ids
        sample = self.search.sample
        return [ids[sample[np.flatnonzero(is_member)]] for is_member in self._membership(number)]

    def features(self, most: int = 200) -> pd.DataFrame:
        """By id, whether each vertex is in each orbit, for the commonest patterns with an edge.

        Join it to a node table for `fit`. Mine with labels other than the target, or it will leak.

        Parameters
        ----------
        most
            How many patterns to take. Each gives a column for each of its orbits.
        """
        require(not self.search.sampling, "Orbit features need exact mining.")
        numbers = [number for number, pattern in enumerate(self.patterns) if pattern.edges]
        numbers.sort(key=lambda number: -self.patterns[number].support)
        columns = {
            f"pattern {number + 1} orbit {orbit}": is_member
            for number in numbers[:most]
            for orbit, is_member in enumerate(self._membership(number), 1)
        }
        return pd.DataFrame(columns, index=self.search.labelled.graph.ids.rename("id"))

    @property
    def table(self) -> pd.DataFrame:
        """A row for each pattern, numbered from 1, as in patterns.csv."""
        return self.table_of(range(1, len(self.patterns) + 1))

    def table_of(self, numbers: Iterable[int]) -> pd.DataFrame:
        """The rows of `table` for the patterns with these numbers."""
        joint = ">" if self.is_directed else "-"
        rows = [_row(number, self.patterns[number - 1], joint) for number in numbers]
        columns = list(_COLUMNS)
        if not self.search.labelled.edge_labels:
            columns.remove("edge_labels")
        if not self.shuffles:
            columns.remove("shuffled")
        if not self.shuffles or self.shuffles.p_values is None:
            columns.remove("p")
        return pd.DataFrame(rows, columns=columns)

    def files(self) -> dict[str, Any]:
        return {"patterns.csv": self.table, "images.csv": self._images_table()}

    def summary(self) -> dict[str, Any]:
        search = self.search
        graph = search.labelled.graph
        return {
            "vertices": len(graph),
            "edges": graph.n_links,
            "directed": graph.is_directed,
            "induced": search.is_induced,
            "min_support": search.min_support,
            "max_size": search.max_size,
            "sampling": search.sampling,
            "null": self.shuffles and self.shuffles.null,
            "complete": self.is_complete,
            "levels": self.levels,
            "patterns": self.patterns,
            "seed": self.seed,
            "findings": [finding.summary() for finding in self.findings],
        }

    def _membership(self, number: int) -> Array:
        """Whether each sampled vertex is in each image of a pattern, with a row for each orbit."""
        candidate = self._candidates[number]
        packed = candidate.images[candidate.representatives]
        n_points = self.levels[candidate.size - 1].sample
        return np.unpackbits(packed, axis=1, count=n_points).astype(bool)

    def _images_table(self) -> pd.DataFrame | None:
        if not self.with_images or not self.patterns:
            return None
        return pd.concat(
            pd.DataFrame({"pattern": number + 1, "orbit": orbit, "id": ids})
            for number in range(len(self.patterns))
            for orbit, ids in enumerate(self.images(number), 1)
        )


# Listed apart from `_row`, so that a table with no rows still has them.
_COLUMNS = (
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
    "p",
)


def _row(number: int, pattern: Pattern, joint: str) -> dict[str, Any]:
    return {
        "pattern": number,
        "size": len(pattern.labels),
        "labels": _joined(pattern.labels),
        "edges": _joined(f"{first}{joint}{second}" for first, second in pattern.edges),
        "edge_labels": _joined(pattern.edge_labels),
        "support": pattern.support,
        "frequency": pattern.frequency,
        "error": pattern.error,
        "image_sizes": _joined(pattern.image_sizes),
        "example": _joined(pattern.example),
        "shuffled": pattern.shuffled,
        "p": pattern.p,
    }


def _joined(values: Iterable[object]) -> str:
    return "; ".join(map(str, values))

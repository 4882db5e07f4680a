"""Patterns one vertex larger, each with the smaller patterns that bound its images."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import product

import numpy as np

from rowkin.mining.canonical import canonical, is_connected
from rowkin.records import Array


@dataclass
class Candidate:
    """A canonical form. Row p of `images` is the packed image of orbit p, where p is its first."""

    form: Array
    orbits: Array
    images: Array = field(init=False)
    example: Array = field(init=False)

    @property
    def firsts(self) -> Array:
        return np.flatnonzero(self.orbits == np.arange(len(self.orbits)))

    @property
    def sizes(self) -> Array:
        return np.bitwise_count(self.images).sum(1)[self.firsts]

    @property
    def edges(self) -> Array:
        return np.argwhere(np.triu(self.form, 1))

    def narrow(self, smaller: Array, kept: Array, known: Mapping[bytes, "Candidate"]) -> bool:
        """Cut the images down to those of a subpattern on the `kept` vertices, if it survived."""
        if not is_connected(smaller):
            return True
        form, places, _ = canonical(smaller)
        if (parent := known.get(form.tobytes())) is None:
            return False
        for own, theirs in zip(
            self.orbits[kept].tolist(), parent.orbits[places].tolist(), strict=True
        ):
            self.images[own] &= parent.images[theirs, : self.images.shape[1]]
        return True

    def narrow_by_vertices(self, parents: Mapping[bytes, "Candidate"], everyone: Array) -> bool:
        """Deleting either of two vertices of an orbit gives the same subpattern."""
        self.images, vertices = np.tile(everyone, (len(self.form), 1)), np.arange(len(self.form))
        return all(
            self.narrow(
                np.ascontiguousarray(self.form[kept := vertices != gone][:, kept]), kept, parents
            )
            for gone in self.firsts
        )

    def narrow_by_edges(self, siblings: Mapping[bytes, "Candidate"]) -> bool:
        """Only where embeddings need not be induced does deleting an edge give a bound."""
        for first, second in self.edges.tolist():
            smaller = self.form.copy()
            smaller[first, second] = smaller[second, first] = 0
            if not self.narrow(smaller, np.arange(len(smaller)), siblings):
                return False
        return True


Joins = Mapping[int, Mapping[int, list[int]]]


def joins_of(edges: Iterable[Candidate]) -> Joins:
    """From each label to each other, the edge labels of the patterns of two vertices."""
    joins: dict[int, dict[int, list[int]]] = {}
    for each in edges:
        (first, kind), (_, second) = each.form.tolist()
        for own, other in {(first, second), (second, first)}:
            joins.setdefault(own, {}).setdefault(other, []).append(kind)
    return joins


def extensions(parents: Mapping[bytes, Candidate], joins: Joins) -> Iterator[Candidate]:
    """Each distinct pattern that joins one more vertex to some of a parent's."""
    seen = set()
    for parent in parents.values():
        labels, grown = parent.form.diagonal().tolist(), np.pad(parent.form, (0, 1))
        for label in sorted({other for own in labels for other in joins.get(own, ())}):
            for kinds in product(*([0, *joins.get(own, {}).get(label, ())] for own in labels)):
                if any(kinds):
                    grown[-1] = grown[:, -1] = (*kinds, label)
                    form, _, orbits = canonical(grown)
                    if (key := form.tobytes()) not in seen:
                        seen.add(key)
                        yield Candidate(form, orbits)

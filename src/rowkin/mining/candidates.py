"""A pattern in the search, with the smaller patterns that bound its images.

Support is anti-monotone: an embedding of a pattern holds an embedding of each connected subpattern.
So a vertex's image lies within its image in every one of them.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rowkin.data.networks.labelled import LabelledGraph
from rowkin.mining.canonical import canonical, is_connected
from rowkin.records import Array

# The label of the edge from one vertex to another, and of the edge back, with 0 for none.
type Link = tuple[int, int]
# A way to add a vertex to a pattern: its label, and the link to it from each of the others.
type Growth = tuple[int, tuple[Link, ...]]

_NO_EDGE = 0
_WORD_BITS = 64


class Reduction(NamedTuple):
    """A pattern less one vertex. `order` has the vertex at each position of what is left."""

    deleted: int
    key: bytes
    order: list[int]


@dataclass
class Candidate:
    """A pattern in canonical form, with the representative of each vertex's orbit.

    The row of `images` at a representative has one bit for each sampled vertex. It holds a superset
    of the orbit's image until the candidate is matched. `example` is then one embedding. `origins`
    has each way in which it grows from a parent, with that parent's key.
    """

    form: Array
    orbits: Array
    is_directed: bool
    origins: list[tuple[bytes, Growth]] = field(default_factory=list)
    images: Array = field(init=False)
    example: Array = field(init=False)

    @cached_property
    def key(self) -> bytes:
        """Equal for isomorphic patterns, and only for them."""
        return self.form.tobytes()

    @property
    def size(self) -> int:
        return len(self.form)

    @cached_property
    def edges(self) -> tuple[tuple[int, int], ...]:
        """With direction, each runs from its first vertex to its second."""
        return tuple(
            (first, second)
            for first, row in enumerate(self.form.tolist())
            for second, label in enumerate(row)
            if label and (first < second or (first > second and self.is_directed))
        )

    @cached_property
    def representatives(self) -> list[int]:
        return sorted(set(self.orbits.tolist()))

    @property
    def image_sizes(self) -> Array:
        words = self.images.view(np.uint64)
        return np.bitwise_count(words).sum(axis=1, dtype=np.int64)[self.representatives]

    @property
    def support(self) -> int:
        """The minimum-image support within the sample."""
        return int(self.image_sizes.min())

    def unmatched(self) -> Candidate:
        return Candidate(self.form, self.orbits, self.is_directed)

    def reductions(self, vertices: Iterable[int]) -> Iterator[Reduction]:
        """For each of some vertices, the pattern without it, if that is connected."""
        for deleted in vertices:
            kept = np.array([vertex for vertex in range(self.size) if vertex != deleted])
            subpattern = self.form.take(kept, axis=0).take(kept, axis=1)
            if is_connected(subpattern):
                form, positions, _ = canonical(subpattern)
                yield Reduction(deleted, form.tobytes(), kept[positions.argsort()].tolist())

    def bound_by_parents(self, parents: Mapping[bytes, Candidate], full_image: Array) -> bool:
        """Start the images from the patterns with one vertex fewer. False if one was pruned."""
        self.images = full_image[np.newaxis].repeat(self.size, axis=0)
        # Deleting any vertex of one orbit gives the same subpattern.
        for _, key, order in self.reductions(self.representatives):
            if key not in parents:
                return False
            self._bound_by(parents[key], order)
        return True

    def bound_by_siblings(self, siblings: Mapping[bytes, Candidate]) -> bool:
        """Cut the images down by the patterns with one edge fewer. False if one was pruned.

        This holds only where embeddings need not be induced: a clique has induced triangles, but no
        induced path of three vertices.
        """
        if len(self.edges) < self.size:
            # A tree falls apart without any of its edges.
            return True
        for first, second in self.edges:
            subpattern = self.form.copy()
            subpattern[first, second] = _NO_EDGE
            if not self.is_directed:
                subpattern[second, first] = _NO_EDGE
            if is_connected(subpattern):
                form, positions, _ = canonical(subpattern)
                sibling = siblings.get(form.tobytes())
                if sibling is None:
                    return False
                self._bound_by(sibling, positions.argsort().tolist())
        return True

    def _bound_by(self, smaller: Candidate, order: list[int]) -> None:
        """`order` has this pattern's vertex at each position of the smaller one."""
        # Each sample is a prefix of the one before, so a parent's image is cut to length.
        n_bytes = self.images.shape[1]
        pairs = zip(self.orbits[order].tolist(), smaller.orbits.tolist(), strict=True)
        for orbit, smaller_orbit in set(pairs):
            self.images[orbit] &= smaller.images[smaller_orbit, :n_bytes]


def by_key(candidates: Iterable[Candidate]) -> dict[bytes, Candidate]:
    return {candidate.key: candidate for candidate in candidates}


def full_image(n_points: int) -> Array:
    return _packed(np.ones(n_points, bool))


def _packed(is_member: Array) -> Array:
    """The bits are padded to whole words, which are several times quicker to count than bytes."""
    return np.packbits(np.pad(is_member, (0, -len(is_member) % _WORD_BITS)))


def single_vertex(labelled: LabelledGraph, sample: Array, label: int) -> Candidate:
    """The pattern of one vertex. It needs no matching: its image is the vertices of its label."""
    start, end = labelled.starts[label : label + 2]
    form = np.array([[label]], np.int32)
    candidate = Candidate(form, np.zeros(1, np.int64), labelled.graph.is_directed)
    candidate.images = _packed((sample >= start) & (sample < end))[np.newaxis]
    candidate.example = np.array([start])
    return candidate

"""Patterns one vertex larger, each with the smaller patterns that bound its images.

Support is anti-monotone: an embedding of a pattern holds an embedding of each connected subpattern.
So a vertex's image lies within its image in every one of them.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import product

import numpy as np

from rowkin.data.labelled import LabelledGraph
from rowkin.mining.canonical import canonical, is_connected
from rowkin.records import Array

# From a vertex label to each other one, the labels of the edges that may join them.
EdgeTypes = Mapping[int, Mapping[int, list[int]]]

_NO_EDGE = 0


@dataclass
class Candidate:
    """A pattern in canonical form, with the representative of each vertex's orbit.

    The row of `images` at a representative has one bit for each sampled vertex. It holds a superset
    of the orbit's image until the candidate is matched. `example` is then one embedding.
    """

    form: Array
    orbits: Array
    images: Array = field(init=False)
    example: Array = field(init=False)

    @property
    def key(self) -> bytes:
        """Equal for isomorphic patterns, and only for them."""
        return self.form.tobytes()

    @property
    def size(self) -> int:
        return len(self.form)

    @property
    def edges(self) -> Array:
        return np.argwhere(np.triu(self.form, 1))

    @property
    def representatives(self) -> Array:
        return np.flatnonzero(self.orbits == np.arange(self.size))

    @property
    def image_sizes(self) -> Array:
        return np.bitwise_count(self.images).sum(axis=1)[self.representatives]

    @property
    def support(self) -> int:
        """The minimum-image support within the sample."""
        return int(self.image_sizes.min())

    def bound_by_parents(self, parents: Mapping[bytes, Candidate], full_image: Array) -> bool:
        """Start the images from the patterns with one vertex fewer. False if one was pruned."""
        self.images = np.tile(full_image, (self.size, 1))
        vertices = np.arange(self.size)
        # Deleting any vertex of one orbit gives the same subpattern.
        for deleted in self.representatives:
            is_kept = vertices != deleted
            subpattern = np.ascontiguousarray(self.form[is_kept][:, is_kept])
            if not self._bound_by(subpattern, is_kept, parents):
                return False
        return True

    def bound_by_siblings(self, siblings: Mapping[bytes, Candidate]) -> bool:
        """Cut the images down by the patterns with one edge fewer. False if one was pruned.

        This holds only where embeddings need not be induced: a clique has induced triangles, but no
        induced path of three vertices.
        """
        vertices = np.arange(self.size)
        for first, second in self.edges.tolist():
            subpattern = self.form.copy()
            subpattern[first, second] = subpattern[second, first] = _NO_EDGE
            if not self._bound_by(subpattern, vertices, siblings):
                return False
        return True

    def _bound_by(
        self, subpattern: Array, vertices: Array, survivors: Mapping[bytes, Candidate]
    ) -> bool:
        if not is_connected(subpattern):
            return True
        form, positions, _ = canonical(subpattern)
        survivor = survivors.get(form.tobytes())
        if survivor is None:
            return False
        # Each sample is a prefix of the one before, so a parent's image is cut to length.
        n_bytes = self.images.shape[1]
        orbits = self.orbits[vertices].tolist()
        survivor_orbits = survivor.orbits[positions].tolist()
        for orbit, survivor_orbit in zip(orbits, survivor_orbits, strict=True):
            self.images[orbit] &= survivor.images[survivor_orbit, :n_bytes]
        return True


def by_key(candidates: Iterable[Candidate]) -> dict[bytes, Candidate]:
    return {candidate.key: candidate for candidate in candidates}


def full_image(n_points: int) -> Array:
    return np.packbits(np.ones(n_points, bool))


def single_vertex(labelled: LabelledGraph, sample: Array, label: int) -> Candidate:
    """The pattern of one vertex. It needs no matching: its image is the vertices of its label."""
    start, end = labelled.starts[label : label + 2]
    candidate = Candidate(np.array([[label]], np.int32), orbits=np.zeros(1, np.int64))
    candidate.images = np.packbits((sample >= start) & (sample < end))[np.newaxis]
    candidate.example = np.array([start])
    return candidate


def all_edge_types(vertices: Iterable[Candidate], n_edge_labels: int) -> EdgeTypes:
    """Every way to join two patterns of one vertex. Edges without labels all have the label 1."""
    labels = [int(vertex.form[0, 0]) for vertex in vertices]
    edge_labels = list(range(1, max(n_edge_labels, 1) + 1))
    return dict.fromkeys(labels, dict.fromkeys(labels, edge_labels))


def edge_types_of(edges: Iterable[Candidate]) -> EdgeTypes:
    """Those of some patterns of two vertices. A frequent pattern has only frequent edges."""
    edge_types: dict[int, dict[int, list[int]]] = {}
    for edge in edges:
        first, second = edge.form.diagonal().tolist()
        edge_label = int(edge.form[0, 1])
        for label, other in {(first, second), (second, first)}:
            edge_types.setdefault(label, {}).setdefault(other, []).append(edge_label)
    return edge_types


def extensions(parents: Iterable[Candidate], edge_types: EdgeTypes) -> Iterator[Candidate]:
    """Each distinct pattern that joins one more vertex to some of a parent's."""
    seen = set()
    for parent in parents:
        extended = np.pad(parent.form, (0, 1))
        for row in _new_rows(parent.form.diagonal().tolist(), edge_types):
            extended[-1] = extended[:, -1] = row
            form, _, orbits = canonical(extended)
            key = form.tobytes()
            if key not in seen:
                seen.add(key)
                yield Candidate(form, orbits)


def _new_rows(labels: list[int], edge_types: EdgeTypes) -> Iterator[tuple[int, ...]]:
    """Each way to add a vertex: its edge to each of the others, and then its own label."""
    joinable = [edge_types.get(label, {}) for label in labels]
    for new_label in sorted(set().union(*joinable)):
        choices = [[_NO_EDGE, *types.get(new_label, ())] for types in joinable]
        for edges in product(*choices):
            if any(edges):
                yield (*edges, new_label)

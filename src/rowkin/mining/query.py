"""The graph and the pattern, as the flat arrays that the matching kernels take.

In a mask of vertices, bit q stands for the query's vertex q. A mask of arcs is about one vertex:
bit q stands for the arc to it from q, and bit `INWARD` + q for the arc from it into q. Without
direction, only the first kind is used.
"""

from typing import NamedTuple

import numpy as np

from rowkin.data.networks.adjacency import Adjacency
from rowkin.data.networks.labelled import LabelledGraph
from rowkin.mining.canonical import twins_of
from rowkin.records import Array

INWARD = 16
# Shifted by q, this masks the arcs from and into q.
BOTH_WAYS = 1 | 1 << INWARD
NO_TWIN = -1


class Host(NamedTuple):
    """The graph in which patterns are sought. Setting `stop[0]` ends a search.

    Row v has the targets of vertex v, and row `inward_rows` + v its sources. Without direction
    those are one row. `edge_labels` follows `indices`, and is empty if the edges have none.
    `sampled` has the vertices to test, in rising order, and `points` their places in the sample.
    """

    indptr: Array
    indices: Array
    edge_labels: Array
    inward_rows: int
    sampled: Array
    points: Array
    stop: Array


class Query(NamedTuple):
    """A pattern, with what the search needs to know of each of its vertices.

    Attributes
    ----------
    label_start, label_end
        The range of the host's vertices that have its label.
    arcs, constraints
        The mask of its arcs, and of those that must be as in the pattern, present or absent.
    orbit
        The mask of the vertices in its orbit.
    earlier_twin, n_later_twins
        The last vertex before it that it can swap with while all others stay, and how many follow.
    by_rank
        The vertices from the hardest to place: those on cycles first, and then by falling degree.
    checked
        The mask of the arcs that a search may have to check, whatever its order.
    """

    pattern: Array
    label_start: Array
    label_end: Array
    arcs: Array
    constraints: Array
    orbit: Array
    earlier_twin: Array
    n_later_twins: Array
    by_rank: Array
    checked: int


def host_of(labelled: LabelledGraph, sample: Array, stop: Array) -> Host:
    graph = labelled.graph
    rows = _stacked(graph.out_links, graph.in_links) if graph.is_directed else graph
    points = np.argsort(sample)
    return Host(
        indptr=rows.indptr,
        # Unsigned indices spare numba its test for negative ones.
        indices=rows.indices.view(np.uint32),
        edge_labels=np.zeros(0, np.uint8) if rows.values is None else rows.values,
        inward_rows=len(graph) if graph.is_directed else 0,
        sampled=sample[points].astype(np.uint32),
        points=points.astype(np.uint32),
        stop=stop,
    )


def _stacked(upper: Adjacency, lower: Adjacency) -> Adjacency:
    has_values = upper.values is not None and lower.values is not None
    return Adjacency(
        indptr=np.concatenate([upper.indptr, lower.indptr[1:] + len(upper.indices)]),
        indices=np.concatenate([upper.indices, lower.indices]),
        values=np.concatenate([upper.values, lower.values]) if has_values else None,
    )


def query_of(
    pattern: Array, orbits: Array, label_starts: Array, *, is_directed: bool, is_induced: bool
) -> Query:
    vertices = np.arange(len(pattern))
    bits = 1 << vertices
    is_arc = pattern > 0
    np.fill_diagonal(is_arc, False)
    sources, targets = bits @ is_arc, is_arc @ bits
    ways = BOTH_WAYS if is_directed else 1
    arcs = sources | targets << INWARD if is_directed else sources
    twins = twins_of(pattern).tolist()
    degrees = np.bitwise_count(arcs).tolist()
    core = _two_core(arcs.tolist())
    ranks = [(-(core >> vertex & 1), -degree) for vertex, degree in enumerate(degrees)]
    everything = int(bits.sum())
    return Query(
        pattern=pattern,
        label_start=label_starts[pattern.diagonal()],
        label_end=label_starts[pattern.diagonal() + 1],
        arcs=arcs,
        constraints=(everything ^ bits) * ways if is_induced else arcs,
        orbit=(orbits[:, np.newaxis] == orbits) @ bits,
        earlier_twin=np.array(_earlier_twins(twins)),
        n_later_twins=np.array([twins[at + 1 :].count(twin) for at, twin in enumerate(twins)]),
        by_rank=np.array(sorted(range(len(ranks)), key=ranks.__getitem__)),
        # A vertex is drawn from the neighbours of a placed one, which gives that arc for free. So
        # unless absent arcs count, only those that close a cycle need a check.
        checked=(everything if is_induced else core) * ways,
    )


def _earlier_twins(twins: list[int]) -> list[int]:
    latest: dict[int, int] = {}
    earlier = []
    for vertex, twin in enumerate(twins):
        earlier.append(latest.get(twin, NO_TWIN))
        latest[twin] = vertex
    return earlier


def _two_core(arcs: list[int]) -> int:
    """The mask of the vertices that are left once leaves have been peeled off, again and again.

    A mutual pair of arcs counts as a cycle.
    """
    core = (1 << len(arcs)) - 1
    previous = None
    while core != previous:
        previous = core
        for vertex, own in enumerate(arcs):
            if (own & core * BOTH_WAYS).bit_count() <= 1:
                core &= ~(1 << vertex)
    return core

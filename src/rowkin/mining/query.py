"""The graph and the pattern, as the flat arrays that the matching kernels take."""

from typing import NamedTuple

import numpy as np
from numba import njit

from rowkin.data.labelled import LabelledGraph
from rowkin.mining.canonical import twins_of
from rowkin.records import Array
from rowkin.runtime.inlining import inlined


class Host(NamedTuple):
    """The graph in which patterns are sought. Setting `stop[0]` ends a search.

    `sample_index` has each vertex's position in `sample`, or -1. `edge_labels` follows `indices`,
    and is empty if the edges have none.
    """

    indptr: Array
    indices: Array
    edge_labels: Array
    label_starts: Array
    sample: Array
    sample_index: Array
    stop: Array
    is_induced: bool


class Query(NamedTuple):
    """A pattern, with what the search needs to know of each of its vertices.

    `neighbours` and `orbit` are masks, in which bit q stands for vertex q. `checked` masks the
    vertices whose edges the search must check. `by_degree` lists the vertices, highest first.
    """

    pattern: Array
    neighbours: Array
    degree: Array
    twin: Array
    orbit: Array
    by_degree: Array
    checked: int


def host_of(labelled: LabelledGraph, sample: Array, *, is_induced: bool, stop: Array) -> Host:
    graph = labelled.graph
    sample_index = np.full(len(graph), -1, np.int32)
    sample_index[sample] = np.arange(len(sample))
    edge_labels = np.zeros(0) if graph.values is None else graph.values
    return Host(
        indptr=graph.indptr,
        indices=graph.indices,
        edge_labels=edge_labels.astype(np.uint8),
        label_starts=labelled.starts,
        sample=sample,
        sample_index=sample_index,
        stop=stop,
        is_induced=is_induced,
    )


@inlined
def has_bit(mask: int, bit: int) -> bool:
    return (mask >> bit) & 1 != 0


@inlined
def host_degree(host: Host, vertex: int) -> int:
    return host.indptr[vertex + 1] - host.indptr[vertex]


@njit(cache=True, nogil=True)
def query_of(host: Host, pattern: Array, orbits: Array) -> Query:
    size = len(pattern)
    neighbours = np.zeros(size, np.int64)
    degree = np.zeros(size, np.int64)
    orbit = np.zeros(size, np.int64)
    for vertex in range(size):
        for other in range(size):
            if other != vertex and pattern[vertex, other] > 0:
                neighbours[vertex] |= 1 << other
                degree[vertex] += 1
            if orbits[other] == orbits[vertex]:
                orbit[vertex] |= 1 << other
    # A vertex is drawn from the neighbours of a placed one, which gives that edge for free. So
    # unless non-edges or edge labels count, only the edges that close a cycle need a check.
    checks_all = host.is_induced or len(host.edge_labels) > 0
    return Query(
        pattern=pattern,
        neighbours=neighbours,
        degree=degree,
        twin=twins_of(pattern),
        orbit=orbit,
        by_degree=np.argsort(-degree, kind="mergesort"),
        checked=(1 << size) - 1 if checks_all else _two_core(neighbours),
    )


@inlined
def _two_core(neighbours: Array) -> int:
    """The mask of the vertices that are left once leaves have been peeled off, again and again."""
    size = len(neighbours)
    core = (1 << size) - 1
    for _ in range(size):
        for vertex in range(size):
            inside = neighbours[vertex] & core
            has_at_most_one = inside & (inside - 1) == 0
            if has_at_most_one:
                core &= ~(1 << vertex)
    return core

"""Random graphs like a given one: with its labels shuffled, or if it has none, rewired."""

from collections.abc import Callable
from dataclasses import replace
from typing import Literal

import numpy as np

from rowkin.data.networks.adjacency import EdgeData
from rowkin.data.networks.labelled import LabelledGraph
from rowkin.runtime.seeding import generator

type Null = Literal["vertex labels", "edge labels", "rewiring"]

# These keep the shuffles apart from each other, and from the stream that draws the sample.
_SHUFFLE_STREAM = 1
_CENTRE_STREAM = 2


def null_of(labelled: LabelledGraph) -> Null:
    if len(labelled.labels) > 1:
        return "vertex labels"
    return "edge labels" if len(labelled.edge_labels) > 1 else "rewiring"


def shuffler(labelled: LabelledGraph, seed: int) -> Callable[[int], LabelledGraph]:
    """A function that makes the shuffled graph of a number, so that none need be kept."""
    null = null_of(labelled)
    if null == "rewiring":
        return _rewirer(labelled, seed)
    shuffle = _shuffle_vertex_labels if null == "vertex labels" else _shuffle_edge_labels
    return lambda number: shuffle(labelled, generator(seed, _SHUFFLE_STREAM, number))


def _shuffle_vertex_labels(labelled: LabelledGraph, random: np.random.Generator) -> LabelledGraph:
    codes = np.repeat(np.arange(len(labelled.labels)), np.diff(labelled.starts))
    return LabelledGraph.of(
        labelled.graph, random.permutation(codes), labelled.labels, labelled.edge_labels
    )


def _shuffle_edge_labels(labelled: LabelledGraph, random: np.random.Generator) -> LabelledGraph:
    graph = labelled.graph
    source, target, entries = graph.links()
    data = graph.out_links.data.take(random.permutation(entries))
    return replace(labelled, graph=graph.with_links(source, target, data))


def _rewirer(labelled: LabelledGraph, seed: int) -> Callable[[int], LabelledGraph]:
    """Each vertex keeps its mode, and its numbers of outward, inward and mutual links.

    The chains all start from one rewired graph. The given graph is then as far from it as any
    other, so a test is exact even if the chains are too short (Besag and Clifford, 1989).
    """
    # Only this null needs these kernels, and importing them takes time.
    from rowkin.network.rewiring import SWAPS_PER_EDGE, Links

    graph = labelled.graph
    centre = Links.of(graph).switched(generator(seed, _CENTRE_STREAM), SWAPS_PER_EDGE)

    def rewired(number: int) -> LabelledGraph:
        links = centre.switched(generator(seed, _SHUFFLE_STREAM, number), SWAPS_PER_EDGE)
        source = np.concatenate([links.first, links.second[links.is_mutual]])
        target = np.concatenate([links.second, links.first[links.is_mutual]])
        only_label = np.ones(len(source), np.uint8) if labelled.edge_labels else None
        return replace(
            labelled, graph=graph.with_links(source, target, EdgeData(values=only_label))
        )

    return rewired

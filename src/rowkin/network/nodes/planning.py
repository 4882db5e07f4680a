"""Which sources of labels are worth their columns, on a given graph with so many labels."""

from collections.abc import Iterator

import numpy as np

from rowkin.network.nodes.context import Context
from rowkin.network.nodes.layout import Source
from rowkin.network.nodes.sources import NODES_OF_A_LARGE_GRAPH
from rowkin.outcome import Outcome
from rowkin.records import Array

# Below this many columns, the direction of a node's attributes says too little of them.
_FEWEST_ATTRIBUTES_FOR_A_DIRECTION = 32
# Unlabelled nodes have little to add where more than this share is labelled.
_MOST_LABELLED_FOR_SELF_TRAINING = 0.25


def planned_sources(context: Context, labelled: Array, outcome: Outcome) -> tuple[Source, ...]:
    """The sources that can learn something here, in the order of `Source`."""
    chosen = {Source.FURTHER, Source.FURTHER_UNLIKE, Source.SIMILAR}
    if context.layout.attributes.topics:
        chosen.add(Source.FROM_TEXT)
    if not context.layout.is_sparse:
        chosen.update(_near_sources(context))
    if len(context.graph) < NODES_OF_A_LARGE_GRAPH:
        chosen.update(_costly_sources(context, labelled, outcome))
    return tuple(source for source in Source if source in chosen)


def _near_sources(context: Context) -> Iterator[Source]:
    yield from (Source.NEIGHBOURS, Source.TWO_STEPS)
    if context.graph.is_directed:
        yield from (Source.IN_LINKS, Source.OUT_LINKS)


def _costly_sources(context: Context, labelled: Array, outcome: Outcome) -> Iterator[Source]:
    graph = context.graph
    observed = context.layout.task.family.observed(outcome)
    are_indicators = np.isin(observed, (0, 1)).all()
    if not context.layout.is_sparse:
        if graph.is_directed:
            yield from (Source.NEAREST_BY_IN_LINKS, Source.NEAREST_BY_OUT_LINKS)
            yield from (Source.FROM_IN_LINKS, Source.FROM_OUT_LINKS)
        else:
            yield from (Source.NEAREST_BY_LINKS, Source.FROM_LINKS)
        features = context.label_features
        labels = features.visible(labelled, outcome)
        if are_indicators and features.sources.implication.is_telling(labels):
            yield Source.IMPLIED
    is_wide = context.attributes.shape[1] >= _FEWEST_ATTRIBUTES_FOR_A_DIRECTION
    if is_wide and len(labelled) <= _MOST_LABELLED_FOR_SELF_TRAINING * len(graph):
        yield Source.FROM_NEARBY
        if are_indicators:
            yield from (Source.FROM_CLUSTERS, Source.FROM_CLOSE_CLUSTERS)

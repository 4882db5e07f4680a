"""What published effects must allow for, beyond groups: filled gaps, time and a graph."""

from dataclasses import replace

import numpy as np
import pandas as pd

from rowkin.data.networks.graphs import Graph
from rowkin.models.sample import Blocks, Gap, Gaps, Sample
from rowkin.prepare.encoding import Encoder
from rowkin.problem.problem import Problem
from rowkin.records import Array
from rowkin.runtime.seeding import generator

# Longer periods hold more of a slow dependence, and more of them give a surer variance. Between
# these bounds there are half as many as the root of the number of times.
_FEWEST_PERIODS = 8
_MOST_PERIODS = 16
# Beyond this, finding communities would take longer than the fit that they serve.
_MOST_EDGES_FOR_COMMUNITIES = 1_000_000


def for_effects(sample: Sample, problem: Problem, encoder: Encoder, seed: int) -> Sample:
    time = problem.time
    if problem.in_parts:
        index = sample.features.trend_index
        time = None if index is None else sample.features.values[:, index]
    blocks = [] if time is None else [periods(time)]
    if problem.side:
        from rowkin.network.nodes.side import NodeSide

        if isinstance(problem.side, NodeSide):
            blocks.append(regions(problem.side.context.graph, problem.side.nodes, seed))
    return replace(sample, blocks=tuple(blocks), gaps=_gaps(sample, problem.frame, encoder, seed))


def periods(time: Array) -> Blocks:
    """Runs of about as many rows each. Rows of one time stay together."""
    _, moment, counts = np.unique(time, return_inverse=True, return_counts=True)
    n_periods = int(np.clip(np.sqrt(len(counts)) / 2, _FEWEST_PERIODS, _MOST_PERIODS))
    period: Array = np.arange(len(counts))
    if len(counts) > _MOST_PERIODS:
        period = (np.cumsum(counts) - counts / 2) * n_periods // len(time)
    return Blocks(labels=pd.factorize(period[moment])[0], unit="period", whole="time")


def regions(graph: Graph, nodes: Array, seed: int) -> Blocks:
    """The communities of some nodes, and the links among those nodes."""
    from rowkin.mining.communities import leiden
    from rowkin.network.nodes import sampling

    graph = graph.undirected()
    if 0 < graph.n_edges <= _MOST_EDGES_FOR_COMMUNITIES:
        labels = leiden(graph, 1.0, generator(seed))[nodes]
    else:
        labels = sampling.regions(graph, nodes, seed)
    links = (graph.matrix[nodes][:, nodes] != 0).astype(float)
    return Blocks(labels=pd.factorize(labels)[0], unit="region", whole="the network", links=links)


def _gaps(sample: Sample, frame: pd.DataFrame, encoder: Encoder, seed: int) -> Gaps | None:
    if encoder.donors is None:
        return None
    features = encoder.unprojected.encode(frame) if encoder.projection else sample.features
    sources = np.array([each.source for each in features.info])
    columns = [
        Gap(features=np.flatnonzero(sources == name), is_missing=frame[name].isna().to_numpy())
        for name in encoder.donors.names
        if name in sources and 0 < frame[name].count() < len(frame)
    ]
    if not columns:
        return None
    return Gaps(features=features, columns=columns, projection=encoder.projection, seed=seed)

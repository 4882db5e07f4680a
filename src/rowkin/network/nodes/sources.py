"""What each source of labels says about a node, given the labels that are visible."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rowkin.data.networks.graphs import Graph
from rowkin.network.attributes import Attributes
from rowkin.network.diffusion import TINY, diffuse, neighbour_mean, normalised_adjacency
from rowkin.network.nodes.implication import Implication
from rowkin.network.nodes.layout import Source
from rowkin.network.nodes.link_profiles import LinkProfiles
from rowkin.network.nodes.nearby import directions, mean_weight, nearby_attributes
from rowkin.network.nodes.regressions import Ridge
from rowkin.network.nodes.visible import VisibleLabels, shrunk_mean
from rowkin.records import Array

NODES_OF_A_LARGE_GRAPH = 200_000

# Each mean is shrunk towards the overall one, as if by so much volume that was average. Further
# away the volume is itself an average over many nodes, and needs less. The last is a share of the
# volume that a node has on average.
_NEIGHBOUR_PRIOR = 1
_TWO_STEP_PRIOR = 0.5
_DIFFUSED_PRIOR_SHARE = 0.2
# Until so many edges between labelled nodes say otherwise, like is taken to link to like.
_PRIOR_EDGES = 5

# The damping of PageRank. Each step passes over all the edges, for every fold of every fit.
_LABEL_DAMPING = 0.85
_LABEL_STEPS = 8
_LABEL_STEPS_IF_LARGE = 2

# Personalised PageRank with the teleport and the steps of APPNP (Gasteiger and others, 2019).
_ATTRIBUTE_DAMPING = 0.9
_ATTRIBUTE_STEPS = 10
# Averaging shrinks the diffused attributes, and the spectral vectors must not drown them out.
_SPECTRAL_SCALE = 0.3
# Where edges say much of the class, attributes are best diffused far, and elsewhere little. The
# models get both, and weigh them.
_NEARBY_DAMPING = 0.85
_CLOSE_BY_DAMPING = 0.6


@dataclass(frozen=True, kw_only=True)
class Sources:
    """All that needs no label is made on first use, and then serves every fold.

    `attributes` and `positions` have a row for each node, and `pooled` names some of the former.
    """

    graph: Graph
    coding: Attributes
    attributes: Array
    positions: Array
    pooled: list[int]

    def deviations(self, source: Source, labels: VisibleLabels, nodes: Array) -> Array:
        """For some nodes, how far from the overall mean of each output the source puts them."""
        graph = self.graph
        match source:
            case Source.NEIGHBOURS:
                return shrunk_mean(graph.matrix[nodes] @ labels.signal, _NEIGHBOUR_PRIOR)
            case Source.IN_LINKS:
                return shrunk_mean(graph.in_links.matrix[nodes] @ labels.signal, _NEIGHBOUR_PRIOR)
            case Source.OUT_LINKS:
                return shrunk_mean(graph.out_links.matrix[nodes] @ labels.signal, _NEIGHBOUR_PRIOR)
            case Source.TWO_STEPS:
                two_steps = neighbour_mean(graph, graph.matrix @ labels.signal)
                return shrunk_mean(two_steps[nodes], _TWO_STEP_PRIOR)
            case Source.FURTHER:
                return self._propagated(labels, nodes, np.eye(labels.signal.shape[1]))
            case Source.FURTHER_UNLIKE:
                return self._propagated(labels, nodes, self._compatibility(labels))
            case Source.NEAREST_BY_LINKS | Source.NEAREST_BY_OUT_LINKS:
                return self._out_profiles.among_nearest(labels, nodes)
            case Source.NEAREST_BY_IN_LINKS:
                return self._in_profiles.among_nearest(labels, nodes)
            case Source.FROM_LINKS | Source.FROM_OUT_LINKS:
                return self._out_profiles.by_regression(labels, nodes)
            case Source.FROM_IN_LINKS:
                return self._in_profiles.by_regression(labels, nodes)
            case Source.IMPLIED:
                return self.implication.deviations(labels, nodes)
            case Source.SIMILAR:
                return Ridge(self.embedding).predict(labels, nodes)
            case Source.FROM_TEXT:
                return Ridge(self.attributes[:, self.coding.n_scores :]).predict(labels, nodes)
            case Source.FROM_NEARBY:
                return self._nearby.cautious(labels, nodes)
            case Source.FROM_CLUSTERS:
                return self._nearby.self_trained(labels, nodes)
            case Source.FROM_CLOSE_CLUSTERS:
                return self._close_by.self_trained(labels, nodes)

    @property
    def implication(self) -> Implication:
        return Implication(self.graph, self.attributes[:, self.pooled])

    @cached_property
    def embedding(self) -> Array:
        """Each node's own numbers and levels, all attributes diffused, and its spectral position.

        Text gains most from being diffused, so a node's own topics are not kept beside that.
        """
        n_scores = self.coding.n_scores
        diffused = diffuse(
            self._adjacency, self.attributes, damping=_ATTRIBUTE_DAMPING, steps=_ATTRIBUTE_STEPS
        )
        if diffused.shape[1] > n_scores:
            topics = diffused[:, n_scores:]
            # A diffused text's length follows the degree. Only its direction tells its topic.
            diffused[:, n_scores:] = directions(topics) * np.sqrt(topics.var(axis=0).sum())
        own = self.attributes[:, :n_scores]
        return np.hstack([own, diffused, _SPECTRAL_SCALE * self.positions])

    def _propagated(self, labels: VisibleLabels, nodes: Array, passed_on: Array) -> Array:
        """Diffuse the signal, which is multiplied by `passed_on` along each edge."""
        is_large = len(self.graph) >= NODES_OF_A_LARGE_GRAPH
        passed_on = passed_on.astype(np.float32)
        diffused = start = self._adjacency @ labels.signal @ passed_on
        for _ in range(_LABEL_STEPS_IF_LARGE if is_large else _LABEL_STEPS):
            spread = self._adjacency @ diffused @ passed_on
            diffused = (1 - _LABEL_DAMPING) * start + _LABEL_DAMPING * spread
        prior_volume = _DIFFUSED_PRIOR_SHARE * np.float32(labels.labelled_share)
        return shrunk_mean(diffused[nodes], prior_volume)

    def _compatibility(self, labels: VisibleLabels) -> Array:
        """What a signal at one end of an edge says of the other, scaled so that none grows.

        It is the covariance of the outputs across the edges between visible labels. See Gatterbauer
        and others (2015), Linearized and single-pass belief propagation.
        """
        deviations = labels.deviations
        across_edges = deviations.T @ (self.graph.matrix @ deviations) / mean_weight(self.graph)
        within_nodes = deviations.T @ deviations / max(len(labels.nodes), 1)
        covariance = across_edges + _PRIOR_EDGES * within_nodes
        passed_on = np.eye(labels.signal.shape[1])
        passed_on[:-1, :-1] = covariance / max(np.linalg.norm(covariance, 2), TINY)
        return passed_on

    @cached_property
    def _adjacency(self) -> Any:
        return normalised_adjacency(self.graph)

    @cached_property
    def _out_profiles(self) -> LinkProfiles:
        return LinkProfiles(self.graph.out_links)

    @cached_property
    def _in_profiles(self) -> LinkProfiles:
        return LinkProfiles(self.graph.in_links)

    @cached_property
    def _nearby(self) -> Ridge:
        return Ridge(nearby_attributes(self.graph, self.attributes, _NEARBY_DAMPING))

    @cached_property
    def _close_by(self) -> Ridge:
        return Ridge(nearby_attributes(self.graph, self.attributes, _CLOSE_BY_DAMPING))

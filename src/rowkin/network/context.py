"""The columns that a network adds to a table of its nodes.

Those of structure and attributes use every node and no label. Those of labels are made anew for
each fold, and a labelled node's are made without its own label: even by way of a neighbour, that
would give it away.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rowkin.data.graphs import Graph
from rowkin.models.stacking import fit_stacking_weights
from rowkin.network.collective import learned_vote
from rowkin.network.layout import Layout
from rowkin.network.structure import diffused, neighbour_mean, node_measures, normalised, spectrum
from rowkin.options.network import Iteration
from rowkin.outcome import Outcome
from rowkin.records import Array
from rowkin.runtime.seeding import generator

DEGREE = "degree in the network"
_PARTS = 8


@dataclass(frozen=True)
class Context:
    """A graph with each node's attributes and spectral vectors."""

    layout: Layout
    graph: Graph
    attributes: Array
    vectors: Array

    @classmethod
    def learn(cls, layout: Layout, graph: Graph, attributes: Array, labelled: int) -> "Context":
        """Few labels could not sort out many vectors."""
        rank = int(np.clip(labelled // 60, 2, 32 if len(graph) < 200_000 else 16))
        return cls(
            layout,
            graph,
            attributes,
            spectrum(graph, rank, 12 if graph.n_edges < 1_000_000 else 3)[1],
        )

    @cached_property
    def fixed_columns(self) -> pd.DataFrame:
        graph, measures = self.graph, node_measures(self.graph)
        columns = {
            DEGREE: graph.degree,
            "clustering in the network": measures["clustering"].to_numpy(),
            "core number": measures["core"].to_numpy(),
            "PageRank, times the mean": len(graph) * measures["pagerank"].to_numpy(),
        }
        leading = self.layout.attributes.leading(self.layout.pooled)
        near = np.column_stack(
            [np.log1p(graph.degree), self.attributes[:, list(leading.values())]]
        ).astype(np.float32)
        for where in ("among neighbours", "two steps away"):
            near = neighbour_mean(graph, near)
            columns |= {
                f"{name} {where}": each
                for name, each in zip(["log degree", *leading], near.T, strict=True)
            }
        columns |= {
            f"network position {number + 1}": each
            for number, each in enumerate(np.arcsinh(self.vectors.T))
        }
        return pd.DataFrame(columns, dtype=np.float32)

    @cached_property
    def _spreading(self) -> Any:
        return normalised(self.graph)

    @cached_property
    def _spread_attributes(self) -> Array:
        """Text gains most from being spread, and a node's own numbers must stay in sight."""
        width = self.layout.attributes.scores.starts[-1]
        spread = diffused(self._spreading, self.attributes, 0.9, 10)
        if spread.shape[1] > width:
            # A spread text's length follows the node's degree. Only its direction tells its topic.
            topics = spread[:, width:] - spread[:, width:].mean(0)
            lengths = np.linalg.norm(topics, axis=1, keepdims=True)
            spread[:, width:] = topics * (np.sqrt(np.mean(lengths**2)) / (lengths + 1e-9))
        return np.hstack([self.attributes[:, :width], spread, 0.3 * np.arcsinh(self.vectors)])

    def _similar(self, seen: Array, rows: Array) -> Array:
        """Ridge regression of the seen labels on the spread attributes, for some rows."""
        known = np.flatnonzero(seen[:, -1])
        known = known[:: len(known) // 20_000 + 1]
        if not len(known):
            return seen[rows, :-1]
        inputs, weight = self._spread_attributes[known].astype(float), seen[known, -1:]
        centre = np.average(inputs, 0, weight[:, 0])
        gram = (weight * (inputs - centre)).T @ (inputs - centre)
        gram += (np.trace(gram) / len(known) + 1e-9) * np.eye(len(gram))
        return (self._spread_attributes[rows] - centre) @ np.linalg.solve(
            gram, (inputs - centre).T @ seen[known, :-1]
        )

    def label_columns(self, nodes: Array, outcome: Outcome) -> tuple[pd.DataFrame, list[bool]]:
        """Every node's columns when only `nodes` are labelled, and whether each vote settled."""
        family, size = self.layout.task.family, len(self.graph)
        volume = outcome.volume / outcome.volume.mean()
        observed = family.observed(outcome)
        centre = np.average(observed, 0, volume)
        signal = np.column_stack([volume[:, None] * (observed - centre), volume]).astype(np.float32)
        kinds = len(self.layout.reaches)
        part, found = np.full(size, -1), np.zeros((size, kinds * len(centre)), np.float32)
        # Parts take turns along the target, so that each leaves the same mean behind.
        part[nodes[np.lexsort((generator(self.layout.seed).random(len(nodes)), outcome.y))]] = (
            np.arange(len(nodes)) % _PARTS
        )
        for number in range(-1, _PARTS):
            seen, rows = np.zeros((size, signal.shape[1]), np.float32), part == number
            seen[nodes] = signal * (part[nodes] != number)[:, None]
            near = self.graph.matrix @ seen
            two = neighbour_mean(self.graph, near)
            far = diffused(
                self._spreading, self._spreading @ seen, 0.85, 8 if size < 200_000 else 2
            )
            usual = np.float32(len(nodes) / size)
            means = [
                sums[rows, :-1] / (sums[rows, -1:] + prior)
                for sums, prior in ((near, 1), (two, 0.5), (far, 0.2 * usual))
            ]
            found[rows] = np.hstack([*means, self._similar(seen, rows)][-kinds:]) + np.tile(
                centre, kinds
            )
        table = pd.DataFrame(found, columns=self.layout.label_columns)
        converged = []
        for iteration, names in zip(self.layout.iterations, self.layout.vote_columns, strict=True):
            deviations = [each - centre for each in np.split(found.astype(float), kinds, 1)]
            table[names], has_converged = self._vote(iteration, nodes, outcome, deviations)
            converged.append(has_converged)
        return table, converged

    def _vote(
        self, iteration: Iteration, nodes: Array, outcome: Outcome, deviations: list[Array]
    ) -> tuple[Array, bool]:
        """Every node's linear predictor by iterative classification, and whether it settled."""
        task = self.layout.task
        family = task.family
        known = np.zeros((len(self.graph), len(task.classes)), np.float32)
        known[nodes, task.labels(outcome)] = 1
        chances, _, converged = learned_vote(
            self.graph, known, self._spread_attributes, iteration, self.layout.seed
        )
        # Few labels cannot pin down the local classifier's many weights, so it is shrunk towards
        # one weight for each kind of label column, shared by the classes.
        moves = [family.null_predictor(outcome) + 4 * each for each in deviations]
        stacking = fit_stacking_weights(
            [each[nodes] for each in moves], outcome, family, prior_precision=0.3
        )
        trust = len(nodes) / (len(nodes) + self._spread_attributes.shape[1] * family.n_outputs)
        local = family.link(chances[:, -family.n_outputs :])
        return trust * local + (1 - trust) * stacking.apply(moves), converged

    def columns(self, nodes: Array, outcome: Outcome, wanted: Array) -> pd.DataFrame:
        labels, _ = self.label_columns(nodes, outcome)
        return pd.concat([self.fixed_columns.iloc[wanted], labels.iloc[wanted]], axis=1).astype(
            float
        )

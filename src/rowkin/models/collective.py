"""Iterative classification as one of the models of `fit`."""

from dataclasses import dataclass

import numpy as np

from rowkin.models.base import Capabilities, FitResult, Model
from rowkin.options.network import Iteration, Pooling, Updates
from rowkin.outcome import Outcome
from rowkin.predictors.linear import Linear
from rowkin.prepare.design import Design, DesignTerm
from rowkin.prepare.features import Features
from rowkin.tasks import Task


@dataclass(kw_only=True, repr=False, eq=False)
class Collective(Model):
    """Iterative classification over attributes that are spread through the network.

    It needs the whole graph at once, so it runs where a fold's network columns are made. Its linear
    predictor is the last of the columns that it sees. `Iteration` describes the options.
    """

    is_seeded = False
    pooling: Pooling = "mean"
    updates: Updates = "random"
    rounds: int = 20

    @property
    def iteration(self) -> Iteration:
        return Iteration(pooling=self.pooling, updates=self.updates, rounds=self.rounds)

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities(needs_graph=True)

    def supports(self, task: Task) -> bool:
        return bool(task.classes)

    def _learn(self, features: Features, outcome: Outcome, task: Task) -> FitResult:
        n_features = len(features.info)
        n_outputs = task.family.n_outputs
        unscaled = Design(tuple(DesignTerm(index, 1, 0.0) for index in range(n_features)))
        picks_the_last = np.eye(n_features, n_outputs, n_outputs - n_features)
        return FitResult(Linear(np.zeros(n_outputs), unscaled, picks_the_last))

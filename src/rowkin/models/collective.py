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

    It needs the whole graph at once, so it learns where a fold's network columns are made, under
    its `iteration`. The last of those columns are its linear predictor, and all that is left to do
    here is to pass them on. `Iteration` describes the options.
    """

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
        unscaled = [DesignTerm(start=index, width=1, centre=0.0) for index in range(n_features)]
        # An identity matrix in the last rows, and zeros above it.
        coefficients = np.eye(n_features, n_outputs, k=n_outputs - n_features)
        predictor = Linear(
            base=np.zeros(n_outputs), design=Design(tuple(unscaled)), coefficients=coefficients
        )
        return FitResult(predictor)

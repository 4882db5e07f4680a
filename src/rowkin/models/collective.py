"""Iterative classification as one of the models of `fit`."""

from dataclasses import dataclass

import numpy as np

from rowkin.families import Family, Outcome
from rowkin.models.base import FitResult, Model
from rowkin.options.network import Iteration, Pooling, Updates
from rowkin.predictors.fitted import Fitted
from rowkin.predictors.linear import Linear
from rowkin.prepare.design import Design, Term
from rowkin.prepare.features import Features


@dataclass(kw_only=True, repr=False, eq=False)
class Collective(Model):
    """Iterative classification over attributes that are spread through the network.

    It needs the whole graph at once, so it runs where a fold's network columns are made. Its links
    are the last of those columns, which no other model sees. `Iteration` describes the options.
    """

    is_seeded = False
    pooling: Pooling = "mean"
    updates: Updates = "random"
    rounds: int = 20

    @property
    def iteration(self) -> Iteration:
        return Iteration(pooling=self.pooling, updates=self.updates, rounds=self.rounds)

    def _learn(self, features: Features, outcome: Outcome, family: Family) -> FitResult:
        width, outputs = len(features.info), family.n_outputs
        design = Design(tuple(Term(place, 1, 0.0) for place in range(width)))
        return FitResult(
            Fitted(Linear(np.zeros(outputs), design, np.eye(width, outputs, outputs - width)))
        )

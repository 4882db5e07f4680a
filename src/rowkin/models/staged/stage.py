"""The stage in which a model fits the mean."""

from collections.abc import Callable
from dataclasses import dataclass

from rowkin.families import Family
from rowkin.models.fit_result import FitResult
from rowkin.outcome import Outcome
from rowkin.prepare.features import Features
from rowkin.records import Array
from rowkin.tasks import Task


@dataclass(frozen=True, kw_only=True)
class MeanStage:
    """A model's own `Model.learn`, with the features that it is to learn from.

    A model that `reads_inputs` gets a shape that allows for them, and any other the marginal one.
    """

    learner: Callable[[Features, Outcome, Task], FitResult]
    features: Features
    reads_inputs: bool
    seed: int

    def learn(self, outcome: Outcome, family: Family) -> FitResult:
        return self.learner(self.features, outcome, Task(family))

    def fitted(self, result: FitResult) -> Array:
        """The linear predictor of the training rows."""
        if result.linear_predictor is None:
            return result.predictor.linear_predictor(self.features.values)
        return result.linear_predictor

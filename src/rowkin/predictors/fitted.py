"""A fitted model: all that it takes to go from a typed frame to a linear predictor."""

import numpy as np
import pandas as pd
from msgspec import structs

from rowkin.predictors.stack import AnyPredictor
from rowkin.prepare.encoding import Encoder
from rowkin.records import Array, Record


class FittedModel(Record, frozen=True):
    """A predictor, with the encoder that was learned from the same rows.

    `background` holds made-up rows of features, to explain against. A model that is only scored
    needs none.
    """

    encoder: Encoder
    predictor: AnyPredictor
    background: Array | None = None

    @property
    def members(self) -> tuple[FittedModel, ...]:
        """As for a bag, of which this is the smallest."""
        return (self,)

    def linear_predictor(self, frame: pd.DataFrame) -> Array:
        return self.predictor.linear_predictor(self.encoder.values(frame))

    def from_unprojected(self, values: Array) -> Array:
        """The linear predictor of features that still stand for the user's own columns."""
        projection = self.encoder.projection
        return self.predictor.linear_predictor(projection.apply(values) if projection else values)

    def with_priors(self, trained: Array, stated: Array) -> FittedModel:
        return structs.replace(self, predictor=self.predictor.with_priors(trained, stated))


class Bag(Record, frozen=True):
    """The mean linear predictor of models that each have their own encoder, as folds' fits do."""

    members: tuple[FittedModel, ...]

    def __post_init__(self) -> None:
        if not self.members:
            raise ValueError("a bag is empty")

    def linear_predictor(self, frame: pd.DataFrame) -> Array:
        return np.mean([member.linear_predictor(frame) for member in self.members], axis=0)

    def with_priors(self, trained: Array, stated: Array) -> Bag:
        return Bag(tuple(member.with_priors(trained, stated) for member in self.members))

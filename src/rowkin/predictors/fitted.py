"""A fitted model: any predictor with its family's shape, or a blend of fitted models."""

from collections.abc import Sequence

import numpy as np
from msgspec import structs

from rowkin.families import append_shape, contrast
from rowkin.predictors.base import Predictor
from rowkin.predictors.bayes import Bayes, Evidence, LinearBayes
from rowkin.predictors.linear import Linear
from rowkin.predictors.neural import Network
from rowkin.predictors.tables import Tables
from rowkin.predictors.trees import Trees
from rowkin.records import Array, Record


def combine(base: Array, weights: Array, linear_predictors: Sequence[Array]) -> Array:
    """`base` plus the weighted links. A shape column, if they have one, is averaged."""
    outputs = len(base)
    mean = base + sum(
        w * linear_predictor[:, :outputs]
        for w, linear_predictor in zip(weights, linear_predictors, strict=True)
    )
    if linear_predictors[0].shape[1] == outputs:
        return mean
    shape = np.average(
        [linear_predictor[:, outputs] for linear_predictor in linear_predictors], 0, weights + 1e-12
    )
    return np.column_stack([mean, shape])


class Blend(Predictor, frozen=True):
    parts: "tuple[Fitted, ...]"
    weights: Array

    def linear_predictor(self, values: Array) -> Array:
        return combine(
            self.base, self.weights, [part.linear_predictor(values) for part in self.parts]
        )


class Fitted(Record, frozen=True):
    """`shape` completes the link where the family has one and the predictor gives only a mean."""

    predictor: Linear | LinearBayes | Bayes | Tables | Trees | Network | Blend
    shape: float | None = None

    def linear_predictor(self, values: Array) -> Array:
        # Every predictor reads a column at a time.
        linear_predictor = self.predictor.linear_predictor(np.asfortranarray(values))
        return (
            linear_predictor if self.shape is None else append_shape(linear_predictor, self.shape)
        )

    @property
    def evidence(self) -> Evidence | None:
        return self.predictor.evidence if isinstance(self.predictor, Bayes | LinearBayes) else None

    def with_priors(self, old: Array, new: Array) -> "Fitted":
        """The model of classes for a population with other shares of them."""
        if self.evidence:
            return Fitted(structs.replace(self.evidence, priors=new).predictor())
        return Fitted(
            structs.replace(self.predictor, base=self.predictor.base + contrast(np.log(new / old)))
        )

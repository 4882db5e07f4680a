"""A fitted model: any predictor with its family's shape, or a blend of fitted models."""

from collections.abc import Sequence

import numpy as np
from msgspec import structs

from rowkin.families import contrast, with_shape
from rowkin.predictors.base import Predictor
from rowkin.predictors.bayes import Bayes, Evidence, LinearBayes
from rowkin.predictors.linear import Linear
from rowkin.predictors.network import Network
from rowkin.predictors.tables import Tables
from rowkin.predictors.trees import Trees
from rowkin.records import Array, Record


def combine(base: Array, weights: Array, links: Sequence[Array]) -> Array:
    """`base` plus the weighted links. A shape column, if they have one, is averaged."""
    outputs = len(base)
    mean = base + sum(w * link[:, :outputs] for w, link in zip(weights, links, strict=True))
    if links[0].shape[1] == outputs:
        return mean
    shape = np.average([link[:, outputs] for link in links], 0, weights + 1e-12)
    return np.column_stack([mean, shape])


class Blend(Predictor, frozen=True):
    parts: "tuple[Fitted, ...]"
    weights: Array

    def link(self, values: Array) -> Array:
        return combine(self.base, self.weights, [part.link(values) for part in self.parts])


class Fitted(Record, frozen=True):
    """`shape` completes the link where the family has one and the predictor gives only a mean."""

    predictor: Linear | LinearBayes | Bayes | Tables | Trees | Network | Blend
    shape: float | None = None

    def link(self, values: Array) -> Array:
        # Every predictor reads a column at a time.
        link = self.predictor.link(np.asfortranarray(values))
        return link if self.shape is None else with_shape(link, self.shape)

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

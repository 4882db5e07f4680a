"""A weighted sum of predictors that see the same features."""

from collections.abc import Sequence

import numpy as np

from rowkin.predictors.base import Predictor, Trend
from rowkin.predictors.bayes import BayesRule, LinearBayes
from rowkin.predictors.kernel import KernelMachine
from rowkin.predictors.linear import Linear
from rowkin.predictors.neural import NeuralNetwork
from rowkin.predictors.perils import PerilSum
from rowkin.predictors.tables import Tables
from rowkin.predictors.trees import Trees
from rowkin.records import Array

# Stacking may shrink every weight to zero, and the shapes must still have an average.
SHAPE_WEIGHT_FLOOR = 1e-12


def combine(base: Array, weights: Array, linear_predictors: Sequence[Array]) -> Array:
    """`base` plus the weighted linear predictors. Shape columns, if they have any, are averaged."""
    n_outputs = len(base)
    weighted = zip(weights, linear_predictors, strict=True)
    mean = base + sum(weight * each[:, :n_outputs] for weight, each in weighted)
    if linear_predictors[0].shape[1] == n_outputs:
        return mean
    shapes = [each[:, n_outputs:] for each in linear_predictors]
    return np.hstack([mean, np.average(shapes, axis=0, weights=weights + SHAPE_WEIGHT_FLOOR)])


class Stack(Predictor, frozen=True):
    parts: tuple[AnyPredictor, ...]
    weights: Array

    def output(self, values: Array) -> Array:
        parts = [part.linear_predictor(values) for part in self.parts]
        return combine(self.base, self.weights, parts)


# Every predictor that a model file may hold.
AnyPredictor = (
    Linear
    | LinearBayes
    | BayesRule
    | Tables
    | PerilSum
    | Trees
    | KernelMachine
    | NeuralNetwork
    | Stack
    | Trend
)

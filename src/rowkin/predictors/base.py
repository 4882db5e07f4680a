"""The part that all predictors share."""

from typing import Any, Self

import numpy as np
from msgspec import structs

from rowkin.families import append_shape, contrast
from rowkin.records import Array, Record


class VaryingShape:
    """A shape that depends on the features, and is learned apart from the mean.

    It may hold predictors in turn, so the model file's reader names its record.
    """

    __slots__ = ()

    def columns(self, values: Array) -> Array:
        raise NotImplementedError


class _Shaped(Record, frozen=True, kw_only=True):
    # A class of its own, since only a keyword-only default may precede the subclasses' fields.
    shape: Array | None = None
    trend: Trend | None = None
    varying_shape: VaryingShape | None = None


class Predictor(_Shaped, frozen=True):
    """A function from features to a linear predictor.

    `base` is its constant, one number for each output. `shape` or `varying_shape` completes the
    linear predictor where the family has a shape and `output` gives only the mean. A `trend` is
    added to the mean of rows that are later than those of training.
    """

    base: Array

    def output(self, values: Array) -> Array:
        """The linear predictor, but for any shape that is kept apart and any trend."""
        raise NotImplementedError

    def linear_predictor(self, values: Array) -> Array:
        # Every predictor reads a column at a time.
        values = np.asfortranarray(values)
        output = self.output(values)
        if self.trend:
            drift = self.trend.output(values)
            n_shapes = output.shape[1] - drift.shape[1]
            output = output + np.pad(drift, ((0, 0), (0, n_shapes)))
        if self.varying_shape:
            return np.hstack([output, self.varying_shape.columns(values)])
        return output if self.shape is None else append_shape(output, self.shape)

    def without_shape(self) -> Self:
        """The same predictor of the mean, without the cost of a shape that is kept apart."""
        return structs.replace(self, shape=None, varying_shape=None)

    @property
    def bayes_evidence(self) -> Any:
        """The `Evidence` behind the prediction, if it is made by Bayes' rule."""
        return None

    def with_priors(self, trained: Array, stated: Array) -> Predictor:
        """The model of classes for a population with other shares of them."""
        return structs.replace(self, base=self.base + contrast(np.log(stated / trained)))


class Additive(Predictor, frozen=True):
    """A constant plus terms that each depend on a feature or two."""

    def terms(self) -> list[tuple[int, ...]]:
        """The features of each term."""
        raise NotImplementedError

    def effect(self, term: int, *columns: Array) -> Array:
        """One term's part of the linear predictor, given the values of its features."""
        raise NotImplementedError

    def output(self, values: Array) -> Array:
        total = np.tile(self.base, (len(values), 1))
        for term, indices in enumerate(self.terms()):
            total += self.effect(term, *(values[:, index] for index in indices))
        return total


class Trend(Additive, frozen=True):
    """After the time `start`, a `step` plus a `slope` for each further unit of time.

    `index` is that of the feature that holds the time.
    """

    index: int
    start: float
    step: Array
    slope: Array

    def terms(self) -> list[tuple[int, ...]]:
        return [(self.index,)]

    def effect(self, term: int, *columns: Array) -> Array:
        elapsed = columns[0][:, None] - self.start
        return np.where(elapsed > 0, self.step + self.slope * elapsed, 0.0)

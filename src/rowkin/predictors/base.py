"""The part that all predictors share."""

import numpy as np

from rowkin.records import Array, Record


class Predictor(Record, frozen=True):
    """A function from features to a link. `base` is its constant, one number for each output."""

    base: Array

    def linear_predictor(self, values: Array) -> Array:
        raise NotImplementedError


class Additive(Predictor, frozen=True):
    """A constant plus terms that each depend on a feature or two."""

    def terms(self) -> list[tuple[int, ...]]:
        """The features of each term."""
        raise NotImplementedError

    def effect(self, term: int, *columns: Array) -> Array:
        """One term's part of the link, given the values of its features."""
        raise NotImplementedError

    def linear_predictor(self, values: Array) -> Array:
        linear_predictor = np.tile(self.base, (len(values), 1))
        for term, places in enumerate(self.terms()):
            linear_predictor += self.effect(term, *(values[:, place] for place in places))
        return linear_predictor

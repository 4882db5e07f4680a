"""The predictor of a generalised linear model."""

import numpy as np

from rowkin.predictors.base import Additive
from rowkin.prepare.design import Design, DesignTerm
from rowkin.prepare.splines import FEWEST_KNOTS, interpolate
from rowkin.records import Array, Record


class Spline(Record, frozen=True):
    """What a number adds to its straight line: a restricted cubic spline, and nothing for a gap.

    Attributes
    ----------
    feature
        The number's index.
    knots
        In its own units. Where it enters by its logarithm, the spline is of the logarithm too.
    heights
        A row for each knot, and a column for each output.
    is_clear
        Whether the bend is beyond chance, allowing for all the numbers that were tested.
    """

    feature: int
    knots: Array
    heights: Array
    is_clear: bool = False

    def __post_init__(self) -> None:
        is_rising = (np.diff(self.knots) > 0).all()
        if not (is_rising and len(self.heights) == len(self.knots) >= FEWEST_KNOTS):
            raise ValueError("a spline does not match its knots")

    def at(self, column: Array, term: DesignTerm) -> Array:
        return interpolate(term.standardised(column), term.standardised(self.knots), self.heights)


class Linear(Additive, frozen=True):
    """`coefficients` has a row for each column of the design and a column for each output."""

    design: Design
    coefficients: Array
    splines: tuple[Spline, ...] = ()

    def __post_init__(self) -> None:
        # A damaged model file must fail when it is loaded, and not at its first prediction.
        n_columns = len(self.coefficients)
        if not all(0 <= term.start <= n_columns - term.width for term in self.design.terms):
            raise ValueError("the coefficients do not match their design")

    def terms(self) -> list[tuple[int, ...]]:
        return [(index,) for index in range(len(self.design.terms))]

    def effect(self, term: int, *columns: Array) -> Array:
        design_term = self.design.terms[term]
        indices, entries = design_term.entries(columns[0])
        effect = self.coefficients[indices] * entries[:, None]
        for spline in self.splines:
            if spline.feature == term:
                effect = effect + spline.at(columns[0], design_term)
        return effect

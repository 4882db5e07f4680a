"""A generalised linear model."""

from rowkin.predictors.base import Additive
from rowkin.prepare.design import Design
from rowkin.records import Array


class Linear(Additive, frozen=True):
    """`coefficients` has a row for each column of the design and a column for each output."""

    design: Design
    coefficients: Array

    def __post_init__(self) -> None:
        rows = len(self.coefficients)
        if not all(0 <= each.start <= rows - each.width for each in self.design.terms):
            raise ValueError("the coefficients do not match their design")

    def terms(self) -> list[tuple[int, ...]]:
        return [(index,) for index in range(len(self.design.terms))]

    def effect(self, term: int, *columns: Array) -> Array:
        indices, numbers = self.design.terms[term].entries(columns[0])
        return self.coefficients[indices] * numbers[:, None]

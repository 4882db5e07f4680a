"""The predictor of a generalised linear model."""

from rowkin.predictors.base import Additive
from rowkin.prepare.design import Design
from rowkin.records import Array


class Linear(Additive, frozen=True):
    """`coefficients` has a row for each column of the design and a column for each output."""

    design: Design
    coefficients: Array

    def __post_init__(self) -> None:
        # A damaged model file must fail when it is loaded, and not at its first prediction.
        n_columns = len(self.coefficients)
        if not all(0 <= term.start <= n_columns - term.width for term in self.design.terms):
            raise ValueError("the coefficients do not match their design")

    def terms(self) -> list[tuple[int, ...]]:
        return [(index,) for index in range(len(self.design.terms))]

    def effect(self, term: int, *columns: Array) -> Array:
        indices, entries = self.design.terms[term].entries(columns[0])
        return self.coefficients[indices] * entries[:, None]

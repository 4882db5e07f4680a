"""A premium as a sum over perils, each with rating tables of its own."""

from collections.abc import Mapping

import numpy as np
from msgspec import structs

from rowkin.predictors.base import Predictor
from rowkin.predictors.tables import RatingTable, Tables
from rowkin.records import Array

# The name of the one part of a model that is not split by peril.
ALL_PERILS = ""
# The term of a policy that lacks a peril's cover. Its exponential is exactly zero, and yet it can
# be added to and subtracted from, as an infinite one cannot.
NOT_COVERED = -1000.0
# Fitted terms are added to that one, and no sum of them comes near to this.
_LEAST_COVERED = NOT_COVERED / 2


class PerilSum(Predictor, frozen=True):
    """The logarithm of the sum of the perils' premiums.

    Each of `parts` is the whole logarithm of its peril's premium, with its own base and trend, so
    that the tables as filed are the model. The sum's own `base` is therefore zero.
    """

    perils: tuple[str, ...]
    parts: tuple[Tables, ...]

    def __post_init__(self) -> None:
        if not self.parts or len(self.parts) != len(set(self.perils)) or self.base.any():
            raise ValueError("the perils and their tables do not fit together")

    def output(self, values: Array) -> Array:
        return np.logaddexp.reduce([part.linear_predictor(values) for part in self.parts])

    def scaled(self, log_factor: Array) -> PerilSum:
        """Every peril's premium, times one factor."""
        parts = [structs.replace(part, base=part.base + log_factor) for part in self.parts]
        return structs.replace(self, parts=tuple(parts))


def cover_table(tables: Tables) -> RatingTable | None:
    """The one that has a factor of zero, if the peril is optional."""
    return next((each for each in tables.tables if each.values.min() < _LEAST_COVERED), None)


def has_cover(tables: Tables, values: Array) -> Array:
    """For each row of features, whether a peril's tables charge it anything."""
    table = cover_table(tables)
    if table is None:
        return np.ones(len(values), bool)
    return table.values[table.cells(values)][:, 0] >= _LEAST_COVERED


def tables_by_peril(predictor: Predictor) -> dict[str, Tables]:
    """The rating tables that a predictor is made of. Empty, if it is not made of any."""
    if isinstance(predictor, PerilSum):
        return dict(zip(predictor.perils, predictor.parts, strict=True))
    return {ALL_PERILS: predictor} if isinstance(predictor, Tables) else {}


def sum_of_perils(tables: Mapping[str, Tables]) -> PerilSum | Tables:
    """The predictor that `tables_by_peril` takes apart."""
    if ALL_PERILS in tables:
        return tables[ALL_PERILS]
    return PerilSum(np.zeros(1), perils=tuple(tables), parts=tuple(tables.values()))

"""A design matrix of full rank, in which each coefficient is an effect that can be published."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np
from scipy import linalg, sparse

from rowkin.models.linear.products import weighted_gram
from rowkin.predictors.linear import Linear, Spline
from rowkin.prepare.design import Design, DesignTerm
from rowkin.prepare.features import EMPTY, Feature, Features, level_codes, spell
from rowkin.records import Array

# Between these scales, a step of one unit gives an effect that can be read. A factor for one euro
# of income would round to 1, and one for a mole would overflow.
_LEAST_SCALE_FOR_UNIT_STEP = 0.05
_GREATEST_SCALE_FOR_UNIT_STEP = 30
_DAYS_IN = {"day": 1, "hour": 1 / 24, "minute": 1 / 1_440, "second": 1 / 86_400}
# A ratio of about 20,000. Only a number that all but separates the rows has more for its step.
_LARGEST_READABLE_LOG = 10
# A column with a smaller share of its squares left by the earlier ones has only rounding left.
_LEAST_OWN_SHARE = 1e-9
# In an alias, a column with a smaller multiplier is there only by rounding.
_LEAST_MULTIPLIER = 1e-4
# With no more columns than this for each feature, dense products are the quicker.
_MOST_COLUMNS_PER_FEATURE_DENSE = 3
# Enough for a cubic to look smooth.
_POINTS_BETWEEN_KNOTS = 11


@dataclass(frozen=True, kw_only=True)
class Contrast:
    """`step` times the coefficient of column `index`. A reference level has no index.

    `units` is the step in a measurement's own units, if a smaller one would make sense too.
    """

    column: str
    level: str
    index: int | None
    step: float = 1.0
    units: float | None = None

    def readable(self, coefficient: float) -> Contrast:
        """The same, or a step that is smaller by powers of ten, if its ratio would be vast."""
        excess = abs(coefficient) * self.step / _LARGEST_READABLE_LOG
        if self.units is None or not excess > 1:
            return self
        divisor = 10 ** np.ceil(np.log10(excess))
        units = self.units / divisor
        return replace(self, level=_step_label(units), step=self.step / divisor, units=units)


@dataclass(frozen=True, kw_only=True)
class Curve:
    """A spline to draw: at some `values` of a number, the `basis` of the columns at `indices`."""

    column: str
    indices: Array
    values: Array
    basis: Array


@dataclass(frozen=True, kw_only=True)
class TreatmentDesign:
    """An intercept, each number, and each level but its column's first.

    Attributes
    ----------
    matrix, kept
        The columns that do not follow from earlier ones, and their indices among all.
    aliases
        For each other column, the indices of those that it follows from.
    gram
        That of `matrix`.
    straightened
        The numbers that have a line here, though their effect clearly bends.
    """

    matrix: Any
    kept: Array
    aliases: dict[int, Array]
    gram: Array
    contrasts: list[Contrast]
    curves: tuple[Curve, ...] = ()
    straightened: tuple[str, ...] = ()

    @classmethod
    def published(cls, predictor: Linear, features: Features, at_knots: Collection[int]) -> Self:
        """The columns of a predictor, but of its splines only those of the features `at_knots`."""
        kept = [each for each in predictor.splines if each.feature in at_knots]
        straightened = tuple(
            features.info[each.feature].name
            for each in predictor.splines
            if each.is_clear and each.feature not in at_knots
        )
        return replace(cls.of(predictor.design, features, kept), straightened=straightened)

    @classmethod
    def of(cls, design: Design, features: Features, splines: Sequence[Spline] = ()) -> Self:
        matrix, contrasts = _all_columns(design, features)
        curves = []
        for spline in splines:
            curves.append(_curve(spline, design, features, start=matrix.shape[1]))
            matrix, contrasts = _with_knots(matrix, contrasts, spline, design, features)
        gram = weighted_gram(matrix, np.ones(len(features)))
        kept, aliases = _independent_columns(gram)
        return cls(
            matrix=matrix[:, kept] if aliases else matrix,
            kept=kept,
            aliases=aliases,
            gram=gram[np.ix_(kept, kept)],
            contrasts=contrasts,
            curves=tuple(curves),
        )

    def coefficients_of(self, linear_predictor: Array) -> Array:
        """Those that come nearest to it, by least squares."""
        return np.linalg.solve(self.gram, self.matrix.T @ linear_predictor)


def _all_columns(design: Design, features: Features) -> tuple[Any, list[Contrast]]:
    n_rows = len(features)
    n_entries = 1 + len(design.terms)
    indices = np.zeros((n_rows, n_entries), np.int32, order="F")
    entries = np.ones((n_rows, n_entries), order="F")
    contrasts: list[Contrast] = []
    start = 1
    for position, (feature, term) in enumerate(zip(features.info, design.terms, strict=True), 1):
        column = features.values[:, position - 1]
        if feature.levels is None:
            in_design, entries[:, position] = term.entries(column)
            indices[:, position] = in_design - term.start + start
            contrasts.extend(_number_contrasts(feature, term, start))
            start += term.width
            continue
        codes = level_codes(column, term.width)
        reference = int(codes.min())
        indices[:, position] = start + np.maximum(codes - (codes >= reference), 0)
        entries[:, position] = codes != reference
        contrasts.extend(_level_contrasts(feature, term, start, reference))
        # Levels too rare to name share a last column, so that they do not pass for the reference.
        start += max(int(codes.max()), term.width - 1, 1)
    row_starts = np.arange(n_rows + 1) * n_entries
    matrix = sparse.csr_matrix((entries.ravel(), indices.ravel(), row_starts), (n_rows, start))
    is_full = start <= _MOST_COLUMNS_PER_FEATURE_DENSE * n_entries
    return matrix.toarray() if is_full else matrix, contrasts


def _reference_knot(spline: Spline) -> int:
    return (len(spline.knots) - 1) // 2


def _cardinal_basis(spline: Spline, design: Design, values: Array) -> Array:
    """For each knot but the reference, the spline that is 1 there and 0 at the others."""
    heights = np.delete(np.eye(len(spline.knots)), _reference_knot(spline), axis=1)
    return Spline(spline.feature, spline.knots, heights).at(values, design.terms[spline.feature])


def _curve(spline: Spline, design: Design, features: Features, start: int) -> Curve:
    between = (np.linspace(*ends, _POINTS_BETWEEN_KNOTS) for ends in pairwise(spline.knots))
    values = np.unique(list(between))
    basis = _cardinal_basis(spline, design, values)
    return Curve(
        column=features.info[spline.feature].name,
        indices=start + np.arange(basis.shape[1]),
        values=values,
        basis=basis,
    )


def _with_knots(
    matrix: Any, contrasts: list[Contrast], spline: Spline, design: Design, features: Features
) -> tuple[Any, list[Contrast]]:
    """Add a number's spline. Each coefficient is its height at a knot, over the middle knot's.

    The splines hold the line, so the number's own column is cleared and drops out as an alias.
    """
    name = features.info[spline.feature].name
    position = next(index for index, each in enumerate(contrasts) if each.column == name)
    reference = _reference_knot(spline)
    columns = _cardinal_basis(spline, design, features.values[:, spline.feature])
    width = matrix.shape[1]
    is_kept = (np.arange(width) != contrasts[position].index).astype(float)
    if sparse.issparse(matrix):
        matrix = sparse.hstack([matrix.multiply(is_kept), sparse.csr_matrix(columns)], "csr")
    else:
        matrix = np.hstack([matrix * is_kept, columns])
    is_time = features.info[spline.feature].is_time
    at_knots = [
        Contrast(
            column=name,
            level=f"at {spell(knot, is_time=is_time)}",
            index=None if rank == reference else width + rank - (rank > reference),
        )
        for rank, knot in enumerate(spline.knots)
    ]
    return matrix, [*contrasts[:position], *at_knots, *contrasts[position + 1 :]]


def _level_contrasts(
    feature: Feature, term: DesignTerm, start: int, reference: int
) -> Iterator[Contrast]:
    for code, level in enumerate((feature.levels or ())[: term.width]):
        index = start + code - (code > reference)
        yield Contrast(column=feature.name, level=level, index=None if code == reference else index)


def _number_contrasts(feature: Feature, term: DesignTerm, start: int) -> Iterator[Contrast]:
    label, step = _readable_step(term, is_time=feature.is_time)
    is_divisible = term.floor is None and not (feature.is_time or feature.is_whole)
    units = step * term.scale if is_divisible else None
    yield Contrast(column=feature.name, level=label, index=start, step=step, units=units)
    if term.flags_missing:
        yield Contrast(column=feature.name, level=EMPTY, index=start + 1)


def _readable_step(term: DesignTerm, *, is_time: bool) -> tuple[str, float]:
    """A change in a number: its label, and its size in the standardised column."""
    if term.floor is not None:
        label = "doubled" if term.floor else "doubled, after adding 1"
        return label, np.log(2) / term.scale
    if is_time:
        fitting = (unit for unit, days in _DAYS_IN.items() if days <= term.scale)
        unit = next(fitting, "second")
        return f"+1 {unit}", _DAYS_IN[unit] / term.scale
    if term.is_constant or _LEAST_SCALE_FOR_UNIT_STEP < term.scale < _GREATEST_SCALE_FOR_UNIT_STEP:
        step = 1
    else:
        step = 10 ** np.floor(np.log10(term.scale))
    return _step_label(step), step / term.scale


def _step_label(units: float) -> str:
    return f"+{units:,.12g}"


def _independent_columns(gram: Array) -> tuple[Array, dict[int, Array]]:
    """Cholesky's factorisation in the columns' own order, passing over those that add nothing."""
    factor = np.zeros_like(gram)
    kept: list[int] = []
    aliases = {}
    for index in range(len(gram)):
        rank = len(kept)
        earlier = factor[index, :rank]
        left = gram[index:, index] - factor[index:, :rank] @ earlier
        if left[0] > _LEAST_OWN_SHARE * gram[index, index]:
            factor[index:, rank] = left / np.sqrt(left[0])
            kept.append(index)
        else:
            multipliers = linalg.solve_triangular(factor[kept, :rank].T, earlier)
            aliases[index] = np.array(kept)[np.abs(multipliers) > _LEAST_MULTIPLIER]
    return np.array(kept), aliases

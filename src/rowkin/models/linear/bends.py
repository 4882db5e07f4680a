"""Find the numbers whose effect is no straight line, and refit with a spline for each.

A number's bend is the part of its spline that is orthogonal to its line. Rao's score test, at the
straight fit, says whether there is one. The same statistic gives the bend a prior variance of its
own, as in James and Stein's estimate, so a faint bend is shrunk almost to nothing.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from msgspec import structs
from scipy import sparse
from scipy.special import chdtrc

from rowkin.families import Family
from rowkin.models.linear.ridge import RidgeFit, fit_ridge
from rowkin.models.linear.solvers import Solution
from rowkin.outcome import Outcome
from rowkin.predictors.linear import Spline
from rowkin.prepare.design import Design, DesignTerm
from rowkin.prepare.features import Feature, Features
from rowkin.prepare.splines import FEWEST_KNOTS, place_knots, power_basis
from rowkin.records import Array

# A false bend is shrunk and costs little. On 14 public tables this beat 1%; 15% was mixed.
_SIGNIFICANCE = 0.05
# Among many numbers the level is lowered, so that chance bends no more than this many on average.
_MOST_FALSE_BENDS = 0.5
# A bend that saves a smaller share of the loss does not repay a second fit of a large table.
_LEAST_GAIN = 5e-4
# Twice as many as may be kept.
_MOST_TESTED = 24
# With fewer rows a bend is hardly ever found, and the test's chi-squared law is a poor guide.
_FEWEST_ROWS = 50
# Harrell advises five knots from this many rows, or events, and three below.
_ROWS_FOR_FIVE_KNOTS = 100
# A bend that this many rows cannot show is too slight to repay its columns.
_MOST_ROWS_TESTED = 30_000
# Each adds three dense columns, and the time of a fit grows with the square of the columns.
_MOST_BENDS = 12
# A bend that the user asks for keeps at least half its size.
_LEAST_SIGNAL_IF_FORCED = 1.0
# A column of the spline with a smaller share of its squares left by the others is only rounding.
_LEAST_OWN_SHARE = 1e-10


@dataclass(frozen=True, kw_only=True)
class Bend:
    """The columns that let one number bend, as the `heights` of each at the knots.

    Attributes
    ----------
    spline
        Its columns are orthogonal to each other and to the line, and have a mean square of 1.
    information
        What the rows know of the coefficient of any one of them.
    signal
        The variance of their true coefficients, over that of the noise in an estimate.
    gain
        The share of the loss that it would save.
    """

    spline: Spline
    information: float
    signal: float
    gain: float
    p_value: float


def can_bend(feature: Feature) -> bool:
    """A date cannot, since its last slope would be carried on into the future."""
    return feature.levels is None and not (feature.is_date or feature.is_trend)


def find_bends(
    features: Features,
    design: Design,
    outcome: Outcome,
    fit: RidgeFit,
    forced: Collection[int],
    *,
    search: bool,
) -> list[Bend]:
    """Those of the `forced` features and, on a `search`, those that the straight `fit` lacks."""
    step = int(np.ceil(len(outcome) / _MOST_ROWS_TESTED))
    values = features.values[::step]
    n_known = np.count_nonzero(~np.isnan(values), axis=0)
    candidates = [
        index
        for index, feature in enumerate(features.info)
        if can_bend(feature)
        and n_known[index]
        and (index in forced or (search and n_known[index] >= _FEWEST_ROWS))
    ]
    if not candidates:
        return []
    residuals = _Residuals.of(outcome, fit, step)
    level = min(_SIGNIFICANCE, _MOST_FALSE_BENDS / len(candidates))
    kept, found = [], []
    for index in {*_most_curved(candidates, values, design, residuals), *forced} & {*candidates}:
        bend = _bend(index, values[:, index], design.terms[index], residuals)
        if bend is None:
            continue
        is_clear = bend.p_value * len(candidates) < _SIGNIFICANCE
        bend = replace(bend, spline=structs.replace(bend.spline, is_clear=is_clear))
        if index in forced:
            kept.append(replace(bend, signal=max(bend.signal, _LEAST_SIGNAL_IF_FORCED)))
        elif bend.p_value < level and bend.gain > _LEAST_GAIN:
            found.append(bend)
    strongest = sorted(found, key=lambda bend: -bend.signal)[:_MOST_BENDS]
    return sorted([*kept, *strongest], key=lambda bend: bend.spline.feature)


def _most_curved(
    candidates: list[int], values: Array, design: Design, residuals: _Residuals
) -> list[int]:
    """Of many numbers, those whose square follows the residuals best. That is quick to test."""
    if len(candidates) <= _MOST_TESTED:
        return candidates
    statistics = []
    for index in candidates:
        line = np.nan_to_num(design.terms[index].standardised(values[:, index]))
        weighted = residuals.hessian * line
        square = line * line
        square -= square @ residuals.hessian / residuals.hessian.sum()
        square -= line * (weighted @ square) / (weighted @ line + 1e-300)
        variance = residuals.hessian @ square**2 + 1e-300
        statistics.append(np.sum((square @ residuals.gradient) ** 2) / variance)
    return [candidates[rank] for rank in np.argsort(statistics, kind="stable")[-_MOST_TESTED:]]


@dataclass(frozen=True, kw_only=True)
class _Residuals:
    """Of every `step`-th row. `group` is None where each row is alone."""

    gradient: Array
    hessian: Array
    group: Array | None
    dispersion: float
    scaled_deviance: float
    n_knots: int
    step: int

    @classmethod
    def of(cls, outcome: Outcome, fit: RidgeFit, step: int) -> _Residuals:
        family = fit.mean_family
        gradient, hessian = family.gradient_hessian(outcome, fit.linear_predictor)
        n_informative = min(np.count_nonzero(outcome.y != each) for each in (0, outcome.y.max()))
        group = np.unique(outcome.group[::step], return_inverse=True)[1]
        dispersion = family.dispersion(outcome, fit.linear_predictor)
        tested = outcome.take(slice(None, None, step))
        loss = tested.weight @ family.loss(tested, fit.linear_predictor[::step])
        return cls(
            gradient=gradient[::step],
            hessian=hessian[::step].mean(axis=1),
            group=group if group.max() + 1 < len(group) else None,
            dispersion=dispersion,
            scaled_deviance=2 * loss / dispersion,
            n_knots=5 if n_informative >= _ROWS_FOR_FIVE_KNOTS else FEWEST_KNOTS,
            step=step,
        )


def _bend(index: int, column: Array, term: DesignTerm, residuals: _Residuals) -> Bend | None:
    """None if the number has too few distinct values for a spline."""
    known = ~np.isnan(column)
    knots = place_knots(column[known], residuals.n_knots)
    scaled_knots = term.standardised(knots)
    if len(knots) < FEWEST_KNOTS or not (np.diff(scaled_knots) > 0).all():
        return None
    basis = power_basis(term.standardised(column[known]), scaled_knots)
    hessian = residuals.hessian[known]
    loadings = _orthonormal_bends(basis, hessian / hessian.sum())
    if loadings is None:
        return None
    group = None if residuals.group is None else residuals.group[known]
    statistic, variance = _score_squares(basis @ loadings, residuals.gradient[known], group)
    n_columns, n_outputs = loadings.shape[1], residuals.gradient.shape[1]
    # Rows that are alike, or whose noise differs along the number, make the score more variable.
    by_model = residuals.dispersion * hessian.sum() * n_columns * n_outputs
    ratio = statistic / max(by_model, variance)
    freedom = n_columns * max(n_outputs - 1, 1)
    heights = power_basis(scaled_knots, scaled_knots) @ loadings
    return Bend(
        spline=Spline(index, knots, heights),
        information=residuals.step * hessian.sum(),
        signal=residuals.step * (ratio - 1),
        gain=freedom * (ratio - 1) / max(residuals.scaled_deviance, 1),
        p_value=float(chdtrc(freedom, freedom * ratio)),
    )


def _orthonormal_bends(basis: Array, weight: Array) -> Array | None:
    """Gram and Schmidt's combinations of the columns, but for the constant and the line."""
    gram = (basis.T * weight) @ basis
    try:
        factor = np.linalg.cholesky(gram)
    except np.linalg.LinAlgError:
        return None
    if not (np.diag(factor) ** 2 > _LEAST_OWN_SHARE * np.diag(gram)).all():
        return None
    return np.linalg.inv(factor).T[:, 2:]


def _score_squares(columns: Array, gradient: Array, group: Array | None) -> tuple[float, float]:
    """The sum of the squared scores, and what the groups' own shares would lead one to expect."""
    statistic = float(np.sum((columns.T @ gradient) ** 2))
    if group is None:
        return statistic, float(np.sum(columns**2, axis=1) @ np.sum(gradient**2, axis=1))
    totals = (np.bincount(group, column * each) for column in columns.T for each in gradient.T)
    return statistic, float(sum(total @ total for total in totals))


def fit_with_bends(
    matrix: Any,
    values: Array,
    design: Design,
    outcome: Outcome,
    family: Family,
    *,
    bends: list[Bend],
    straight: RidgeFit,
    fixed: float | None,
) -> tuple[RidgeFit, tuple[Spline, ...]]:
    """The fit of the design's `matrix` beside the bends. Its solution is of the matrix alone."""
    bases = [under_one_penalty(bend, straight.penalty, fixed) for bend in bends]
    columns = [each.at(values[:, each.feature], design.terms[each.feature]) for each in bases]
    if sparse.issparse(matrix):
        widened = sparse.hstack([matrix, sparse.csr_matrix(np.hstack(columns))], format="csr")
    else:
        widened = np.hstack([matrix, *columns])
    intercept, coefficients, _ = straight.solution
    padded = np.pad(coefficients, ((0, widened.shape[1] - design.width), (0, 0)))
    start = replace(straight, solution=Solution(intercept, padded))
    fit = fit_ridge(widened, outcome, family, fixed, start)
    ends = np.cumsum([design.width, *(each.shape[1] for each in columns)])
    of_design, *of_bends = np.split(fit.solution.coefficients, ends[:-1])
    splines = tuple(
        structs.replace(basis, heights=basis.heights @ own)
        for basis, own in zip(bases, of_bends, strict=True)
    )
    return replace(fit, solution=fit.solution._replace(coefficients=of_design)), splines


def under_one_penalty(bend: Bend, penalty: float, fixed: float | None) -> Spline:
    """Scale its columns so that the penalty of the other columns gives it its own prior."""
    # Under a penalty that the user fixed, it is divided by two standard deviations like the rest.
    scale = np.sqrt(penalty * bend.signal / bend.information) if fixed is None else 0.5
    return structs.replace(bend.spline, heights=scale * bend.spline.heights)

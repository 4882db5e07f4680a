"""A target that was worked out from other columns: their sum, difference, product or ratio.

A formula holds to the last digit. A law of nature, however tight, leaves noise beyond the rounding,
so its inputs stay.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rowkin.checks.rounding import rounding_units
from rowkin.checks.target_leakage import Leak, stratified_sample
from rowkin.problem.problem import Problem
from rowkin.records import Array

# A formula holds in nearly every row, so a sample shows it.
_SAMPLE_ROWS = 1_500
# With fewer rows beyond its terms, or for each term, a regression could fit by accident.
_FEWEST_SPARE_ROWS = 12
_ROWS_A_TERM = 2
_MOST_COLUMNS = 100
# A few rows may have been mistyped or amended. Each refit sets aside those that fit worst.
_LEAST_SHARE_EXACT = 0.95
_N_REFITS = 3
# Columns that explain less than this of the other rows are not worth a closer look.
_PROMISING_R2 = 0.9
# Where the rounding is coarse beside the target's spread, a merely good fit would be within it.
_LEAST_R2 = 0.998
# The terms of an exact formula are far more significant than this, and no other column is.
_LEAST_T = 6
_RELATIVE_PRECISION = 1e-6
# Half a unit, with a margin for the error of the fitted coefficients.
_TOLERANCE = 0.6
# Rounding errors are uniform, with a median of a quarter of a unit. Normal noise that stays within
# the tolerance as often has a smaller one.
_LEAST_MEDIAN_ROUNDING = 0.21
_EXPONENT_TOLERANCE = 0.05
# A column with more gaps, or with more numbers that have no logarithm, would cost too many rows.
_LEAST_SHARE_USABLE = 0.7

# Each turns the target into a product of powers: of a/b itself, a/(a+b), (a-b)/b and (a-b)/a.
_AS_PRODUCTS: tuple[Callable[[Array], Array], ...] = (
    lambda share: share / (1 - share),
    lambda change: 1 + change,
    lambda margin: 1 - margin,
)
_PERCENT = 100


@dataclass(frozen=True, kw_only=True)
class _Regression:
    """A target and its possible terms, each with the size of a unit in its last digit."""

    names: Array
    y: Array
    y_units: Array
    terms: Array
    term_units: Array

    def take(self, rows: Array | slice, columns: Array | slice) -> _Regression:
        return _Regression(
            names=self.names[columns],
            y=self.y[rows],
            y_units=self.y_units[rows],
            terms=self.terms[rows][:, columns],
            term_units=self.term_units[rows][:, columns],
        )

    def complete(self) -> _Regression:
        """The columns that are mostly known, in the rows where all of them are."""
        is_known = np.isfinite(self.terms)
        has_target = np.isfinite(self.y)
        columns = is_known[has_target].sum(axis=0) >= _LEAST_SHARE_USABLE * has_target.sum()
        return self.take(has_target & is_known[:, columns].all(axis=1), columns)


class _Fit(NamedTuple):
    """Least squares on the rows that fit best, with the residuals of all."""

    coefficients: Array
    t_values: Array
    residuals: Array
    r2: float


def formula(problem: Problem, seed: int) -> Leak | None:
    if "numeric_leakage" not in problem.task.checks:
        return None
    plain = _regression(problem, seed)
    if plain is None:
        return None
    for regression, is_product in _forms(plain):
        terms = _exact_terms(regression, is_product=is_product)
        inputs = tuple(name for name in terms if name in problem.frame)
        if inputs and len(terms) > 1:
            kind = "product or ratio" if is_product else "sum or difference"
            others = " with the exposure" if len(inputs) < len(terms) else ""
            reason = f"to its last digit, {problem.task.target!r} is a {kind}{others}"
            return Leak(inputs, reason, tells_label=False)
    return None


def _regression(problem: Problem, seed: int) -> _Regression | None:
    rows = stratified_sample(problem.task.labels(problem.outcome), seed, _SAMPLE_ROWS)
    columns = {
        column.name: problem.frame[column.name].to_numpy(float)[rows]
        for column in problem.schema.columns
        if column.is_numeric
    }
    if problem.exposure:
        columns[problem.exposure.name] = problem.outcome.exposure[rows]
    if len(columns) < 2:
        return None
    y = problem.outcome.y[rows]
    terms = np.column_stack(list(columns.values()))
    chosen = _most_related(np.nan_to_num(terms), y)
    terms = terms[:, chosen]
    return _Regression(
        names=np.array(list(columns), object)[chosen],
        y=y,
        y_units=_units(y),
        terms=terms,
        term_units=np.column_stack([_units(values) for values in terms.T]),
    )


def _most_related(terms: Array, y: Array) -> Array:
    """The indices of as many columns as the rows can bear, in order."""
    most = min(_MOST_COLUMNS, len(y) // _ROWS_A_TERM)
    centred = terms - terms.mean(axis=0)
    relation = np.abs(centred.T @ y) / (np.linalg.norm(centred, axis=0) + 1e-300)
    return np.sort(np.argsort(-relation, kind="stable")[:most])


def _units(values: Array) -> Array:
    """For each number, its column's rounding or, if that is finer, the precision of a float."""
    telling = values[np.isfinite(values) & (values != 0)]
    unit = rounding_units(telling) if len(telling) else 0.0
    return np.fmax(unit, _RELATIVE_PRECISION * np.abs(values))


def _forms(plain: _Regression) -> Iterator[tuple[_Regression, bool]]:
    """Each regression that would be exact under some formula, and whether it is of logarithms."""
    yield plain.complete(), False
    if np.isnan(plain.terms).any():
        # An empty part of a total often means none.
        yield replace(plain, terms=np.nan_to_num(plain.terms)), False
    yield _of_logarithms(plain, lambda y: y), True
    for scale in (1, _PERCENT):
        for as_product in _AS_PRODUCTS:
            yield _of_logarithms(plain, as_product, scale), True


def _of_logarithms(
    plain: _Regression, as_product: Callable[[Array], Array], scale: int = 1
) -> _Regression:
    with np.errstate(all="ignore"):
        y = np.log(as_product(plain.y / scale))
        y_units = np.abs(np.log(as_product((plain.y + plain.y_units) / scale)) - y)
        logarithms = _Regression(
            names=plain.names,
            y=np.where(np.isfinite(y_units), y, np.nan),
            y_units=y_units,
            terms=np.log(plain.terms),
            term_units=plain.term_units / plain.terms,
        )
    return logarithms.complete()


def _exact_terms(regression: _Regression, *, is_product: bool) -> list[str]:
    """The columns from which the target follows exactly, if any."""
    fit = _trimmed_fit(regression)
    if fit is None:
        return []
    regression = regression.take(slice(None), np.abs(fit.t_values) > _LEAST_T)
    fit = _trimmed_fit(regression)
    if fit is None or fit.r2 < _LEAST_R2:
        return []
    if is_product:
        fit = _with_whole_exponents(regression, fit)
    if fit is None or not _is_within_rounding(regression, fit):
        return []
    return list(regression.names)


def _trimmed_fit(regression: _Regression) -> _Fit | None:
    """None where the rows are too few, or the fit is far from exact."""
    n_rows, n_terms = regression.terms.shape
    if n_terms == 0 or n_rows < n_terms + _FEWEST_SPARE_ROWS:
        return None
    is_used = np.ones(n_rows, bool)
    for refit in range(_N_REFITS + 1):
        if np.ptp(regression.y[is_used]) == 0:
            return None
        fit = _least_squares(regression, is_used)
        errors = np.abs(fit.residuals)
        if np.all(errors <= regression.y_units):
            break
        if refit and fit.r2 < _PROMISING_R2:
            return None
        is_used = errors <= np.quantile(errors, _LEAST_SHARE_EXACT, method="higher")
    return fit


def _least_squares(regression: _Regression, is_used: Array) -> _Fit:
    """The solution of least norm, which gives a subtotal and its parts each a share."""
    y = regression.y - regression.y[is_used].mean()
    centred = regression.terms - regression.terms[is_used].mean(axis=0)
    is_constant = np.ptp(centred[is_used], axis=0) == 0
    lengths = np.where(is_constant, np.inf, np.linalg.norm(centred[is_used], axis=0))
    design = centred / lengths
    inverse = np.linalg.pinv(design[is_used], rcond=_RELATIVE_PRECISION)
    weights = inverse @ y[is_used]
    residuals = y - design @ weights
    spread = y[is_used].std()
    noise = max(residuals[is_used].std(), _RELATIVE_PRECISION * spread)
    standard_errors = noise * np.linalg.norm(inverse, axis=1)
    return _Fit(
        coefficients=weights / lengths,
        t_values=np.where(is_constant, 0, weights / (standard_errors + 1e-300)),
        residuals=residuals,
        r2=float(1 - (noise / spread) ** 2),
    )


def _with_whole_exponents(regression: _Regression, fit: _Fit) -> _Fit | None:
    exponents = fit.coefficients.round()
    if np.abs(fit.coefficients - exponents).max() > _EXPONENT_TOLERANCE or not exponents.all():
        return None
    log_factors = regression.y - regression.terms @ exponents
    # The rows with the most digits tell the constant factor best.
    is_precise = regression.y_units <= np.median(regression.y_units)
    residuals = log_factors - np.median(log_factors[is_precise])
    return fit._replace(coefficients=exponents, residuals=residuals)


def _is_within_rounding(regression: _Regression, fit: _Fit) -> bool:
    errors = np.abs(fit.residuals)
    y_units = regression.y_units[:, None]
    term_units = regression.term_units * np.abs(fit.coefficients)
    # A coarse term, such as an age in years, may well be exact, and must not excuse noise.
    allowed = regression.y_units + np.where(term_units <= 2 * y_units, term_units, 0).sum(axis=1)
    if np.mean(errors <= _TOLERANCE * allowed) >= _LEAST_SHARE_EXACT:
        return True
    # Or one term was worked out from the target, as a mean cost is, and then rounded.
    in_units = errors[:, None] / (term_units + y_units)
    is_within = np.mean(in_units <= _TOLERANCE, axis=0) >= _LEAST_SHARE_EXACT
    is_uniform = np.median(in_units, axis=0) >= _LEAST_MEDIAN_ROUNDING
    return bool((is_within & is_uniform).any())

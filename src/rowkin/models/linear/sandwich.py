"""Standard errors that hold whatever the variance of a row, and for rows that come in groups.

They are the bias-reduced sandwich of Bell and McCaffrey (2002), known as CR2, or as HC2 where each
row is a group. Each coefficient has its own degrees of freedom, since a rare level rests on few
groups in any table.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from rowkin.models.linear.likelihood import UnpenalisedFit
from rowkin.records import Array
from rowkin.runtime.parallel import blocks

# A batch of groups is made dense. One of this many cells stays in the processor's cache.
_CELLS_A_BATCH = 100_000
_COEFFICIENTS_A_BATCH = 16
# Closer to a leverage of 1, a group is fitted exactly and its residuals say nothing.
_LEAST_FREEDOM = 1e-7
# With more than this of its variance in such groups, an effect cannot be told from their own.
_MOST_UNSEEN_SHARE = 0.05


class Errors(NamedTuple):
    """For each coefficient. The standard error is NaN where it rests on a single group.

    One that `is_confined` rests on a single period or region, and its error is that within it.
    """

    standard_error: Array
    degrees_of_freedom: Array
    is_robust: bool
    is_confined: Any = False

    def take(self, indices: Array, scale: float = 1.0) -> Errors:
        is_confined = np.broadcast_to(self.is_confined, self.standard_error.shape)
        return Errors(
            scale * self.standard_error[indices],
            self.degrees_of_freedom[indices],
            self.is_robust,
            is_confined[indices],
        )


class _Sums(NamedTuple):
    """Totals over some groups, for each coefficient.

    Attributes
    ----------
    squares, fourth_powers
        Of each group's influence on it.
    expected, unseen
        The variance that the model expects at a dispersion of 1, from what the residuals can show
        and from what they cannot.
    concentration
        The denominator of Satterthwaite's degrees of freedom. This is an upper bound on Bell and
        McCaffrey's, and equals it in a balanced design.
    """

    squares: Array
    fourth_powers: Array
    expected: Array
    unseen: Array
    concentration: Array


def standard_errors(fit: UnpenalisedFit, group: Array) -> Errors:
    outcome = fit.rows.outcome
    family = fit.rows.family
    is_grouped = np.bincount(group).max() > 1
    if family.is_categorical and not is_grouped and not np.ptp(outcome.weight):
        # The variance of an independent class follows from its probability.
        standard_error = np.sqrt(np.diag(fit.covariance))
        return Errors(standard_error, np.full(len(standard_error), np.inf), is_robust=False)

    batches = _batches(group, cells_a_row=len(fit.coefficients) * family.n_outputs)
    sums = _Sums._make(np.asarray(sum(np.array(_batch_sums(fit, rows)) for rows in batches)))
    tiny = np.finfo(float).tiny
    by_design = sums.expected**2 / (sums.concentration + tiny)
    degrees_of_freedom = np.maximum(by_design, 1)
    if family.has_free_dispersion:
        # Long tails leave a variance to a few rows. Normal ones, of kurtosis 3, all count.
        by_tails = 3 * sums.squares**2 / (sums.fourth_powers + tiny)
        degrees_of_freedom = np.clip(by_tails, 1, degrees_of_freedom)

    dispersion = family.dispersion(outcome, fit.rows.linear_predictor, len(fit.coefficients))
    # A level without events has residuals near zero, and a few rows may agree by chance.
    least_share = 1 if fit.is_firth else 1 / (1 + by_design)
    variance = np.maximum(sums.squares, least_share * dispersion * sums.expected)
    variance += dispersion * sums.unseen
    if is_grouped:
        variance[sums.unseen > _MOST_UNSEEN_SHARE * (sums.expected + sums.unseen)] = np.nan
    return Errors(np.sqrt(variance), degrees_of_freedom, is_robust=True)


def row_influences(fit: UnpenalisedFit) -> Iterator[Array]:
    """Each row's influence on a few of the coefficients at a time."""
    matrix = fit.rows.matrix
    by_equation = fit.covariance.reshape(-1, matrix.shape[1], len(fit.coefficients))
    for some in blocks(len(fit.coefficients), _COEFFICIENTS_A_BATCH):
        pairs = zip(fit.rows.gradient.T, by_equation, strict=True)
        yield np.sum([gradient[:, None] * (matrix @ each[:, some]) for gradient, each in pairs], 0)


def _batches(group: Array, cells_a_row: int) -> Iterator[Array]:
    """The rows of groups of one size, with a group on each line."""
    sizes = np.bincount(group)[group]
    order = np.lexsort((group, sizes))
    distinct_sizes, starts = np.unique(sizes[order], return_index=True)
    for size, rows in zip(distinct_sizes, np.split(order, starts[1:]), strict=True):
        groups = rows.reshape(-1, size)
        n_groups = max(_CELLS_A_BATCH // (size * cells_a_row), 1)
        for start in range(0, len(groups), n_groups):
            yield groups[start : start + n_groups]


def _whitened(fit: UnpenalisedFit, rows: Array) -> tuple[Array, Array]:
    """Each group's design and residuals. A large one's are rotated onto as few rows as will do."""
    n_groups, size = rows.shape
    width = len(fit.coefficients)
    if size > max(_CELLS_A_BATCH // width, width):
        # Such a group is alone in its batch, and may be too large to make dense at once.
        gram = np.zeros((width + 1, width + 1))
        for some in blocks(size, max(_CELLS_A_BATCH // width, width)):
            both = np.column_stack(fit.rows.whitened(rows[0, some]))
            gram += both.T @ both
        squares, directions = np.linalg.eigh(gram)
        root = (directions * np.sqrt(np.maximum(squares, 0))).T[None]
        return root[:, :, :width], root[:, :, width:]
    design, residual = fit.rows.whitened(rows.ravel())
    design = design.reshape(n_groups, -1, width)
    residual = residual.reshape(n_groups, -1, 1)
    if design.shape[1] > width:
        both = np.concatenate([design, residual], axis=2)
        rotated = np.asarray(np.linalg.qr(both, mode="r"))
        design = rotated[:, :width, :width]
        residual = rotated[:, :width, width:]
    return design, residual


def _batch_sums(fit: UnpenalisedFit, rows: Array) -> _Sums:
    width = len(fit.coefficients)
    design, residual = _whitened(fit, rows)
    sensitivity = (design.reshape(-1, width) @ fit.covariance).reshape(design.shape)
    if design.shape[1] == 1:
        leverage = np.einsum("gij,gij->gi", sensitivity, design)
    else:
        leverage, directions = np.linalg.eigh(sensitivity @ design.transpose(0, 2, 1))
        sensitivity = directions.transpose(0, 2, 1) @ sensitivity
        residual = directions.transpose(0, 2, 1) @ residual

    is_seen = 1 - leverage > _LEAST_FREEDOM
    inflation = is_seen / np.maximum(1 - leverage, _LEAST_FREEDOM)
    influence = np.einsum("gi,gij->gj", np.sqrt(inflation) * residual[:, :, 0], sensitivity)
    squares = influence * influence
    # A weight multiplies a row's score, and so counts twice in its variance.
    weight = fit.rows.outcome.weight[rows].mean(axis=1, keepdims=True)
    variances = sensitivity * sensitivity
    expected = np.einsum("gi,gij->gj", weight * is_seen, variances)
    inflated = np.einsum("gi,gij->gj", weight * inflation, variances)
    return _Sums(
        squares=squares.sum(axis=0),
        fourth_powers=np.einsum("gj,gj->j", squares, squares),
        expected=expected.sum(axis=0),
        unseen=(weight * ~is_seen).ravel() @ variances.reshape(-1, width),
        concentration=np.einsum("gj,gj->j", expected, inflated),
    )

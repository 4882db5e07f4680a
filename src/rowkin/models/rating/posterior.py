"""What the rows say of every fine cell, with all the tables free to move at once.

The filed values are shrunk under the likeliest priors. An interval must also allow for priors that
are merely plausible, and for columns that got no table, so these posteriors take the weakest prior
that the rows do not reject. For a table of few cells that is next to none, as in a GLM.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.special import stdtrit

from rowkin.families import Family
from rowkin.models import totals
from rowkin.models.rating.backfitting import damped_hessian
from rowkin.models.rating.cells import Locator, keep_cells, volumes
from rowkin.models.rating.posterior_rows import FiledRows, Indicators
from rowkin.models.rating.priors import ExchangeablePrior, Prior, band_kernels
from rowkin.models.rating.row_state import Imposed
from rowkin.models.sample import Sample
from rowkin.predictors.locating import OnAxes
from rowkin.predictors.tables import Axis, StandIn, Tables
from rowkin.prepare.parts.part import Part
from rowkin.prepare.parts.rows import Rows
from rowkin.records import Array
from rowkin.stats.intervals import Z_95

# A joint posterior takes time in the cube of its cells. Beyond these, tables go in several sets.
_MOST_JOINT_CELLS = 2_000
# The base has no prior. This variance is beyond any on the scale of the link.
_FLAT_VARIANCE = 1e4
# The quadratic model of a likelihood holds for about this far. A longer step is cut, and repeated.
_LONGEST_STEP = 1.0
_MOST_STEPS = 6
# An exact fit of a standardised target would otherwise make every precision infinite.
_LEAST_DISPERSION = 1e-9

# The feature indices of each term whose posterior is asked for.
type _Wanted = set[tuple[int, ...]]


@dataclass(frozen=True, kw_only=True)
class Term:
    """What is kept of a fine table, used or not, to draw its intervals later.

    Attributes
    ----------
    filed
        Each fine cell's value as it was filed, on the standardised scale. Zero if it is unused.
    base_cell
        The fine cell that the user named as the base, if any.
    belief
        Each cell's posterior mean and variance, for a thin category, whose fit has found them.
    """

    axes: tuple[Axis, ...]
    filed: Array
    priors: list[Prior]
    centres: Array | None
    base_cell: int | None
    stand_in: StandIn | None = None
    belief: tuple[Array, Array] | None = None

    @property
    def feature_indices(self) -> tuple[int, ...]:
        return tuple(axis.index for axis in self.axes)

    @property
    def shape(self) -> tuple[int, ...]:
        """That of its fine cells. A lone axis may send no bin to its last one."""
        if len(self.axes) == 1:
            return (len(self.filed),)
        return tuple(axis.size for axis in self.axes)

    def cells(self, rows: Rows) -> Locator:
        return keep_cells(rows, OnAxes(self.axes, self.shape, self.stand_in), len(self.filed))[0]


@dataclass(frozen=True, kw_only=True)
class Posterior:
    """Of one term and output, in the target's units.

    `covariances` holds the model's, and any that the residuals give. Each may be sparse.
    """

    term: Term
    output: int
    exposure: Array
    mean: Array
    covariances: list[Any]

    def contrast_variance(self, reference: int) -> Array:
        """Of each cell against one. A cell without events has residuals that are too small."""
        indicator = np.arange(len(self.mean)) == reference
        variances = [
            each.diagonal() + each[reference, reference] - 2 * (each @ indicator)
            for each in self.covariances
        ]
        return np.maximum(np.max(variances, axis=0), 0)


@dataclass(frozen=True, kw_only=True)
class _Rows:
    """The standardised rows, which were divided by `scale`, under the `filed` tables."""

    rows: Rows
    filed: FiledRows
    scale: float

    @property
    def output(self) -> int:
        return self.filed.output

    @property
    def family(self) -> Family:
        return self.filed.family


@dataclass(frozen=True, kw_only=True)
class _Block:
    """A term's cells are `filed - free + factor @ z`, for a standard normal z."""

    term: Term
    cells: Locator
    free: Array
    factor: Any
    precision: Array
    estimate: Array


def posteriors(
    terms: Sequence[Term],
    predictor: Tables,
    sample: Sample,
    family: Family,
    *,
    only_filed: bool = False,
) -> list[Posterior]:
    """One for each term and output. The terms come strongest first.

    With `only_filed`, a term that has no table is still free to move, but may get no posterior.
    """
    wanted = {term.feature_indices for term in terms}
    if only_filed:
        wanted = {table.feature_indices for table in (*predictor.tables, *predictor.controls)}
    with sample.rows.working() as working:
        return _posteriors(terms, predictor, working, family, wanted)


def _posteriors(
    terms: Sequence[Term], predictor: Tables, given: Rows, family: Family, wanted: _Wanted
) -> list[Posterior]:
    standardised, units = totals.standardised(given, family)
    cells = [term.cells(standardised) for term in terms]
    filed = FiledRows(standardised.new_key(), family.for_mean(predictor.shape))
    standardised.update(
        filed.keep,
        (predictor.base - units.shift) / units.scale,
        Imposed(predictor.offset, units.scale),
        [(of_term, term.filed) for term, of_term in zip(terms, cells, strict=True)],
    )
    dispersion = max(totals.dispersion(standardised, filed.family, filed.kept), _LEAST_DISPERSION)

    found = []
    most_cells = _MOST_JOINT_CELLS / family.n_outputs ** (1 / 3)
    for output in range(family.n_outputs):
        filed = filed._replace(dispersion=dispersion, output=output)
        rows = _Rows(rows=standardised, filed=filed, scale=units.scale)
        sized = [(of_term, len(term.filed)) for term, of_term in zip(terms, cells, strict=True)]
        by_term = zip(terms, cells, standardised.sum(filed.by_cell, sized), strict=True)
        blocks = [
            _block(term, of_term, *derivatives, rows)
            for term, of_term, derivatives in by_term
            if term.belief is None
        ]
        found += [
            _posterior(term, of_term, rows, term.belief[0], [sparse.diags(term.belief[1]).tocsr()])
            for term, of_term in zip(terms, cells, strict=True)
            if term.belief is not None
        ]
        found += [_alone(block, rows) for block in blocks if len(block.free) > most_cells]
        small = [block for block in blocks if len(block.free) <= most_cells]
        for joint in _sets(small, most_cells):
            if any(block.term.feature_indices in wanted for block in joint):
                found += _together(joint, rows, wanted)
    return found


def _block(
    term: Term, cells: Locator, cell_gradient: Array, cell_hessian: Array, rows: _Rows
) -> _Block:
    filed = term.filed[:, rows.output]
    precision = damped_hessian(cell_gradient, cell_hessian, rows.family)[:, 0]
    estimate = filed + cell_gradient[:, 0] / precision
    prior = term.priors[rows.output]
    free = filed
    if isinstance(prior, ExchangeablePrior):
        deviation = np.sqrt(prior.weakest_variance(estimate, precision))
        factor = deviation * sparse.identity(len(filed), format="csr")
    else:
        assert term.centres is not None
        covariance = prior.weakest_covariance(estimate, precision, band_kernels(term.centres))
        eigenvalues, eigenvectors = np.linalg.eigh(covariance)
        factor = eigenvectors * np.sqrt(np.maximum(eigenvalues, 0))
    if len(term.axes) == 2:
        # The rows cannot say how much of a column's own effect lies in a pair, so that stays put.
        projection = _without_margins(term.shape, precision)
        free = projection @ filed
        factor = projection @ factor
    return _Block(
        term=term, cells=cells, free=free, factor=factor, precision=precision, estimate=estimate
    )


def _without_margins(shape: tuple[int, ...], precision: Array) -> Array:
    """The weighted projection of a grid on its pure interaction."""
    down, across = np.indices(shape).reshape(2, -1)
    margins = np.hstack([np.eye(shape[0])[down], np.eye(shape[1])[across]])
    root = np.sqrt(precision)
    return np.eye(len(root)) - margins @ (np.linalg.pinv(margins * root[:, None]) * root)


def _sets(blocks: Sequence[_Block], most_cells: float) -> Iterator[list[_Block]]:
    joint: list[_Block] = []
    for block in blocks:
        if sum(len(each.free) for each in (*joint, block)) > most_cells:
            yield joint
            joint = []
        joint.append(block)
    if joint:
        yield joint


def _alone(block: _Block, rows: _Rows) -> Posterior:
    """Thousands of levels, each of which is far less certain than any other table."""
    variance = float(block.factor[0, 0]) ** 2
    prior = ExchangeablePrior(variance=variance, gain=0)
    mean = prior.posterior_mean(block.estimate, block.precision)
    covariance = sparse.diags(1 / (1 / variance + block.precision)).tocsr()
    return _posterior(block.term, block.cells, rows, mean, [covariance])


def _together(blocks: Sequence[_Block], rows: _Rows, wanted: _Wanted) -> list[Posterior]:
    indicators = Indicators([(block.cells, len(block.free)) for block in blocks])
    of_base = sparse.csr_matrix([[_FLAT_VARIANCE**0.5]])
    factor = sparse.block_diag([of_base, *(each.factor for each in blocks)], "csr")
    free = np.concatenate([[0], *(block.free for block in blocks)])
    change = np.zeros(len(free))
    for _ in range(_MOST_STEPS):
        linearised_at = change.copy()
        score, information = rows.rows.sum(rows.filed.score_and_information, indicators, change)
        system = np.eye(len(free)) + factor.T @ (factor.T @ information).T
        # The covariance, `factor @ inverse(system) @ factor.T`, is too costly to form whole.
        factored = linalg.lu_factor(system, check_finite=False)
        solve = partial(linalg.lu_solve, factored, check_finite=False)
        current = free + change
        step = factor @ solve(factor.T @ (score + information @ current)) - current
        longest = 0.0
        if rows.family.scale.is_multiplicative:
            longest = max(rows.rows.map(indicators.longest, step))
        change += step / max(longest / _LONGEST_STEP, 1)
        if longest <= _LONGEST_STEP:
            break

    excesses = _excesses(indicators, linearised_at, information, rows)
    found = []
    stop = 1
    for block in blocks:
        own = slice(stop, stop + len(block.free))
        stop = own.stop
        if block.term.feature_indices not in wanted:
            continue
        part = (factor @ solve(factor[own].T.toarray())).T
        covariances = [part[:, own] + part @ excess @ part.T for excess in excesses]
        mean = block.term.filed[:, rows.output] + change[own]
        found.append(_posterior(block.term, block.cells, rows, mean, covariances))
    return found


def _excesses(indicators: Indicators, change: Array, information: Array, rows: _Rows) -> list[Any]:
    """How far the covariance of the cells' scores is from the information.

    The first is as the model expects it, and the second as the residuals show.
    """
    n_groups = rows.rows.sum(_count_groups)
    is_grouped = n_groups < len(rows.rows)
    expected, observed = rows.rows.sum(
        rows.filed.score_variances, indicators, change, is_grouped=is_grouped
    )
    inflation = 1.0
    if is_grouped:
        # The base and a contrast each use up a group, and a variance from few groups calls for t.
        freedom = max(n_groups - 2, 1)
        inflation = n_groups / freedom * (stdtrit(freedom, 0.975) / Z_95) ** 2
    return [expected, inflation * observed - information]


def _count_groups(part: Part) -> int:
    return int(part.outcome.group.max()) + 1


def _posterior(
    term: Term, cells: Locator, rows: _Rows, mean: Array, covariances: list[Any]
) -> Posterior:
    return Posterior(
        term=term,
        output=rows.output,
        exposure=rows.rows.sum(volumes, cells, len(mean)),
        mean=rows.scale * mean,
        covariances=[rows.scale**2 * each for each in covariances],
    )

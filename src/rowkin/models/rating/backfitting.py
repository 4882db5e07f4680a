"""Fit each table in turn to what the others leave, on a quadratic model of the likelihood."""

from typing import Protocol

import numpy as np
from scipy.optimize import isotonic_regression

from rowkin.families import Family
from rowkin.models import totals
from rowkin.models.rating.cells import Locator
from rowkin.models.rating.fine_table import FineTable
from rowkin.models.rating.priors import LEAST_PRECISION, choose_prior
from rowkin.models.rating.row_state import Imposed, RowState
from rowkin.prepare.parts.rows import Rows
from rowkin.records import Array

# A bound for tables of nearly the same column, which trade their effect back and forth slowly.
_MOST_SWEEPS = 60
# Sweeps stop once they move the tables by less deviance than this. One parameter fitted to noise
# moves it by about 1; the part for each row spares many rows the sweeps that barely move any.
_TOLERANCE = 0.2
_TOLERANCE_PER_ROW = 3e-6
# A fit that runs out of sweeps is reported only if it still moves by this much.
_UNCONVERGED = 1
_UNCONVERGED_PER_ROW = 1e-3
# The classes of a multinomial all move at once, and at full steps would overshoot together.
_MULTINOMIAL_STEP = 0.7
# An exact fit of a standardised target would otherwise make every precision infinite.
_LEAST_DISPERSION = 1e-6
# Under a link, the quadratic model holds for about this far. Without a new one, several tables of
# like columns would each correct the same error, and the fit would diverge.
_LONGEST_DRIFT = 1.0
# The sum of the tables' freedoms counts twice what two of them share, so it can pass the rows.
_MOST_FREEDOM_PER_ROW = 0.8


def damped_hessian(gradient: Array, hessian: Array, family: Family) -> Array:
    """The Hessian under which a Newton step reaches log(actual / expected).

    The plain one would take a single claim on a day's exposure for overwhelming evidence.
    """
    hessian = hessian + LEAST_PRECISION
    if not family.scale.is_multiplicative:
        return hessian
    # The small addition avoids 0 / 0, where the limit is the plain Hessian.
    newton_step = np.abs(gradient) / hessian + 1e-9
    return hessian * newton_step / np.log1p(newton_step)


class SelfFitting(Protocol):
    """A table that needs more of the rows than the quadratic model, and so refits itself."""

    freedom: float

    @property
    def is_used(self) -> bool: ...

    def update(self, backfitting: Backfitting, *, choose_priors: bool) -> float: ...


class Backfitting:
    """The tables, and the state of the training rows under them.

    Attributes
    ----------
    state
        Of each row: the sum of `base`, the offset and every table; and the gradient and Hessian of
        its log likelihood. `linearise` computes those, and between its calls the gradient follows
        the quadratic model.
    dispersion
        What their totals are divided by.
    spent_freedom
        The degrees of freedom for which the estimate of the dispersion allows.
    step_share
        How much of a Newton step to take.
    """

    def __init__(self, rows: Rows, family: Family, imposed: Imposed) -> None:
        self.rows = rows
        self.family = family
        self.imposed = imposed
        self.tables: list[FineTable] = []
        self.thin_tables: list[SelfFitting] = []
        self.state = RowState(rows.new_key(), rows.new_key(), rows.new_key())
        null_predictor = totals.null_predictor(rows, family)
        rows.update(self.state.start, null_predictor, imposed)
        imbalance = totals.imbalance(rows, family, self.state.linear_predictor)
        rows.update(totals.shift, self.state.linear_predictor, imbalance)
        self.base = null_predictor + imbalance
        self.spent_freedom = 0.0
        self.step_share = _MULTINOMIAL_STEP if family.n_outputs > 1 else 1.0
        self.linearise()

    def linearise(self, *, is_routine: bool = False) -> None:
        """A routine call keeps the overdispersion of counts, which is dear and changes slowly."""
        self.rows.update(self.state.linearise, self.family)
        if self.family.has_free_dispersion or not is_routine:
            self.dispersion = self._estimated_dispersion()
        self._drift = 0.0

    def _estimated_dispersion(self) -> float:
        freedom = self.spent_freedom + sum(table.freedom for table in self.thin_tables)
        freedom = min(freedom, _MOST_FREEDOM_PER_ROW * len(self.rows))
        noise = self.rows.sum(self.state.noise_totals, self.family)
        dispersion = self.family.dispersion_from(noise, len(self.rows) - freedom)
        return max(dispersion, _LEAST_DISPERSION) if self.family.has_free_dispersion else dispersion

    def move(self, cells: Locator, step: Array) -> None:
        """Add each cell's step to the linear predictor of its rows."""
        self.rows.update(self.state.move, cells, step)
        if self.family.scale.is_multiplicative:
            self._drift += np.abs(step).max()
            if self._drift > _LONGEST_DRIFT:
                self.linearise(is_routine=True)

    def cell_totals(self, cells: Locator, n_cells: int) -> tuple[Array, Array]:
        """The gradient and the Hessian of each cell, given each row's cell."""
        gradient, hessian = self.rows.sum(self.state.by_cell, cells, n_cells)
        return gradient / self.dispersion, hessian / self.dispersion

    def square_totals(self, down: FineTable, across: FineTable, shape: tuple[int, int]) -> Array:
        """The `sum_by_square` of two tables' cells."""
        sums = self.rows.sum(self.state.by_square, down.cells, across.cells, shape)
        return sums / self.dispersion ** np.array([1, 1, 0, 2])

    def update(self, table: FineTable, *, choose_priors: bool) -> float:
        """Refit one table. Returns how far it moved, in units of deviance."""
        gradient, hessian = self.cell_totals(table.cells, table.n_cells)
        # A cell of one row would tell of that row, so it is fitted as if it were empty.
        gradient[table.counts == 1] = hessian[table.counts == 1] = 0
        table.precision = damped_hessian(gradient, hessian, self.family)
        estimate = table.values - table.prior_mean + gradient / table.precision
        if choose_priors:
            table.priors = [
                choose_prior(estimate[:, output], table.precision[:, output], table.kernels)
                for output in range(self.family.n_outputs)
            ]
            if table.is_control and table.is_used:
                table.priors = [prior.loosened(table.kernels) for prior in table.priors]
        step = _shrunk(table, estimate) - table.values
        if table.is_used:
            step *= self.step_share
        table.values = table.values + step
        self.move(table.cells, step)
        return float(np.sum(hessian * step**2))

    def replace(self, position: int, table: FineTable) -> None:
        """Put a table of zeros in the place of another, and fit it to what that one explained."""
        old = self.tables[position]
        sums = self.rows.sum(
            self.state.terms_by_cell, table.cells, table.n_cells, old.cells, old.values
        )
        table.values = sums / np.maximum(table.counts, 1)[:, None]
        # The two moves all but cancel, so they count for no drift.
        self.rows.update(self.state.move, old.cells, -old.values)
        self.rows.update(self.state.move, table.cells, table.values)
        self.tables[position] = table
        self.update(table, choose_priors=True)

    def sweep(self, *, choose_priors: bool) -> float:
        """Refit each table once. Returns how far they moved, in units of deviance."""
        movement = sum(
            self.update(table, choose_priors=choose_priors)
            for table in self.tables
            if choose_priors or table.is_used
        )
        for table in self.thin_tables:
            if choose_priors or table.is_used:
                movement += table.update(self, choose_priors=choose_priors)
        self.linearise(is_routine=not choose_priors)
        return movement

    def run(self, *, prior_sweeps: int, looseness: float = 1) -> bool:
        """Sweep over the tables until they stop moving, and say whether they did.

        The first `prior_sweeps` choose the priors too. `looseness` multiplies the tolerance.
        """
        n_rows = len(self.rows)
        tolerance = looseness * (_TOLERANCE + _TOLERANCE_PER_ROW * n_rows)
        movement = np.inf
        for sweep in range(1, _MOST_SWEEPS + 1):
            movement = self.sweep(choose_priors=sweep <= prior_sweeps)
            if sweep >= prior_sweeps and movement < tolerance:
                break
        return movement < _UNCONVERGED + _UNCONVERGED_PER_ROW * n_rows


def _shrunk(table: FineTable, estimate: Array) -> Array:
    """The cells' unpenalised `estimate`, less their prior mean, under the priors and direction."""
    precision = table.precision
    if table.is_used:
        means = [
            prior.posterior_mean(estimate[:, output], precision[:, output])
            for output, prior in enumerate(table.priors)
        ]
        shrunk = np.column_stack(means)
    else:
        constant = np.average(estimate, axis=0, weights=precision)
        shrunk = np.tile(constant, (table.n_cells, 1))
    shrunk += table.prior_mean
    if table.direction:
        # The last cell, of missing values, has no place in the order.
        monotone = isotonic_regression(
            shrunk[:-1, 0], weights=precision[:-1, 0], increasing=table.direction > 0
        )
        shrunk[:-1, 0] = monotone.x
    return shrunk

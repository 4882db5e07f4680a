"""The table of a thin category while it is being fitted.

A level's value is the mean of levels like it, plus an effect of its own. Levels are alike if they
share a parent or lie near each other, and if they are of like size. Both parts are fitted to the
rows as they are without the own effects, where a level with no claim is as good a witness as any.
"""

from typing import NamedTuple

import numpy as np

from rowkin.families import Family
from rowkin.models.rating.backfitting import Backfitting
from rowkin.models.rating.cells import Locator, volumes
from rowkin.models.rating.thin import own_effects
from rowkin.models.rating.thin.collective import Means
from rowkin.models.rating.thin.evidence import Evidence, Spread, Units
from rowkin.models.rating.thin.layout import Layout
from rowkin.models.rating.thin.sizes import Sizes
from rowkin.prepare.parts.part import Part
from rowkin.prepare.parts.rows import Rows
from rowkin.records import Array
from rowkin.runtime.shelves import Key

# Noise alone gains this much in about one column of 150. A table of zones is too much paper to be
# filed on less, and what is missed is worth only a few units of log likelihood.
LEAST_GAIN = 3.0
# The variances of the means and of the own effects are chosen in turn.
_FIRST_ROUNDS = 4
# Under a link, the quadratic model holds for about this far.
_LONGEST_STEP = 1.0


class _KeptUnits(NamedTuple):
    """The keys of each part's `Units`. No unit spans two parts, since no group does."""

    cells: Locator
    of_row: Key
    level: Key

    def keep(self, part: Part) -> None:
        units = Units.of(self.cells(part), part.outcome.group)
        part.shelf.keep(self.of_row, units.of_row)
        part.shelf.keep(self.level, units.level)

    def of(self, part: Part) -> Units:
        return Units(part.shelf[self.of_row], part.shelf[self.level])

    def counts(self, part: Part, n_cells: int) -> Array:
        return self.of(part).counts(n_cells)


class _Trial(NamedTuple):
    """The rows under a `change` to each cell's term of their `kept` linear predictor."""

    units: _KeptUnits
    family: Family
    kept: Key
    change: Array

    def _linear_predictor(self, part: Part) -> Array:
        return part.shelf[self.kept] + self.change[self.units.cells(part), None]

    def totals(self, part: Part) -> Array:
        gradient, hessian = self.family.gradient_hessian(part.outcome, self._linear_predictor(part))
        return self.units.of(part).totals(gradient[:, 0], hessian[:, 0], len(self.change))

    def events_and_volume(self, part: Part) -> tuple[Array, Array]:
        cells, n_cells = self.units.cells, len(self.change)
        events = part.outcome.volume * self.family.inverse_link(self._linear_predictor(part))[:, 0]
        return np.bincount(cells(part), events, n_cells), volumes(part, cells, n_cells)


class ThinTable:
    """A table of a `Layout`'s cells, which joins a backfitting's `thin_tables`.

    Attributes
    ----------
    values
        Each cell's term of the linear predictor.
    precision
        How precisely each cell's own rows determine that.
    spread
        The variance of the own effects.
    """

    def __init__(self, layout: Layout, rows: Rows) -> None:
        self.layout = layout
        self.cells = layout.cells
        self.counts = layout.counts
        self._units = _KeptUnits(self.cells, rows.new_key(), rows.new_key())
        rows.update(self._units.keep)
        self._n_units = rows.sum(self._units.counts, layout.n_cells)
        # The effect of a lone unit would tell of it, and the last cells are each of many levels.
        self._has_own = self._n_units > 1
        self._has_own[layout.axis.size - 1 :] = False
        self._sizes = Sizes(self.counts, n_listed=layout.axis.size - 1)
        self.values = np.zeros(layout.n_cells)
        self.precision = np.zeros(layout.n_cells)
        self.spread = Spread()
        self.means = Means(self.values, self.values, gain=0.0)
        self.freedom = 0.0
        self._reference = np.zeros(layout.n_cells)
        self._balance = 0.0
        self._uplift = np.zeros(layout.n_cells)

    @property
    def levels_differ(self) -> bool:
        """Whether they do so beyond what their source says of them."""
        return self.spread.gain > LEAST_GAIN or self._sizes.gain > 0

    @property
    def expected(self) -> Array:
        """Each cell's term for a new row."""
        return self.values + self._uplift * self.is_used

    @property
    def gain(self) -> float:
        """Its log marginal likelihood over that of a constant."""
        return self.spread.gain + self.means.gain + self._sizes.gain

    @property
    def borrows(self) -> bool:
        return self.means.gain > LEAST_GAIN

    @property
    def is_used(self) -> bool:
        return self.levels_differ or self.layout.stand_in is not None

    def start(self, backfitting: Backfitting) -> None:
        for _ in range(_FIRST_ROUNDS if self.layout.stand_in else 1):
            self.update(backfitting, choose_priors=True)

    def remove(self, backfitting: Backfitting) -> None:
        backfitting.move(self.cells, -self.values[:, None])
        self.values = np.zeros(len(self.values))
        backfitting.linearise(is_routine=True)

    def update(self, backfitting: Backfitting, *, choose_priors: bool) -> float:
        """Refit it. Returns how far it moved, in units of deviance."""
        evidence = self._evidence(backfitting, self._reference)
        step = self._refit_means(evidence, choose_priors=choose_priors)
        if backfitting.family.scale.is_multiplicative:
            step = step.clip(-_LONGEST_STEP, _LONGEST_STEP)
        if choose_priors:
            agreement = evidence.agreement(step, self.means.variances, self._has_own)
            self.spread = agreement.spread()
        self._reference = self._reference + step
        if not self.is_used:
            return self._move(
                backfitting, np.full(len(step), self.values.mean()), np.ones(len(step))
            )
        own = self._own_effects(backfitting, self.spread.variance)
        self._uplift = self._has_own * own.uplift
        return self._move(
            backfitting, self._centre + self._has_own * own.values, own.collective_share
        )

    def belief(self, backfitting: Backfitting) -> tuple[Array, Array]:
        """Each cell's posterior mean and variance, under the largest spread that is plausible."""
        own = self._own_effects(backfitting, self.spread.largest)
        variances = own.variances + own.collective_share**2 * self.means.variances
        return self._centre + self._has_own * (own.values + own.uplift), variances

    @property
    def _centre(self) -> Array:
        """What the cells are shrunk towards."""
        return self._reference + self._balance

    def _trial(self, backfitting: Backfitting, values: Array) -> _Trial:
        kept = backfitting.state.linear_predictor
        return _Trial(self._units, backfitting.family, kept, values - self.values)

    def _evidence(self, backfitting: Backfitting, values: Array) -> Evidence:
        """What the rows would say, were these the table's values."""
        totals = backfitting.rows.sum(self._trial(backfitting, values).totals)
        return Evidence.from_totals(totals * self.layout.is_heard, self._n_units)

    def _refit_means(self, evidence: Evidence, *, choose_priors: bool) -> Array:
        """Returns the step from each cell's present mean to its new one."""
        estimate = self._reference + evidence.gradient / evidence.precision
        signal_to_noise = self._has_own * self.spread.variance * evidence.precision
        precision = evidence.precision / (1 + signal_to_noise)
        self.freedom = float(np.sum(signal_to_noise / (1 + signal_to_noise))) * self.is_used
        collective = self.layout.collective
        if choose_priors:
            collective.choose(estimate - self._sizes.effects, precision)
        self.means = collective.means(estimate - self._sizes.effects, precision)
        # The noise that the units show, in the terms of the weights.
        noise = (evidence.squares + signal_to_noise * evidence.precision) / (
            1 + signal_to_noise
        ) ** 2
        self._sizes.update(estimate - self.means.values, precision, noise, choose=choose_priors)
        return self.means.values + self._sizes.effects - self._reference

    def _own_effects(self, backfitting: Backfitting, variance: float) -> own_effects.OwnEffects:
        """A cell that has none is as uncertain as a level without rows."""
        family = backfitting.family
        if family.is_categorical:
            evidence = self._evidence(backfitting, self._centre).only(self._has_own)
            totals = backfitting.rows.sum(self._trial(backfitting, self._centre).events_and_volume)
            return own_effects.of_odds(evidence, variance, *totals)
        # Where levels differ much, only the fitted rows show the true size of the noise.
        evidence = self._evidence(backfitting, self.values).only(self._has_own)
        present = self.values - self._centre
        if family.variance_power:
            return own_effects.of_factors(evidence, variance, present, family.variance_power)
        return own_effects.additive(evidence, variance, present)

    def _move(self, backfitting: Backfitting, values: Array, collective_share: Array) -> float:
        """Take these values, and move their centre so that the rows balance.

        Every other table balances them too, and would otherwise trade a constant with this one.
        """
        backfitting.move(self.cells, (values - self.values)[:, None])
        backfitting.linearise(is_routine=True)
        gradient, hessian = backfitting.cell_totals(self.cells, len(values))
        self.precision = hessian[:, 0]
        change = np.clip(
            gradient.sum() / (self.precision @ collective_share), -_LONGEST_STEP, _LONGEST_STEP
        )
        backfitting.move(self.cells, change * collective_share[:, None])
        self._balance += change * self.is_used
        step = values + change * collective_share - self.values
        self.values = self.values + step
        return float(self.precision @ step**2)

"""From the tables of a backfitting to those that are filed, and the controls that are not."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from msgspec import structs

from rowkin.models.rating.backfitting import Backfitting
from rowkin.models.rating.constraints import Constraints, encode_base_level
from rowkin.models.rating.fine_table import FineTable
from rowkin.models.rating.imposed_trend import FEW_PERIODS
from rowkin.models.rating.merging import merge_cells
from rowkin.models.rating.posterior import Term
from rowkin.models.rating.thin.merging import merge_into_zones
from rowkin.models.rating.thin.table import ThinTable
from rowkin.predictors.tables import Axis, RatingTable
from rowkin.prepare.features import Features
from rowkin.records import Array

# Newton steps for the constant that stands for the controls. It starts at their mean.
_BALANCING_STEPS = 5


class Filed(NamedTuple):
    """All on the standardised scale. `sum_of_tables` is each training row's, without controls."""

    base: Array
    tables: list[RatingTable]
    controls: list[RatingTable]
    terms: list[Term]
    sum_of_tables: Array


class _Entry(NamedTuple):
    """`table` is None if there is nothing to file."""

    table: RatingTable | None
    term: Term
    cells: Array
    gain: float


class Filing:
    def __init__(
        self, backfitting: Backfitting, features: Features, constraints: Constraints, volume: Array
    ) -> None:
        self.backfitting = backfitting
        self.info = features.info
        self.constraints = constraints
        self.volume = volume
        self.base = backfitting.base
        self.entries: list[_Entry] = []

    def add(self, fine: FineTable, *, is_thin: bool) -> None:
        """The plain table of a thin category holds only a constant."""
        base_cell = None if fine.is_pair else self._base_cell(fine.axes[0])
        is_banded = not fine.is_pair and self.info[fine.feature_index].is_ordered
        is_time = fine.feature_indices == (self.constraints.time,)
        keeps_cells = fine.is_fixed or (is_time and fine.n_cells - 1 <= FEW_PERIODS)
        merged = merge_cells(
            fine, self.volume, is_banded=is_banded, keeps_cells=keeps_cells, base_cell=base_cell
        )
        self.base = self.base + merged.constant
        if is_thin:
            return
        is_filed = fine.is_used and merged.table.exposure.size > 1
        term = Term(
            axes=fine.axes,
            filed=merged.fine_values if is_filed else np.zeros_like(merged.fine_values),
            priors=fine.priors,
            centres=fine.centres,
            base_cell=base_cell,
        )
        self.entries.append(_Entry(merged.table if is_filed else None, term, fine.cells, fine.gain))

    def add_thin(self, thin: ThinTable) -> None:
        axis = thin.layout.axis
        base_cell = self._base_cell(axis)
        n_zones = self.constraints.n_zones.get(axis.index)
        merged = merge_into_zones(thin, self.volume, n_zones=n_zones, base_cell=base_cell)
        self.base = self.base + merged.constant
        term = Term(
            axes=(axis,),
            filed=merged.fine_values,
            priors=[],
            centres=None,
            base_cell=base_cell,
            stand_in=thin.layout.stand_in,
            belief=thin.belief(self.backfitting),
        )
        table = merged.table if thin.is_used else None
        self.entries.append(_Entry(table, term, thin.cells, thin.gain))

    def finished(self, offset: Array | float) -> Filed:
        # Single columns come before pairs, and within each the strongest come first.
        entries = sorted(self.entries, key=lambda each: (len(each.term.axes), -each.gain))
        filed = [each for each in entries if each.table]
        controls = [each for each in filed if each.term.axes[0].index in self.constraints.controls]
        factors = [each for each in filed if not any(each is other for other in controls)]
        sum_of_tables = self._sum(factors)
        average = np.zeros(len(self.base))
        if controls:
            average = self._average(self._sum(controls), self.base + sum_of_tables + offset)
        # Each control gives up a like share of what the base takes on.
        share = average / max(len(controls), 1)
        terms = [each.term for each in factors]
        terms += [replace(each.term, filed=each.term.filed - share) for each in controls]
        terms += [each.term for each in entries if not each.table]
        return Filed(
            base=self.base + average,
            tables=[each.table for each in factors if each.table],
            controls=[
                structs.replace(each.table, values=each.table.values - share)
                for each in controls
                if each.table
            ],
            terms=terms,
            sum_of_tables=sum_of_tables,
        )

    def _sum(self, entries: list[_Entry]) -> Array:
        total = np.zeros_like(self.backfitting.linear_predictor)
        for entry in entries:
            total += entry.term.filed.take(entry.cells, axis=0)
        return total

    def _average(self, of_controls: Array, without_controls: Array) -> Array:
        """The constant under which the training rows balance without the controls."""
        outcome, family = self.backfitting.outcome, self.backfitting.family
        average = np.average(of_controls, axis=0, weights=self.volume)
        if family.is_balanced:
            return average + family.imbalance(outcome, without_controls + average)
        for _ in range(_BALANCING_STEPS):
            gradient, hessian = family.gradient_hessian(outcome, without_controls + average)
            average += self.backfitting.step_share * gradient.sum(axis=0) / hessian.sum(axis=0)
        return average

    def _base_cell(self, axis: Axis) -> int | None:
        """The fine cell that the user named or, of the time, the latest."""
        if axis.index in self.constraints.base_levels:
            level = encode_base_level(
                self.info[axis.index], self.constraints.base_levels[axis.index]
            )
            return int(axis.rows(level)[0])
        return len(axis.groups) - 2 if axis.index == self.constraints.time else None

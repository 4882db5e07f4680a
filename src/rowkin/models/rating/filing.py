"""From the tables of a backfitting to those that are filed, and the controls that are not."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from msgspec import structs

from rowkin.models import totals
from rowkin.models.rating.backfitting import Backfitting
from rowkin.models.rating.cells import Locator, add_terms, volumes
from rowkin.models.rating.constraints import Constraints, encode_base_level
from rowkin.models.rating.fine_table import FineTable
from rowkin.models.rating.imposed_trend import FEW_PERIODS
from rowkin.models.rating.merging import merge_cells
from rowkin.models.rating.posterior import Term
from rowkin.models.rating.thin.merging import merge_into_zones
from rowkin.models.rating.thin.table import ThinTable
from rowkin.predictors.tables import Axis, RatingTable
from rowkin.prepare.parts.part import Part
from rowkin.prepare.parts.rows import Rows
from rowkin.records import Array
from rowkin.runtime.shelves import Key

# Newton steps for the constant that stands for the controls. It starts at their mean.
_BALANCING_STEPS = 5


class Filed(NamedTuple):
    """All on the standardised scale."""

    base: Array
    tables: list[RatingTable]
    controls: list[RatingTable]
    terms: list[Term]


class _Entry(NamedTuple):
    """`table` is None if there is nothing to file."""

    table: RatingTable | None
    term: Term
    cells: Locator
    gain: float


class Filing:
    """`rows` are those of the backfitting, with their own units."""

    def __init__(self, backfitting: Backfitting, rows: Rows, constraints: Constraints) -> None:
        self.backfitting = backfitting
        self.rows = rows
        self.info = rows.info
        self.constraints = constraints
        self.base = backfitting.base
        self.entries: list[_Entry] = []

    def add(self, fine: FineTable, *, is_thin: bool) -> None:
        """The plain table of a thin category holds only a constant."""
        base_cell = None if fine.is_pair else self._base_cell(fine.axes[0])
        is_banded = not fine.is_pair and self.info[fine.feature_index].is_ordered
        is_time = fine.feature_indices == (self.constraints.time,)
        keeps_cells = fine.is_fixed or (is_time and fine.n_cells - 1 <= FEW_PERIODS)
        exposure = self.rows.sum(volumes, fine.cells, fine.n_cells)
        merged = merge_cells(
            fine, exposure, is_banded=is_banded, keeps_cells=keeps_cells, base_cell=base_cell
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
        exposure = self.rows.sum(volumes, thin.cells, thin.layout.n_cells)
        merged = merge_into_zones(thin, exposure, n_zones=n_zones, base_cell=base_cell)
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

    def finished(self) -> Filed:
        """It leaves the rows with the linear predictor of what is filed."""
        # Single columns come before pairs, and within each the strongest come first.
        entries = sorted(self.entries, key=lambda each: (len(each.term.axes), -each.gain))
        filed = [each for each in entries if each.table]
        controls = [each for each in filed if each.term.axes[0].index in self.constraints.controls]
        factors = [each for each in filed if not any(each is other for other in controls)]
        average = np.zeros(len(self.base))
        if controls:
            average = self._average(controls, factors)
        self._start_rows_at(self.base + average, factors)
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
        )

    def _start_rows_at(self, base: Array, entries: list[_Entry]) -> None:
        state = self.backfitting.state
        self.rows.update(state.start, base, self.backfitting.imposed)
        terms = [(entry.cells, entry.term.filed) for entry in entries]
        self.rows.update(_add_terms, state.linear_predictor, terms)

    def _average(self, controls: list[_Entry], factors: list[_Entry]) -> Array:
        """The constant under which the training rows balance without the controls."""
        backfitting = self.backfitting
        rows, family, state = backfitting.rows, backfitting.family, backfitting.state
        average = np.zeros(len(self.base))
        for entry in controls:
            exposure = rows.sum(volumes, entry.cells, len(entry.term.filed))
            average += exposure @ entry.term.filed / exposure.sum()
        self._start_rows_at(self.base + average, factors)
        if family.is_balanced:
            return average + totals.imbalance(rows, family, state.linear_predictor)
        for _ in range(_BALANCING_STEPS):
            rows.update(state.linearise, family)
            cells, n_cells = controls[0].cells, len(controls[0].term.filed)
            gradient, hessian = backfitting.cell_totals(cells, n_cells)
            step = backfitting.step_share * gradient.sum(axis=0) / hessian.sum(axis=0)
            rows.update(totals.shift, state.linear_predictor, step)
            average = average + step
        return average

    def _base_cell(self, axis: Axis) -> int | None:
        """The fine cell that the user named or, of the time, the latest."""
        if axis.index in self.constraints.base_levels:
            level = encode_base_level(
                self.info[axis.index], self.constraints.base_levels[axis.index]
            )
            return int(axis.rows(level)[0])
        return len(axis.groups) - 2 if axis.index == self.constraints.time else None


def _add_terms(part: Part, kept: Key, terms: list[tuple[Locator, Array]]) -> None:
    add_terms(part.shelf[kept], part, terms)

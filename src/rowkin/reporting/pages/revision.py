"""The report of `revise`."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from rowkin.api.revise import Revision
from rowkin.findings import counted
from rowkin.handover.tariff import Tariff
from rowkin.persistence.revisions import LogEntry, TableLocks
from rowkin.predictors.joining import refine
from rowkin.predictors.tables import RatingTable
from rowkin.reporting.charts.impact import revised_table_chart
from rowkin.reporting.page import Block, Page, Section, TextTable, folded
from rowkin.reporting.sections.filing import factor_sections, record_sections
from rowkin.reporting.sections.impact import change_sections, impact_sentences
from rowkin.reporting.sections.revisions import (
    cost_sentence,
    edits_grid,
    log_section,
    total_sentence,
)
from rowkin.reporting.wording import format_change, format_number

_TITLE = "A revised tariff"
# Drawing is much of the command's time, and editing should feel interactive.
_MOST_TABLES_DRAWN = 4
_MOST_FACTORS_DRAWN = 2
# A smaller move in a factor would not be seen on its chart.
_LEAST_MOVE_DRAWN = 0.005
_HEADLINE = ("table", "cell", "before", "after", "its prices", "cost", "of the gain")
_ON_EDITS = (
    "The cost is each edit's share of the added deviance, the refit's answer to it included, so "
    "the costs add up. Its prices are those of the cell's own rows, after all edits and the refit."
)
_ON_SCORES = (
    "The scores and intervals of the fit do not hold for the revised tariff, and rows that it was "
    "fitted on overstate an edit's cost. Run evaluate on later rows for a score."
)


class _Moved(NamedTuple):
    """A table before and after, and the largest move of a cell that was not edited."""

    tariff: Tariff
    old: RatingTable
    new: RatingTable
    locks: TableLocks
    n_edits: int
    largest_move: float


def page(revision: Revision) -> Page:
    entry = revision.entry
    log = log_section(revision.model)
    if entry is None:
        verdict = ["No cell differs from the model's by more than rounding, so nothing changed."]
        return Page(title=_TITLE, verdict=verdict, findings=revision.findings, sections=[log])
    edits = edits_grid("What each costs", entry, _ON_EDITS)
    impact = revision.impact
    factors = factor_sections(
        revision.model.tariffs, revision.experience, most_drawn=_MOST_FACTORS_DRAWN
    )
    sections = [
        Section("The edits", [edits]),
        Section("The tables, before and after", _table_blocks(revision, entry)),
        *(change_sections(impact) if impact else []),
        replace(log, folded=len(log.blocks) == 1),
        *folded(factors),
        *record_sections(revision.model.filing),
    ]
    verdict = [
        *_sentences(revision, entry, len(log.blocks)),
        *(impact_sentences(impact) if impact else []),
        _ON_SCORES,
    ]
    headline = replace(edits, cells=edits.cells.filter(_HEADLINE))
    return Page(
        title=_TITLE,
        verdict=verdict,
        findings=revision.findings,
        sections=sections,
        headline=headline,
    )


def _sentences(revision: Revision, entry: LogEntry, number: int) -> list[str]:
    n_tables = len({edit.table for edit in entry.edits})
    extent = f"{counted(len(entry.edits), 'edit')} to {counted(n_tables, 'table')}"
    opening = f"Revision {number} makes {extent}."
    interval = ""
    if (cost := revision.cost) and np.isfinite(cost.value):
        cost = cost.map(np.sign(entry.cost) or 1)
        interval = f" (95% interval {format_number(cost.low)} to {format_number(cost.high)})"
        interval = interval.replace("-", "−")
    sentences = [f"{opening} {total_sentence(entry)}".strip(), cost_sentence(entry, interval)]
    outside = [
        edit
        for edit in entry.edits
        if edit.is_locked
        and edit.low is not None
        and not edit.low <= edit.after <= (edit.high or np.inf)
    ]
    if outside:
        verb = "lie" if outside[1:] else "lies"
        sentences[-1] += (
            f" {counted(len(outside), 'imposed value')} {verb} outside the fitted 95% interval."
        )
    return sentences


def _moved_tables(revision: Revision, entry: LogEntry) -> Iterator[_Moved]:
    revisions = revision.model.revisions
    assert revisions is not None
    for peril, tariff in revision.model.tariffs.items():
        olds = revision.earlier[peril].predictor.tables
        for old, new, locks in zip(
            olds, tariff.predictor.tables, revisions.locks[peril], strict=True
        ):
            sides = [refine(axes).source_rows for axes in zip(old.axes, new.axes, strict=True)]
            before, after = (np.ix_(*(side[index] for side in sides)) for index in (0, 1))
            moves = (new.values[after] - old.values[before]).ravel()
            is_locked = np.isin(np.ravel_multi_index(after, new.exposure.shape), locks.locked_cells)
            moves[is_locked.ravel()] = 0
            n_edits = sum(edit.table == tariff.name(new) for edit in entry.edits)
            yield _Moved(tariff, old, new, locks, n_edits, float(moves[np.abs(moves).argmax()]))


def _table_blocks(revision: Revision, entry: LogEntry) -> list[Block]:
    tables = sorted(
        _moved_tables(revision, entry), key=lambda each: (not each.n_edits, -abs(each.largest_move))
    )
    drawn = [
        each
        for each in tables
        if len(each.new.axes) == 1 and (each.n_edits or abs(each.largest_move) >= _LEAST_MOVE_DRAWN)
    ]
    charts = [
        revised_table_chart(each.tariff, each.old, each.new, each.locks)
        for each in drawn[:_MOST_TABLES_DRAWN]
    ]
    rows = [
        (
            each.tariff.name(each.new),
            str(each.n_edits or ""),
            str(len(each.locks.locked_cells) or ""),
            _move(each),
        )
        for each in tables
        if each.n_edits or each.largest_move or each.locks.locked_cells
    ]
    caption = (
        "Locks of earlier revisions stay. A pair that shares a column with an edit is not "
        "refitted, since it could undo the edit. A table that is not listed did not change."
    )
    columns = ["table", "edits", "locked cells", "largest move of a free cell"]
    grids = [TextTable("What moved", pd.DataFrame(rows, columns=columns), caption)] if rows else []
    return [*_base_sentences(revision), *charts, *grids]


def _move(table: _Moved) -> str:
    if table.tariff.task.family.scale.is_multiplicative:
        return format_change(float(np.expm1(table.largest_move)))
    return format_number(table.largest_move)


def _base_sentences(revision: Revision) -> list[str]:
    sentences = []
    for peril, tariff in revision.model.tariffs.items():
        before, after = (
            float(tariff.shown(each.predictor.base)[0])
            for each in (revision.earlier[peril], tariff)
        )
        if before != after:
            of_peril = f" of {peril}" if peril else ""
            sentences.append(f"The base rate{of_peril} goes from {before:.6g} to {after:.6g}.")
    return [" ".join(sentences)] if sentences else []

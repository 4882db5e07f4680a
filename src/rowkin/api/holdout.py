"""The labelled rows of a later table, and which of them a saved model was trained on."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from rowkin.checks.wild_cells import capped_target
from rowkin.data.files import Table
from rowkin.data.ids import id_hashes
from rowkin.data.schema import Column, Schema
from rowkin.diagnostics.copies import LaterRows, Overlap, find_overlap
from rowkin.findings import Finding
from rowkin.options.task import BadRows, TaskSpec
from rowkin.outcome import Outcome
from rowkin.persistence.fingerprints import HashSet
from rowkin.persistence.later_tables import read_inputs
from rowkin.persistence.saved import SavedModel
from rowkin.problem.rows import read_amounts, read_groups, usable_rows
from rowkin.records import Array
from rowkin.scoring.groups import keep_together

_NO_FINGERPRINTS = Finding(
    "no_fingerprints",
    "The model's own .fingerprints file is not beside it, so rows that it was trained on cannot be "
    "told from new ones. If this table has any, the score is too kind.",
    "medium",
)


@dataclass(frozen=True, kw_only=True)
class LabelledRows:
    """The rows that can be scored.

    Attributes
    ----------
    outcome
        Its groups join the rows of one `subject`, and those with identical inputs.
    subject
        A number for each value of the model's group column or, failing that, of its id.
    has_trained_id, has_trained_group
        Whether training had the row's value of that column.
    """

    frame: pd.DataFrame
    outcome: Outcome
    subject: Array
    overlap: Overlap
    has_trained_id: Array
    has_trained_group: Array
    findings: list[Finding]


def labelled_rows(model: SavedModel, table: Table, bad_rows: BadRows = "stop") -> LabelledRows:
    outcome = model.outcome_of(table)
    frame, exposure, of_reading = read_inputs(model, table, needs_exposure=False)
    spec = _spec_in(model, table, bad_rows)
    outcome = replace(outcome, weight=read_amounts(table, spec.weight)[1], exposure=exposure)
    is_usable, findings = usable_rows(table, spec, model.task.family, outcome)
    frame = frame[is_usable]
    outcome = outcome.take(is_usable)
    if model.caps_wild_cells:
        outcome, of_wild_cells, _ = capped_target(outcome, model.task, frame)
        findings += of_wild_cells

    id_column = table.find(model.id) if model.id else None
    group_column = table.find(model.group) if model.group else None
    if model.group and not group_column:
        findings.append(_no_group(model.group))
    subject = read_groups(table, group_column or id_column)[is_usable]
    group = keep_together(frame, subject)[0] if len(frame) else subject
    ids = id_hashes(table.cells[id_column])[is_usable] if id_column else None
    groups = id_hashes(table.cells[group_column])[is_usable] if group_column else None

    fingerprints = model.fingerprints
    no_row = np.zeros(len(frame), bool)
    overlap = Overlap(is_copy=no_row, is_match=no_row)
    if fingerprints is None:
        findings.append(_NO_FINGERPRINTS)
    elif len(frame):
        time = read_like(table, model.time_column)
        later = LaterRows(
            frame=frame,
            outcome=outcome,
            ids=ids,
            time=None if time is None else time.to_numpy(float)[is_usable],
            risk=lambda rows: _risk(model, frame.iloc[rows]),
        )
        overlap = find_overlap(fingerprints, model.baseline.encoder, later)

    def among(trained: HashSet | None, hashes: Array | None) -> Array:
        return no_row if trained is None or hashes is None else trained.holds(hashes)

    return LabelledRows(
        frame=frame,
        outcome=replace(outcome, group=group),
        subject=subject,
        overlap=overlap,
        has_trained_id=among(fingerprints.ids if fingerprints else None, ids),
        has_trained_group=among(fingerprints.groups if fingerprints else None, groups),
        findings=findings + of_reading,
    )


def _spec_in(model: SavedModel, table: Table, bad_rows: BadRows) -> TaskSpec:
    """The columns of the model's outcome, as this table spells them."""
    further: dict[str, Any] = {
        role: table.find(name) for role, name in model.task.outcome_columns.items()
    }
    return TaskSpec(
        target=table.column(model.task.target, "the target"),
        exposure=table.column(model.exposure.name, "the exposure") if model.exposure else None,
        weight=table.find(model.weight) if model.weight else None,
        bad_rows=bad_rows,
        **further,
    )


def read_like(table: Table, column: Column | None) -> pd.Series | None:
    """A column typed as it was in training, if the table has it."""
    if column is None or not table.find(column.name):
        return None
    return Schema((column,)).apply(table)[column.name]


def _risk(model: SavedModel, frame: pd.DataFrame) -> Array:
    """A number that is alike for rows of like prediction."""
    family = model.task.family
    mean = family.inverse_link(model.linear_predictor(frame, model.chosen, jobs=1))
    # Of several classes, the likeliest and then its probability.
    return mean.argmax(axis=1) + mean.max(axis=1)


def _no_group(name: str) -> Finding:
    message = (
        f"The table lacks the model's group column {name!r}, so its rows count as independent. If "
        "several belong to one subject, add the column, or the intervals are too narrow."
    )
    return Finding("no_group", message, "medium", columns=(name,))

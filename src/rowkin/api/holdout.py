"""The labelled rows of a later table, and which of them a saved model was trained on."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rowkin.checks.wild_cells import capped_target
from rowkin.data.files import Table
from rowkin.findings import Finding
from rowkin.options.task import BadRows, TaskSpec
from rowkin.outcome import Outcome
from rowkin.persistence.fingerprints import content_hashes, id_hashes
from rowkin.persistence.saved import SavedModel
from rowkin.problem.rows import read_amounts, usable_rows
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
    has_trained_id
        Whether training had a row of the same id. None where ids cannot be compared.
    has_trained_content
        Whether training had a row of the same inputs and target.
    """

    frame: pd.DataFrame
    outcome: Outcome
    has_trained_id: Array | None
    has_trained_content: Array
    findings: list[Finding]


def labelled_rows(model: SavedModel, table: Table, bad_rows: BadRows = "stop") -> LabelledRows:
    outcome = model.task.read(table)
    frame, exposure, of_reading = model.read(table, needs_exposure=False)
    spec = TaskSpec(
        target=table.column(model.task.target, "the target"),
        exposure=table.column(model.exposure.name, "the exposure") if model.exposure else None,
        weight=table.find(model.weight) if model.weight else None,
        bad_rows=bad_rows,
    )
    outcome = replace(outcome, weight=read_amounts(table, spec.weight)[1], exposure=exposure)
    is_usable, findings = usable_rows(table, spec, model.task.family, outcome)
    frame = frame[is_usable]
    outcome = outcome.take(is_usable)
    if model.caps_wild_cells:
        outcome, of_wild_cells, _ = capped_target(outcome, model.task, frame)
        findings += of_wild_cells

    fingerprints = model.fingerprints
    ids = model.ids_in(table)
    has_trained_id = None
    has_trained_content = np.zeros(len(frame), bool)
    if fingerprints is None:
        findings.append(_NO_FINGERPRINTS)
    else:
        hashes = content_hashes(model.baseline.encoder, frame, outcome)
        has_trained_content = fingerprints.rows.holds(hashes)
        if fingerprints.ids and ids is not None:
            has_trained_id = fingerprints.ids.holds(id_hashes(ids[is_usable]))
    group = keep_together(frame)[0] if len(frame) else np.zeros(0, int)
    return LabelledRows(
        frame=frame,
        outcome=replace(outcome, group=group),
        has_trained_id=has_trained_id,
        has_trained_content=has_trained_content,
        findings=findings + of_reading,
    )

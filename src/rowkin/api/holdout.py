"""The labelled rows of a later table, and which of them a saved model was trained on."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rowkin.data.files import Table
from rowkin.families import Outcome
from rowkin.findings import Finding
from rowkin.options.study import BadRows, TaskSpec
from rowkin.persistence.fingerprints import content_hashes, id_hashes
from rowkin.persistence.saved import SavedModel
from rowkin.problem.problem import read_amounts, usable_rows
from rowkin.records import Array
from rowkin.scoring.groups import keep_together


@dataclass(frozen=True)
class Labelled:
    """`same_id` is None where ids cannot be compared. `same_content` includes the target."""

    frame: pd.DataFrame
    outcome: Outcome
    same_id: Array | None
    same_content: Array
    findings: list[Finding]


def labelled(model: SavedModel, table: Table, bad_rows: BadRows = "stop") -> Labelled:
    y = model.target.read(table)
    frame, exposure, _ = model.read(table, needs_exposure=False)
    names = {
        "target": model.target.name,
        "exposure": model.exposure and model.exposure.name,
        "weight": model.weight and table.find(model.weight),
    }
    found = {role: name and table.column(name, f"the {role}") for role, name in names.items()}
    spec = TaskSpec(**found, bad_rows=bad_rows)  # type: ignore[arg-type]
    outcome = Outcome(y, read_amounts(table, spec.weight)[1], exposure, y)
    usable, findings = usable_rows(table, spec, model.target.family, outcome)
    frame, outcome, same_id = frame[usable], outcome.take(usable), None
    if model.seen_ids and (name := table.find(model.id)):
        same_id = model.seen_ids.holds(id_hashes(table.cells[name][usable]))
    same_content = model.seen_rows.holds(
        content_hashes(model.encoder, frame, outcome.y, outcome.exposure)
    )
    group = keep_together(frame)[0] if len(frame) else np.zeros(0, int)
    return Labelled(
        frame,
        Outcome(outcome.y, outcome.weight, outcome.exposure, group),
        same_id,
        same_content,
        findings,
    )

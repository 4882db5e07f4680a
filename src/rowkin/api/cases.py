"""A model and the rows to explain, however each was given."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from msgspec import structs

from rowkin.data.files import Table, read_table
from rowkin.data.schema import Schema
from rowkin.errors import DataError, listing, require
from rowkin.explanation.subject import Subject
from rowkin.findings import Finding, counted
from rowkin.persistence.loading import as_saved, is_saved
from rowkin.persistence.saved import SavedModel
from rowkin.predictors.fitted import FittedModel

FEWEST_ROWS = 20


@dataclass(frozen=True)
class Case:
    """A model and the rows to explain, whichever way each was given."""

    name: str
    subject: Subject
    schema: Schema
    table: Table
    frame: pd.DataFrame
    inputs: pd.DataFrame
    exposure: pd.Series | None = None
    ids: pd.Series | None = None
    findings: list[Finding] = field(default_factory=list)
    saved: SavedModel | None = None
    evidence: pd.DataFrame | None = None


def case_of(
    model: Any, table: Any, use: str | None, exposure: Any, background: Any, link: str | None
) -> Case:
    is_array = isinstance(table, np.ndarray)
    labels = table.columns if isinstance(table, pd.DataFrame) else None
    if is_array:
        names = getattr(
            getattr(model, "schema_", None),
            "names",
            [f"x{place}" for place in range(table.shape[1])],
        )
        table, background = (
            each if each is None else pd.DataFrame(each, columns=names)
            for each in (table, background)
        )
    table = read_table(table)
    if not len(table):
        raise DataError("The table has no rows to explain.")
    if is_saved(model):
        require(
            exposure is background is link is None,
            "A saved model has its own exposure, background and link.",
        )
        return _saved_case(as_saved(model), table, use)
    require(use is None, "use picks among the models of a study or a model file.")
    if exposure is not None:
        exposure = pd.Series(
            np.broadcast_to(np.asarray(exposure, float), len(table)),
            name=getattr(exposure, "name", None) or "exposure",
        )
        require((exposure >= 0).all(), "exposure must be zero or more in every row.")
    name = getattr(model, "__name__", type(model).__name__)
    if hasattr(model, "encoder_"):
        frame = model.schema_.apply(table)
        fitted = model.fitted_model
        if background is not None:
            rows = model.encoder_.values(model.schema_.apply(read_table(background)))
            fitted = structs.replace(fitted, background=rows)
        subject = Subject.own(fitted, model.task_)
        return Case(
            name,
            subject,
            model.schema_,
            table,
            frame,
            frame,
            exposure,
            findings=model.encoder_.fallbacks(frame),
            evidence=model.evidence(table) if model.predictor_.bayes_evidence else None,
        )
    require(
        background is not None or len(table) >= FEWEST_ROWS,
        f"An outside model needs rows to compare with. Give background, or at least {FEWEST_ROWS} "
        "rows.",
    )
    others = table.cells if background is None else read_table(background).cells
    if absent := [column for column in table.cells if column not in others]:
        raise DataError(f"The background lacks {listing(absent)}. Give it the table's columns.")
    labels = None if is_array else table.cells.columns if labels is None else labels
    schema, frame = Schema.learn(table, table.cells.columns)
    return Case(
        name,
        Subject.outside(model, table.cells, others, link, labels),
        schema,
        table,
        frame,
        table.cells,
        exposure,
    )


def _saved_case(saved: SavedModel, table: Table, use: str | None) -> Case:
    name, has_exposure = saved.pick(use), bool(saved.exposure and table.find(saved.exposure.name))
    frame, amounts, findings = saved.read(table, needs_exposure=False)
    exposure = None
    if saved.exposure:
        exposure = pd.Series(np.nan_to_num(amounts, nan=1.0), name=saved.exposure.name)
        if len(rows := table.cells.index[np.isnan(amounts)]):
            message = (
                f"{counted(len(rows), 'row')} had no {saved.exposure.name!r}, and were explained "
                "for one unit of it."
            )
            findings.append(
                Finding(
                    "no_exposure",
                    message,
                    "medium" if has_exposure else "low",
                    (saved.exposure.name,),
                    tuple(rows.tolist()),
                )
            )
    ids = saved.ids_in(table)
    fitted = saved.models[name]
    evidence = None
    if isinstance(fitted, FittedModel) and (bayes := fitted.predictor.bayes_evidence):
        evidence = bayes.table(fitted.encoder.values(frame), saved.task.classes)
    return Case(
        name,
        saved.subject(name),
        saved.schema,
        table,
        frame,
        frame,
        exposure,
        ids,
        findings,
        saved,
        evidence,
    )

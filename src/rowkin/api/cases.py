"""A model and the rows to explain, however each was given."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from msgspec import structs

from rowkin.data.files import Table, read_table
from rowkin.data.schema import Schema
from rowkin.errors import DataError, OptionError, listing, require
from rowkin.explanation.subject import Subject
from rowkin.findings import Finding, Severity, counted
from rowkin.options.reading import for_other_files
from rowkin.persistence.later_tables import read_inputs
from rowkin.persistence.loading import is_saved
from rowkin.persistence.saved import SavedModel
from rowkin.predictors.fitted import Bag, FittedModel
from rowkin.records import Array
from rowkin.spelling import option

Link = Literal["identity", "log", "logit"]

# Fewer rows cannot stand for the table that they came from.
FEWEST_CASES = 20

# The options that a saved model has no use for, each with the reason.
_NOT_FOR_SAVED = {
    "y": "reads its target from the table",
    "exposure": "reads its exposure from the table",
    "background": "holds its own background",
    "link": "has its own link",
}
# The options that rowkin's estimators take, and those that outside models take.
_FOR_ESTIMATORS = ("y", "exposure", "background")
_FOR_OUTSIDE_MODELS = (*_FOR_ESTIMATORS, "link")


@dataclass(frozen=True, kw_only=True)
class Case:
    """A model and the rows to explain, whichever way each was given.

    Attributes
    ----------
    frame, inputs
        The rows as typed columns, and as the `subject` takes them.
    saved
        The model file's contents, if the model is from one.
    evidence
        Of a Bayes classifier, the terms of Bayes' rule for each row.
    """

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


def refuse_unused(model: Any, **options: object) -> None:
    """Refuse any of these options that is not None, unless this kind of model uses it."""
    for name, value in options.items():
        if value is None:
            continue
        if is_saved(model):
            if name in _NOT_FOR_SAVED:
                raise OptionError(
                    f"A saved model {_NOT_FOR_SAVED[name]}. Leave out {option(name)}."
                )
        elif name not in _FOR_OUTSIDE_MODELS:
            raise OptionError(
                f"{option(name)} is for a model file or a study, not an estimator or a function."
            )
        elif _is_own_estimator(model) and name not in _FOR_ESTIMATORS:
            raise OptionError(f"{_name_of(model)} has its own {name}. Leave out {option(name)}.")


def saved_case(
    saved: SavedModel, source: Any, *, use: str | None, reading: Mapping[str, Any]
) -> Case:
    table = _rows_to_explain(_as_frame(source, saved), reading)
    name = saved.pick(use)
    frame, amounts, findings = read_inputs(
        saved, table, needs_exposure=False, refuses_negative=True
    )
    exposure = None
    if saved.exposure:
        exposure = pd.Series(np.nan_to_num(amounts, nan=1.0), name=saved.exposure.name)
        findings += _missing_exposures(table, saved.exposure.name, amounts)
    subject = saved.subject(name)
    return Case(
        name=name,
        subject=subject,
        schema=saved.schema,
        table=table,
        frame=frame,
        inputs=frame,
        exposure=exposure,
        ids=saved.ids_in(table),
        findings=findings,
        saved=saved,
        evidence=_evidence(saved.models[name], frame, subject),
    )


def unsaved_case(
    model: Any,
    source: Any,
    *,
    exposure: Any,
    background: Any,
    link: Link | None,
    reading: Mapping[str, Any],
) -> Case:
    """The case of a fitted estimator, rowkin's or another's, or of a function."""
    table = _rows_to_explain(_as_frame(source, model), reading)
    others = None
    if background is not None:
        others = read_table(_as_frame(background, model, like=source), **for_other_files(reading))
    if _is_own_estimator(model):
        case = _estimator_case(model, table, others)
    else:
        case = _outside_case(model, table, others, link, _labels(source, table))
    return case if exposure is None else _with_exposure(case, exposure)


def _is_own_estimator(model: Any) -> bool:
    return hasattr(model, "encoder_")


def _name_of(model: Any) -> str:
    return getattr(model, "__name__", type(model).__name__)


def _as_frame(source: Any, model: Any, like: Any = None) -> Any:
    """Name the columns of an array: as the model or the frame `like` does, or else by position."""
    if not isinstance(source, np.ndarray):
        return source
    if hasattr(model, "schema_"):
        names = model.schema_.names
    elif isinstance(like, pd.DataFrame):
        names = like.columns
    else:
        names = [f"x{index}" for index in range(source.shape[1])]
    return pd.DataFrame(source, columns=names)


def _labels(source: Any, table: Table) -> pd.Index | None:
    """The caller's own names for the columns, which need not be text. An array has none."""
    if isinstance(source, np.ndarray):
        return None
    return source.columns if isinstance(source, pd.DataFrame) else table.cells.columns


def _rows_to_explain(source: Any, reading: Mapping[str, Any]) -> Table:
    table = read_table(source, **reading)
    if not len(table):
        raise DataError("The table has no rows to explain.")
    return table


def _missing_exposures(table: Table, name: str, amounts: Array) -> list[Finding]:
    rows = tuple(table.cells.index[np.isnan(amounts)].tolist())
    if not rows:
        return []
    message = f"{counted(len(rows), 'row')} had no {name!r}, and were explained for one unit of it."
    # A table without the column asks for rates. One with empty cells in it may be at fault.
    severity: Severity = "medium" if table.find(name) else "low"
    return [Finding("no_exposure", message, severity, columns=(name,), rows=rows)]


def _evidence(
    model: FittedModel | Bag, frame: pd.DataFrame, subject: Subject
) -> pd.DataFrame | None:
    # The mean of a bag's members has no likelihoods of its own.
    if isinstance(model, Bag) or not model.predictor.bayes_evidence:
        return None
    encoder = model.encoder
    return model.predictor.bayes_evidence.table(
        encoder.values(frame), subject.task.classes, is_wild=encoder.wild_rows(frame)
    )


def _estimator_case(model: Any, table: Table, background: Table | None) -> Case:
    frame = model.schema_.apply(table)
    fitted = model.fitted_model
    if background is not None:
        values = model.encoder_.values(model.schema_.apply(background))
        fitted = structs.replace(fitted, background=values)
    return Case(
        name=_name_of(model),
        subject=Subject.own(fitted, model.task_),
        schema=model.schema_,
        table=table,
        frame=frame,
        inputs=frame,
        findings=model.encoder_.fallbacks(frame),
        evidence=model.evidence(table) if model.predictor_.bayes_evidence else None,
    )


def _outside_case(
    model: Any, table: Table, background: Table | None, link: Link | None, labels: pd.Index | None
) -> Case:
    cells = table.cells
    if background is None:
        require(
            len(table) >= FEWEST_CASES,
            f"An outside model needs rows to compare with. Give {option('background')}, or at "
            f"least {FEWEST_CASES} rows.",
        )
        background = table
    if absent := [name for name in cells if name not in background.cells]:
        raise DataError(f"The background lacks {listing(absent)}. Give it the table's columns.")
    schema, frame = Schema.learn(table, cells.columns)
    return Case(
        name=_name_of(model),
        subject=Subject.outside(
            model, cells, background=background.cells, link=link, labels=labels
        ),
        schema=schema,
        table=table,
        frame=frame,
        inputs=cells,
    )


def _with_exposure(case: Case, exposure: Any) -> Case:
    task = case.subject.task
    require(
        task.takes_exposure,
        f"A model of {task.description} has no exposure. Leave out {option('exposure')}.",
    )
    n_rows = len(case.frame)
    amounts = np.asarray(exposure, float)
    require(
        amounts.shape in ((), (1,), (n_rows,)),
        f"{option('exposure')} must be one number, or one for each of the {n_rows:,} rows.",
    )
    require((amounts >= 0).all(), f"{option('exposure')} must be zero or more in every row.")
    name = getattr(exposure, "name", None) or "exposure"
    return replace(case, exposure=pd.Series(np.broadcast_to(amounts, n_rows), name=name))

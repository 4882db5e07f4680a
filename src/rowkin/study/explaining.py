"""Explain a saved model, a fitted estimator or a function on the rows of a table."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from rowkin.data.cells import as_text
from rowkin.data.files import Table, read_table
from rowkin.data.schema import Schema
from rowkin.errors import DataError, listing, require
from rowkin.explanation.importance import by_permutation, loss_rises
from rowkin.explanation.shapley import DRAWS, contributions
from rowkin.explanation.subject import Subject
from rowkin.families import Outcome
from rowkin.findings import Finding, counted
from rowkin.prepare.priors import Priors
from rowkin.progress import announce
from rowkin.records import Array
from rowkin.seeding import generator
from rowkin.study.explained import Explanation, row_of_id
from rowkin.study.saved import SavedModel, as_saved, is_saved
from rowkin.study.unseen import labelled

_FEWEST_ROWS = 20
_MOST_ROWS_PERMUTED = 30_000
_REPEATS = 2


@dataclass(frozen=True)
class _Case:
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


def _case(
    model: Any, table: Any, use: str | None, exposure: Any, background: Any, link: str | None
) -> _Case:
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
        rows = (
            model.background_
            if background is None
            else model.encoder_.values(model.schema_.apply(read_table(background)))
        )
        subject = Subject.own(
            model.encoder_, model.fitted_, model.family_, rows, getattr(model, "classes_", ())
        )
        return _Case(
            name,
            subject,
            model.schema_,
            table,
            frame,
            frame,
            exposure,
            findings=model.encoder_.fallbacks(frame),
            evidence=model.evidence(table) if model.fitted_.evidence else None,
        )
    require(
        background is not None or len(table) >= _FEWEST_ROWS,
        f"An outside model needs rows to compare with. Give background, or at least {_FEWEST_ROWS} "
        "rows.",
    )
    others = table.cells if background is None else read_table(background).cells
    if absent := [column for column in table.cells if column not in others]:
        raise DataError(f"The background lacks {listing(absent)}. Give it the table's columns.")
    labels = None if is_array else table.cells.columns if labels is None else labels
    schema, frame = Schema.learn(table, table.cells.columns)
    return _Case(
        name,
        Subject.outside(model, table.cells, others, link, labels),
        schema,
        table,
        frame,
        table.cells,
        exposure,
    )


def _saved_case(saved: SavedModel, table: Table, use: str | None) -> _Case:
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
    ids = (
        table.cells[found].rename(saved.id)
        if saved.id and (found := table.find(saved.id))
        else None
    )
    bayes = saved.models[name].evidence
    evidence = bayes.table(saved.encoder.values(frame), saved.target.classes) if bayes else None
    return _Case(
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


def explain(
    model: Any,
    table: Any,
    *,
    use: str | None = None,
    rows: Sequence[int] = (),
    ids: Sequence[object] = (),
    samples: int = DRAWS,
    exact: bool | None = None,
    sentences: bool = False,
    priors: Priors | None = None,
    y: Any = None,
    exposure: Any = None,
    background: Any = None,
    link: str | None = None,
    seed: int = 0,
    jobs: int | None = None,
) -> Explanation:
    """Share each row's prediction out among its columns, by Shapley's rule.

    Parameters
    ----------
    model
        A model file, a study, a fitted estimator, or a function of a frame like `table`.
    table
        A path, a data frame or an array.
    use
        Which model of a file or a study, if not the chosen one.
    rows, ids
        The rows for the report to show, by number from 1 or by id.
    samples
        How many draws each sampled contribution rests on.
    exact
        Whether to try every coalition of a model that has no exact method. By default, if cheap.
    sentences
        Whether `rowkin.write` writes a sentence for every row.
    priors
        For a model file or a study: the shares of the classes, if not those of training.
    y, exposure
        For an estimator or a function: held-out targets, for permutation importance, and exposures.
    background
        For an estimator or a function: the rows to compare with. An outside model's default is
        up to 128 rows of the table.
    link
        For an outside model of one output: "identity" (the default), "log" or "logit". Several
        outputs are taken as the probabilities of classes.

    Examples
    --------
    >>> X = pd.DataFrame({"a": [1.0, 3.0], "b": [0.0, 2.0]})
    >>> explain(lambda X: X["a"] * X["b"], X, background=X).contributions
       base    a    b  prediction
    0   3.0 -1.0 -2.0         0.0
    1   3.0  1.0  2.0         6.0
    """
    announce("Reading the table")
    case = _case(
        as_saved(model).with_priors(priors) if priors else model,
        table,
        use,
        exposure,
        background,
        link,
    )
    count = len(case.frame)
    require(
        all(1 <= row <= count for row in rows),
        f"Rows count from 1 to {count:,}, so {listing(rows)} cannot be picked.",
    )
    picked = (
        *rows,
        *(row_of_id(case.ids, each) for each in ([ids] if isinstance(ids, str) else ids)),
    )
    found = contributions(
        case.subject, case.inputs, draws=samples, exact=exact, seed=seed, jobs=jobs
    )
    volume = (
        np.ones(count)
        if case.exposure is None or not case.exposure.any()
        else case.exposure.to_numpy()
    )
    return Explanation(
        case.subject,
        case.schema,
        case.frame,
        case.inputs,
        found,
        volume,
        seed,
        jobs,
        name=case.name,
        index=case.table.index,
        ids=case.ids,
        exposure=case.exposure,
        findings=(*case.findings, *_unusual(case.evidence)),
        evidence=None if case.evidence is None else case.evidence.set_axis(case.table.index),
        permute=partial(_permuted, case, y, _REPEATS, seed, jobs, _MOST_ROWS_PERMUTED),
        picked=picked,
        with_sentences=sentences,
    )


def _unusual(evidence: pd.DataFrame | None) -> list[Finding]:
    rows = () if evidence is None else tuple((np.flatnonzero(evidence["unusual"]) + 1).tolist())
    message = (
        f"{counted(len(rows), 'row')} ({listing(rows, 5)}) fit no class as well as 99% of held-out "
        "rows did. "
        "Check them before trusting their ratios."
    )
    return [Finding("unusual_rows", message, "medium", rows=rows)] if rows else []


def permutation_importance(
    model: Any,
    table: Any,
    y: Any = None,
    *,
    use: str | None = None,
    exposure: Any = None,
    link: str | None = None,
    repeats: float = _REPEATS,
    seed: int = 0,
    jobs: int | None = None,
) -> pd.DataFrame:
    """The rise in loss, with its 95% interval, when each column takes other rows' values.

    A saved model reads the target from the table, and skips the rows that it was trained on.
    `repeats` is the mean number of draws for a row. `explain` describes the other parameters.
    """
    require(repeats > 0, "repeats must be above zero.")
    found = _permuted(_case(model, table, use, exposure, None, link), y, repeats, seed, jobs, None)
    if found is None:
        raise DataError(
            f"Permutation importance needs {_FEWEST_ROWS} labelled rows that the model was not "
            "trained on."
        )
    return found


def _permuted(
    case: _Case, y: Any, repeats: float, seed: int, jobs: int | None, most: int | None
) -> pd.DataFrame | None:
    if case.saved and case.table.find(case.saved.target.name):
        known = labelled(case.saved, case.table, "drop")
        frame, outcome = known.frame, known.outcome
        usable = ~(known.same_content if known.same_id is None else known.same_id)
    elif y is not None and not case.saved:
        frame, outcome = case.inputs, _outcome(case, np.asarray(y))
        usable = (outcome.exposure > 0) & ~np.isnan(outcome.y)
    else:
        return None
    rows = generator(seed).permutation(np.flatnonzero(usable))[:most]
    if len(rows) < _FEWEST_ROWS:
        return None
    outcome = outcome.take(rows)
    rises = loss_rises(
        case.subject,
        case.subject.encode(frame.iloc[rows]),
        outcome,
        repeats=repeats,
        seed=seed,
        jobs=jobs,
    )
    return by_permutation(case.subject, rises, outcome)


def _outcome(case: _Case, y: Array) -> Outcome:
    count, classes = len(case.frame), case.subject.classes
    require(y.shape == (count,), f"y must have one value for each of the {count:,} rows.")
    if classes:
        y = pd.Index([name.removesuffix(".0") for name in classes]).get_indexer(
            list(map(as_text, y))
        )
        require((y >= 0).all(), f"y must hold only the classes {listing(classes)}.")
    exposure = np.ones(count) if case.exposure is None else case.exposure.to_numpy()
    return Outcome(y.astype(float), np.ones(count), exposure, np.arange(count))

"""Explain a saved model, a fitted estimator or a function on the rows of a table."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, Unpack

import numpy as np
import pandas as pd

from rowkin.api.cases import FEWEST_ROWS, Case, case_of
from rowkin.api.explain_in_parts import explain_in_parts
from rowkin.api.explanation import Explanation, row_of_id
from rowkin.api.holdout import labelled_rows
from rowkin.data.cells import as_text
from rowkin.data.files import read_table
from rowkin.errors import DataError, listing, require
from rowkin.explanation.importance import by_permutation, loss_rises
from rowkin.explanation.shapley import contributions
from rowkin.findings import Finding, counted
from rowkin.options.network import Edges
from rowkin.options.public import options_of, public
from rowkin.options.reading import Reading
from rowkin.options.using import EXPLAIN_ALIASES, ExplainKeywords, ExplainOptions
from rowkin.outcome import Outcome
from rowkin.persistence.loading import as_saved, is_saved
from rowkin.records import Array
from rowkin.runtime.parallel import clustered
from rowkin.runtime.progress import announce
from rowkin.runtime.seeding import generator
from rowkin.spelling import option

_CELLS_PERMUTED = 600_000
_REPEATS = 2


@public(Reading, Edges, ExplainOptions, aliases=EXPLAIN_ALIASES)
@clustered
def explain(
    model: Any,
    table: Any,
    *,
    y: Any = None,
    exposure: Any = None,
    background: Any = None,
    link: Literal["identity", "log", "logit"] | None = None,
    **options: Unpack[ExplainKeywords],
) -> Explanation:
    """Share each row's prediction out among its columns, by Shapley's rule.

    A column's contribution is its mean effect on the linear predictor, over every order in which
    the columns could be revealed. So ``base + sum(contributions) = prediction``, on that scale.

    Parameters
    ----------
    model
        A model file, a study, a fitted estimator, or a function of a frame like `table`.
    table
        A path, a data frame or an array.
    y, exposure
        For an estimator or a function: held-out targets, for permutation importance, and exposures.
    background
        For an estimator or a function: the rows to compare with. An outside model's default is
        up to 128 rows of the table.
    link
        For an outside model of one output: "identity" (the default), "log" or "logit". Several
        outputs are taken as the probabilities of classes.

    Returns
    -------
    Explanation
        Each row's `contributions`, and the model as a whole: its `importance`, `interactions` and
        partial dependence.

    References
    ----------
    Lundberg and Lee (2017). A unified approach to interpreting model predictions. NeurIPS 30.

    Lundberg and others (2020). From local explanations to global understanding with explainable AI
    for trees. Nature Machine Intelligence 2.

    Examples
    --------
    >>> X = pd.DataFrame({"a": [1.0, 3.0], "b": [0.0, 2.0]})
    >>> explain(lambda X: X["a"] * X["b"], X, background=X).contributions
       base    a    b  prediction
    0   3.0 -1.0 -2.0         0.0
    1   3.0  1.0  2.0         6.0
    """
    announce("Reading the table")
    asked = ExplainOptions(**options_of(ExplainOptions, options))
    edges = Edges(**options_of(Edges, options))
    reading = options_of(Reading, options)
    if is_saved(model) or asked.priors or edges.edges is not None:
        require(y is None, f"A saved model reads its target from the table, not {option('y')}.")
        model = as_saved(model).on_network(edges).with_priors(asked.priors)

    def of_rows(part: Any, exact: bool | None) -> Explanation:
        case = case_of(model, part, asked.use, exposure, background, link)
        found = _explained(case, y, asked.samples, exact, asked.seed, asked.jobs)
        return replace(found, with_sentences=asked.sentences)

    if asked.spool is None:
        found = of_rows(read_table(table, **reading) if reading else table, asked.exact)
    else:
        saved = as_saved(model)
        parts = saved.parts(table, **reading)
        found = explain_in_parts(
            of_rows, saved, parts, Path(asked.spool), asked.exact, asked.rows, asked.ids, asked.seed
        )
    require(
        all(1 <= row <= found.row_count for row in asked.rows),
        f"Rows count from 1 to {found.row_count:,}, so {listing(asked.rows)} cannot be picked.",
    )
    return replace(found, picked=(*asked.rows, *(row_of_id(found.ids, each) for each in asked.ids)))


def _explained(
    case: Case, y: Any, samples: int, exact: bool | None, seed: int, jobs: int | None
) -> Explanation:
    found = contributions(
        case.subject, case.inputs, draws=samples, exact=exact, seed=seed, jobs=jobs
    )
    volume = (
        np.ones(len(case.frame))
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
        findings=(*case.findings, *_unusual(case)),
        evidence=None if case.evidence is None else case.evidence.set_axis(case.table.index),
        permute=partial(
            _permuted,
            case,
            y,
            _REPEATS,
            seed,
            jobs,
            int(_CELLS_PERMUTED / max(case.subject.cost, 20)),
        ),
    )


def _unusual(case: Case) -> list[Finding]:
    if case.evidence is None or not case.evidence["unusual"].any():
        return []
    rows = tuple(case.frame.index[case.evidence["unusual"].to_numpy()].tolist())
    message = (
        f"{counted(len(rows), 'row')}, from row {rows[0]} on, fit no class as well as 99% of "
        "held-out rows did. "
        "Check them before trusting their ratios."
    )
    return [Finding("unusual_rows", message, "medium", rows=rows)]


@public()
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
    found = _permuted(
        case_of(model, table, use, exposure, None, link), y, repeats, seed, jobs, None
    )
    if found is None:
        raise DataError(
            f"Permutation importance needs {FEWEST_ROWS} labelled rows that the model was not "
            "trained on."
        )
    return found


def _permuted(
    case: Case,
    y: Any,
    repeats: float,
    seed: int,
    jobs: int | None,
    most: int | None,
    only: set[str] | None = None,
) -> pd.DataFrame | None:
    if case.saved and case.table.find(case.saved.task.target):
        known = labelled_rows(case.saved, case.table, "drop")
        frame, outcome = known.frame, known.outcome
        usable = ~(
            known.has_trained_content if known.has_trained_id is None else known.has_trained_id
        )
    elif y is not None and not case.saved:
        frame, outcome = case.inputs, _outcome(case, np.asarray(y))
        usable = (outcome.exposure > 0) & ~np.isnan(outcome.y)
    else:
        return None
    rows = generator(seed).permutation(np.flatnonzero(usable))[:most]
    if len(rows) < FEWEST_ROWS:
        return None
    outcome = outcome.take(rows)
    rises = loss_rises(
        case.subject,
        case.subject.encode(frame.iloc[rows]),
        outcome,
        repeats=repeats,
        seed=seed,
        jobs=jobs,
        only=only,
    )
    return by_permutation(case.subject.task, rises, outcome)


def _outcome(case: Case, y: Array) -> Outcome:
    count, classes = len(case.frame), case.subject.classes
    require(y.shape == (count,), f"y must have one value for each of the {count:,} rows.")
    if classes:
        y = pd.Index([name.removesuffix(".0") for name in classes]).get_indexer(
            list(map(as_text, y))
        )
        require((y >= 0).all(), f"y must hold only the classes {listing(classes)}.")
    exposure = np.ones(count) if case.exposure is None else case.exposure.to_numpy()
    return Outcome.of(y, exposure=exposure)

"""Explain a saved model, a fitted estimator or a function on the rows of a table."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd

from rowkin.api.cases import Case, Link, refuse_unused, saved_case, unsaved_case
from rowkin.api.explain_in_parts import explain_in_parts
from rowkin.api.explanation import Explanation, row_of_id
from rowkin.api.permutation_importance import permuted
from rowkin.data.files import Table
from rowkin.errors import listing, require
from rowkin.explanation.shapley import contributions
from rowkin.findings import Finding, counted
from rowkin.options.network import Edges, table_and_edges
from rowkin.options.public import options_of, public
from rowkin.options.reading import Reading
from rowkin.options.using import EXPLAIN_ALIASES, ExplainKeywords, ExplainOptions
from rowkin.persistence.loading import as_saved, is_saved
from rowkin.persistence.saved import SavedModel
from rowkin.runtime.parallel import clustered
from rowkin.runtime.progress import announce

# The permutation importance of a report is an extra, so it gets a budget, in features predicted
# for each column. Even a narrow model is charged for twenty, which caps the rows at 30,000.
_FEATURES_PERMUTED = 600_000
_LEAST_COST = 20


@public(Reading, Edges, ExplainOptions, aliases=EXPLAIN_ALIASES)
@clustered
def explain(
    model: Any,
    table: Any,
    *,
    y: Any = None,
    exposure: Any = None,
    background: Any = None,
    link: Link | None = None,
    **options: Unpack[ExplainKeywords],
) -> Explanation:
    """Share each row's prediction out among its columns, by Shapley's rule.

    A column's contribution is its mean effect on the linear predictor, over every order in which
    the columns could be revealed. So ``base + sum(contributions) = prediction``, on that scale.
    The values of linear models, rating tables and trees are exact. Those of other models are exact
    for few rows and columns, and are otherwise sampled, with standard errors.

    Parameters
    ----------
    model
        A model file, a study, a fitted estimator, or a function of a frame like `table`.
    table
        A path, a data frame or an array.
    y
        For an estimator or a function: the targets of held-out rows, for permutation importance.
    exposure
        For an estimator or a function that predicts a rate: each row's exposure.
    background
        For an estimator or a function: the rows to compare with. An outside model's default is
        up to 128 rows of the table. rowkin's trees always compare with their training rows.
    link
        For an outside model of one output: "identity" (the default), "log" or "logit". Several
        outputs are taken as the probabilities of classes.

    Returns
    -------
    Explanation
        Each row's `contributions`, and the model as a whole: its `importance`, `interactions` and
        partial dependence.

    Raises
    ------
    OptionError
        If an option is given that this kind of model does not use. `use`, `ids`, `priors`, `spool`
        and the options of a graph are for a model file or a study alone.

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
    asked = ExplainOptions(**options_of(ExplainOptions, options))
    reading, edges = table_and_edges(options)
    refuse_unused(model, y=y, exposure=exposure, background=background, link=link)
    refuse_unused(model, use=asked.use, ids=asked.ids or None, spool=asked.spool)
    refuse_unused(model, priors=asked.priors, edges=edges.edges, edge_weight=edges.edge_weight)

    announce("Reading the table")
    if is_saved(model):
        saved = as_saved(model).on_network(edges).with_priors(asked.priors)
        explanation = _explain_saved(saved, table, asked, reading)
    else:
        case = unsaved_case(
            model, table, exposure=exposure, background=background, link=link, reading=reading
        )
        explanation = _explain_case(case, asked, y)
    return _with_picked_rows(explanation, asked)


def _explain_saved(
    saved: SavedModel, table: Any, asked: ExplainOptions, reading: dict[str, Any]
) -> Explanation:
    if asked.spool is None:
        return _explain_case(saved_case(saved, table, use=asked.use, reading=reading), asked)

    def explain_part(part: Table, asked_of_part: ExplainOptions) -> Explanation:
        return _explain_case(saved_case(saved, part, use=asked.use, reading={}), asked_of_part)

    parts = saved.parts(table, **reading)
    return explain_in_parts(explain_part, saved, parts, asked, Path(asked.spool))


def _explain_case(case: Case, asked: ExplainOptions, y: Any = None) -> Explanation:
    found = contributions(
        case.subject,
        case.inputs,
        draws=asked.samples,
        exact=asked.exact,
        seed=asked.seed,
        jobs=asked.jobs,
    )
    volume = np.ones(len(case.frame))
    if case.exposure is not None and case.exposure.any():
        volume = case.exposure.to_numpy()
    most_permuted = int(_FEATURES_PERMUTED / max(case.subject.cost, _LEAST_COST))
    return Explanation(
        subject=case.subject,
        schema=case.schema,
        frame=case.frame,
        inputs=case.inputs,
        found=found,
        volume=volume,
        seed=asked.seed,
        jobs=asked.jobs,
        name=case.name,
        index=case.table.index,
        ids=case.ids,
        exposure=case.exposure,
        findings=(*case.findings, *_unusual_rows(case.evidence, case.frame.index)),
        evidence=None if case.evidence is None else case.evidence.set_axis(case.table.index),
        permute=partial(
            permuted, case, y, seed=asked.seed, jobs=asked.jobs, most_rows=most_permuted
        ),
        with_sentences=asked.sentences,
    )


def _unusual_rows(evidence: pd.DataFrame | None, row_numbers: pd.Index) -> list[Finding]:
    if evidence is None or not evidence["unusual"].any():
        return []
    rows = tuple(row_numbers[evidence["unusual"].to_numpy()].tolist())
    message = (
        f"{counted(len(rows), 'row')}, from row {rows[0]} on, fit no class as well as 99% of "
        "held-out rows did. Check them before trusting their ratios."
    )
    return [Finding("unusual_rows", message, "medium", rows=rows)]


def _with_picked_rows(explanation: Explanation, asked: ExplainOptions) -> Explanation:
    n_rows = explanation.row_count
    outside = [row for row in asked.rows if not 1 <= row <= n_rows]
    require(
        not outside, f"Rows count from 1 to {n_rows:,}, so {listing(outside)} cannot be picked."
    )
    by_id = [row_of_id(explanation.ids, each) for each in asked.ids]
    return replace(explanation, picked=(*asked.rows, *by_id))

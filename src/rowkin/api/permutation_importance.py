"""Rank the columns of any model by what its held-out predictions lose without them."""

from collections.abc import Container
from dataclasses import replace
from typing import Any, NamedTuple, Unpack

import numpy as np
import pandas as pd

from rowkin.api.cases import FEWEST_CASES, Case, Link, refuse_unused, saved_case, unsaved_case
from rowkin.api.holdout import labelled_rows
from rowkin.errors import DataError, require
from rowkin.explanation.importance import by_permutation
from rowkin.explanation.permutation import loss_rises
from rowkin.options.public import public
from rowkin.options.reading import Reading, ReadingKeywords
from rowkin.outcome import Outcome
from rowkin.persistence.loading import as_saved, is_saved
from rowkin.persistence.saved import SavedModel
from rowkin.records import Array
from rowkin.runtime.seeding import generator
from rowkin.spelling import option

# Draws go where they matter and cover a column evenly, so a few do what more shuffles would.
_REPEATS = 2


@public(Reading)
def permutation_importance(
    model: Any,
    table: Any,
    y: Any = None,
    *,
    use: str | None = None,
    exposure: Any = None,
    link: Link | None = None,
    repeats: float = _REPEATS,
    seed: int = 0,
    jobs: int | None = None,
    **reading: Unpack[ReadingKeywords],
) -> pd.DataFrame:
    """The rise in loss when each column takes other rows' values.

    A column's importance is ``mean(loss with it shuffled) - mean(loss)``, in the units of the
    model's own loss: log loss, deviance or squared error. Columns that stand in for each other
    may all seem to matter little.

    Parameters
    ----------
    model
        A model file, a study, a fitted estimator, or a function of a frame like `table`.
    table
        A path, a data frame or an array. A model file or a study reads its target from it, and
        skips the rows that it was trained on. For any other model, give held-out rows.
    y
        For an estimator or a function: the target of each row.
    use
        For a model file or a study: the model to use, if not the chosen one.
    exposure
        For an estimator or a function that predicts a rate: each row's exposure.
    link
        For an outside model of one output, which loss to use: "identity" (the default) for squared
        error, "log" for Poisson deviance, or "logit" for log loss.
    repeats
        The mean number of other values that a row draws for each column. It may be a fraction.
    seed
        The seed of those draws.
    jobs
        How many cores to use; all by default. It never changes a result.

    Returns
    -------
    DataFrame
        For each column, largest first, the `value` and its 95% interval from `low` to `high`.
        `rowkin.plot` draws it.

    Raises
    ------
    OptionError
        If an option is given that this kind of model does not use.

    References
    ----------
    Breiman (2001). Random forests. Machine Learning 45.

    Examples
    --------
    >>> X = pd.DataFrame({"a": np.arange(100.0), "b": np.arange(100) % 7})
    >>> ranking = permutation_importance(lambda X: X["b"], X, X["b"])
    >>> list(ranking.index), float(ranking["value"]["a"])
    (['b', 'a'], 0.0)
    """
    require(repeats > 0, f"{option('repeats')} must be above zero.")
    refuse_unused(model, y=y, use=use, exposure=exposure, link=link)
    if is_saved(model):
        case = saved_case(as_saved(model), table, use=use, reading=reading)
        remedy = "Give a table that has its target, and keep its .fingerprints file beside it."
    else:
        case = unsaved_case(
            model, table, exposure=exposure, background=None, link=link, reading=reading
        )
        remedy = f"Give their targets as {option('y')}."
    importance = permuted(case, y, repeats=repeats, seed=seed, jobs=jobs)
    if importance is None:
        raise DataError(
            f"Permutation importance needs {FEWEST_CASES} labelled rows that the model was not "
            f"trained on. {remedy}"
        )
    return importance


class _Labelled(NamedTuple):
    """Rows as the subject takes them, their outcome, and which of them can test the model."""

    inputs: pd.DataFrame
    outcome: Outcome
    is_usable: Array


def permuted(
    case: Case,
    y: Any,
    only: Container[str] | None = None,
    *,
    repeats: float = _REPEATS,
    seed: int,
    jobs: int | None,
    most_rows: int | None = None,
) -> pd.DataFrame | None:
    """The importance of each column or `only` some. None with too few labelled, held-out rows."""
    labelled = _from_table(case, case.saved) if case.saved else _from_values(case, y)
    if labelled is None:
        return None
    rows = generator(seed).permutation(np.flatnonzero(labelled.is_usable))[:most_rows]
    if len(rows) < FEWEST_CASES:
        return None
    subject = case.subject
    outcome = labelled.outcome.take(rows)
    values = subject.encode(labelled.inputs.iloc[rows])
    rises = loss_rises(subject, values, outcome, repeats=repeats, seed=seed, jobs=jobs, only=only)
    return by_permutation(subject.task, rises, outcome)


def _from_table(case: Case, saved: SavedModel) -> _Labelled | None:
    if not all(map(case.table.find, [saved.task.target, *saved.task.outcome_columns.values()])):
        return None
    if saved.fingerprints is None:
        # Any row might be one that it was trained on.
        return None
    rows = labelled_rows(saved, case.table, "drop")
    return _Labelled(rows.frame, rows.outcome, ~rows.overlap.is_copy)


def _from_values(case: Case, y: Any) -> _Labelled | None:
    if y is None:
        return None
    values = np.asarray(y)
    n_rows = len(case.frame)
    require(
        values.shape == (n_rows,),
        f"{option('y')} must have one value for each of the {n_rows:,} rows.",
    )
    outcome = case.subject.task.read_values(values)
    if case.exposure is not None:
        outcome = replace(outcome, exposure=case.exposure.to_numpy())
    return _Labelled(case.inputs, outcome, (outcome.exposure > 0) & ~np.isnan(outcome.y))

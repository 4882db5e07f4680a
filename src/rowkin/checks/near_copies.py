"""A column that repeats the target in all but a few rows.

No table can tell such a copy from a very good test that is known in advance, so it stays an input.
An honest predictor that is as strong mostly has more values than the target, or has other strong
ones beside it.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from rowkin.checks.defect import Defect, WithoutColumn
from rowkin.checks.target_leakage import stratified_sample
from rowkin.problem.problem import Problem
from rowkin.records import Array
from rowkin.spelling import option
from rowkin.stats.intervals import wilson

_MOST_ERRORS = 0.05
# The rows must rule out this share of errors, so that a strong predictor's luck is not enough.
_RULED_OUT_ERRORS = 0.1
# Every column that is no near copy itself must be wrong clearly this many times as often.
_LEAST_LEAD = 4
# Those columns are judged in so many bands, if they have more values.
_N_BANDS = 10


def near_copies(problem: Problem, seed: int) -> Iterator[Defect]:
    task = problem.task
    labels = task.labels(problem.outcome)
    rows = stratified_sample(labels, seed)
    frame = problem.frame.iloc[rows]
    if "numeric_leakage" in task.checks:
        numbers = (column.name for column in problem.schema.columns if column.kind == "number")
        errors = {
            name: _unequal(frame[name].to_numpy(), problem.outcome.y[rows]) for name in numbers
        }
        found = {name: share for name, share in errors.items() if share is not None}
    else:
        found = _copies_of_labels(frame, pd.factorize(labels[rows])[0])
    for name, share in found.items():
        if name not in problem.spec.keep:
            message = (
                f"{name!r} may give the target away: it matches {task.target!r} in about "
                f"{1 - share:.0%} of rows, as a copy with a few errors would. It is still an "
                f"input. If it is known only with the outcome, say {option('drop', name)}; if "
                f"known in advance, {option('keep', name)} ends this warning."
            )
            yield Defect("reveals_target", message, "high", (name,), mended=WithoutColumn(name))


def _are_few(share: float, n_rows: int) -> bool:
    return share <= _MOST_ERRORS and wilson(share, n_rows).high < _RULED_OUT_ERRORS


def _unequal(values: Array, y: Array) -> float | None:
    """The share of errors, if few. The target's commonest value, such as zero, is too easy."""
    distinct, counts = np.unique(y, return_counts=True)
    is_telling = (y != distinct[counts.argmax()]) & ~np.isnan(values)
    if is_telling.sum() <= (len(y) - counts.max()) / 2:
        return None
    is_wrong = values != y
    if is_wrong[is_telling].sum() > _MOST_ERRORS * is_telling.sum():
        return None
    share = max(is_wrong[is_telling].mean(), is_wrong[~np.isnan(values)].mean())
    return float(share) if _are_few(share, int(is_telling.sum())) else None


def _copies_of_labels(frame: pd.DataFrame, labels: Array) -> dict[str, float]:
    """Of columns with a value for each label, those with few errors, and the share of those."""
    sizes = np.bincount(labels)
    # As many rows as would give the mean of the labels' shares its variance.
    n_rows = int(len(sizes) ** 2 / np.sum(1 / sizes))
    found = {}
    for name, cells in frame.items():
        # Counting the values of a whole column would cost more than all the rest.
        if cells.iloc[: 4 * len(sizes)].nunique() <= len(sizes) == cells.nunique():
            share = _balanced_error(pd.factorize(cells, use_na_sentinel=False)[0], labels)
            if _are_few(share, n_rows):
                found[str(name)] = share
    if not found:
        return {}
    others = (_balanced_error(_banded(frame[name]), labels) for name in frame if name not in found)
    best_other = min(others, default=1.0)
    return {
        name: share
        for name, share in found.items()
        if _LEAST_LEAD * wilson(share, n_rows).high < best_other
    }


def _banded(cells: pd.Series) -> Array:
    """Numbers by their rank. Categories are the commonest ones, and the rest."""
    if isinstance(cells.dtype, pd.CategoricalDtype):
        commonest = cells.value_counts().index[:_N_BANDS]
        return commonest.get_indexer(cells) + 1
    return np.ceil(cells.rank(pct=True).fillna(0).to_numpy() * _N_BANDS).astype(np.intp)


def _balanced_error(codes: Array, labels: Array) -> float:
    """That of the best label for each code, with each label counting equally."""
    shares = np.zeros((codes.max() + 1, labels.max() + 1))
    np.add.at(shares, (codes, labels), 1 / np.bincount(labels)[labels])
    return float(1 - shares.max(axis=1).sum() / shares.shape[1])

"""Columns that alone give the target away on held-out rows, by their values or by being empty."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import binom, hypergeom, rankdata
from sklearn.tree import DecisionTreeClassifier

from rowkin.checks.identifiers import could_be_years
from rowkin.data.schema import Column
from rowkin.problem.problem import Problem
from rowkin.records import Array
from rowkin.runtime.seeding import generator
from rowkin.scoring.splits import assign_folds
from rowkin.tasks import Task

# A leak holds in nearly every row, so a sample shows it, and every study can afford the check.
_SAMPLE_ROWS = 6_000
_LEAST_SAMPLED_OF_A_LABEL = 200
_N_FOLDS = 4

# A column that is found is left out, so an honest strong predictor must stay below these.
_LEAKING_ACCURACY = 0.99
_LEAKING_R2 = 0.998
# For the whole table: Bonferroni's rule shares it among the columns.
_SIGNIFICANCE = 1e-3

# A telling set of rows holds most of one label, and the others at this fraction of that rate.
_LEAST_RECALL = 0.5
_MOST_FALSE_RATE = 0.005
# That test has no held-out rows, and picks its label after looking, so it is made stricter.
_IN_SAMPLE_PENALTY = 1_000

# With fewer values, a column above zero is a flag or a grade, and no amount.
_FEWEST_AMOUNTS = 10
# In fewer rows, two orders could agree by accident.
_FEWEST_RANKED = 15
# Along a column that leaks, the label changes a few times for each label, or at a stray row.
_CHANGES_A_LABEL = 4
_CHANGES_A_ROW = 0.05


@dataclass(frozen=True, kw_only=True)
class _Target:
    """The target in the sampled rows, with their folds and the significance for one column."""

    task: Task
    y: Array
    labels: Array
    fold: Array
    significance: float


class Leak(NamedTuple):
    """Some columns, how they give the target away, and whether they tell only its coarse label."""

    columns: tuple[str, ...]
    reason: str
    tells_label: bool


def target_leakage(problem: Problem, seed: int) -> Iterator[Leak]:
    task = problem.task
    labels = task.labels(problem.outcome)
    rows = stratified_sample(labels, seed)
    target = _Target(
        task=task,
        y=problem.outcome.y[rows],
        labels=labels[rows],
        fold=assign_folds(problem.outcome.take(rows), task, _N_FOLDS, seed),
        significance=_SIGNIFICANCE / max(len(problem.schema.columns), 1),
    )
    for column in problem.schema.columns:
        cells = problem.frame[column.name].iloc[rows]
        if reason := _how_it_tells_the_amount(column, cells, target):
            yield Leak((column.name,), reason, tells_label=False)
        elif reason := _how_it_tells_the_label(column, cells, target):
            yield Leak((column.name,), reason, tells_label=True)


def stratified_sample(labels: Array, seed: int, n_rows: int = _SAMPLE_ROWS) -> Array:
    """At most so many rows of each label, so that a rare one is all there."""
    shuffled = generator(seed).permutation(len(labels))
    present = np.flatnonzero(np.bincount(labels))
    most = max(n_rows // len(present), _LEAST_SAMPLED_OF_A_LABEL)
    by_label = [shuffled[labels[shuffled] == label][:most] for label in present]
    return np.sort(np.concatenate(by_label))


def _values(column: Column, cells: pd.Series) -> Array:
    # A missing category has the code -1, and becomes level 0.
    return cells.to_numpy(float) if column.is_numeric else cells.array.codes + 1.0


def _how_it_tells_the_amount(column: Column, cells: pd.Series, target: _Target) -> str | None:
    task = target.task
    if column.kind == "text" or "numeric_leakage" not in task.checks:
        return None
    values = _values(column, cells)
    r2 = _rank_r2(values, target, is_numeric=column.is_numeric)
    if r2 < _LEAKING_R2:
        return None
    # Where nearly all rows are zero, a flag of the others explains nearly all of the ranks.
    is_flag = len(np.unique(values[target.y != 0])) == 1
    if is_flag or _is_trend(column, values, target.y):
        return None
    return f"alone it explains {r2:.1%} of the variation in {task.target!r}"


def _is_trend(column: Column, values: Array, y: Array) -> bool:
    """Whether the target merely rises or falls with the calendar, which is known in advance.

    A straight line is another matter: so a date of birth gives an age away.
    """
    is_known = ~np.isnan(values)
    known = values[is_known]
    is_year = column.is_numeric and not (known % 1).any() and could_be_years(np.unique(known))
    if not (is_year or column.kind == "date"):
        return False
    return bool(np.corrcoef(known, y[is_known])[0, 1] ** 2 < _LEAKING_R2)


def _how_it_tells_the_label(column: Column, cells: pd.Series, target: _Target) -> str | None:
    task = target.task
    is_missing = cells.isna().to_numpy()
    if _tells_a_label(~is_missing, target) or _tells_a_label(is_missing, target):
        return f"whether it is empty tells {task.label_meaning}"
    if column.kind == "text":
        return None
    values = _values(column, cells)
    accuracy = _balanced_accuracy(values, target, is_numeric=column.is_numeric)
    if accuracy >= _LEAKING_ACCURACY:
        return f"alone it tells {task.label_meaning} in {accuracy:.1%} of held-out rows"
    if "numeric_leakage" not in task.checks:
        return None
    if column.is_numeric and _is_amount_of_events(values, target):
        return f"it is above zero only where {task.target!r} is"
    return None


def _tells_a_label(is_inside: Array, target: _Target) -> bool:
    """Whether a set of rows holds half of one label and next to none of the others."""
    if not is_inside.any() or is_inside.all():
        return False
    n_rows = len(is_inside)
    n_inside = is_inside.sum()
    sizes = np.bincount(target.labels)
    inside = np.bincount(target.labels[is_inside], minlength=len(sizes))
    label = np.argmax(inside)
    recall = inside[label] / sizes[label]
    false_rate = (n_inside - inside[label]) / max(n_rows - sizes[label], 1)
    if recall < _LEAST_RECALL or false_rate > _MOST_FALSE_RATE * recall:
        return False
    p_value = hypergeom.sf(inside[label] - 1, n_rows, sizes[label], n_inside)
    return bool(p_value < target.significance / _IN_SAMPLE_PENALTY)


def _is_amount_of_events(values: Array, target: _Target) -> bool:
    """Such as a claim amount, of which some are still unsettled."""
    is_positive = values > 0
    if len(np.unique(values[is_positive])) < _FEWEST_AMOUNTS:
        return False
    goes_with_events = target.labels[is_positive].mean() > 0.5
    return bool(goes_with_events) and _tells_a_label(is_positive, target)


def _balanced_accuracy(values: Array, target: _Target, *, is_numeric: bool) -> float:
    """Held-out accuracy, with each label counting equally; 0 where chance could explain it."""
    labels = target.labels
    sizes = np.bincount(labels)
    is_scored = sizes >= _N_FOLDS
    if is_scored.sum() < 2 or np.ptp(target.fold) == 0:
        return 0.0
    if is_numeric:
        misses = _misses_of_numbers(values, target)
    else:
        misses = _held_out_misses(values, target, _predict_by_level)
    if misses is None:
        return 0.0
    majority_error = 1 - sizes.max() / sizes.sum()
    p_value = binom.cdf(misses[is_scored].sum(), sizes[is_scored].sum(), majority_error)
    if p_value > target.significance:
        return 0.0
    return float(1 - np.mean(misses[is_scored] / sizes[is_scored]))


def _misses_of_numbers(values: Array, target: _Target) -> Array | None:
    """Each label's held-out errors. None for most columns, which are not worth fitting a tree."""
    labels = target.labels
    sizes = np.bincount(labels)
    n_changes = np.count_nonzero(np.diff(labels[np.argsort(values, kind="stable")]))
    if n_changes > _CHANGES_A_LABEL * len(sizes) + _CHANGES_A_ROW * len(labels):
        return None
    ranks = np.unique(values, return_inverse=True)[1].astype(float)
    is_one_run_a_label = n_changes < np.count_nonzero(sizes)
    if is_one_run_a_label and _ties_agree(ranks, labels):
        # A row at a clean boundary may fall on either side of a cut found without it.
        return np.zeros(len(sizes))
    return _held_out_misses(ranks, target, _predict_by_tree)


def _ties_agree(ranks: Array, labels: Array) -> bool:
    pairs = ranks * (labels.max() + 1) + labels
    return len(np.unique(pairs)) == len(np.unique(ranks))


def _held_out_misses(
    values: Array, target: _Target, predict: Callable[[Array, Array, Array], Array]
) -> Array:
    labels = target.labels
    predicted = np.empty(len(labels), np.intp)
    for fold in np.unique(target.fold):
        is_test = target.fold == fold
        predicted[is_test] = predict(values[~is_test], labels[~is_test], values[is_test])
    return np.bincount(labels, predicted != labels)


def _predict_by_tree(train: Array, labels: Array, test: Array) -> Array:
    # Two intervals for each label, and two to spare.
    n_leaves = 2 * (labels.max() + 1) + 2
    tree = DecisionTreeClassifier(max_leaf_nodes=n_leaves, class_weight="balanced", random_state=0)
    return tree.fit(train[:, None], labels).predict(test[:, None])


def _predict_by_level(train: Array, labels: Array, test: Array) -> Array:
    """The label of which each level holds the greatest share, or -1 for an unseen level."""
    n_levels = int(max(train.max(), test.max())) + 1
    shares = np.zeros((n_levels, labels.max() + 1))
    np.add.at(shares, (train.astype(np.intp), labels), 1 / np.bincount(labels)[labels])
    label_of_level = np.where(shares.any(axis=1), shares.argmax(axis=1), -1)
    return label_of_level[test.astype(np.intp)]


def _rank_r2(values: Array, target: _Target, *, is_numeric: bool) -> float:
    """R² on ranks, so that a change of units or a logarithm of the target is seen too."""
    is_known = ~np.isnan(values)
    if is_known.sum() < max(_FEWEST_RANKED, len(values) / 2):
        return 0.0
    if np.ptp(values[is_known]) == 0 or np.ptp(target.y[is_known]) == 0:
        return 0.0
    ranks = rankdata(target.y[is_known])
    if is_numeric:
        return float(np.corrcoef(rankdata(values[is_known]), ranks)[0, 1] ** 2)
    predicted = np.empty(len(values))
    for fold in np.unique(target.fold):
        is_test = target.fold == fold
        means = pd.Series(ranks[~is_test]).groupby(values[~is_test]).mean()
        predicted[is_test] = means.reindex(values[is_test]).fillna(ranks.mean())
    return float(1 - np.mean((predicted - ranks) ** 2) / ranks.var())

"""Columns that alone give the target away on held-out rows, by their values or by their gaps."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.stats import binom, hypergeom, rankdata
from sklearn.tree import DecisionTreeClassifier

from rowkin.findings import Finding
from rowkin.problem.problem import Problem
from rowkin.records import Array
from rowkin.runtime.seeding import generator
from rowkin.scoring.splits import assign_folds

_SAMPLE = 6_000
_NEARLY_RIGHT = 0.99
_NEARLY_EXACT = 0.998
_CHANCE = 1e-3


def target_leakage(problem: Problem, seed: int) -> Iterator[Finding]:
    outcome, name = problem.outcome, problem.task.target
    is_numeric = "numeric_leakage" in problem.task.checks
    labels = problem.task.labels(outcome)
    rows = _sample(labels, seed)
    labels, y = labels[rows], outcome.y[rows]
    fold = assign_folds(outcome.take(rows), problem.task, 4, seed)
    level = _CHANCE / max(len(problem.schema.columns), 1)
    what = problem.task.label_meaning
    for column in problem.schema.columns:
        cells = problem.frame[column.name].iloc[rows]
        values = cells.to_numpy(float) if column.is_numeric else cells.array.codes + 1.0
        gaps, why = cells.isna().to_numpy(), None
        if _one_sided(~gaps, labels, level) or _one_sided(gaps, labels, level):
            why = f"whether it is empty tells {what}"
        elif column.kind == "text":
            continue
        elif (share := _accuracy(values, column.is_numeric, labels, fold, level)) >= _NEARLY_RIGHT:
            why = f"alone it tells {what} in {share:.1%} of held-out rows"
        elif is_numeric and _amount_of_events(values, column.is_numeric, labels, level):
            why = f"it is above zero only where {name!r} is"
        elif (
            is_numeric
            and (share := _explained(values, column.is_numeric, y, fold)) >= _NEARLY_EXACT
        ):
            why = f"alone it explains {share:.1%} of the variation in {name!r}"
        if why:
            message = f"{column.name!r} gives the target away: {why}."
            yield Finding("reveals_target", message, "high", (column.name,))


def _sample(labels: Array, seed: int) -> Array:
    """At most so many rows of each label, so that a rare one is all there."""
    order = generator(seed).permutation(len(labels))
    present = np.flatnonzero(np.bincount(labels))
    each = max(_SAMPLE // len(present), 200)
    return np.sort(np.concatenate([order[labels[order] == label][:each] for label in present]))


def _one_sided(side: Array, labels: Array, level: float) -> bool:
    """Whether a set of rows holds half of one label and next to none of the others."""
    if not side.any() or side.all():
        return False
    inside, sizes = np.bincount(labels[side], minlength=labels.max() + 1), np.bincount(labels)
    label = np.argmax(inside)
    own, others = (
        inside[label] / sizes[label],
        (side.sum() - inside[label]) / max(len(side) - sizes[label], 1),
    )
    if own < 0.5 or others > 0.005 * own:
        return False
    return bool(
        hypergeom.sf(inside[label] - 1, len(side), sizes[label], side.sum()) < level / 1_000
    )


def _amount_of_events(values: Array, is_numeric: bool, events: Array, level: float) -> bool:
    """Such as a claim amount, of which some are still unsettled."""
    side = values > 0
    varied = is_numeric and len(np.unique(values[side])) >= 10
    return bool(varied and events[side].mean() > 0.5 and _one_sided(side, events, level))


def _accuracy(values: Array, is_numeric: bool, labels: Array, fold: Array, level: float) -> float:
    """Held-out accuracy, with each label counting equally; 0 where chance could explain it."""
    sizes = np.bincount(labels)
    scored = sizes >= 4
    if scored.sum() < 2:
        return 0.0
    if is_numeric:
        # Most columns fail here: in their order, the labels change far too often.
        ordered = labels[np.argsort(values, kind="stable")]
        changes = np.count_nonzero(np.diff(ordered))
        if changes > 4 * len(sizes) + 0.05 * len(labels):
            return 0.0
        values = np.unique(values, return_inverse=True)[1].astype(float)
    guess = np.full(len(labels), -1)
    for each in np.unique(fold):
        held = fold == each
        if held.all():
            return 0.0
        guess[held] = _guess(values[~held], labels[~held], values[held], is_numeric)
    # A row at a clean boundary may fall on either side of a cut found without it.
    misses = np.bincount(labels, guess != labels, len(sizes))
    if is_numeric and changes < np.count_nonzero(sizes) and _ties_agree(values, labels):
        misses[:] = 0
    total, commonest = sizes[scored].sum(), sizes.max() / sizes.sum()
    if binom.cdf(misses[scored].sum(), total, 1 - commonest) > level:
        return 0.0
    return float(1 - np.mean(misses[scored] / sizes[scored]))


def _ties_agree(values: Array, labels: Array) -> bool:
    return len(np.unique(values * (labels.max() + 1) + labels)) == len(np.unique(values))


def _guess(values: Array, labels: Array, held: Array, is_numeric: bool) -> Array:
    if is_numeric:
        tree = DecisionTreeClassifier(
            max_leaf_nodes=2 * labels.max() + 4, class_weight="balanced", random_state=0
        )
        return tree.fit(values[:, None], labels).predict(held[:, None])
    counts = np.zeros((int(max(values.max(), held.max())) + 1, labels.max() + 1))
    np.add.at(counts, (values.astype(np.intp), labels), 1 / np.bincount(labels)[labels])
    return np.where(counts.any(1), counts.argmax(1), -1)[held.astype(np.intp)]


def _explained(values: Array, is_numeric: bool, y: Array, fold: Array) -> float:
    """R² on ranks, so that a change of units or a logarithm of the target is seen too."""
    known = ~np.isnan(values)
    if known.sum() < max(15, len(y) / 2) or not (np.ptp(values[known]) and np.ptp(y[known])):
        return 0.0
    ranks = rankdata(y[known])
    if is_numeric:
        return float(np.corrcoef(rankdata(values[known]), ranks)[0, 1] ** 2)
    guess = np.empty(len(y))
    for each in np.unique(fold):
        held = fold == each
        means = pd.Series(ranks[~held]).groupby(values[~held]).mean()
        guess[held] = means.reindex(values[held]).fillna(ranks.mean())
    return float(1 - np.mean((guess - ranks) ** 2) / ranks.var())

"""Columns that each record one kind of the target's events, such as claims by peril.

They need not add up to it: a peril may be absent, or a claim be closed without payment.
"""

import numpy as np
import pandas as pd
from scipy.stats import hypergeom

from rowkin.checks.target_leakage import Leak, stratified_sample
from rowkin.data.schema import Column
from rowkin.problem.problem import Problem
from rowkin.records import Array

# A part is never there without an event, but for slips. Parts that leave no event unexplained
# may also hold some that came to nothing.
_STRICT_PRECISION = 0.99
_LOOSE_PRECISION = 0.6
_ALL_EVENTS = 0.98
# Where events are common, many an honest sign is always followed by one.
_RARE_EVENTS = 0.3
# For each column, and chosen after looking, so it is strict.
_SIGNIFICANCE = 1e-6


def event_parts(problem: Problem, seed: int) -> Leak | None:
    labels = problem.task.labels(problem.outcome)
    if labels.max() != 1 or labels.min() != 0:
        return None
    # Of two classes, either may be the event.
    found = _parts_of(problem, labels, seed)
    if found is None and "numeric_leakage" not in problem.task.checks:
        return _parts_of(problem, 1 - labels, seed)
    return found


def _parts_of(problem: Problem, labels: Array, seed: int) -> Leak | None:
    task = problem.task
    rows = stratified_sample(labels, seed)
    has_event = labels[rows] == 1
    event_rate = labels.mean()
    # The sample holds more than its share of the rarer label.
    weight = np.where(has_event, event_rate / has_event.mean(), 0)
    weight[~has_event] = (1 - event_rate) / np.mean(~has_event)

    are_rare_claims = bool(problem.exposure) and event_rate <= _RARE_EVENTS
    least_precision = _LOOSE_PRECISION if are_rare_claims else _STRICT_PRECISION
    present = {}
    precision = {}
    for column in problem.schema.columns:
        is_present = _is_present(column, problem.frame[column.name].iloc[rows])
        if is_present is None or not is_present.any():
            continue
        precision[column.name] = np.average(has_event[is_present], weights=weight[is_present])
        # The exact test is slow, and most columns are too far from any bar to need it.
        if precision[column.name] >= least_precision and _goes_with_events(is_present, has_event):
            present[column.name] = is_present

    strict = [name for name in present if precision[name] >= _STRICT_PRECISION]
    loose = [name for name in present if precision[name] >= _LOOSE_PRECISION]
    for names in (loose, strict) if are_rare_claims else (strict,):
        if names and np.any([present[name] for name in names], 0)[has_event].mean() >= _ALL_EVENTS:
            reason = f"{task.target!r} has an event only where one of them records one"
            return Leak(tuple(names), reason, tells_label=True)
    if are_rare_claims and strict:
        reason = f"a value above zero always comes with an event in {task.target!r}"
        return Leak(tuple(strict), reason, tells_label=True)
    return None


def _is_present(column: Column, cells: pd.Series) -> Array | None:
    """Where a count or an amount is above zero, or a flag has its rarer value."""
    if column.kind == "number":
        return cells.to_numpy() > 0
    if column.is_numeric:
        return None
    counts = cells.value_counts()
    return (cells == counts.idxmin()).to_numpy() if len(counts) == 2 else None


def _goes_with_events(is_present: Array, has_event: Array) -> bool:
    n_both = np.count_nonzero(is_present & has_event)
    if n_both <= is_present.sum() * has_event.mean():
        return False
    p_value = hypergeom.sf(n_both - 1, len(has_event), has_event.sum(), is_present.sum())
    return bool(p_value < _SIGNIFICANCE)

"""Rows that oversampling made: each lies on the line between two others of its class.

A row's evidence, in nats, is how unlikely it is to fit such a line, to within each column's
rounding, in so many columns at once. The class with the fewest such rows serves as a control.
Classes differ in size and in the relations among their columns, so decoys from the class itself
are a second control.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from rowkin.checks.defect import Defect, Restored
from rowkin.checks.inputs import numbers, sampled
from rowkin.checks.line_search import LineSearch
from rowkin.errors import listing
from rowkin.findings import counted
from rowkin.problem.problem import Problem
from rowkin.records import Array

# One column only fixes the step along a line, and among many pairs a second fits by chance.
_FEWEST_COLUMNS = 3
# Evidence adds up over columns, so more would only cost time.
_MOST_COLUMNS = 60
_ROWS_TO_COMPARE_COLUMNS = 2_000
# A column is determined by others if they leave less than this share of its standard deviation.
_LEAST_RESIDUAL = 0.02
# That is judged in most rows too, since a few slips would hide a relation.
_MOST_ROWS = 0.9

# SMOTE needs a row and five neighbours.
_SMALLEST_CLASS = 6
# Every study probes each class, so the probes are few, and fewer where the classes are many.
_PROBES_A_CLASS = 450
_PROBES_A_CLASS_OF_MANY = 150
_MANY_CLASSES = 6
# Rounding errs by half a unit. Cutting decimals off, or rounding the parents too, by one.
_SLACKS = (0.51, 1.01)
_N_RETRIES = 2

# One in nine million: beyond luck, even for the best of some thousands of pairs.
_SURE_EVIDENCE = 16.0
# What is sure must also pass the control's best by this much.
_SURE_MARGIN = 2
_LEAST_EVIDENCE = 1.5
_EVIDENCE_STEP = 0.5
# Rows that are found are left out, so few of them may be real.
_FALSE_DISCOVERY_RATE = 0.02
# A class stands out by some sure rows or, where rounding is coarse, by many fairly likely ones.
_FEWEST_SURE_ROWS = 4
_LEAST_SURE_SHARE = 0.02
_FAIR_EVIDENCE = 5
_SIGNIFICANCE = 1e-9
# Rows must reach some level of evidence this many times as often as their best decoys do.
_LEAST_EXCESS_OVER_DECOYS = 2
# Mild, since every column must pass, and the class has passed the other control.
_DECOY_SIGNIFICANCE = 0.01
# Oversampling spreads its rows over many pairs of parents, and moves all columns at once.
_MOST_ROWS_A_LINE = 2
_LEAST_SHARE_IN_SPACE = 0.25
# Oversampling brings a class up to the largest, and some methods a little beyond.
_MOST_SHARE_OF_THE_LARGEST = 1.5


class _Synthetic(NamedTuple):
    """The indices of a class's synthetic rows, and of the two parents of each."""

    rows: Array
    parents: Array


def synthetic_rows(problem: Problem, jobs: int | None) -> Iterator[Defect]:
    if "synthetic_rows" not in problem.task.checks:
        return
    columns = _independent_numbers(problem)
    if len(columns) < _FEWEST_COLUMNS:
        return
    search = LineSearch.of(np.column_stack(columns), jobs)
    labels = problem.task.labels(problem.outcome)
    large_enough = np.flatnonzero(np.bincount(labels) >= _SMALLEST_CLASS)
    classes = [np.flatnonzero(labels == label) for label in large_enough]

    by_slack = [_search_classes(search, classes, slack) for slack in _SLACKS]
    found = max(by_slack, key=_n_rows)
    if _n_rows(found):
        rows = np.concatenate([each.rows for each in found])
        parents = np.concatenate([each.parents for each in found])
        yield _finding(problem, rows, parents)


def _n_rows(found: Sequence[_Synthetic]) -> int:
    return sum(len(each.rows) for each in found)


def _independent_numbers(problem: Problem) -> list[Array]:
    """Number columns, but for those that others determine: they would fit any line for free."""
    rows = sampled(len(problem.frame), _ROWS_TO_COMPARE_COLUMNS)
    kept: list[Array] = []
    basis: list[Array] = []
    for values in numbers(problem).values():
        if len(kept) == _MOST_COLUMNS:
            break
        sample = pd.Series(values[rows])
        if sample.nunique() <= 2:
            continue
        # Gram and Schmidt's process, on the centred columns.
        centred = (sample - sample.mean()).fillna(0).to_numpy()
        centred = centred / np.linalg.norm(centred)
        residual = centred
        for direction in basis:
            residual = residual - direction * (direction @ residual)
        length = np.linalg.norm(residual)
        usual_residual, usual_size = np.quantile(np.abs([residual, centred]), _MOST_ROWS, axis=1)
        if length > _LEAST_RESIDUAL and usual_residual >= _LEAST_RESIDUAL * usual_size:
            kept.append(values)
            basis.append(residual / length)
    return kept


def _search_classes(search: LineSearch, classes: list[Array], slack: float) -> list[_Synthetic]:
    """Probe some rows of each class, and search the whole of any class that stands out."""
    if len(classes) < 2:
        return []
    n_probes = _PROBES_A_CLASS if len(classes) < _MANY_CLASSES else _PROBES_A_CLASS_OF_MANY
    probes = [members[sampled(len(members), n_probes)] for members in classes]
    evidence = [
        search.lines(rows, members, slack).evidence
        for rows, members in zip(probes, classes, strict=True)
    ]
    found = []
    for index, members in enumerate(classes):
        largest_other = max(map(len, classes[:index] + classes[index + 1 :]))
        if len(members) > _MOST_SHARE_OF_THE_LARGEST * largest_other:
            continue
        control = min(evidence[:index] + evidence[index + 1 :], key=np.mean)
        threshold = _threshold(evidence[index], control)
        if threshold is None:
            continue
        decoys = search.decoy_evidence(probes[index], members, slack)
        if not all(_outdoes(evidence[index], of_decoys) for of_decoys in decoys):
            continue
        synthetic = _search_class(search, members, slack, threshold)
        if not _is_proportion(search, synthetic.parents):
            found.append(synthetic)
    return found


def _is_proportion(search: LineSearch, parents: Array) -> bool:
    """Whether the lines are those of columns in proportion, as a price and its tax are.

    Such lines point at the origin, or else are few and crowded and run through just two columns.
    """
    if np.count_nonzero(search.are_scaled_copies(parents)) > len(parents) / 2:
        return True
    n_rows = len(parents)
    n_in_space = np.count_nonzero(search.moving_columns(parents).sum(axis=1) >= _FEWEST_COLUMNS)
    n_lines = len(np.unique(np.sort(parents, axis=1), axis=0))
    is_flat = bool(n_in_space < _LEAST_SHARE_IN_SPACE * n_rows)
    return is_flat and n_rows > _MOST_ROWS_A_LINE * n_lines


def _outdoes(evidence: Array, of_decoys: Array) -> bool:
    """Whether at some level of evidence the rows pass far more often than their decoys."""
    from scipy.stats import binom

    levels = np.arange(_FAIR_EVIDENCE, 2 * _SURE_EVIDENCE, _EVIDENCE_STEP)
    n_passing = (evidence[:, None] >= levels).sum(axis=0)
    n_decoys_passing = (of_decoys[:, None] >= levels).sum(axis=0)
    is_in_excess = n_passing >= _LEAST_EXCESS_OVER_DECOYS * n_decoys_passing
    p_values = binom.cdf(n_decoys_passing, n_passing + n_decoys_passing, 0.5)
    if (is_in_excess & (p_values < _DECOY_SIGNIFICANCE)).any():
        return True
    # A few rows are enough where they are sure and no decoy is.
    n_sure = np.count_nonzero(evidence >= _SURE_EVIDENCE)
    return bool(n_sure >= _FEWEST_SURE_ROWS and of_decoys.max() < _SURE_EVIDENCE)


def _threshold(evidence: Array, control: Array) -> float | None:
    """The least evidence at which few real rows would pass. None unless the class stands out."""
    from scipy.stats import hypergeom

    if np.mean(control >= _SURE_EVIDENCE) >= _LEAST_SURE_SHARE:
        # The control's rows lie on lines too, so that is the nature of these data.
        return None
    sure = max(_SURE_EVIDENCE, control.max() + _SURE_MARGIN)
    levels = np.arange(_LEAST_EVIDENCE, sure + 1, _EVIDENCE_STEP)
    n_passing = (evidence[:, None] >= levels).sum(axis=0)
    n_control_passing = (control[:, None] >= levels).sum(axis=0)
    # Below sure evidence, no passes in a small control do not show that the rate is zero.
    pseudocount = np.where(levels < _SURE_EVIDENCE, 0.5, 0)
    false_rate = (n_control_passing + pseudocount) / len(control)
    expected_false = false_rate * (len(evidence) - n_passing)
    is_clean = expected_false <= np.maximum(_FALSE_DISCOVERY_RATE * n_passing, 0.5)
    if not is_clean.any():
        return None

    n_sure = np.count_nonzero(evidence >= sure)
    has_sure_rows = n_sure >= max(_FEWEST_SURE_ROWS, _LEAST_SURE_SHARE * len(evidence))
    # Fisher's exact test at each level.
    n_probes = len(evidence) + len(control)
    p_values = hypergeom.sf(n_passing - 1, n_probes, len(evidence), n_passing + n_control_passing)
    is_significant = is_clean & (p_values < _SIGNIFICANCE) & (levels >= _FAIR_EVIDENCE)
    if has_sure_rows or is_significant.any():
        return float(levels[is_clean][0])
    return None


def _search_class(search: LineSearch, members: Array, slack: float, threshold: float) -> _Synthetic:
    """The synthetic rows of a class.

    Synthetic rows crowd out parents among the neighbours, and real rows fall between them by
    chance. So all rows are tried again, against those that seem real.
    """
    evidence, parents = search.lines(members, members, slack)
    is_sure = evidence >= max(threshold, _SURE_EVIDENCE)
    is_synthetic = evidence >= threshold
    for _ in range(_N_RETRIES):
        real = members[~is_synthetic]
        if len(real) < 2:
            break
        retried = search.lines(members, real, slack)
        has_real_parents = retried.evidence >= threshold
        parents = np.where(has_real_parents[:, None], retried.parents, parents)
        is_synthetic = has_real_parents | is_sure
    return _Synthetic(members[is_synthetic], parents[is_synthetic])


def _finding(problem: Problem, rows: Array, parents: Array) -> Defect:
    order = np.argsort(rows)
    row_numbers = problem.frame.index.to_numpy()
    view = pd.DataFrame(
        np.sort(row_numbers[parents[order]], axis=1),
        index=pd.Index(row_numbers[rows[order]], name="row"),
        columns=["parent", "other_parent"],
    )
    labels = np.unique(problem.task.labels(problem.outcome)[rows])
    classes = [problem.task.classes[label] for label in labels]
    example = view.iloc[0]
    message = (
        f"{counted(len(rows), 'row')} of {listing(classes)} were made by oversampling: each lies "
        f"on the line between two others, as row {example.name} does between rows "
        f"{example['parent']} and {example['other_parent']}. They inflate any score."
    )
    return Defect(
        "synthetic_rows",
        message,
        "high",
        rows=tuple(view.index.tolist()),
        view=view,
        flawed=Restored(problem),
    )

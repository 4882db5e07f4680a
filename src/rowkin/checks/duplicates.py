"""Rows with the same inputs, where there are more of them than coincidence explains."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import pdtrc

from rowkin.checks.agreement import match_chance
from rowkin.checks.defect import Defect, WithoutGroups
from rowkin.findings import Severity, counted
from rowkin.problem.problem import Problem
from rowkin.records import Array
from rowkin.scoring.groups import row_hashes, twins_are_coincidences

# Real columns are correlated, which makes honest twins commoner than independence would. So the
# pairs must be three times that number, and be significant even against twice that number.
_LEAST_EXCESS = 3
_HONEST_EXCESS = 2
_SIGNIFICANCE = 1e-3
# Fewer copies than this share of the rows could hardly move a score.
_HARMLESS_SHARE = 0.01


def duplicates(problem: Problem) -> Iterator[Defect]:
    """Compare the pairs of twins with the Poisson count that independent columns would give."""
    n_rows = len(problem.frame)
    hashes = row_hashes(problem.frame)
    is_twin = pd.Series(hashes).duplicated(keep=False).to_numpy()
    if not is_twin.any():
        return
    n_pairs = _match_probability(hashes) * n_rows * (n_rows - 1) / 2
    by_column = [_match_probability(cells) for _, cells in problem.frame.items()]
    expected_pairs = np.prod(by_column) * n_rows**2 / 2
    if n_pairs < _LEAST_EXCESS * expected_pairs:
        return
    if pdtrc(round(n_pairs) - 1, _HONEST_EXCESS * expected_pairs) > _SIGNIFICANCE:
        return
    if twins_are_coincidences(problem.frame, pd.factorize(hashes)[0], problem.outcome.y):
        return
    yield _twins(problem, hashes, is_twin)
    if "conflicting_duplicates" in problem.task.checks:
        yield from _conflicts(problem, hashes, is_twin, expected_pairs)


def _match_probability(values: Array | pd.Series) -> float:
    """The probability that two different rows have the same value. Missing is a value too."""
    return match_chance(np.bincount(pd.factorize(values)[0] + 1))


def _twins(problem: Problem, hashes: Array, is_twin: Array) -> Defect:
    outcome = problem.outcome
    whole_rows = pd.DataFrame({"inputs": hashes, "y": outcome.y, "exposure": outcome.exposure})
    is_copy = whole_rows.duplicated()
    message = (
        f"{counted(is_twin.sum(), 'row')} ({is_twin.mean():.1%}) have a twin with the same inputs, "
        f"far more than coincidence gives; {is_copy.sum():,} repeat an earlier row's outcome too. "
        "fit keeps twins on one side of every split. Delete any that are mere copies."
    )
    return Defect(
        "duplicate_rows",
        message,
        "medium" if is_copy.mean() > _HARMLESS_SHARE else "low",
        rows=problem.row_numbers(is_twin),
        flawed=WithoutGroups(),
    )


def _conflicts(
    problem: Problem, hashes: Array, is_twin: Array, expected_pairs: float
) -> Iterator[Defect]:
    targets = pd.Series(problem.outcome.y[is_twin]).groupby(hashes[is_twin])
    is_conflicting = targets.transform("min") < targets.transform("max")
    rows = problem.row_numbers(np.flatnonzero(is_twin)[is_conflicting])
    if not rows:
        return
    target = problem.task.target
    message = (
        f"{counted(len(rows), 'row')}, from row {rows[0]} on, share their inputs with a row of "
        f"another {target!r}. Check those labels; no model can get both right."
    )
    # Where chance gives twins too, they may be different cases, and both labels right.
    severity: Severity = "medium" if expected_pairs < 1 else "low"
    yield Defect("conflicting_duplicates", message, severity, columns=(target,), rows=rows)

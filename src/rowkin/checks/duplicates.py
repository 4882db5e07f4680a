"""Rows with the same inputs, where there are more of them than coincidence explains."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import pdtrc

from rowkin.checks.defect import Defect, with_groups
from rowkin.findings import counted
from rowkin.problem.problem import Problem
from rowkin.records import Array
from rowkin.scoring.groups import row_hashes


def _alike(values: Array | pd.Series) -> float:
    """The chance that two rows have the same value."""
    counts = np.bincount(pd.factorize(values)[0] + 1).astype(float)
    return float(counts @ (counts - 1) / len(values) / (len(values) - 1))


def duplicates(problem: Problem) -> Iterator[Defect]:
    frame, outcome = problem.frame, problem.outcome
    hashes = row_hashes(frame)
    twins = pd.Series(hashes).duplicated(keep=False).to_numpy()
    if not twins.any():
        return
    # Pairs of twins, against the number that independent columns would give.
    pairs = _alike(hashes) * len(frame) * (len(frame) - 1) / 2
    by_chance = np.prod([_alike(cells) for _, cells in frame.items()]) * len(frame) ** 2 / 2
    if pairs < 3 * by_chance or pdtrc(round(pairs) - 1, 2 * by_chance) > 1e-3:
        return
    copies = pd.DataFrame(
        {"inputs": hashes, "y": outcome.y, "exposure": outcome.exposure}
    ).duplicated()
    message = (
        f"{counted(twins.sum(), 'row')} ({twins.mean():.1%}) have a twin with the same inputs, far "
        "more than coincidence gives; "
        f"{copies.sum():,} repeat an earlier row's outcome too. fit keeps twins on one side of "
        "every split. Delete any that are mere copies."
    )
    yield Defect(
        "duplicate_rows",
        message,
        "medium" if copies.mean() > 0.01 else "low",
        rows=problem.row_numbers(twins),
        flawed=with_groups(None),
    )
    targets = pd.Series(outcome.y[twins]).groupby(hashes[twins])
    conflicting = np.flatnonzero(twins)[targets.transform("min") < targets.transform("max")]
    if len(conflicting) and "conflicting_duplicates" in problem.task.checks:
        rows = problem.row_numbers(conflicting)
        message = (
            f"{counted(len(rows), 'row')}, from row {rows[0]} on, share their inputs with a row "
            f"of another {problem.task.target!r}. Check those labels; no model can get both right."
        )
        yield Defect(
            "conflicting_duplicates",
            message,
            "medium" if by_chance < 1 else "low",
            (problem.task.target,),
            rows,
        )

"""Rows that oversampling made: each lies on the line between two others of its class.

A row's evidence, in nats, is how unlikely it is to fit such a line, to within each column's
rounding, in so many columns at once. The class with the fewest such rows serves as a control.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rowkin.checks.defect import Defect, numbers, sampled
from rowkin.errors import listing
from rowkin.findings import counted
from rowkin.problem.problem import Problem
from rowkin.records import Array

_CANDIDATES = 40
_PROBES = 150
_MOST_COLUMNS = 60
_SURE = 16.0
_LEAST = 1.5
_FALSE_SHARE = 0.02


@dataclass(frozen=True)
class _Search:
    values: Array
    units: Array
    jobs: int | None

    def __call__(self, rows: Array, among: Array, slack: float) -> tuple[Array, Array]:
        """Each row's evidence and its two parents. `slack` is the error allowed, in units."""
        from rowkin.checks.lines import best_lines
        from rowkin.prepare.neighbours import nearest

        spread = (
            pd.DataFrame(self.values[among[:: len(among) // 5_000 + 1]]).std().fillna(1).to_numpy()
            + 1e-100
        )
        queries, plain = (
            np.column_stack([np.arange(len(rows)), np.full(len(rows), -1)]),
            np.zeros(len(spread), bool),
        )
        near = np.tile(among, (len(rows), 1)) if len(among) <= 4 * _CANDIDATES else None
        if near is None:
            # Oversamplers find neighbours on scaled columns, or on the raw ones.
            scalings = (spread, np.full(len(spread), spread.max()))
            near = among[
                np.hstack(
                    [
                        nearest(
                            self.values[rows],
                            self.values[among],
                            plain,
                            each,
                            queries,
                            _CANDIDATES,
                            self.jobs,
                        )
                        for each in scalings
                    ]
                )
            ]
        return best_lines(
            self.values, rows, near, slack * _tolerances(self.values[rows], self.units)
        )

    def offspring(self, members: Array, slack: float, threshold: float) -> tuple[Array, Array]:
        """The synthetic rows of a class, and their parents.

        Synthetic rows crowd out parents among the neighbours, and real rows fall between them by
        chance. So all rows are tried again, against those that seem real.
        """
        first, parents = self(members, members, slack)
        made = first >= threshold
        for _ in range(2):
            if (~made).sum() < 2:
                break
            strengths, real = self(members, members[~made], slack)
            parents = np.where(strengths[:, None] >= threshold, real, parents)
            made = (strengths >= threshold) | (first >= max(threshold, _SURE))
        return members[made], parents[made]


def _last_digits(values: Array) -> Array:
    """The place of each number's last digit: 0.01 for 3.25, and 1 for 300."""
    unit = np.full(values.shape, 1e-9)
    for digits in range(8, -1, -1):
        scaled = values * 10.0**digits
        unit[
            np.abs(scaled - scaled.round())
            <= 1e-7 * np.maximum(np.abs(scaled), 1e-2) * (np.abs(scaled) < 1e5)
            + 1e-14 * np.abs(scaled)
        ] = 10.0**-digits
    return unit


def _tolerances(values: Array, units: Array) -> Array:
    """Numbers may also have been cut to six significant digits."""
    return np.maximum(np.minimum(_last_digits(values), units), 1e-5 * np.abs(values))


def _independent(problem: Problem) -> Array:
    """Number columns, but for those that others determine: they would fit any line for free."""
    kept: list[Array] = []
    basis: list[Array] = []
    columns, rows = numbers(problem).values(), sampled(len(problem.frame), 2_000)
    for column in columns:
        sample = pd.Series(column[rows])
        if sample.nunique() <= 2 or len(kept) == _MOST_COLUMNS:
            continue
        rest = (sample - sample.mean()).fillna(0).to_numpy()
        rest = rest / np.linalg.norm(rest)
        for earlier in basis:
            rest = rest - earlier * (earlier @ rest)
        if np.linalg.norm(rest) > 0.02:
            kept.append(column)
            basis.append(rest / np.linalg.norm(rest))
    return np.column_stack(kept) if kept else np.zeros((len(problem.frame), 0))


def synthetic_rows(problem: Problem, jobs: int | None) -> Iterator[Defect]:
    if (
        "synthetic_rows" not in problem.task.checks
        or (values := _independent(problem)).shape[1] < 3
    ):
        return
    units = np.quantile(_last_digits(values[sampled(len(values), 5_000)]), 0.1, 0, method="lower")
    search = _Search(values, units, jobs)
    classes = [
        rows
        for label in range(len(problem.task.classes))
        if len(rows := np.flatnonzero(problem.outcome.y == label)) >= 6
    ]
    probes = [rows[sampled(len(rows), _PROBES if classes[5:] else 3 * _PROBES)] for rows in classes]
    best: tuple[list[Array], list[Array]] = [], []
    # Rounding errs by half a unit. Cutting decimals off, or rounding the parents too, by one.
    for slack in (0.51, 1.01):
        evidence = [
            search(rows, among, slack)[0] for rows, among in zip(probes, classes, strict=True)
        ]
        found: tuple[list[Array], list[Array]] = [], []
        for place, (own, members) in enumerate(zip(evidence, classes, strict=True)):
            others = evidence[:place] + evidence[place + 1 :]
            if others and (threshold := _threshold(own, min(others, key=np.mean))):
                made, parents = search.offspring(members, slack, threshold)
                found[0].append(made)
                found[1].append(parents)
        best = max(best, found, key=lambda each: sum(map(len, each[0])))
    if best[0]:
        yield _finding(problem, np.concatenate(best[0]), np.concatenate(best[1]))


def _threshold(own: Array, control: Array) -> float | None:
    """The least evidence at which few real rows would pass. None unless a class stands out."""
    from scipy.stats import hypergeom

    sure = max(_SURE, control.max() + 2)
    levels = np.arange(_LEAST, sure + 1, 0.5)
    hits, false = ((each[:, None] >= levels).sum(0) for each in (own, control))
    is_clean = (false + 0.5 * (levels < _SURE)) / len(control) * (len(own) - hits) <= np.maximum(
        _FALSE_SHARE * hits, 0.5
    )
    by_chance = hypergeom.sf(hits - 1, len(own) + len(control), len(own), hits + false)
    stands_out = (
        np.count_nonzero(own >= sure) >= max(4, 0.02 * len(own))
        or (is_clean & (by_chance < 1e-9) & (levels >= 5)).any()
    )
    return (
        float(levels[is_clean][0])
        if stands_out and is_clean.any() and np.mean(control >= _SURE) < 0.02
        else None
    )


def _finding(problem: Problem, made: Array, parents: Array) -> Defect:
    order, numbered = np.argsort(made), problem.frame.index.to_numpy()
    family = pd.DataFrame(
        np.sort(numbered[parents[order]], 1),
        pd.Index(numbered[made[order]], name="row"),
        ["parent", "other_parent"],
    )
    labels = [problem.task.classes[int(each)] for each in np.unique(problem.outcome.y[made])]
    message = (
        f"{counted(len(made), 'row')} of {listing(labels)} were made by oversampling: each lies on "
        "the line between two others, "
        f"as row {family.index[0]} does between rows {family.iloc[0, 0]} and {family.iloc[0, 1]}. "
        "They inflate any score."
    )
    return Defect(
        "synthetic_rows",
        message,
        "high",
        rows=tuple(family.index.tolist()),
        view=family,
        flawed=lambda _: problem,
    )

"""Columns that say nothing, or nothing new."""

from collections.abc import Iterator

from rowkin.checks.defect import Defect, sampled
from rowkin.errors import listing
from rowkin.prepare.relevance import Coded, redundancies
from rowkin.problem.problem import Problem

_MOST_COMPARED = 300


def redundancy(problem: Problem) -> Iterator[Defect]:
    frame = problem.frame
    sample = frame.iloc[sampled(len(frame), 5_000)]
    constant = tuple(
        name
        for name in frame
        if sample[name].nunique(dropna=False) == 1 == frame[name].nunique(dropna=False)
    )
    if constant:
        yield Defect(
            "constant_column",
            f"{listing(constant)}: the same in every row, so of no use. --drop leaves a column "
            "out.",
            "low",
            constant,
        )
    names = [name for name in frame if name not in constant][:_MOST_COMPARED]
    # Of two columns that go together, the one with more values is the one to keep.
    names.sort(key=lambda name: -sample[name].nunique())
    for later, (earlier, closeness) in redundancies(
        [Coded.of(sample[name]) for name in names], 0.98
    ).items():
        message = (
            f"{names[later]!r} all but follows from {names[earlier]!r} ({closeness:.1%}), so "
            f"their effects cannot be told apart. Consider --drop {names[later]!r}."
        )
        yield Defect("redundant_column", message, "low", (names[later], names[earlier]))

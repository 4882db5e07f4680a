"""Columns that say nothing, or nothing new."""

from collections.abc import Iterator

import pandas as pd

from rowkin.checks.defect import Defect
from rowkin.checks.inputs import sampled
from rowkin.errors import listing
from rowkin.prepare.association import BinnedColumn
from rowkin.prepare.relevance import redundancies
from rowkin.problem.problem import Problem
from rowkin.spelling import option

# Every pair of columns is compared, so both the rows and the columns are limited.
_SAMPLE_ROWS = 5_000
_MOST_COMPARED = 300
# Below 1, so that a copy in other units is found after rounding.
_REDUNDANT_CLOSENESS = 0.98


def redundancy(problem: Problem) -> Iterator[Defect]:
    frame = problem.frame
    sample = frame.iloc[sampled(len(frame), _SAMPLE_ROWS)]
    # The sample rules most columns out quickly.
    constant = tuple(
        name for name in frame if _is_constant(sample[name]) and _is_constant(frame[name])
    )
    if constant:
        message = (
            f"{listing(constant)}: the same in every row, so of no use. {option('drop')} leaves a "
            "column out."
        )
        yield Defect("constant_column", message, "low", columns=constant)

    names = [name for name in frame if name not in constant][:_MOST_COMPARED]
    # Of two columns that go together, the one with more values is the one to keep.
    names.sort(key=lambda name: -sample[name].nunique())
    coded = [BinnedColumn.of(sample[name]) for name in names]
    for later, (earlier, closeness) in redundancies(coded, _REDUNDANT_CLOSENESS).items():
        redundant = names[later]
        source = names[earlier]
        message = (
            f"{redundant!r} all but follows from {source!r} ({closeness:.1%}), so their effects "
            f"cannot be told apart. Consider {option('drop', redundant)}."
        )
        yield Defect("redundant_column", message, "low", columns=(redundant, source))


def _is_constant(cells: pd.Series) -> bool:
    return cells.nunique(dropna=False) == 1

"""A large table as it comes, a part at a time, and the sample by which its columns are judged."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rowkin.data.files import Table, table_parts
from rowkin.data.sources import part as part_sizes
from rowkin.findings import merged
from rowkin.records import Array
from rowkin.runtime.progress import announce
from rowkin.runtime.seeding import uniform_of

# With these, a check misses only what fewer than one row in 100,000 shows.
MOST_ROWS_SCREENED = 500_000
_FEWEST_ROWS_SCREENED = 20_000
_MOST_CELLS_SCREENED = 8_000_000
# A target of more values is a number, none of whose values needs to be seen.
_MOST_TARGET_VALUES = 200
_ROWS_OF_A_RARE_VALUE = 10
# It keeps this sample apart from every other draw by a row's number.
_STREAM = (0, 1)


@dataclass(frozen=True)
class LargeSource:
    """A file, a folder or a table that can be gone through more than once."""

    source: str | os.PathLike[str] | Table
    reading: Mapping[str, Any]

    def __iter__(self) -> Iterator[Table]:
        """The parts are of one size, however the source is cut, and have no empty rows."""
        is_table = isinstance(self.source, Table)
        parts: Any = [self.source] if is_table else table_parts(self.source, **self.reading)
        return (part for each in _of_even_size(parts) if len(part := each.without_empty_rows()))


def _of_even_size(parts: Iterable[Table]) -> Iterator[Table]:
    waiting: list[Table] = []
    for part in parts:
        size = part_sizes.rows_per_part(part.cells.shape[1])
        waiting.append(part)
        while sum(map(len, waiting)) >= size:
            whole = joined(waiting)
            yield whole.take(slice(size))
            waiting = [replace(whole.take(slice(size, None)), findings=())]
    if waiting:
        yield joined(waiting)


def joined(parts: list[Table]) -> Table:
    """One table, whose rows keep their numbers."""
    findings = merged(finding for part in parts for finding in part.findings)
    frames = [part.cells for part in parts if len(part)] or [parts[0].cells]
    cells = frames[0] if len(frames) == 1 else pd.concat(frames)
    return replace(parts[0], cells=cells, findings=tuple(findings))


class FirstLook(NamedTuple):
    """A random sample of the rows, in their order, and how many there are in all."""

    sample: Table
    n_rows: int


def first_look(source: LargeSource, target: str | None) -> FirstLook:
    """The sample also has a few rows of each value of the target, however rare, if they are few."""
    drawn: list[Table] = []
    rare = _RareTargets()
    n_rows, highest_draw = 0, 1.0
    for part in source:
        announce("Sampling the rows", n_rows)
        size = _sample_size(part.cells.shape[1])
        n_rows += len(part)
        if target:
            rare.add(part, part.column(target, "the target"))
        drawn.append(part.take(_draws(part) <= highest_draw))
        if sum(map(len, drawn)) > 2 * size:
            drawn = [_lowest_draws(joined(drawn), size)]
            highest_draw = _draws(drawn[0]).max()
    sample = _lowest_draws(joined(drawn), size)
    # It is read by itself, so that no question about a column starts another pass over the file.
    return FirstLook(replace(rare.added_to(sample), stream=None), n_rows)


def _sample_size(n_columns: int) -> int:
    affordable = max(_MOST_CELLS_SCREENED // n_columns, _FEWEST_ROWS_SCREENED)
    return min(affordable, MOST_ROWS_SCREENED)


def _draws(table: Table) -> Array:
    return uniform_of(table.cells.index.to_numpy(), *_STREAM)


def _lowest_draws(table: Table, size: int) -> Table:
    if len(table) <= size:
        return table
    return table.take(np.sort(np.argpartition(_draws(table), size)[:size]))


class _RareTargets:
    """The first few rows of each value of the target, for as long as it has few values."""

    def __init__(self) -> None:
        self._name = ""
        self._counts = Counter[Any]()
        self._parts: list[Table] = []

    def add(self, part: Table, name: str) -> None:
        self._name = name
        if len(self._counts) > _MOST_TARGET_VALUES:
            return
        cells = part.cells[name]
        counts = cells.value_counts().head(_MOST_TARGET_VALUES + 1)
        wanted = [value for value in counts.index if self._counts[value] < _ROWS_OF_A_RARE_VALUE]
        self._counts.update(counts.to_dict())
        if wanted:
            rank = cells.groupby(cells, sort=False).cumcount()
            is_kept = cells.isin(wanted) & (rank < _ROWS_OF_A_RARE_VALUE)
            self._parts.append(replace(part.take(is_kept.to_numpy(bool)), findings=()))

    def added_to(self, sample: Table) -> Table:
        if not self._parts or len(self._counts) > _MOST_TARGET_VALUES:
            return sample
        kept = joined(self._parts)
        counts = sample.cells[self._name].value_counts()
        is_common = kept.cells[self._name].isin(counts.index[counts >= _ROWS_OF_A_RARE_VALUE])
        is_new = ~is_common.to_numpy(bool) & ~kept.cells.index.isin(sample.cells.index)
        both = joined([sample, kept.take(is_new)])
        return both.take(np.argsort(both.cells.index))

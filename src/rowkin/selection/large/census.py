"""What a sample could miss, from every row: each level's count, and each number's extremes."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from rowkin.checks.wild_cells import with_wild_cells_capped
from rowkin.options.study import FitOptions
from rowkin.outcome import Outcome
from rowkin.prepare.coder_learning import coder_of_levels, learn_coder
from rowkin.prepare.coders import Coder
from rowkin.prepare.encoding import Encoder
from rowkin.prepare.parts.rows import N_EXTREMES
from rowkin.problem.problem import Problem
from rowkin.records import Array
from rowkin.runtime.holder import Holder
from rowkin.runtime.shelves import Key, Shelf
from rowkin.selection.large.dealing import KEY, ROW, TIME
from rowkin.selection.large.keys import draws
from rowkin.selection.large.levels import Levels


class Selection(NamedTuple):
    """Of the rows that were read into a `scope`: those of a high enough draw and an early time."""

    scope: int
    seed: int = 0
    lowest_draw: float = 0.0
    before: float = np.inf

    def rows(self, shelf: Shelf) -> Array | slice:
        if self.before < np.inf:
            return np.flatnonzero(self.read(shelf, TIME) < self.before)
        if self.lowest_draw:
            return np.flatnonzero(draws(self.read(shelf, KEY), self.seed) >= self.lowest_draw)
        return slice(None)

    def read(self, shelf: Shelf, name: int | str) -> Array:
        return shelf[Key(self.scope, name)]


class Census(NamedTuple):
    """Of some rows, by the index of each input.

    Attributes
    ----------
    numbers
        A column's values in a sample and in its most telling rows, indexed by row number.
    counts
        The rows with a gap, and then those with each code.
    """

    numbers: dict[int, pd.Series]
    counts: dict[int, Array]


def take_census(
    holder: Holder, selection: Selection, sample: pd.DataFrame, levels: Mapping[int, Levels]
) -> Census:
    """`sample` holds the typed inputs of some of the selected rows."""
    sizes = {index: len(each) for index, each in levels.items()}
    counts = holder.sum(partial(_level_counts, selection, sizes))
    indices = [index for index in range(sample.shape[1]) if index not in levels]
    by_part = holder.map(partial(_telling_cells, selection, indices))
    numbers = {}
    for index, found in zip(indices, zip(*by_part, strict=True), strict=True):
        row_numbers, values = map(np.concatenate, zip(*found, strict=True))
        rows = _telling_rows(values)
        sampled = sample.iloc[:, index]
        further = pd.Series(values[rows], row_numbers[rows])
        numbers[index] = pd.concat([sampled, further[~further.index.isin(sampled.index)]])
    return Census(numbers, dict(zip(sizes, counts, strict=True)))


def _level_counts(selection: Selection, sizes: dict[int, int], shelf: Shelf) -> list[Array]:
    rows = selection.rows(shelf)
    return [
        np.bincount(selection.read(shelf, index)[rows] + 1, minlength=size + 1)
        for index, size in sizes.items()
    ]


def _telling_cells(
    selection: Selection, indices: list[int], shelf: Shelf
) -> list[tuple[Array, Array]]:
    rows = selection.rows(shelf)
    row_numbers = selection.read(shelf, ROW)[rows]
    columns = (selection.read(shelf, index)[rows] for index in indices)
    return [(row_numbers[own := _telling_rows(column)], column[own]) for column in columns]


def _telling_rows(values: Array) -> Array:
    """Those of the lowest and the highest values, of the first gap and of the first fraction."""
    is_gap = np.isnan(values)
    found = [np.flatnonzero(is_gap)[:1], np.flatnonzero(~is_gap & (values != values.round()))[:1]]
    ascending = np.sort(values[~is_gap])
    if len(ascending):
        low, high = ascending[:N_EXTREMES][-1], ascending[-N_EXTREMES:][0]
        found += [np.flatnonzero((values < low) | (values > high))]
        found += [np.flatnonzero(values == each)[:N_EXTREMES] for each in (low, high)]
    return np.unique(np.concatenate(found))


def encoder_of(
    census: Census, problem: Problem, options: FitOptions, levels: Mapping[int, Levels]
) -> Encoder:
    time = problem.time_axis
    coders: list[Coder] = []
    for index, column in enumerate(problem.schema.columns):
        if index in levels and len(column.levels) <= 1:
            names, codes = levels[index].named()
            counts = census.counts[index]
            coders.append(coder_of_levels(column, names, counts[np.append(0, codes + 1)]))
            continue
        # An ordered category has its levels already, and needs to know only if it has gaps.
        has_gaps = index in levels and census.counts[index][0] > 0
        coder = learn_coder(
            column,
            census.numbers.get(index, pd.Series([np.nan] * int(has_gaps), dtype=float)),
            bands=options.bands,
            log=column.name in options.log,
            is_fenced=column.name in problem.fenced,
            time=time,
        )
        coders.append(coder)
    return Encoder(tuple(coders))


def with_wild_target_capped(
    holder: Holder, everything: Selection, sample: Problem
) -> tuple[Problem, tuple[float, float]]:
    """Judge the sample beside the rows of the furthest targets. Returns the bounds of all, too."""
    numeric = {
        index: column.name
        for index, column in enumerate(sample.schema.columns)
        if column.is_numeric
    }
    far = pd.concat(holder.map(partial(_far_targets, everything, list(numeric))))
    far = far[~far.index.isin(sample.frame.index)]
    y, exposure = (
        np.append(getattr(sample.outcome, name), far.pop(name)) for name in ("y", "exposure")
    )
    frame = pd.concat([sample.frame[list(numeric.values())], far.rename(columns=numeric)])
    both = replace(sample, frame=frame, outcome=Outcome.of(y, exposure=exposure))
    capped = with_wild_cells_capped(both)
    outcome = replace(sample.outcome, y=capped.outcome.y[: len(sample.outcome)])
    bounds = float(capped.outcome.y.min()), float(capped.outcome.y.max())
    return replace(capped, frame=sample.frame, outcome=outcome), bounds


def _far_targets(selection: Selection, indices: list[int], shelf: Shelf) -> pd.DataFrame:
    y, exposure = (selection.read(shelf, name) for name in ("y", "exposure"))
    rows = np.union1d(_telling_rows(y), _telling_rows(y / exposure))
    names: list[int | str] = [*indices, "y", "exposure"]
    cells = {name: selection.read(shelf, name)[rows] for name in names}
    return pd.DataFrame(cells, selection.read(shelf, ROW)[rows])

"""One part of the rows, as the functions that are summed over them see it."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rowkin.outcome import Outcome
from rowkin.records import Array
from rowkin.runtime.parallel import blocks
from rowkin.runtime.shelves import Key, Shelf

POSITION = "position"
_OUTCOME_FIELDS = ("y", "weight", "exposure", "group")
# Some dozens of arrays of so many numbers stay in the processor's cache.
_ROWS_A_BLOCK = 2**13
# A table of results is worth making if it has far fewer entries than there are rows.
_ROWS_AN_ENTRY = 4


class Part:
    """Some rows, with a `shelf` for what is worked out of them. No group spans two parts.

    Attributes
    ----------
    values, outcome
        The features, and what else is known. Groups are numbered afresh in each part.
    position
        Each row's place among all the labelled rows of its table.
    """

    def __init__(self, values: Array, outcome: Outcome, position: Array | None = None) -> None:
        self.values = values
        self.outcome = outcome
        self._position = position
        self.shelf = Shelf()

    @cached_property
    def position(self) -> Array:
        return np.arange(len(self.outcome)) if self._position is None else self._position

    def afresh(self, features: slice = slice(None)) -> Part:
        """The same rows, with an empty shelf."""
        return Part(self.values[:, features], self.outcome, self._position)

    def column(self, index: int) -> Array:
        return self.values[:, index]

    def apply(self, function: Callable[[Array], Array], index: int) -> Array:
        """A function that takes each value by itself, of one feature."""
        return function(self.column(index))

    def blocks(self) -> Iterator[tuple[slice, Part]]:
        """A few thousand rows at a time, for arithmetic that passes over them many times."""
        for rows in blocks(len(self.outcome), _ROWS_A_BLOCK):
            yield rows, Part(self.values[rows], self.outcome.take(rows))


class View(NamedTuple):
    """Which of the features kept in a `scope` are seen, and the `changes` to the outcome.

    The parts whose numbers are in `empty` have none of these rows. A `target` takes the
    place of the scope's own.
    """

    scope: int
    features: tuple[int, ...]
    empty: frozenset[int] = frozenset()
    changes: tuple[Callable[[Outcome], Outcome], ...] = ()
    target: Key | None = None


class ShelvedPart(Part):
    """It reads from its shelf only what it is asked for."""

    def __init__(self, shelf: Shelf, view: View) -> None:
        self.shelf = shelf
        self._view = view

    def _read(self, name: int | str) -> Array:
        return self.shelf[Key(self._view.scope, name)]

    @cached_property
    def position(self) -> Array:
        return self._read(POSITION)

    def column(self, index: int) -> Array:
        return self._read(self._view.features[index])

    def _as_kept(self, index: int) -> Array:
        return self.shelf.as_kept(Key(self._view.scope, self._view.features[index]))

    def apply(self, function: Callable[[Array], Array], index: int) -> Array:
        """Whole numbers of a short range are looked up in a table of its results."""
        column = self._as_kept(index)
        if column.dtype.kind != "f":
            low, high = int(column.min()), int(column.max())
            if _ROWS_AN_ENTRY * (high - low) < len(column):
                results = function(np.arange(low, high + 1, dtype=float))
                return results.take(np.subtract(column, low, dtype=np.intp), axis=0)
        return function(column.astype(float, copy=False))

    @cached_property
    def values(self) -> Array:  # type: ignore[override]
        values = np.empty((len(self.position), len(self._view.features)), order="F")
        for index in range(values.shape[1]):
            values[:, index] = self._as_kept(index)
        return values

    @cached_property
    def outcome(self) -> Outcome:  # type: ignore[override]
        outcome = Outcome(**{name: self._read(name) for name in _OUTCOME_FIELDS})
        if self._view.target:
            outcome = replace(outcome, y=self.shelf[self._view.target])
        for change in self._view.changes:
            outcome = change(outcome)
        return outcome

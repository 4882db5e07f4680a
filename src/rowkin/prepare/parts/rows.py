"""The rows that a model learns from, however they are held.

A function that is given to `sum`, `map` or `update` takes a `Part` and then its own arguments. It
may run in another process, so it gets all that it needs through those.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any, Concatenate, NamedTuple, Self

import numpy as np
import pandas as pd

from rowkin.outcome import Outcome
from rowkin.prepare.features import Feature, Features
from rowkin.prepare.parts.part import POSITION, Part, ShelvedPart, View
from rowkin.prepare.parts.sparse import Sparse, places_among
from rowkin.records import Array
from rowkin.runtime.holder import Holder
from rowkin.runtime.parallel import blocks
from rowkin.runtime.seeding import uniform_of
from rowkin.runtime.shelves import Key, Shelf, new_number

# So many rows place a band's edge to a twentieth of a percentile. A wide table spares fewer.
MOST_ROWS_SAMPLED = 750_000
_FEWEST_ROWS_SAMPLED = 100_000
_MOST_CELLS_SAMPLED = 15_000_000
# Of a number's lowest and highest values. A fence rests on 25 of them, and a bound on five.
N_EXTREMES = 32
# A worker of a cluster sends its share of so many rows at once.
_MOST_ROWS_FETCHED = 1_000_000


class Drawn(NamedTuple):
    """Rows in memory."""

    features: Features
    outcome: Outcome


class Rows:
    """Rows in one part, in memory.

    What cannot be summed, such as the edges of bands, is decided from the `sample`. That depends
    only on the rows' positions, so a model is the same however its rows are held.
    """

    def __init__(self, features: Features, outcome: Outcome) -> None:
        self.info = features.info
        self.whole: Part | None = Part(features.values, outcome)
        self._n_rows = len(outcome)
        self._scope = new_number()
        # What is known of the features, which views of the same ones share.
        self._known: dict[str, Any] = {}

    def __len__(self) -> int:
        return self._n_rows

    @property
    def trend_index(self) -> int | None:
        return next((index for index, each in enumerate(self.info) if each.is_trend), None)

    def sum[**Own, Total](
        self,
        function: Callable[Concatenate[Part, Own], Total],
        *arguments: Own.args,
        **options: Own.kwargs,
    ) -> Total:
        """The total of the parts' answers. Tuples and lists are added item by item."""
        return self.map(function, *arguments, **options)[0]

    def map[**Own, Answer](
        self,
        function: Callable[Concatenate[Part, Own], Answer],
        *arguments: Own.args,
        **options: Own.kwargs,
    ) -> list[Answer]:
        """Each part's answer, in their order."""
        assert self.whole
        return [function(self.whole, *arguments, **options)]

    def of_part(self, number: int, function: Callable[..., Any], *arguments: Any) -> Any:
        """The answer of the one part whose shelf has this number."""
        return self.map(function, *arguments)[0]

    def update[**Own](
        self,
        function: Callable[Concatenate[Part, Own], None],
        *arguments: Own.args,
        **options: Own.kwargs,
    ) -> None:
        """Change what the parts' shelves hold under the keys that these rows gave out."""
        self.map(function, *arguments, **options)

    def begin(self, stage: str) -> None:
        """Name the progress of the passes that follow, where they are slow enough to show."""

    def new_key(self) -> Key:
        # The features of a scope go by their indices, so a bare number could be taken.
        return Key(self._scope, f"kept {new_number()}")

    @contextmanager
    def working(self) -> Iterator[Self]:
        """The same rows. What they keep is given up at the end of the block."""
        assert self.whole
        rows = copy(self)
        rows.whole = self.whole.afresh()
        yield rows

    def with_outcome(self, change: Callable[[Outcome], Outcome]) -> Self:
        """The `change` takes each row, or each group, by itself."""
        assert self.whole
        rows = copy(self)
        rows.whole = copy(self.whole)
        rows.whole.outcome = change(self.whole.outcome)
        return rows

    def with_target(self, target: Sparse) -> Self:
        """With another `y`, by the rows' positions. It comes before any change to the outcome."""
        assert self.whole
        y = target.at(self.whole.position).astype(float)
        return self.with_outcome(partial(replace, y=y))

    @contextmanager
    def where(self, is_kept: Callable[[Part], Array]) -> Iterator[Rows]:
        """Some of the rows, until the end of the block. They keep their positions."""
        assert self.whole
        kept = _subset(self.whole, is_kept)
        rows = Rows(Features(kept.values, self.info), kept.outcome)
        rows.whole = kept
        yield rows

    def only(self, index: int, feature: Feature) -> Self:
        """With just one of the features, described anew."""
        rows = copy(self)
        rows.info = (feature,)
        rows._known = {}
        if self.whole:
            rows.whole = self.whole.afresh(slice(index, index + 1))
        return rows

    @property
    def sampled_share(self) -> float:
        affordable = max(_MOST_CELLS_SAMPLED // max(len(self.info), 1), _FEWEST_ROWS_SAMPLED)
        return min(min(affordable, MOST_ROWS_SAMPLED) / max(len(self), 1), 1.0)

    def gather(self, function: Callable[..., list[Array]], *arguments: Any) -> list[Array]:
        """Arrays of the sample's rows. `function` gives them for a part, and some of its rows."""
        if self.whole and self.sampled_share == 1:
            return function(self.whole, slice(None), *arguments)
        return _in_order(self.map(_of_sample, self.sampled_share, function, arguments))[1:]

    def at(self, positions: Array) -> tuple[Array, Drawn]:
        """Those of some rising positions that these rows have, and their rows."""
        found = [
            _in_order(self.map(_at, positions[block]))
            for block in blocks(len(positions), _MOST_ROWS_FETCHED)
        ]
        position, values, *of_outcome = map(np.concatenate, zip(*found, strict=True))
        return position, Drawn(Features(values, self.info), self._as_outcome(of_outcome))

    @property
    def features(self) -> Features:
        """Those of the sample."""
        if "values" not in self._known:
            (values,) = self.gather(_values)
            self._known["values"] = np.asfortranarray(values) if self._is_drawn else values
        return Features(self._known["values"], self.info)

    def sample(self) -> Drawn:
        """All the rows, unless they are very many."""
        if self.whole and not self._is_drawn:
            return Drawn(self.features, self.whole.outcome)
        return Drawn(self.features, self._as_outcome(self.gather(_outcome)))

    def _as_outcome(self, gathered: list[Array]) -> Outcome:
        template = self.whole.outcome if self.whole else Outcome.of(np.empty(0))
        arrays = dict(zip(template.arrays, gathered, strict=True))
        arrays["group"] = pd.factorize(arrays["group"])[0]
        return replace(template, **arrays)

    def sample_with_extremes(self, volume: Array) -> tuple[Features, Array]:
        """The sample's features and `volume`, with made-up rows that hold every extreme and gap."""
        n_added = 2 * N_EXTREMES + 1
        added = [np.resize(self._extremes[index], n_added) for index in range(len(self.info))]
        values = np.vstack([self.features.values, np.column_stack(added)])
        # A sampled row stands for many, and an extreme only for itself.
        weights = np.full(n_added, volume.mean() * self.sampled_share)
        return Features(np.asfortranarray(values), self.info), np.append(volume, weights)

    def in_memory(self) -> Drawn:
        """For what cannot sum over parts: all the rows if they are at hand, or else the sample."""
        if self.whole:
            return Drawn(Features(self.whole.values, self.info), self.whole.outcome)
        return self.sample()

    def outline(self, index: int) -> Array:
        """A feature's values in the sample, in no set order, with the extremes of all the rows."""
        column = self.features.values[:, index]
        if self.sampled_share == 1:
            return column
        return with_extremes(column, self._extremes[index])

    @property
    def _extremes(self) -> list[Array]:
        if "extremes" not in self._known:
            by_feature = zip(*self.map(_extremes_of_each, len(self.info)), strict=True)
            self._known["extremes"] = [extremes(np.concatenate(each)) for each in by_feature]
        return self._known["extremes"]

    @property
    def _is_drawn(self) -> bool:
        return self.whole is None or self.sampled_share < 1


class HeldRows(Rows):
    """Rows whose parts are on disk, or on the workers of a cluster."""

    def __init__(self, holder: Holder, view: View, info: tuple[Feature, ...], n_rows: int) -> None:
        self.info = info
        self.whole = None
        self._holder = holder
        self._view = view
        self._n_rows = n_rows
        self._scope = view.scope
        self._known = {}

    def _on_shelf(self, function: Any, arguments: Any, options: Any) -> Callable[[Shelf], Any]:
        return partial(_on_shelf, self._view, function, arguments, options)

    def sum(self, function: Any, *arguments: Any, **options: Any) -> Any:
        return self._holder.sum(self._on_shelf(function, arguments, options))

    def map(self, function: Any, *arguments: Any, **options: Any) -> list[Any]:
        return self._holder.map(self._on_shelf(function, arguments, options))

    def of_part(self, number: int, function: Callable[..., Any], *arguments: Any) -> Any:
        return self._holder.ask_one(number, self._on_shelf(function, arguments, {}))

    def begin(self, stage: str) -> None:
        self._holder.begin(stage)

    def update(self, function: Any, *arguments: Any, **options: Any) -> None:
        self._holder.defer(self._scope, self._on_shelf(function, arguments, options))

    @contextmanager
    def working(self) -> Iterator[Self]:
        rows = copy(self)
        rows._scope = new_number()
        try:
            yield rows
        finally:
            self._holder.release(rows._scope)

    def with_outcome(self, change: Callable[[Outcome], Outcome]) -> Self:
        rows = copy(self)
        rows._view = self._view._replace(changes=(*self._view.changes, change))
        return rows

    def with_target(self, target: Sparse) -> Self:
        rows = copy(self)
        rows._view = self._view._replace(target=self.new_key())
        self.update(_keep_target, rows._view.target, target)
        return rows

    @contextmanager
    def where(self, is_kept: Callable[[Part], Array]) -> Iterator[Rows]:
        with self.working() as working:
            working.update(_keep_subset, working._scope, is_kept)
            sizes = dict(self.map(_count_subset, working._scope))
            empty = self._view.empty | {number for number, size in sizes.items() if not size}
            view = View(working._scope, tuple(range(len(self.info))), empty)
            yield HeldRows(self._holder, view, self.info, sum(sizes.values()))

    def only(self, index: int, feature: Feature) -> Self:
        rows = super().only(index, feature)
        rows._view = self._view._replace(features=(self._view.features[index],))
        return rows


def extremes(column: Array) -> Array:
    """The lowest and the highest values, in rising order, and then a gap if there is any."""
    is_gap = np.isnan(column)
    known = np.sort(column[~is_gap])
    if len(known) > 2 * N_EXTREMES:
        known = np.append(known[:N_EXTREMES], known[-N_EXTREMES:])
    return np.append(known, np.nan) if is_gap.any() else known


def with_extremes(sampled: Array, of_all: Array) -> Array:
    """A sample's values, with the `extremes` of all the rows in the place of its own."""
    inner = np.sort(sampled[~np.isnan(sampled)])[N_EXTREMES:-N_EXTREMES]
    return np.concatenate([inner, of_all, sampled[np.isnan(sampled)]])


def _on_shelf(view: View, function: Any, arguments: Any, options: Any, shelf: Shelf) -> Any:
    if shelf.number in view.empty:
        return None
    return function(ShelvedPart(shelf, view), *arguments, **options)


def _of_sample(
    part: Part, share: float, function: Callable[..., list[Array]], arguments: tuple[Any, ...]
) -> list[Array]:
    rows = np.flatnonzero(uniform_of(part.position) < share)
    return [part.position[rows], *function(part, rows, *arguments)]


def _at(part: Part, positions: Array) -> list[Array]:
    rows = np.flatnonzero(places_among(positions, part.position)[1])
    return [part.position[rows], *_values(part, rows), *_outcome(part, rows)]


def _in_order(by_part: list[list[Array]]) -> list[Array]:
    """Join the parts' arrays, of which the first holds the rows' positions."""
    arrays = list(map(np.concatenate, zip(*by_part, strict=True)))
    order = np.argsort(arrays[0])
    return [array[order] for array in arrays]


def _keep_target(part: Part, key: Key, target: Sparse) -> None:
    part.shelf.keep(key, target.at(part.position).astype(float))


def _subset(part: Part, is_kept: Callable[[Part], Array]) -> Part:
    rows = np.flatnonzero(is_kept(part))
    outcome = part.outcome.take(rows)
    outcome = replace(outcome, group=pd.factorize(outcome.group)[0])
    return Part(np.asfortranarray(part.values[rows]), outcome, part.position[rows])


def _keep_subset(part: Part, scope: int, is_kept: Callable[[Part], Array]) -> None:
    kept = _subset(part, is_kept)
    for index, column in enumerate(kept.values.T):
        part.shelf.keep(Key(scope, index), column)
    for name, array in (kept.outcome.arrays | {POSITION: kept.position}).items():
        part.shelf.keep(Key(scope, name), array)


def _count_subset(part: Part, scope: int) -> tuple[int, int]:
    return part.shelf.number, len(part.shelf.as_kept(Key(scope, POSITION)))


def _values(part: Part, rows: Array | slice) -> list[Array]:
    return [part.values[rows]]


def _outcome(part: Part, rows: Array | slice) -> list[Array]:
    outcome = part.outcome.take(rows)
    # The groups of different parts must not pass for one.
    group = outcome.group.astype(np.int64) + (part.shelf.number << 32)
    return list(replace(outcome, group=group).arrays.values())


def _extremes_of_each(part: Part, n_features: int) -> list[Array]:
    return [extremes(part.column(index)) for index in range(n_features)]

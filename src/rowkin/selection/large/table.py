"""All the labelled rows of a large table, as the rows that a fold's models learn from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from rowkin.prepare.coders import Coder
from rowkin.prepare.encoding import Encoder
from rowkin.prepare.parts.part import POSITION, View
from rowkin.prepare.parts.rows import HeldRows, Rows
from rowkin.prepare.parts.sparse import Sparse
from rowkin.records import Array
from rowkin.runtime.holder import Holder
from rowkin.runtime.shelves import Key, Shelf, new_number
from rowkin.selection.large.census import Selection
from rowkin.selection.large.dealing import ROW
from rowkin.selection.large.levels import Levels
from rowkin.selection.plan import CVPlan


class Fitted(NamedTuple):
    """The rows of one fit, and the encoder that they alone gave."""

    selection: Selection
    encoder: Encoder


@dataclass(kw_only=True, repr=False, eq=False)
class LargeTable:
    """It serves two fits: of the `training` rows, and the `final` one of all.

    Attributes
    ----------
    plan
        It is of the sample's rows, among which are all that choose or test.
    n_screened
        How many rows the columns were judged by.
    keeps_twins
        Whether the split kept rows with identical inputs together.
    target_bounds
        What a wild target is capped at.
    """

    holder: Holder
    levels: Mapping[int, Levels]
    training: Fitted
    final: Fitted
    plan: CVPlan
    n_rows: int
    n_labelled: int
    n_unlabelled: int
    n_screened: int
    keeps_twins: bool
    exposure: float
    mean_weight: float
    target_bounds: tuple[float, float]
    _target: Sparse | None = None
    # A copy that trains on other rows shares this, so that the disk holds only one coding.
    _encoded: dict[Selection, tuple[int, Rows]] = field(default_factory=dict)

    def encoder(self, *, is_final: bool) -> Encoder:
        return (self.final if is_final else self.training).encoder

    def rows(self, *, is_final: bool) -> Rows:
        """Only those that were asked for last are kept on disk."""
        fitted = self.final if is_final else self.training
        if fitted.selection not in self._encoded:
            self._release()
            scope = new_number()
            rows = self._encode(fitted, scope)
            if self._target:
                rows = rows.with_target(self._target)
            self._encoded[fitted.selection] = scope, rows
        return self._encoded[fitted.selection][1]

    def set_target(self, target: Sparse) -> None:
        """For a `y`, by position, that is known only once every row has been read."""
        self._release()
        self._target = target

    def _release(self) -> None:
        for scope, _ in self._encoded.values():
            self.holder.release(scope)
        self._encoded.clear()

    def _encode(self, fitted: Fitted, scope: int) -> Rows:
        self.holder.begin("Coding the columns")
        coders = [
            _features_by_code(coder, self.levels[index]) if index in self.levels else coder
            for index, coder in enumerate(fitted.encoder.coders)
        ]
        encoding = _Encoding(fitted.selection, scope, coders, self.mean_weight, self.target_bounds)
        self.holder.defer(scope, encoding.keep)
        sizes = dict(self.holder.map(partial(count_rows, fitted.selection)))
        info = fitted.encoder.info
        empty = frozenset(number for number, size in sizes.items() if not size)
        view = View(scope, tuple(range(len(info))), empty)
        return HeldRows(self.holder, view, info, sum(sizes.values()))

    def close(self) -> None:
        self._encoded.clear()
        self._target = None
        self.holder.close()
        # A study outlives its parts, and must not hold on to their files or their cluster.
        del self.holder


def count_rows(selection: Selection, shelf: Shelf) -> tuple[int, int]:
    """A part's number, and how many of its rows are selected."""
    return shelf.number, len(selection.read(shelf, ROW)[selection.rows(shelf)])


def _features_by_code(coder: Coder, levels: Levels) -> Array:
    """The feature of each code, and last that of a gap."""
    names, codes = levels.named()
    cells = pd.Categorical.from_codes(np.append(np.argsort(codes), -1), names)
    return coder.encode(pd.Series(cells))[0]


class _Encoding(NamedTuple):
    """What turns the selected rows, as they were read, into a `ShelvedPart` of a new `scope`."""

    selection: Selection
    scope: int
    coders: list[Coder | Array]
    mean_weight: float
    target_bounds: tuple[float, float]

    def keep(self, shelf: Shelf) -> None:
        rows = self.selection.rows(shelf)

        def read(name: int | str) -> Array:
            return self.selection.read(shelf, name)[rows]

        n_features = 0
        for index, coder in enumerate(self.coders):
            if isinstance(coder, np.ndarray):
                features = [coder[read(index)]]
            else:
                features = coder.encode(pd.Series(read(index), copy=False))
            for feature in features:
                shelf.keep(Key(self.scope, n_features), feature.astype(float, copy=False))
                n_features += 1
        known = {
            POSITION: read(POSITION),
            "y": read("y").clip(*self.target_bounds),
            "weight": read("weight") / self.mean_weight,
            "exposure": read("exposure"),
            "group": pd.factorize(read("group"))[0],
        }
        for name, array in known.items():
            shelf.keep(Key(self.scope, name), array)

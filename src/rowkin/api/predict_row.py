"""One row at a time, for a service: a model is compiled once, and then no table is made."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import lru_cache, partial
from math import isnan, nan
from typing import Any, NamedTuple
from unicodedata import is_normalized

import numpy as np
import pandas as pd

from rowkin.api.predict import predict_table, prediction_request, prepared
from rowkin.arithmetic.intervals import with_interval
from rowkin.arithmetic.levels import Level, tidied
from rowkin.arithmetic.program import CannotExpress, Program, describe, with_perils
from rowkin.arithmetic.tape import record
from rowkin.data.files import Table, read_table
from rowkin.data.schema import Column
from rowkin.data.single_cells import READERS, Unusual, read_text
from rowkin.data.sources.values import plain_value
from rowkin.errors import OptionError, require, suggestion
from rowkin.options.network import Edges
from rowkin.options.using import PREDICT_ALIASES, PredictOptions, RowKeywords
from rowkin.persistence.saved import SavedModel

# A service sends its rows under one set of names, and asks with one set of options, or a few.
_MOST_REMEMBERED = 32
_MOST_SPELLINGS = 4_096


def predict_row(saved: SavedModel, row: Any, options: Mapping[str, Any]) -> dict[str, Any]:
    if isinstance(row, pd.Series):
        row = row.to_dict()
    if not isinstance(row, dict | Mapping):
        raise OptionError(
            f"predict_row takes a mapping from columns to cells, not a {type(row).__name__}. "
            "Give a table to predict."
        )
    predictors = vars(saved).setdefault("row_predictors", {})
    # Unlike a hash, this takes lists and mappings, and tells a horizon of 5 from one of 5.0.
    key = repr(options)
    if (predictor := predictors.get(key)) is None:
        if len(predictors) >= _MOST_REMEMBERED:
            predictors.clear()
        predictor = predictors[key] = _RowPredictor(*prepared(saved, Edges(), _known(options)))
    return predictor(row)


def _known(options: Mapping[str, Any]) -> dict[str, Any]:
    options = {PREDICT_ALIASES.get(name, name): value for name, value in options.items()}
    known = RowKeywords.__annotations__
    for name in options:
        hint = suggestion(name, known)
        require(name in known, f"predict_row has no option {name!r}. {hint}")
    return options


class _RowPredictor:
    """Whatever has no quick way, be it a model or a cell, goes the way of a table of one row."""

    def __init__(self, saved: SavedModel, asked: PredictOptions) -> None:
        self._saved = saved
        self._asked = replace(asked, jobs=1)
        try:
            program = describe(saved, asked.use, prediction_request(asked))
            if asked.interval is not None:
                program = with_interval(program, saved, asked.interval)
            if asked.perils:
                program = with_perils(program)
        except CannotExpress:
            self._compiled = None
        else:
            self._compiled = _Compiled(saved, program, asked)

    def __call__(self, row: Mapping[Any, Any]) -> dict[str, Any]:
        if self._compiled:
            try:
                return self._compiled(row)
            except Unusual:
                pass
        predicted = predict_table(self._saved, _table_of(row), self._asked)
        values = {name: cells.iloc[0] for name, cells in predicted.items()}
        n_ids = list(values).index("prediction")
        return {
            name: plain_value(value) if place < n_ids else np.asarray(value).item()
            for place, (name, value) in enumerate(values.items())
        }


def _table_of(row: Mapping[Any, Any]) -> Table:
    cells = np.empty((1, len(row)), object)
    for place, cell in enumerate(row.values()):
        cells[0, place] = cell
    return read_table(pd.DataFrame(cells, columns=list(row), dtype=object))


class _Layout(NamedTuple):
    """The keys of a row that hold each cell to read, and each id under its name in the result."""

    cells: list[Any]
    ids: list[tuple[str, Any]]


# In a layout, the key of a column that a row may lack.
_ABSENT = object()


class _Compiled:
    def __init__(self, saved: SavedModel, program: Program, asked: PredictOptions) -> None:
        # It loads numba.
        from rowkin.arithmetic.tape_kernel import play

        self._saved = saved
        self._needs_exposure = not asked.rate
        outputs = program.outputs
        voids = [output.is_void for output in outputs if output.is_void]
        tape = record([*(output.value for output in outputs), *voids[:1]])
        self._play = lambda cells: play(cells, tape.size, tape.results, *tape.arrays)
        self._names = [output.name for output in outputs]
        self._voidable = [output.name for output in outputs if output.is_void]
        self._labels = {
            output.name: output.labels.tolist() for output in outputs if output.labels is not None
        }
        # A column that the model does not read must be good all the same.
        unread = [each for each in program.inputs if each.is_numeric and each not in tape.slots]
        self._n_slots = len(tape.slots)
        self._slots = [*tape.slots, *unread]
        self._readers = [_reader(slot) for slot in self._slots]
        self._layout = lru_cache(_MOST_REMEMBERED)(self._layout_of)

    def __call__(self, row: Mapping[Any, Any]) -> dict[str, Any]:
        layout = self._layout(tuple(row))
        cells = [read(row.get(key)) for read, key in zip(self._readers, layout.cells, strict=True)]
        values = self._play(np.array(cells[: self._n_slots], float)).tolist()
        if self._voidable and values.pop():
            # The table's way says what is wrong with the exposure, or gives only the rate.
            if self._needs_exposure or not self._lacks_exposure(cells):
                raise Unusual
            pairs = zip(self._names, values, strict=True)
            values = [nan if name in self._voidable else value for name, value in pairs]
        result = {name: plain_value(row[key]) for name, key in layout.ids}
        result.update(zip(self._names, values, strict=True))
        for name, labels in self._labels.items():
            result[name] = labels[int(result[name])]
        return result

    def _lacks_exposure(self, cells: list[float]) -> bool:
        column = self._saved.exposure
        return column is not None and isnan(cells[self._slots.index(column)])

    def _layout_of(self, keys: tuple[Any, ...]) -> _Layout:
        """Names are matched by a table whose cells are the places of their keys."""
        saved = self._saved
        table = _table_of({key: place for place, key in enumerate(keys)})
        optional = {*saved.controls, saved.time, saved.exposure.name if saved.exposure else None}
        if not all(table.find(name) or name in optional for name in saved.schema.names):
            raise Unusual

        def key_of(name: str) -> Any:
            found = table.find(name)
            return keys[table.cells[found].iloc[0]] if found else _ABSENT

        columns = [slot.column if isinstance(slot, Level) else slot for slot in self._slots]
        ids = [(str(each.name), keys[each.iloc[0]]) for each in saved.keys_in(table)]
        if any(name in self._names for name, _ in ids):
            raise Unusual
        return _Layout([key_of(column.name) for column in columns], ids)


def _reader(slot: Column | Level) -> Callable[[Any], float]:
    if isinstance(slot, Column):
        return partial(READERS[slot.kind], slot)
    labels = set(slot.labels)

    @lru_cache(_MOST_SPELLINGS)
    def index(text: str) -> int:
        # The level's rules leave out the rarer forms of Unicode, and control characters.
        if text in labels or (is_normalized("NFKC", text) and tidied(text).isprintable()):
            return slot.index(text)
        raise Unusual

    return lambda cell: index(cell if type(cell) is str else read_text(cell))

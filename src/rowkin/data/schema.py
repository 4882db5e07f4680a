"""What each column holds. A schema is learned once, saved, and applied to any later table."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Literal

import numpy as np
import pandas as pd

from rowkin.data import cells
from rowkin.data.cells import Texts
from rowkin.data.files import Table
from rowkin.errors import DataError, listing
from rowkin.records import Array
from rowkin.runtime.parallel import parallel_map

Kind = Literal["number", "date", "boolean", "category", "code", "text"]
Parser = Callable[[pd.Series, str], Array]

_SAMPLE = 2_000
_MOST_STRAY_TEXTS = 5
_FEW_VALUES = 10
_NOTATIONS: dict[str, tuple[Parser, tuple[str, str], str, str]] = {
    "number": (cells.parse_numbers, (".", ","), "decimal", ","),
    "date": (cells.parse_dates, ("dmy", "mdy"), "date_order", r"^\d\d?[-/]\d"),
}


@dataclass(frozen=True)
class Column:
    """A column's name, kind and, for numbers and dates, the notation that it was written in.

    A `code` is a number that stands for a category.
    """

    name: str
    kind: Kind
    notation: str | None = None

    @property
    def is_numeric(self) -> bool:
        return self.kind in _NOTATIONS


@dataclass(frozen=True)
class Schema:
    """The columns that a model reads.

    In a typed frame, numbers and dates (days since 1970) are floats, and the rest categoricals.
    """

    columns: tuple[Column, ...]

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def __getitem__(self, name: str) -> Column:
        return self.columns[self.names.index(name)]

    def without(self, names: Collection[str]) -> "Schema":
        return Schema(tuple(column for column in self.columns if column.name not in names))

    @classmethod
    def learn(
        cls, table: Table, names: Iterable[str], categories: Collection[str] = ()
    ) -> tuple["Schema", pd.DataFrame]:
        """Decide the kind of each named column; return the schema and the typed frame."""
        reader = _Reader(table)

        def read(name: str) -> tuple[Column, Array | pd.Categorical]:
            return reader.read(
                name, Column(name, "category" if name in categories else reader.kind(name))
            )

        found = parallel_map(read, names, jobs=reader.jobs)
        return cls(tuple(column for column, _ in found)), pd.DataFrame(
            {column.name: values for column, values in found}, table.cells.index
        )

    @staticmethod
    def read_as(table: Table, column: Column) -> tuple[Column, Array]:
        """Read one column as a given kind; return it with the notation found, and its values."""
        return _Reader(table).read(column.name, column)

    def apply(self, table: Table) -> pd.DataFrame:
        """Read a later table as the first was read, whatever its column order or spelling."""
        found = {name: table.find(name) for name in self.names}
        if absent := [name for name, match in found.items() if match is None]:
            raise DataError(
                f"The model needs {listing(absent)}, which the table lacks. Add "
                f"{'them' if absent[1:] else 'it'}, with empty cells where a value is unknown."
            )
        reader = _Reader(table)
        typed = parallel_map(
            lambda each: reader.read(str(found[each.name]), each)[1], self.columns, jobs=reader.jobs
        )
        return pd.DataFrame(dict(zip(self.names, typed, strict=True)), table.cells.index)


def _plain(table: Table, name: str) -> tuple[Array, str | None] | None:
    reading, given = table.reading, table.cells[name]
    is_open = given.dtype == "str" and not reading.missing and reading.decimal != ","
    return cells.plain_numbers(given) if is_open else None


class _Reader:
    def __init__(self, table: Table) -> None:
        self.table, self.jobs = table, 2 if len(table) > 50_000 else 1
        # Neither cache may refer to the reader: the cycle would keep each part of a stream alive.
        self.plain = lru_cache(2 * self.jobs)(lambda name: _plain(table, name))
        self.texts = lru_cache(2 * self.jobs)(
            lambda name: Texts.of(table.cells[name], table.reading.missing)
        )

    def kind(self, name: str) -> Kind:
        dtype = self.table.cells[name].dtype
        if isinstance(dtype, pd.CategoricalDtype):
            return "category"
        if dtype.kind in "iufmM" or self.plain(name):
            return "date" if dtype.kind == "M" else "number"
        values = self.texts(name).as_values()
        sample = values.distinct.head(_SAMPLE)
        counts = values.counts()[:_SAMPLE]
        if sample.str.fullmatch(r"0\d+").any() and sample.str.fullmatch(r"\d+").all():
            return "category"
        numbers = [~np.isnan(cells.parse_numbers(sample, mark)) for mark in ".,"]
        if _mostly(numbers[0] | numbers[1], counts):
            return "number"
        if _mostly(cells.look_like_dates(sample), counts):
            return "date"
        if sample.str.lower().isin(cells.YES + cells.NO).all() and len(sample):
            return "boolean"
        words = sample.str.count(r"\S+").mean() if len(sample) else 0
        varied = len(values.distinct) > 0.2 * (values.codes >= 0).sum()
        is_text = len(sample) >= 30 and words >= (3 if varied else 8)
        return "text" if is_text else "category"

    def read(self, name: str, column: Column) -> tuple[Column, Array | pd.Categorical]:
        given = self.table.cells[name]
        if not column.is_numeric:
            return column, _categorical(self.texts(name), column.kind)
        if given.dtype.kind == "M" and column.kind == "date":
            return column, cells.to_days(given)
        if given.dtype.kind == "m":
            given = given / pd.Timedelta(days=1)
        if given.dtype.kind in "iufb" and column.kind == "number":
            values = given.to_numpy(float, na_value=np.nan)
            if missing := self.table.reading.missing:
                gaps = cells.parse_numbers(pd.Series(missing, dtype="str"), ".")
                values = np.where(np.isin(values, gaps), np.nan, values)
        elif column.kind == "number" and (plain := self.plain(name)):
            column, values = replace(column, notation=plain[1]), plain[0]
        else:
            column, values = self._parse(name, column)
        if (infinite := np.abs(values) > 1e150).any():
            raise DataError(
                f"Column {name!r} holds {values[infinite][0]:g} in row {given.index[infinite][0]}, "
                "which is too large to model. Empty that cell, or name it with --missing."
            )
        return column, values

    def _parse(self, name: str, column: Column) -> tuple[Column, Array]:
        texts = self.texts(name).as_values()
        parse, notations, option, telling = _NOTATIONS[column.kind]
        given = getattr(self.table.reading, option)
        marked = texts.distinct.str.contains(telling).any()
        dotted = column.kind == "number" and _could_be_thousands(texts.distinct)
        readings = {
            notation: parse(texts.distinct, notation)
            for notation in ([given] if given else notations if marked or dotted else notations[:1])
        }
        notation = min(readings, key=lambda each: np.isnan(readings[each]).sum())
        if len(readings) == 2 and np.equal(*np.isnan(list(readings.values()))).all():
            differing = np.flatnonzero(np.nan_to_num(np.subtract(*readings.values())))
            if len(differing):
                settled = (
                    self._elsewhere(name, column.kind)
                    or self._evidence[column.kind]
                    or column.notation
                )
                if not settled and marked:
                    raise self._ambiguous(name, texts, differing[0], column.kind)
                notation = settled or notation
        values = readings[notation]
        if column.kind == "number" and np.isnan(values).any():
            keys = cells.category_keys(texts.distinct, yes_no=True)
            if keys.isin(["yes", "no"]).all():
                values = (keys == "yes").to_numpy(float)
        if len(stray := np.flatnonzero(np.isnan(values))):
            text, row = self._locate(texts, stray[0])
            raise DataError(
                f"Column {name!r} holds {column.kind}s, but row {row} holds {text!r}. Mend that "
                f"cell, read it as a gap with --missing {text!r}, or fit with --category {name!r}."
            )
        written = marked or texts.distinct.str.contains(".", regex=False).any()
        return replace(column, notation=notation if written else None), texts.spread(values)

    @cached_property
    def _evidence(self) -> dict[str, str | None]:
        """The notations that the table's unambiguous columns use, where they all agree."""
        seen: dict[str, set[str]] = {kind: set() for kind in _NOTATIONS}
        for _, column in self.table.cells.select_dtypes(["str", "object"]).items():
            for kind in _NOTATIONS:
                seen[kind].update(filter(None, [_only_notation(column.head(20 * _SAMPLE), kind)]))
        return {kind: found.pop() if len(found) == 1 else None for kind, found in seen.items()}

    def _elsewhere(self, name: str, kind: str) -> str | None:
        """What the column's other rows say, where the table is only a part of a file."""
        if (stream := self.table.stream) is None:
            return None
        if name not in stream.notations:
            found = (
                _only_notation(part.cells[name], kind, stream.reading.missing) for part in stream
            )
            stream.notations[name] = next(filter(None, found), None)
        return stream.notations[name]

    def _locate(self, texts: Texts, position: int) -> tuple[str, int]:
        return texts.distinct[position], self.table.cells.index[np.argmax(texts.codes == position)]

    def _ambiguous(self, name: str, texts: Texts, position: int, kind: str) -> DataError:
        text, row = self._locate(texts, position)
        remedy = {
            "number": "the comma may mark decimals or thousands. Say --decimal , or --decimal .",
            "date": "the day or the month may come first. Say --date-order dmy or mdy.",
        }
        return DataError(f"Column {name!r} holds {text!r} in row {row}: {remedy[kind]}")


def _only_notation(column: pd.Series, kind: str, missing: tuple[str, ...] = ()) -> str | None:
    """The one notation under which every cell can be read, if there is just one."""
    parse, notations, *_ = _NOTATIONS[kind]
    texts = Texts.of(column, missing).as_values().distinct
    fitting = [each for each in notations if not np.isnan(parse(texts, each)).any()]
    return fitting[0] if len(fitting) == 1 else None


def _could_be_thousands(texts: pd.Series) -> bool:
    dotted = texts[texts.str.contains(".", regex=False)]
    return bool(len(dotted) and dotted.str.contains(r"[1-9]\d{0,2}(?:\.\d{3})+\D*$").all())


def _mostly(readable: Array, counts: Array) -> bool:
    """Whether values are all readable, or so nearly that the rest look like slips, not codes."""
    return bool(
        (readable.all() and len(readable))
        or (
            (~readable).sum() <= _MOST_STRAY_TEXTS
            and readable.sum() > _FEW_VALUES
            and counts[readable].sum() >= 0.8 * counts.sum()
        )
    )


def _categorical(texts: Texts, kind: Kind) -> pd.Categorical:
    """Merge the spellings of each category under its commonest, in an order that ignores rows."""
    if kind in ("boolean", "code"):
        texts = texts.as_values()
    keys = cells.category_keys(texts.distinct, yes_no=kind == "boolean")
    merged, distinct_keys = pd.factorize(keys, sort=True)
    by_count = np.argsort(texts.counts(), kind="stable")
    commonest = np.empty(len(distinct_keys), int)
    commonest[merged[by_count]] = by_count
    codes = np.append(merged, -1)[texts.codes]
    return pd.Categorical.from_codes(codes, pd.Index(texts.distinct.iloc[commonest]))

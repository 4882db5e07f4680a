"""What each column holds. A schema is learned once, saved, and applied to any later table."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import pandas as pd

from rowkin.data.files import Table
from rowkin.data.kinds.account import Account, account_of
from rowkin.data.kinds.code_names import are_named_codes
from rowkin.data.kinds.column import Column, Kind
from rowkin.data.kinds.dates import read_dates, read_times
from rowkin.data.kinds.declared import check_named_columns, spelled_kind
from rowkin.data.kinds.evidence import Evidence
from rowkin.data.kinds.inference import infer_kind
from rowkin.data.kinds.levels import read_levels
from rowkin.data.kinds.numbers import read_numbers, without_sentinels
from rowkin.data.kinds.source import ColumnSource
from rowkin.errors import DataError, listing, stop_if_open
from rowkin.findings import Finding
from rowkin.records import Array
from rowkin.runtime.parallel import parallel_map

__all__ = ["Account", "Column", "Kind", "Schema", "TypedTable", "spelled_kind"]

# Below this, starting a thread costs more than it saves.
_ROWS_FOR_THREADS = 50_000
_NUMERIC_READERS = {"number": read_numbers, "date": read_dates, "time": read_times}


@dataclass(frozen=True)
class Schema:
    """The columns that a model reads.

    In a typed frame, numbers, dates (days since 1970) and times (days) are floats, and the rest
    are categoricals.
    """

    columns: tuple[Column, ...]

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def __getitem__(self, name: str) -> Column:
        return self.columns[self.names.index(name)]

    def without(self, names: Collection[str]) -> Schema:
        return Schema(tuple(column for column in self.columns if column.name not in names))

    @staticmethod
    def learn(
        table: Table, names: Iterable[str], categories: Collection[str] = ()
    ) -> tuple[Schema, pd.DataFrame]:
        """Decide the kind of each named column; return the schema and the typed frame."""
        typed = TypedTable.of(table, names, dict.fromkeys(categories, "category"))
        return typed.schema, typed.frame

    @staticmethod
    def kind_of(table: Table, name: str) -> Kind:
        """The kind that a column would be read as. It asks nothing, and reads no value."""
        source = ColumnSource(table, name, Evidence(table))
        return source.declared.kind or infer_kind(source)

    @staticmethod
    def read_as(table: Table, column: Column) -> tuple[Column, Array]:
        """Read one column as a given kind; return it with the notation found, and its values.

        No number is taken for a missing value's code, and no level raises a question.
        """
        source = ColumnSource(table, column.name, Evidence(table))
        column, values = _read(source, replace(column, missing=source.missing), may_ask=False)
        stop_if_open(source.questions)
        return column, values

    def apply(self, table: Table) -> pd.DataFrame:
        """Read a later table as the first was read, whatever its column order or spelling."""
        return self.read_later(table)[0]

    def read_later(self, table: Table) -> tuple[pd.DataFrame, list[Finding]]:
        """Like `apply`, with findings on the columns that have changed in unit or emptiness.

        A column that cannot be read as its kind, or is in another unit, is refused.
        """
        absent = [name for name in self.names if table.find(name) is None]
        if absent:
            raise DataError(
                f"The model needs {listing(absent)}, which the table lacks. Add "
                f"{'them' if absent[1:] else 'it'}, with empty cells where a value is unknown."
            )
        evidence = Evidence(table)
        results = parallel_map(
            lambda column: _read_later(table, column, evidence), self.columns, jobs=_jobs(table)
        )
        return _frame(table, results), [each for result in results for each in result.findings]


@dataclass(frozen=True)
class TypedTable:
    """Typed columns, with the findings and the account of each that only a report needs."""

    schema: Schema
    frame: pd.DataFrame
    findings: tuple[Finding, ...]
    accounts: dict[str, Account]

    @classmethod
    def of(
        cls, table: Table, names: Iterable[str], kinds: Mapping[str, Kind] | None = None
    ) -> TypedTable:
        """Type the named columns at once, so that one message lists every open question.

        Parameters
        ----------
        table
            The cells, with the options that say how to read them.
        names
            The columns to type: the target, the inputs and all others that will be needed.
        kinds
            The kinds that some columns must have, such as "number" for an exposure. None of
            their numbers is taken for a missing value's code, unless the options name it.
        """
        check_named_columns(table)
        evidence = Evidence(table)
        required = kinds or {}
        results = parallel_map(
            lambda name: _learn(ColumnSource(table, name, evidence), required.get(name)),
            list(dict.fromkeys(names)),
            jobs=_jobs(table),
        )
        return cls(
            schema=Schema(tuple(result.column for result in results)),
            frame=_frame(table, results),
            findings=tuple(each for result in results for each in result.findings),
            accounts={result.column.name: result.account for result in results},
        )


class _Result(NamedTuple):
    """What outlives a `ColumnSource`, whose parsed texts would take much memory."""

    column: Column
    values: Any
    questions: list[str]
    findings: list[Finding]
    account: Account

    @classmethod
    def of(cls, source: ColumnSource, column: Column, values: Any) -> _Result:
        return cls(
            column=column,
            values=values,
            questions=source.questions,
            findings=source.findings,
            account=account_of(source, column, int(pd.isna(values).sum())),
        )


def _jobs(table: Table) -> int:
    return 2 if len(table) > _ROWS_FOR_THREADS else 1


def _read(source: ColumnSource, column: Column, *, may_ask: bool = True) -> tuple[Column, Any]:
    if column.is_numeric:
        return _NUMERIC_READERS[column.kind](source, column)
    return read_levels(source, column, may_ask=may_ask)


def _learn(source: ColumnSource, required: Kind | None) -> _Result:
    kind = required or source.declared.kind or infer_kind(source)
    blank = Column(source.name, kind, missing=source.missing, not_missing=source.not_missing)
    column, values = _read(source, blank)
    if kind == "number" and required is None:
        if source.declared.kind is None and are_named_codes(source.name, values):
            return _as_codes(source)
        column, values = without_sentinels(source, column, values)
    return _Result.of(source, column, values)


def _as_codes(as_numbers: ColumnSource) -> _Result:
    source = ColumnSource(as_numbers.table, as_numbers.name, as_numbers.evidence)
    result = _learn(source, "category")
    message = (
        f"{source.name!r} is named like a code, so its numbers are read as categories; "
        f"{source.type_option('number')} keeps it a number."
    )
    finding = Finding("codes_as_levels", message, "low", (source.name,))
    return result._replace(findings=[*result.findings, finding])


def _read_later(table: Table, column: Column, evidence: Evidence) -> _Result:
    name = str(table.find(column.name))

    def is_missing(part: Table) -> bool:
        return bool(pd.isna(_read(ColumnSource(part, name, evidence, column), column)[1]).all())

    source = ColumnSource(table, name, evidence, column)
    values = _read(source, column)[1]
    missing = pd.isna(values)
    if len(table) and missing.all() and evidence.is_empty(name, is_missing):
        source.note(
            "empty_column",
            "is empty, which is every row. The model must do without that column.",
            missing,
            "high",
        )
    return _Result.of(source, column, values)


def _frame(table: Table, results: list[_Result]) -> pd.DataFrame:
    stop_if_open([question for result in results for question in result.questions])
    columns = {result.column.name: result.values for result in results}
    return pd.DataFrame(columns, table.cells.index)

"""What the options say of each column, and how they would spell its kind."""

from dataclasses import dataclass
from typing import cast

from rowkin.data.files import Table
from rowkin.data.kinds.column import Column, Kind
from rowkin.options.notation import DATE_ORDERS, MARK_NAMES, parse_type, with_details
from rowkin.spelling import option

_NAMES_OF_MARKS = {mark: name for name, mark in MARK_NAMES.items()}


@dataclass(frozen=True)
class Declared:
    """The options that bear on one column. None leaves a thing to the evidence."""

    kind: Kind | None = None
    details: tuple[str, ...] = ()
    decimal: str | None = None
    date_order: str | None = None
    missing: tuple[str, ...] = ()
    not_missing: tuple[str, ...] = ()
    letter_case: str | None = None

    @classmethod
    def of(cls, table: Table, name: str) -> Declared:
        """What is said of the column itself outranks what is said of all."""
        reading = table.reading
        types = [each for each in map(parse_type, reading.type) if table.find(each.column) == name]
        kind = types[-1].kind if types else None
        details = types[-1].details if types else ()
        marks = [MARK_NAMES[each] for each in details if kind == "number"]
        orders = [each for each in details if kind == "date" and each in DATE_ORDERS]
        own_missing, all_missing = _own_and_shared(table, name, reading.missing)
        own_real, all_real = _own_and_shared(table, name, reading.not_missing)
        own_case, all_case = _own_and_shared(table, name, reading.letter_case)
        return cls(
            kind=cast(Kind | None, kind),
            details=details,
            decimal=marks[0] if marks else reading.decimal,
            date_order=orders[0] if orders else reading.date_order,
            missing=(*own_missing, *(each for each in all_missing if each not in own_real)),
            not_missing=(*own_real, *(each for each in all_real if each not in own_missing)),
            letter_case=next(reversed([*all_case, *own_case]), None),
        )

    @property
    def first_year(self) -> int | None:
        years = [each for each in self.details if self.kind == "date" and each.isdecimal()]
        return int(years[0]) if years else None


def _own_and_shared(
    table: Table, name: str, entries: tuple[str, ...]
) -> tuple[list[str], list[str]]:
    """The values of an option for one column, and for all.

    An entry is for one column if it starts with a column's name and "=". So "<=0" is a spelling.
    """
    own = []
    shared = []
    for entry in entries:
        signs = [index for index, character in enumerate(entry) if character == "="]
        end = next((index for index in signs if index and table.find(entry[:index])), None)
        if end is None:
            shared.append(entry.strip())
        elif table.find(entry[:end]) == name:
            own.append(entry[end + 1 :].strip())
    return own, shared


def check_named_columns(table: Table) -> None:
    """Refuse a kind or a letter case that is given for a column which the table lacks."""
    for entry in table.reading.type:
        table.column(parse_type(entry).column, option("type"))
    for entry in table.reading.letter_case:
        if "=" in entry:
            table.column(entry.rpartition("=")[0], option("letter_case"))


def spelled_kind(column: Column) -> str:
    """The kind, as the option `type` takes it, that reads a column in this way again.

    >>> spelled_kind(Column("km", "number", ","))
    'number:comma'
    """
    return with_details("number" if column.kind == "code" else column.kind, _details(column))


def _details(column: Column) -> list[str]:
    if column.kind == "ordered":
        return [] if column.is_abridged else list(column.levels)
    if column.kind == "date":
        order = [column.notation] if column.notation in DATE_ORDERS else []
        return [*order, str(column.first_year)]
    if column.notation is None:
        return []
    return [_NAMES_OF_MARKS.get(column.notation, column.notation)]

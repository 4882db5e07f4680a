"""Read a column as numbers."""

from dataclasses import replace
from decimal import Decimal
from numbers import Real

import numpy as np
import pandas as pd

from rowkin.data.kinds.column import Column
from rowkin.data.kinds.evidence import hinted_mark
from rowkin.data.kinds.number_text import (
    CURRENCY_SIGNS,
    DECIMAL_MARKS,
    Quantities,
    parse_codes,
    unit_key,
)
from rowkin.data.kinds.sentinels import find_sentinels
from rowkin.data.kinds.source import ColumnSource
from rowkin.data.kinds.spellings import category_keys
from rowkin.data.kinds.texts import Texts, as_text, matches
from rowkin.errors import listing
from rowkin.findings import counted
from rowkin.records import Array
from rowkin.spelling import option

# The square of anything larger would overflow.
LARGEST_NUMBER = 1e150


def read_numbers(source: ColumnSource, column: Column) -> tuple[Column, Array]:
    cells = source.cells
    if cells.dtype.kind == "m":
        cells = cells / pd.Timedelta(days=1)
    unit: str | None = None
    if cells.dtype.kind in "iufb":
        values = cells.to_numpy(float, na_value=np.nan)
        notation = None
    elif source.plain_numbers:
        values, notation = source.plain_numbers
        _count_plain_gaps(source, values)
    else:
        values, notation, unit = _parse(source, column)
    unit = unit or _unit_under_header(source, column)
    if unit is None and source.fitted and column.unit == "%":
        _note_lost_percent(source, values)
    values = _without_codes(source, values, parse_codes(source.missing))
    _check_size(source, values)
    declared = source.declared.decimal
    column = replace(
        column, notation=declared or notation, is_declared=declared is not None, unit=unit or ""
    )
    return column, values


def typed_numbers(texts: Texts) -> Array:
    """The number behind each distinct text that stands for a typed one. NaN for the others."""
    numbers = np.full(len(texts.distinct), np.nan)
    is_number = texts.holds((Real, Decimal)) & ~texts.holds(np.timedelta64)
    numbers[is_number] = texts.typed_values(is_number)
    return numbers


def without_sentinels(source: ColumnSource, column: Column, values: Array) -> tuple[Column, Array]:
    """Take as missing the codes that plainly stand apart, and ask about those that may."""
    for code, verdict in find_sentinels(values, parse_codes(source.not_missing)):
        entry = f"{source.name}={as_text(code)}"
        is_code = values == code
        if verdict == "doubtful":
            source.ask(
                f"holds {as_text(code)} in {counted(is_code.sum(), 'row')}, apart from all its "
                f"other values. Say {option('missing', entry)} if that means unknown, or "
                f"{option('not_missing', entry)} if it is real."
            )
            continue
        source.note(
            "sentinel",
            f"holds {as_text(code)}, apart from all its other values, so it is read as empty. If "
            f"it is real, say {option('not_missing', entry)}.",
            is_code,
            "medium",
        )
        column = replace(column, missing=(*column.missing, as_text(code)))
        values = _without_codes(source, values, np.array([code]))
    return column, values


def _unit_under_header(source: ColumnSource, column: Column) -> str | None:
    """The unit that a row of units gives. Unlike 12%, a 12 under "%" is not divided by 100."""
    unit = source.table.units.get(source.name, "").replace("%", "percent")
    if unit and column.unit and unit_key(unit) != unit_key(column.unit):
        source.ask(f"was fitted in the unit {column.unit!r}, but is now in {unit!r}. Convert it.")
    return unit or None


def _count_plain_gaps(source: ColumnSource, values: Array) -> None:
    is_missing = np.isnan(values)
    if is_missing.any():
        counts = source.cells[is_missing].value_counts()
        source.gaps.update({text: int(count) for text, count in counts.items() if text})


def _without_codes(source: ColumnSource, values: Array, codes: Array) -> Array:
    for code in codes:
        # A file in single precision holds -999.9 as the nearest number that it can.
        with np.errstate(over="ignore"):
            is_code = (values == code) | (values == float(np.float32(code)))
        if is_code.any():
            source.gaps[as_text(code)] = source.gaps.get(as_text(code), 0) + int(is_code.sum())
            values = np.where(is_code, np.nan, values)
    return values


def _check_size(source: ColumnSource, values: Array) -> None:
    is_huge = np.abs(values) > LARGEST_NUMBER
    if is_huge.any():
        value = values[is_huge][0]
        source.ask(
            f"holds {value:g} in row {source.cells.index[is_huge][0]}, which is too large to "
            f"model. Empty that cell, or say {option('missing', str(value))}."
        )


def _parse(source: ColumnSource, column: Column) -> tuple[Array, str | None, str | None]:
    """The numbers of a column with text in it, their decimal mark, and their unit."""
    texts = source.values
    source.record_gaps(source.is_missing(among_values=True), among_values=True)
    quantities = Quantities.of(texts.written)
    typed = typed_numbers(texts)
    is_marked = matches(quantities.numbers, "[.,]").any()
    mark, numbers = _with_decimal_mark(source, column, quantities)
    numbers = np.where(texts.is_typed, typed, numbers)
    # The user's word, or the model's, makes any suffix a unit.
    if source.declared.kind != "number" and not column.unit:
        numbers[quantities.has_odd_suffix] = np.nan
    if np.isnan(numbers).any():
        answers = category_keys(texts.distinct, yes_no=True)
        if answers.isin(["yes", "no"]).all():
            numbers = (answers == "yes").to_numpy(float)
    is_number = ~np.isnan(numbers)
    source.ask_about_strays(texts, ~is_number, "number")
    _note_limits(source, is_number & (quantities.limits != "").to_numpy())
    units = quantities.units.where(is_number, "")
    if source.fitted:
        _check_later_units(source, column, units)
    else:
        _check_one_unit(source, units, numbers)
    return texts.spread(numbers), mark if is_marked else None, _commonest_unit(texts, units)


def _with_decimal_mark(
    source: ColumnSource, column: Column, quantities: Quantities
) -> tuple[str, Array]:
    declared = source.declared.decimal
    if declared or not matches(quantities.numbers, "[.,]").any():
        return declared or ".", quantities.values(declared or ".")
    readings = {mark: quantities.values(mark) for mark in DECIMAL_MARKS}
    failures = {mark: np.isnan(numbers).sum() for mark, numbers in readings.items()}
    best = min(DECIMAL_MARKS, key=failures.__getitem__)
    differs = np.abs(readings["."] - readings[","]) > 0
    if failures["."] != failures[","] or not differs.any():
        return best, readings[best]
    mark = _open_decimal_mark(source, column, quantities.numbers)
    if mark is None:
        text, row = source.first(source.values, differs)
        sign = "comma" if "," in text else "point"
        source.ask(
            f"holds {text!r} in row {row}: the {sign} may mark decimals or thousands. Give the "
            f"decimal mark, as {option('decimal', ',')} or {option('decimal', '.')}"
        )
    return mark or best, readings[mark or best]


def _open_decimal_mark(source: ColumnSource, column: Column, numbers: pd.Series) -> str | None:
    """The mark of a column such as 1.025 and 12.500, from the strongest evidence that there is."""
    remembered = column.notation
    proved = source.evidence.own_notation(source.name, "number")
    if proved or (remembered and column.is_declared):
        return proved or remembered
    if witnessed := source.evidence.decimal_mark():
        return witnessed
    separator = source.table.separator
    is_dotted = matches(numbers, r"\.").any()
    if remembered:
        # The separator hints that this file comes from a program with the other convention.
        other_separator = "," if remembered == "," else ";"
        would_be_thousands = is_dotted == (remembered == ",")
        is_contradicted = would_be_thousands and separator == other_separator
        return None if is_contradicted else remembered
    hinted = hinted_mark(numbers)
    # Semicolons part the cells where the comma is taken by decimals.
    if separator == ";":
        return "," if hinted == "," or (hinted is None and not is_dotted) else None
    return "." if hinted == "." or (hinted is None and is_dotted) else None


def _note_limits(source: ColumnSource, is_limit: Array) -> None:
    if is_limit.any():
        source.note(
            "detection_limit",
            "holds a limit in place of a value. One such as <2 is read as half its limit, and one "
            "such as >90 as the limit itself.",
            source.values.rows_of(is_limit),
        )


def _commonest_unit(texts: Texts, units: pd.Series) -> str | None:
    has_unit = (units != "").to_numpy()
    if not has_unit.any():
        return None
    rows = pd.Series(texts.counts()[has_unit]).groupby(units[has_unit].to_numpy()).sum()
    return str(rows.idxmax())


def _check_one_unit(source: ColumnSource, units: pd.Series, numbers: Array) -> None:
    spellings = {unit_key(unit): unit for unit in sorted(units.unique()) if unit}
    as_levels = source.type_option("category")
    if len(spellings) > 1:
        source.ask(
            f"holds numbers in the units {listing(spellings.values(), 4)}. Convert them to one "
            f"unit, or say {as_levels}."
        )
        return
    is_bare = (units == "").to_numpy() & (np.abs(numbers) > 0) & ~source.values.is_typed
    if "%" in spellings and is_bare.any() and source.declared.kind != "number":
        text, row = source.first(source.values, is_bare)
        source.ask(
            f"holds percentages, but row {row} holds a bare {text}. Add the sign, or say "
            f"{source.type_option('number')} if 12% and 0.12 are the same."
        )


def _check_later_units(source: ColumnSource, column: Column, units: pd.Series) -> None:
    if column.unit is None:
        return
    same = [unit for unit in units.unique() if unit_key(unit) in ("", unit_key(column.unit))]
    is_other = ~units.isin(same).to_numpy()
    if column.unit and is_other.any():
        text, row = source.first(source.values, is_other)
        source.ask(
            f"was fitted in the unit {column.unit!r}, but row {row} holds {text!r}. Convert it."
        )
        return
    is_new = is_other & ~units.isin(list(CURRENCY_SIGNS)).to_numpy()
    if is_new.any():
        is_percent = (units[is_new] == "%").any()
        reading = "12% is read as 0.12" if is_percent else "The unit is ignored"
        source.note(
            "changed_unit",
            f"has the unit {listing(sorted(units[is_new].unique()), 3)}, which it lacked in "
            f"training. {reading}; check that the scale is the same.",
            source.values.rows_of(is_new),
            "high" if is_percent else "medium",
        )


def _note_lost_percent(source: ColumnSource, values: Array) -> None:
    # A workbook holds 12% as 0.12, which is right as it stands.
    is_large = np.abs(values) > 1
    if is_large.any():
        source.note(
            "changed_unit",
            "lacks the percent sign that it had in training, so 12 is read as 1200%. Add the sign "
            "or divide by 100.",
            is_large,
            "high",
        )

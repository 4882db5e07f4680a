"""Read a column as dates, or as times."""

import datetime
import re
from dataclasses import replace

import numpy as np
import pandas as pd

from rowkin.data.kinds.column import POSIX_FIRST_YEAR, Column
from rowkin.data.kinds.date_text import DateParts, days_of_serials, from_days, parse_dates, to_days
from rowkin.data.kinds.number_text import parse_numbers
from rowkin.data.kinds.numbers import typed_numbers
from rowkin.data.kinds.source import ColumnSource
from rowkin.data.kinds.texts import Texts, matches
from rowkin.data.kinds.time_text import TIME_TYPES, days_of_time, parse_times, time_notation
from rowkin.options.notation import DATE_ORDERS
from rowkin.records import Array
from rowkin.spelling import option

# Two-digit years that end by this one end in this century. It is fixed, and not today's year, so
# that the same file is always read alike.
_LAST_LIKELY_YEAR = 2030
_BIRTH = re.compile(r"(?i)birth|born|\bdob\b|geburt|naiss|nacim")
# A last field that takes so many values, up to 28 or more, looks like the day of a month.
_FEWEST_DAYS = 10
_SHORTEST_MONTH = 28
# Real dates fall on one of a month's first 12 days so many times running once in a hundred.
_FEWEST_SWAPPED = 5
_START_OF_9999 = (datetime.date(9999, 1, 1) - datetime.date(1970, 1, 1)).days


def read_dates(source: ColumnSource, column: Column) -> tuple[Column, Array]:
    cells = source.cells
    if cells.dtype.kind == "M" or isinstance(cells.dtype, pd.PeriodDtype):
        if not source.fitted:
            column = replace(column, zone=_zone_of(cells), notation=_notation_of(cells))
        if source.fitted and not column.zone and _zone_of(cells) == "UTC":
            _note_other_clock(source, column, cells.notna().to_numpy())
        days = to_days(cells, column.zone)
    else:
        column, days = _parse(source, column)
    if source.missing:
        order = column.notation if column.notation in DATE_ORDERS else "dmy"
        codes = parse_dates(pd.Series(source.missing, dtype="str"), order)
        for spelling, code in zip(source.missing, codes, strict=True):
            is_code = np.floor(days) == code
            if is_code.any():
                source.gaps[spelling] = source.gaps.get(spelling, 0) + int(is_code.sum())
                days = np.where(is_code, np.nan, days)
    if not source.fitted:
        _note_open_ends(source, days)
    if not (source.fitted or source.has_short_years):
        column = replace(column, first_year=source.declared.first_year or _first_year_for(days))
    return column, days


def read_times(source: ColumnSource, column: Column) -> tuple[Column, Array]:
    if source.cells.dtype.kind == "m":
        return column, (source.cells / pd.Timedelta(days=1)).to_numpy(float, na_value=np.nan)
    texts = source.values
    source.record_gaps(source.is_missing(among_values=True), among_values=True)
    declared = source.declared.details if source.declared.kind == "time" else ()
    notation = declared[0] if declared else column.notation
    if notation is None and matches(texts.written, r"^\d+:\d\d$").any():
        shown = time_notation(texts.written) or source.evidence.own_notation(source.name, "time")
        notation = shown or "hm"
    days = parse_times(texts.written, notation or "hm")
    is_typed = texts.holds(TIME_TYPES)
    days[is_typed] = [days_of_time(each) for each in texts.typed_values(is_typed)]
    source.ask_about_strays(texts, np.isnan(days), "time")
    return replace(column, notation=notation), texts.spread(days)


def _zone_of(cells: pd.Series) -> str | None:
    """The name of the column's time zone, if it has one that can be looked up again."""
    zone = getattr(cells.dtype, "tz", None)
    if zone is not None and str(zone) == "UTC":
        return "UTC"
    return getattr(zone, "key", None) or getattr(zone, "zone", None)


def _notation_of(cells: pd.Series) -> str | None:
    is_period = isinstance(cells.dtype, pd.PeriodDtype)
    return "month" if is_period and re.match(r"period\[[MQY]", str(cells.dtype)) else None


def _parse(source: ColumnSource, column: Column) -> tuple[Column, Array]:
    texts = source.values
    source.record_gaps(source.is_missing(among_values=True), among_values=True)
    parts = DateParts.of(texts.written)
    source.has_short_years = bool(parts.is_short.any())
    order = _order(source, column, parts)
    first_year = source.declared.first_year or column.first_year
    if not source.fitted:
        if source.has_short_years and not source.declared.first_year:
            first_year = _century(source, parts, order or "dmy")
        is_monthly = parts.is_month.any() and parts.is_month.all()
        column = replace(
            column,
            notation="month" if is_monthly else order,
            is_declared=source.declared.date_order is not None,
            zone="UTC" if len(parts.offset) and (parts.offset == 0).all() else None,
            first_year=first_year,
        )
    days = parts.days(order or "dmy", first_year, column.zone)
    is_typed = texts.holds((datetime.date, np.datetime64))
    days[is_typed] = _typed_days(texts.typed_values(is_typed), column.zone)
    _note_if_swapped(source, parts, is_typed)
    if source.fitted:
        _check_later_clock(source, column, parts)
    days = _with_serials(source, texts, days)
    source.ask_about_strays(texts, np.isnan(days), "date")
    return column, texts.spread(days)


def _note_open_ends(source: ColumnSource, days: Array) -> None:
    is_open_end = days >= _START_OF_9999
    if is_open_end.any():
        code = np.datetime64(int(days[is_open_end].max()), "D")
        source.note(
            "far_date",
            "holds a date in the year 9999, which is read as it stands. If it means that there is "
            f"none, say {option('missing', f'{source.name}={code}')}.",
            is_open_end,
            "medium",
        )


def _note_if_swapped(source: ColumnSource, parts: DateParts, is_typed: Array) -> None:
    """A spreadsheet set to the other order takes 03/04/2020 amiss, and leaves 13/04/2020 text."""
    if is_typed.sum() < _FEWEST_SWAPPED or not parts.is_open.any():
        return
    typed_days = {pd.Timestamp(each).day for each in source.values.typed_values(is_typed)}
    are_texts_one_way = (np.maximum(parts.day, parts.month)[parts.is_open] > 12).all()
    if len(typed_days) > 1 and max(typed_days) <= 12 and are_texts_one_way:
        source.note(
            "swapped_dates",
            "holds a date cell with a day up to 12, while all its later days are text. A "
            "spreadsheet has probably swapped day and month in those cells. Use the file that "
            "it was made from.",
            source.values.rows_of(is_typed),
            "high",
        )


def _check_later_clock(source: ColumnSource, column: Column, parts: DateParts) -> None:
    texts = source.values
    if column.zone:
        # A name such as CST or IST stands for several zones, so none is converted.
        is_other = matches(texts.written, r"\d ?(?:[AaPp][Mm] )?[A-Z]{2,3}T$") & np.isnan(
            parts.offset
        )
    else:
        is_other = np.full(len(parts.offset), (parts.offset == 0).all())
    if is_other.any():
        _note_other_clock(source, column, texts.rows_of(is_other))


def _note_other_clock(source: ColumnSource, column: Column, rows: Array) -> None:
    if column.zone:
        change = f"names a zone without its offset, where training was in {column.zone}"
    else:
        change = "is in UTC, where training was on a local or unnamed clock"
    source.note(
        "changed_zone",
        f"{change}. The hour is read as written; check that the clock is the same.",
        rows,
        "medium",
    )


def _typed_days(moments: list[datetime.date], zone: str | None) -> Array:
    """Each cell may have a zone of its own."""
    local = []
    for moment in map(pd.Timestamp, moments):
        converted = moment.tz_convert(zone) if zone and moment.tz else moment
        local.append(converted.tz_localize(None))
    return to_days(pd.Series(local, dtype="M8[us]"))


def _with_serials(source: ColumnSource, texts: Texts, days: Array) -> Array:
    if not np.isnan(days).any():
        return days
    numbers = np.fmax(parse_numbers(texts.written, "."), parse_numbers(texts.written, ","))
    serial_days = days_of_serials(np.fmax(numbers, typed_numbers(texts)))
    is_serial = np.isnan(days) & ~np.isnan(serial_days)
    if is_serial.any():
        source.note(
            "date_serial",
            "holds a number in place of a date. 43915 is read as a spreadsheet does, as "
            "2020-03-25, and so is 20200325.",
            texts.rows_of(is_serial),
        )
    return np.where(is_serial, serial_days, days)


def _order(source: ColumnSource, column: Column, parts: DateParts) -> str | None:
    """The order of the fields of dates such as 03/04/05, or None if there are none."""
    if source.declared.date_order or not parts.is_open.any():
        return source.declared.date_order
    may_start_with_year = parts.is_short[parts.is_open].all()
    orders = DATE_ORDERS if may_start_with_year else ("dmy", "mdy")
    readings = {order: parts.days(order) for order in orders}
    failures = {order: np.isnan(days).sum() for order, days in readings.items()}
    fitting = [order for order in orders if failures[order] == min(failures.values())]
    if "ymd" in fitting and (len(fitting) == 1 or column.notation == "ymd"):
        return "ymd"
    if "ymd" in fitting and not source.fitted and _ends_like_days(parts):
        text, row = source.first(source.values, parts.is_open)
        source.ask(
            f"holds {text!r} in row {row}: the year may come first or last. Say "
            f"{source.type_option('date:ymd')} or {source.type_option(f'date:{fitting[0]}')}."
        )
        return "ymd"
    differs = np.abs(readings["dmy"] - readings["mdy"]) > 0
    if not {"dmy", "mdy"} <= set(fitting):
        return fitting[0]
    order = _open_order(source, column)
    if order is None and differs.any():
        text, row = source.first(source.values, differs)
        source.ask(
            f"holds {text!r} in row {row}: the day or the month may come first. Say "
            f"{option('date_order', 'dmy')} or {option('date_order', 'mdy')}."
        )
    return order


def _open_order(source: ColumnSource, column: Column) -> str | None:
    remembered = column.notation if column.notation in ("dmy", "mdy") else None
    proved = source.evidence.own_notation(source.name, "date")
    if proved or (remembered and column.is_declared):
        return proved or remembered
    return source.evidence.date_order() or remembered


def _ends_like_days(parts: DateParts) -> bool:
    last = np.unique(parts.year[parts.is_open])
    return len(last) >= _FEWEST_DAYS and last[-1] > _SHORTEST_MONTH


def _century(source: ColumnSource, parts: DateParts, order: str) -> int:
    """The first of the hundred years in which a column's two-digit years lie.

    On a dial of a hundred years, they run from one side of their widest gap to the other.
    """
    years = np.unique(parts.ordered(order)[0][parts.is_short]).astype(int) % 100
    gaps = np.diff(years, append=years[0] + 100)
    widest = int(np.argmax(gaps))
    span = 100 - int(gaps[widest])
    last = 2000 + int(years[widest])
    is_birth = _BIRTH.search(source.name.replace("_", " ")) is not None
    is_past = last >= POSIX_FIRST_YEAR + 100 or (is_birth and last > _LAST_LIKELY_YEAR)
    if is_past:
        last -= 100
    # With several gaps as wide, the run could start after any of them.
    is_start_open = span > 90 and (gaps == gaps[widest]).sum() > 1
    if last > _LAST_LIKELY_YEAR or last - span < 1900 or is_start_open:
        text, row = source.first(source.values, parts.is_short)
        source.ask(
            f"holds {text!r} in row {row}, and its two-digit years may belong to either century. "
            f"Give the first year that they can mean, as in {source.type_option('date:1925')}."
        )
    first_year = _decade_before(last - span)
    return first_year if last < first_year + 100 else last - span - int(gaps[widest]) // 2


def _first_year_for(days: Array) -> int:
    """Where the two-digit years of a later file start, given the full dates of this one."""
    if np.isnan(days).all():
        return POSIX_FIRST_YEAR
    earliest = from_days(np.array([np.nanmin(days)])).astype("M8[Y]").astype(int)[0] + 1970
    return max(_decade_before(int(earliest)), _LAST_LIKELY_YEAR - 100)


def _decade_before(year: int) -> int:
    """A round year that leaves room for somewhat earlier dates, and tells no row's own."""
    return min(year // 10 * 10 - 10, POSIX_FIRST_YEAR)

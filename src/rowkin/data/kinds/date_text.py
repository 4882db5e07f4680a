"""Dates as people write them, and the days since 1970 that they are held as."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from rowkin.data.kinds.column import POSIX_FIRST_YEAR
from rowkin.data.kinds.texts import extract, matches, to_floats
from rowkin.data.kinds.time_text import MICROSECONDS_A_DAY, on_24_hour_clock
from rowkin.records import Array

# English, German, French, Spanish, Italian, Portuguese and Dutch.
_MONTH_NAMES = (
    "january januar jänner janvier enero gennaio janeiro januari",
    "february februar février febrero febbraio fevereiro februari",
    "march märz mrz mars marzo março maart mrt",
    "april avril abril aprile",
    "may mai mayo maggio maio mei",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august août agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember décembre diciembre dicembre dezembro",
)
_MONTHS = {
    spelling: str(number)
    for number, names in enumerate(_MONTH_NAMES, 1)
    for name in names.split()
    for spelling in (name, name[:3], name[:4])
    # It starts both juin and juillet.
    if spelling != "jui"
}
_NAME = rf"(?P<month>{'|'.join(sorted(_MONTHS, key=len, reverse=True))})\.?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
# A bare 1234-05 is more often a code than a month.
_MODERN_YEAR = r"(?P<year>(?:1[6-9]|2[01])\d\d)"
# The one form in which the day and the month can change places.
_OPEN_FORM = rf"(?P<day>\d\d?)[-/](?P<month>\d\d?)[-/]{_YEAR}"
_FORMS = (
    r"(?P<year>\d{4})(?:[-/年]|\. ?)(?P<month>\d\d?)(?:[-/月]|\. ?)(?P<day>\d\d?)[日.]?",
    _OPEN_FORM,
    rf"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?{_YEAR}\.?",
    rf"{_WEEKDAY}{_DAY}[-./ ]*{_NAME}[-,/ ]*{_YEAR}",
    rf"{_WEEKDAY}{_NAME}[-/ ]{_DAY}[-,/ ]+{_YEAR}",
    rf"(?P<year>\d{{4}})[-/ ]{_NAME}[-/ ]{_DAY}",
    rf"{_MODERN_YEAR}(?:[-/](?P<month>\d\d)|m(?P<short_month>\d\d?))",
    rf"(?P<month>\d\d?)/{_MODERN_YEAR}",
    rf"(?P<month>\d\d)[-.]{_MODERN_YEAR}",
    rf"{_NAME}[-,/ ]*{_MODERN_YEAR}",
    # Mar-20 is how a spreadsheet shows a month. It would show a day as 20-Mar.
    rf"{_NAME}-(?P<year>\d\d)",
    rf"{_MODERN_YEAR}[-/ ]?{_NAME}",
    rf"{_MODERN_YEAR}[-/ ]?q(?P<quarter>[1-4])",
    rf"q(?P<quarter>[1-4])[-/ ]?{_MODERN_YEAR}",
)
_DATE_AND_CLOCK = (
    r"(?i)^(?P<date>.*?)(?:(?:[ T,:]+|,? at )(?P<hour>\d\d?)[:h](?P<minute>[0-5]\d)"
    r"(?::(?P<second>\d\d(?:[.,]\d+)?))?[ \x{202f}]?(?P<half>[ap]\.?m\.?)? ?(?P<utc>Z|UTC|GMT)?"
    r"(?:(?P<sign>[+-])(?P<offset_hours>\d\d?):?(?P<offset_minutes>\d\d)?|[A-Z]{2,3}T)?)?$"
)
DOTTED_MONTH = r"^(?:0[1-9]|1[0-2])\.(?:19|20)\d\d$"
_ISO = r"^\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?)?$"

_SERIAL_OF_1970 = 25_569
# From 1908 to 2119. Smaller numbers are more likely years than a spreadsheet's count of days.
_SERIALS = (3_000, 80_000)
_EIGHT_DIGITS = (16_000_101, 99_991_231)


@dataclass(frozen=True)
class DateParts:
    """Texts taken apart as dates. The numbers are NaN for a text that is no date.

    Where `is_open`, `day` and `month` are the first and second fields as written, whatever they
    mean. `clock` is the time of day and `offset` the lead over UTC, if given, both in microseconds.
    """

    year: Array
    month: Array
    day: Array
    is_open: Array
    is_short: Array
    is_month: Array
    clock: Array
    offset: Array

    @classmethod
    def of(cls, texts: pd.Series) -> DateParts:
        dates, clock, offset = _split_off_clock(texts)
        # Many timestamps share a date.
        codes, distinct = pd.factorize(dates)
        fields = _calendar_fields(pd.Series(distinct, dtype="str").str.lower())
        spread = {name: values[codes] for name, values in fields.items()}
        return cls(**spread, clock=clock, offset=offset)

    def ordered(self, order: str) -> tuple[Array, Array, Array]:
        """The year, the month and the day, with open dates read as "dmy", "mdy" or "ymd"."""
        year, month, day = self.year, self.month, self.day
        if order == "mdy":
            return year, np.where(self.is_open, day, month), np.where(self.is_open, month, day)
        if order == "ymd":
            return np.where(self.is_open, day, year), month, np.where(self.is_open, year, day)
        return year, month, day

    def days(
        self, order: str, first_year: int = POSIX_FIRST_YEAR, zone: str | None = None
    ) -> Array:
        """Days since 1970 on the clock of `zone`, or on each text's own. NaN if no date."""
        year, month, day = self.ordered(order)
        year = np.where(self.is_short, first_year + (year - first_year) % 100, year)
        microseconds = _calendar_days(year, month, day) * MICROSECONDS_A_DAY + self.clock
        is_zoned = ~np.isnan(microseconds + self.offset)
        days = microseconds / MICROSECONDS_A_DAY
        if zone and is_zoned.any():
            instants = (microseconds - self.offset)[is_zoned].astype(np.int64).astype("M8[us]")
            days[is_zoned] = to_days(pd.Series(instants).dt.tz_localize("UTC"), zone)
        return days


def _split_off_clock(texts: pd.Series) -> tuple[pd.Series, Array, Array]:
    """Each text's date, its time of day, and its offset from UTC."""
    if matches(texts, _ISO).all():
        # A cast is many times faster than the pattern below.
        with suppress(pa.ArrowInvalid):
            moments = np.asarray(pa.array(texts).cast(pa.timestamp("us")))
            clock = (moments - moments.astype("M8[D]")).astype(float)
            return texts.str.slice(0, len("2000-01-01")), clock, np.full(len(texts), np.nan)
    parts = extract(texts, _DATE_AND_CLOCK)
    hours = on_24_hour_clock(to_floats(parts["hour"], empty=0), parts["half"])
    minutes = 60 * np.where(hours <= 24, hours, np.nan) + to_floats(parts["minute"], empty=0)
    seconds = 60 * minutes + to_floats(parts["second"].str.replace(",", "."), empty=0)
    lead = 60 * to_floats(parts["offset_hours"]) + to_floats(parts["offset_minutes"], empty=0)
    lead = np.where(parts["sign"] == "-", -lead, lead)
    lead = np.where((parts["utc"] != "") & np.isnan(lead), 0, lead)
    return parts["date"], np.round(seconds * 1e6), lead * 60e6


def _calendar_fields(dates: pd.Series) -> dict[str, Array]:
    fields = {name: np.full(len(dates), np.nan) for name in ("year", "month", "day")}
    fields |= {name: np.zeros(len(dates), bool) for name in ("is_open", "is_short", "is_month")}
    pending = matches(dates, r"\d\d")
    for form in _FORMS:
        if not pending.any():
            break
        found = pending & matches(dates, f"^{form}$")
        if not found.any():
            continue
        parts = extract(dates[found], f"^{form}$")
        fields["year"][found] = to_floats(parts["year"])
        fields["month"][found] = _months(parts)
        fields["day"][found] = to_floats(parts["day"]) if "day" in parts else 1
        fields["is_open"][found] = form == _OPEN_FORM
        fields["is_short"][found] = parts["year"].str.len() == 2
        fields["is_month"][found] = "day" not in parts
        pending = pending & ~found
    return fields


def _months(parts: pd.DataFrame) -> Array:
    if "quarter" in parts:
        return 3 * to_floats(parts["quarter"]) - 2
    months = parts["month"] + parts.get("short_month", "")
    return np.array([_MONTHS.get(month, month) for month in months], float)


def _calendar_days(year: Array, month: Array, day: Array) -> Array:
    """Days since 1970, or NaN where the calendar has no such day."""
    is_possible = (month >= 1) & (month <= 12) & (day >= 1) & (year >= 1)
    months = np.where(is_possible, (year - 1970) * 12 + month - 1, 0).astype(np.int64)
    first = months.astype("M8[M]").astype("M8[D]").astype(np.int64)
    following = (months + 1).astype("M8[M]").astype("M8[D]").astype(np.int64)
    days = first + day - 1
    return np.where(is_possible & (days < following), days, np.nan)


def parse_dates(texts: pd.Series, order: str) -> Array:
    """Days since 1970, reading 03/04/2020 in the given order, "dmy" or "mdy". NaN if no date.

    >>> parse_dates(pd.Series(["03/01/1970", "2JAN1970", "1970-02", "soon"]), "dmy").tolist()
    [2.0, 1.0, 31.0, nan]
    """
    return DateParts.of(texts).days(order)


def look_like_dates(texts: pd.Series) -> Array:
    return ~np.isnan(DateParts.of(texts).year)


def are_dotted_months(texts: pd.Series) -> bool:
    """Whether all texts are like 03.2020. Some must start with a zero, as no number would."""
    return bool(matches(texts, DOTTED_MONTH).all() and matches(texts, "^0").any())


def days_of_serials(numbers: Array) -> Array:
    """Dates that were written as numbers: a spreadsheet's serials, or 20200325. NaN if neither."""
    is_serial = (numbers >= _SERIALS[0]) & (numbers <= _SERIALS[1])
    has_eight_digits = (numbers >= _EIGHT_DIGITS[0]) & (numbers <= _EIGHT_DIGITS[1])
    digits = np.where(has_eight_digits, numbers, np.nan)
    spelled_out = _calendar_days(digits // 10_000, digits // 100 % 100, digits % 100)
    return np.where(is_serial, numbers - _SERIAL_OF_1970, spelled_out)


def to_days(moments: pd.Series, zone: str | None = None) -> Array:
    """Days since 1970 on the clock of `zone`, or on the moments' own."""
    if isinstance(moments.dtype, pd.PeriodDtype):
        moments = moments.dt.to_timestamp()
    if moments.dt.tz is not None:
        local = moments.dt.tz_convert(zone) if zone else moments
        moments = local.dt.tz_localize(None)
    microseconds = moments.to_numpy("M8[us]", na_value=np.datetime64("NaT", "us")).astype(np.int64)
    return np.where(moments.isna(), np.nan, microseconds / MICROSECONDS_A_DAY)


def from_days(days: Array) -> Array:
    return pd.to_datetime(np.round(days * 86_400), unit="s").to_numpy()

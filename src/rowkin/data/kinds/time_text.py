"""Times of day and durations. Like dates, they are held in days."""

import datetime

import numpy as np
import pandas as pd

from rowkin.data.kinds.texts import extract, matches, to_floats
from rowkin.records import Array

MINUTES_A_DAY = 1_440
SECONDS_A_DAY = 86_400
MICROSECONDS_A_DAY = SECONDS_A_DAY * 1_000_000
TIME_TYPES = (datetime.time, datetime.timedelta, np.timedelta64)

_CLOCK = (
    r"(?i)^(?:(?P<days>-?\d+) days?,? \+?)?(?P<minus>-)?(?P<first>\d{1,4}):(?P<second>[0-5]\d)"
    r"(?::(?P<third>[0-5]\d))?(?:[.,](?P<fraction>\d+))? ?(?P<half>[ap]\.?m\.?)?$"
)
_AMOUNT = r"\d+(?:\.\d+)?"
# "1h 30min", and ISO 8601's "PT1H30M".
_SPELLED_OUT = (
    rf"(?i)^P?(?:(?P<days>{_AMOUNT}) ?d(?:ays?)?,? ?)?T?"
    rf"(?:(?P<hours>{_AMOUNT}) ?h(?:ours?|rs?)?,? ?)?"
    rf"(?:(?P<minutes>{_AMOUNT}) ?m(?:in(?:ute)?s?)?,? ?)?"
    rf"(?:(?P<seconds>{_AMOUNT}) ?s(?:ec(?:ond)?s?)?)?$"
)
_SECONDS_IN = {"days": SECONDS_A_DAY, "hours": 3_600, "minutes": 60, "seconds": 1}


def on_24_hour_clock(hours: Array, halves: pd.Series) -> Array:
    """Hours, from those that may be followed by "am" or "pm"."""
    is_afternoon = matches(halves, "^[pP]")
    return np.where((halves != "") & (hours <= 12), hours % 12 + 12 * is_afternoon, hours)


def parse_times(texts: pd.Series, notation: str = "hm") -> Array:
    """Days, reading 12:30 as hours and minutes ("hm") or minutes and seconds ("ms"). NaN if not.

    >>> (24 * parse_times(pd.Series(["6:00 pm", "36:00:00", "1h 30min", "1:80"]))).tolist()
    [18.0, 36.0, 1.5, nan]
    """
    seconds = _clock_seconds(texts, notation)
    if np.isnan(seconds).any():
        seconds = np.where(np.isnan(seconds), _spelled_out_seconds(texts), seconds)
    return np.round(seconds * 1e6) / MICROSECONDS_A_DAY


def _clock_seconds(texts: pd.Series, notation: str) -> Array:
    parts = extract(texts, _CLOCK)
    first = on_24_hour_clock(to_floats(parts["first"]), parts["half"])
    leading = 60 * first + to_floats(parts["second"])
    is_short = (parts["third"] == "") & (parts["half"] == "")
    ends_in_seconds = is_short & ((parts["fraction"] != "") | (notation == "ms"))
    seconds = np.where(ends_in_seconds, leading, 60 * leading + to_floats(parts["third"], empty=0))
    seconds = seconds + to_floats("0." + parts["fraction"])
    signed = np.where(parts["minus"] == "-", -seconds, seconds)
    return signed + SECONDS_A_DAY * to_floats(parts["days"], empty=0)


def _spelled_out_seconds(texts: pd.Series) -> Array:
    parts = extract(texts, _SPELLED_OUT)
    seconds = sum(size * to_floats(parts[name], empty=0) for name, size in _SECONDS_IN.items())
    return np.where((parts != "").any(axis=1), seconds, np.nan)


def is_surely_time(texts: pd.Series) -> Array:
    """Which of some readable times can be nothing else. Alone, "5m" may be metres."""
    return matches(texts, r"(?i):|^PT\d|\d ?[dhm][a-z]*,? ?T?\d+ ?[hms]")


def time_notation(texts: pd.Series) -> str | None:
    """What a column shows of times such as 12:30: "ms", or None if it shows nothing.

    Beside 1:02:10, or beside 3:45.2, a time of 59:30 is in minutes and seconds.
    """
    has_fraction = matches(texts, r"^\d+:\d\d[.,]\d+$").any()
    has_hours = matches(texts, r"^\d+:\d\d:\d\d").any()
    is_past_midnight = matches(texts, r"^(?:2[5-9]|[3-5]\d):\d\d$").any()
    return "ms" if has_fraction or (has_hours and is_past_midnight) else None


def days_of_time(value: datetime.time | datetime.timedelta | np.timedelta64) -> float:
    if isinstance(value, datetime.time):
        value = datetime.timedelta(
            hours=value.hour,
            minutes=value.minute,
            seconds=value.second,
            microseconds=value.microsecond,
        )
    return pd.Timedelta(value) / pd.Timedelta(days=1)


def spell_time(days: float) -> str:
    """A time of day or a duration as a label.

    >>> spell_time(0.75), spell_time(1 / 86_400), spell_time(10.5)
    ('18:00', '0:00:01', '10.5 days')
    """
    # Beyond this, a count of hours is hard to take in.
    if abs(days) >= 3:
        return f"{days:.6g} days"
    minutes, seconds = divmod(round(abs(days) * SECONDS_A_DAY, 3), 60)
    hours, minutes = divmod(int(minutes), 60)
    sign = "-" if days < 0 else ""
    label = f"{sign}{hours}:{minutes:02}"
    return f"{label}:{seconds:06.3f}".rstrip("0").rstrip(".") if seconds else label

"""Dates and times in SPSS, Stata and SAS: counts, whose meaning only a display format tells.

pyreadstat knows only some spellings of these formats, and drops the whole days of a duration.
"""

import re
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from rowkin.data.kinds.time_text import MICROSECONDS_A_DAY

Conversion = Callable[[pd.Series], pd.Series]

# In microseconds.
_MILLISECOND = 1_000
_SECOND = 1_000_000

_SPSS_ORIGIN = np.datetime64("1582-10-14", "us")
_STATA_AND_SAS_ORIGIN = np.datetime64("1960-01-01", "us")
# Stata gives every year so many weeks, and lets the last one run longer.
_WEEKS_A_YEAR = 52
# About 12,000 years. A larger count is no date, whatever its format says.
_MOST_MICROSECONDS = 4e17


def _durations(counts: pd.Series, step: int) -> pd.Series:
    microseconds = np.round(counts.to_numpy(float, na_value=np.nan) * step)
    if (np.abs(microseconds) > _MOST_MICROSECONDS).any():
        raise OverflowError
    return pd.Series(microseconds.astype("m8[us]"))


def _times_of_day(counts: pd.Series, step: int) -> pd.Series:
    return _durations(counts % (MICROSECONDS_A_DAY // step), step)


def _moments(counts: pd.Series, step: int, origin: np.datetime64) -> pd.Series:
    return _durations(counts, step) + origin


def _periods(counts: pd.Series, frequency: str) -> pd.Series:
    start = pd.Period("1960-01", frequency)
    periods = [None if pd.isna(count) else start + int(count) for count in counts]
    return pd.Series(periods, dtype=pd.PeriodDtype(frequency))


def _stata_weeks(counts: pd.Series) -> pd.Series:
    years = _periods(counts // _WEEKS_A_YEAR, "Y").dt.to_timestamp()
    return years + _durations(counts % _WEEKS_A_YEAR, 7 * MICROSECONDS_A_DAY)


_since_1960 = partial(_moments, origin=_STATA_AND_SAS_ORIGIN)
_SAS_DATES = (
    r"DATE|(?:DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|MONYY|YYMON|(?:WEEK|WORD)DAT[EX]"
    r"|JULIAN|NLDATE|EURDFDE|(?:B|E|IS)8601DA"
)
_SAS_MOMENTS = r"DATETIME|DATEAMPM|MDYAMPM|DTDATE|DTMONYY|NLDATM|(?:B|E|IS)8601D[TNZ]"
_WIDTH = r"[\d.]*"
# For each program, patterns of whole formats. The first that matches holds.
_CONVERSIONS: dict[str, dict[str, Conversion]] = {
    "SPSS": {
        rf"(?:[AEJS]?DATE|DATETIME|YMDHMS|MOYR|QYR|WKYR){_WIDTH}": partial(
            _moments, step=_SECOND, origin=_SPSS_ORIGIN
        ),
        rf"[DM]?TIME{_WIDTH}": partial(_durations, step=_SECOND),
    },
    "Stata": {
        r"%-?t?d.*": partial(_since_1960, step=MICROSECONDS_A_DAY),
        r"%-?t[cC][Hh]{2}[HhMmSsAap:._]*": partial(_times_of_day, step=_MILLISECOND),
        r"%-?t[cC].*": partial(_since_1960, step=_MILLISECOND),
        r"%-?tw.*": _stata_weeks,
        r"%-?tm.*": partial(_periods, frequency="M"),
        r"%-?tq.*": partial(_periods, frequency="Q"),
    },
    "SAS": {
        rf"(?:{_SAS_DATES}){_WIDTH}": partial(_since_1960, step=MICROSECONDS_A_DAY),
        rf"(?:{_SAS_MOMENTS}){_WIDTH}": partial(_since_1960, step=_SECOND),
        rf"(?:TOD|TIMEAMPM){_WIDTH}": partial(_times_of_day, step=_SECOND),
        rf"(?:TIME|HHMM|MMSS|(?:B|E|IS)8601TM){_WIDTH}": partial(_durations, step=_SECOND),
    },
}


def as_displayed(column: pd.Series, program: str, display_format: str) -> pd.Series:
    """Numbers as the dates or times that their format shows. Other columns stay as they are.

    Raises `OverflowError` for a count that is beyond any calendar.
    """
    if column.dtype.kind not in "if":
        return column
    # Only Stata's formats tell capitals from small letters.
    spelled = display_format if program == "Stata" else display_format.upper()
    for pattern, convert in _CONVERSIONS[program].items():
        if re.fullmatch(pattern, spelled):
            return convert(column)
    return column

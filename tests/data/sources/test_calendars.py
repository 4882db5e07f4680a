from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from rowkin import DataError

WRITERS = {"sav": pyreadstat.write_sav, "dta": pyreadstat.write_dta, "xpt": pyreadstat.write_xport}
DAY = datetime(2020, 1, 1)
SPSS_SECONDS = (DAY - datetime(1582, 10, 14)).total_seconds()
DAYS_SINCE_1960 = (DAY - datetime(1960, 1, 1)).days


@pytest.fixture
def read_count(read, tmp_path):
    def write_and_read(suffix, display_format, count):
        path = tmp_path / f"a.{suffix}"
        frame = pd.DataFrame({"a": [count, np.nan], "b": [1, 2]})
        WRITERS[suffix](frame, path, variable_format={"a": display_format})
        return read(path).cells["a"]

    return write_and_read


@pytest.mark.parametrize(
    ("suffix", "display_format", "count", "expected"),
    [
        ("sav", "TIME8", 36 * 3_600, timedelta(hours=36)),
        ("sav", "DTIME11", 2 * 86_400 + 60, timedelta(days=2, minutes=1)),
        ("sav", "MOYR8", SPSS_SECONDS, DAY),
        ("sav", "DATETIME17", SPSS_SECONDS + 60, datetime(2020, 1, 1, 0, 1)),
        ("sav", "F8.2", 1.5, 1.5),
        ("dta", "%tdDD/NN/CCYY", DAYS_SINCE_1960, DAY),
        ("dta", "%tcCCYY-NN-DD_HH:MM", DAYS_SINCE_1960 * 86_400_000, DAY),
        ("dta", "%tcHH:MM", 86_400_000 + 60_000, timedelta(minutes=1)),
        ("dta", "%tw", 60 * 52 + 1, datetime(2020, 1, 8)),
        ("xpt", "MONYY7.", DAYS_SINCE_1960, DAY),
        ("xpt", "DATETIME20.", DAYS_SINCE_1960 * 86_400, DAY),
        ("xpt", "TIME8.", 36 * 3_600, timedelta(hours=36)),
    ],
)
def test_a_count_is_what_its_format_shows(suffix, display_format, count, expected, read_count):
    cells = read_count(suffix, display_format, count)
    assert cells[1] == expected
    assert pd.isna(cells[2])


def test_a_count_beyond_any_calendar_is_refused(read_count):
    with pytest.raises(DataError, match="'a' has the format %td"):
        read_count("dta", "%td", 1e15)

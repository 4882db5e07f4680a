import datetime

import numpy as np
import pandas as pd
import pytest

from rowkin import DataError

HOUR = 1 / 24


def days(*moments):
    start = datetime.datetime(1970, 1, 1)
    day = datetime.timedelta(days=1)
    return [(datetime.datetime.fromisoformat(each) - start) / day for each in moments]


def spread(first, last):
    return pd.date_range(first, last, periods=400).normalize()


@pytest.mark.parametrize(
    ("cell", "moment"),
    [
        ("2020-03", "2020-03-01"),
        ("03/2020", "2020-03-01"),
        ("March 2020", "2020-03-01"),
        ("Mar-20", "2020-03-01"),
        ("2020m3", "2020-03-01"),
        ("2020 Q2", "2020-04-01"),
        (pd.Period("2020-03"), "2020-03-01"),
        ("25MAR2020", "2020-03-25"),
        ("25MAR2020:18:30:00", "2020-03-25 18:30"),
        ("Wed, March 25th, 2020 6:30 pm", "2020-03-25 18:30"),
        ("25.03.20", "2020-03-25"),
        ("6 Jan 70", "1970-01-06"),
        ("Jan 6, 70", "1970-01-06"),
        ("99-03-25", "1999-03-25"),
        ("9999-12-31", "9999-12-31"),
        ("31/12/1599", "1599-12-31"),
        (datetime.date(9999, 12, 31), "9999-12-31"),
        ("2020-03-25T00:00:00+01:00", "2020-03-25"),
        (pd.Timestamp("2020-03-25", tz="Europe/Berlin"), "2020-03-25"),
    ],
)
def test_a_date_is_read_in_any_spelling(cell, moment, typed):
    found = typed([cell, None])
    assert found.schema["a"].kind == "date"
    assert found.frame["a"].iloc[0] == days(moment)[0]


@pytest.mark.parametrize(
    "cells", [["2009-10", "2010-11"], ["1:10", "1:20", "1:40"], ["5m", "10m"] * 3, ["4711-03"]]
)
def test_lookalikes_stay_categories(cells, typed):
    assert typed(cells).schema["a"].kind == "category"


@pytest.mark.parametrize(
    ("name", "first", "last"),
    [("a", "1945", "1999"), ("a", "1938", "2006"), ("a", "2012", "2024"), ("dob", "1925", "1960")],
)
def test_two_digit_years_fall_in_their_own_century(name, first, last, typed):
    dates = spread(first, last)
    found = typed({name: dates.strftime("%d/%m/%y")})
    assert found.frame[name].tolist() == days(*dates.astype(str))


def test_an_open_century_is_a_question_and_its_answer_is_remembered(typed, later):
    cells = spread("1932", "1960").strftime("%d/%m/%y")
    with pytest.raises(DataError, match=r"either century.*a=date:1925"):
        typed(cells)
    assert later(typed(cells, type="a=date:1925"), ["02/01/30"])[0] == days("1930-01-02")


def test_a_year_that_may_come_first_is_a_question(typed):
    dates = spread("2015", "2024")
    with pytest.raises(DataError, match="first or last"):
        typed(dates.strftime("%y-%m-%d"))
    found = typed(dates.strftime("%y-%m-%d"), type="a=date:ymd")
    assert found.frame["a"].tolist() == days(*dates.astype(str))


@pytest.mark.parametrize("cells", [[43_915], ["43915"], [20_200_325], ["2020-03-25"]])
def test_later_serials_are_the_same_dates(cells, typed, later):
    assert later(typed(["2020-01-01"]), cells)[0] == days("2020-03-25")


def test_a_later_year_is_no_serial(typed, later):
    with pytest.raises(DataError, match="holds dates, but row 1 holds '2020'"):
        later(typed(["2020-01-01"]), [2020])


@pytest.mark.parametrize(
    "cell", ["2020-03-24T23:00:00Z", pd.Timestamp("2020-03-24 23:00", tz="UTC"), "2020-03-25"]
)
def test_later_moments_are_read_on_the_fitted_clock(cell, typed, later):
    found = typed([pd.Timestamp("2020-01-01", tz="Europe/Berlin")])
    assert later(found, [cell])[0] == days("2020-03-25")


def test_a_date_can_be_named_as_missing(typed):
    cells = [datetime.date(9999, 12, 31), "2020-01-01"]
    assert typed(cells, missing="9999-12-31").frame["a"].isna().tolist() == [True, False]


@pytest.mark.parametrize(
    ("cells", "hours"),
    [
        (["08:30", "23:15"], [8.5, 23.25]),
        (["12:30 am", "6:00 PM"], [0.5, 18]),
        (["36:00:00", "1 days 02:00:00", "-0:30:00"], [36, 26, -0.5]),
        (["45:00", "1:30:00"], [0.75, 1.5]),
        (["1h 30min", "45m", "PT2H"], [1.5, 0.75, 2]),
        ([datetime.time(8, 30), "9:00"], [8.5, 9]),
        (pd.to_timedelta([90, 30], "min"), [1.5, 0.5]),
    ],
)
def test_times_of_day_and_durations_are_held_in_days(cells, hours, typed):
    found = typed(cells)
    assert found.schema["a"].kind == "time"
    assert found.frame["a"].tolist() == pytest.approx(HOUR * np.array(hours))


def test_minutes_and_seconds_are_remembered(typed, later):
    assert later(typed(["45:00", "1:30:00"]), ["15:00"])[0] == pytest.approx([HOUR / 4])


@pytest.mark.parametrize(
    ("cell", "moment"),
    [
        ("03.2020", "2020-03-01"),
        ("11-2020", "2020-11-01"),
        ("25. Dez 2020", "2020-12-25"),
        ("25 juil. 2020", "2020-07-25"),
        ("25-ago-2020", "2020-08-25"),
        ("25.03.2020.", "2020-03-25"),
        ("2020. 03. 25.", "2020-03-25"),
        ("25/03/2020 18h30", "2020-03-25 18:30"),
        ("2020-03-25 18:30:00,500", "2020-03-25 18:30:00.500"),
        ("March 25, 2020 at 6:30 p.m.", "2020-03-25 18:30"),
        ("2020/03/25 6:30:00 PM GMT+1", "2020-03-25 18:30"),
    ],
)
def test_dates_are_read_as_other_countries_and_programs_write_them(cell, moment, typed):
    assert typed([cell]).frame["a"].tolist() == days(moment)


def test_dotted_months_prove_no_decimal_point(as_csv, typed):
    table = as_csv({"a": ["03.2020", "11.2020"], "b": ["1.250", "950"]}, ";")
    assert typed(table).frame["b"].tolist() == [1250, 950]


def test_a_later_file_on_another_clock_gets_a_finding(typed, later):
    local = typed(["2020-01-05 12:00+01:00", "2020-07-05 12:00+02:00"])
    assert later(local, ["2020-01-05 11:00Z"])[1] == ["changed_zone"]
    assert later(local, pd.to_datetime(["2020-01-05 11:00Z"]))[1] == ["changed_zone"]
    assert later(local, ["2020-01-05 12:00+01:00"])[1] == []
    universal = typed(["2020-01-05 11:00Z"])
    assert later(universal, ["2020-01-05 12:00 CET"])[1] == ["changed_zone"]
    assert later(universal, ["2020-01-05 11:00 GMT"])[1] == []


def test_dates_that_a_spreadsheet_half_converted_get_a_finding(typed):
    texts = ["13/03/2020", "25/03/2020"]
    swapped = [datetime.datetime(2020, day, month) for day in range(1, 7) for month in (3, 4)]
    found = typed(pd.Series([*swapped, *texts], dtype=object))
    assert [each.kind for each in found.findings] == ["swapped_dates"]
    sound = [*swapped, datetime.datetime(2020, 3, 20), *texts]
    assert not typed(pd.Series(sound, dtype=object)).findings


def test_the_year_9999_is_listed_with_the_option_that_makes_it_a_gap(typed):
    cells = ["25.03.2020", "31.12.9999"]
    assert "missing='a=9999-12-31'" in typed(cells).findings[0].message
    found = typed(cells, missing="a=9999-12-31")
    assert (found.frame["a"].isna().tolist(), found.findings) == ([False, True], ())
    assert found.accounts["a"].gaps == "9999-12-31 (1)"

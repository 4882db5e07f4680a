import csv
import zipfile

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from rowkin.data.output import Spool, write_table
from rowkin.data.workbook import write_workbook

FORMULAS = [
    *("=1+2", "=A1", "+SUM(A1)", "-2+3+cmd|' /C calc'!A0", "@SUM(A1)", "-2+3", "+1*2", "-A1"),
    *("\t=1+2", "\r=1+2", "  @SUM(A1)", "\n+SUM (A1)", "=\n1", "+cmd|x", "+Sheet1!A1", "-1-B$2"),
    *('-HYPERLINK("a","b")', '+"a"&"b"', "-(1+2)", "\N{FULLWIDTH EQUALS SIGN}1+2"),
]
PLAIN = [
    *("@ann", "@bob99", "@types/node", "-", "+44 20", "+44 (20) 7946-0958", "-5", "A-1", "a=b"),
    *("-5 to under 0", "-5 to +5", "-1e+05 to under 0", "-5 or less (rare)", "-5 mg/L", "=", ""),
    *("+ve", "++", "+/-", "-inf", " north", "f(x)", "'=1", "élan"),
]


def spool_table(frame, path):
    spool = Spool(path)
    spool.add(frame[:3])
    spool.add(frame[3:])
    spool.save(path)


@pytest.mark.parametrize("save", [write_table, spool_table])
@pytest.mark.parametrize("dtype", ["str", object, "category"])
def test_only_formulas_are_escaped_in_csv_and_nothing_in_parquet(tmp_path, save, dtype):
    cells = pd.Series([*PLAIN, *FORMULAS, None], dtype=dtype)
    frame = pd.DataFrame({"=1+2": cells, "@ann": -1.5})
    save(frame, tmp_path / "a.csv")
    with (tmp_path / "a.csv").open(newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    assert header == ["'=1+2", "@ann"]
    assert [row[0] for row in rows] == [*PLAIN, *(f"'{text}" for text in FORMULAS), ""]
    assert {row[1] for row in rows} == {"-1.5"}
    save(frame, tmp_path / "a.parquet")
    as_text = {"=1+2": "str"}
    found = pd.read_parquet(tmp_path / "a.parquet")
    assert_frame_equal(found.astype(as_text), frame.astype(as_text))


def test_a_table_with_no_rows_keeps_its_header(tmp_path):
    write_table(pd.DataFrame({"=a": pd.Categorical([]), "b": []}), tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_text() == '"\'=a","b"\n'


def test_a_workbook_holds_formulas_as_text(tmp_path):
    frame = pd.DataFrame({"=1+2": ["=3+4", "{=5+6}"]})
    write_workbook({"=7+8": frame}, ["=9+10"], tmp_path / "a.xlsx")
    with zipfile.ZipFile(tmp_path / "a.xlsx") as book:
        sheets = [book.read(name) for name in book.namelist() if "worksheets/" in name]
        texts = book.read("xl/sharedStrings.xml").decode()
    assert not any(b"<f" in sheet for sheet in sheets)
    assert all(f">{text}<" in texts for text in ("=1+2", "=3+4", "{=5+6}", "=7+8", "=9+10"))


@pytest.mark.parametrize("formula", ["=1+2", " =1+2", "\N{FULLWIDTH PLUS SIGN}1+2"])
def test_a_single_formula_is_found_in_any_slice_of_a_column(tmp_path, formula):
    frame = pd.DataFrame({"id": ["a", "b", None, formula, ""], "blank": ""})
    write_table(frame[2:], tmp_path / "a.csv")
    assert pd.read_csv(tmp_path / "a.csv")["id"][1] == f"'{formula}"

from datetime import datetime, time, timedelta

import openpyxl
import pytest

from rowkin import DataError
from rowkin.data.schema import Schema


@pytest.fixture
def read_book(read, tmp_path):
    def write_and_read(*sheets, **options):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for number, rows in enumerate(sheets, 1):
            sheet = book.create_sheet(f"S{number}")
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "A.XLSX")
        return read(tmp_path / "A.XLSX", **options)

    return write_and_read


def test_each_cell_keeps_its_type(read_book):
    columns = {
        "molar": [3.2e-10, 1e21, 0.123456789012],
        "policy": [123456789012345, 2, 3],
        "code": ["007", "1.5", "NA"],
        "seen": [datetime(2020, 1, 2), datetime(1950, 3, 4, 5, 6, 7), datetime(9999, 12, 31)],
        "clock": [time(8, 30), time(0, 0), time(23, 59, 59)],
        "stay": [timedelta(hours=30), timedelta(minutes=5), timedelta(days=3)],
        "smoker": [True, False, True],
        "mixed": [1.679, "<1,2", None],
    }
    table = read_book([list(columns), *zip(*columns.values(), strict=True)])
    assert table.cells.to_dict("list") == columns
    assert "".join(dtype.kind for dtype in table.cells.dtypes) == "fiOMOmbO"
    assert (table.cells["code"].dtype, table.is_text) == ("str", False)


def test_a_number_cell_is_never_parsed_again(read_book):
    table = read_book([["price", "litres"], [1.679, "10,5"], [1.712, "20,5"]], decimal=",")
    typed = Schema.learn(table, table.cells.columns)[1]
    assert typed.to_dict("list") == {"price": [1.679, 1.712], "litres": [10.5, 20.5]}


def test_an_error_cell_is_a_gap_that_is_listed(read_book):
    table = read_book([["ratio", "b"], [0.5, 1], ["#DIV/0!", 2], [1.5, 3]])
    assert table.cells["ratio"].isna().tolist() == [False, True, False]
    assert [(each.columns, each.rows) for each in table.findings] == [(("ratio",), (2,))]


def test_a_title_a_margin_units_and_a_total_are_not_data(read_book):
    rows = [[None, f"n{row}", row, 2.5] for row in range(8)]
    rows[3] = []
    sheet = [[None, "Report"], [], [None, "name", "age", 2020], [None, None, "years", "kg"], *rows]
    sheet += [[], [None, "Total", 25, 17.5]]
    with pytest.raises(DataError, match="footer=1"):
        read_book(sheet)
    for options in ({}, {"skip": 2}):
        table = read_book(sheet, footer=1, **options)
        assert (list(table.cells), len(table)) == (["name", "age", "2020"], 8)
        assert (table.units, table.cells["2020"].dtype) == ({"age": "years", "2020": "kg"}, float)
        assert len(table.without_empty_rows()) == 7


def test_a_sheet_with_no_header_is_asked_about(read_book):
    rows = [[row * 1.5, "uv"[row % 2], datetime(2020, 1, row)] for row in range(1, 9)]
    with pytest.raises(DataError, match="header=False"):
        read_book(rows)
    assert read_book(rows, header=False).cells.to_numpy().tolist() == rows


def test_the_one_sheet_with_a_table_is_taken_and_two_are_asked_about(read_book):
    notes = [["Notes"], ["By us"]]
    assert list(read_book(notes, [], [["a", "b"], [1, 2]]).cells) == ["a", "b"]
    two = [["a", "b"], [1, 2]], [["c", "d"], [1, 2]]
    with pytest.raises(DataError, match="'S1', 'S2'"):
        read_book(*two)
    assert list(read_book(*two, sheet="S2").cells) == ["c", "d"]
    with pytest.raises(DataError, match="no sheet 'S3'"):
        read_book(*two, sheet="S3")


def test_a_note_beside_a_narrow_table_is_not_its_header(read_book):
    rows = [["a", "b"], *([row, row % 3] for row in range(20))]
    rows[5] += [None, "mean", 9.5]
    assert read_book(rows).cells["a"].tolist() == list(range(20))


def test_a_hidden_sheet_is_read_only_on_request(read, tmp_path):
    book = openpyxl.Workbook()
    lists = book.create_sheet("lists")
    lists.sheet_state = "hidden"
    for sheet, names in ((book.active, ["a", "b"]), (lists, ["c", "d"])):
        for row in (names, [1, 2], [3, 4]):
            sheet.append(row)
    book.save(tmp_path / "a.xlsx")
    assert list(read(tmp_path / "a.xlsx").cells) == ["a", "b"]
    assert list(read(tmp_path / "a.xlsx", sheet="lists").cells) == ["c", "d"]

import csv
import io

import pandas as pd
import pytest

import rowkin
from rowkin import DataError

BODY = "".join(f"n{row},{row},2\n" for row in range(1, 200))


def test_empty_rows_keep_their_place_until_a_learner_drops_them(read_text):
    table = read_text("a,b\n+,+\n-,-\n\n,\n-,+\n+,-\n,\n\n")
    assert table.cells["a"].tolist() == ["+", "-", "", "-", "+", ""]
    kept = table.without_empty_rows()
    assert (kept.cells.index.tolist(), kept.findings[0].rows) == ([1, 2, 4, 5], (3, 6))


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_blank_line_of_one_column_is_a_row_unless_it_trails(end, read_text):
    cells = ["", "1,5", "", "", "2,25"] * 99
    table = read_text(end.join(["dose", *cells, "", "", ""]))
    assert (table.cells["dose"].tolist(), table.separator) == (cells, None)


def test_predict_and_explain_answer_each_row_while_fit_skips_empty_ones(patients, cli, results):
    patients = patients[["age", "smoker", "outcome"]].reindex([*range(200), 999, *range(200, 400)])
    patients.to_csv("a.csv", index=False)
    assert cli("fit a.csv --target outcome --models bayes --out fit").status == 0
    assert results("fit")["rows"]["all"] == 400
    assert "401 predictions" in cli("predict fit/model.rowkin a.csv --out p.csv").out
    assert cli("explain fit/model.rowkin a.csv --out why").status == 0
    assert len(pd.read_csv("why/contributions.csv")) == 401


def test_an_unnamed_column_stays_if_any_part_fills_it(read_text):
    rows = BODY.replace("\n", ",\n")
    assert list(read_text(f"name,a,b,\n{rows}").cells) == ["name", "a", "b"]
    assert read_text(f"name,a,b,\n{rows}z,1,2,late\n").cells["column 4"].iloc[-1] == "late"


@pytest.mark.parametrize(
    ("end", "n_lines"),
    [
        ("Total,,\n\nSource: our survey\nMade by us\n", 3),
        (",,\nSource: our survey,,\n,,\n", 1),
        ("Source: our survey\nMade by us\n", 2),
    ],
)
def test_the_footer_that_a_message_offers_leaves_just_the_data(end, n_lines, read_text):
    with pytest.raises(DataError, match=f"footer={n_lines}"):
        read_text(f"name,a,b\n{BODY}{end}")
    assert len(read_text(f"name,a,b\n{BODY}{end}", footer=n_lines)) == 199


def test_aligned_columns_are_split_but_the_words_of_one_column_are_not(read_text):
    table = read_text('  x    y  z\n  1  2.5  "a b"\n 10   -3  c \n')
    assert table.cells.to_dict("list") == {"x": ["1", "10"], "y": ["2.5", "-3"], "z": ["a b", "c"]}
    assert list(read_text("daily dose\n5 mg\n10 mg\n15 mg\n").cells) == ["daily dose"]


@pytest.mark.slow
def test_columns_are_read_up_to_the_limit_and_refused_past_it(tmp_path):
    def wide(n_columns):
        names = ",".join(f"g{number}" for number in range(n_columns))
        row = ",".join(["0.123456789012345"] * n_columns)
        (tmp_path / "a.csv").write_text(f"{names}\n{row}\n{row}\n")
        return rowkin.read_table(tmp_path / "a.csv")

    assert wide(10_000).cells.shape == (2, 10_000)
    with pytest.raises(DataError, match="10,001 columns; the limit is 10,000"):
        wide(10_001)


def test_a_very_long_cell_is_read_and_the_csv_module_is_left_as_it_was(read_text, monkeypatch):
    monkeypatch.setattr("rowkin.data.sources.text._HEAD_CHARACTERS", 200_000)
    limit = csv.field_size_limit()
    for cell in ("word " * 60_000, "word, word; word\n" * 20_000):
        assert read_text(f'y,text,z\n1,"{cell}",5\n2,b,6\n').cells["text"].tolist() == [cell, "b"]
    assert csv.field_size_limit() == limit


@pytest.mark.parametrize(
    ("line", "words"), [('z,1,"open\n', "'\"open.*never closed"), ("z,1,a,b,c,d\n", "^Line 3 ")]
)
def test_a_stray_quote_or_separator_loses_no_row_unseen(line, words, read_text):
    with pytest.raises(DataError, match=words):
        read_text(f"name,a,b\ny,1,2\n{line}{BODY}")


def test_a_space_may_come_between_a_separator_and_a_quote(read_text):
    table = read_text('a, "b"\n1, "x, ""y"""\n2,"z, ""w"""\n')
    assert table.cells["b"].tolist() == ['x, "y"', 'z, "w"']


def test_a_header_alone_gives_columns_and_no_rows(read_text):
    assert read_text("a,b\n").cells.shape == (0, 2)


def test_commas_in_the_header_do_not_make_decimal_commas_the_separator(read_text):
    table = read_text("mass, kg;height, cm\n" + "70,5;180,5\n" * 50)
    assert table.cells.loc[1].to_dict() == {"mass, kg": "70,5", "height, cm": "180,5"}


@pytest.mark.parametrize("n_rows", [1, 60])
def test_a_table_of_r_keeps_its_commas_quotes_and_timestamps(n_rows, read_text):
    rows = [f'"{row}" 1,5 "Li, J" 2020-03-25 10:00:00 "5\\""\n' for row in range(1, n_rows + 1)]
    table = read_text('"a" "b" "c" "d"\n' + "".join(rows), "a.txt")
    assert table.cells.loc[n_rows, "a":].tolist() == ["1,5", "Li, J", "2020-03-25 10:00:00", '5"']
    assert table.row_labels == ("column 1",)


@pytest.mark.parametrize("content", ['"a"\t"b"\n"7"\t"x"\t2\n', '"a","b"\n"x",2,\n'])
def test_a_lone_row_with_one_cell_more_lines_up_with_its_header(content, read_text):
    assert read_text(content).cells.loc[1, ["a", "b"]].tolist() == ["x", "2"]


@pytest.mark.parametrize("labels", [["Mean"], ["Total (n=199)"], ["Total", "Average", "SD"]])
def test_closing_summaries_raise_a_question(labels, read_text):
    summaries = "".join(f"{label},5,2\n" for label in labels)
    with pytest.raises(DataError, match=f"footer={len(labels)}"):
        read_text(f"id,a,b\n{BODY}{summaries}")


def test_a_last_row_that_only_shares_a_word_with_summaries_is_data(read_text):
    assert len(read_text("grade,a\n" + "Good,1\nPoor,2\n" * 20 + "Average,3\n")) == 41
    assert len(read_text(f"name,a,b\n{BODY}Max,5,2\n")) == 200


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_padded_rows_keep_their_places_as_the_csv_module_reads_them(end, read_text, random):
    cells = ["x", "two words", 'a "quote"', "a,comma", "a\nline end"]
    rows = [[f"n{row}", *random.choice(cells, random.choice([0, 1, 2, 2]))] for row in range(300)]
    rows = [["first", "x", "x"], *rows, ["last"]]
    text = io.StringIO(newline="")
    writer = csv.writer(text, lineterminator=end)
    for row in [["id", "a", "b"], *rows]:
        writer.writerow(row)
        if row[0].endswith("7"):
            writer.writerow([])
    table = read_text(text.getvalue(), short_rows="pad")
    assert table.cells.to_numpy().tolist() == [row + [""] * (3 - len(row)) for row in rows]


def test_a_long_row_among_padded_ones_is_still_refused_by_its_line(read_text):
    with pytest.raises(DataError, match=r"Line 202 of .* has 4 cells"):
        read_text(f"id,a,b\n{BODY}short\nlong,1,2,3\nshort,1\n", short_rows="pad")

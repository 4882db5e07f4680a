import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import rowkin
from rowkin import DataError
from rowkin.data.schema import Schema


@pytest.mark.parametrize("seed", range(60))
def test_a_random_table_in_a_random_dialect_reads_back(seed, tmp_path, pick, written):
    random, rows = np.random.default_rng(seed), 60
    amounts, days = (
        (random.normal(size=rows) * pick(random, 3, 40_000)).round(2),
        random.integers(11_000, 20_000, rows),
    )
    kinds, flags, gaps = (
        random.choice(["Café", "Nord; Est", 'Le "Sud"'], rows),
        random.random(rows) < 0.5,
        random.random(rows) < 0.1,
    )
    decimal, thousands = pick(random, (".", ""), (".", ","), (",", ""), (",", "."), (",", " "))
    date, case, space = (
        pick(random, "%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y"),
        pick(random, str, str.upper),
        pick(random, "", " "),
    )
    gap, (no, yes) = (
        pick(random, "", "NA", "n/a", "?", "-", "NULL"),
        pick(random, ("no", "yes"), ("FALSE", "TRUE"), ("N", "y")),
    )
    columns = {
        "id": [f"{number:04d}" for number in range(rows)],
        "amount": [
            gap if empty else f"{value:,.2f}".translate({44: thousands, 46: decimal})
            for value, empty in zip(amounts, gaps, strict=True)
        ],
        "day": pd.to_datetime(days, unit="D").strftime(date),
        "kind": [pick(random, str, str, str.upper)(each) for each in kinds],
        "flag": np.where(flags, yes, no),
    }
    cells = [
        list(map(case, columns)),
        *([space + cell for cell in row] for row in zip(*columns.values(), strict=True)),
    ]
    table = rowkin.read_table(
        written(cells, random, pick(random, ",", ";", "\t", "|"), tmp_path / "a.csv")
    ).without_empty_rows()
    typed = (
        Schema.learn(table, table.cells.columns)[1].rename(columns=str.lower).reset_index(drop=True)
    )
    found = typed.assign(
        id=typed["id"].astype(str),
        kind=typed["kind"].str.lower(),
        flag=typed["flag"].array.codes == 1,
    )
    expected = {
        "id": columns["id"],
        "amount": np.where(gaps, np.nan, amounts),
        "day": 1.0 * days,
        "kind": np.char.lower(kinds),
        "flag": flags,
    }
    assert_frame_equal(found, pd.DataFrame(expected), check_dtype=False)


BODY = "name,a,b\n" + "".join(f"n{number},{number},2\n" for number in range(1, 9))


@pytest.mark.parametrize(
    ("end", "message", "option", "rows"),
    [
        ("Total,36,16\n", "footer=1", {"footer": 1}, 8),
        (",36,16\n\n", "footer=0", {"footer": 0}, 9),
        ("n9,9\nn10,1,1\n", "Line 10 .* short_rows='pad'", {"short_rows": "pad"}, 10),
        ("Source: our survey\n", "Line 10 .* footer=1", {"footer": 1}, 8),
    ],
)
def test_an_ambiguous_row_names_the_option_that_settles_it(end, message, option, rows, tmp_path):
    (path := tmp_path / "a.csv").write_text(BODY + end)
    with pytest.raises(DataError, match=message):
        rowkin.read_table(path)
    assert len(rowkin.read_table(path, **option)) == rows


@pytest.mark.parametrize(
    "text",
    [
        BODY + BODY,
        "sep=,\n" + BODY + BODY[9:],
        BODY.replace("2\n", "2,\n") + BODY[9:].replace("2\n", "2,\n"),
    ],
)
def test_joined_files_a_separator_hint_and_trailing_commas_are_read(text, tmp_path):
    (tmp_path / "a.csv").write_text(text)
    assert rowkin.read_table(tmp_path / "a.csv").cells["a"].tolist() == list("12345678" * 2)


def test_a_row_of_dashes_is_no_row_and_a_header_may_be_retyped_in_words(tmp_path):
    (tmp_path / "a.csv").write_text("Patient Id,age\n,-\n-----,---\n7,-3\n")
    table = rowkin.read_table(tmp_path / "a.csv").without_empty_rows()
    assert table.cells[table.find("patient_id")].tolist() == ["7"]

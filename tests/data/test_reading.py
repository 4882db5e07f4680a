import gzip

import pandas as pd
import polars
import pytest
from pandas.testing import assert_frame_equal

import rowkin
from rowkin.data.schema import Schema


def typed(source, **options):
    table = rowkin.read_table(source, **options).without_empty_rows()
    return Schema.learn(table, table.cells.columns)[1]


def test_every_format_reads_alike(patients, tmp_path):
    patients.to_csv(tmp_path / "a.csv", index=False)
    patients.to_parquet(tmp_path / "a.parquet")
    patients.to_excel(tmp_path / "a.xlsx", index=False)
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress((tmp_path / "a.csv").read_bytes()))
    expected = typed(patients)
    assert expected["patient"].tolist() == patients["patient"].tolist()
    assert expected["seen"][1] == (pd.Timestamp(patients["seen"][0]) - pd.Timestamp(0)).days
    for source in (*tmp_path.iterdir(), polars.from_pandas(patients)):
        assert_frame_equal(typed(source), expected)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_european_export_reads_as_the_clean_file(encoding, patients, tmp_path):
    local = patients.assign(seen=pd.to_datetime(patients["seen"]).dt.strftime("%d/%m/%Y"))
    text = local.to_csv(sep=";", decimal=",", index=False, na_rep="n/a", lineterminator="\r\n")
    (tmp_path / "a.csv").write_bytes(f"Ward report;;;;;;\r\n\r\n{text};;;;;;\r\n".encode(encoding))
    assert_frame_equal(typed(tmp_path / "a.csv"), typed(patients))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('a,b\n"1,234",x\n"5,678",y\n', "row 1.*decimal="),
        ("a,b\n03/04/2020,x\n05/06/2020,y\n", "row 1.*date_order="),
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", "Line 3"),
        ("1,2\n3,4\n", "no header"),
        ("", "empty"),
    ],
)
def test_an_ambiguous_file_gets_a_message_that_names_the_cause(text, words, tmp_path):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(rowkin.DataError, match=words):
        typed(tmp_path / "a.csv")

import json

import pandas as pd
import pytest

from rowkin import DataError


def test_every_part_has_the_keys_and_types_of_the_whole_file(read_text):
    records = [{"id": 2**60 + row, "dose": 1, "code": "007", "home": None} for row in range(5)]
    records += [{}, {"dose": 2.5, "code": 7, "home": {"town": "Łódź"}, "tags": ["a", "b"]}]
    table = read_text("\n\n".join(map(json.dumps, records)), "a.jsonl")
    assert table.cells.dtypes.astype(str).to_dict() == {
        "id": "Int64",
        "dose": "float64",
        "code": "object",
        "home.town": "str",
        "tags": "str",
    }
    assert table.cells.loc[2].dropna().tolist() == [2**60 + 1, 1, "007"]
    assert table.cells.loc[7].dropna().tolist() == [2.5, 7, "Łódź", "a, b"]


@pytest.mark.parametrize("orient", ["records", "columns", "index", "split", "table"])
@pytest.mark.parametrize("indent", [0, 2])
def test_a_json_document_is_read_in_each_of_its_layouts(orient, indent, read_text):
    frame = pd.DataFrame({"a": [1.5, 2.5], "b": [True, False]})
    table = read_text(frame.to_json(orient=orient, indent=indent), "a.JSON")
    assert table.cells[["a", "b"]].to_dict("list") == frame.to_dict("list")


@pytest.mark.parametrize(
    ("text", "words"), [('{"a": 1}\n\n{"a": \n', "Line 3"), ('{"a": 1}\n[2]\n', "Record 2")]
)
def test_a_faulty_record_is_placed(text, words, read_text):
    with pytest.raises(DataError, match=words):
        read_text(text, "a.ndjson")

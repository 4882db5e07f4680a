"""Files are cut into tiny parts here, so that small ones take the path of huge ones."""

import gc
import weakref
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import rowkin
from rowkin.data.files import table_parts


@pytest.fixture
def model(patients, cli):
    rowkin.fit(patients, "outcome", models="glm,bayes").save("model")
    return rowkin.load("model")


@pytest.fixture(autouse=True)
def tiny_parts(monkeypatch):
    monkeypatch.setattr("rowkin.data.sources.text.PART_CHARACTERS", 2_000)
    monkeypatch.setattr("rowkin.data.sources.text._HEAD_CHARACTERS", 1_000)
    monkeypatch.setattr("rowkin.data.sources.part.PART_CELLS", 1_024)


@pytest.mark.parametrize("seed", range(12))
def test_parts_never_end_inside_a_quoted_cell(seed, tmp_path):
    random = np.random.default_rng(seed)
    pieces = ["a", "é", '"', "\n", ",", "\r\n", "word "]
    frame = pd.DataFrame(
        {
            "n": np.arange(900).astype(str),
            "note": ["x" + "".join(random.choice(pieces, 6)) for _ in range(900)],
            "size": "5",
        }
    )
    text = frame.to_csv(index=False, lineterminator=["\n", "\r\n"][seed % 2]).replace(",5", ',5"')
    (tmp_path / "a.csv").write_bytes(text.encode(["utf-8", "utf-16", "cp1252"][seed % 3]))
    parts = [part.cells for part in table_parts(tmp_path / "a.csv")]
    assert len(parts) > 5
    assert_frame_equal(pd.concat(parts), frame.assign(size='5"').set_axis(range(1, 901)))


def test_an_accent_after_megabytes_of_plain_text_sets_the_encoding(tmp_path, monkeypatch):
    monkeypatch.undo()
    (tmp_path / "a.csv").write_bytes(
        b"a,b\n" + b"1,plain\n" * 400_000 + "2,Café\n".encode("cp1252")
    )
    assert rowkin.read_table(tmp_path / "a.csv").cells["b"].iloc[-1] == "Café"


def test_a_late_date_settles_the_order_of_the_early_ones(patients, cli):
    patients["outcome"] = np.where(patients["seen"] > "2021", "ill", patients["outcome"])
    days = pd.to_datetime(patients["seen"])
    model = rowkin.fit(
        patients.assign(seen=days.dt.strftime("%m/%d/%Y")), "outcome", models="glm"
    ).model
    order = days.dt.day.argsort()
    patients.assign(seen=days.dt.strftime("%d/%m/%Y")).iloc[order].to_csv("a.csv", index=False)
    rowkin.predict_into(model, "a.csv", "out.parquet")
    assert_frame_equal(
        pd.read_parquet("out.parquet"), model.predict(patients.iloc[order].reset_index(drop=True))
    )


def test_files_of_one_folder_must_have_the_same_columns(patients, model, cli):
    Path("folder").mkdir()
    patients.to_parquet("folder/a.parquet")
    patients.drop(columns="age").to_parquet("folder/b.parquet")
    assert "b.parquet has 'age'" in cli("predict model folder --out p.csv").err
    assert "part of the input" in cli("predict model folder --out folder/p.parquet").err


def test_a_part_is_freed_without_waiting_for_the_garbage_collector(patients, model):
    patients.to_csv("a.csv", index=False)
    parts = []
    gc.disable()
    try:
        for part in model.parts("a.csv"):
            model.predict(part)
            parts.append(weakref.ref(part))
        assert [each() for each in parts[:-1]] == [None] * (len(parts) - 1) != []
    finally:
        gc.enable()

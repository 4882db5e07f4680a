"""Files are cut into tiny parts here, so that small ones take the path of huge ones."""

import gc
import weakref
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import rowkin
from rowkin import memory
from rowkin.data import delimited, parquet
from rowkin.data.files import table_parts


@pytest.fixture
def model(patients, cli):
    rowkin.fit(patients, "outcome", models="glm,bayes").save("model")
    return rowkin.load("model")


@pytest.fixture(autouse=True)
def tiny_parts(monkeypatch):
    monkeypatch.setattr(delimited, "PART_CHARACTERS", 2_000)
    monkeypatch.setattr(delimited, "_HEAD_CHARACTERS", 1_000)
    monkeypatch.setattr(parquet, "PART_ROWS", 64)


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


@pytest.mark.parametrize("source", ["a.csv.gz", "a.parquet", "folder"])
def test_predictions_in_parts_are_those_of_the_whole(source, patients, model, cli):
    later = patients.assign(age=patients["age"] * 2).sort_values("ward", ignore_index=True)
    later.to_csv("a.csv.gz", index=False)
    later.to_parquet("a.parquet")
    for (ward, part), rows in later.groupby(["ward", later.index // 30]):
        Path("folder", f"ward={ward}").mkdir(parents=True, exist_ok=True)
        rows.drop(columns="ward").to_parquet(f"folder/ward={ward}/part-{part}.parquet")
    expected, ran = model.predict(later), cli(f"predict model {source} --out out.parquet")
    assert_frame_equal(pd.read_parquet("out.parquet"), expected)
    assert expected.attrs["findings"][0].message[:40] in ran.out
    assert len(rowkin.read_table(source)) == len(later)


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


@pytest.mark.parametrize(
    ("end", "message"),
    [
        ("1,2\n", "Line 402"),
        ("Total,,,,,,\n", "--footer 1"),
        ("7,old,1,no,North,2020-01-01,ill\n", "row 401"),
    ],
)
def test_a_fault_in_the_last_part_is_placed_and_nothing_is_written(
    end, message, patients, model, cli
):
    Path("a.csv").write_text(patients.to_csv(index=False, lineterminator="\n") + end, "utf-8")
    ran = cli("predict model a.csv --out out/p.csv")
    assert (ran.status, message in ran.err, Path("out").exists()) == (2, True, False)
    assert "400 predictions" in cli("predict model a.csv --out p.csv --footer 1").out


def test_files_of_one_folder_must_have_the_same_columns(patients, model, cli):
    Path("folder").mkdir()
    patients.to_parquet("folder/a.parquet")
    patients.drop(columns="age").to_parquet("folder/b.parquet")
    assert "b.parquet has 'age'" in cli("predict model folder --out p.csv").err
    assert "part of the input" in cli("predict model folder --out folder/p.parquet").err


def test_explanations_in_parts_are_those_of_the_whole(patients, model, cli, results, monkeypatch):
    monkeypatch.setattr("rowkin.study.spooling.CELLS_AT_ONCE", 1_000)
    patients.to_csv("a.csv", index=False)
    whole = model.explain(patients, use="bayes")
    assert cli("explain model a.csv --use bayes --out why").status == 0
    for name in ("contributions.csv", "evidence.csv"):
        assert_frame_equal(
            pd.read_csv(f"why/{name}", dtype={"patient": str}),
            whole.files()[name],
            check_dtype=False,
        )
    found = results("why")
    assert (found["rows"], found["rows_summarised"] < 60) == (400, True)
    assert found["shown"][:2] == whole.summary()["shown"][:2]
    assert (
        cli(
            "explain model a.csv --use bayes --out why --row 399 --id", patients["patient"][7]
        ).status
        == 0
    )
    assert [each["sentence"] for each in results("why")["shown"]] == [
        whole.sentence(399),
        whole.sentence(8),
    ]


def test_a_fit_that_memory_cannot_hold_is_refused(random, monkeypatch):
    monkeypatch.setattr(memory, "free_bytes", lambda: 10**7)
    with pytest.raises(rowkin.DataError, match=r"needs about .* GB"):
        rowkin.fit(pd.DataFrame(random.normal(size=(200_000, 10))), "0")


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

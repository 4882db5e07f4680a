"""Files are cut into tiny parts here, so that small ones take the path of huge ones."""

from pathlib import Path

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import rowkin


@pytest.fixture
def model(patients, cli):
    rowkin.fit(patients, "outcome", models="glm,bayes").save("model")
    return rowkin.load("model")


@pytest.fixture(autouse=True)
def tiny_parts(monkeypatch):
    monkeypatch.setattr("rowkin.data.sources.text.PART_CHARACTERS", 2_000)
    monkeypatch.setattr("rowkin.data.sources.text._HEAD_CHARACTERS", 1_000)
    monkeypatch.setattr("rowkin.data.sources.part.PART_CELLS", 1_024)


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


def test_explanations_in_parts_are_those_of_the_whole(patients, model, cli, results, monkeypatch):
    monkeypatch.setattr("rowkin.api.explain_in_parts.CELLS_AT_ONCE", 1_000)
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

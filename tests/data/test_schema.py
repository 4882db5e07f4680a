"""Typing through the real `fit` and `predict`."""

import zipfile

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import rowkin
from rowkin import DataError, OptionError
from rowkin.data.schema import Column, Schema, TypedTable, spelled_kind

ROWS = 400
GRADES = ["none", "mild", "bad", "worst"]


def fit(table, models="glm", **options):
    return rowkin.fit(table, "y", models=models, jobs=1, **options)


def signals(random):
    """For each kind, a column and the part of the target that it explains."""
    steps = random.integers(0, 3, ROWS)
    amounts = random.uniform(1, 9, ROWS).round(2)
    moments = pd.Timestamp("2020") + pd.to_timedelta(random.integers(0, 2e6, ROWS), "min")
    births = pd.Timestamp("1945") + pd.to_timedelta(amounts * 2_000, "D")
    fillers = random.choice(["房间", "服务", "早餐", "位置", "价格", "前台"], (ROWS, 6))
    verdicts = np.array(["失望", "一般", "满意"])[steps]
    return {
        "genotype": (np.array(["AA", "Aa", "aa"])[steps], steps),
        "unit": ([f"{each} mg/L" for each in amounts], amounts),
        "limit": (np.where(amounts < 2, "<2", amounts.astype(str)), amounts),
        "clock": (moments.strftime("%H:%M:%S"), moments.hour),
        "hour": (moments.strftime("%d/%m/%Y %H:%M"), moments.hour),
        "month": (moments.strftime("%Y-%m"), moments.month),
        "birth": (births.strftime("%d/%m/%y"), amounts),
        "code": (np.where(random.random(ROWS) < 0.02, -200, amounts), amounts),
        "tiny": (amounts * 1e-200, amounts),
        "chinese": (["".join(each) for each in np.column_stack([fillers, verdicts])], steps),
    }


@pytest.mark.parametrize("kind", list(signals(np.random.default_rng(0))))
def test_each_kind_of_column_carries_its_signal(kind, tmp_path):
    random = np.random.default_rng(0)
    cells, signal = signals(random)[kind]
    signal = np.asarray(signal) / np.std(signal)
    table = pd.DataFrame({"a": cells, "y": signal + random.normal(0, 0.1, ROWS)})
    table.to_csv(tmp_path / "a.csv", index=False)
    study = fit(tmp_path / "a.csv", ["glm", "tables"], keep="a")
    assert study.scores["r2"].value > 0.9
    study.model.save(tmp_path / "model")
    assert_frame_equal(rowkin.predict(tmp_path / "model", table), study.predict(table))


@pytest.fixture
def graded():
    random = np.random.default_rng(0)
    ranks = random.integers(0, 4, ROWS)
    grades = pd.Categorical.from_codes(ranks, GRADES, ordered=True)
    return pd.DataFrame({"grade": grades, "x": random.normal(size=ROWS)}).assign(
        y=2 * ranks + random.normal(size=ROWS)
    )


def test_an_ordered_category_keeps_its_labels_in_their_order(graded, tmp_path):
    options = {"tables": {"monotone": {"grade": "increasing"}, "base_levels": {"grade": "mild"}}}
    study = fit(graded, ["glm", "tables", "boosted"], options=options)
    table = study.model.tariff.tables["grade"]
    assert [label.removesuffix(", (other)") for label in table["grade"]] == GRADES
    assert table["effect"].tolist() == pytest.approx([-2, 0, 2, 4], abs=0.4)
    assert study.effects.query("column == 'grade'")["level"].tolist() == GRADES
    study.model.save(tmp_path / "model")
    as_text = graded.astype({"grade": "str"})
    assert_frame_equal(rowkin.predict(tmp_path / "model", as_text), study.predict(graded))


def test_the_target_has_its_own_classes_and_codes(graded):
    regions = np.array(["EU", "NA", "AS"])[np.arange(ROWS) % 3]
    assert fit(graded.assign(y=regions)).model.task.classes == ("AS", "EU", "NA")
    coded = graded.assign(y=graded["y"].mask(np.arange(ROWS) % 7 == 0, -200))
    assert fit(coded).predict(graded)["prediction"].mean() == pytest.approx(3, abs=0.3)


def test_later_labels_with_a_full_stop_are_the_same_classes(graded):
    table = graded.assign(y=np.where(graded["y"] > 3, ">50K", "<=50K"))
    target = fit(table).model.task
    stopped = rowkin.read_table(table.assign(y=table["y"] + "."))
    assert target.read(stopped).y.tolist() == target.read(rowkin.read_table(table)).y.tolist()


def test_one_message_lists_the_questions_of_the_target_and_of_every_input():
    table = pd.DataFrame(
        {
            "day": "03/04/2020",
            "weight": [f"{each} {unit}" for each in range(9) for unit in ("kg", "lb")],
            "y": ["1,234", "5,678"] * 9,
        }
    )
    with pytest.raises(DataError, match=r"(?s)3 questions.*date_order=.*'lb'.*decimal="):
        fit(table)


@pytest.mark.parametrize(
    ("entry", "words"),
    [("x=colour", "COLUMN=KIND"), ("x=date:soon", "date takes"), ("z=text", "no column 'z'")],
)
def test_a_wrong_type_is_refused(entry, words, graded):
    with pytest.raises((OptionError, DataError), match=words):
        fit(graded, type=entry)


def test_the_command_line_takes_the_same_options(graded, cli):
    graded.to_csv("a.csv", index=False)
    options = "--type grade=ordered:none,mild,bad,worst --not-missing x=-999 --letter-case keep"
    assert cli(f"fit a.csv --target y --models glm --out study {options}").status == 0
    assert rowkin.load("study/model.rowkin").schema["grade"].levels == tuple(GRADES)


def test_the_options_of_a_schema_read_the_table_alike():
    frame = pd.DataFrame(
        {
            "km": ["1.200", "-1", "3.500"],
            "a=b": ["03/04/20", "05/06/21", ""],
            "size": ["1,000", "NA", "few"],
            "gene": ["A", "a", "A"],
            "flag": ["yes", "no", "Y"],
            "lap": ["3:10", "4:20", "-"],
        }
    )
    options = {
        "type": {"size": ["NA", "few", "1,000"], "lap": "time:ms"},
        "decimal": ",",
        "date_order": "mdy",
        "missing": {"km": -1},
        "letter_case": "gene=keep",
    }
    first = TypedTable.of(rowkin.read_table(frame, **options), frame.columns)
    kinds = {column.name: spelled_kind(column) for column in first.schema.columns}
    stated = {"type": kinds, "missing": options["missing"], "letter_case": options["letter_case"]}
    again = TypedTable.of(rowkin.read_table(frame, **stated), frame.columns)
    assert_frame_equal(again.frame, first.frame)
    assert_frame_equal(first.schema.apply(rowkin.read_table(frame)), first.frame)


def test_a_later_column_that_is_empty_or_of_another_kind_is_reported(graded):
    model = fit(graded.assign(x=graded["x"].mask(graded["x"] > 1))).model
    findings = model.predict(graded.assign(x=None)).attrs["findings"]
    assert [(each.kind, each.columns) for each in findings] == [("empty_column", ("x",))]
    with pytest.raises(DataError, match="'x' holds numbers"):
        model.predict(graded.assign(x=pd.Timestamp("2020")))


def test_parts_of_a_file_are_read_as_the_whole_is(graded, tmp_path, monkeypatch):
    model = fit(graded.assign(late=graded["x"].mask(graded["x"] > 1) ** 2)).model
    last = np.arange(ROWS) == ROWS - 1
    graded.assign(
        x="1.250", late=np.where(last, "2,5", ""), y=1, grade=graded["grade"].str.upper()
    ).to_csv(tmp_path / "a.csv", index=False, sep=";")
    whole = model.schema.read_later(rowkin.read_table(tmp_path / "a.csv"))
    monkeypatch.setattr("rowkin.data.sources.text.PART_CHARACTERS", 2_000)
    monkeypatch.setattr("rowkin.data.sources.text._HEAD_CHARACTERS", 1_000)
    parts = [model.schema.read_later(part) for part in model.parts(tmp_path / "a.csv")]
    assert len(parts) > 2
    assert whole[0]["x"].iloc[0] == 1250
    assert_frame_equal(pd.concat(frame for frame, _ in parts), whole[0])
    assert not whole[1] + [each for _, findings in parts for each in findings]


def test_neither_the_model_nor_a_finding_tells_an_extreme(graded, tmp_path):
    salaries = np.random.default_rng(1).normal(50_000, 5_000, ROWS).round(2)
    salaries[[3, 7]] = 1_234_567.89, 12_345.67
    study = fit(graded.assign(salary=salaries), bands={"salary": 250})
    study.model.save(tmp_path / "model")
    audit = rowkin.audit(graded.assign(salary=salaries), "y", jobs=1)
    assert "outliers" in [each.kind for each in audit.findings]
    told = zipfile.ZipFile(tmp_path / "model").read("model.json").decode() + str(audit.findings)
    assert "1234567" not in told
    assert "12345.67" not in told


def test_a_column_read_as_a_given_kind_asks_nothing():
    table = rowkin.read_table(pd.DataFrame({"a": ["A", "a"] * 9}))
    column = Column("a", "category")
    assert len(Schema.read_as(table, column)[1].categories) == 1

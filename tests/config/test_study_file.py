import shutil
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import rowkin
from rowkin import DataError, OptionError
from rowkin.models import BoostedRegressor, GLMRegressor

FIT = "fit patients.csv --target outcome --models glm,tables --out study"
AGAIN = "fit --config study/study.toml --out"


@pytest.fixture
def written(patients, cli):
    patients.assign(leak=patients["outcome"] == "ill", stage=patients.index % 3).to_csv(
        "patients.csv", index=False, sep=";", decimal=","
    )
    assert cli(FIT, "--seed", 3, "--set", "tables.pairs=0", "--bands", "age=50,65").status == 0
    return Path("study/study.toml")


def edit(path, old, new):
    text = path.read_text("utf-8")
    assert text.count(old) == 1
    path.write_text(text.replace(old, new), "utf-8")


def test_it_holds_the_input_the_options_and_each_columns_kind_and_role(written):
    stored = tomllib.loads(written.read_text("utf-8"))
    assert (stored["table"], stored["seed"]) == ("patients.csv", 3)
    assert stored["options"] == {"tables": {"pairs": 0}}
    columns = stored["columns"]
    assert columns["age"] == {"kind": "number:comma", "role": "input"}
    assert columns["patient"] == {"kind": "category", "role": "id"}
    assert columns["outcome"]["role"] == "target"
    assert columns["leak"]["role"] == "dropped"


def test_it_gives_the_same_model_again_from_any_folder(written, cli, monkeypatch, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    assert cli("fit --config ../study/study.toml --out again").status == 0
    first, again = (
        rowkin.predict(f"{folder}/model.rowkin", "../patients.csv")
        for folder in ("../study", "again")
    )
    assert_frame_equal(again, first, check_exact=True)


def test_edits_take_effect_in_the_same_folder_and_stay(written, cli, results):
    edit(written, '[columns.stage]\nkind = "number"', '[columns.stage]\nkind = "category"')
    edit(written, 'role = "dropped"', 'role = "input"  # on purpose')
    edit(written, 'kind = "boolean"\nrole = "input"\n', 'kind = "boolean"\nrole = "dropped"\n')
    edited = written.read_bytes()
    assert cli(AGAIN, "study").status == 0
    columns = results("study")["columns"]
    assert (columns["stage"], "leak" in columns, "smoker" in columns) == ("category", True, False)
    assert written.read_bytes() == edited
    assert sorted(path.name for path in Path("study").glob("*.toml")) == ["study.toml"]


def test_the_command_line_wins_even_with_a_default_value(written, cli, results):
    more = ("--seed", 0, "--models", "glm", "--drop", "dose", "--type", "stage=ordered")
    assert cli(AGAIN, "other", *more).status == 0
    summary = results("other")
    assert (summary["seed"], list(summary["models"])) == (0, ["baseline", "glm"])
    assert summary["left_out"].keys() >= {"dose", "leak"}
    assert summary["columns"]["stage"] == "ordered"
    assert rowkin.fit(config="other/study.toml").scores["auc"].value == pytest.approx(
        summary["scores"]["auc"]["value"]
    )


def test_a_plain_input_is_still_checked_when_the_data_changes(written):
    table = pd.read_csv("patients.csv", sep=";", dtype="str")
    table.assign(stage=1 * (table["outcome"] == "ill")).to_csv("patients.csv", sep=";", index=False)
    assert rowkin.fit(config=written).problem.left_out["stage"] == "gives the target away"


def test_a_frame_and_estimators_are_written_down_too(random, tmp_path):
    size = pd.Categorical.from_codes(
        random.integers(3, size=400), ["S", "M", "L, XL"], ordered=True
    )
    table = pd.DataFrame({"size": size, "a=b.c": random.normal(size=400), "years": 1.0})
    table["cost"] = random.gamma(2, np.exp(size.codes / 2))
    table.loc[::7, "a=b.c"] = -999
    models = [GLMRegressor(family="gamma"), BoostedRegressor(rounds=20, patience=None)]
    study = rowkin.fit(table, "cost", models=models, exposure="years", keep="years", seeds=1)
    study.config.save(tmp_path / "study.toml")
    again = rowkin.fit(table, config=tmp_path / "study.toml")
    assert again.model.schema.names == study.model.schema.names
    for name in ("GLMRegressor", "BoostedRegressor"):
        assert_frame_equal(again.predict(table, use=name), study.predict(table, use=name))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("seed = 3", "sead = 3", "Did you mean 'seed'"),
        ("seed = 3", 'seed = "three"', "seed cannot be 'three'"),
        ("seed = 3", 'in_parts = "no"', "in_parts cannot be 'no'"),
        ("seed = 3", "seed = ", "not valid TOML"),
        ('role = "id"', 'role = "target"', "Both 'patient' and 'outcome'"),
        ('role = "id"', 'role = "ID number"', "has no role"),
        ('role = "id"', 'rol = "id"', "unknown field `rol`"),
        ("[columns.ward]", "[columns.wards]", "no column 'wards'"),
    ],
)
def test_a_slip_in_the_file_is_named(written, old, new, message):
    edit(written, old, new)
    with pytest.raises((OptionError, DataError), match=message):
        rowkin.fit(config=written)


def test_a_table_that_could_be_either_of_two_is_not_guessed(written):
    shutil.copy("patients.csv", "study/patients.csv")
    with pytest.raises(DataError, match="could be"):
        rowkin.fit(config=written)

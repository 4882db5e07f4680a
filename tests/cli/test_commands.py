import subprocess
import sys
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rowkin
from rowkin.data.examples import motor_portfolio

FIT = "fit policies.csv --target claims --exposure years --models glm --out out"


@pytest.fixture
def policies(cli):
    frame = motor_portfolio(2_000).drop(columns="paid")
    frame.to_csv("policies.csv", index=False)
    return frame


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def test_demo_prints_and_runs_a_real_command(cli, results):
    ran = cli("demo --out shown")
    assert ran.status == 0
    assert "rowkin fit shown/policies.csv --target claims" in ran.out
    assert contents("shown").keys() >= {"model.rowkin", "report.html", "predictions.csv"}
    summary = results("shown")
    deviance = summary["scores"]["deviance"]
    assert deviance["low"] < deviance["value"] < deviance["high"]
    assert summary["models"][summary["chosen"]]["fit_seconds"] > 0


def test_a_saved_model_predicts_alike_in_a_new_process(patients, tmp_path):
    study = rowkin.fit(patients, "outcome", models="glm,forest,boosted,neural,blend", time="seen")
    study.save(tmp_path / "model")
    patients.to_csv(tmp_path / "all.csv", index=False)
    patients.iloc[[7], ::-1].to_csv(tmp_path / "one.csv", index=False)
    script = (
        "import sys, rowkin\n"
        "model = rowkin.load('model')\n"
        "for use in model.models:\n"
        "    for rows in ('all', 'one'):\n"
        "        model.predict(f'{rows}.csv', use=use).to_parquet(f'{rows}-{use}')\n"
        "assert not {'jax', 'lightgbm', 'sklearn', 'glum'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    for use in study.models:
        expected = study.predict(patients, use=use)
        found = pd.read_parquet(tmp_path / f"all-{use}")
        assert found.to_dict("list") == expected.to_dict("list")
        assert_allclose(
            pd.read_parquet(tmp_path / f"one-{use}")["p_ill"], expected["p_ill"][7], rtol=1e-12
        )


def test_options_reach_the_models(cli, policies):
    line = FIT.replace("glm", "neural") + " --set neural.layers=6,3 --set neural.members=1"
    assert cli(line).status == 0
    (member,) = rowkin.load("out/model.rowkin").models["neural"].predictor.members
    assert [len(bias) for _, bias in member.layers] == [6, 3, 1]


@pytest.mark.parametrize(
    ("change", "options", "words"),
    [
        ({}, "--weight yeers", ["'yeers'", "'years'"]),
        ({"claims": -1}, "", ["Row 5", "'claims'", "negative", "--bad-rows drop"]),
        ({"claims": 1, "years": 0}, "", ["Row 5", "'years'", "zero exposure"]),
        ({"years": None}, "", ["Row 5", "'years'"]),
        ({}, "--set glm.penality=1", ["'penalty'"]),
        ({}, "--set glm.penalty=much", ["glm.penalty", "'much'"]),
        ({}, "--threshold 0.3", ["two classes"]),
        ({}, "--seed -1", ["seed"]),
        ({}, "--jobs 0", ["jobs"]),
        ({}, "--time region", ["'region'"]),
    ],
)
def test_bad_input_gets_one_message_and_spares_earlier_output(
    cli, policies, change, options, words
):
    Path("out").mkdir()
    Path("out/model.rowkin").write_text("earlier")
    for column, value in change.items():
        policies.loc[4, column] = value
    policies.to_csv("policies.csv", index=False)
    ran = cli(f"{FIT} {options}")
    assert ran.status == 2
    assert all(word in ran.err.splitlines()[-1] for word in words)
    assert contents("out") == {"model.rowkin": b"earlier"}


def test_one_class_is_refused(cli, patients):
    patients.assign(outcome="ill").to_csv("one.csv", index=False)
    ran = cli("fit one.csv --target outcome --out out")
    assert (ran.status, "two classes" in ran.err) == (2, True)


def test_impossible_rows_can_be_dropped_and_are_counted(cli, policies, results):
    policies.loc[[4, 9], "claims"] = -1
    policies.to_csv("policies.csv", index=False)
    assert cli(FIT + " --bad-rows drop").status == 0
    assert [
        each["rows"] for each in results("out")["findings"] if each["kind"] == "impossible_rows"
    ] == [[5, 10]]


def test_predict_keeps_order_and_names_what_is_missing(cli, policies):
    cli(FIT)
    policies[::-1].to_csv("new.csv", index=False)
    assert cli("predict out/model.rowkin new.csv --out found.parquet").status == 0
    found = pd.read_parquet("found.parquet")
    assert found["policy_id"].tolist() == policies["policy_id"][::-1].tolist()
    assert_allclose(
        found["prediction"][:40][::-1], pd.read_csv("out/predictions.csv")["prediction"]
    )
    policies.drop(columns="region").to_csv("lacking.csv", index=False)
    for line, word in [
        ("lacking.csv --out a.csv", "'region'"),
        ("new.csv --out new.csv", "input"),
        ("new.csv --use gml --out a.csv", "'glm'"),
    ]:
        ran = cli(f"predict out/model.rowkin {line}")
        assert (ran.status, word in ran.err) == (2, True)
    assert not Path("a.csv").exists()


def test_a_damaged_or_newer_model_file_is_refused(cli, policies):
    cli(FIT)
    whole = Path("out/model.rowkin").read_bytes()
    Path("cut").write_bytes(whole[: len(whole) // 2])
    with zipfile.ZipFile("newer", "w") as archive:
        archive.writestr("model.json", '{"format": 99, "rowkin": "9.0", "model": {}}')
    for name, word in [
        ("cut", "damaged"),
        ("newer", "Upgrade"),
        ("absent", "No such file"),
        ("policies.csv", "not a rowkin model"),
    ]:
        ran = cli(f"predict {name} policies.csv --out found.csv")
        assert (ran.status, word in ran.err) == (2, True)


def test_a_new_run_leaves_no_stale_predictions(cli, policies):
    cli(FIT)
    policies.dropna().to_csv("policies.csv", index=False)
    cli(FIT)
    assert contents("out").keys() == {
        ".rowkin-files.json",
        "effects.csv",
        "model.rowkin",
        "model.rowkin.fingerprints",
        "report.html",
        "results.json",
        "study.toml",
    }


def test_help_loads_no_heavy_library():
    script = (
        "import sys; from rowkin.cli.app import run; run(['fit', '--help']); assert 'numpy' not "
        "in sys.modules"
    )
    shown = subprocess.run(
        [sys.executable, "-c", script], check=True, capture_output=True, text=True
    )
    assert "--exposure" in shown.stdout

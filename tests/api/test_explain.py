import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rowkin
from rowkin.data.examples import motor_portfolio


@pytest.fixture(scope="module")
def motor(tmp_path_factory):
    folder, policies = tmp_path_factory.mktemp("motor"), motor_portfolio(9_000).drop(columns="paid")
    rowkin.fit(
        policies[:6_000],
        "claims",
        exposure="years",
        models="glm,tables,forest,boosted,neural,blend",
        time="vehicle_age",
    ).save(folder / "model")
    policies[5_000:].to_csv(folder / "new.csv", index=False)
    return folder


@pytest.mark.parametrize(
    "use", ["baseline", "glm", "tables", "forest", "boosted", "neural", "blend"]
)
def test_every_model_adds_up_to_its_prediction_whatever_the_jobs(motor, use):
    rows = pd.read_csv(motor / "new.csv")[:400]
    found = rowkin.explain(motor / "model", rows, use=use, jobs=2).contributions.set_index(
        "policy_id"
    )
    assert_allclose(found.iloc[:, :-1].sum(axis=1), found["prediction"], atol=1e-12)
    assert_allclose(
        np.exp(found["prediction"]), rowkin.predict(motor / "model", rows, use=use)["prediction"]
    )
    assert_allclose(found["years"], np.log(rows["years"]))
    assert_array_equal(
        rowkin.explain(motor / "model", rows, use=use, jobs=1).contributions.iloc[:, 1:], found
    )


def test_the_command_shows_picked_rows_and_permutes_only_new_ones(motor, cli, results):
    ran = cli(
        "explain --out out --use blend --row 2 --id p0005009 --sentences",
        motor / "model",
        motor / "new.csv",
    )
    assert ran.status == 0
    assert [each["row"] for each in results("out")["shown"]] == [2, 9]
    assert pd.read_csv("out/sentences.csv")["sentence"][8] in ran.out
    assert {each["column"] for each in results("out")["permutation"][:3]} >= {"driver_age"}
    pd.read_csv(motor / "new.csv")[:900].to_csv("old.csv", index=False)
    assert cli("explain --out out --use glm", motor / "model", "old.csv").status == 0
    assert results("out")["permutation"] is None


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("--use forrest", "Did you mean 'forest'"),
        ("--id nobody", "No row has the id"),
        ("--row 0", "count from 1"),
    ],
)
def test_bad_requests_are_refused(motor, cli, more, message):
    ran = cli(f"explain --out out {more}", motor / "model", motor / "new.csv")
    assert (ran.status, message in ran.err) == (2, True)


def test_a_missing_column_is_named_and_one_row_is_enough(motor, cli):
    rows = pd.read_csv(motor / "new.csv")[:1]
    rows.to_csv("one.csv", index=False)
    rows.drop(columns="fuel").to_csv("short.csv", index=False)
    assert "'fuel'" in cli("explain --out out", motor / "model", "short.csv").err
    assert cli("explain --out out --use blend", motor / "model", "one.csv").status == 0

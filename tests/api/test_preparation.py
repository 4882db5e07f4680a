import io
import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rowkin
from rowkin.data.examples import clinic


def test_a_default_fit_writes_no_patient(tmp_path, random):
    patients = clinic(150).assign(
        marker=random.uniform(1e5, 9e5, 150).round(1), other=random.uniform(1e5, 9e5, 150).round(1)
    )
    patients.loc[0, "marker"] = 9_876_543.2
    study = rowkin.fit(patients, "outcome")
    assert "bayes" in study.models
    text = rowkin.write(study, tmp_path).html + (tmp_path / "results.json").read_text()
    with zipfile.ZipFile(tmp_path / "model.rowkin") as archive:
        text += archive.read("model.json").decode()
        arrays = [
            np.load(io.BytesIO(archive.read(name)))
            for name in archive.namelist()
            if name.endswith("npy")
        ]
    assert not any(each in text for each in [*patients["patient_id"], "9876543", "9,876,543"])
    rows = [set(row) for array in arrays if array.ndim == 2 for row in (*array, *array.T)]
    telling = patients[["marker", "other", "platelets", "age"]].dropna().to_numpy()
    assert not any(row >= set(patient) for row in rows for patient in telling)
    asked = rowkin.fit(patients, "outcome", models="bayes", impute=True)
    assert "holds_rows" in {finding.kind for finding in asked.findings}


def test_noise_scores_as_noise_with_selection_and_oversampling(random):
    scores = []
    for _ in range(4):
        table = pd.DataFrame(random.normal(size=(800, 40))).assign(y=random.random(800) < 0.12)
        study = rowkin.fit(table, "y", models="bayes,forest", select=8, oversample=True)
        scores.append(study.scores["auc"].value)
        assert study.predict(table, use="bayes")["p_True"].mean() == pytest.approx(
            table["y"].mean(), abs=0.02
        )
    assert np.mean(scores) == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize(
    "more",
    [
        "--impute --oversample --select 5",
        "--select 6 --select-by rfe --project 3 --set bayes.density=mixture",
    ],
)
def test_prepared_models_are_saved_and_explained_in_the_users_columns(cli, more):
    clinic(800).to_csv("table.csv", index=False)
    assert cli(f"fit table.csv --target outcome --models bayes,glm --out out {more}").status == 0
    assert (
        cli("explain out/model.rowkin table.csv --use bayes --prior DIED=0.1 --out why").status == 0
    )
    assert (
        cli("predict out/model.rowkin table.csv --use bayes --prior died=0.1 --out p.csv").status
        == 0
    )
    shares, chance = pd.read_csv("why/contributions.csv"), pd.read_csv("p.csv")["p_died"]
    assert "albumin" in shares
    assert_allclose(shares["base"], np.log(1 / 9))
    assert_allclose(shares["prediction"], np.log(chance / (1 - chance)), atol=1e-9)
    assert_allclose(pd.read_csv("why/evidence.csv")["posterior"], chance)

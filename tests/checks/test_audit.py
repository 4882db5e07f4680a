from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets
from sklearn.metrics import recall_score

import rowkin
from rowkin.data.examples import clinic, motor_portfolio
from rowkin.prepare import SMOTE

ALARMS = {"identifier", "reveals_target", "synthetic_rows", "mixed_units"}


def by_kind(result):
    found = {}
    for finding in result.findings:
        found.setdefault(finding.kind, []).append(finding)
    return found


def columns(findings):
    return {finding.columns[0] for finding in findings}


@pytest.fixture
def clean(random):
    table = pd.DataFrame(
        {
            "age": random.normal(60, 12, 900).round(),
            "height": random.normal(170, 9, 900).round(1),
            "enzyme": random.lognormal(3, 1.8, 900).round(2),
            "site": random.choice(list("abc"), 900),
        }
    )
    return table.assign(ill=random.logistic((table["age"] - 66) / 3) > 0)


def test_a_clean_table_with_a_skewed_column_and_a_strong_predictor_is_quiet(clean):
    assert not rowkin.audit(clean, "ill").findings


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "digits", "diabetes"])
def test_public_tables_raise_no_false_alarm(name):
    table = getattr(datasets, f"load_{name}")(as_frame=True).frame
    task = "regression" if name == "diabetes" else "classification"
    assert not ALARMS & set(by_kind(rowkin.audit(table, "target", task=task)))


SPOILS = {
    "mixed_units": lambda t, some: t.assign(height=t["height"].mask(some, t["height"] / 100)),
    "sentinel": lambda t, some: t.assign(age=t["age"].mask(some, -999)),
    "gaps_together": lambda t, some: t.assign(
        age=t["age"].mask(some), height=t["height"].mask(some)
    ),
    "conflicting_duplicates": lambda t, some: pd.concat([t, t[some].assign(ill=~t["ill"])]),
    "duplicate_rows": lambda t, some: pd.concat([t, t[some]]),
}


@pytest.mark.parametrize("kind", SPOILS)
def test_a_planted_defect_is_found_with_its_rows(kind, clean):
    some = clean.index % 12 == 0
    spoiled = SPOILS[kind](clean, some)
    (finding,) = by_kind(rowkin.audit(spoiled, "ill"))[kind]
    assert finding.rows == tuple(np.flatnonzero(spoiled.index % 12 == 0) + 1)


def test_defects_of_whole_columns_are_found(clean):
    spoiled = clean.assign(flat=1, inches=clean["height"] / 2.54)
    spoiled["scan"] = (
        spoiled["age"].mask(clean.index % 10 < np.where(clean["ill"], 1, 4)) + np.arange(900) % 17
    )
    spoiled.loc[5, "age"] = 610
    found = by_kind(rowkin.audit(spoiled.sort_values("ill"), "ill"))
    assert columns(found["constant_column"]) == {"flat"}
    assert {*found["redundant_column"][0].columns} == {"height", "inches"}
    assert columns(found["telling_gaps"]) == {"scan"}
    assert columns(found["outliers"]) == {"age"}
    assert found["row_order"][0].severity == "low"
    assert "class_imbalance" in by_kind(
        rowkin.audit(clean[~clean["ill"] | (clean.index % 8 == 0)], "ill")
    )


@pytest.mark.parametrize("digits", [2, 9])
def test_shuffled_rounded_synthetic_rows_are_found_with_their_parents(digits, random):
    X, y = datasets.load_breast_cancer(return_X_y=True, as_frame=True)
    smote = SMOTE()
    grown, labels = smote.fit_resample(X, y)
    table = grown.round(digits).assign(y=labels).sample(frac=1, random_state=0)
    audit = rowkin.audit(table, "y")
    made = table.index.to_numpy()[audit.synthetic.to_numpy() - 1]
    assert (made[:, 0] >= len(X)).all()
    assert len(made) >= 0.9 * len(smote.parents_)
    assert (np.sort(made[:, 1:]) == np.sort(smote.parents_[made[:, 0] - len(X)])).all(
        1
    ).mean() > 0.95


def test_fit_is_not_flattered_by_synthetic_rows(random):
    X, y = pd.DataFrame(random.normal(size=(500, 12))), pd.Series(np.arange(500) % 5 == 0)
    grown, labels = SMOTE().fit_resample(X, y)
    table = grown.assign(y=labels)
    honest, flattered = (
        rowkin.fit(table, "y", models="forest", synthetic=each) for each in ("drop", "keep")
    )
    assert honest.scores["auc"].low < 0.5 < 0.75 < flattered.scores["auc"].value
    assert "synthetic rows" in " ".join(rowkin.report(honest).page.verdict)
    harm = rowkin.audit(table, "y").harms[0]
    assert harm.mended.high < harm.flawed.low


@pytest.fixture
def visits(random):
    """Each patient's outcome is a coin's, and their build gives them away."""
    people = pd.DataFrame(
        {
            "who": [f"n{number}" for number in range(150)],
            "height": random.normal(170, 9, 150),
            "reach": random.normal(size=150),
            "ill": random.random(150) < 0.5,
        }
    )
    return people.loc[random.permutation(people.index.repeat(5))].assign(
        pulse=random.normal(70, 9, 750)
    )


def test_repeated_subjects_are_grouped_when_named_and_reported_when_not(visits):
    study = rowkin.fit(visits.rename(columns={"who": "Patient ID"}), "ill", models="forest")
    assert study.scores["auc"].low < 0.55
    assert "Patient ID" not in study.model.schema.names
    audit = rowkin.audit(visits.assign(ill=visits["ill"] ^ (np.arange(750) % 10 == 0)), "ill")
    (place,) = [
        place for place, each in enumerate(audit.findings) if each.kind == "repeated_entities"
    ]
    assert "--group 'who'" in audit.findings[place].message
    assert audit.harms[place].mended.high < audit.harms[place].flawed.low


def test_sensitive_groups_get_rates_proxies_and_scores(clean, random):
    sex = np.where(random.normal(clean["height"], 5) > 170, "m", "f")
    table = clean.assign(sex=np.where(clean.index < 3, "x", sex))
    audit = rowkin.audit(table, "ill", sensitive="sex")
    assert columns(by_kind(audit)["proxy"]) == {"height"}
    assert audit.groups["sex"]["actual"]["m"] == pytest.approx(
        table["ill"][table["sex"] == "m"].mean()
    )
    study = rowkin.fit(table, "ill", sensitive="sex", models="glm")
    assert "sex" not in study.model.schema.names
    held, men = study.views.procedure[0], (table["sex"] == "m").to_numpy()
    assert study.groups["sex"]["recall"]["m"].value == pytest.approx(
        recall_score(table["ill"][men], held.linear_predictor[men, 0] > 0)
    )
    assert "too few rows" in rowkin.report(study).html
    assert "too few rows" in rowkin.report(audit).html


def test_the_worst_segment_is_the_noisy_one(random):
    table = pd.DataFrame(
        {"x": random.normal(size=1_500), "plant": random.choice(list("abcd"), 1_500)}
    )
    table["y"] = table["x"] + random.normal(0, 1 + 2 * (table["plant"] == "c"))
    assert list(rowkin.fit(table, "y", models="glm").worst_segments.iloc[0, :2]) == ["plant", "c"]


def test_drift_and_overlap_are_shown_and_the_file_is_untouched(cli, results):
    first, later = clinic(600), clinic(600, seed=1)
    first.to_csv("first.csv", index=False)
    before = Path("first.csv").read_bytes()
    later.assign(patient_id=later["patient_id"] + "b", sex=later["sex"].str.upper()).to_csv(
        "same.csv", index=False
    )
    later[500:].assign(age=later["age"] + 15).to_csv("older.csv", index=False)
    for name, expected in (
        ("same", set()),
        ("older", {("drift", "age"), ("overlap", "patient_id")}),
    ):
        assert cli(f"audit first.csv --target outcome --against {name}.csv --out out").status == 0
        assert {(each["kind"], *each["columns"]) for each in results("out")["findings"]} == {
            ("identifier", "patient_id"),
            *expected,
        }
    assert Path("first.csv").read_bytes() == before


def test_proportional_counts_raise_no_alarm_about_exposure():
    assert set(by_kind(rowkin.audit(motor_portfolio(40_000), "claims", exposure="years"))) == {
        "identifier",
        "reveals_target",
    }


def test_the_known_defects_of_the_motor_tables(shared):
    french = by_kind(
        rowkin.audit(shared / "claims/freMTPL2freq.csv.gz", "ClaimNb", exposure="Exposure")
    )
    assert "predicts the target" in french["identifier"][0].message
    assert len(french["impossible_exposure"][0].rows) == 1_224
    assert len(french["duplicate_rows"][0].rows) / 678_013 == pytest.approx(0.37, abs=0.015)
    assert "not_proportional" in french
    swedish = by_kind(
        rowkin.audit(shared / "claims/swmotorcycle.csv.gz", "ClaimNb", exposure="Exposure")
    )
    assert len(swedish["zero_exposure"][0].rows) == 2_074
    assert columns(swedish["reveals_target"]) == {"ClaimAmount"}


def test_the_known_defects_of_hcc_and_twitch(shared):
    hcc = by_kind(rowkin.audit(shared / "clinical/hcc-data-complete-balanced.csv", "Class"))
    rows = np.array(hcc["synthetic_rows"][0].rows)
    assert (rows > 165).sum() >= 35
    assert (rows <= 165).sum() <= 2
    assert columns(hcc["mixed_units"]) == {"Leucocytes", "Platelets"}
    (repeats,) = [
        each
        for each in rowkin.audit(
            shared / "twitch/musae_FR_target.csv", "mature", id="new_id"
        ).findings
        if each.columns == ("new_id",)
    ]
    assert "2 ids" in repeats.message
    assert "1 of them with different values" in repeats.message

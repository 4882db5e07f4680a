import msgspec
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import rowkin
from rowkin import DataError
from rowkin.data.examples import clinic
from rowkin.persistence.fingerprints import Fingerprints, HashSet, content_hashes, features_of


def by_kind(result):
    return {finding.kind: finding for finding in result.findings}


def scored_rows(model, table, **options):
    return len(rowkin.evaluate(model, table, **options).predicted.rows)


def with_claims(policies, random, rate=0.1):
    return policies.assign(claims=random.poisson(rate * np.where(policies["age"] < 30, 2, 1)))


def with_older_fingerprints(study):
    problem = study.problem
    features = list(features_of(study.model.baseline.encoder, problem.frame))
    rows = HashSet.of(content_hashes(features, problem.outcome.y, problem.outcome.exposure))
    older = Fingerprints(rows=rows, ids=study.model.fingerprints.ids)
    return msgspec.structs.replace(study.model, fingerprints=older, population=None)


@pytest.fixture(scope="module")
def book():
    random = np.random.default_rng(1)
    policies = pd.DataFrame(
        {
            "policy_id": [f"P{number}" for number in range(2_000)],
            "age": random.integers(18, 80, 2_000),
            "value": random.integers(2_000, 60_000, 2_000),
        }
    )
    table = with_claims(policies, random)
    return table, rowkin.fit(table, "claims", task="count", models="glm")


def test_copies_are_left_out_with_or_without_ids(cli, results):
    patients = clinic(700).dropna(subset="outcome")
    study = rowkin.fit(patients[:400], "outcome", models="forest")
    study.save("model")
    patients.to_csv("all.csv", index=False)
    assert cli("evaluate model all.csv --out out").status == 0
    auc = roc_auc_score(
        patients["outcome"][400:] == "died", study.predict(patients[400:])["p_died"]
    )
    assert results("out")["scores"]["auc"]["value"] == pytest.approx(auc)
    nameless = patients.drop(columns="patient_id")
    left_out = by_kind(rowkin.evaluate(study, nameless[390:]))["trained_rows"]
    assert left_out.rows == tuple(range(1, 11))
    for table in (patients[:400], nameless[:405]):
        with pytest.raises(DataError, match="all_rows"):
            rowkin.evaluate(study, table)
    assert rowkin.evaluate(study, patients[:400], all_rows=True).scores["auc"].value > auc


@pytest.mark.parametrize("is_older", [False, True])
@pytest.mark.parametrize("dropped", [[], ["policy_id"]])
def test_renewals_are_scored_even_where_they_equal_last_year(book, random, is_older, dropped):
    trained, study = book
    model = with_older_fingerprints(study) if is_older else study
    renewed = with_claims(trained, random, rate=0.15).drop(columns=dropped)
    evaluation = rowkin.evaluate(model, renewed)
    truth = renewed["claims"].sum() / study.predict(trained)["prediction"].sum()
    assert len(evaluation.predicted.rows) == 2_000
    assert evaluation.observed_over_expected.value == pytest.approx(truth)

    both_years = pd.concat([trained.drop(columns=dropped), renewed], ignore_index=True)
    evaluation = rowkin.evaluate(model, both_years)
    assert len(evaluation.predicted.rows) == pytest.approx(2_000, abs=2)
    assert evaluation.observed_over_expected.value == pytest.approx(truth, rel=0.002)
    with pytest.raises(DataError, match="trained on"):
        rowkin.evaluate(model, trained.drop(columns=dropped))


def test_copies_that_cannot_be_told_from_renewals_go_with_them(book, random):
    trained, study = book
    new = with_claims(trained[:300].assign(value=trained["value"] + 1), random)
    mixed = pd.concat([trained[:1_500], with_claims(trained[1_500:], random), new])
    assert rowkin.evaluate(study, mixed).predicted.rows.tolist() == list(range(2_001, 2_301))


@pytest.mark.parametrize("is_coarse", [False, True])
def test_another_cohort_numbered_alike_is_scored(random, is_coarse):
    def cohort(n_rows):
        stage = random.integers(3, size=n_rows)
        table = pd.DataFrame({"patient_id": np.arange(n_rows) + 1, "stage": stage})
        table["sex"] = random.choice(["f", "m"], n_rows)
        if not is_coarse:
            table["age"] = random.integers(30, 90, n_rows)
        return table.assign(died=random.random(n_rows) < expit(3 * stage - 4))

    trained = cohort(540)
    study = rowkin.fit(trained, "died", models="glm")
    for later in (cohort(555), cohort(60), cohort(555).drop(columns="patient_id")):
        assert scored_rows(study, later) == len(later)
    for later in (trained, trained[:100], trained.drop(columns="patient_id")):
        with pytest.raises(DataError, match="trained on"):
            rowkin.evaluate(study, later)


def test_the_verdict_leads_with_observed_over_expected(book, random):
    trained, study = book
    steady = rowkin.evaluate(study, with_claims(trained, random))
    assert not {"miscalibrated", "drift"} & by_kind(steady).keys()
    older = with_claims(trained.assign(age=trained["age"] + 15), random, rate=0.25)
    worse = rowkin.evaluate(study, older)
    assert worse.summary()["observed_over_expected"].low > 1.5
    assert by_kind(worse)["drift"].columns == ("age",)
    html = rowkin.report(worse).html
    assert html.index("Observed over expected is") < html.index("The model is off")
    assert "Actual against expected: age" in html
    assert "Drift: age" in html


def test_a_signed_target_and_several_classes_have_a_level_too(random):
    table = pd.DataFrame({"x": random.normal(size=600)})
    table["y"] = table["x"] + random.normal(size=600)
    study = rowkin.fit(table[:300], "y", models="glm")
    shifted = rowkin.evaluate(study, table[300:].assign(y=table["y"] + 1))
    assert shifted.levels[0].difference.value == pytest.approx(1, abs=0.25)
    assert "Observed minus expected" in rowkin.report(shifted).html

    table["y"] = pd.cut(table["y"], [-9, -1, 1.5, 9], labels=list("abc")).astype(str)
    later = table[300:].replace({"y": {"a": "b"}})
    evaluation = rowkin.evaluate(rowkin.fit(table[:300], "y", models="glm"), later)
    assert {each.name for each in evaluation.levels if each.is_off} == {"y = a", "y = b"}
    assert "Each class" in rowkin.report(evaluation).html


def test_results_are_shown_by_period(book, random, cli, results):
    trained, study = book
    later = with_claims(trained, random).assign(quarter=np.resize(["Q1", "Q2"], 2_000))
    study.save("model")
    later.to_csv("later.csv", index=False)
    assert cli("evaluate model later.csv --time quarter --out out").status == 0
    assert results("out")["by_period"]
    by_period = rowkin.evaluate(study, later, time="quarter").by_period
    assert by_period["actual"].tolist() == pytest.approx(later.groupby("quarter")["claims"].mean())


def test_rows_after_the_training_period_are_new_whatever_they_repeat(book):
    trained = book[0].assign(year=np.resize([2020, 2021, 2022, 2023], 2_000))
    study = rowkin.fit(trained, "claims", task="count", time="year", models="glm")
    evaluation = rowkin.evaluate(study, pd.concat([trained, trained.assign(year=2024)]))
    assert evaluation.by_period["rows"].to_dict() == {"2024": 2_000}


def test_intervals_follow_the_models_groups_and_shared_ones_are_named(random):
    def visits(first):
        subject = np.repeat(np.arange(50), 20)
        x = random.normal(size=1_000)
        y = 10 + x + 2 * random.normal(size=50)[subject] + 0.1 * random.normal(size=1_000)
        return pd.DataFrame({"who": [f"s{first + each}" for each in subject], "x": x, "y": y})

    study = rowkin.fit(visits(0), "y", group="who", models="glm")
    later = visits(40)
    grouped = rowkin.evaluate(study, later)
    ungrouped = rowkin.evaluate(study, later.drop(columns="who"))
    widths = [each.scores["mae"].high - each.scores["mae"].low for each in (grouped, ungrouped)]
    assert widths[0] / widths[1] == pytest.approx(20**0.5, rel=0.2)
    assert by_kind(grouped)["shared_groups"].row_count == 200
    assert "no_group" in by_kind(ungrouped)


def test_blanks_that_were_zeros_in_training_are_zeros_later(random, tmp_path):
    table = pd.DataFrame({"x": random.normal(size=900), "area": random.choice(list("ab"), 900)})
    claims = random.poisson(np.where(table["area"] == "a", 0.3, 1.2))
    table["claims"] = np.where(claims > 0, claims, np.nan)
    options = {"task": "count", "blank_target": "zero", "models": "tables", "effort": "quick"}
    rowkin.fit(table[:600], "claims", **options).model.save(tmp_path / "model.rowkin")
    evaluation = rowkin.evaluate(tmp_path / "model.rowkin", table[600:])
    assert evaluation.levels[0].observed == pytest.approx(claims[600:].mean())

    def revised(rows):
        return rowkin.revise(tmp_path / "model.rowkin", rows, edits={"(base)": 2.0})

    revision = revised(table)
    assert revision.cost == revised(table.fillna(0)).cost
    with pytest.raises(rowkin.InputError, match="A revised model has no"):
        revision.predict(table, interval=0.9)
    moved = rowkin.evaluate(revision, table[600:], recalibrate="intercept").recalibrated
    assert "high" in moved.predict(table, interval=0.9)

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from sklearn.neighbors import KNeighborsClassifier

import rowkin
from rowkin import DataError, OptionError
from rowkin.data.examples import motor_portfolio, motor_truth


def kinds(study):
    return {(finding.kind, *finding.columns) for finding in study.findings}


def glm(table, target="outcome", **options):
    return rowkin.fit(table, target, models=["glm"], **options)


def test_default_fit_finds_the_true_frequencies():
    policies = motor_portfolio(30_000)
    study = rowkin.fit(policies, "claims", exposure="years")
    assert {"glm", "boosted", "neural", "blend"} <= set(study.models)
    assert study.problem.left_out.keys() >= {"policy_id", "paid"}
    known, truth = policies.dropna(), motor_truth(policies).prod(axis=1)
    assert np.corrcoef(study.predict(policies, rate=True)["rate"], truth)[0, 1] > 0.85
    for name in study.models:
        assert study.predict(known, use=name)["prediction"].sum() == pytest.approx(
            known["claims"].sum()
        )
    assert (
        study.predictions["policy_id"].tolist()
        == policies["policy_id"][policies["claims"].isna()].tolist()
    )
    assert study.gain.low > 0
    assert study.chosen == study.leaderboard.index[0]


def test_pure_noise_scores_as_guessing(random):
    table = pd.DataFrame(random.normal(size=(760, 30))).assign(y=random.random(760) < 0.3)
    study = rowkin.fit(table, "y")
    assert study.scores["auc"].low < 0.5 < study.scores["auc"].high
    assert "Do not rely on it" in repr(rowkin.report(study))
    assert "depend most on" not in repr(rowkin.report(study))


def test_the_number_of_threads_changes_no_byte(tmp_path):
    policies = motor_portfolio(45_000)
    for jobs in (1, 3):
        rowkin.fit(policies, "claims", exposure="years", jobs=jobs).save(tmp_path / str(jobs))
    assert (tmp_path / "1").read_bytes() == (tmp_path / "3").read_bytes()


def test_copies_of_a_row_cannot_flatter_the_score(random):
    table = pd.DataFrame(random.normal(size=(200, 4))).assign(y=random.random(200) < 0.5)
    study = rowkin.fit(pd.concat([table] * 4), "y", models=[KNeighborsClassifier(1)])
    assert study.models["KNeighborsClassifier"].scores["auc"].value < 0.6
    assert list(study.model.models) == ["baseline"]
    assert ("not_saved",) in kinds(study)


def test_a_group_stays_on_one_side(random):
    people = pd.DataFrame(random.normal(size=(160, 3))).assign(
        who=range(160), y=random.random(160) < 0.5
    )
    visits = pd.concat([people] * 5, ignore_index=True)
    visits[[0, 1, 2]] += random.normal(0, 0.01, (800, 3))

    def auc(table, **options):
        study = rowkin.fit(table, "y", models={"near": KNeighborsClassifier(1)}, **options)
        return study.models["near"].scores["auc"].value

    assert auc(visits.drop(columns="who")) > 0.95
    assert auc(visits, group="who") < 0.62
    assert auc(visits, drop="who") < 0.62


@pytest.mark.parametrize("how", ["value", "category", "gap", "some gaps"])
def test_a_giveaway_is_left_out_until_kept(how, patients, random):
    ill, noise = patients["outcome"] == "ill", random.random(400)
    patients["leak"] = {
        "value": ill + noise / 2,
        "category": np.where(ill, random.choice(["a", "b"], 400), "c"),
        "gap": np.where(ill, noise, np.nan),
        "some gaps": np.where(ill & (random.random(400) < 0.7), noise, np.nan),
    }[how]
    study = glm(patients)
    assert kinds(study) >= {("reveals_target", "leak"), ("identifier", "patient")}
    assert study.model.schema.names == ["age", "dose", "smoker", "ward", "seen"]
    assert "leak" in glm(patients, keep="leak").model.schema.names


def test_honest_columns_are_not_taken_for_ids_or_giveaways(patients, random):
    patients["marker"] = (patients["outcome"] == "ill") * 3 + random.normal(size=400)
    patients["income"] = np.sort(random.lognormal(11, 1, 400).astype(int))
    patients["counter"] = random.permutation(400) + 1
    assert set(glm(patients).problem.left_out) == {"outcome", "patient", "counter"}


def test_a_copy_of_an_amount_in_other_units_is_left_out(patients):
    patients["log_age"] = np.log(patients["age"])
    assert ("reveals_target", "log_age") in kinds(glm(patients, "age"))


def test_free_text_and_dates_carry_signal(random):
    words = np.array(["pain", "calm", "walks", "sleeps", "eats", "well", "left", "right", "arm"])
    notes = [" ".join(random.choice(words, 5)) for _ in range(800)]
    day = pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 900, 800), "D")
    table = pd.DataFrame({"note": notes, "day": day})
    table["y"] = (
        2.0 * table["note"].str.contains("pain") + day.day_of_week + random.normal(size=800)
    )
    study = glm(table, "y")
    assert study.summary()["columns"] == {"note": "text", "day": "date"}
    assert study.scores["rmse"].value < 1.08


def test_weights_move_the_prediction_and_their_scale_does_not(random):
    y = np.tile([0.5, 10.5], 100) + random.normal(0, 0.01, 200)
    table = pd.DataFrame({"x": random.normal(size=200), "y": y, "w": np.tile([9, 1], 100)})
    light, heavy = (glm(table.assign(w=table["w"] * k), "y", weight="w") for k in (1, 1000))
    assert light.predict(table)["prediction"].mean() == pytest.approx(1.5, abs=0.1)
    assert_frame_equal(light.predict(table), heavy.predict(table))


def test_positive_class_and_recall_threshold_are_saved(patients, tmp_path):
    study = glm(patients, positive="WELL", threshold="recall=0.95")
    assert study.scores["recall"].value == pytest.approx(0.95, abs=0.025)
    study.save(tmp_path / "model")
    found = rowkin.predict(tmp_path / "model", patients)
    threshold = study.summary()["threshold"]
    assert threshold < 0.45
    assert ((found["prediction"] == "well") == (found["p_well"] >= threshold)).all()


def test_several_classes_with_a_rare_one(patients):
    patients["grade"] = (
        np.digitize(patients["age"] + patients["dose"].fillna(0) / 300, [55, 70]) * 10
    )
    patients.loc[0, "grade"] = 5
    with pytest.raises(OptionError, match="task='classification'"):
        glm(patients, "grade")
    study = rowkin.fit(patients, "grade", task="classification", models="glm,boosted,blend")
    found = study.predict(patients)
    assert list(found) == ["patient", "prediction", "p_0", "p_5", "p_10", "p_20"]
    assert_allclose(found.iloc[:, 2:].sum(axis=1), 1)
    assert (found["prediction"] == patients["grade"]).mean() > 0.8
    assert ("rare_class", "grade") in kinds(study)


def test_blank_counts_without_zeros_are_asked_about():
    policies = motor_portfolio(2_000).dropna()
    blanks = policies.assign(claims=policies["claims"].replace(0, pd.NA))
    with pytest.raises(DataError, match="blank_target='zero'"):
        glm(blanks, "claims", exposure="years")
    settled = glm(blanks, "claims", exposure="years", blank_target="zero")
    assert settled.scores == glm(policies, "claims", exposure="years").scores


def test_exposure_as_an_input_and_rates_without_one():
    policies = motor_portfolio(3_000)
    policies.loc[2999, "years"] = np.nan
    study = glm(policies, "claims", exposure="years", keep="years")
    assert "years" in study.model.schema.names
    assert study.predictions["rate"].notna().all()
    assert study.predictions["prediction"].isna().sum() == 1
    with pytest.raises(DataError, match="rate=True"):
        study.predict(policies.drop(columns="years"))
    rates = study.predict(policies.drop(columns="years"), rate=True)["rate"]
    assert_allclose(rates, study.predict(policies.assign(years=1))["prediction"])


def test_an_unseen_category_gets_the_average_level_and_is_counted(patients):
    study = glm(patients)
    rows = patients.iloc[[0, 0, 0, 0]].assign(ward=["North", " SOUTH", "Attic", "Cellar"])
    found = study.predict(rows)
    north, south, attic, cellar = found["p_ill"]
    assert north < attic == cellar < south
    assert [(each.kind, each.rows) for each in found.attrs["findings"]] == [
        ("unseen_category", (3, 4))
    ]


@pytest.mark.slow
def test_hcc(shared):
    assert 0.77 < rowkin.fit(shared / "clinical/hcc.csv", "Class").scores["auc"].value < 0.86


@pytest.mark.slow
def test_french_motor_claims(shared):
    from sklearn.metrics import mean_poisson_deviance

    policies = pd.read_csv(shared / "claims/freMTPL2freq_wm.csv.gz")
    is_test = policies.pop("set") == "test"
    study = rowkin.fit(
        policies.assign(ClaimNb=policies["ClaimNb"].mask(is_test)), "ClaimNb", exposure="Exposure"
    )
    assert kinds(study) >= {("identifier", "IDpol"), ("reveals_target", "ClaimTotal")}
    for use, most in {None: 23.52, "neural": 23.55}.items():
        expected = study.predict(policies[is_test], use=use)["prediction"]
        assert 100 * mean_poisson_deviance(policies["ClaimNb"][is_test], expected) <= most

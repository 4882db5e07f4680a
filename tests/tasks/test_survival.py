import html

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import roc_auc_score
from statsmodels.duration.survfunc import SurvfuncRight

import rowkin
from rowkin.data.examples import cohort, cohort_truth, community
from rowkin.data.files import read_table
from rowkin.errors import InputError
from rowkin.options.task import TaskSpec
from rowkin.problem.problem import build_problem
from rowkin.tasks.survival_report import risk_group_curves

INPUTS = ["age", "size_mm", "nodes", "grade", "chemotherapy", "bmi"]


def one_cause(rows, seed):
    """Relapse or death. No two times are tied."""
    patients = cohort(rows, seed=seed).dropna()
    jitter = np.random.default_rng(seed).uniform(0, 0.01, len(patients))
    is_event = patients["status"] != "censored"
    return patients[INPUTS].assign(years=patients["years"] + jitter, event=is_event.astype(int))


@pytest.fixture(scope="module")
def study():
    return rowkin.fit(
        one_cause(800, 0),
        "event",
        follow_up="years",
        horizon=[5, "2.50"],
        models="glm,tables,blend",
    )


@pytest.fixture(scope="module")
def later():
    return one_cause(400, 1)


def task_of(table, **spec):
    return build_problem(read_table(table), TaskSpec(target=table.columns[-1], **spec)).task


def test_it_is_saved_reported_and_explained(study, later, tmp_path, results):
    rowkin.write(study, tmp_path)
    page = (tmp_path / "report.html").read_text("utf-8")
    for title in (
        "Calibration at 2.50 years",
        "Curves by risk group",
        "Are the hazards proportional",
    ):
        assert title in page
    assert {"c_index", "auc", "brier"} <= results(tmp_path)["scores"].keys()

    path = tmp_path / "model.rowkin"
    predictions = rowkin.predict(path, later[INPUTS])
    assert list(predictions) == ["prediction", "risk_5", "risk_2.50"]
    assert_allclose(predictions, study.predict(later))
    assert_allclose(study.predict_curves(later, [5, 2.5]), predictions.iloc[:, 1:])
    assert_allclose(study.predict(later, horizon=2.5)["prediction"], predictions["risk_2.50"])
    for use in study.model.models:
        shares = rowkin.explain(path, later[:20], use=use).contributions[["base", *INPUTS]]
        risk = study.predict(later[:20], use=use)["prediction"]
        assert_allclose(-np.expm1(-np.exp(shares.sum(axis=1))), risk)


def test_scores_match_a_calculation_by_hand(study, later):
    evaluation = rowkin.evaluate(study, later)
    risk = study.predict(later)["prediction"].to_numpy()
    time, is_event = later["years"].to_numpy(), later["event"].to_numpy() == 1
    censoring = SurvfuncRight(time, ~is_event)
    n_passed = np.searchsorted(censoring.surv_times, np.minimum(time, 5))
    weight = (is_event | (time > 5)) / np.append(1, censoring.surv_prob)[n_passed]
    is_case = is_event & (time <= 5)
    scores = {name: each.value for name, each in evaluation.scores.items()}
    assert scores["brier"] == pytest.approx(np.mean(weight * (is_case - risk) ** 2))
    assert scores["auc"] == pytest.approx(roc_auc_score(is_case, risk, sample_weight=weight))
    is_pair = is_event[:, None] & (time[:, None] < time)
    agreement = (np.sign(risk[:, None] - risk) + 1) / 2
    assert scores["c_index"] == pytest.approx(agreement[is_pair].mean())
    observed = np.mean(weight * is_case)
    assert evaluation.observed_over_expected.value == pytest.approx(observed / risk.mean())


def test_no_saved_or_drawn_time_is_a_patients_own(study):
    times = study.problem.outcome.time
    family = study.model.task.family
    assert not np.isin(family.knots, times).any()
    assert np.histogram(times[study.problem.outcome.y == 1], family.knots)[0].min() >= 5
    blocks = study.model.task.report_blocks(study.views.procedure, {}, 0.5)
    (curves,) = (each for each in blocks if each.title == "Curves by risk group")
    assert not np.isin(curves.observed.index, times).any()


@pytest.mark.parametrize("n_events", [3, 4, 7, 12])
def test_nor_is_any_time_of_a_tiny_table(n_events):
    time = np.random.default_rng(n_events).uniform(1, 9, 12)
    table = pd.DataFrame({"x": np.sin(99 * time), "t": time, "died": np.arange(12) < n_events})
    assert not np.isin(task_of(table, follow_up="t").family.knots, time).any()


def test_a_shorter_follow_up_is_scored_at_an_earlier_horizon(study, later):
    is_seen = later["years"] <= 3
    short = later.assign(years=later["years"].clip(upper=3), event=later["event"] * is_seen)
    with pytest.raises(InputError, match="5 lies beyond the follow-up of these rows"):
        rowkin.evaluate(study, short)
    scores = [rowkin.evaluate(study, each, horizon=2).scores for each in (short, later)]
    assert scores[0]["brier"].value == pytest.approx(scores[1]["brier"].value)
    assert scores[0]["brier"].value != rowkin.evaluate(study, later).scores["brier"].value


def test_a_status_without_its_time_can_still_be_explained(study, later):
    assert len(rowkin.explain(study, later.drop(columns="years")[:30]).contributions) == 30


def test_competing_causes_get_a_risk_each_and_blank_rows_are_predicted(tmp_path):
    patients = cohort(1_200)
    study = rowkin.fit(patients, "status", follow_up="years", horizon=5, models="glm")
    assert list(study.predictions) == ["patient_id", "prediction", "risk_relapse_5", "risk_death_5"]
    assert len(study.predictions) == 10
    assert set(study.effects["cause"]) == {"relapse", "death"}
    study.save(tmp_path / "model.rowkin")
    truth = cohort_truth(patients, 5)
    predictions = rowkin.predict(tmp_path / "model.rowkin", patients)
    assert ((predictions[list(truth)] - truth).abs().mean() < 0.04).all()


@pytest.fixture(scope="module")
def of_death():
    """Its event is the rarer cause, and only an effect on the other changes over follow-up."""
    patients = cohort(1_500, seed=2).dropna()[["age", "chemotherapy", "years", "status"]]
    options = {"follow_up": "years", "horizon": 2, "models": "glm", "effort": "quick"}
    return rowkin.fit(patients, "status", positive="death", **options)


def test_a_report_says_which_of_competing_causes_each_claim_is_about(of_death, tmp_path):
    rowkin.write(of_death, tmp_path)
    text = html.unescape((tmp_path / "report.html").read_text())
    assert "deviance over all causes together by" in text
    assert "rise in deviance over all causes together" in text
    assert "The effect of 'chemotherapy' on 'relapse' changes over follow-up" in text
    cohort_table = pd.read_csv(tmp_path / "paper_characteristics.csv")
    assert list(cohort_table)[-3:] == ["censored", "death", "relapse"]


def test_the_curves_of_a_later_cohort_end_with_its_follow_up(of_death):
    later = cohort(600, seed=1).dropna()
    later.loc[later["years"] > 3, ["years", "status"]] = (3, "censored")
    predicted = rowkin.evaluate(of_death, later, by=None, all_rows=True).predicted
    curves = risk_group_curves(of_death.model.task.family, predicted, x_label="", y_label="")
    assert 3 <= curves.observed.index[-1] < 4


def test_curves_are_predicted_on_the_cluster_that_is_named(study, later):
    pytest.importorskip("distributed")
    with pytest.raises(InputError, match="must be a scheduler's address"):
        study.predict_curves(later, cluster=object())


def test_a_study_file_runs_the_same_study_again(tmp_path):
    table = one_cause(120, 2).assign(start=0.001, event=lambda rows: rows["event"] + 1)
    table.to_csv(tmp_path / "rows.csv", index=False)
    options = {"follow_up": "years", "entry": "start", "censored": 1, "horizon": 3, "models": "glm"}
    first = rowkin.fit(tmp_path / "rows.csv", "event", **options)
    first.config.save(tmp_path / "study.toml")
    again = rowkin.fit(config=tmp_path / "study.toml")
    pd.testing.assert_frame_equal(again.predict(table), first.predict(table))


def test_an_audit_measures_a_second_outcome():
    table = one_cause(500, 3)
    leaky = table.assign(months=(12 * table["years"]).round())
    audit = rowkin.audit(leaky, "event", follow_up="years")
    assert (audit.findings[0].kind, audit.findings[0].columns) == ("reveals_target", ("months",))
    assert audit.harms[0].flawed.low > audit.harms[0].mended.high


def test_a_network_is_kept_with_its_times(tmp_path):
    people, friendships = community(300)
    people = people.dropna(subset="adopted")
    random = np.random.default_rng(0)
    is_keen = people.pop("adopted") == "yes"
    people["weeks"] = random.exponential(np.where(is_keen, 3, 20))
    people["left"] = random.random(len(people)) < 0.8
    study = rowkin.fit(
        people, "left", follow_up="weeks", id="person", edges=friendships, models="glm"
    )
    study.save(tmp_path / "model.rowkin")
    loaded = rowkin.load(tmp_path / "model.rowkin")
    pd.testing.assert_frame_equal(loaded.predict(people), study.predict(people))


def statuses(name, *values):
    time = np.random.default_rng(0).uniform(1, 9, 60)
    return pd.DataFrame({"x": np.sin(time * 99), "t": time, name: np.resize(values, 60)})


@pytest.mark.parametrize(
    ("table", "options", "censored", "causes"),
    [
        (statuses("status", 0, 1), {}, ("0",), ("1",)),
        (statuses("status", 2, 0, 1, 2), {}, ("0",), ("1", "2")),
        (statuses("status", 2, 0, 1), {"positive": "2"}, ("0",), ("2", "1")),
        (statuses("status", 2, 0, 1), {"censored": [0, 1]}, ("0", "1"), ("2",)),
        (statuses("status", 1, 2), {"censored": 1}, ("1",), ("2",)),
        (statuses("status", 1, 2), {"censored": 0}, ("0",), ("1", "2")),
        (statuses("status", 1), {}, ("0",), ("1",)),
        (statuses("censored", 0, 1), {}, ("1",), ("0",)),
        (statuses("CNSR", 0, 1), {}, ("1",), ("0",)),
        (statuses("is_alive", "yes", "no"), {}, ("yes",), ("no",)),
        (statuses("churned", True, False), {}, ("False",), ("True",)),
        (statuses("outcome", "Alive", "Dead"), {}, ("Alive",), ("Dead",)),
        (statuses("outcome", "stayed", "relapsed"), {}, ("stayed",), ("relapsed",)),
    ],
)
def test_a_coding_that_the_evidence_or_the_user_settles_is_read(table, options, censored, causes):
    timeline = task_of(table, follow_up="t", **options).timeline
    assert (timeline.censored, timeline.causes) == (censored, causes)


FLAGS = statuses("status", 0, 1)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (statuses("status", 1, 2), {}, r"censored='1' or censored='2'\. R's coding"),
        (statuses("cens", 0, 1), {}, "nothing settles which"),
        (statuses("not_censored", 0, 1), {}, "nothing settles which"),
        (statuses("arm", "left", "right"), {}, "nothing settles which"),
        (statuses("status", 0), {}, "records no event"),
        (statuses("status", 1, *[0] * 59), {}, "'1' in only 1 row"),
        (statuses("status", *range(30)), {}, "too many for a status"),
        (FLAGS, {"censored": "9"}, "has no value '9'"),
        (FLAGS.assign(t=[-1, *FLAGS["t"][1:]]), {}, "Row 1 has 't' = -1.* zero or more"),
        (FLAGS.assign(t=[None, *FLAGS["t"][1:]]), {}, "Row 1 has 't' = nothing"),
        (FLAGS.assign(x=1.5), {"entry": "x"}, "'x' = 1.5, but follow-up cannot end before entry"),
        (FLAGS, {"horizon": 30}, "30 lies beyond the follow-up"),
        (FLAGS, {"horizon": 0.1}, "No event had happened"),
        (FLAGS, {"horizon": "5y"}, "must be a number above zero"),
        (FLAGS, {"horizon": [5, 5.0]}, "given twice"),
        (FLAGS, {"follow_up": None, "horizon": 5}, "needs its `follow_up` column"),
        (FLAGS, {"exposure": "x"}, "does not go with"),
        (FLAGS, {"task": "count"}, "does not go with"),
        (FLAGS, {"keep": "t"}, "cannot be kept"),
        (FLAGS.assign(t=pd.date_range("2020", periods=60)), {}, "must both hold dates"),
    ],
)
def test_bad_input_gets_one_clear_message(table, options, message):
    with pytest.raises(InputError, match=message):
        task_of(table, **{"follow_up": "t"} | options)


def test_two_dates_give_the_days_between_them():
    start = pd.date_range("2020", periods=60)
    days = (30 * FLAGS["t"]).round()
    table = FLAGS.assign(x=start, t=start + pd.to_timedelta(days, unit="D"))
    outcome = task_of(table, follow_up="t", entry="x").read(read_table(table))
    assert outcome.time.tolist() == days.tolist()
    assert not outcome.entry.any()

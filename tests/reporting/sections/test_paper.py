"""The files of a paper, used as a reader would use them."""

import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

import rowkin

HOSTILE = "<script>=1+1"


def cohort(seed, n_rows):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "age": random.normal(60, 11, n_rows).round(),
            "crp": (random.lognormal(2, 1.1, n_rows) + 0.1).round(1),
            "smoker": random.integers(0, 2, n_rows),
            "hospital": random.choice(["North", "South", HOSTILE], n_rows),
        }
    )
    log_risk = ((table["age"] - 57) / 13) ** 2 + 0.5 * np.log(table["crp"]) + table["smoker"] - 3.5
    table.loc[random.random(n_rows) < 0.1, "age"] = np.nan
    return table, log_risk.clip(upper=2).to_numpy(), random


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    table, log_odds, random = cohort(0, 1_600)
    table["death"] = (random.random(len(table)) < expit(log_odds)).astype(float)
    table.loc[:6, "death"] = np.nan
    study = rowkin.fit(table, "death", models=["glm", "tables"], jobs=1)
    assert "paper" not in vars(study)
    return table, study, rowkin.write(study, tmp_path_factory.mktemp("classes")).folder


@pytest.fixture(scope="module")
def times(tmp_path_factory):
    table, log_hazard, random = cohort(1, 1_600)
    # A smoker's hazard comes early, and another cause competes.
    own = (random.exponential(size=1_600) / np.exp(log_hazard)) ** (0.7 + table["smoker"])
    times = [random.uniform(0, 8, 1_600), own, random.exponential(12 - 6 * table["smoker"])]
    table = table.assign(years=np.min(times, axis=0).round(2), status=np.argmin(times, axis=0))
    study = rowkin.fit(table, "status", follow_up="years", horizon=[2, 4], models=["glm"], jobs=1)
    return table, study, rowkin.write(study, tmp_path_factory.mktemp("times")).folder


def by_hand(equation, table):
    """The linear predictor, from nothing but the printed terms."""
    total = np.zeros(len(table))
    for column, term, coefficient in equation[["column", "term", "coefficient"]].to_numpy():
        if column == "(intercept)":
            total += coefficient
        elif term == "(empty)":
            total += coefficient * table[column].isna()
        elif column == "hospital":
            total += coefficient * (table[column] == term)
        else:
            names = {"x": table[column], "ln": np.log, "max": np.maximum}
            total += coefficient * eval(term.replace("^", "**"), names).fillna(0)
    return np.asarray(total)


def test_the_printed_equation_gives_the_models_own_risks(classes):
    table, study, folder = classes
    equation = pd.read_csv(folder / "paper_equation.csv")
    assert equation["term"].str.contains("^3", regex=False).any()
    assert equation["term"].str.startswith("ln").any()
    expected = study.predict(table, use="glm")["p_1"]
    assert_allclose(expit(by_hand(equation, table)), expected, atol=1e-4)


def test_the_printed_hazards_give_the_models_own_risks_where_causes_compete(times):
    table, study, folder = times
    parts = dict(iter(pd.read_csv(folder / "paper_equation.csv").groupby("part")))
    baseline = pd.read_csv(folder / "paper_baseline.csv")
    assert {"LP", "Z1", "LP, cause 2"} <= set(parts)

    def steps(cause):
        if f"H0{cause}" in baseline:
            shares = np.diff(baseline[f"H0{cause}"], prepend=0)[None]
        else:
            names = [name for name in parts if re.fullmatch(rf"Z\d{cause}", name)]
            bounds = {z: baseline.loc[0, [f"least {z}", f"most {z}"]] for z in names}
            sizes = {z: by_hand(parts[z], table).clip(*bounds[z]) for z in names}
            changes = [np.outer(sizes[z], baseline[f"m{z[1:]}"]) for z in names]
            shares = baseline[f"w{cause}"].to_numpy() * np.exp(sum(changes))
            shares /= shares[:, baseline["time"] <= 2].sum(axis=1, keepdims=True)
        return np.exp(by_hand(parts[f"LP{cause}"], table))[:, None] * shares

    own, either = steps(""), steps("") + steps(", cause 2")
    gained = np.exp(either - either.cumsum(axis=1)) * -np.expm1(-either) * own / either
    risk = gained[:, baseline["time"] <= 4].sum(axis=1)
    assert_allclose(risk, study.predict(table, use="glm")["risk_1_4"], atol=1e-4)


def falls_in(cells, level):
    if cells.dtype == "str":
        return cells.isin(level.split(", "))
    is_in = np.zeros(len(cells), bool)
    for part in level.split(", "):
        numbers = [float(each) for each in re.findall(r"[\d.]+", part)]
        if part == "(empty)":
            is_in |= cells.isna()
        elif part.startswith("under"):
            is_in |= cells < numbers[0]
        elif part.endswith("over"):
            is_in |= cells >= numbers[0]
        else:
            is_in |= cells.between(numbers[0], numbers[-1], "left" if "under" in part else "both")
    return is_in


def test_points_added_by_hand_come_close_to_the_risks_of_the_tables(classes):
    table, study, folder = classes
    total = np.zeros(len(table), int)
    n_matches = np.zeros(len(table), int)
    points = pd.read_csv(folder / "paper_points.csv", dtype={"level": str})
    for name, level, own in points.to_numpy():
        total += own * falls_in(table[name], level)
        n_matches += falls_in(table[name], level)
    assert (n_matches == points["table"].nunique()).all()
    assert points.query("table == 'smoker'")["level"].tolist() == ["0", "1"]
    risk = pd.read_csv(folder / "paper_points_risk.csv", index_col="total").iloc[:, 0] / 100
    errors = risk[total].to_numpy() - study.predict(table, use="tables")["p_1"]
    assert abs(errors.mean()) < 0.002
    assert errors.abs().max() < 0.05


@pytest.mark.parametrize("kind", ["classes", "times"])
def test_every_file_is_listed_has_a_legend_and_keeps_text_as_text(kind, request, results):
    _, _, folder = request.getfixturevalue(kind)
    written = {path.name for path in folder.glob("paper_*")}
    assert written <= set(results(folder)["files"])
    legends = set(pd.read_csv(folder / "paper_legends.csv")["file"])
    tables = ("characteristics", "sample_size", "performance", "thresholds", "subgroups", "tripod")
    figures = ("flow", "calibration", "decision_curve", "subgroups_1", "spline_1")
    assert {f"paper_{name}.csv" for name in tables} <= legends
    assert {f"paper_{name}.svg" for name in figures} <= legends <= written
    assert set(re.findall(r"paper_\w+\.\w+", (folder / "paper_tripod.csv").read_text())) <= written
    texts = {
        path.name: list(ElementTree.parse(path).getroot().itertext())
        for path in folder.glob("*.svg")
    }
    assert HOSTILE in texts["paper_subgroups_1.svg"]
    assert "<script" not in (folder / "report.html").read_text()


def test_the_flow_accounts_for_every_row(classes):
    table, study, _ = classes
    assert study.paper.flow.set_index("label")["rows"].to_dict() == {
        "in the table": 1_600,
        "no outcome recorded": 7,
        "analysed": 1_593,
        "death = 0": (table["death"] == 0).sum(),
        "death = 1": table["death"].sum(),
    }


@pytest.mark.parametrize("kind", ["classes", "times"])
def test_the_paper_and_the_rest_of_the_report_give_the_same_scores(kind, request):
    _, study, _ = request.getfixturevalue(kind)
    for name in ("auc", "brier", "calibration_slope"):
        assert vars(study.paper.main.scores[name]) == pytest.approx(vars(study.scores[name]), 1e-3)


@pytest.mark.parametrize(("kind", "column"), [("classes", "p_1"), ("times", "prediction")])
def test_a_sentence_names_the_outcome_and_gives_the_risk_that_predict_does(kind, column, request):
    table, study, _ = request.getfixturevalue(kind)
    sentence = study.explain(table.head(20), use="glm").sentence(9)
    risk = study.predict(table.head(20), use="glm")[column].iloc[8]
    event = "death" if kind == "classes" else "status = 1 by .*2.*"
    assert re.match(rf"The risk of {event} is {risk:.1%}, against .* percentage points", sentence)


def test_a_count_or_a_handful_of_events_gets_no_paper(random):
    table = pd.DataFrame({"x": random.normal(size=60), "y": np.arange(60) < 4})
    assert rowkin.fit(table, "y", models=["glm"], jobs=1).paper is None
    amounts = table.assign(y=random.normal(size=60))
    assert rowkin.fit(amounts, "y", models=["glm"], jobs=1).paper is None

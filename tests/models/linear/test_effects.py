import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import linalg, optimize, stats
from scipy.special import expit, softmax

import rowkin
from rowkin.models import GLMClassifier, GLMRegressor

NUMBERS = ["effect", "low", "high"]


def effects_of(model, X, y, **keywords):
    return model.fit(X, y, **keywords).tables_["effects"].set_index(["column", "level"])


@pytest.fixture
def visits(random):
    patient = np.repeat(np.arange(40), 8)
    table = pd.DataFrame({"patient": patient, "treated": patient % 2, "x": random.normal(size=320)})
    frailty = random.normal(0, 1.5, 40)[patient]
    return table.assign(ill=random.logistic(table["treated"] + table["x"] + frailty - 2) > 0)


def test_separated_classes_get_half_a_row_more_in_each_cell():
    X = pd.DataFrame({"kind": ["a"] * 30 + ["b"] * 20})
    row = effects_of(GLMClassifier(), X, X["kind"] == "b").loc["kind", "b"]
    assert row["effect"] == pytest.approx(np.log(30.5 * 20.5 / 0.25), abs=1e-3)
    assert 0 < row["low"] < row["high"] < np.inf
    assert "Separated" in row["note"]


def test_a_number_that_separates_gets_a_step_whose_ratio_can_be_read(random):
    x = random.normal(size=(500, 1))
    (row,) = GLMClassifier().fit(x, x[:, 0] > 0).tables_["effects"].itertuples()
    assert row.level in ("+0.1", "+0.01")
    assert 0 < row.low < row.effect <= 10


def test_firths_estimate_maximises_the_penalised_likelihood_of_several_classes(random):
    x = np.sort(random.normal(size=45))
    y = np.repeat([0, 1, 2], [20, 15, 10])
    design = sm.add_constant(x)

    def penalised_loss(flat):
        p = softmax(np.column_stack([0 * x, design @ flat.reshape(2, 2).T]), axis=1)
        information = sum(
            np.kron(np.diag(q) - np.outer(q, q), np.outer(row, row))
            for q, row in zip(p[:, 1:], design, strict=True)
        )
        return -np.log(p[np.arange(45), y]).sum() - np.linalg.slogdet(information)[1] / 2

    expected = optimize.minimize(penalised_loss, np.zeros(4)).x[[1, 3]]
    found = effects_of(GLMClassifier(), x[:, None], y)
    steps = found.index.get_level_values("level").astype(float)
    assert_allclose(found["effect"] / steps, expected, rtol=5e-3)


def test_firths_equations_are_solved_with_nearly_as_many_columns_as_rows():
    random = np.random.default_rng(1)
    X = random.normal(size=(150, 100))
    y = random.logistic(X[:, :5].sum(axis=1)) > 0
    found = effects_of(GLMClassifier(splines=False), X, y)
    slopes = found["effect"].to_numpy() / found.index.get_level_values("level").astype(float)
    design = sm.add_constant(X)

    def adjusted_score(intercept):
        p = expit(design @ np.append(intercept, slopes))
        weighted = design * np.sqrt(p * (1 - p))[:, None]
        leverage = np.sum(np.linalg.qr(weighted).Q ** 2, axis=1)
        return design.T @ (y - p + leverage * (0.5 - p))

    intercept = optimize.brentq(lambda each: adjusted_score(each)[0], -3, 3)
    assert_allclose(adjusted_score(intercept), 0, atol=1e-3)


def test_several_classes_match_statsmodels_against_the_commonest(random):
    X = random.normal(size=(900, 2))
    y = (X @ [[1, 0, -1], [0, 1, 0]] + [0, 1, 0] + random.gumbel(size=(900, 3))).argmax(axis=1)
    relabelled = np.array([1, 0, 2])[y]
    plain, robust = (
        sm.MNLogit(relabelled, sm.add_constant(X)).fit(disp=0, cov_type=kind)
        for kind in ("nonrobust", "HC0")
    )
    found = effects_of(GLMClassifier(), X, y)
    assert found["class"].tolist() == ["0", "0", "2", "2"]
    assert set(found["against"]) == {"1"}
    assert_allclose(found[["low", "high"]], plain.conf_int()[:, 1:].reshape(4, 2), atol=1e-3)
    # Copies of a row that share a group are no further evidence.
    twice = np.tile(np.arange(900), 2)
    found = effects_of(GLMClassifier(), X[twice], y[twice], groups=twice)
    assert_allclose((found["high"] - found["low"]) / 3.92, robust.bse[1:].T.ravel(), rtol=0.02)


@pytest.mark.parametrize("size", [2, 30])
def test_groups_get_bell_and_mccaffreys_errors(size, random):
    group = np.repeat(np.arange(12), size)
    X = np.column_stack([group % 2, np.tile(np.linspace(-1, 1, size), 12)])
    y = random.choice([-1, 1], 12)[group] + random.normal(0, 0.1, len(group))
    design = sm.add_constant(X)
    sensitivity = np.linalg.pinv(design)
    freedom = np.eye(len(y)) - design @ sensitivity
    residual = freedom @ y
    influences = [
        sensitivity[1, rows] @ linalg.inv(linalg.sqrtm(freedom[rows][:, rows])) @ residual[rows]
        for rows in (group == each for each in range(12))
    ]
    row = effects_of(GLMRegressor(), X, y, groups=group).iloc[0]
    expected = stats.t.ppf(0.975, 10) * np.linalg.norm(influences)
    assert row["high"] - row["effect"] == pytest.approx(expected, rel=1e-6)


def test_a_study_publishes_effects_that_allow_for_its_groups(visits, tmp_path):
    study = rowkin.fit(visits, "ill", group="patient", models="glm", jobs=1)
    rowkin.write(study, tmp_path)
    written = pd.read_csv(tmp_path / "effects.csv")
    assert list(written)[:6] == ["column", "level", "value", "low", "high", "p"]
    design = sm.add_constant(visits[["treated", "x"]])
    expected = sm.Logit(visits["ill"], design).fit(
        disp=0, cov_type="cluster", cov_kwds={"groups": visits["patient"]}
    )
    found = np.log(written.dropna(subset="p")[["value", "low", "high"]])
    assert_allclose(found["value"], expected.params[1:], atol=1e-3)
    assert_allclose((found["high"] - found["low"]) / 3.92, expected.bse[1:], rtol=0.12)
    results = json.loads((tmp_path / "results.json").read_text())
    assert [row["value"] for row in results["effects"]] == pytest.approx(list(written["value"]))
    assert "40 groups" in results["effects_method"]
    assert "40 groups" in (tmp_path / "report.html").read_text()


def test_effects_allow_for_subjects_that_no_column_names(random):
    subjects = pd.DataFrame(random.normal(size=(80, 4)), columns=["age", "height", "bmi", "y"])
    table = subjects.loc[np.repeat(np.arange(80), 6)].reset_index(drop=True)
    table["week"] = np.tile(np.arange(6), 80)
    table["y"] = table["y"] > 0
    study = rowkin.fit(table, "y", models="glm", jobs=1)
    assert "80 groups" in study.effects.attrs["method"]


def test_oversampling_changes_no_effect_and_selection_widens_them(visits, random):
    table = visits[["x", "ill"]]
    plain = rowkin.fit(table, "ill", models="glm", jobs=1).effects
    oversampled = rowkin.fit(table, "ill", models="glm", oversample=True, jobs=1).effects
    assert_allclose(oversampled[["value", "low"]], plain[["value", "low"]], rtol=1e-3)
    wide = table.assign(**{name: random.normal(size=320) for name in "abc"})
    selected = rowkin.fit(wide, "ill", models="glm", select=1, jobs=1).effects
    assert selected["p"].item() == pytest.approx(4 * plain["p"].item(), rel=0.01)
    assert selected["low"].item() < plain["low"].item()
    assert "selected" in selected["note"].item()


def test_the_scale_of_weights_changes_no_interval(visits, random):
    weight = random.lognormal(size=320)
    small, large = (
        effects_of(GLMClassifier(), visits[["x"]], visits["ill"], sample_weight=weight * scale)
        for scale in (1e-3, 1e3)
    )
    assert_allclose(small[NUMBERS], large[NUMBERS], atol=1e-4)


def test_aliased_and_constant_columns_get_no_estimate(random):
    X = pd.DataFrame({"cm": random.normal(size=100), "same": 3.0})
    X["inches"] = X["cm"] / 2.54
    y = X["cm"] + random.normal(size=100)
    found = effects_of(GLMRegressor(), X, y).droplevel("level")
    alone = effects_of(GLMRegressor(), X[["cm"]], y)
    assert_allclose(found.loc[["cm"], NUMBERS], alone[NUMBERS], atol=1e-4)
    assert found.loc[["same", "inches"], [*NUMBERS, "p"]].isna().all(axis=None)
    assert "'inches'" in found.loc["cm", "note"]
    assert "'cm'" in found.loc["inches", "note"]


@pytest.mark.parametrize("family", ["poisson", "negative_binomial", "tweedie"])
def test_a_tiny_level_without_events_is_no_evidence_of_anything(family, random):
    X = pd.DataFrame({"site": ["big"] * 2_000 + ["tiny"] * 6})
    y = np.append(random.poisson(0.05, 2_000), np.zeros(6))
    exposure = np.append(np.ones(2_000), np.full(6, 0.02))
    row = effects_of(GLMRegressor(family=family), X, y, exposure=exposure).loc["site", "tiny"]
    assert -np.inf < row["low"] < 0 < row["high"] < np.inf


def test_a_level_within_one_group_gets_no_interval(visits):
    X = visits[["x"]].assign(site=np.where(visits["patient"] == 0, "lone", "usual"))
    found = effects_of(GLMRegressor(), X, visits["ill"], groups=visits["patient"])
    assert np.isnan(found.loc[("site", "lone"), "low"])
    assert np.isfinite(found.loc[("x", "+1"), "low"])


def test_a_sparse_design_matches_statsmodels(random):
    X = pd.DataFrame({"site": random.choice(list("abcdefghijklmnop"), 2_000)})
    X["x"] = np.where(random.random(2_000) < 0.1, np.nan, random.normal(size=2_000))
    y = random.logistic(X["x"].fillna(1)) > 0
    found = effects_of(GLMClassifier(), X, y)
    dummies = pd.get_dummies(X["site"])[found.loc["site"].index[1:]]
    design = dummies.assign(x=X["x"].fillna(X["x"].mean()), gap=X["x"].isna()).astype(float)
    expected = sm.Logit(y, sm.add_constant(design)).fit(disp=0).conf_int()[1:]
    assert_allclose(found[["low", "high"]][1:], expected, atol=1e-3)

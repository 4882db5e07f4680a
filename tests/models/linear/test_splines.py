import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from patsy import dmatrix
from scipy.interpolate import CubicSpline
from scipy.special import expit

import rowkin
from rowkin import models
from rowkin.errors import OptionError
from rowkin.prepare.splines import interpolate, place_knots


def u_shaped(random, n_rows=1_500):
    X = pd.DataFrame({"bmi": random.normal(27, 4, n_rows), "age": random.normal(60, 9, n_rows)})
    log_odds = -1.5 + ((X["bmi"] - 26) / 5) ** 2 + 0.04 * (X["age"] - 60)
    return X, random.binomial(1, expit(log_odds)), expit(log_odds)


def test_a_spline_is_scipys_natural_one_and_straight_beyond_its_knots(random):
    for _ in range(20):
        knots = np.sort(random.normal(size=random.integers(3, 6)))
        heights = random.normal(size=(len(knots), 2))
        natural = CubicSpline(knots, heights, bc_type="natural")
        values = np.append(random.normal(0, 2, 50), [-1e7, 1e7])
        inside = values.clip(knots[0], knots[-1])
        expected = natural(inside) + (values - inside)[:, None] * natural(inside, 1)
        assert_allclose(interpolate(values, knots, heights), expected, rtol=1e-6, atol=1e-6)


def test_knots_spread_out_past_a_common_zero_and_tell_no_rows_value(random):
    dose = np.where(random.random(400) < 0.7, 0, random.lognormal(size=400))
    knots = place_knots(dose, 5)
    assert len(knots) >= 4
    assert not np.isin(knots[1:], dose).any()


def test_a_named_spline_matches_statsmodels_on_patsys_basis(random):
    X, y, _ = u_shaped(random)
    model = models.GLMClassifier(penalty=0, forced_splines=["BMI"]).fit(X, y)
    effects = model.tables_["effects"]
    of_bmi = effects[effects["column"] == "bmi"]
    knots = of_bmi["level"].str.removeprefix("at ").astype(float).tolist()
    spline = f"cr(bmi, knots={knots[1:-1]}, lower_bound={knots[0]}, upper_bound={knots[-1]})"
    design = dmatrix(f"0 + {spline} + age", X)
    theirs = sm.Logit(y, design).fit(disp=False)
    assert_allclose(model.predict_proba(X)[:, 1], theirs.predict(), atol=1e-4)
    # patsy's coefficients are the heights at the knots.
    contrasts = theirs.t_test(np.eye(6)[[0, 1, 3, 4]] - np.eye(6)[2])
    assert_allclose(of_bmi["effect"].iloc[[0, 1, 3, 4]], contrasts.effect, atol=1e-3)
    assert_allclose(of_bmi[["low", "high"]].iloc[[0, 1, 3, 4]], contrasts.conf_int(), atol=1e-3)
    assert of_bmi["note"].iloc[2] == "The reference."
    curve = model.tables_["curves"]
    along = dmatrix(f"0 + {spline}", {"bmi": curve["at"]}) - np.eye(5)[2]
    band = theirs.t_test(np.pad(along, ((0, 0), (0, 1)))).conf_int()
    is_away = (curve["at"] != knots[2]).to_numpy()
    assert_allclose(curve[["low", "high"]][is_away], band[is_away], atol=1e-3)


def test_only_the_effect_that_bends_gets_a_spline_and_its_slope_says_so(random):
    X, y, risk = u_shaped(random)
    curved = models.GLMClassifier().fit(X, y)
    straight = models.GLMClassifier(splines=False).fit(X, y)
    assert np.abs(curved.predict_proba(X)[:, 1] - risk).mean() < 0.03
    assert np.abs(straight.predict_proba(X)[:, 1] - risk).mean() > 0.1
    effects = curved.tables_["effects"]
    assert effects["note"].str.contains("bends").tolist() == [True, False]
    assert_allclose(effects["effect"], straight.tables_["effects"]["effect"], atol=1e-4)


def test_one_bend_is_found_among_many_numbers(random):
    X = pd.DataFrame(random.normal(size=(400, 80))).add_prefix("x")
    y = X["x41"].abs() + X["x3"] + random.normal(0, 0.5, 400)
    effects = models.GLMRegressor().fit(X, y).tables_["effects"]
    assert effects[effects["note"].str.contains("bends")]["column"].tolist() == ["x41"]


@pytest.mark.parametrize("noise", ["uneven", "grouped"])
def test_straight_effects_seldom_bend(noise, random):
    group = np.repeat(np.arange(60), 10)
    X = pd.DataFrame(random.normal(size=(600, 40))).add_prefix("x")
    if noise == "grouped":
        X = X.iloc[group].reset_index(drop=True) + random.normal(0, 0.01, X.shape)
        y = X["x0"] + random.normal(size=60)[group]
        study = rowkin.fit(
            X.iloc[:, :10].assign(y=y, clinic=group), "y", group="clinic", models=["glm"], jobs=1
        )
        effects = study.effects
    else:
        y = X["x0"] + random.normal(size=600) * (X.iloc[:, :4] ** 2).sum(axis=1)
        effects = models.GLMRegressor().fit(X, y).tables_["effects"]
    assert effects["note"].str.contains("bends").sum() == 0


def test_a_saved_spline_predicts_alike_and_takes_gaps(random, tmp_path):
    X, y, _ = u_shaped(random, 600)
    table = X.assign(bmi=X["bmi"].mask(random.random(600) < 0.1), died=y)
    options = {"glm": {"forced_splines": "bmi"}}
    study = rowkin.fit(table, "died", models=["glm"], options=options, jobs=1)
    assert study.effects.query("column == 'bmi'")["level"].tolist()[5:] == ["(empty)"]
    study.save(tmp_path / "model.rowkin")
    predictions = rowkin.load(tmp_path / "model.rowkin").predict(table)
    assert predictions["p_1"].notna().all()
    assert_allclose(predictions["p_1"], study.predict(table)["p_1"])


def test_a_spline_of_a_category_is_refused(random):
    X = pd.DataFrame({"age": random.normal(size=60), "sex": ["f", "m"] * 30})
    with pytest.raises(OptionError, match="'sex' is not one"):
        models.GLMRegressor(forced_splines=["sex"]).fit(X, X["age"])

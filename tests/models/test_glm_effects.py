import numpy as np
import pandas as pd
import pytest

import rowkin


def test_a_numbers_factor_is_for_a_step_that_suits_its_spread(random):
    z = random.normal(size=(4_000, 3))
    table = pd.DataFrame(z * [12, 20_000, 3e-6], columns=["age", "income", "dose"])
    table = table.assign(years=1.0, claims=random.poisson(np.exp(0.3 * z.sum(1))))
    effects = rowkin.fit(table, "claims", exposure="years", models="glm").effects
    assert effects["level"].tolist() == ["+1", "+10,000", "+1e-06"]
    assert np.log(effects["factor"]).tolist() == pytest.approx([0.025, 0.15, 0.1], rel=0.15)


@pytest.mark.parametrize("family", ["poisson", "negative_binomial", "tweedie", "gaussian"])
@pytest.mark.parametrize("name", ["GLMRegressor", "RatingTables", "BoostedRegressor"])
def test_the_unit_of_exposure_changes_no_prediction(name, family, random):
    X, years = random.normal(size=(2_000, 3)), random.uniform(0.2, 1, 2_000)
    y = random.poisson(years * np.exp(X[:, 0] / 2 + random.normal(0, 0.5, 2_000)))
    no_holdout = {"patience": None, "rounds": 50} if name == "BoostedRegressor" else {}
    model = getattr(rowkin.models, name)(family=family, **no_holdout)
    usual, *others = (
        model.fit(X, y, exposure=years * unit).predict(X, exposure=years * unit)
        for unit in (1, 1e8, 1e-6)
    )
    assert np.abs(others - usual).mean() < 0.005 * usual.mean()


def test_the_negative_binomial_glm_matches_statsmodels_under_unequal_exposure(random):
    import statsmodels.api as sm

    X, years = random.normal(size=(3_000, 2)), np.exp(random.normal(size=3_000))
    y = random.poisson(years * np.exp(X[:, 0] / 2) * random.gamma(1, size=3_000))
    theirs = sm.NegativeBinomial(y, sm.add_constant(X), exposure=years).fit(disp=0).params[1:3]
    model = rowkin.models.GLMRegressor(family="negative_binomial", penalty=0)
    ours = model.fit(X, y, exposure=years).tables_["effects"]["effect"]
    assert ours.tolist() == pytest.approx(theirs, abs=1e-3)

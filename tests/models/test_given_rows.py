import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rowkin
from rowkin import models


@pytest.mark.parametrize("make", [models.GLMClassifier, models.RatingTablesClassifier])
@pytest.mark.parametrize("scale", [1e-4, 1_000])
def test_the_scale_of_weights_has_no_effect(make, scale, random):
    X = random.normal(size=(300, 2))
    y = X[:, 0] + random.normal(size=300) > 0
    weight = random.integers(1, 4, 300)
    expected = make().fit(X, y, weight).predict_proba(X)
    assert_allclose(make().fit(X, y, scale * weight).predict_proba(X), expected, rtol=1e-6)


@pytest.mark.parametrize("unit", [2.0**-24, 2.0**24])
def test_the_unit_of_exposure_has_no_effect_on_a_forest(unit, random):
    X = random.normal(size=(300, 2))
    years = random.uniform(0.5, 1.5, 300)
    claims = random.poisson(years * np.exp(X[:, 0]))
    forest = models.ForestRegressor(trees=10)
    expected = forest.fit(X, claims, exposure=years).predict(X)
    assert_allclose(unit * forest.fit(X, claims, exposure=unit * years).predict(X), expected)


def test_rows_that_are_alike_by_chance_count_as_they_do_in_a_study(random):
    n_rows = 3_000
    X = pd.DataFrame({"fuel": random.choice(["petrol", "diesel"], n_rows)})
    years = np.where(random.random(n_rows) < 0.7, 1, random.uniform(0.1, 1, n_rows))
    claims = random.poisson(years * np.where(X["fuel"] == "diesel", 0.3, 0.2))
    table = X.assign(years=years, claims=claims)
    study = rowkin.fit(table, "claims", exposure="years", models="tables", seeds=1, jobs=1)
    alone = models.RatingTables().fit(X, claims, exposure=years)
    pd.testing.assert_frame_equal(alone.tables_["fuel"], study.tariff.tables["fuel"])


@pytest.mark.parametrize("family", ["poisson", "tweedie"])
@pytest.mark.parametrize("make", [models.BoostedRegressor, models.ForestRegressor])
def test_one_event_gives_a_result(make, family, random):
    X = random.normal(size=(200, 2))
    claims = np.arange(200) == 7
    assert make(family=family).fit(X, claims).predict(X).sum() == pytest.approx(1)

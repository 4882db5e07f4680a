import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import sparse, stats
from statsmodels.imputation import mice

import rowkin
from rowkin.data.examples import community
from rowkin.families import Gaussian
from rowkin.models.linear import sandwich
from rowkin.models.linear.dependence import Sandwich, dependent_errors
from rowkin.models.linear.likelihood import fit_unpenalised
from rowkin.models.linear.rubin import Coefficients, pooled
from rowkin.models.linear.sandwich import Errors, row_influences, standard_errors
from rowkin.models.sample import Blocks, Sample
from rowkin.outcome import Outcome
from rowkin.prepare.features import Features
from rowkin.selection.effects_sample import periods

QUICK = {"models": "glm", "effort": "quick", "jobs": 1}


def least_squares(x, y):
    return fit_unpenalised(sm.add_constant(x), Outcome.of(y), Gaussian(), np.zeros((1, 2)))


def errors_in(blocks, x, y, groups=None):
    fit = least_squares(x, y)
    sample = Sample.of(Features(x[:, None], ()), Outcome.of(y), groups)
    sample = Sample(features=sample.features, outcome=sample.outcome, blocks=(blocks,))
    asked = Sandwich(lambda group: standard_errors(fit, group), lambda: row_influences(fit))
    return dependent_errors(asked, standard_errors(fit, sample.outcome.group), sample)


def test_subjects_and_periods_give_statsmodels_two_way_errors(random):
    subject, time = np.indices((60, 60)).reshape(2, -1)
    x, y = random.normal(size=(2, 60))[:, subject] + random.normal(size=(2, 60))[:, time]
    y = y + random.normal(size=len(y))
    ours = errors_in(Blocks(labels=time, unit="period", whole="time"), x, y, subject)
    groups = {"groups": np.column_stack([subject, time])}
    theirs = sm.OLS(y, sm.add_constant(x)).fit(cov_type="cluster", cov_kwds=groups)
    assert_allclose(ours.standard_error, theirs.bse, rtol=0.03)


def test_links_along_a_path_give_statsmodels_hac_errors(random):
    x, y = (np.convolve(each, [1, 1], "valid") for each in random.normal(size=(2, 2_001)))
    path = sparse.diags_array([1.0, 1.0], offsets=[-1, 1], shape=(2_000, 2_000))
    ours = errors_in(Blocks(labels=np.arange(2_000), unit="", whole="", links=path), x, y)
    one_lag = {"maxlags": 1, "kernel": "uniform"}
    theirs = sm.OLS(y, sm.add_constant(x)).fit(cov_type="HAC", cov_kwds=one_lag)
    assert_allclose(ours.standard_error, theirs.bse, rtol=0.005)


def test_a_group_too_large_to_make_dense_has_the_same_errors(random, monkeypatch):
    fit = least_squares(*random.normal(size=(2, 600)))
    group = np.arange(600) % 6
    whole = standard_errors(fit, group)
    monkeypatch.setattr(sandwich, "_CELLS_A_BATCH", 50)
    assert_allclose(standard_errors(fit, group)[:2], whole[:2])


def test_periods_keep_the_rows_of_one_time_together(random):
    time = random.integers(300, size=2_000)
    labels = periods(time).labels
    assert (pd.Series(labels).groupby(time).nunique() == 1).all()
    assert np.ptp(np.bincount(labels)) < 30
    assert periods(time % 4).count == 4


def test_pooling_follows_rubins_rules():
    errors = Errors(np.array([2.0]), np.array([np.inf]), is_robust=False)
    fits = [
        Coefficients(
            values=np.array([value]), errors=errors, covariance=np.eye(1), divergence=np.zeros(1)
        )
        for value in (1.0, 2.0, 3.0)
    ]
    found = pooled(fits)
    assert found.values == pytest.approx(2)
    assert found.errors.standard_error**2 == pytest.approx(4 + 4 / 3)
    assert found.errors.degrees_of_freedom == pytest.approx(2 * (1 + 4 / (4 / 3)) ** 2)


@pytest.mark.filterwarnings("ignore")
def test_effects_of_filled_gaps_agree_with_statsmodels_mice(random):
    x, z = random.multivariate_normal([0, 0], [[1, 0.5], [0.5, 1]], 800).T
    table = pd.DataFrame({"x": x, "z": z, "y": x + z / 2 + random.normal(size=800)})
    table.loc[random.logistic(table["y"] / 2) > 0.5, "x"] = np.nan
    effects = rowkin.fit(table, "y", impute=True, **QUICK).effects
    np.random.seed(0)  # noqa: NPY002
    theirs = mice.MICE("y ~ x + z", sm.OLS, mice.MICEData(table)).fit(2, 20)
    assert "Rubin's rules" in effects.attrs["method"]
    assert_allclose(effects["value"], theirs.params[1:], atol=0.04)
    widths = (effects["high"] - effects["low"]) / 2 / stats.norm.ppf(0.975)
    assert_allclose(widths, theirs.bse[1:], rtol=0.3)


def test_gaps_of_every_kind_of_column_are_filled_for_several_classes(random):
    table = pd.DataFrame(
        {
            "day": pd.Timestamp("2020-01-01")
            + pd.to_timedelta(random.integers(900, size=200), "D"),
            "colour": random.choice(list("abcdef"), 200),
            "size": random.lognormal(size=200),
        }
    )
    table = table.mask(random.random(table.shape) < 0.2).assign(y=random.choice(list("pqr"), 200))
    for preparing in ({"bands": {"size": 3}}, {"project": 2}):
        effects = rowkin.fit(table, "y", impute=True, **preparing, **QUICK).effects
        assert (effects["low"] <= effects["value"]).all()
        assert "filled 20 times" in effects.attrs["method"]


def test_unrelated_slow_series_show_no_effect_in_time_order(random):
    x, y = (np.convolve(each, np.ones(25), "valid") for each in random.normal(size=(2, 624)))
    table = pd.DataFrame({"x": x, "y": y, "step": np.arange(600.0)})
    effects = rowkin.fit(table, "y", time="step", **QUICK).effects.set_index("column")
    low, high = sm.OLS(y, sm.add_constant(table[["x", "step"]])).fit().conf_int().loc["x"]
    assert effects["low"]["x"] < 0 < effects["high"]["x"]
    assert effects["high"]["x"] - effects["low"]["x"] > 2 * (high - low)
    assert "periods of time" in effects.attrs["method"]


def test_effects_on_a_network_allow_for_its_regions():
    people, friendships = community(300)
    study = rowkin.fit(people, "adopted", id="person", edges=friendships, **QUICK)
    assert "regions of the network" in study.effects.attrs["method"]

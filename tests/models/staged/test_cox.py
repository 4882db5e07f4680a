import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from statsmodels.duration.hazard_regression import PHReg

from rowkin.families.incidence import EventTimes, ProductLimit
from rowkin.models import GLMRegressor
from rowkin.models.staged.cox import PartialLikelihood, proportionality
from rowkin.models.staged.maximum import maximise
from rowkin.stats.intervals import Z_95


def patients(seed, n_rows=200):
    """Whole years, so that most events are tied."""
    random = np.random.default_rng(seed)
    inputs = pd.DataFrame({"dose": random.normal(size=n_rows), "arm": random.choice(2, n_rows)})
    time = np.ceil(random.exponential(5 / np.exp(inputs @ [0.5, -0.6])))
    end = random.integers(2, 12, n_rows)
    entry = random.integers(0, 3, n_rows)
    y = pd.DataFrame({"event": time <= end, "time": np.minimum(time, end)})
    is_seen = y["time"] > entry
    return inputs[is_seen], y[is_seen], entry[is_seen]


@pytest.mark.parametrize("is_late", [False, True])
def test_hazard_ratios_and_their_errors_match_statsmodels_with_efrons_ties(is_late):
    inputs, y, entry = patients(0)
    entry = entry * is_late
    effects = GLMRegressor().fit(inputs, y, entry=entry).tables_["effects"]
    theirs = PHReg(y["time"], inputs, y["event"], entry=entry + 0.5, ties="efron").fit()
    assert_allclose(effects["effect"], theirs.params, atol=1e-6)
    assert_allclose((effects["high"] - effects["low"]) / 2 / Z_95, theirs.bse, rtol=1e-4)
    assert_allclose(effects["p"], theirs.pvalues, rtol=1e-4)


def likelihood_of(inputs, y, entry, weight=1.0):
    times = {"time": y["time"].to_numpy(), "entry": entry.astype(float)}
    outcome = EventTimes.of(y["event"].to_numpy(), weight=weight * np.ones(len(y)), **times)
    return PartialLikelihood(inputs.to_numpy(float), outcome, 1)


def test_a_rows_score_gives_its_pull_on_the_coefficients():
    inputs, y, entry = patients(1, 60)
    # Efron's rule gives tied events their mean weight, which a score residual leaves aside.
    y["time"] += np.linspace(0, 0.5, len(y))
    likelihood = likelihood_of(inputs, y, entry)
    found = maximise(likelihood, np.zeros(2))
    moved = [
        maximise(likelihood_of(inputs, y, entry, 1 + 1e-3 * step), np.zeros(2)).parameters
        for step in np.eye(len(y))
    ]
    pulls = likelihood.row_scores(found.parameters) @ found.covariance
    assert_allclose(pulls, (moved - found.parameters) / 1e-3, atol=2e-4)


def test_the_test_of_proportionality_is_the_score_test_of_a_covariate_that_drifts():
    inputs, y, entry = patients(2)
    likelihood = likelihood_of(inputs, y, entry)
    found = maximise(likelihood, np.zeros(2))
    ours = proportionality(likelihood, found, {"dose": [0], "arm": [1]})

    # A row for each patient's year at risk, which holds the drifting covariates of that year.
    years = [np.arange(first, last) + 1 for first, last in zip(entry, y["time"], strict=True)]
    row = np.repeat(np.arange(len(y)), list(map(len, years)))
    year = np.concatenate(years)
    drift = 1 - ProductLimit(likelihood.outcome).survival_at(year - 0.5)
    own = inputs.to_numpy()[row]
    is_event = y["event"].to_numpy()[row] & (year == y["time"].to_numpy()[row])
    for number, tested in enumerate([[0], [1], [0, 1]]):
        columns = np.column_stack([own, own[:, tested] * drift[:, None]])
        model = PHReg(year, columns, is_event, entry=year - 0.5, ties="efron")
        at = np.append(found.parameters, np.zeros(len(tested)))
        expected = model.score(at) @ np.linalg.solve(-model.hessian(at), model.score(at))
        assert ours["chi_squared"][number] == pytest.approx(expected, rel=1e-5)


def test_copying_each_patient_within_a_group_narrows_no_interval():
    inputs, y, _ = patients(3)
    y["time"] += np.linspace(0, 0.5, len(y))
    once = GLMRegressor().fit(inputs, y).tables_["effects"]
    rows = np.tile(np.arange(len(y)), 4)
    copied = GLMRegressor().fit(inputs.iloc[rows], y.iloc[rows], groups=rows).tables_["effects"]
    assert_allclose(copied["high"] - copied["low"], once["high"] - once["low"], rtol=0.2)


def test_a_level_without_events_gets_a_finite_ratio_and_a_note():
    inputs, y, _ = patients(4)
    inputs["ward"] = np.where(~y["event"] & (np.arange(len(y)) % 3 == 0), "quiet", "usual")
    effects = GLMRegressor().fit(inputs, y).tables_["effects"].set_index("level")
    assert -6 < effects.loc["quiet", "effect"] < -1
    assert effects.loc["quiet", "note"].startswith("Separated")
    assert effects["note"].str.startswith("Separated").sum() == 1


def test_a_bend_in_the_cause_of_interest_is_not_put_on_a_competing_one(random):
    inputs = pd.DataFrame({"x": random.normal(size=800)})
    rates = [np.full(800, 0.3), np.exp(inputs["x"] ** 2 / 2 - 0.5), np.full(800, 0.5)]
    times = random.exponential(size=(3, 800)) / rates
    y = pd.DataFrame({"cause": times.argmin(axis=0), "time": times.min(axis=0)})
    effects = GLMRegressor().fit(inputs, y).tables_["effects"]
    assert effects["note"].str.contains("bends").tolist() == [True, False]

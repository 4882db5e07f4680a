import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import cross_val_score
from statsmodels.duration.survfunc import CumIncidenceRight

from rowkin import models
from rowkin.data.examples import cohort, cohort_truth
from rowkin.errors import DataError, OptionError
from rowkin.families import Poisson
from rowkin.models.staged.baselines import CauseRows
from rowkin.models.staged.pilot import fit_pilot
from rowkin.models.time_to_event import survival_task, timed_outcome
from rowkin.predictors.curves import has_changing_effects
from rowkin.prepare.features import Feature, Features


def records(event, time):
    """scikit-survival's form of y."""
    return np.rec.fromarrays([event, time], names=["event", "time"]).view(np.ndarray)


def proportional(seed, n_rows):
    random = np.random.default_rng(seed)
    inputs = pd.DataFrame(random.normal(size=(n_rows, 3)), columns=list("abc"))
    ratio = np.exp(inputs["a"] - 0.5 * inputs["b"]).to_numpy()
    time = (random.exponential(size=n_rows) / ratio) ** 0.5
    end = random.uniform(0, 3, n_rows)
    return inputs, records(time <= end, np.minimum(time, end)), ratio


def test_the_baseline_is_aalen_and_johansens_at_every_knot():
    patients = cohort(400).dropna()
    status = patients["status"].map({"censored": 0, "relapse": 1, "death": 2})
    y = records(status, patients["years"])
    model = models.BaselineRegressor().fit(patients[["age"]], y, horizon=5)
    theirs = CumIncidenceRight(y["time"], y["event"])
    for cause in (1, 2):
        ours = model.predict_curves(patients[["age"]][:1], cause=cause).iloc[0, 1:]
        latest = np.searchsorted(theirs.times, ours.index, "right") - 1
        assert_allclose(ours, theirs.cinc[cause - 1][latest], atol=5e-4)


@pytest.mark.parametrize(
    "model",
    [
        models.GLMRegressor(),
        models.RatingTables(),
        models.BoostedRegressor(),
        models.ForestRegressor(trees=40, leaf_rows=15),
        models.NeuralRegressor(members=1),
        models.BlendRegressor(models=["glm", "tables"]),
    ],
    ids=lambda model: type(model).__name__,
)
def test_every_model_of_counts_learns_whole_curves(model):
    inputs, y, _ = proportional(0, 1_500)
    later, _, ratio = proportional(1, 500)
    times = np.array([0.5, 1, 1.5])
    curves = model.fit(inputs, y, horizon=1).predict_curves(later, times)
    # The marginal curve is out by 0.2, and a single net by 0.04 to 0.06, depending on its seed.
    assert np.abs(curves + np.expm1(-np.outer(ratio, times**2))).to_numpy().mean() < 0.065
    assert_allclose(model.predict(later), curves[1.0])


def test_crossing_hazards_and_a_competing_cause_are_recovered():
    random = np.random.default_rng(0)
    arm = random.choice(2, 12_000)
    # The first arm's hazard falls and the second's rises, so that their curves cross.
    shape = np.array([0.6, 2.0])
    other_rate = np.array([0.1, 0.3])
    times = [random.uniform(0.5, 5, len(arm)), random.weibull(shape[arm])]
    times.append(random.exponential(1 / other_rate[arm]))
    inputs = pd.DataFrame({"arm": arm, "noise": random.normal(size=len(arm))})
    model = models.GLMRegressor().fit(inputs, records(np.argmin(times, 0), np.min(times, 0)))

    grid = np.linspace(0, 2.5, 5_001)
    own_hazard = grid ** shape[:, None]
    survival = np.exp(-own_hazard - other_rate[:, None] * grid)
    asked = np.array([0.2, 0.5, 1, 1.5, 2.5])
    both = pd.DataFrame({"arm": [0, 1], "noise": 0.0})
    for cause, hazard in enumerate([own_hazard, other_rate[:, None] * grid], 1):
        truth = np.cumsum(survival[:, :-1] * np.diff(hazard), axis=1)[
            :, (2_000 * asked - 1).astype(int)
        ]
        assert_allclose(model.predict_curves(both, asked, cause=cause), truth, atol=0.03)


def test_a_benefit_that_ends_is_recovered_for_each_patient():
    patients = cohort(9_000).dropna()
    inputs = patients.drop(columns=["patient_id", "years", "status"])
    status = patients["status"].map({"censored": 0, "relapse": 1, "death": 2})
    model = models.GLMRegressor().fit(inputs, records(status, patients["years"]), horizon=5)
    assert has_changing_effects(model.predictor_)
    for years in (1, 2, 7):
        error = (
            model.predict_curves(inputs, [years])[years] - cohort_truth(patients, years).iloc[:, 0]
        )
        assert error.abs().mean() < 0.02


def test_proportional_hazards_are_seldom_made_to_change():
    fits = [models.GLMRegressor().fit(*proportional(seed, 400)[:2]) for seed in range(12)]
    assert sum(has_changing_effects(each.predictor_) for each in fits) <= 2


@pytest.mark.parametrize("seed", range(3))
def test_a_wide_table_of_noise_leaves_the_baseline_alone(seed):
    _, y, _ = proportional(seed, 80)
    values = np.random.default_rng(seed).normal(size=(80, 300))
    features = Features(values, tuple(Feature(f"g{number}", f"g{number}") for number in range(300)))
    outcome = timed_outcome(values, y, sample_weight=None)
    rows = CauseRows.of(outcome, survival_task(outcome, None).family, 1)
    pilot = fit_pilot(features, lambda latent: (Poisson(), rows.exposed(rows.baseline(latent))))
    assert pilot.linear_predictor.std() < 0.4


def test_late_entry_undoes_the_bias_of_seeing_only_survivors():
    inputs, y, ratio = proportional(2, 6_000)
    entry = np.random.default_rng(3).uniform(-0.3, 1, len(y)).clip(0)
    is_seen = y["time"] > entry
    truth = -np.expm1(-ratio)

    def error(**given):
        model = models.GLMRegressor().fit(inputs[is_seen], y[is_seen], horizon=1, **given)
        return np.abs(model.predict(inputs) - truth).mean()

    assert error(entry=entry[is_seen]) < 0.02 < 0.05 < error()


def test_times_in_whole_years_give_the_same_risks():
    inputs, y, ratio = proportional(4, 4_000)
    # Three steps, each of which ties a third of the events. Censoring falls on their ends.
    time = np.ceil(2 * (np.random.default_rng(5).exponential(size=len(y)) / ratio) ** 0.5)
    model = models.GLMRegressor().fit(inputs, records(time <= 3, np.minimum(time, 3)), horizon=2)
    assert np.abs(model.predict(inputs) + np.expm1(-ratio)).mean() < 0.03


def test_scikit_learn_cross_validates_the_concordance():
    inputs, y, _ = proportional(6, 300)
    assert (cross_val_score(models.GLMRegressor(), inputs, y, cv=3) > 0.68).all()


def test_what_is_no_time_to_an_event_is_refused():
    inputs, y, _ = proportional(7, 60)
    with pytest.raises(DataError, match="an event and then a time"):
        models.GLMRegressor().fit(inputs, records(y["time"], y["event"]))
    with pytest.raises(DataError, match="cannot end before entry"):
        models.GLMRegressor().fit(inputs, y, entry=np.full(60, 0.5))
    with pytest.raises(OptionError, match="need times to an event"):
        models.GLMRegressor().fit(inputs, y["time"], horizon=1)
    with pytest.raises(OptionError, match="where the model's curves end"):
        models.GLMRegressor().fit(inputs, y).predict_curves(inputs, [99])

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from statsmodels.miscmodels.ordinal_model import OrderedModel
from statsmodels.tools.numdiff import approx_fprime

from rowkin import models
from rowkin.models.staged.maximum import maximise
from rowkin.models.staged.thresholds import CumulativeLikelihood, fit_thresholds
from rowkin.outcome import Outcome
from rowkin.stats.intervals import Z_95

THRESHOLDS = np.array([-1.5, 0, 0.7, 2.5])


def graded(seed, n_rows):
    random = np.random.default_rng(seed)
    inputs = pd.DataFrame(random.normal(size=(n_rows, 3)), columns=list("abc"))
    latent = (1.2 * inputs["a"] - 0.6 * inputs["b"]).to_numpy()
    truth = np.diff(expit(THRESHOLDS - latent[:, None]), prepend=0, append=1)
    return inputs, np.searchsorted(THRESHOLDS, latent + random.logistic(size=n_rows)), truth


def test_odds_ratios_errors_and_chances_match_statsmodels():
    inputs, y, _ = graded(0, 400)
    model = models.GLMClassifier(penalty=0, splines=False).fit(inputs, y, ordered=True)
    effects = model.tables_["effects"]
    theirs = OrderedModel(y, inputs, distr="logit").fit(method="newton", disp=False)
    assert_allclose(effects["effect"], theirs.params[:3], atol=1e-5)
    assert_allclose((effects["high"] - effects["low"]) / 2 / Z_95, theirs.bse[:3], rtol=1e-3)
    assert_allclose(model.predict_proba(inputs), theirs.predict(inputs), atol=3e-3)


@pytest.mark.parametrize(
    "model",
    [
        models.RatingTablesClassifier(),
        models.BoostedClassifier(),
        models.ForestClassifier(trees=40, leaf_rows=15),
        models.NeuralClassifier(members=1),
        models.BlendClassifier(models=["glm", "tables"]),
    ],
    ids=lambda model: type(model).__name__,
)
def test_every_model_learns_the_chance_of_each_class(model):
    inputs, y, _ = graded(1, 1_500)
    later, _, truth = graded(2, 500)
    # The classes' plain shares are out by 0.11.
    assert np.abs(model.fit(inputs, y, ordered=True).predict_proba(later) - truth).mean() < 0.04


def test_the_order_may_be_stated_or_be_that_of_a_categorical():
    inputs, y, _ = graded(3, 200)
    names = ("none", "mild", "fair", "bad", "worst")
    labels = pd.Series(pd.Categorical.from_codes(y, names, ordered=True))
    by_number = models.GLMClassifier().fit(inputs, y, ordered=True).predict_proba(inputs)
    for target, ordered in ((labels, True), (labels.astype(str), names)):
        model = models.GLMClassifier().fit(inputs, target, ordered=ordered)
        chances = pd.DataFrame(model.predict_proba(inputs), columns=model.classes_)
        assert_allclose(chances[list(names)], by_number, atol=1e-6)


@pytest.mark.parametrize("absent", [0, 2, 4])
def test_a_class_that_a_fold_lacks_keeps_a_small_chance(absent):
    y = np.repeat(np.delete(np.arange(5), absent), 25)
    thresholds = fit_thresholds(Outcome.of(y), np.zeros((100, 1)), 5)
    chances = np.diff(expit(thresholds), prepend=0, append=1)
    assert_allclose(chances, np.where(np.arange(5) == absent, 0.1, 25) / 100.1, rtol=1e-4)


def test_a_column_that_spreads_the_classes_is_noted_as_not_proportional(random):
    inputs = pd.DataFrame({"a": random.normal(size=800), "b": random.integers(2, size=800)})
    latent = inputs["a"] + inputs["b"] / 2 + (1 + inputs["b"]) * random.logistic(size=800)
    model = models.GLMClassifier().fit(inputs, np.searchsorted(THRESHOLDS, latent), ordered=True)
    effects = model.tables_["effects"]
    assert effects["column"][effects["note"].str.contains("cut")].tolist() == ["b"]


def test_the_test_of_proportional_odds_matches_one_by_finite_differences():
    inputs, y, _ = graded(1, 300)
    x = inputs.to_numpy()
    likelihood = CumulativeLikelihood(x, Outcome.of(y))
    maximum = maximise(likelihood, likelihood.start())

    def chances(parameters):
        cuts, slopes, drift = np.split(parameters, [4, 7])
        below = expit(cuts - (x @ slopes)[:, None] + np.outer(x[:, 0] * drift, np.arange(4) - 1.5))
        return np.diff(below, prepend=0, append=1).ravel()

    at = np.append(maximum.parameters, 0)
    # The score that each row would have in each class.
    scores = approx_fprime(at, chances, centered=True) / chances(at)[:, None]
    score = scores.reshape(300, 5, -1)[np.arange(300), y].sum(axis=0)
    expected = score @ np.linalg.solve((scores.T * chances(at)) @ scores, score)
    ours = likelihood.odds_tests(maximum, {"a": [0]})["chi_squared"][0]
    assert ours == pytest.approx(expected, rel=1e-3)

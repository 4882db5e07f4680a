import numpy as np

from rowkin.families import Classes
from rowkin.models.linear.ridge import fit_ridge
from rowkin.outcome import Outcome


def test_classes_that_are_all_but_separated_keep_a_small_penalty():
    random = np.random.default_rng(0)
    y = np.arange(600) % 32
    X = random.normal(size=(32, 58))[y] / 2 + random.normal(0, 0.1, (600, 58))
    fit = fit_ridge(X, Outcome.of(y), Classes(32), None)
    assert fit.penalty < 10
    assert Classes(32).mean_loss(Outcome.of(y), fit.linear_predictor) < 0.2

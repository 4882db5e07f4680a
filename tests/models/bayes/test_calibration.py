import numpy as np
import pytest

from rowkin.models.bayes.calibration import fit_calibration
from rowkin.outcome import Outcome

EVEN = np.array([0.5, 0.5])


def test_the_temperature_undoes_a_known_overconfidence(random):
    y = random.integers(0, 2, 20_000)
    score = random.normal(y, 1)
    true_log_densities = -((score[:, None] - np.arange(2)) ** 2) / 2
    calibration = fit_calibration(4 * true_log_densities, EVEN, Outcome.of(y)).calibration
    assert calibration.inverse_temperature == pytest.approx(1 / 4, rel=0.05)


def test_separable_classes_get_the_odds_of_platts_targets():
    y = np.repeat([0, 1], 9)
    calibration = fit_calibration(np.eye(2)[y], EVEN, Outcome.of(y)).calibration
    # Nine rows of a class give it the target 10 / 11.
    assert np.exp(calibration.inverse_temperature) == pytest.approx(10, rel=1e-3)

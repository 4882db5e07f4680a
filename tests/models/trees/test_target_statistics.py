import lightgbm
import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

from rowkin.families import Gaussian
from rowkin.models import BoostedRegressor
from rowkin.models.trees.model_text import parse_trees
from rowkin.models.trees.target_statistics import with_target_statistics
from rowkin.outcome import Outcome
from rowkin.prepare.features import Feature, Features
from rowkin.tasks import Regression

TASK = Regression(Gaussian())
N_LEVELS = 12


def coded(level, y):
    feature = Feature("place", "place", levels=tuple(map(str, range(N_LEVELS))))
    features = Features(level[:, None].astype(float), (feature,))
    return with_target_statistics(features, Outcome.of(y), TASK, seed=0, fewest_levels=3)


def test_a_levels_statistic_is_its_shrunken_mean_and_a_tiny_level_has_none(random):
    level = np.append(random.integers(N_LEVELS - 1, size=300), [N_LEVELS - 1] * 4)
    y = level + random.normal(size=len(level))
    by_level = pd.Series(y - y.mean()).groupby(level)
    expected = (by_level.sum() / (by_level.size() + 10)).to_numpy()
    assert_allclose(coded(level, y).statistics[1].by_level, [*expected[:-1], 0, 0])


def test_on_noise_a_rows_statistic_does_not_follow_its_own_target(random):
    correlations = []
    for _ in range(30):
        y = random.normal(size=100)
        found = coded(random.integers(N_LEVELS, size=100), y)
        correlations.append(np.corrcoef(found.values[:, 1], y)[0, 1])
    # With the row's own target in it, that would be about +0.33.
    assert np.mean(correlations) < 0.03


def test_splits_on_statistics_are_saved_as_the_same_splits_of_levels(random):
    level = random.integers(N_LEVELS, size=600)
    y = np.sin(level) + random.normal(size=600)
    found = coded(level, y)
    options = {"verbosity": -1, "boost_from_average": False, "num_threads": 1}
    booster = lightgbm.train(options, lightgbm.Dataset(found.values, y), 10)
    texts = [booster.model_to_string()]
    trees = parse_trees(texts, base=np.zeros(1), statistics=found.statistics).trees
    every_level = np.append(np.arange(N_LEVELS), np.nan)[:, None]
    as_numbers = np.column_stack([found.statistics[index].by_level for index in (0, 1)])
    assert_allclose(trees.linear_predictor(every_level)[:, 0], booster.predict(as_numbers))


def test_statistics_find_the_effects_of_many_thin_levels(random):
    level = random.integers(300, size=6_000)
    effect = random.normal(size=300)[level]
    X = pd.DataFrame({"place": pd.Categorical([f"P{each}" for each in level])})
    X["idle"] = random.normal(size=len(X))
    y = effect[:3_000] + random.normal(size=3_000)
    model = BoostedRegressor(categories="statistics").fit(X[:3_000], y)
    # Ten rows a level leave about a tenth of the effects' variance unknown.
    assert np.mean((model.predict(X[3_000:]) - effect[3_000:]) ** 2) < 0.2

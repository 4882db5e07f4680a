from numpy.testing import assert_array_equal
from sklearn.ensemble import RandomForestClassifier

from rowkin.network.links.classifier import fit_scorer


def test_an_unseeded_estimator_gives_the_same_scores_twice_and_is_left_unfitted(random):
    values = random.normal(size=(60, 3))
    is_edge = random.logistic(values[:, 0]) > 0
    forest = RandomForestClassifier(n_estimators=3)
    once, again = (fit_scorer(forest, values, is_edge, seed=1).log_odds(values) for _ in range(2))
    assert_array_equal(once, again)
    assert once[is_edge].mean() > once[~is_edge].mean()
    assert not hasattr(forest, "classes_")

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import linear_model

from rowkin.network.nodes.regressions import Ridge


@pytest.mark.parametrize("n_known", [10, 80])
def test_ridge_is_scikit_learns_with_fewer_labels_than_inputs_or_more(n_known, visible, random):
    inputs = random.normal(2, size=(100, 20))
    labels = visible(random.integers(0, 2, 100), np.arange(100) < n_known)
    ridge = linear_model.Ridge(alpha=inputs[:n_known].var(axis=0).sum())
    ridge.fit(inputs[:n_known], labels.deviations[:n_known, 0])
    assert_allclose(
        Ridge(inputs).predict(labels, slice(None))[:, 0], ridge.predict(inputs), 0, 1e-6
    )


def test_self_training_finds_the_gap_between_clusters(visible, random):
    label = np.arange(1_000) % 2
    inputs = random.normal(size=(1_000, 100)) + 0.4 * label[:, None]
    inputs -= inputs.mean(axis=0)
    ridge = Ridge(inputs / np.linalg.norm(inputs, axis=1, keepdims=True))
    labels = visible(label, np.arange(1_000) < 6)
    rest = np.arange(6, 1_000)

    def accuracy(method):
        return np.mean((method(labels, rest)[:, 0] > 0) == label[rest])

    assert accuracy(ridge.self_trained) > max(0.95, accuracy(ridge.cautious) + 0.03)


def test_self_training_does_not_force_the_labels_shares_on_the_rest(visible, random):
    """Ten of each class are labelled, and a fifth of the rest are of the second."""
    label = np.append(np.arange(20) % 2, random.random(980) < 0.2)
    inputs = random.normal(size=(1_000, 50)) + 0.6 * label[:, None]
    inputs -= inputs.mean(axis=0)
    ridge = Ridge(inputs / np.linalg.norm(inputs, axis=1, keepdims=True))
    scores = ridge.self_trained(visible(label, np.arange(1_000) < 20), np.arange(20, 1_000))
    assert np.mean(scores > 0) == pytest.approx(0.2, abs=0.05)

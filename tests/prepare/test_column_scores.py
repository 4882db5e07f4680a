import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, stats
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest, f_classif, f_regression
from sklearn.metrics import adjusted_mutual_info_score
from sklearn.preprocessing import scale

import rowkin
from rowkin.prepare import (
    Components,
    chi_squared,
    f_test,
    mutual_information,
)


def test_mutual_information_matches_theory_and_keeps_its_bounds(random):
    x, noise = random.normal(size=(2, 20_000))
    assert mutual_information(x[:, None], 0.8 * x + 0.6 * noise)[0] == pytest.approx(
        -np.log(0.6), rel=0.06
    )
    rare = x > 2.3
    found = mutual_information(
        pd.DataFrame(
            {"x": x, "flat": 1, "copy": rare, "id": np.arange(len(x)).astype(str), "noise": noise}
        ).astype({"id": "category"}),
        rare,
    )
    most = stats.entropy(np.bincount(rare))
    assert_allclose(found, [most, 0, most, 0, 0], atol=0.15 * most)
    assert found[1] == 0
    assert found.max() <= most + 1e-12
    a = random.choice(list("abcdefgh"), 90)
    b = np.where(random.random(90) < 0.5, a < "c", random.integers(0, 3, 90))
    adjusted = adjusted_mutual_info_score(a, b, average_method="min") * stats.entropy(
        np.bincount(b)
    )
    assert mutual_information(pd.DataFrame({"a": a}), b)[0] == pytest.approx(adjusted)


def test_ten_seeds_give_one_ranking(ward):
    table = ward[0].assign(y=ward[1])
    assert (
        len({tuple(rowkin.select(table, "y", seed=seed).ranking["column"]) for seed in range(10)})
        == 1
    )


def test_tests_and_components_match_other_libraries(random):
    X, y = random.normal(size=(200, 4)) @ random.normal(size=(4, 4)), random.integers(0, 3, 200)
    assert_allclose(f_test(X, y)[["statistic", "p"]].T, f_classif(X, y))
    assert_allclose(
        f_test(X[:, 1:], X[:, 0])[["statistic", "p"]].T, f_regression(X[:, 1:], X[:, 0])
    )
    theirs = stats.chi2_contingency(pd.crosstab(X[:, 0] > 0, y))
    assert_allclose(
        chi_squared(1 * (X[:, :1] > 0), y).iloc[0], [theirs.statistic, theirs.dof, theirs.pvalue]
    )
    assert_allclose(
        np.abs(Components(k=2).fit_transform(X)), np.abs(PCA(2).fit_transform(scale(X)))
    )


@pytest.mark.parametrize("score", [mutual_information, chi_squared, f_test])
def test_scores_take_a_sparse_matrix_and_any_number_of_jobs(score, random):
    X, y = random.poisson(0.5, (80, 3)), random.integers(0, 2, 80)
    assert_allclose(score(sparse.csr_array(X), y, n_jobs=-2), score(X, y))


def test_mutual_information_serves_scikit_learns_selectors(random):
    X = random.normal(size=(200, 3))
    assert SelectKBest(mutual_information, k=1).fit(X, X[:, 1] > 0).get_support()[1]

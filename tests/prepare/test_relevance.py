import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import f_classif, f_regression
from sklearn.metrics import adjusted_mutual_info_score
from sklearn.preprocessing import scale

import rowkin
from rowkin import OptionError
from rowkin.data.examples import clinic
from rowkin.prepare import (
    ColumnSelector,
    Components,
    chi_squared,
    f_test,
    mutual_information,
)


@pytest.fixture(scope="module")
def ward():
    patients = clinic(400).dropna(subset="outcome")
    return patients.drop(columns=["patient_id", "outcome"]), patients["outcome"]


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


@pytest.mark.parametrize(
    "options",
    [{"method": each} for each in ("mi", "chi2", "f", "rfe")]
    + [{"method": "rfe", "estimator": RandomForestClassifier(20, random_state=0)}],
)
def test_selectors_find_the_planted_columns(options, random):
    X = (
        pd.DataFrame(random.normal(size=(600, 10)))
        .add_prefix("x")
        .assign(kind=random.choice(list("abc"), 600))
    )
    y = X["x3"] - X["x7"] + 2 * (X["kind"] == "b") > 0.6
    assert list(ColumnSelector(k=3, **options).fit_transform(X, y)) == ["x3", "x7", "kind"]
    with pytest.raises(OptionError, match="11 columns"):
        ColumnSelector(k=12).fit(X, y)

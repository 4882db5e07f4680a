import numpy as np
import pandas as pd
import pytest

from rowkin.prepare import (
    SMOTE,
    HEOMImputer,
)


def test_the_imputer_gives_the_published_cells_of_hcc(shared):
    patients = pd.read_csv(shared / "clinical/hcc.csv", na_values="?").drop(columns="Class")
    published = pd.read_csv(shared / "clinical/hcc-data-complete-balanced.csv")[:165].drop(
        columns="Class"
    )
    filled = HEOMImputer(n_neighbors=1, categorical=list(patients)[:23]).fit_transform(patients)
    gaps = patients.isna().to_numpy()
    assert (
        np.isclose(filled.to_numpy()[gaps], published.to_numpy()[gaps]).sum() == gaps.sum() == 826
    )


@pytest.mark.parametrize("count", [1, 3])
def test_the_imputer_matches_brute_force(count, random):
    X = np.column_stack(
        [random.normal(size=(300, 4)) * [1, 10, 100, 1], random.integers(0, 5, 300)]
    )
    X[random.random(X.shape) < 0.15] = np.nan
    apart = np.abs(X[:, None] - X) / (np.nanmax(X, 0) - np.nanmin(X, 0))
    apart[..., 4] = np.ceil(apart[..., 4])
    distance = (np.nan_to_num(apart, nan=1) ** 2).sum(2)
    filled = HEOMImputer(n_neighbors=count, categorical=[4]).fit_transform(X)
    for row, column in np.argwhere(np.isnan(X[:, :4])):
        donors = np.argsort(
            np.where(np.isnan(X[:, column]), np.inf, distance[row]).round(12), kind="stable"
        )[:count]
        assert filled[row, column] == pytest.approx(X[donors, column].mean())
    assert set(filled[:, 4]) == {0, 1, 2, 3, 4}


@pytest.mark.parametrize(
    "columns", [["smoker", "stage", "flag"], ["smoker", "flag", "albumin", "age"]]
)
def test_imputing_and_oversampling_make_only_valid_categories(columns, ward):
    X, y = ward
    X = X.assign(flag=X["ascites"].map({"yes": 1, "no": 0}))[columns]
    filled, (grown, labels) = (
        HEOMImputer(n_neighbors=4).fit_transform(X),
        SMOTE().fit_resample(X, y),
    )
    assert filled.notna().all(axis=None)
    assert labels.value_counts().nunique() == 1
    pd.testing.assert_frame_equal(grown[: len(X)], X, check_dtype=False)
    for name in set(columns) - {"albumin", "age"}:
        assert set(filled[name]) == set(grown[name].dropna()) == set(X[name].dropna())

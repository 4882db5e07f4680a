import io
import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import f_classif, f_regression
from sklearn.metrics import adjusted_mutual_info_score
from sklearn.neighbors import KernelDensity
from sklearn.preprocessing import scale
from sklearn.utils.estimator_checks import parametrize_with_checks

import rowkin
from rowkin import OptionError
from rowkin.data.examples import clinic
from rowkin.models import BayesClassifier
from rowkin.predictors.densities import Kernels, SharedGaussian
from rowkin.prepare import (
    SMOTE,
    ColumnSelector,
    Components,
    HEOMImputer,
    chi_squared,
    f_test,
    mutual_information,
)

DENSITIES = ["gaussian", "mixture", "kde"]


@pytest.fixture(scope="module")
def ward():
    patients = clinic(400).dropna(subset="outcome")
    return patients.drop(columns=["patient_id", "outcome"]), patients["outcome"]


@parametrize_with_checks([HEOMImputer(), ColumnSelector(k=1), Components(k=1)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("rows", [6, 200])
def test_the_gaussian_matches_scipy_and_can_be_fitted_in_pieces(rows, random):
    scores, y, one = random.normal(size=(rows, 8)), np.arange(rows) % 2, np.ones(rows)
    empty = SharedGaussian(np.zeros(2), np.zeros((2, 8)), np.zeros((0, 8)), np.zeros(0), 0.3)
    density = empty.updated(scores[:3], y[:3], one[:3]).updated(scores[3:], y[3:], one[3:])
    means = np.array([scores[y == label].mean(0) for label in (0, 1)])
    covariance = 0.7 * np.cov((scores - means[y]).T, bias=True) + 0.3 * np.eye(8)
    expected = [stats.multivariate_normal(mean, covariance).logpdf(scores + 1) for mean in means]
    assert_allclose(density.log_densities(scores + 1), np.transpose(expected))


def test_kernels_match_scikit_learn(random):
    points, weight, rows = (
        random.normal(size=(300, 4)),
        random.uniform(1, 2, 300),
        2 * random.normal(size=(50, 4)),
    )
    theirs = KernelDensity(bandwidth=0.7, leaf_size=999).fit(points, sample_weight=weight)
    assert_allclose(
        Kernels((points,), (weight,), 0.7).log_densities(rows)[:, 0], theirs.score_samples(rows)
    )


@pytest.mark.parametrize("covariance", ["full", "tied", "diag"])
def test_the_mixture_finds_two_clusters_that_a_gaussian_cannot(covariance, random):
    corner = random.integers(0, 2, (900, 2))
    X, y = 6 * corner + random.normal(size=(900, 2)), corner.sum(1) % 2
    model = BayesClassifier(density="mixture", covariance=covariance, scores="standard").fit(
        X[:600], y[:600]
    )
    assert model.tables_["criteria"].idxmin().tolist() == [2, 2]
    assert model.score(X[600:], y[600:]) > 0.97


@pytest.mark.parametrize("density", DENSITIES)
def test_evidence_multiplies_out_and_priors_change_without_a_refit(density, ward):
    X, y = ward
    model = BayesClassifier(density=density).fit(X, y)
    found = rowkin.explain(model, X[:25])
    evidence, chance = found.evidence, model.predict_proba(X[:25])[:, 1]
    assert_allclose(evidence["prior_odds"], (y == "lived").sum() / (y == "died").sum())
    assert_allclose(evidence["prior_odds"] * evidence["likelihood_ratio"], chance / (1 - chance))
    ratio = evidence["log_likelihood_lived"] - evidence["log_likelihood_died"]
    assert_allclose(found.contributions[list(X)].sum(axis=1), ratio, atol=1e-9)
    assert found.sentence(1).startswith("Prior odds of lived")
    odds = np.exp(ratio) * 9
    assert_allclose(model.predict_proba(X[:25], priors={"died": 0.1})[:, 1], odds / (1 + odds))


@pytest.mark.parametrize("density", DENSITIES)
def test_probabilities_are_calibrated_and_odd_rows_are_flagged(density, ward):
    new = clinic(4_000, seed=5).dropna(subset="outcome")
    model = BayesClassifier(density=density).fit(*ward)
    chance = model.predict_proba(new)[:, 0]
    groups = (
        pd.DataFrame({"chance": chance, "died": new["outcome"] == "died"})
        .groupby(pd.qcut(chance, 4))
        .mean()
    )
    assert_allclose(groups["died"], groups["chance"], atol=0.08)
    assert model.evidence(new)["unusual"].mean() < 0.04
    assert model.evidence(new[:20].assign(age=400))["unusual"].all()


@pytest.mark.parametrize("density", DENSITIES)
def test_densities_generate_rows_and_learn_from_new_ones(density, ward):
    X, y = ward
    model = BayesClassifier(density=density).fit(X, y)
    for label in ("died", "lived"):
        made = model.sample(label, 3_000)
        assert made["age"].mean() == pytest.approx(X["age"][y == label].mean(), abs=1.5)
        assert set(made["stage"].dropna()) == {"I", "II", "III"}
    young = X[y == "died"].assign(age=40)
    before = model.evidence(young)["likelihood_ratio"]
    assert (
        model.update(young, ["died"] * len(young)).evidence(young)["likelihood_ratio"] < before
    ).mean() > 0.9
    assert model.evidence(young)["prior_odds"][0] == pytest.approx(
        (y == "lived").sum() / len(young) / 2
    )


def test_other_units_give_the_same_kernel_prediction(ward):
    X, y = ward
    chances = [
        BayesClassifier(density="kde").fit(each, y).predict_proba(each)
        for each in (X, X.assign(platelets=1_000 * X["platelets"] + 5))
    ]
    assert_allclose(*chances, atol=1e-9)


@pytest.mark.parametrize("density", DENSITIES)
def test_degenerate_columns_and_a_class_of_one_row_give_finite_probabilities(density, ward):
    X, y = ward
    X, y = (
        X.assign(flat=X["age"].where(y == "died", 50), empty=np.nan),
        y.mask(y.index == 7, "lost"),
    )
    assert np.isfinite(BayesClassifier(density=density).fit(X, y).predict_link(X)).all()


def test_a_default_fit_writes_no_patient(tmp_path, random):
    patients = clinic(150).assign(
        marker=random.uniform(1e5, 9e5, 150).round(1), other=random.uniform(1e5, 9e5, 150).round(1)
    )
    patients.loc[0, "marker"] = 9_876_543.2
    study = rowkin.fit(patients, "outcome")
    assert "bayes" in study.models
    text = rowkin.write(study, tmp_path).html + (tmp_path / "results.json").read_text()
    with zipfile.ZipFile(tmp_path / "model.rowkin") as archive:
        text += archive.read("model.json").decode()
        arrays = [
            np.load(io.BytesIO(archive.read(name)))
            for name in archive.namelist()
            if name.endswith("npy")
        ]
    assert not any(each in text for each in [*patients["patient_id"], "9876543", "9,876,543"])
    rows = [set(row) for array in arrays if array.ndim == 2 for row in (*array, *array.T)]
    telling = patients[["marker", "other", "platelets", "age"]].dropna().to_numpy()
    assert not any(row >= set(patient) for row in rows for patient in telling)
    asked = rowkin.fit(patients, "outcome", models="bayes", impute=True)
    assert "holds_rows" in {finding.kind for finding in asked.findings}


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


def test_new_rows_lie_between_near_rows_of_their_class(random):
    X, y = random.random((400, 3)), np.arange(400) < 60
    smote = SMOTE(k_neighbors=3)
    new = smote.fit_resample(X, y)[0][400:]
    near, far = smote.parents_.T
    step = (new - X[near]) / (X[far] - X[near])
    assert_allclose(step, step[:, [0, 0, 0]], atol=1e-6)
    rank = (((X[:60, None] - X[:60]) / np.ptp(X, axis=0)) ** 2).sum(2).argsort().argsort()
    assert set(np.minimum(rank[near, far], rank[far, near])) == {1, 2, 3}
    assert_allclose(smote.corrected([[0.5, 0.5]], y), [[0.85, 0.15]])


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


def test_select_reports_stability_chance_and_redundancy(cli, ward):
    X, y = ward
    X.assign(twin=np.log(X["albumin"]), outcome=y).to_csv("table.csv", index=False)
    assert cli("select table.csv --target outcome --out out --k 5").status == 0
    ranking = pd.read_csv("out/ranking.csv", index_col="column")
    assert ranking["redundant_with"].dropna().to_dict() == {"twin": "albumin"}
    assert ranking.loc["albumin", "p"] < 0.02 < 0.2 < ranking.loc["smoker", "p"]
    assert ranking.loc["albumin", "picked"] > 0.7 > 0.2 > ranking.loc["smoker", "picked"]
    for line in ("select --k 11", "fit --select 11", "fit --project 11"):
        assert cli(f"{line} table.csv --target outcome --out out").status == 2


def test_selection_is_not_fooled_by_a_column_that_follows_the_exposure(random):
    years, risk = random.uniform(0.05, 1, 20_000), random.normal(size=20_000)
    table = pd.DataFrame(
        {
            "years": years,
            "days": years + random.normal(0, 0.1, len(years)),
            "risk": risk,
            "y": random.poisson(0.2 * years * np.exp(0.2 * risk)),
        }
    )
    assert_array_equal(
        rowkin.select(table, "y", exposure="years").ranking["p"] < 0.05, [True, False]
    )


def test_noise_scores_as_noise_with_selection_and_oversampling(random):
    scores = []
    for _ in range(4):
        table = pd.DataFrame(random.normal(size=(800, 40))).assign(y=random.random(800) < 0.12)
        study = rowkin.fit(table, "y", models="bayes,forest", select=8, oversample=True)
        scores.append(study.scores["auc"].value)
        assert study.predict(table, use="bayes")["p_True"].mean() == pytest.approx(
            table["y"].mean(), abs=0.02
        )
    assert np.mean(scores) == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize(
    "more",
    [
        "--impute --oversample --select 5",
        "--select 6 --select-by rfe --project 3 --set bayes.density=mixture",
    ],
)
def test_prepared_models_are_saved_and_explained_in_the_users_columns(cli, more):
    clinic(800).to_csv("table.csv", index=False)
    assert cli(f"fit table.csv --target outcome --models bayes,glm --out out {more}").status == 0
    assert (
        cli("explain out/model.rowkin table.csv --use bayes --prior DIED=0.1 --out why").status == 0
    )
    assert (
        cli("predict out/model.rowkin table.csv --use bayes --prior died=0.1 --out p.csv").status
        == 0
    )
    shares, chance = pd.read_csv("why/contributions.csv"), pd.read_csv("p.csv")["p_died"]
    assert "albumin" in shares
    assert_allclose(shares["base"], np.log(1 / 9))
    assert_allclose(shares["prediction"], np.log(chance / (1 - chance)), atol=1e-9)
    assert_allclose(pd.read_csv("why/evidence.csv")["posterior"], chance)

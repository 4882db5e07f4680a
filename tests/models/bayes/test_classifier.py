import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rowkin
from rowkin.data.examples import clinic
from rowkin.models import BayesClassifier

DENSITIES = ["gaussian", "mixture", "kde"]


@pytest.fixture(scope="module")
def ward():
    patients = clinic(400).dropna(subset="outcome")
    return patients.drop(columns=["patient_id", "outcome"]), patients["outcome"]


@pytest.mark.parametrize("covariance", ["full", "tied", "diag"])
def test_the_mixture_finds_two_clusters_that_a_gaussian_cannot(covariance, random):
    corner = random.integers(0, 2, (900, 2))
    X = 6 * corner + random.normal(size=(900, 2))
    y = corner.sum(axis=1) % 2
    model = BayesClassifier(density="mixture", covariance=covariance, scores="standard")
    model.fit(X[:600], y[:600])
    assert model.tables_["criteria"].idxmin().tolist() == [2, 2]
    assert model.score(X[600:], y[600:]) > 0.97


@pytest.mark.parametrize("density", DENSITIES)
def test_evidence_multiplies_out_and_priors_change_without_a_refit(density, ward):
    X, y = ward
    model = BayesClassifier(density=density).fit(X, y)
    found = rowkin.explain(model, X[:25])
    evidence = found.evidence
    probability = model.predict_proba(X[:25])[:, 1]
    assert_allclose(evidence["prior_odds"], (y == "lived").sum() / (y == "died").sum())
    posterior_odds = probability / (1 - probability)
    assert_allclose(evidence["prior_odds"] * evidence["likelihood_ratio"], posterior_odds)
    ratio = evidence["log_likelihood_lived"] - evidence["log_likelihood_died"]
    assert_allclose(found.contributions[list(X)].sum(axis=1), ratio, atol=1e-9)
    assert found.sentence(1).startswith("Prior odds of lived")
    odds = np.exp(ratio) * 9
    assert_allclose(model.predict_proba(X[:25], priors={"died": 0.1})[:, 1], odds / (1 + odds))


@pytest.mark.parametrize("density", DENSITIES)
def test_probabilities_are_calibrated_and_odd_rows_are_flagged(density, ward):
    new = clinic(4_000, seed=5).dropna(subset="outcome")
    model = BayesClassifier(density=density).fit(*ward)
    probability = model.predict_proba(new)[:, 0]
    rows = pd.DataFrame({"probability": probability, "died": new["outcome"] == "died"})
    groups = rows.groupby(pd.qcut(probability, 4)).mean()
    assert_allclose(groups["died"], groups["probability"], atol=0.08)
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
    model.update(young, ["died"] * len(young))
    assert (model.evidence(young)["likelihood_ratio"] < before).mean() > 0.9
    assert model.evidence(young)["prior_odds"][0] == pytest.approx(
        (y == "lived").sum() / len(young) / 2
    )


# The knots of the normal scores are round numbers, which another origin moves a little.
@pytest.mark.parametrize(("origin", "tolerance"), [(0, 1e-9), (5, 5e-3)])
def test_other_units_give_the_same_kernel_prediction(ward, origin, tolerance):
    X, y = ward
    probabilities = [
        BayesClassifier(density="kde").fit(each, y).predict_proba(each)
        for each in (X, X.assign(platelets=1_000 * X["platelets"] + origin))
    ]
    assert_allclose(*probabilities, atol=tolerance)


@pytest.mark.parametrize("density", DENSITIES)
def test_degenerate_columns_and_a_class_of_one_row_give_finite_probabilities(density, ward):
    X, y = ward
    X = X.assign(flat=X["age"].where(y == "died", 50), empty=np.nan)
    y = y.mask(y.index == 7, "lost")
    assert np.isfinite(BayesClassifier(density=density).fit(X, y).predict_link(X)).all()

import warnings
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import StackingClassifier, StackingRegressor, VotingRegressor
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

import rowkin
from rowkin import OptionError
from rowkin.models import GLMClassifier, GLMRegressor, RatingTables
from rowkin.prepare import HEOMImputer
from rowkin.prepare.adapter import SklearnAdapter


@pytest.fixture(scope="module")
def policies():
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "age": random.normal(size=160),
            "zone": random.choice(list("abc"), 160),
            "years": random.uniform(0.5, 3, 160),
        }
    )
    rate = np.exp(0.7 * table["age"] + (table["zone"] == "a"))
    return table.assign(claims=random.poisson(rate * table["years"]))


def scaled(model):
    return Pipeline([("scale", StandardScaler()), ("model", model)])


def losses(study):
    return {name: model.validation_loss for name, model in study.models.items()}


MEAN = DummyRegressor()
WRAPPED_MEANS = [
    scaled(scaled(MEAN)),
    GridSearchCV(MEAN, {"strategy": ["mean"]}, cv=2),
    GridSearchCV(scaled(Ridge()), {"model": [MEAN]}, cv=2),
    RandomizedSearchCV(scaled(MEAN), {"model": [MEAN]}, n_iter=1, cv=2, scoring="r2"),
    GridSearchCV(scaled(MEAN), {}, cv=2, scoring=["r2", "neg_mean_squared_error"], refit="r2"),
    scaled(GridSearchCV(MEAN, {}, cv=2)),
    TransformedTargetRegressor(MEAN, transformer=StandardScaler()),
    TransformedTargetRegressor(scaled(MEAN), transformer=StandardScaler()),
    VotingRegressor([("a", MEAN), ("b", scaled(MEAN))]),
    StackingRegressor([("a", MEAN)], MEAN, cv=2),
    StackingRegressor([("a", scaled(MEAN))], MEAN, cv=2),
]


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("estimator", WRAPPED_MEANS)
def test_weights_reach_the_innermost_estimator(estimator, routing, random):
    X, y, weight = random.normal(size=(30, 2)), random.normal(size=30), random.random(30)
    with config_context(enable_metadata_routing=routing):
        fitted = SklearnAdapter(estimator).fit(X, y, weight=weight)
        assert_allclose(fitted.predictions(X), np.average(y, weights=weight))


def test_a_search_over_a_pipeline_is_scored_with_the_weights(random):
    X, y, weight = random.normal(size=(30, 2)), random.normal(size=30), random.random(30)
    plain, piped = (
        SklearnAdapter(GridSearchCV(model, {}, cv=2, scoring="r2")).fit(X, y, weight=weight)
        for model in (MEAN, scaled(MEAN))
    )
    assert piped.estimator.best_score_ == pytest.approx(plain.estimator.best_score_)


def test_an_estimator_that_takes_no_weights_is_refused_by_name(policies):
    stack = StackingRegressor([("near", scaled(KNeighborsRegressor()))])
    with pytest.raises(OptionError, match="KNeighborsRegressor takes no sample_weight"):
        rowkin.fit(policies, "claims", exposure="years", models=[stack])


def test_wrapped_regressors_enter_a_study_of_counts(policies):
    glm = GLMRegressor(penalty=1, splines=False)
    tables = RatingTables(monotone={"age": "increasing"})
    models = {
        "plain": glm,
        "searched": GridSearchCV(glm, {"penalty": [1]}, cv=2),
        "imputed": make_pipeline(HEOMImputer(), glm),
        "by name": make_pipeline(tables),
        "random": RandomizedSearchCV(
            scaled(PoissonRegressor()), {"model__alpha": [0.01, 0.1]}, n_iter=1, cv=2
        ),
        "stacked": StackingRegressor([("glm", glm)], Ridge(fit_intercept=False), cv=2),
        "logged": TransformedTargetRegressor(glm, func=np.log1p, inverse_func=np.expm1),
    }
    filters = list(warnings.filters)
    found = losses(rowkin.fit(policies, "claims", exposure="years", models=models, jobs=4))
    assert warnings.filters == filters
    # So the wrapped model had the study's family, the exposure and the table's own columns.
    assert found["searched"] == pytest.approx(found["plain"], rel=1e-3)
    assert found["imputed"] == pytest.approx(found["plain"], rel=1e-3)
    assert max(found[name] for name in models) < found["baseline"]
    assert glm.family is None


def test_wrapped_classifiers_enter_a_weighted_study(policies):
    table = policies.assign(claims=policies["claims"] > 2)
    models = {
        "calibrated": CalibratedClassifierCV(scaled(LinearSVC()), cv=2),
        "own": CalibratedClassifierCV(GLMClassifier(penalty=1), cv=2),
        "stacked": StackingClassifier(
            [("own", GLMClassifier(penalty=1)), ("theirs", scaled(LogisticRegression()))], cv=2
        ),
    }
    found = losses(rowkin.fit(table, "claims", weight="years", models=models))
    assert max(found[name] for name in models) < found["baseline"]


class Recorder(ClassifierMixin, BaseEstimator):
    """It takes any frame, as a pretrained model does, and predicts the shares of the classes."""

    seen: ClassVar[list] = []

    def fit(self, X, y):
        self.seen.append(X)
        self.classes_, counts = np.unique(y, return_counts=True)
        self.shares_ = counts / counts.sum()
        return self

    def predict_proba(self, X):
        return np.tile(self.shares_, (len(X), 1))


class NumbersOnly(LogisticRegression):
    """Another library's estimator, which fails on categories."""


def test_another_librarys_estimator_gets_the_typed_frame_of_the_same_folds(patients):
    Recorder.seen.clear()
    study = rowkin.fit(patients, "outcome", models=["glm", Recorder()], jobs=1)
    frame = study.problem.frame
    assert frame["ward"].dtype == "category"
    for given, split in zip(Recorder.seen, study.plan.splits, strict=True):
        pd.testing.assert_frame_equal(given, frame.iloc[split.train])


def test_one_that_fails_on_the_typed_frame_gets_numbers(patients):
    models = {"theirs": NumbersOnly(), "plain": LogisticRegression()}
    found = losses(rowkin.fit(patients, "outcome", models=models))
    assert found["theirs"] == found["plain"] < found["baseline"]

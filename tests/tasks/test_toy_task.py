"""A task that the package has never heard of: scores such as "7 of 10", as CONTRIBUTING shows.

It brings its own reading of the target, a field of the outcome, a family with a shape of two
numbers, strata, a metric, prediction columns and a table for the report.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, logit

import rowkin
from rowkin.data.schema import Column
from rowkin.families import Family
from rowkin.families.scales import LOG_ODDS, special
from rowkin.outcome import Outcome
from rowkin.stats.intervals import ratio
from rowkin.tasks import Metric, ReportTable, Task, register, registry
from rowkin.tasks.reports import DEVIANCE


@dataclass(frozen=True, kw_only=True)
class Marks(Outcome):
    """`y` is the share of the `trials` that succeeded."""

    trials: np.ndarray


class Binomial(Family, frozen=True):
    """Its shape is the range of the residuals, which the loss ignores."""

    name = "binomial"
    scale = LOG_ODDS
    n_shape = 2

    def inverse_link(self, linear_predictor):
        return expit(linear_predictor[:, :1])

    def link(self, mean):
        return logit(np.clip(mean, 1e-6, 1 - 1e-6))

    def loss(self, outcome, linear_predictor, xp=np):
        y, log_odds = outcome.y, linear_predictor[:, 0]
        saturated = special(xp).xlogy(y, y) + special(xp).xlogy(1 - y, 1 - y)
        return outcome.trials * (xp.logaddexp(0, log_odds) - y * log_odds + saturated)

    def working_weights(self, mean, exposure):
        return 1, mean * (1 - mean)

    def gradient_hessian(self, outcome, linear_predictor):
        gradient, hessian = super().gradient_hessian(outcome, linear_predictor)
        return outcome.trials[:, None] * gradient, outcome.trials[:, None] * hessian

    def fit_shape(self, outcome, linear_predictor):
        return np.quantile(outcome.y - self.inverse_link(linear_predictor)[:, 0], [0.1, 0.9])


METRICS = {"miss": Metric("marks missed", "The mean error, in marks."), "deviance": DEVIANCE}


class Proportion(Task, frozen=True):
    name = "proportion"
    families = (Binomial,)
    metrics = METRICS
    main_metrics = ("miss", "deviance")

    family: Binomial

    @classmethod
    def learn(cls, table, spec, column, family):
        return cls(Binomial(), Column(column.name, "category"))

    def read(self, table):
        parts = table.cells[self.target].str.extract(r"(\d+) of (\d+)").astype(float)
        return Marks.of((parts[0] / parts[1]).to_numpy(), trials=parts[1].to_numpy())

    def strata(self, outcome, group, n_folds):
        return (np.bincount(group, outcome.trials) > 10).astype(int)

    def statistics(self, predicted):
        outcome = predicted.outcome
        error = outcome.y - self.family.inverse_link(predicted.linear_predictor)[:, 0]
        miss = ratio(outcome.weight * outcome.trials * np.abs(error), outcome.weight, "positive")
        return super().statistics(predicted) | {"miss": miss}

    def prediction_columns(self, linear_predictor, *, exposure, threshold, request):
        share = self.family.inverse_link(linear_predictor)[:, 0]
        low, high = (share + linear_predictor[:, column] for column in (1, 2))
        return {"prediction": share, "low": low, "high": high}

    def report_blocks(self, repeats, rivals, threshold):
        counts = pd.Series(repeats[0].outcome.trials).value_counts().rename_axis("trials")
        cells = counts.reset_index().astype(int).astype("str")
        return [ReportTable(title="Papers by their length", cells=cells, caption="Held-out rows.")]


@pytest.fixture(scope="module", autouse=True)
def registered():
    register(Proportion)
    yield
    del registry.TASKS[Proportion.name], registry.METRICS["miss"]


@pytest.fixture(scope="module")
def exams():
    random = np.random.default_rng(0)
    hours, shoe = random.uniform(0, 10, 800), random.normal(40, 3, 800)
    trials = random.choice([10, 40], 800)
    right = random.binomial(trials, expit(hours / 2 - 2))
    marks = [f"{each} of {total}" for each, total in zip(right, trials, strict=True)]
    return pd.DataFrame({"hours": hours, "shoe": shoe, "marks": marks})


@pytest.fixture(scope="module")
def study(exams, registered):
    return rowkin.fit(exams[:600], "marks", task="proportion")


def test_the_models_that_support_its_family_learn_the_truth(study, exams):
    assert {"baseline", "tables", "forest", "blend"} <= study.models.keys()
    assert "glm" not in study.models
    predictions = study.predict(exams)
    assert list(predictions) == ["prediction", "low", "high"]
    assert np.abs(predictions["prediction"] - expit(exams["hours"] / 2 - 2)).mean() < 0.03
    assert (predictions["low"] < predictions["prediction"]).all()
    assert (predictions["high"] > predictions["prediction"]).all()
    assert study.scores["miss"].high < study.models["baseline"].scores["miss"].low


def test_its_own_field_reaches_every_fold_and_its_strata_are_shared_out(study):
    trials = study.problem.outcome.trials
    held_out = study.views.procedure[0]
    assert held_out.outcome.trials.tolist() == trials.tolist()
    assert np.ptp(np.bincount(held_out.fold, trials == 40)) <= 1


def test_it_is_saved_reported_explained_and_evaluated(study, exams, tmp_path, results):
    rowkin.write(study, tmp_path)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "marks missed" in page
    assert "Papers by their length" in page
    assert results(tmp_path)["task"] == "proportion"

    path, later = tmp_path / "model.rowkin", exams[600:]
    predictions = rowkin.predict(path, later)
    assert_allclose(predictions, study.predict(later))
    contributions = rowkin.explain(path, later).contributions
    added_up = contributions[["base", "hours", "shoe"]].sum(axis=1)
    assert_allclose(expit(added_up), predictions["prediction"])
    assert rowkin.evaluate(path, later).gain.low > 0.7

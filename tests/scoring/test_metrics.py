from dataclasses import replace

import numpy as np
import pytest
from sklearn import metrics

from rowkin.families import Classes, Gaussian, Poisson
from rowkin.outcome import Outcome, OutOfFold
from rowkin.scoring.curves import actual_by_bin
from rowkin.scoring.metrics import score
from rowkin.tasks import Classification, Count, Regression


def outcome(y, weight=None, exposure=None, group=None):
    known = {"weight": weight, "exposure": exposure, "group": group}
    return Outcome.of(y, **{name: each for name, each in known.items() if each is not None})


def scored(task, link, *parts, **named):
    rows = len(link)
    predicted = OutOfFold(
        rows=np.arange(rows),
        outcome=outcome(*parts, **named),
        linear_predictor=link.reshape(rows, -1),
        fold=np.zeros(rows, int),
        threshold=np.full(rows, 0.5),
    )
    return score(task, [predicted])


def test_class_scores_match_scikit_learn(random):
    link, weight = random.normal(size=300).round(1), random.uniform(0.5, 2, 300)
    y = random.logistic(size=300) < link
    chance, ours = 1 / (1 + np.exp(-link)), scored(Classification.of("ab"), link, y, weight)
    for name, metric, given in [
        ("auc", metrics.roc_auc_score, chance),
        ("log_loss", metrics.log_loss, chance),
        ("brier", metrics.brier_score_loss, chance),
        ("accuracy", metrics.accuracy_score, link >= 0),
        ("precision", metrics.precision_score, link >= 0),
        ("recall", metrics.recall_score, link >= 0),
        ("f1", metrics.f1_score, link >= 0),
    ]:
        assert ours[name].value == pytest.approx(metric(y, given, sample_weight=weight)), name


def test_scores_of_several_classes_match_scikit_learn(random):
    link = random.normal(size=(300, 3))
    y = (link + random.gumbel(size=(300, 3))).argmax(1)
    ours, chances = scored(Classification.of("abc"), link, y), Classes(3).probabilities(link)
    assert ours["auc"].value == pytest.approx(metrics.roc_auc_score(y, chances, multi_class="ovr"))
    assert ours["f1"].value == pytest.approx(metrics.f1_score(y, link.argmax(1), average="macro"))
    assert ours["log_loss"].value == pytest.approx(metrics.log_loss(y, chances))


def test_count_and_regression_scores_match_scikit_learn(random):
    link, years = random.normal(size=300), random.uniform(0.1, 1, 300)
    y = random.poisson(years * np.exp(link))
    counts, amounts = (
        scored(Count(Poisson()), link, y, exposure=years),
        scored(Regression(Gaussian()), link, y),
    )
    assert counts["deviance"].value == pytest.approx(
        metrics.mean_poisson_deviance(y, years * np.exp(link))
    )
    order = np.argsort(link)
    lorenz = [np.append(0, np.cumsum(each[order])) / each.sum() for each in (years, y)]
    assert counts["gini"].value == pytest.approx(1 - 2 * metrics.auc(*lorenz))
    assert amounts["r2"].value == pytest.approx(metrics.r2_score(y, link))
    assert amounts["rmse"].value == pytest.approx(metrics.root_mean_squared_error(y, link))
    assert amounts["mae"].value == pytest.approx(metrics.mean_absolute_error(y, link))


@pytest.mark.parametrize("copies", [1, 5])
def test_intervals_cover_the_truth_even_when_rows_are_copies(copies, random):
    def draw(rows, copies):
        link = random.normal(size=rows)
        y = random.logistic(size=rows) < link
        link, y, group = (np.repeat(each, copies) for each in (link, y, np.arange(rows)))
        return scored(Classification.of("ab"), link, y, group=group)

    truth, samples = draw(200_000, 1), [draw(150, copies) for _ in range(300)]
    for name in ("auc", "log_loss", "accuracy", "f1", "calibration_slope"):
        coverage = np.mean(
            [each[name].low <= truth[name].value <= each[name].high for each in samples]
        )
        assert 0.9 <= coverage <= 0.99, name


def test_the_variance_from_training_at_most_doubles_that_of_the_rows(random):
    task = Regression(Gaussian())
    alone = OutOfFold(
        rows=np.arange(2_000),
        outcome=outcome(random.normal(size=2_000)),
        linear_predictor=random.normal(size=(2_000, 1)),
        fold=np.arange(2_000) % 5,
        threshold=np.zeros(2_000),
    )

    def width(*retrained):
        found = score(task, [replace(alone, retrained=retrained)])["mae"]
        return found.high - found.low

    assert width(*[alone.linear_predictor] * 4) == pytest.approx(width())
    assert width(*random.normal(size=(4, 2_000, 1))) == pytest.approx(2**0.5 * width(), rel=0.05)


def test_a_bin_of_copied_rows_is_no_surer_than_one_of_each(random):
    y = random.random(60) < 0.3

    def interval(copies):
        rows = outcome(np.repeat(y, copies), group=np.repeat(np.arange(60), copies))
        bins = actual_by_bin(Classification.of("ab"), rows, np.zeros(len(rows), int), rows.y)
        return bins[["low", "high"]].to_numpy()

    assert interval(10) == pytest.approx(interval(1))

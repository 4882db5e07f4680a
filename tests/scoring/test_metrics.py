import numpy as np
import pytest
from sklearn import metrics

from rowkin.families import Classes, Gaussian, Outcome, Poisson
from rowkin.scoring.metrics import OutOfFold, score


def outcome(y, weight=None, exposure=None, group=None):
    ones = np.ones(len(y))
    given = [ones if each is None else each for each in (weight, exposure)]
    return Outcome(np.asarray(y, float), *given, np.arange(len(y)) if group is None else group)


def scored(family, link, *parts, **named):
    rows = len(link)
    predicted = OutOfFold(
        np.arange(rows),
        outcome(*parts, **named),
        link.reshape(rows, -1),
        np.zeros(rows, int),
        np.full(rows, 0.5),
    )
    return score(family, [predicted])


def test_class_scores_match_scikit_learn(random):
    link, weight = random.normal(size=300).round(1), random.uniform(0.5, 2, 300)
    y = random.logistic(size=300) < link
    chance, ours = 1 / (1 + np.exp(-link)), scored(Classes(), link, y, weight)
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
    ours, chances = scored(Classes(3), link, y), Classes(3).probabilities(link)
    assert ours["auc"].value == pytest.approx(metrics.roc_auc_score(y, chances, multi_class="ovr"))
    assert ours["f1"].value == pytest.approx(metrics.f1_score(y, link.argmax(1), average="macro"))
    assert ours["log_loss"].value == pytest.approx(metrics.log_loss(y, chances))


def test_count_and_regression_scores_match_scikit_learn(random):
    link, years = random.normal(size=300), random.uniform(0.1, 1, 300)
    y = random.poisson(years * np.exp(link))
    counts, amounts = scored(Poisson(), link, y, exposure=years), scored(Gaussian(), link, y)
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
        return scored(Classes(), link, y, group=group)

    truth, samples = draw(200_000, 1), [draw(150, copies) for _ in range(300)]
    for name in ("auc", "log_loss", "accuracy", "f1", "calibration_slope"):
        coverage = np.mean(
            [each[name].low <= truth[name].value <= each[name].high for each in samples]
        )
        assert 0.9 <= coverage <= 0.99, name

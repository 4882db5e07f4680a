from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rowkin
from rowkin.families import Gaussian
from rowkin.options.study import Threshold
from rowkin.outcome import Outcome
from rowkin.selection.candidates import Candidates, Request
from rowkin.selection.choice import choose, compare
from rowkin.selection.cross_validation import cross_validate
from rowkin.tasks import Classification, Regression

AMOUNTS = Regression(Gaussian())


def chosen_among(predictions, y, task=AMOUNTS, threshold=None, **roles):
    columns = {name: np.reshape(each, (-1, 1)).astype(float) for name, each in predictions.items()}
    candidates = Candidates({}, **{"eligible": tuple(predictions)} | roles)
    return choose(columns, Outcome.of(y), task, candidates, Threshold.parse(threshold))


def test_the_least_loss_wins_and_a_tie_goes_to_the_simpler():
    choice = chosen_among({"far": [3, 3], "simple": [1, 2], "complex": [1, 2]}, np.array([1, 3]))
    assert choice.losses == {"far": 1.0, "simple": 0.25, "complex": 0.25}
    assert choice.chosen == "simple"


def test_neither_an_ineligible_model_nor_a_broken_one_is_chosen():
    predictions = {"broken": [np.nan, 3], "fair": [2, 2], "outside": [1, 3]}
    assert chosen_among(predictions, np.array([1, 3]), eligible=("broken", "fair")).chosen == "fair"


def test_the_blend_wins_where_its_members_each_know_a_part(random):
    first, second, noise = random.normal(size=(3, 600))
    choice = chosen_among(
        {"a": first, "b": second},
        first + second + 0.3 * noise,
        blended=("a", "b"),
        eligible=("a", "b", "blend"),
    )
    assert choice.chosen == "blend"
    assert_allclose(choice.stacking.weights, [1, 1], atol=0.05)


def test_a_blend_of_much_noise_is_not_flattered_by_its_own_weights(random):
    y = random.normal(size=60)
    members = {f"noise {number}": random.normal(size=60) for number in range(40)}
    choice = chosen_among(members, y, blended=tuple(members))
    in_sample = choice.stacking.apply([each[:, None] for each in members.values()])
    assert np.mean((y - in_sample[:, 0]) ** 2) / 2 < y.var() / 2 < choice.losses["blend"]


def test_a_recall_sets_the_highest_threshold_that_reaches_it():
    probability = np.array([0.1, 0.2, 0.4, 0.6, 0.9, 0.3])
    log_odds = np.log(probability / (1 - probability))
    y = np.array([1, 1, 1, 1, 1, 0])
    choice = chosen_among({"only": log_odds}, y, Classification.of("ab"), "recall=0.7")
    assert choice.thresholds["only"] == pytest.approx(0.2)


@pytest.fixture
def flipped(patients):
    """A study's folds, the rows of its first, and its problem with their labels flipped."""
    study = rowkin.fit(patients, "outcome", models="glm,bayes,blend", threshold="recall=0.8")
    problem = study.problem
    info = study.model.baseline.encoder.info
    candidates = Request.of(study.options).candidates(problem, study.options, info)
    predictions = cross_validate(problem, study.options, study.plan, candidates, stage=None)
    rows = study.plan.outer_folds[0].test.rows
    y = problem.outcome.y.copy()
    y[rows] = 1 - y[rows]
    return predictions, rows, replace(problem, outcome=replace(problem.outcome, y=y))


def test_the_labels_of_test_rows_cannot_change_what_a_model_predicts_for_them(flipped):
    before, rows, problem = flipped
    after = cross_validate(problem, before.options, before.plan, before.candidates, stage=None)
    for name in before.candidates.models:
        old, new = (compare(each).by_model[name][0].linear_predictor for each in (before, after))
        assert_array_equal(new[rows], old[rows])
        assert (np.delete(new, rows) != np.delete(old, rows)).all()


def test_the_choice_that_a_fold_tests_does_not_read_its_labels(flipped):
    predictions, rows, problem = flipped
    before = compare(predictions).by_model["blend"][0]
    after = compare(replace(predictions, problem=problem)).by_model["blend"][0]
    assert_array_equal(after.linear_predictor[rows], before.linear_predictor[rows])
    assert_array_equal(after.threshold[rows], before.threshold[rows])
    assert (np.delete(after.linear_predictor - before.linear_predictor, rows) != 0).all()

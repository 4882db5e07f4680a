from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import logistic

import rowkin
from rowkin import InputError
from rowkin.data.files import read_table
from rowkin.dynamics.opinions.intervals import _allowance
from rowkin.dynamics.opinions.log import read_log
from rowkin.dynamics.opinions.model import OpinionModel
from rowkin.dynamics.opinions.survey import read_responses
from rowkin.runtime.jax_setup import compiled

LABELS = ["against", "unsure", "for"]


def survey_of(trace, answers, scale=None, **columns):
    frame = pd.DataFrame({"time": 0, "actor": range(len(answers)), "opinion": answers, **columns})
    responses = read_responses(read_table(frame), scale)
    table = read_table(trace["interactions"])
    return read_log(table, None, responses, influenced=None, n_steps=None).survey


@pytest.mark.parametrize(
    ("answers", "scale", "expected"),
    [
        ([1, 2, None, 3], None, [-1, 0, 1]),
        ([25, 50, 75], (0, 100), [-0.5, 0, 0.5]),
        (["For", None, "against", "unsure"], LABELS, [1, -1, 0]),
        (pd.Categorical(["for", "unsure"], LABELS, ordered=True), None, [1, 0]),
    ],
)
def test_any_scale_becomes_the_axis(trace, answers, scale, expected):
    assert_allclose(survey_of(trace, answers, scale).answers["answer"], expected)


@pytest.mark.parametrize(
    ("answers", "scale"), [([1, 9, 5], (1, 5)), (["for", "refused", "against"], LABELS)]
)
def test_an_answer_off_the_given_scale_is_missing_and_is_told(trace, answers, scale):
    survey = survey_of(trace, answers, scale)
    assert survey.answers["actor"].tolist() == [0, 2]
    assert [finding.rows for finding in survey.findings] == [(2,)]


def test_an_answer_comes_before_the_meetings_of_its_time(trace):
    survey = survey_of(trace, [1, 2, 3, 2, 1], time=[-5, 0, 3, 3.2, 40])
    assert survey.answers["step"].tolist() == [0, 0, 3, 4, 10]


@pytest.mark.parametrize(
    ("answers", "options", "message"),
    [
        ([1, 2, 3, 4, 5, 9], {}, "between 5 and 9"),
        ([*range(30), 998], {}, "between 29 and 998"),
        (LABELS, {}, "List them all"),
        ([4, 4, None], {}, "two different answers"),
        ([1, 2, 3], {"scale": (3, 1)}, "lowest and the highest"),
        ([1, 2, 3], {"actor": ["x", "y", "z"]}, "none of the log's actors"),
        ([1, 2, 3], {"time": "2020-01-13"}, "dates"),
    ],
)
def test_a_survey_that_cannot_be_read_for_sure_is_refused(trace, answers, options, message):
    with pytest.raises(InputError, match=message):
        survey_of(trace, answers, **options)


def test_an_answer_has_the_probability_of_its_part_of_the_scale(trace):
    observed = survey_of(trace, [1, 2, 3]).observed(is_only_reading=False)
    model = OpinionModel(n_actors=3, n_kinds=0, n_steps=1, has_survey=True)
    values = {"noise": np.array([0.4]), "scale_ends": np.array([-1.0, 1.0])}
    found = compiled(OpinionModel.survey_log_likelihood)(
        model, values, np.array([[0.1, 0.3, -0.2]]), observed
    )
    below = logistic(scale=0.4 * 3**0.5 / np.pi).cdf
    expected = below(-0.6) * (below(0.2) - below(-0.8)) * (1 - below(0.7))
    assert np.exp(found) == pytest.approx(expected, rel=1e-4)


def test_simulated_waves_have_the_noise_and_the_gaps_asked_for():
    tables = rowkin.simulate("opinions", actors=500, waves=3, noise=0.05, gaps=0.2).tables
    both = tables["survey"].merge(tables["truth_opinions"], on=["time", "actor"])
    inner = both[both["opinion_y"].abs() < 0.8]
    assert tables["actions"] is None
    assert set(both["time"]) == {0, 5, 10}
    assert both["opinion_x"].isna().mean() == pytest.approx(0.2, abs=0.03)
    assert (inner["opinion_x"] - inner["opinion_y"]).std() == pytest.approx(0.05, abs=0.01)


def test_a_rough_survey_of_a_log_of_every_meeting_bounds_nothing():
    def allowances(noise):
        survey = SimpleNamespace(answers=range(400), error=lambda _: noise)
        log = SimpleNamespace(
            logs_all=True, has_actions=False, is_sequential=False, survey=survey, actors=range(100)
        )
        return [_allowance(name, log, {"attraction": 0.1}) for name in ("acceptance", "attraction")]

    assert allowances(0.1) == [np.inf, np.inf]
    assert max(allowances(0.05)) < 0.05

import html
from dataclasses import replace

import pytest

import rowkin
from rowkin.models.base import Capabilities
from rowkin.reporting.sections.verdict import study_verdict
from rowkin.spelling import command_line
from rowkin.stats.intervals import Estimate


def text_of(result):
    return html.unescape(rowkin.report(result).html)


def test_effects_are_titled_with_the_name_that_the_user_gave_the_model(study):
    text = text_of(study)
    assert "The coefficients of current" in text
    assert "The factors of current" in text
    assert "The predictions of current do not move" in text
    assert "GLM" not in text


def test_densities_are_titled_with_the_name_that_the_user_gave_the_model(patients):
    study = rowkin.fit(patients, "outcome", models="naive=bayes")
    assert "The densities of naive" in text_of(study)


def test_options_are_named_as_the_reader_would_type_them(study):
    assert "family='zero_inflated'" in text_of(study)
    with command_line():
        # A line must not break at the hyphens of the name.
        assert '<span class="option">--family</span> zero_inflated' in text_of(study)


@pytest.mark.parametrize(
    ("names", "gain", "opening"),
    [
        (["deep"], Estimate(2, 1, 3), "The neural network was worth it"),
        (["deep"], Estimate(-2, -3, -1), "alone was not worth it: it is clearly worse"),
        (["deep"], Estimate(0, -1, 1), "alone was not worth it: it is not clearly better"),
        (["deep", "wide"], Estimate(2, 1, 3), "The best neural network, wide, was worth it"),
    ],
)
def test_the_verdict_judges_whichever_models_are_neural(study, names, gain, opening):
    neural = replace(study.models["current"], capabilities=Capabilities(is_neural=True))
    added = {name: replace(neural, validation_loss=-rank) for rank, name in enumerate(names)}
    judged = replace(study, models={**study.models, **added}, neural_gain=gain)
    assert any(opening in sentence for sentence in study_verdict(judged))

import numpy as np
import pytest

from rowkin.findings import Finding
from rowkin.reporting.wording import defect_sentences, format_estimate, gain_sentence
from rowkin.stats.intervals import Estimate


@pytest.mark.parametrize(
    ("estimate", "text"),
    [
        (Estimate(0.5, 0.1, 0.9), "0.500 (0.100 to 0.900)"),
        (Estimate(0.50004, 0.49981, 0.50027), "0.50004 (0.49981 to 0.50027)"),
        (Estimate(52.34, 50.11, 54.57), "52.3 (50.1 to 54.6)"),
        (Estimate(2e-10, 1e-10, 3e-10), "2e-10 (1e-10 to 3e-10)"),
        (Estimate(2e15, 1e15, 3e15), "2e+15 (1e+15 to 3e+15)"),
        (Estimate(1, 1, 1), "1"),
        (Estimate(0.5, np.nan, np.nan), "too few rows"),
    ],
)
def test_an_estimate_has_the_digits_that_its_interval_warrants(estimate, text):
    assert format_estimate(estimate) == text


def test_only_serious_findings_reach_the_verdict_with_each_kind_once():
    minor = Finding("outliers", "", "medium", columns=("age",))
    leaks = [Finding("reveals_target", "", "high", columns=(name,)) for name in "abcd"]
    assert defect_sentences([minor]) == []
    assert defect_sentences([*leaks, Finding("row_order", "", "high"), minor]) == [
        "Take care over a giveaway of the target ('a', 'b', 'c' and 1 more) and row order; the "
        "findings say more."
    ]


@pytest.mark.parametrize(
    ("gain", "opening"),
    [
        (Estimate(0.2, 0.1, 0.3), "It lowers the baseline's"),
        (Estimate(-0.1, -0.3, 0.1), "It is not clearly better than"),
        (Estimate(-0.2, -0.3, -0.1), "It is clearly worse than"),
    ],
)
def test_a_model_is_called_better_or_worse_as_its_interval_says(gain, opening, study):
    assert gain_sentence(study.problem.task, gain).startswith(opening)

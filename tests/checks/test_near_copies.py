import numpy as np
import pytest


def suspects(problem):
    return [each.columns for each in problem.findings if each.kind == "reveals_target"]


@pytest.fixture
def weak(clean, random):
    return clean.assign(ill=random.logistic((clean["age"] - 66) / 12) > 0)


@pytest.fixture
def slips(clean):
    """2.5% of the rows."""
    return clean.index % 40 == 0


def test_a_copy_with_a_few_errors_is_reported_and_stays_an_input(weak, slips, screened, audited):
    table = weak.assign(coded=np.where(weak["ill"] ^ slips, "case", "control"))
    problem = screened(table)
    assert suspects(problem) == [("coded",)]
    assert "coded" in problem.frame
    assert audited(table)["reveals_target"][0].severity == "high"
    assert suspects(screened(table, keep="coded")) == []


def test_an_amount_that_was_amended_in_a_few_rows_is_reported(weak, slips, screened):
    table = weak.assign(first_reading=weak["enzyme"].mask(slips, 1.0))
    assert suspects(screened(table, "enzyme")) == [("first_reading",)]


def test_a_count_that_agrees_only_in_its_zeros_is_not(weak, random, screened):
    claims, earlier = random.poisson(0.02, (2, len(weak)))
    table = weak.assign(claims=claims, earlier=earlier)
    assert suspects(screened(table, "claims", task="count")) == []


def test_a_flag_beside_the_measurement_that_it_cuts_is_no_copy(weak, random, screened):
    table = weak.assign(ill=random.normal(weak["height"], 1) > 170, tall=weak["height"] > 170)
    assert suspects(screened(table)) == []

import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def parts(random):
    table = pd.DataFrame(random.lognormal(3, 0.5, (400, 4)).round(2), columns=list("abcd"))
    return table.assign(n=random.integers(1, 200, 400))


@pytest.mark.parametrize(
    ("formula", "terms"),
    [
        ("a + b + c", "abc"),
        ("a - b", "ab"),
        ("0.3 * a + 0.7 * b", "ab"),
        ("a * n", "an"),
        ("100 * a / b", "ab"),
        ("10_000 * a / b ** 2", "ab"),
        ("100 * a / (a + b)", "ab"),
        ("100 * (a - b) / b", "ab"),
    ],
)
def test_the_terms_of_a_formula_are_left_out(formula, terms, parts, screened):
    y = parts.eval(formula).round(2)
    y[:4] += 25
    assert set(screened(parts.assign(y=y), "y").left_out) == {"y", *terms}


def test_parts_that_were_rounded_apart_or_left_empty_are_found(parts, screened):
    exact = parts / 3
    rounded = exact.assign(y=exact["a"] + exact["b"] + exact["c"]).round(1)
    assert set(screened(rounded, "y").left_out) == set("yabc")
    sparse = parts.assign(a=parts["a"].where(parts["n"] > 100))
    sparse["y"] = sparse[["a", "b"]].sum(axis=1)
    assert set(screened(sparse, "y").left_out) == set("yab")


def test_a_rounded_mean_and_its_count_give_the_total_away(parts, screened):
    total = (parts["a"] * parts["n"] * 1.2345).round(2)
    table = parts.assign(y=total, a=(total / parts["n"]).round(1))
    assert set(screened(table, "y").left_out) == set("yan")


@pytest.mark.parametrize("formula", ["a + b", "a * b", "a / b", "10 * n + 50 * a"])
@pytest.mark.parametrize("noise", [0.001, 0.01])
def test_a_law_with_noise_keeps_its_inputs(formula, noise, parts, random, screened):
    y = parts.eval(formula) * (1 + random.normal(0, noise, 400))
    assert set(screened(parts.assign(y=np.round(y, 4)), "y").left_out) == {"y"}


def test_a_kept_term_stays(parts, screened):
    problem = screened(parts.assign(y=parts["a"] + parts["b"]), "y", keep="a")
    assert set(problem.left_out) == {"y", "b"}

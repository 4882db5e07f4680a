import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import rowkin
from rowkin.models import GLMRegressor
from rowkin.prepare.fences import learn_fence


@pytest.fixture
def table(random):
    frame = pd.DataFrame(random.normal(size=(600, 2)), columns=["a", "b"])
    return frame.assign(y=2 * frame["a"] + frame["b"] + random.normal(size=600))


def fitted(table, **options):
    return rowkin.fit(table, "y", models="glm", jobs=1, **options)


def wild(findings):
    return [(each.columns, each.rows) for each in findings if each.kind == "wild_cell"]


@pytest.mark.parametrize("column", ["a", "y"])
@pytest.mark.parametrize("value", [-40.0, 917.0, 3e30])
def test_a_wild_cell_is_named_and_wrecks_nothing(table, column, value):
    spoiled = table.copy()
    spoiled.loc[5, column] = value
    study = fitted(spoiled)
    assert wild(study.findings) == [((column,), (6,))]
    assert len(study.problem.frame) == 600
    assert study.scores["r2"].value > 0.75
    assert np.std(study.predict(table)["prediction"].to_numpy() - table["y"]) < 1.1


def test_a_clean_table_predicts_as_if_nothing_were_capped(table):
    later = table.assign(a=2 * table["a"])
    assert_array_equal(
        fitted(table).predict(later)["prediction"],
        fitted(table, wild_cells="keep").predict(later)["prediction"],
    )


def test_a_wild_cell_of_a_later_table_is_named_and_wrecks_nothing(table):
    study = fitted(table[:400])
    later = table[400:].reset_index(drop=True)
    later.loc[0, "a"] = 900
    predicted = study.predict(later)
    assert wild(predicted.attrs["findings"]) == [(("a",), (1,))]
    assert predicted["prediction"].abs().max() < 12
    later.loc[1, "y"] = 900
    evaluation = rowkin.evaluate(study, later)
    assert sorted(wild(evaluation.findings)) == [(("a",), (1,)), (("y",), (2,))]
    assert evaluation.scores["r2"].value > 0.6


def test_a_row_that_is_large_in_an_input_and_the_target_is_real(table):
    table.loc[5, ["a", "y"]] = 100, 200
    study = fitted(table, keep="a")
    assert not wild(study.findings)
    assert study.predict(table[5:6])["prediction"].item() == pytest.approx(200, rel=0.05)


def test_an_estimator_caps_a_wild_input_and_says_so(table):
    X = table[["a", "b"]].copy()
    X.loc[5, "a"] = 900
    with pytest.warns(UserWarning, match="'a' holds a wild value in row 6"):
        assert GLMRegressor().fit(X, table["y"]).score(X, table["y"]) > 0.75


@pytest.mark.parametrize("n_rows", [30, 1_000])
def test_long_tails_are_seldom_wild(n_rows, random):
    shape = (200, n_rows)
    columns = np.vstack(
        [random.pareto(1, shape), random.lognormal(0, 2, shape), random.standard_cauchy(shape)]
    )
    assert np.mean([learn_fence(each).excludes(each).any() for each in columns]) < 0.02

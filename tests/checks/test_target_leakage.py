import numpy as np
import pandas as pd
import pytest

import rowkin
from rowkin.errors import DataError


def test_a_class_is_given_away_by_values_by_levels_or_by_emptiness(clean, random, audited):
    table = clean.assign(
        bill=random.normal(100 + 900 * clean["ill"], 20),
        ward=np.where(clean["ill"], random.choice(["a", "b"], 900), "home"),
        dose=pd.Series(random.normal(size=900)).where(clean["ill"]),
    )
    messages = {each.columns[0]: each.message for each in audited(table)["reveals_target"]}
    assert set(messages) == {"bill", "ward", "dose"}
    assert "whether it is empty" in messages["dose"]


def test_a_number_is_given_away_by_its_logarithm(clean, audited):
    found = audited(clean.assign(level=np.log(clean["enzyme"])), "enzyme")
    assert [each.columns for each in found["reveals_target"]] == [("level",)]


@pytest.fixture
def shop(clean, random):
    is_open = random.random(900) > 0.1
    sales = is_open * random.poisson(5 * clean["age"])
    return clean[["age"]].assign(open=np.where(is_open, "yes", "no"), sales=sales)


@pytest.mark.parametrize("task", ["regression", "count"])
def test_a_column_that_tells_when_an_amount_is_zero_is_asked_about(task, shop, screened, audited):
    with pytest.raises(DataError, match=r"keep='open'.*drop='open'"):
        screened(shop, "sales", task=task)
    assert "open" in screened(shop, "sales", task=task, keep="open").frame
    assert "open" not in screened(shop, "sales", task=task, drop="open").frame
    assert audited(shop, "sales", task=task)["reveals_target"][0].columns == ("open",)


def test_for_a_count_with_an_exposure_it_is_left_out(shop, screened):
    assert "open" not in screened(shop.assign(hours=8), "sales", exposure="hours").frame


def test_a_copy_of_an_amount_with_zeros_is_left_out_unasked(shop, screened):
    table = shop.assign(tax=shop["sales"] / 5).drop(columns="open")
    assert "tax" not in screened(table, "sales").frame


def test_a_year_is_no_leak_of_a_growing_series_but_is_of_an_age(random):
    table = pd.DataFrame(
        {"year": np.repeat(np.arange(1950, 2010), 2), "x": random.normal(size=120)}
    )

    def leaking(y):
        findings = rowkin.fit(table.assign(y=y), "y", models="glm").findings
        return [each.columns for each in findings if each.kind == "reveals_target"]

    assert leaking(1.05 ** (table["year"] - 1950)) == []
    assert leaking(2020 - table["year"]) == [("year",)]

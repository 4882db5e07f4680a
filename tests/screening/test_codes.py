import numpy as np
import pandas as pd
import pytest

from rowkin.api.inputs import screened
from rowkin.data.files import read_table
from rowkin.data.schema import Schema


@pytest.fixture
def policies(random):
    """The risks of the codes are in no order, and those of the prices rise."""
    level = random.integers(150, size=6_000)
    codes = random.choice(np.arange(10_000, 99_999), 150, replace=False)
    table = pd.DataFrame({"plan": codes[level], "price": random.choice(codes, 6_000)})
    effect = random.normal(0, 0.5, 150)[level] + table["price"] / 100_000
    return table.assign(claims=random.poisson(np.exp(effect - 1)), years=1.0)


def kinds(table, **options):
    problem = screened(table, "claims", {"exposure": "years", **options}).problem
    found = [each.columns for each in problem.findings if each.kind == "codes_as_levels"]
    return [column.kind for column in problem.schema.columns], found


def test_numbers_whose_order_is_idle_become_levels(policies):
    assert kinds(policies) == (["category", "number"], [("plan",)])


@pytest.mark.parametrize("options", [{"type": "plan=number"}, {"log": "plan"}])
def test_the_user_can_keep_them_numbers(policies, options):
    assert kinds(policies, **options) == (["number", "number"], [])


@pytest.mark.parametrize(
    ("name", "reading", "expected"),
    [
        ("Postcode", {}, "category"),
        ("home_zip", {}, "category"),
        ("vehicleCode", {}, "category"),
        ("postcode", {"type": "postcode=number"}, "number"),
        ("zip_population", {}, "number"),
        ("lines of code", {}, "number"),
    ],
)
def test_a_name_can_settle_it(policies, name, reading, expected):
    table = read_table(pd.DataFrame({name: policies["price"]}), **reading)
    assert Schema.learn(table, [name])[0][name].kind == expected

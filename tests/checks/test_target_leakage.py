import numpy as np
import pandas as pd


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

import numpy as np
import pandas as pd

from rowkin.data.schema import Column
from rowkin.diagnostics.paper.characteristics import characteristics


def described(cells, kind, fate):
    frame = pd.DataFrame({"x": cells})
    table = characteristics([Column("x", kind)], frame, np.array(fate), ["well", "ill"])
    return table.drop(columns="characteristic").set_index("level")


def test_counts_and_quartiles_are_those_of_a_hand_calculation():
    fate = [0] * 60 + [1] * 40
    ages = np.append(np.repeat([40.0, 50, 60, 70, 80, 90], 15), [np.nan] * 10)[
        np.argsort(np.arange(100) % 10, kind="stable")
    ]
    table = described(ages, "number", fate)
    assert table.loc["n"].tolist() == ["100", "60", "40"]
    assert table.loc["median (quartiles)", "all"] == "60 (50 to 80)"
    smokes = pd.Categorical(["yes"] * 15 + ["no"] * 55 + ["yes"] * 30)
    assert described(smokes, "category", fate).loc["yes"].tolist() == [
        "45 (45.0%)",
        "15 (25.0%)",
        "30 (75.0%)",
    ]


def test_a_small_count_is_hidden_and_cannot_be_worked_out_from_the_rest():
    def with_rare(n_rare):
        wards = ["icu"] * 20 + ["ward"] * 80 + ["icu"] * n_rare + ["ward"] * (52 - n_rare)
        return described(pd.Categorical(wards), "category", [0] * 100 + [1] * 52)

    assert with_rare(1).loc["icu", "ill"] == "<5"
    assert with_rare(1).equals(with_rare(2))


def test_neither_an_extreme_nor_a_rare_name_is_shown(random):
    weights = np.append(random.normal(70, 9, 59), 213.7)
    table = described(weights, "number", [0] * 52 + [1] * 8)
    assert table.loc["median (quartiles)", "ill"] == "too few"
    assert "21" not in table.loc["median (quartiles)", "all"]
    names = pd.Categorical(["nurse"] * 59 + ["the mayor"])
    assert "the mayor" not in described(names, "category", [0, 1] * 30).index


def test_a_fate_of_under_five_rows_gets_no_column():
    table = described(np.arange(40.0), "number", [0] * 37 + [1] * 3)
    assert list(table.columns) == ["all"]

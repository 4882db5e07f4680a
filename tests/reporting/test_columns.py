import pandas as pd
import pytest

import rowkin
from rowkin.reporting.columns import column_grid, reading_sentence


def problem_of(frame, **options):
    return rowkin.select(frame.assign(y=["a", "b"] * (len(frame) // 2)), "y", **options).problem


@pytest.mark.parametrize(
    ("names", "listed"),
    [("abcdefg", "a, b, c, d, e, f and g"), ("abcdefgh", "a, b, c, d, e, f and 2 more")],
)
def test_the_sentence_names_the_first_few_columns_of_a_kind(random, names, listed):
    frame = pd.DataFrame({name: random.normal(size=40) for name in names})
    assert reading_sentence(problem_of(frame)) == f"Inputs were read as numbers: {listed}."


def test_the_table_says_how_a_column_was_written_and_why_one_is_no_input(random):
    days = [f"{day}/01/2020" for day in random.permutation([13, 14, 15] * 10)]
    frame = pd.DataFrame({"seen": days + [None] * 10, "note": random.normal(size=40)})
    rows = column_grid(problem_of(frame, drop="note")).cells.set_index("column")
    assert rows.loc["seen"].tolist() == ["date", "input", "day first", "empty (10)", ""]
    assert rows.loc["note", "role"] == "not an input: dropped on request"

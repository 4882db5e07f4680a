import pandas as pd

import rowkin
from rowkin.data.schema import Schema


def test_slips_in_typing_a_category_make_no_new_one():
    table = rowkin.read_table(
        pd.DataFrame({"a": ["well", "Well.", "\uff57ell", "well\0", "ill", "B.", "B"]})
    )
    assert Schema.learn(table, ["a"])[1]["a"].value_counts().tolist() == [4, 1, 1, 1]

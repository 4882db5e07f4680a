"""The verdict on a table of tests of proportional hazards."""

import pandas as pd

# The row that tests every coefficient at once.
ALL_COLUMNS = "(all)"
# For the whole table: Bonferroni's rule shares it among the columns.
_SIGNIFICANCE = 0.05


def drifting_tests(tests: pd.DataFrame) -> pd.DataFrame:
    """The tests of single columns that show a clear change over follow-up, the clearest first."""
    single = tests[tests["column"] != ALL_COLUMNS].sort_values("p", kind="stable")
    return single[single["p"] * len(single) < _SIGNIFICANCE]


def drifting_columns(tests: pd.DataFrame) -> list[str]:
    return drifting_tests(tests)["column"].unique().tolist()

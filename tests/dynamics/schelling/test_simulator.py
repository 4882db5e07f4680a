import pandas as pd
import pytest

import rowkin


@pytest.mark.parametrize(
    "options", [{}, {"judged": "turn", "wrap": True}, {"density": 1, "full": "swap"}]
)
def test_agents_are_conserved_judged_again_and_segregate(options):
    tables = rowkin.simulate("schelling", threshold=0.7, size=30, steps=40, **options).tables
    assert len(pd.crosstab(tables["grids"]["time"], tables["grids"]["type"]).drop_duplicates()) == 1
    assert tables["truth_course"]["likeness"].iloc[-1] > 0.65
    assert (
        rowkin.simulate("schelling", threshold=0.9, size=30, **options)
        .tables["truth_course"]["content"]
        .diff()
        < 0
    ).any()

import numpy as np
import pandas as pd

from rowkin.models import RatingTables


def test_a_planted_block_of_levels_and_numbers_gets_a_grid_of_its_own_edges(random):
    X = pd.DataFrame(
        {"age": random.integers(0, 20, 5_000), "kind": random.choice(list("abcdef"), 5_000)}
    )
    in_block = (X["age"] >= 13) & X["kind"].isin(["b", "e"])
    model = RatingTables().fit(X, 3 * in_block + random.normal(size=len(X)))
    grid = model.tables_["age × kind"]
    assert grid["age"].unique().tolist() == ["under 13", "13 and over"]
    groups = {frozenset(label.split(", ")) - {"(other)"} for label in grid["kind"]}
    assert groups == {frozenset("be"), frozenset("acdf")}
    assert np.abs(model.predict(X) - 3 * in_block).mean() < 0.1

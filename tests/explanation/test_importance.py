import pandas as pd

import rowkin


def test_a_category_of_many_levels_gets_one_modest_importance(random):
    table = pd.DataFrame({"x": random.normal(size=4_000), "shop": random.integers(0, 200, 4_000)})
    table["y"] = table["x"] + random.normal(size=4_000)
    study = rowkin.fit(table, "y", category="shop", models="boosted")
    for importance in (study.overview.importance, study.permutation):
        assert list(importance.index) == ["x", "shop"]
        assert importance["value"]["shop"] < 0.15 * importance["value"]["x"]

import numpy as np
import pandas as pd

import rowkin


def test_sweeps_follow_depth_and_rows(random):
    table = pd.DataFrame(random.normal(size=(1200, 2)))
    table["y"] = np.sign(table[0]) * np.sign(table[1]) + table[0] / 2 + random.normal(0, 0.3, 1200)
    assert rowkin.sweep(table, "y", model="boosted", option="max_depth", values=[1, 4]).best == 4
    by_rows = rowkin.sweep(table, "y", model="boosted", option="rows", values=[30, 1])
    assert list(by_rows.scores) == [30, 960]
    assert by_rows.scores[30]["rmse"].low > by_rows.scores[960]["rmse"].high
    assert "<svg" in rowkin.report(by_rows).html

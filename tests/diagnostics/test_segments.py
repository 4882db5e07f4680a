import numpy as np
import pandas as pd
from scipy.special import expit

import rowkin


def test_only_misfit_is_listed_and_not_a_high_risk(random):
    table = pd.DataFrame({"marker": random.normal(size=3_000), "dose": random.normal(size=3_000)})

    def segments(log_odds):
        died = random.random(3_000) < expit(log_odds)
        straight = {"models": "glm", "options": {"glm": {"splines": False}}}
        return rowkin.fit(table.assign(died=died), "died", **straight).worst_segments

    assert segments(table["marker"] - 3).empty
    # A straight line cannot follow a risk that is high at both ends.
    curved = segments(table["marker"] - 3 + np.abs(table["dose"]))
    assert curved["column"].tolist() == ["dose"]

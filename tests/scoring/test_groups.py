import numpy as np
import pandas as pd

from rowkin.scoring.groups import keep_together


def test_twins_stay_together_unless_profiles_are_few():
    frame = pd.DataFrame({"x": np.repeat(np.arange(100.0), 3)})
    assert keep_together(frame)[0].tolist() == frame["x"].tolist()
    group, together = keep_together(frame % 4)
    assert not together
    assert len(set(group)) == 300

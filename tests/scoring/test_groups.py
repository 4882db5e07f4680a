import numpy as np
import pandas as pd

from rowkin.scoring.groups import keep_together


def test_twins_stay_together_unless_profiles_are_few():
    frame = pd.DataFrame({"x": np.repeat(np.arange(100.0), 3)})
    assert keep_together(frame)[0].tolist() == frame["x"].tolist()
    group, together = keep_together(frame % 4)
    assert not together
    assert len(set(group)) == 300


def test_rows_that_merely_share_a_thin_level_may_be_parted(random):
    level = random.integers(300, size=3_000)
    frame = pd.DataFrame({"postcode": pd.Categorical(level), "latitude": random.random(300)[level]})
    assert not keep_together(frame, target=random.poisson(1, 3_000))[1]
    # Copies have one target, and a subject's visits share more than a level.
    assert keep_together(frame, target=random.poisson(1, 300)[level])[1]
    subject = random.integers(1_000, size=3_000)
    visits = pd.DataFrame(
        {"town": pd.Categorical(subject % 100), "height": random.random(1_000)[subject]}
    )
    assert keep_together(visits, target=random.poisson(1, 3_000))[1]

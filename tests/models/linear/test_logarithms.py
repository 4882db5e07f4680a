import numpy as np
import pandas as pd
import pytest

from rowkin.models import GLMRegressor


def test_a_skewed_number_is_logged_only_where_the_target_follows_its_logarithm(random):
    X = pd.DataFrame(random.lognormal(size=(2_000, 2)), columns=["income", "miles"])
    y = np.log(X["income"]) + X["miles"] / 2 + random.normal(0, 0.1, len(X))
    effects = GLMRegressor().fit(X, y).tables_["effects"]
    assert effects["level"].tolist() == ["doubled", "+1"]
    assert effects["effect"].tolist() == pytest.approx([np.log(2), 0.5], abs=0.01)

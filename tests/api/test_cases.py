import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression, LogisticRegression

import rowkin
from rowkin import OptionError, models

X = pd.DataFrame({"a": np.arange(40.0) % 7, "b": np.arange(40.0) % 11 / 2})
Y = X["a"] + np.sin(np.arange(40))


@pytest.fixture(scope="module")
def kinds():
    return {
        "saved": rowkin.fit(X.assign(y=Y), "y", models="glm"),
        "own": models.GLMRegressor().fit(X, Y),
        "outside": LinearRegression().fit(X, Y),
        "classifier": LogisticRegression().fit(X, Y > 3),
    }


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        ("saved", "y", Y),
        ("saved", "exposure", 1),
        ("saved", "background", X),
        ("saved", "link", "log"),
        ("own", "link", "log"),
        ("own", "use", "glm"),
        ("own", "ids", "a"),
        ("outside", "use", "glm"),
        ("outside", "spool", "why"),
        ("outside", "priors", [0.5, 0.5]),
        ("outside", "edges", X),
        ("classifier", "link", "log"),
        ("classifier", "exposure", 2),
    ],
)
def test_an_option_that_the_kind_of_model_does_not_use_is_refused(kinds, kind, name, value):
    with pytest.raises(OptionError, match=f"`{name}`|{name}="):
        rowkin.explain(kinds[kind], X, **{name: value})


def test_an_exposure_of_another_length_is_refused(kinds):
    with pytest.raises(OptionError, match="each of the 40 rows"):
        rowkin.explain(kinds["outside"], X, exposure=[1, 2])


def test_an_array_gets_arrays_and_a_frame_its_own_labels():
    array = X.to_numpy()
    of_array = rowkin.explain(lambda rows: rows[:, 0], array[:2], background=array)
    numbered = pd.DataFrame(array)
    of_frame = rowkin.explain(lambda rows: rows[0], numbered[:2], background=numbered)
    assert_allclose(of_array.contributions["x0"], array[:2, 0] - array[:, 0].mean())
    assert_allclose(of_frame.contributions, of_array.contributions)

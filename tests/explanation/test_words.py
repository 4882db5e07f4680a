import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import rowkin

ROW = pd.DataFrame({"a": [3.0], "b": [1.0]})
BACKGROUND = pd.DataFrame({"a": [0.0, 2.0], "b": [0.0, 1.0]})


@pytest.mark.parametrize(
    ("link", "inverse_link", "expected"),
    [
        (
            "identity",
            np.asarray,
            "2: 1.5 above the average, mainly because a is 3 (+2), offset by b 1 (-0.5).",
        ),
        (
            "log",
            np.exp,
            "7.389: 4.5 times the average, mainly because a is 3 (× 7.4), offset by b 1 (× 0.61).",
        ),
        (
            "logit",
            expit,
            "A chance of 88.1% of 1: odds 4.5 times the average, mainly because a is 3 (× 7.4), "
            "offset by b 1 (× 0.61).",
        ),
    ],
)
def test_each_scale_has_its_own_sentence(link, inverse_link, expected):
    def function(X):
        return inverse_link(X["a"] - X["b"])

    assert rowkin.explain(function, ROW, background=BACKGROUND, link=link).sentence(1) == expected


def test_a_large_amount_is_written_in_full():
    def price(X):
        return 123_456 * X["a"]

    sentence = rowkin.explain(price, ROW, background=BACKGROUND).sentence(1)
    assert sentence == "370,368: 246,912 above the average, mainly because a is 3 (+246,912)."

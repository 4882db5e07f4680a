import numpy as np
import pandas as pd
import pytest

import rowkin


@pytest.fixture
def clean(random):
    table = pd.DataFrame(
        {
            "age": random.normal(60, 12, 900).round(),
            "height": random.normal(170, 9, 900).round(1),
            "enzyme": random.lognormal(3, 1.8, 900).round(2),
            "site": random.choice(list("abc"), 900),
        }
    )
    return table.assign(ill=random.logistic((table["age"] - 66) / 3) > 0)


def test_shuffles_give_a_small_p_only_to_a_real_signal(clean, random):
    options = {"models": "glm", "shuffles": 9, "time": "height"}
    assert rowkin.fit(clean, "ill", **options).p_value == 0.1
    noise = [
        rowkin.fit(clean.assign(ill=random.permutation(clean["ill"])), "ill", **options).p_value
        for _ in range(5)
    ]
    assert np.mean(noise) > 0.25

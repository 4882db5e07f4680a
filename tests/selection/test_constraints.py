import numpy as np
import pandas as pd
import pytest

import rowkin
from rowkin.reporting.sections.verdict import study_verdict


@pytest.fixture
def policies(random):
    bonus = random.choice([0.5, 1, 1.5], 1_600)
    power = random.uniform(0, 1, 1_600)
    claims = random.poisson(bonus**2.5 * np.exp(-power))
    return pd.DataFrame({"bonus": bonus, "power": power, "years": 1.0, "claims": claims})


def study_of(policies, **options):
    return rowkin.fit(
        policies, "claims", exposure="years", models="glm,tables,blend", seeds=1, jobs=1, **options
    )


def test_constraints_hold_in_the_default_prediction_and_their_cost_is_told(policies):
    imposed = {"offset": "bonus", "monotone": {"power": "increasing"}}
    study = study_of(policies, options={"tables": imposed})
    quotes = pd.DataFrame({"bonus": [1, 0.5, 40, 1], "power": [0.1, 0.1, 0.1, 0.9], "years": 1})
    predicted = study.predict(quotes)["prediction"].to_numpy()
    assert predicted[1:3] / predicted[0] == pytest.approx([0.5, 40])
    assert predicted[3] >= predicted[0]
    assert "That costs" in " ".join(study_verdict(study))
    assert study.summary()["tariff"]["is_default"]
    assert "not the model" not in study.tariff.instructions[0]


def test_a_tariff_says_when_it_is_not_the_default_model(policies):
    study = study_of(policies, drop="bonus")
    assert study.chosen != "tables"
    assert not study.summary()["tariff"]["is_default"]
    assert f"by default, which is {study.chosen}" in study.tariff.instructions[0]

import numpy as np
import pandas as pd
import pytest

import rowkin


@pytest.fixture
def visits(random):
    """Each patient's outcome is a coin's, and their build gives them away."""
    people = pd.DataFrame(
        {
            "who": [f"n{number}" for number in range(150)],
            "height": random.normal(170, 9, 150),
            "reach": random.normal(size=150),
            "ill": random.random(150) < 0.5,
        }
    )
    return people.loc[random.permutation(people.index.repeat(5))].assign(
        pulse=random.normal(70, 9, 750)
    )


def test_repeated_subjects_are_grouped_when_named_and_reported_when_not(visits):
    study = rowkin.fit(visits.rename(columns={"who": "Patient ID"}), "ill", models="forest")
    assert study.scores["auc"].low < 0.55
    assert "Patient ID" not in study.model.schema.names
    audit = rowkin.audit(visits.assign(ill=visits["ill"] ^ (np.arange(750) % 10 == 0)), "ill")
    (index,) = [
        index for index, each in enumerate(audit.findings) if each.kind == "repeated_entities"
    ]
    assert "group='who'" in audit.findings[index].message
    assert audit.harms[index].mended.high < audit.harms[index].flawed.low

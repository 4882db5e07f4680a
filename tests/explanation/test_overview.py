import io

import pandas as pd
import pytest

import rowkin
from rowkin import OptionError, models

INPUTS = ["age", "dose", "smoker", "ward", "seen"]


@pytest.fixture
def explanation(patients):
    X = patients[INPUTS].rename(columns={"age": "age_in_years"})
    return rowkin.explain(models.BoostedClassifier().fit(X, patients["outcome"]), X)


def test_a_column_is_found_in_any_spelling_and_a_slip_gets_a_hint(explanation):
    assert explanation.partial_dependence("Age in years").index.name == "age_in_years"
    with pytest.raises(OptionError, match="Did you mean 'smoker'"):
        explanation.dependence("smokr")


def test_every_frame_keeps_its_chart_through_parquet(explanation):
    frames = [
        explanation.importance,
        explanation.interactions,
        explanation.partial_dependence("ward"),
        explanation.individual_curves("dose").rename(columns=str),
        explanation.beeswarm(),
        explanation.dependence("age_in_years"),
        explanation.dependence("ward"),
        explanation.waterfall(1),
    ]
    for frame in frames:
        again = pd.read_parquet(io.BytesIO(frame.to_parquet()))
        assert again.attrs.keys() == frame.attrs.keys()
        assert rowkin.plot(again).axes

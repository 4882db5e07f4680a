import io

import numpy as np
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


def test_each_column_is_drawn_for_the_class_that_it_moves_most(random):
    X = pd.DataFrame(random.normal(size=(600, 2)), columns=["for_a", "for_b"])
    scores = np.column_stack([3 * X["for_a"], 3 * X["for_b"], np.full(600, -1)])
    y = np.array(["a", "b", "rare"])[(scores + random.gumbel(size=(600, 3))).argmax(axis=1)]
    explanation = rowkin.explain(models.GLMClassifier().fit(X, y), X)
    assert [explanation.most_moved(name) for name in X] == ["a", "b"]
    titles = rowkin.report(explanation).figures.keys()
    assert titles >= {"Dependence: for_b, for b", "Every row's contributions, for rare"}


def test_columns_that_cancel_have_no_importance_together(random):
    x = random.normal(size=50)
    X = pd.DataFrame({"plus": x, "minus": x})
    explanation = rowkin.explain(lambda rows: rows["plus"] - rows["minus"], X)
    alone = explanation.importance["value"]["plus"]
    assert explanation.joint_importance(["plus"]) == pytest.approx(alone)
    assert explanation.joint_importance(["plus", "minus"]) < 1e-9 * alone

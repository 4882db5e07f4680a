"""A chart draws what its caption says, and joins only what is in order."""

import numpy as np
import pandas as pd
import pytest

from rowkin.plot_spec import with_plot_spec
from rowkin.reporting.charts.relativities import relativities_chart
from rowkin.reporting.charts.selection import relevance_chart
from rowkin.reporting.plots import chart

BANDS = pd.Index(["under 5", "5 to 9", "10 and over", "(empty)"], name="age")
VALUES = [1.0, 2.0, 3.0, 9.0]


def banded(**columns):
    return pd.DataFrame({"exposure": 50.0, "low": 0.5, "high": 10.0, **columns}, BANDS)


def marks(drawn, marker):
    lines = drawn.picture.axes[0].lines
    return [y for line in lines if line.get_marker() == marker for y in line.get_ydata()]


@pytest.mark.parametrize(
    ("kind", "frame"),
    [
        ("curves", banded(value=VALUES)),
        ("curves", pd.DataFrame({1: VALUES, 2: VALUES}, BANDS)),
        ("bands", banded(actual=2.0, expected=VALUES)),
        ("shares", pd.DataFrame({"then": VALUES, "now": VALUES}, BANDS)),
    ],
)
def test_missing_values_are_drawn_but_not_joined_to_the_highest_band(kind, frame):
    drawn = chart(with_plot_spec(frame, kind, unit="risk", is_ordered=True))
    lines = drawn.picture.axes[0].lines
    joined = {tuple(line.get_ydata()) for line in lines if line.get_linestyle() != "None"}
    assert joined == {(1, 2, 3)}
    assert any([3, 9] in line.get_xydata().tolist() for line in lines)


@pytest.mark.parametrize(
    ("observed", "remark"),
    [
        (VALUES, "lies near its cross."),
        ([1, 2, 0, np.nan], "A cell of too few claims has no cross."),
        (np.nan, "too few to show what was observed."),
    ],
)
def test_a_caption_speaks_of_crosses_only_if_they_are_drawn(observed, remark):
    cells = banded(factor=VALUES, fitted=VALUES, observed=observed)
    drawn = relativities_chart("age", cells, n_bands=3)
    assert drawn.caption.endswith(remark)
    assert ("cross" in drawn.caption) == np.isfinite(marks(drawn, "x")).any()


@pytest.mark.parametrize("shuffled", [0.1, np.nan])
def test_a_ranking_without_shuffles_speaks_of_no_mark(shuffled):
    ranking = pd.DataFrame({"column": ["age"], "score": 1.0, "shuffled": shuffled})
    drawn = relevance_chart(ranking, "score")
    assert ("mark" in drawn.caption) == np.isfinite(marks(drawn, "|")).any()


def test_an_effects_label_keeps_its_cause_and_its_level():
    effects = pd.DataFrame(
        {"column": "Creatinine (mg/dL)", "level": ["doubled", "(empty)"], "hazard ratio": 2.0}
    ).assign(low=1.0, high=4.0, size=1.0, cause="Progressed")
    drawn = chart(with_plot_spec(effects, "effects", model="glm"))
    assert [each.get_text() for each in drawn.picture.axes[0].get_yticklabels()] == [
        "Progressed, Creati…/dL): doubled",
        "Progressed, Creati…/dL): (empty)",
    ]

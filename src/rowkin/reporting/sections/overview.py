"""A model as a whole, which the reports of `fit` and of `explain` both show."""

import pandas as pd

from rowkin.explanation.overview import Overview
from rowkin.reporting.page import Chart
from rowkin.reporting.plots import charts
from rowkin.reporting.wording import joined

# As many as a sentence can carry.
_MOST_COLUMNS_NAMED = 3


def leading_sentence(overview: Overview) -> str:
    names = overview.leading(_MOST_COLUMNS_NAMED)
    if not names:
        return "Predictions depend on no column."
    return f"Predictions depend most on {joined(names)}."


def whole_model_charts(overview: Overview, permutation: pd.DataFrame | None) -> list[Chart]:
    """None of these shows a single row."""
    pairs = overview.interactions
    interacting = pairs[pairs["strength"] > 0]
    return charts([overview.importance, permutation, interacting, overview.first_layer])

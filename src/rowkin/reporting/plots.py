"""Figures of the data frames that results hand out."""

from importlib import import_module
from typing import Any

import pandas as pd

from rowkin.errors import require
from rowkin.reporting.page import Chart

_VIEWS = ("bands", "multi_way", "lift", "lorenz", "counts", "effects", "seeds")
_EXPLANATIONS = ("importance", "interactions", "curves", "beeswarm", "dependence", "waterfall")
_MODULES = (
    dict.fromkeys(_VIEWS, "charts.views")
    | dict.fromkeys(_EXPLANATIONS, "charts.explanation")
    | {"criteria": "charts.bayes", "spread": "pages.audit", "shares": "pages.audit"}
)


def chart(frame: pd.DataFrame) -> Chart:
    kind = getattr(frame, "attrs", {}).get("chart", "")
    require(kind in _MODULES, "plot takes a frame from a result, such as study.views.lift().")
    require(len(frame), "That frame has no rows to draw.")
    return getattr(import_module(f"rowkin.reporting.{_MODULES[kind]}"), kind)(frame)


def plot(frame: pd.DataFrame) -> Any:
    """The matplotlib figure of a frame from `study.views`, or of another that a result holds."""
    return chart(frame).picture

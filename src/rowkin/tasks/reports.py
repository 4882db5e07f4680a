"""What a task hands to its report. These are data: only `reporting` draws."""

from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd


class Metric(NamedTuple):
    """A score's name for a reader, and a sentence that says what it means."""

    label: str
    meaning: str


@dataclass(frozen=True, kw_only=True)
class ReportCurve:
    """A line for each column of `lines`, along its index.

    `diagonal` adds the line of equality, and `mark` a dashed vertical line at that value.
    """

    title: str
    lines: pd.DataFrame
    x_label: str
    y_label: str
    caption: str
    diagonal: bool = False
    mark: float | None = None


@dataclass(frozen=True, kw_only=True)
class ReportTable:
    """A table of text, numbers and estimates."""

    title: str
    cells: pd.DataFrame
    caption: str


@dataclass(frozen=True, kw_only=True)
class ReportCalibration:
    """A `table` of bins, each with its `expected` value, and its `actual` from `low` to `high`."""

    title: str
    table: pd.DataFrame
    unit: str


@dataclass(frozen=True, kw_only=True)
class RiskGroupCurves:
    """Frames with a column for each group, and times as their index. `at_risk` holds text."""

    title: str
    observed: pd.DataFrame
    expected: pd.DataFrame
    at_risk: pd.DataFrame
    x_label: str
    y_label: str
    caption: str


type ReportBlock = ReportCurve | ReportTable | ReportCalibration | RiskGroupCurves

LOG_LOSS = Metric("log loss", "How surprising the outcomes were to the model. Lower is better.")
DEVIANCE = Metric("deviance", "The mean misfit of a row. Lower is better.")
GINI = Metric("Gini", "How well risks are ranked. 0 is no better than chance.")
BALANCE = Metric("balance", "The predicted total over the actual total. 1 is right.")

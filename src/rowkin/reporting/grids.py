"""Scores and other frames as tables of text."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from rowkin.reporting.page import TextTable
from rowkin.reporting.wording import format_estimate, format_number
from rowkin.stats.intervals import Estimate, Scores
from rowkin.tasks import Task
from rowkin.tasks.registry import METRICS


def text_table(title: str, table: pd.DataFrame, caption: str = "") -> TextTable:
    """A frame of text, numbers and estimates, ready to read."""
    labels = {name: metric.label for name, metric in METRICS.items()}
    cells = table.astype(object).map(_format_cell)
    return TextTable(title, cells.rename(columns=labels), caption)


def _format_cell(cell: object) -> str:
    if isinstance(cell, Estimate):
        return format_estimate(cell)
    if isinstance(cell, float):
        return format_number(cell)
    if isinstance(cell, int) and not isinstance(cell, bool):
        return f"{cell:,}"
    return str(cell)


def scores_grid(
    title: str, scores: Mapping[Any, Scores], metrics: Sequence[str], what: str, caption: str = ""
) -> TextTable:
    """A row of scores for each of several things. `what` heads the column of their names."""
    rows = [
        {what: str(name)} | {metric: own[metric] for metric in metrics}
        for name, own in scores.items()
    ]
    return text_table(title, pd.DataFrame(rows), caption)


def metrics_grid(task: Task, scores: Mapping[str, Scores], caption: str) -> TextTable:
    """A row for every metric, with its meaning, and a column for each of a model or two."""
    first = next(iter(scores.values()))
    rows = []
    for name, metric in task.metrics.items():
        if name in first and name in task.reported_metrics:
            estimates = [_format_score(own[name]) for own in scores.values()]
            rows.append([metric.label, *estimates, metric.meaning])
    if task.family.n_outputs > 1:
        caption += " Each class is scored against the rest, and the classes are averaged."
    return TextTable("Scores", pd.DataFrame(rows, columns=["score", *scores, "meaning"]), caption)


def _format_score(score: Estimate) -> str:
    """A dash for a score that does not exist, as the precision of a model that calls no row."""
    return format_estimate(score) if np.isfinite(score.value) else "–"


def component_grid(components: pd.DataFrame) -> TextTable:
    """Principal components, as `Projection.described` gives them."""
    cells = components.assign(variance=components["variance"].map("{:.1%}".format))
    caption = "Loadings are on standardised numbers and on yes/no levels."
    return TextTable("Components", cells, caption)

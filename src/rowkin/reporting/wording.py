"""Scores in words and in tables."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from rowkin.errors import listing
from rowkin.findings import Finding
from rowkin.problem.problem import Problem
from rowkin.reporting.page import TextTable
from rowkin.stats.intervals import Estimate, Scores
from rowkin.tasks import Task
from rowkin.tasks.registry import METRICS

_KINDS = {
    "identifier": "a telling identifier",
    "reveals_target": "a giveaway of the target",
    "holds_rows": "the training rows in the model file",
}


def metric_name(metric: str) -> str:
    return METRICS[metric].label


def figure(estimate: Estimate) -> str:
    """A value and its interval, to the digits that the interval warrants.

    >>> figure(Estimate(0.80412, 0.7312, 0.8654)), figure(Estimate(15234.5, 14100.2, 16400.9))
    ('0.804 (0.731 to 0.865)', '15,234 (14,100 to 16,401)')
    """
    if not np.isfinite([estimate.value, estimate.low, estimate.high]).all():
        return "too few rows"
    width = estimate.high - estimate.low
    if width <= 1e-12 * abs(estimate.value):
        return f"{estimate.value:.4g}"
    digits = int(np.ceil(-np.log10(width))) + 1
    digits = max(digits, 3 if abs(estimate.value) < 10 else 0)
    return (
        f"{estimate:,.{digits}f}"
        if digits <= 8 and abs(estimate.value) < 1e12
        else f"{estimate:.3g}"
    )


def joined(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def score_grid(task: Task, columns: Mapping[str, Scores], caption: str) -> TextTable:
    """Every metric, with its meaning, for a model or two."""
    first = next(iter(columns.values()))
    rows = [
        [
            name,
            *(
                figure(scores[metric]) if np.isfinite(scores[metric].value) else "–"
                for scores in columns.values()
            ),
            meaning,
        ]
        for metric, (name, meaning) in task.metrics.items()
        if metric in first and metric in task.reported_metrics
    ]
    if task.family.n_outputs > 1:
        caption += " Each class is scored against the rest, and the classes are averaged."
    return TextTable("Scores", pd.DataFrame(rows, columns=["score", *columns, "meaning"]), caption)


def column_grid(problem: Problem) -> TextTable:
    """How each column was read."""
    rows = []
    for name in problem.table.cells:
        if name in problem.left_out:
            rows.append([name, f"not an input: {problem.left_out[name]}", "", ""])
            continue
        column, cells = problem.schema[name], problem.frame[name]
        notation = {",": ", decimal comma", "dmy": ", day first", "mdy": ", month first"}.get(
            column.notation or "", ""
        )
        rows.append(
            [name, column.kind + notation, f"{cells.nunique():,}", f"{cells.isna().mean():.1%}"]
        )
    return TextTable(
        "How each column was read",
        pd.DataFrame(rows, columns=["column", "read as", "distinct values", "empty"]),
    )


def reading_sentence(problem: Problem) -> str:
    kinds = {
        "number": "numbers",
        "category": "categories",
        "code": "categories",
        "boolean": "yes/no",
        "ordered": "ordered categories",
        "date": "dates",
        "time": "times",
        "text": "free text",
    }
    parts = []
    for kind in dict.fromkeys(kinds.values()):
        if names := [
            column.name
            for column in problem.schema.columns
            if kinds[column.kind] == kind and column.name in problem.table.cells
        ]:
            rest = [f"{len(names) - 6:,} more"] if len(names) > 7 else names[6:]
            parts.append(f"{kind}: {joined([*names[:6], *rest])}")
    return (
        f"Inputs were read as {'; '.join(parts)}." if parts else "All inputs come from the network."
    )


def component_grid(described: pd.DataFrame) -> TextTable:
    caption = "Loadings are on standardised numbers and on yes/no levels."
    return TextTable(
        "Components", described.assign(variance=described["variance"].map("{:.1%}".format)), caption
    )


def text_table(title: str, table: pd.DataFrame, caption: str = "") -> TextTable:
    """A frame of text, numbers and estimates, ready to read."""

    def text(cell: object) -> str:
        if isinstance(cell, Estimate):
            return figure(cell)
        if isinstance(cell, float):
            return "" if np.isnan(cell) else f"{cell:,.0f}" if abs(cell) >= 1e3 else f"{cell:.3g}"
        return f"{cell:,}" if isinstance(cell, int) and not isinstance(cell, bool) else str(cell)

    names = {metric: name for metric, (name, _) in METRICS.items()}
    return TextTable(title, table.astype(object).map(text).rename(columns=names), caption)


def score_sentences(task: Task, scores: Scores, baseline: Scores, gain: Estimate) -> list[str]:
    """The end of a sentence that gives the main score, and one that judges it."""
    lead, loss = task.main_metrics[0], metric_name(task.loss_name)
    return [
        f"its {metric_name(lead)} is {figure(scores[lead])}, against {baseline[lead].value:.4g} "
        "for a baseline that predicts alike for every row.",
        f"It lowers the baseline's {loss} by {gain.value:.1%} (95% interval {gain.low:.1%} to "
        f"{gain.high:.1%})."
        if gain.low > 0
        else (
            f"It is not clearly better than that baseline: it changes the {loss} by "
            f"{gain.map(-1):+.1%}. Do not rely on it."
        ),
    ]


def defect_sentences(findings: Sequence[Finding]) -> list[str]:
    """The serious findings in a line, if there are any."""
    columns: dict[str, list[str]] = {}
    for finding in findings:
        if finding.severity == "high":
            columns.setdefault(_KINDS.get(finding.kind, finding.kind.replace("_", " ")), []).extend(
                finding.columns
            )
    parts = [f"{kind} ({listing(names, 3)})" if names else kind for kind, names in columns.items()]
    return [f"Take care over {joined(parts)}; the findings say more."] if parts else []


def scores_grid(
    title: str, scores: Mapping[Any, Scores], metrics: Sequence[str], what: str, caption: str = ""
) -> TextTable:
    """A row of scores for each of several things."""
    return text_table(
        title,
        pd.DataFrame(
            [
                {what: str(name)} | {metric: each[metric] for metric in metrics}
                for name, each in scores.items()
            ]
        ),
        caption,
    )

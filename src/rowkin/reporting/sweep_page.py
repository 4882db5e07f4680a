"""The report of `sweep`."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from rowkin.reporting.drawing import intervals, labelled_axes, styled
from rowkin.reporting.page import COLOURS, Chart, Grid, Page, Section
from rowkin.reporting.wording import column_grid, figure, main_metrics, metric_name
from rowkin.scoring.metrics import loss_name
from rowkin.study.sweeping import Sweep


def page(sweep: Sweep) -> Page:
    family = sweep.problem.family
    loss, metrics = loss_name(family), main_metrics(family)
    verdict = [
        f"The best validation {metric_name(loss)} of {sweep.model} is "
        f"{figure(sweep.scores[sweep.best][loss])}, "
        f"at {sweep.option} = {sweep.best}; the baseline's is {sweep.baseline[loss].value:.4g}.",
        "The best of several tries is flattered by luck. Run fit for a score to quote.",
    ]
    rows = [
        [str(value), *(figure(scores[metric]) for metric in metrics)]
        for value, scores in sweep.scores.items()
    ]
    grid = Grid(
        "Validation scores",
        pd.DataFrame(rows, columns=[sweep.option, *map(metric_name, metrics)]),
        marked=str(sweep.best),
    )
    caption = (
        "Every value was scored on the same rows, so neighbours differ more surely than the 95% "
        "intervals suggest."
    )
    charts = [
        Chart(f"Validation {metric_name(metric)}", _figure(sweep, metric), caption)
        for metric in metrics[:2]
    ]
    sections = [
        Section("Scores by value", [*charts, grid]),
        Section("What was done", [column_grid(sweep.problem)]),
    ]
    return Page(
        f"{sweep.model} by {sweep.option}",
        verdict,
        sweep.findings,
        sections,
        grid,
        sweep.procedure.seed,
    )


@styled
def _figure(sweep: Sweep, metric: str) -> Figure:
    table = sweep.table[sweep.table["metric"] == metric]
    axes = labelled_axes(list(sweep.scores), sweep.option, metric_name(metric))
    axes.plot(np.arange(len(table)), table["value"], color=COLOURS[0])
    intervals(axes, np.arange(len(table)), table, "value")
    return axes.figure

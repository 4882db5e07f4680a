"""The report of `sweep`."""

from dataclasses import replace

from rowkin.api.sweep import Sweep
from rowkin.reporting.charts.scores import score_line
from rowkin.reporting.columns import column_grid
from rowkin.reporting.grids import scores_grid
from rowkin.reporting.page import Chart, Page, Section
from rowkin.reporting.wording import format_estimate, metric_name

# One row of charts. The table has every main metric.
_MOST_METRICS_DRAWN = 2


def page(sweep: Sweep) -> Page:
    metrics = sweep.problem.task.main_metrics
    grid = scores_grid("Validation scores", sweep.scores, metrics, what=sweep.option)
    grid = replace(grid, marked=str(sweep.best))
    charts = [_metric_chart(sweep, metric) for metric in metrics[:_MOST_METRICS_DRAWN]]
    return Page(
        title=f"{sweep.model} by {sweep.option}",
        verdict=_verdict(sweep),
        findings=sweep.findings,
        sections=[
            Section("Scores by value", [*charts, grid]),
            Section("What was done", [column_grid(sweep.problem)], folded=True),
        ],
        headline=grid,
        seed=sweep.options.seed,
    )


def _verdict(sweep: Sweep) -> list[str]:
    loss = sweep.problem.task.loss_name
    least_loss = format_estimate(sweep.scores[sweep.best][loss])
    return [
        f"The best validation {metric_name(loss)} of {sweep.model} is {least_loss}, at "
        f"{sweep.option} = {sweep.best}; the baseline's is {sweep.baseline[loss].value:.4g}.",
        "The best of several tries is flattered by luck. Run fit for a score to quote.",
    ]


def _metric_chart(sweep: Sweep, metric: str) -> Chart:
    label = metric_name(metric)
    figure = score_line(sweep.scores, metric, sweep.option, label)
    caption = (
        "Every value was scored on the same rows, so neighbours differ more surely than the 95% "
        "intervals suggest."
    )
    return Chart(f"Validation {label}", figure, caption)

"""The report of `sweep`."""

from dataclasses import replace

from rowkin.api.sweep import Sweep
from rowkin.reporting.charts.scores import score_line
from rowkin.reporting.page import Chart, Page, Section
from rowkin.reporting.wording import column_grid, figure, metric_name, scores_grid


def page(sweep: Sweep) -> Page:
    task = sweep.problem.task
    loss, metrics = task.loss_name, task.main_metrics
    verdict = [
        f"The best validation {metric_name(loss)} of {sweep.model} is "
        f"{figure(sweep.scores[sweep.best][loss])}, "
        f"at {sweep.option} = {sweep.best}; the baseline's is {sweep.baseline[loss].value:.4g}.",
        "The best of several tries is flattered by luck. Run fit for a score to quote.",
    ]
    grid = replace(
        scores_grid("Validation scores", sweep.scores, metrics, sweep.option),
        marked=str(sweep.best),
    )
    caption = (
        "Every value was scored on the same rows, so neighbours differ more surely than the 95% "
        "intervals suggest."
    )
    charts = [
        Chart(
            f"Validation {metric_name(metric)}",
            score_line(sweep.scores, metric, sweep.option, metric_name(metric)),
            caption,
        )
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
        sweep.options.seed,
    )

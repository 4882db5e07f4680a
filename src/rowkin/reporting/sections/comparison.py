"""The models of a study beside each other."""

import pandas as pd

from rowkin.api.study import Study
from rowkin.options.study import BASELINE
from rowkin.reporting.charts.drawing import dot_rows, line_chart
from rowkin.reporting.page import Chart, Section, TextTable
from rowkin.reporting.wording import format_estimate, format_number, metric_name

# Among so many models, the baseline's distance would only squeeze the others together.
_MOST_DRAWN_WITH_BASELINE = 3


def leaderboard_grid(study: Study) -> TextTable:
    task = study.problem.task
    lead, *other_metrics = task.main_metrics
    rows = []
    for name in study.leaderboard.index:
        result = study.models[name]
        row = [name, format_number(result.validation_loss, 5), format_estimate(result.scores[lead])]
        row += [format_number(result.scores[metric].value, 4) for metric in other_metrics]
        row.append(f"{result.fit_seconds:.2f}")
        rows.append(row)
    loss = metric_name(task.loss_name)
    headings = ["model", f"validation {loss}", *map(metric_name, task.main_metrics), "seconds"]
    cells = pd.DataFrame(rows, columns=headings)
    caption = (
        f"Ordered by validation {loss}, which made the choice. The other scores are of test rows."
    )
    return TextTable("Leaderboard", cells, caption, marked=study.chosen)


def excess_chart(study: Study) -> Chart:
    excess = study.leaderboard[["excess", "excess_low", "excess_high"]]
    excess = excess.set_axis(["value", "low", "high"], axis=1)
    is_baseline_beaten = study.simplest != BASELINE
    if is_baseline_beaten and len(excess) > _MOST_DRAWN_WITH_BASELINE:
        excess = excess.drop(index=BASELINE)
    loss = metric_name(study.problem.task.loss_name)
    figure = dot_rows(excess, f"extra {loss} on the same test rows")
    caption = (
        "Each model against the chosen one, row by row, with 95% intervals. A line that crosses "
        "zero is a difference that chance could explain; right of zero is worse."
    )
    return Chart(f"Differences from {study.chosen}", figure, caption)


def training_section(study: Study) -> Section:
    curves = {name: result.curve for name, result in study.models.items()}
    charts = [
        _training_chart(name, curve)
        for name, curve in curves.items()
        if curve is not None and len(curve) > 1
    ]
    return Section("Training", charts, folded=True)


def _training_chart(name: str, curve: pd.DataFrame) -> Chart:
    # A fit that held no rows out has no validation loss.
    known = curve.dropna(axis=1)
    caption = (
        "Training stops, and goes back, to where the validation loss was least. A widening gap "
        "between the lines is the model learning noise."
    )
    if known.shape[1] == 1:
        caption = f"The {known.columns[0]} loss, as the fit went on."
    figure = line_chart(known, curve.index.name, "change in loss")
    return Chart(f"Training of {name}", figure, caption)

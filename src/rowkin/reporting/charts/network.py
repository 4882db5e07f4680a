"""What a network adds to a model."""

import pandas as pd

from rowkin.api.study import Study
from rowkin.reporting.charts.drawing import log_scale, new_axes, styled
from rowkin.reporting.charts.scores import score_dots, score_line
from rowkin.reporting.page import Chart, Section
from rowkin.reporting.wording import figure, joined, metric_name, scores_grid


@styled
def degree_chart(degrees: pd.DataFrame) -> Chart:
    at_least, axes = (
        degrees["nodes"][::-1].cumsum()[::-1].loc[1:],
        new_axes("degree", "nodes with at least that", left=0.95),
    )
    axes.step(at_least.index, at_least)
    log_scale(axes, "x")
    log_scale(axes, "y")
    return Chart(
        "The degree distribution",
        axes.figure,
        "Both scales are logarithmic. A long, straight tail means that a few hubs hold many of the "
        "edges.",
    )


def network_sentence(study: Study) -> list[str]:
    if not (gain := study.network):
        return []
    lead = study.problem.task.main_metrics[0]
    rest = joined(
        [
            f"{scores[lead].value:.3g} with {name}"
            for name, scores in gain.controls.items()
            if name not in ("majority", "full")
        ]
    )
    return [
        f"With the network, the {metric_name(lead)} of {gain.model} is "
        f"{figure(gain.controls['full'][lead])}; it is {rest}."
    ]


def network_section(study: Study) -> Section:
    if not (gain := study.network):
        return Section("", [])
    metrics, rows = (
        study.problem.task.main_metrics,
        {**gain.controls, "the chosen model": study.scores},
    )
    lead = metric_name(metrics[0])
    alike = study.problem.task.homophily_sentence(figure(gain.homophily), gain.by_chance)
    return Section(
        "What the network adds",
        [
            alike,
            scores_grid(
                "Controls",
                rows,
                metrics,
                "control",
                f"All but the first and last are {gain.model}, on the same held-out rows.",
            ),
            Chart(
                "The controls",
                score_dots(rows, metrics[0], lead),
                "With 95% intervals. The gap between shuffled and full is what the neighbours' "
                "labels add.",
            ),
            Chart(
                "By the share of nodes labelled",
                score_line(gain.by_share, metrics[0], "nodes labelled", lead),
                "A line that still moves at the right means that more labels would help.",
            ),
            degree_chart(gain.degrees),
        ],
    )

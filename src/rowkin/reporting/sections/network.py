"""What a network adds to a study."""

from rowkin.api.study import Study
from rowkin.reporting.charts.network import degree_chart
from rowkin.reporting.charts.scores import score_dots, score_line
from rowkin.reporting.grids import scores_grid
from rowkin.reporting.page import Block, Chart, Section
from rowkin.reporting.wording import format_estimate, joined, metric_name

# The two controls that take no part of the network away: the baseline, and the model with it all.
_MAJORITY = "majority"
_FULL = "full"


def network_sentences(study: Study) -> list[str]:
    gain = study.network
    if gain is None:
        return []
    metric = study.problem.task.main_metrics[0]
    full = format_estimate(gain.controls[_FULL][metric])
    ablations = [
        f"{scores[metric].value:.3g} with {name}"
        for name, scores in gain.controls.items()
        if name not in (_MAJORITY, _FULL)
    ]
    return [
        f"With the network, the {metric_name(metric)} of {gain.model} is {full}; it is "
        f"{joined(ablations)}."
    ]


def network_sections(study: Study) -> list[Section]:
    gain = study.network
    if gain is None:
        return []
    task = study.problem.task
    metric = task.main_metrics[0]
    label = metric_name(metric)
    scores = {**gain.controls, "the chosen model": study.scores}
    blocks: list[Block] = [
        task.homophily_sentence(format_estimate(gain.homophily), gain.by_chance),
        scores_grid(
            "Controls",
            scores,
            metrics=task.main_metrics,
            what="control",
            caption=f"All but the first and last are {gain.model}, on the same held-out rows.",
        ),
        Chart(
            "The controls",
            score_dots(scores, metric, label),
            "With 95% intervals. The gap between shuffled and full is what the neighbours' labels "
            "add.",
        ),
        Chart(
            "By the share of nodes labelled",
            score_line(gain.by_share, metric, "nodes labelled", label),
            "A line that still moves at the right means that more labels would help.",
        ),
        degree_chart(gain.degrees),
    ]
    return [Section("What the network adds", blocks)]

"""What a network adds to a study."""

from math import isfinite

from rowkin.api.study import Study
from rowkin.findings import counted
from rowkin.reporting.charts.network import degree_chart
from rowkin.reporting.charts.scores import score_dots, score_line
from rowkin.reporting.grids import scores_grid
from rowkin.reporting.page import Block, Chart, Section
from rowkin.reporting.wording import format_estimate, joined, metric_name
from rowkin.stats.intervals import Estimate

# The two controls that take no part of the network away: the baseline, and the model with it all.
_MAJORITY = "majority"
_FULL = "full"
# A smaller ratio of importances would be printed as 1.0.
_NOTABLY_MORE = 1.05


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
        f"{joined(ablations)}.",
        _credit_sentence(gain.saved, metric_name(study.problem.task.loss_name)),
    ]


def sampling_sentences(study: Study) -> list[str]:
    """What the scores say of the unlabelled nodes, if the labelled ones are unlike them."""
    if study.network is None or study.network.unweighted is None:
        return []
    if study.network.is_clumped:
        return [_bound_sentence(study)]
    metric = study.problem.task.main_metrics[0]
    unweighted = format_estimate(study.network.unweighted[metric])
    return [
        "The labelled nodes are unlike the rest, so held-out nodes are weighted to stand for the "
        f"rest. Unweighted, their {metric_name(metric)} is {unweighted}."
    ]


def _bound_sentence(study: Study) -> str:
    metric = study.problem.task.skill_metric
    others = counted(len(study.problem.unlabelled), "unlabelled node")
    bound = study.scores[metric].high
    limit = f"its {metric_name(metric)} has an upper bound of about {bound:.3f}, and"
    return (
        f"No score here is an estimate for the {others}: the labelled ones lie close together, as "
        f"in a snowball sample. On the rest, {limit if isfinite(bound) else 'its score'} may be "
        "much lower. For an estimate, label a random sample of them and give it to evaluate."
    )


def joint_importance_sentences(study: Study) -> list[str]:
    """What the network tells is spread over many columns, so an attribute may only seem to lead."""
    if study.network is None:
        return []
    overview = study.overview
    table = study.problem.table
    from_network = [name for name in overview.subject.columns if not table.find(name)]
    leader = next(iter(overview.leading(1)), None)
    if leader is None or leader in from_network:
        return []
    ratio = overview.joint_importance(from_network) / overview.joint_importance([leader])
    if ratio < _NOTABLY_MORE:
        return []
    return [
        f"Together, the {len(from_network):,} columns made from the network count {ratio:.1f} "
        f"times as much as {leader}."
    ]


def _credit_sentence(saved: Estimate, loss: str) -> str:
    if saved.low > 0:
        return (
            f"The network lowers its {loss} by {saved.value:.1%} (95% interval {saved.low:.1%} to "
            f"{saved.high:.1%})."
        )
    effect = "clearly does harm" if saved.high < 0 else "adds nothing clear"
    return f"The network {effect}: it changes the {loss} by {saved.map(-1):+.1%}."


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

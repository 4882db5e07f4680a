"""The sentences that open the report of a study."""

from rowkin.api.study import Study
from rowkin.errors import listing
from rowkin.findings import counted
from rowkin.options.study import BASELINE, BLEND, Threshold
from rowkin.reporting.columns import reading_sentence
from rowkin.reporting.sections.network import (
    joint_importance_sentences,
    network_sentences,
    sampling_sentences,
)
from rowkin.reporting.sections.overview import leading_sentence
from rowkin.reporting.wording import (
    defect_sentences,
    format_estimate,
    gain_sentence,
    metric_name,
    score_clause,
)
from rowkin.spelling import option

# With this share of the chosen blend, a model that loses alone has still been of use.
_NOTABLE_SHARE = 0.2


def study_verdict(study: Study) -> list[str]:
    task = study.problem.task
    score = score_clause(task, study.scores, study.models[BASELINE].scores, study.model.time)
    threshold = study.model.thresholds[study.chosen]
    wanted = Threshold.parse(study.options.threshold)
    return [
        f"The chosen model is {study.chosen}. On held-out rows, {score}",
        gain_sentence(task, study.gain),
        *sampling_sentences(study),
        *_constraint_sentences(study),
        *_shuffle_sentences(study),
        *network_sentences(study),
        *defect_sentences(study.findings),
        *_simplicity_sentences(study),
        *_readability_sentences(study),
        *_neural_sentences(study),
        *task.verdict(study.scores, threshold, wanted),
        *_importance_sentences(study),
        reading_sentence(study.problem),
    ]


def _importance_sentences(study: Study) -> list[str]:
    """What a model of noise depends on would be read as a discovery."""
    if not study.gain.low > 0:
        return []
    return [leading_sentence(study.overview), *joint_importance_sentences(study)]


def _constraint_sentences(study: Study) -> list[str]:
    if not study.constrained:
        return []
    bound = (
        f"Only a model that obeys what was set for {listing(study.constrained)} could be chosen."
    )
    rivals = [name for name in study.model.models if name not in (study.chosen, BASELINE)]
    if not rivals:
        return [bound]
    best = min(rivals, key=lambda name: study.models[name].validation_loss)
    cost = study.models[best].excess.map(-1)
    if not cost.low > 0:
        return [f"{bound} That has no clear cost against {best}, the best of the others."]
    loss = metric_name(study.problem.task.loss_name)
    return [
        f"{bound} That costs {format_estimate(cost)} in {loss} against {best}, which "
        f"{option('use', best)} still gives."
    ]


def _shuffle_sentences(study: Study) -> list[str]:
    if study.p_value is None:
        return []
    runs = counted(len(study.shuffled_gains), "run")
    return [f"Against {runs} of the whole procedure on shuffled labels, p = {study.p_value:.3g}."]


def _simplicity_sentences(study: Study) -> list[str]:
    if study.simplest == BASELINE or study.constrained:
        # The sentences on the gain and on the constraints have dealt with these.
        return []
    if study.simplest != study.chosen:
        return [f"The simplest model within its error is {study.simplest}."]
    has_rivals = study.models.keys() - {study.chosen, BASELINE}
    return ["No simpler model is within its error."] if has_rivals else []


def _readability_sentences(study: Study) -> list[str]:
    """What it costs to use the rating tables in place of the chosen model."""
    name = study.model.tariff_model
    if name is None or study.chosen in (name, BASELINE) or study.constrained:
        return []
    subject = f"The readable model, {name},"
    cost = study.models[name].excess
    loss_name = study.problem.task.loss_name
    in_units = f"{format_estimate(cost)} in {metric_name(loss_name)}"
    if not cost.low > 0:
        return [f"{subject} has no clear cost against {study.chosen}: {in_units}."]
    loss = study.models[study.chosen].scores[loss_name].value
    share = f", or {cost.value / loss:.1%}" if loss > 0 else ""
    return [f"{subject} costs {in_units} against {study.chosen}{share}."]


def _neural_sentences(study: Study) -> list[str]:
    gain = study.neural_gain
    if gain is None:
        return []
    subject = _neural_subject(study)
    if gain.low > 0:
        return [f"{subject} was worth it: it clearly beats the best other single model."]
    standing = "clearly worse" if gain.high < 0 else "not clearly better"
    sentence = (
        f"{subject} alone was not worth it: it is {standing} than the best other single model"
    )
    share = _neural_share_of_blend(study)
    if study.chosen == BLEND and share >= _NOTABLE_SHARE:
        sentence += f", though it makes up {share:.0%} of the blend"
    return [f"{sentence}."]


def _neural_subject(study: Study) -> str:
    """Of several neural networks, the gain is that of the best."""
    names = [name for name in study.leaderboard.index if study.models[name].capabilities.is_neural]
    return "The neural network" if len(names) == 1 else f"The best neural network, {names[0]},"


def _neural_share_of_blend(study: Study) -> float:
    weights = study.blend_weights
    neural = sum(weights[name] for name in weights if study.models[name].capabilities.is_neural)
    total = sum(weights.values())
    return neural / total if total > 0 else 0.0

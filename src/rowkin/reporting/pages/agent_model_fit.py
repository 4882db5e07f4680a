"""The report of `learn`."""

from collections.abc import Mapping

import pandas as pd

from rowkin.dynamics.fit_check import FitCheck
from rowkin.dynamics.opinions.influence import InfluenceTest
from rowkin.dynamics.profiles import CRITICAL_DROP
from rowkin.dynamics.results import AgentModelFit, ParameterEstimate
from rowkin.reporting.charts.drawing import line_chart
from rowkin.reporting.charts.dynamics import check_charts, lag_chart, table_charts, truth_chart
from rowkin.reporting.page import Block, Chart, Page, Section, TextTable

# A scenario holds two parameters, and this is half the 95% point of chi-squared for two.
_SCENARIO_DROP = 3
# Larger drops would flatten the part of a profile that sets the interval.
_MAX_SHOWN_DROP = 30
# In nats an interaction: 5% more probability than under activity alone.
_SMALL_GAIN = 0.05
# With rates near 0, a share of what they imply runs to thousands of percent, and says nothing.
_MAX_SHARE_WIDTH = 20
_RIVAL_MEANINGS = {
    "fixed opinions": "Nobody changes.",
    "drift": "All follow one trend, and each wanders at random.",
    "outside sources": "Each is also pulled towards a source, such as a broadcaster.",
}


def page(fit: AgentModelFit) -> Page:
    parameters = _parameter_table(fit.parameters)
    verdict = [_parameter_sentence(fit.parameters), *_check_sentences(fit)]
    charts = table_charts(fit.tables)
    checks = []
    evidence: list[Block] = []
    if fit.model == "opinions":
        influence = fit.figures["influence"]
        verdict = [_influence_sentence(influence), *verdict, *_opinion_sentences(fit)]
        evidence = _influence_blocks(influence)
        checks.append(_scenario_table(fit.figures["scenarios"]))
        if fit.figures["truth"]:
            charts.append(truth_chart(fit.figures["truth"]["first_opinions"]))
    checks.append(
        TextTable(
            "Restarts",
            fit.restarts.map("{:,.6g}".format),
            "Restarts that end alike are a sign that the best fit was found.",
        )
    )
    profiles = [
        _profile_chart(str(name), points) for name, points in fit.profiles.groupby("parameter")
    ]
    return Page(
        title=f"A learned model of {fit.model}",
        verdict=verdict,
        findings=fit.findings,
        sections=[
            Section("Influence against its rivals", evidence),
            Section("What was learned", [parameters, *charts]),
            Section("Check of fit", _check_blocks(fit.check)),
            Section("How far to trust it", [*checks, *profiles]),
        ],
        headline=parameters,
        seed=fit.seed,
    )


def _interval_text(estimate: ParameterEstimate) -> str:
    if not estimate.determined:
        return "not determined"
    return f"{estimate.low:.3g} to {estimate.high:.3g}"


def _parameter_table(parameters: Mapping[str, ParameterEstimate]) -> TextTable:
    rows = [
        (name, f"{estimate.value:.3g}", _interval_text(estimate))
        for name, estimate in parameters.items()
    ]
    table = pd.DataFrame(rows, columns=["parameter", "value", "95% interval"])
    return TextTable("Parameters", table)


def _parameter_sentence(parameters: Mapping[str, ParameterEstimate]) -> str:
    determined = [
        f"{name} {estimate.value:.3g} ({_interval_text(estimate)})"
        for name, estimate in parameters.items()
        if estimate.determined
    ]
    if not determined:
        return "The data determine none of the single parameters."
    return f"The data give {', '.join(determined)}."


def _check_sentences(fit: AgentModelFit) -> list[str]:
    """A misfit is a finding, and so is told already."""
    if fit.check is None:
        has_no_data = fit.model == "opinions"
        reason = "a single step shows nothing" if has_no_data else "it has no `sample` method"
        return [f"The model was not checked against its simulations, since {reason}."]
    if fit.check.misfits:
        return []
    return ["Simulations from the fitted model look like what was observed."]


def _check_blocks(check: FitCheck | None) -> list[Block]:
    if check is None:
        return []
    introduction = (
        f"The fitted model was run {check.simulations} times from its first state. Data from a "
        "right model stay inside all the bands together about 95% of the time. Staying inside "
        "does not prove a model right."
    )
    return [introduction, *check_charts(check)]


def _influence_sentence(test: InfluenceTest) -> str:
    if test.obstacle:
        return f"Influence cannot be tested, since {test.obstacle}."
    if test.found:
        return (
            "There is influence: actors move with a partner more when the two meet than at other "
            f"steps, by {test.share:.0%} of what the fitted rates imply."
        )
    best_rival = max(test.rivals, key=test.rivals.__getitem__)
    opening = f"The log shows no influence, and of the other explanations {best_rival!r} fits best."
    if not _has_telling_share(test):
        return f"{opening} The fitted rates imply too little movement to be seen."
    strength = "too weak to rule those out" if test.share.high >= 1 else "against those"
    return (
        f"{opening} When they meet, actors move with a partner by {test.share:.0%} of what the "
        f"fitted rates imply, so the evidence is {strength}."
    )


def _has_telling_share(test: InfluenceTest) -> bool:
    return test.found or test.share.high - test.share.low < _MAX_SHARE_WIDTH


def _influence_blocks(test: InfluenceTest) -> list[Block]:
    blocks: list[Block] = []
    if test.lags is not None and _has_telling_share(test):
        blocks.append(lag_chart(test.lags))
    if test.rivals:
        rows = [
            (name, _RIVAL_MEANINGS[name], f"{gain:+,.0f}") for name, gain in test.rivals.items()
        ]
        table = pd.DataFrame(rows, columns=["explanation", "meaning", "gain in log likelihood"])
        caption = (
            "Each was fitted to the actors' own actions or answers, without the meetings, and is "
            "charged for its parameters. Any of them can mimic influence, so the test counts only "
            "the movement that they leave unexplained."
        )
        blocks.append(TextTable("Explanations that need no influence", table, caption))
    return blocks


def _profile_chart(name: str, points: pd.DataFrame) -> Chart:
    drops = points.set_index("value")[["drop"]].clip(upper=_MAX_SHOWN_DROP)
    return Chart(
        f"Profile of {name}",
        line_chart(drops, name, "drop in log likelihood"),
        f"The interval is where the drop is under {CRITICAL_DROP}. A flat line means that the data "
        f"say nothing. Drops are cut off at {_MAX_SHOWN_DROP}.",
    )


def _scenario_table(changes: Mapping[str, float]) -> TextTable:
    rows = [(scenario, f"{change:+,.1f}") for scenario, change in changes.items()]
    return TextTable(
        "Scenarios",
        pd.DataFrame(rows, columns=["scenario", "log likelihood against the fit"]),
        f"Each was fitted with its thresholds held. One within about {_SCENARIO_DROP} of zero "
        "suits the data as well.",
    )


def _opinion_sentences(fit: AgentModelFit) -> list[str]:
    figures = fit.figures
    over_activity = figures["held_out"]["activity only"]
    over_static = figures["held_out"]["fixed opinions"]
    remark = "" if over_activity.value >= _SMALL_GAIN else ", which is little"
    sentences = figures["log"].sentences()
    # Where every meeting is logged, opinions need not say who meets.
    if not figures["log"].logs_all:
        sentences.append(
            f"On held-out interactions, opinions add {over_activity} nats each over activity "
            f"alone{remark}, and {over_static} over opinions that never change."
        )
    sentences += [
        _backfire_sentence(drop=-figures["scenarios"]["no backfire"]),
        f"{figures['agreeing_restarts']} of {len(fit.restarts)} restarts found these opinions.",
    ]
    if figures["outside_scores"]:
        sentences.append(
            f"The outside scores have a rank correlation of {figures['outside_scores']} with "
            "estimated distance."
        )
    if figures["truth"]:
        error = figures["truth"]["mean_error"]
        sentences.append(f"The first opinions miss the true ones by {error:.3f} on average.")
    return sentences


def _backfire_sentence(drop: float) -> str:
    if drop > _SCENARIO_DROP:
        return f"Without backfire the log likelihood is {drop:,.0f} lower."
    return "A model with no backfire fits as well."

"""The report of `learn`."""

from collections.abc import Mapping

import pandas as pd

from rowkin.dynamics.profiles import CRITICAL_DROP
from rowkin.dynamics.results import AgentModelFit, ParameterEstimate
from rowkin.reporting.charts.drawing import line_chart
from rowkin.reporting.charts.dynamics import table_charts, truth_chart
from rowkin.reporting.page import Chart, Page, Section, TextTable
from rowkin.spelling import option

# A scenario holds two parameters, and this is half the 95% point of chi-squared for two.
_SCENARIO_DROP = 3
# Larger drops would flatten the part of a profile that sets the interval.
_MAX_SHOWN_DROP = 30
# In nats an interaction: 5% more probability than under activity alone.
_SMALL_GAIN = 0.05


def page(fit: AgentModelFit) -> Page:
    parameters = _parameter_table(fit.parameters)
    verdict = [_parameter_sentence(fit.parameters)]
    charts = table_charts(fit.tables)
    checks = []
    if fit.model == "opinions":
        verdict += _opinion_sentences(fit)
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
            Section("What was learned", [parameters, *charts]),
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
    sentences = [
        f"The actor in {figures['influenced']!r} was taken as the one who moves, over "
        f"{figures['steps']:,} steps. {option('influenced')} changes that.",
        f"On held-out interactions, opinions add {over_activity} nats each over activity "
        f"alone{remark}, and {over_static} over opinions that never change.",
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

"""The report of `learn`."""

import pandas as pd

from rowkin.dynamics.results import Learned
from rowkin.reporting.charts.drawing import line_chart
from rowkin.reporting.charts.dynamics import against_truth, table_charts
from rowkin.reporting.page import Chart, Page, Section, TextTable


def page(learned: Learned) -> Page:
    rows = [
        (
            name,
            f"{each.value:.3g}",
            f"{each.low:.3g} to {each.high:.3g}" if each.determined else "not determined",
        )
        for name, each in learned.parameters.items()
    ]
    grid = TextTable(
        "Parameters", pd.DataFrame(rows, columns=["parameter", "value", "95% interval"])
    )
    known = [
        f"{name} {value} ({interval})"
        for name, value, interval in rows
        if interval != "not determined"
    ]
    verdict = [
        f"The data give {', '.join(known)}."
        if known
        else "The data determine none of the single parameters."
    ]
    figures, charts, checks = learned.figures, table_charts(learned.tables), []
    if learned.model == "opinions":
        verdict += _opinion_sentences(learned)
        changes = pd.DataFrame(
            {
                "scenario": list(figures["scenarios"]),
                "log likelihood against the fit": [
                    f"{each:+,.1f}" for each in figures["scenarios"].values()
                ],
            }
        )
        checks.append(
            TextTable(
                "Scenarios",
                changes,
                "Each was fitted with its thresholds held. One within about 3 of zero suits the "
                "data as well.",
            )
        )
        charts += [against_truth(figures["truth"]["first_opinions"])] if figures["truth"] else []
    profiles = [
        Chart(
            f"Profile of {name}",
            line_chart(
                own.set_index("value")[["drop"]].clip(upper=30), str(name), "drop in log likelihood"
            ),
            "The interval is where the drop is under 1.92. A flat line means that the data say "
            "nothing. Drops are cut off at 30.",
        )
        for name, own in learned.profiles.groupby("parameter")
    ]
    checks.append(
        TextTable(
            "Restarts",
            learned.restarts.map("{:,.6g}".format),
            "Restarts that end alike are a sign that the best fit was found.",
        )
    )
    return Page(
        f"A learned model of {learned.model}",
        verdict,
        learned.findings,
        [
            Section("What was learned", [grid, *charts]),
            Section("How far to trust it", [*checks, *profiles]),
        ],
        grid,
        learned.seed,
    )


def _opinion_sentences(learned: Learned) -> list[str]:
    figures = learned.figures
    gain, cost = figures["held_out"]["activity only"], -figures["scenarios"]["no backfire"]
    sentences = [
        f"The actor in {figures['influenced']!r} was taken as the one who moves, over "
        f"{figures['steps']:,} steps. --influenced changes that.",
        f"On held-out interactions, opinions add {gain} nats each over activity "
        f"alone{', which is little' * (not gain.value >= 0.05)}, and "
        f"{figures['held_out']['fixed opinions']} over opinions that never change.",
        f"Without backfire the log likelihood is {cost:,.0f} lower."
        if cost > 3
        else "A model with no backfire fits as well.",
        f"{figures['agreeing_restarts']} of {len(learned.restarts)} restarts found these opinions.",
    ]
    if figures["outside_scores"]:
        sentences.append(
            f"The outside scores have a rank correlation of {figures['outside_scores']} with "
            "estimated distance."
        )
    if figures["truth"]:
        sentences.append(
            f"The first opinions miss the true ones by {figures['truth']['mean_error']:.3f} on "
            "average."
        )
    return sentences

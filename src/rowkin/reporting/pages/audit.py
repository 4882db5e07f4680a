"""The report of `audit`."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from rowkin.api.audit import Audit
from rowkin.checks.defect import Defect
from rowkin.findings import counted
from rowkin.reporting.charts.drawing import labelled_axes, legend, log_scale, new_axes, styled
from rowkin.reporting.page import COLOURS, Chart, Page, Section, TextTable
from rowkin.reporting.plots import chart
from rowkin.reporting.wording import defect_sentences, figure, joined, metric_name, text_table
from rowkin.stats.intervals import Estimate

_MOST_PICTURES = 16


def page(audit: Audit) -> Page:
    problem, counts = audit.problem, Counter(each.severity for each in audit.findings)
    found = joined([f"{count} {severity}" for severity, count in counts.items()])
    verdict = [
        f"Findings in {counted(len(problem.table), 'row')}, by severity: {found}."
        if counts
        else f"No check found anything wrong in {counted(len(problem.table), 'row')}.",
        *defect_sentences(audit.findings),
    ]
    findings = list(audit.findings)
    for place, harm in audit.harms.items():
        measured = (
            f" A quick model's {metric_name(harm.metric)} is {figure(harm.flawed)} with this "
            f"flaw, and {figure(harm.mended)} without."
        )
        findings[place] = replace(
            findings[place],
            message=findings[place].message
            + measured * bool(np.isfinite(harm.flawed.value + harm.mended.value)),
        )
    views = [
        each.view
        for each in audit.findings
        if isinstance(each, Defect) and each.view is not None and each.kind != "synthetic_rows"
    ]
    made = (
        []
        if audit.synthetic is None
        else [
            TextTable(
                "Synthetic rows",
                audit.synthetic.head(100),
                "The first 100 at most. synthetic_rows.csv has them all.",
            )
        ]
    )
    groups = [
        block
        for name, table in audit.groups.items()
        for block in (_group_grid(name, table), chart(table))
    ]
    profile = (
        audit.profile.assign(empty=lambda table: table["empty"].map("{:.1%}".format))
        if len(audit.profile)
        else audit.profile
    )
    sections = [
        Section(
            "The evidence", [*(chart(view) for view in views[:_MOST_PICTURES] if len(view)), *made]
        ),
        Section("Sensitive groups", groups),
        Section(
            "The columns",
            [
                text_table("Profile of the inputs", profile),
                *(f"{name!r} is no input: {why}." for name, why in problem.left_out.items()),
            ],
        ),
    ]
    return Page(
        f"An audit of the table for {problem.task.target}",
        verdict,
        findings,
        sections,
        seed=audit.seed,
    )


def _group_grid(name: str, table: pd.DataFrame) -> TextTable:
    rates = [
        Estimate(*(own[["actual", "low", "high"]] if own["rows"] >= 5 else [np.nan] * 3))
        for _, own in table.iterrows()
    ]
    cells = pd.DataFrame(
        {
            "group": table.index,
            "rows": table["rows"].to_numpy(),
            "share": table["share"].map("{:.1%}".format).to_numpy(),
            table.attrs["unit"]: rates,
        }
    )
    return text_table(f"By {name}", cells, "With 95% intervals.")


@styled
def spread(table: pd.DataFrame) -> Chart:
    axes = new_axes(str(table.index.name), "rows")
    axes.vlines(table.index, 0, table["rows"], linewidth=5)
    axes.axvline(table.attrs["cut"], color=COLOURS[1], linestyle="--", linewidth=1)
    log_scale(axes, "x")
    return Chart(
        f"The values of {table.index.name}",
        axes.figure,
        "On a log scale. Two humps of one shape, with a gulf between, are one quantity in two "
        "units.",
    )


@styled
def shares(table: pd.DataFrame) -> Chart:
    axes = labelled_axes(table.index, str(table.index.name), "share of rows")
    for (name, line), marker in zip(table.items(), "os", strict=True):
        axes.plot(line.to_numpy(), marker=marker, linewidth=0.8, label=name)
    legend(axes)
    return Chart(
        f"Drift: {table.index.name}",
        axes.figure,
        "How the rows of each table are spread. Lines that part show where the population changed.",
    )

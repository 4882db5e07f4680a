"""The report of `audit`."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from rowkin.api.audit import Audit
from rowkin.checks.defect import Defect
from rowkin.findings import Finding, counted
from rowkin.plot_spec import chart_kind
from rowkin.reporting.grids import text_table
from rowkin.reporting.page import Block, Page, Section, TextTable
from rowkin.reporting.plots import chart, charts
from rowkin.reporting.wording import defect_sentences, format_estimate, joined, metric_name
from rowkin.stats.intervals import UNKNOWN, Estimate

# These bound the size of the page. Findings come worst first.
_MOST_CHARTS = 16
_MOST_SYNTHETIC_ROWS = 100
# The rate of a smaller group would all but tell the outcomes of its members.
_FEWEST_ROWS_FOR_A_RATE = 5


def page(audit: Audit) -> Page:
    return Page(
        title=f"An audit of the table for {audit.problem.task.target}",
        verdict=[_tally_sentence(audit), *defect_sentences(audit.findings)],
        findings=_findings_with_impacts(audit),
        sections=[_evidence_section(audit), _group_section(audit), _column_section(audit)],
        seed=audit.seed,
    )


def _tally_sentence(audit: Audit) -> str:
    rows = counted(audit.n_rows, "row")
    if not audit.findings:
        return f"No check found anything wrong in {rows}."
    counts = Counter(finding.severity for finding in audit.findings)
    tally = joined([f"{count} {severity}" for severity, count in counts.items()])
    return f"Findings in {rows}, by severity: {tally}."


def _findings_with_impacts(audit: Audit) -> list[Finding]:
    findings = list(audit.findings)
    for index, impact in audit.harms.items():
        if not np.isfinite([impact.flawed.value, impact.mended.value]).all():
            continue
        message = (
            f"{findings[index].message} A quick model's {metric_name(impact.metric)} is "
            f"{format_estimate(impact.flawed)} with this flaw, and "
            f"{format_estimate(impact.mended)} without."
        )
        findings[index] = replace(findings[index], message=message)
    return findings


def _evidence_section(audit: Audit) -> Section:
    views = [finding.view for finding in audit.findings if isinstance(finding, Defect)]
    drawable = [view for view in views if chart_kind(view)]
    blocks: list[Block] = [*charts(drawable[:_MOST_CHARTS])]
    synthetic = audit.synthetic
    if synthetic is not None:
        caption = f"The first {_MOST_SYNTHETIC_ROWS} at most. synthetic_rows.csv has them all."
        blocks.append(TextTable("Synthetic rows", synthetic.head(_MOST_SYNTHETIC_ROWS), caption))
    return Section("The evidence", blocks)


def _group_section(audit: Audit) -> Section:
    blocks: list[Block] = []
    for name, groups in audit.groups.items():
        blocks += [_group_grid(name, groups), chart(groups)]
    return Section("Sensitive groups", blocks)


def _group_grid(name: str, groups: pd.DataFrame) -> TextTable:
    cells = pd.DataFrame(
        {
            "group": groups.index,
            "rows": groups["rows"].to_numpy(),
            "share": groups["share"].map("{:.1%}".format).to_numpy(),
            groups.attrs["unit"]: [_rate(group) for _, group in groups.iterrows()],
        }
    )
    return text_table(f"By {name}", cells, "With 95% intervals.")


def _rate(group: pd.Series) -> Estimate:
    if group["rows"] < _FEWEST_ROWS_FOR_A_RATE:
        return UNKNOWN
    return Estimate(group["actual"], group["low"], group["high"])


def _column_section(audit: Audit) -> Section:
    profile = audit.profile
    # A table with no inputs has a profile with no columns.
    if len(profile):
        profile = profile.assign(empty=profile["empty"].map("{:.1%}".format))
    left_out = [f"{name!r} is no input: {why}." for name, why in audit.problem.left_out.items()]
    blocks: list[Block] = [text_table("Profile of the inputs", profile), *left_out]
    return Section("The columns", blocks, folded=True)

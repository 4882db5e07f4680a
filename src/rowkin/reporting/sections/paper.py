"""The tables and figures of a clinical paper. Each is also written to a file of its own."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, replace
from typing import Any

import numpy as np
import pandas as pd

from rowkin.diagnostics.paper.paper import MOST_CHARACTERISTICS, Paper
from rowkin.diagnostics.paper.risks import Risks
from rowkin.diagnostics.paper.sample_size import SampleSize
from rowkin.findings import counted
from rowkin.reporting.page import Block, Section, TextTable
from rowkin.reporting.plots import chart
from rowkin.reporting.wording import format_estimate, format_number, joined
from rowkin.spelling import option
from rowkin.stats.intervals import Estimate, Scores

_SCORE_LABELS = {
    "auc": "AUC (C statistic)",
    "observed_over_expected": "observed over expected",
    "calibration_intercept": "calibration intercept",
    "calibration_slope": "calibration slope",
    "brier": "Brier score",
    "scaled_brier": "scaled Brier score",
}
_SHARE_LABELS = {
    "sensitivity": "sensitivity, %",
    "specificity": "specificity, %",
    "ppv": "positive predictive value, %",
    "npv": "negative predictive value, %",
}
# With fewer events, or fewer rows without one, a validation is seldom precise (Collins, Ogundimu
# and Altman, 2016).
_EVENTS_FOR_A_VALIDATION = 100
_FILES = {"ROC curve": "roc", "Curves by risk group": "risk_groups"}
_NO_FIGURE = "too few rows"


def paper_sections(paper: Paper, scores: Mapping[str, Scores], models: str) -> list[Section]:
    """`scores` are the task's own, by model, that of the paper first. `models` says what it is."""
    cohort: list[Block] = [
        "Each table and figure of these sections is also a file beside this report: paper_*.csv "
        "or paper_*.svg, with its legend in paper_legends.csv.",
        replace(chart(paper.flow), file="flow", data=paper.flow),
        _characteristics_table(paper),
        sample_size_sentence(paper),
        _sample_size_table(paper.sample_size),
    ]
    performance: list[Block] = [
        f"{models} {paper.main.question.method}".strip(),
        _performance_table(paper.risks, scores),
        *(block for rank, each in enumerate(paper.risks) for block in _risk_blocks(each, rank)),
    ]
    return [
        Section("For a paper: the cohort", cohort, folded=True),
        Section("For a paper: performance and clinical use", performance, folded=True),
        Section("For a paper: centres and subgroups", _subgroup_blocks(paper), folded=True),
    ]


def with_files(blocks: Sequence[Block]) -> list[Block]:
    """Of the blocks that a task shows of its own, give a file to those that a paper needs."""
    return [
        each if isinstance(each, str) else replace(each, file=_FILES.get(each.title, each.file))
        for each in blocks
    ]


def _characteristics_table(paper: Paper) -> TextTable:
    caption = (
        "Counts are given with their share of the column's rows. So that no patient can be told "
        "from it, a count under 5 is hidden, the other counts of that variable are rounded (~), "
        "and a quartile that under five rows share is rounded within its neighbours."
    )
    if paper.median_follow_up is not None:
        caption += f" {follow_up_sentence(paper)}"
    if len(paper.cohort.columns) > MOST_CHARACTERISTICS:
        caption += f" Only the first {MOST_CHARACTERISTICS} inputs are shown."
    return TextTable("Characteristics", paper.characteristics, caption, file="characteristics")


def follow_up_sentence(paper: Paper) -> str:
    median = paper.median_follow_up
    if median is None or not np.isfinite(median):
        return ""
    unit = paper.main.question.time_name
    return f"Median follow-up, by reverse Kaplan-Meier, was {format_number(median)} ({unit})."


def sample_size_sentence(paper: Paper) -> str:
    size = paper.sample_size
    had = f"There were {counted(size.n_rows, 'row')} and {counted(size.n_events, 'event')}"
    if size.n_parameters is None:
        n_others = paper.main.n_non_events
        is_small = min(size.n_events, n_others) < _EVENTS_FOR_A_VALIDATION
        return (
            f"{had} ({paper.main.event}), and {n_others:,} rows are known to have had none. That "
            f"{'is short of' if is_small else 'meets'} the usual least for a validation, "
            f"{_EVENTS_FOR_A_VALIDATION} of each."
        )
    had += (
        f" for {counted(size.n_parameters, 'candidate parameter')}, or "
        f"{size.n_events / size.n_parameters:,.1f} events for each."
    )
    if size.needed is None:
        return f"{had} Riley's criteria cannot be applied at a held-out R² of {size.r_squared:.3f}."
    verdict = "enough" if size.n_rows >= size.needed else "too few"
    return f"{had} Riley's criteria ask for {counted(size.needed, 'row')}, so these were {verdict}."


def _sample_size_table(size: SampleSize) -> TextTable:
    needed = size.criteria.set_index("criterion")
    cells = needed.map(lambda rows: "" if np.isnan(rows) else f"{rows:,.0f}")
    is_met = (needed["rows needed"] <= size.n_rows).map({True: "yes", False: "no"})
    cells.insert(1, f"met by {size.n_rows:,}", is_met.mask(needed["rows needed"].isna(), "unknown"))
    caption = "After Riley and others (2021), from the widths of the intervals in these rows."
    if size.r_squared is not None:
        caption = (
            f"The criteria of Riley and others (2019), at the Cox-Snell R² of {size.r_squared:.3f} "
            "that held-out rows gave, and at a cautious one of 15% of the greatest possible. They "
            "are for a regression on independent rows: trees and networks need more."
        )
    return TextTable("Sample size", cells.reset_index(), caption, file="sample_size")


def _percent(share: Estimate) -> str:
    if not np.isfinite(astuple(share)).all():
        return _NO_FIGURE
    return f"{share.map(100):.{_decimals(share.value)}f}"


def _decimals(share: float) -> int:
    """One decimal of a percentage, or enough to show two digits of a small one."""
    return max(1, -1 - int(np.floor(np.log10(share)))) if share > 0 else 1


def _plain_percent(share: float) -> str:
    return f"{100 * share:.{_decimals(share)}f}"


def _performance_table(all_risks: Sequence[Risks], scores: Mapping[str, Scores]) -> TextTable:
    scored = next(iter(scores))
    rows = []
    if "c_index" in scores[scored]:
        names = [scored, *all_risks[0].rival_scores]
        indices = {name: format_estimate(scores[name]["c_index"]) for name in names}
        rows.append({"risk of": "all of follow-up", "measure": "Harrell's C"} | indices)
    for risks in all_risks:
        by_model = {scored: risks.scores, **risks.rival_scores}
        of_rows = {
            "rows": f"{len(risks.outcome):,}",
            "events": f"{risks.n_events:,}",
            "observed risk, %": _percent(risks.scores["observed"]),
            "mean predicted risk, %": _plain_percent(risks.expected),
        }
        cells = {label: {scored: text} for label, text in of_rows.items()}
        for name, label in _SCORE_LABELS.items():
            cells[label] = {model: format_estimate(own[name]) for model, own in by_model.items()}
        rows += [{"risk of": risks.event, "measure": label} | own for label, own in cells.items()]
    caption = (
        "With 95% intervals. A model that is calibrated has 1 for observed over expected, an "
        "intercept of 0 and a slope of 1, both on the log odds; a slope under 1 means that its "
        "predictions are too extreme. The scaled Brier score is 0 for a model that predicts alike "
        "for all, and 1 for a perfect one."
    )
    table = pd.DataFrame(rows).fillna("")
    title = "Performance"
    if len(set(table["risk of"])) == 1:
        title = f"Performance for {table.pop('risk of').iloc[0]}"
    return TextTable(title, table, caption, file="performance")


def _risk_blocks(risks: Risks, rank: int) -> list[Block]:
    suffix = f"_{rank + 1}" if rank else ""
    calibration = risks.calibration_curve
    decisions = risks.decision_curve
    blocks: list[Block] = []
    if len(calibration):
        blocks.append(replace(chart(calibration), file=f"calibration{suffix}", data=calibration))
    if len(decisions):
        data = decisions.reset_index()
        blocks.append(replace(chart(decisions), file=f"decision_curve{suffix}", data=data))
    if len(risks.thresholds):
        blocks.append(replace(_threshold_table(risks), file=f"thresholds{suffix}"))
    return blocks


def _threshold_table(risks: Risks) -> TextTable:
    rows = [
        {
            "threshold, %": f"{100 * threshold:.3g}",
            "flagged, %": _plain_percent(own["flagged"].value),
            **{label: _percent(own[name]) for name, label in _SHARE_LABELS.items()},
            "net benefit": format_estimate(own["net_benefit"]),
        }
        for threshold, own in risks.thresholds.to_dict("index").items()
    ]
    caption = (
        "A row is flagged if its predicted risk reaches the threshold. Intervals are of 95%. "
        "Predictive values and net benefit hold only where the event is as common as here."
    )
    title = f"Sensitivity, specificity and predictive values for {risks.event}"
    return TextTable(title, pd.DataFrame(rows), caption)


def _subgroup_blocks(paper: Paper) -> list[Block]:
    tables = {name: table for name, table in paper.subgroups.items() if len(table)}
    blocks: list[Block] = []
    if unscored := [repr(name) for name in paper.subgroups if name not in tables]:
        blocks.append(f"The groups of {joined(unscored)} have too few events to be compared.")
    if not tables:
        return [*blocks, f"For results by centre or subgroup, name a column with {option('by')}."]
    rows = [
        {"column": name, "group": label} | _subgroup_cells(own)
        for name, table in tables.items()
        for label, own in table.to_dict("index").items()
    ]
    caption = (
        f"The risk of {paper.main.event}, with 95% intervals. Groups too small to score are "
        "merged. Three or more centres are also pooled, by random effects."
    )
    blocks.append(
        TextTable("By centre and subgroup", pd.DataFrame(rows), caption, file="subgroups")
    )
    for number, table in enumerate(tables.values(), 1):
        # Two groups are read as easily from the table.
        if len(table) > 2:
            blocks.append(replace(chart(table), file=f"subgroups_{number}"))
    return blocks


def _subgroup_cells(group: Mapping[Any, Any]) -> dict[str, str]:
    labels = ["rows", "events", "observed risk, %", "predicted risk, %"]
    cells = dict.fromkeys(labels, "")
    if isinstance(group["observed"], Estimate):
        counts = [f"{group['rows']:,.0f}", f"{group['events']:,.0f}"]
        risks = [_percent(group["observed"]), _plain_percent(group["expected"])]
        cells = dict(zip(labels, [*counts, *risks], strict=True))
    scores = {label: group[name] for name, label in _SCORE_LABELS.items() if name in group}
    return cells | {label: format_estimate(score) for label, score in scores.items()}

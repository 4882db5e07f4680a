"""The report of `premium`, which is also its filing."""

import numpy as np
import pandas as pd

from rowkin.api.premium_result import Peril, Premium
from rowkin.findings import counted
from rowkin.handover.trend import trend_unit
from rowkin.reporting.columns import column_grid
from rowkin.reporting.page import Block, Page, Section, TextTable
from rowkin.reporting.sections.filing import factor_sections, record_sections
from rowkin.reporting.sections.premium_tests import (
    actual_expected_sections,
    held_out_sentences,
    trust_section,
)
from rowkin.reporting.wording import defect_sentences, format_estimate, format_number, joined

_METHOD = (
    "A premium is the frequency of claims, times their size up to the cap, times a factor for the "
    "large losses above it, and is then balanced on the actual cost. Each part has a table only "
    "for the columns that its claims support. Large losses have a table where they are credibly "
    "more frequent or larger, and are otherwise one loading for all."
)


def page(premium: Premium) -> Page:
    parts = _parts_grid(premium)
    relativities = {
        name: cells
        for peril in premium.perils.values()
        for name, cells in peril.relativities.items()
    }
    how_to_use: list[Block] = [*premium.tariff.instructions]
    return Page(
        title="A pure premium",
        verdict=[
            _opening(premium),
            *held_out_sentences(premium.validation),
            *_cover_sentences(premium),
            _large_loss_sentence(premium),
            *_trend_sentences(premium),
            *defect_sentences(premium.findings),
        ],
        findings=premium.findings,
        sections=[
            Section("The premium", [parts, _METHOD, _tables_grid(premium)]),
            trust_section(premium),
            *factor_sections(premium.model.tariffs, relativities),
            *actual_expected_sections(premium),
            Section("How to apply the tables", how_to_use, folded=True),
            *record_sections(premium.model.filing),
            Section("Revisions", ["None: every factor is as it was fitted."], folded=True),
            Section("The columns", [column_grid(premium.problem)], folded=True),
        ],
        headline=parts,
        seed=premium.options.seed,
    )


def _opening(premium: Premium) -> str:
    n_rows = premium.problem.row_counts.labelled
    n_claims = sum(peril.n_claims for peril in premium.perils.values())
    of_perils = f" in {len(premium.perils)} perils" if len(premium.perils) > 1 else ""
    return (
        f"The tariff rests on {counted(n_claims, 'claim')}{of_perils}, from "
        f"{counted(n_rows, 'row')} of policies. The premiums add up to the actual amounts, "
        f"{premium.total:,.0f}, which is {format_number(premium.total / premium.exposure, 4)} for "
        "a unit of exposure."
    )


def _cover_sentences(premium: Premium) -> list[str]:
    covers = [
        f"{name} only where {peril.cover.condition}"
        for name, peril in premium.perils.items()
        if peril.cover
    ]
    return [f"It charges for {joined(covers)}."] if covers else []


def _large_loss_sentence(premium: Premium) -> str:
    loading = f"The loading for large losses is {format_estimate(premium.loading)} on average"
    names = [
        peril.large.name(table)
        for peril in premium.perils.values()
        for table in peril.large.predictor.tables
    ]
    if names:
        return f"{loading}, and has relativities of its own in {joined(names)}."
    filing = premium.model.filing
    if filing and "large_losses" in filing.options:
        return f"{loading}, and is the same for every risk, as was asked."
    return f"{loading}. No column credibly changes it."


def _trend_sentences(premium: Premium) -> list[str]:
    time = premium.problem.time
    if time is None:
        return []
    perils_by_rate: dict[str, list[str]] = {}
    for name, peril in premium.perils.items():
        trend = peril.tariff.predictor.trend
        if trend and trend.slope.any():
            unit, length = trend_unit(peril.tariff.info[trend.index])
            per = f"each {unit} of {premium.problem.spec.time!r}" if unit == "unit" else f"a {unit}"
            perils_by_rate.setdefault(f"{np.expm1(trend.slope[0] * length):+.1%}", []).append(name)
    rates = [
        f"{rate} for {joined(names)}" if any(names) else rate
        for rate, names in perils_by_rate.items()
    ]
    if rates:
        return [f"Later periods are priced on a trend, for {per}, of {'; '.join(rates)}."]
    reason = "The tariff has no trend" if np.ptp(time) else "One period can show no trend"
    return [f"{reason}, so later periods are priced as the last."]


def _parts_grid(premium: Premium) -> TextTable:
    exposure = premium.exposure
    rows = [_parts_row(name or "all", peril, exposure) for name, peril in premium.perils.items()]
    cells = pd.DataFrame(rows)
    if all(peril.net_share == 1 for peril in premium.perils.values()):
        cells = cells.drop(columns="recoveries")
    caption = (
        "Means over all policies, for a unit of exposure. The premium is the frequency times the "
        "capped size times the loading, and times any factor for recoveries. The balance is the "
        "last factor that made the tables add up to the cost."
    )
    return TextTable("The parts of the premium", cells, caption)


def _parts_row(name: str, peril: Peril, exposure: float) -> dict[str, str]:
    capped_total = peril.total / peril.net_share / peril.loading.value
    return {
        "peril": name,
        "claims": f"{peril.n_claims:,}",
        "frequency": format_number(peril.n_claims / exposure),
        "capped size": format_number(capped_total / peril.n_claims),
        "cap": format_number(peril.cap, 6),
        "above it": f"{peril.n_large:,}",
        "loading": format_estimate(peril.loading),
        "recoveries": f"{peril.net_share:.3f}",
        "premium": format_number(peril.total / exposure, 4),
        "balance": f"{peril.balance:.3f}",
    }


def _tables_grid(premium: Premium) -> TextTable:
    def columns(peril: Peril, part: str) -> str:
        tariff = getattr(peril, part)
        names = [tariff.name(table) for table in tariff.predictor.tables]
        return ", ".join(name.removeprefix(f"{tariff.peril}: ") for name in names) or "none"

    headings = {"frequency": "frequency", "severity": "capped size", "large": "large losses"}
    rows = [
        {"peril": name or "all"} | {label: columns(peril, part) for part, label in headings.items()}
        for name, peril in premium.perils.items()
    ]
    return TextTable("The tables of each part", pd.DataFrame(rows))

"""The report of `impact`."""

import numpy as np

from rowkin.api.price_changes import Impact
from rowkin.findings import counted
from rowkin.reporting.page import Page
from rowkin.reporting.sections.impact import (
    change_sections,
    impact_sentences,
    limit_sentences,
    loss_ratio_text,
    segment_sections,
)
from rowkin.reporting.wording import format_change, format_number


def page(impact: Impact) -> Page:
    totals = impact.totals
    opening = (
        f"Against {impact.against}, the total over {counted(len(impact.prices), 'row')} changes by "
        f"{format_change(impact.overall)}, from {format_number(totals['before'])} to "
        f"{format_number(totals['after'])}."
    )
    if impact.level != 1:
        opening += f" The model's prices were multiplied by {impact.level:.4g} to give that."
    verdict = [opening, *impact_sentences(impact), *limit_sentences(impact)]
    if np.isfinite(totals.get("loss_ratio_after", np.nan)):
        before, after = (loss_ratio_text(totals, side) for side in ("before", "after"))
        verdict.append(f"The loss ratio is {before} before, and {after} after.")
    return Page(
        title="Winners and losers",
        verdict=verdict,
        findings=impact.findings,
        sections=[*change_sections(impact), *segment_sections(impact)],
    )

"""A model's log of revisions, for its filing and for the report of each revision."""

import pandas as pd

from rowkin.findings import counted
from rowkin.persistence.revisions import Edit, LogEntry
from rowkin.persistence.saved import SavedModel
from rowkin.reporting.page import Block, Section, TextTable
from rowkin.reporting.wording import format_change, format_number

# It bounds the size of the page. results.json has them all.
_MOST_EDITS_PRINTED = 300
_DIGITS = 4
_KINDS = {"released": "refitted", "rebased": "made the base"}


def log_section(saved: SavedModel) -> Section:
    """It has no blocks if the model was never revised."""
    blocks: list[Block] = []
    for number, entry in enumerate(saved.revisions.log if saved.revisions else (), 1):
        source = f", from {entry.source}" if entry.source else ""
        sentences = [
            entry.note and f"{entry.note.rstrip('.')}.",
            "" if entry.is_refitted else "The other cells were not refitted.",
            total_sentence(entry),
            cost_sentence(entry),
        ]
        blocks.append(
            edits_grid(f"Revision {number}{source}", entry, " ".join(filter(None, sentences)))
        )
    return Section("The log of revisions", blocks)


def total_sentence(entry: LogEntry) -> str:
    if entry.total_change is None:
        return ""
    if abs(entry.total_change) < 1e-9:
        return "The base rate keeps the total as it was."
    return f"The total changes by {format_change(entry.total_change)}."


def cost_sentence(entry: LogEntry, interval: str = "") -> str:
    """The `interval` is the cost's, in words."""
    verb = "adds" if entry.cost >= 0 else "saves"
    rows = counted(entry.n_rows, "row")
    basis = f"On {rows}" if entry.is_observed else f"If the fitted tables are right, then on {rows}"
    sentence = f"{basis}, it {verb} {format_number(abs(entry.cost))} of deviance{interval}"
    if entry.gain <= 0:
        return f"{sentence}."
    share = _share(abs(entry.cost) / entry.gain)
    return f"{sentence}: {share} of what the tables gained over a flat rate."


def _share(share: float) -> str:
    return f"{share:z.2%}".replace("-", "−")


def edits_grid(title: str, entry: LogEntry, caption: str) -> TextTable:
    """In the order of the tables or, of very many, the dearest. An empty column is left out."""
    edits = entry.edits
    if len(edits) > _MOST_EDITS_PRINTED:
        edits = tuple(sorted(edits, key=lambda edit: -abs(edit.cost))[:_MOST_EDITS_PRINTED])
        caption += f" These are the {len(edits)} dearest of {len(entry.edits):,} edits."
    cells = pd.DataFrame([_printed(edit, entry.gain) for edit in edits])
    cells = cells.fillna("")
    return TextTable(title, cells.loc[:, (cells != "").any()], caption)


def _printed(edit: Edit, gain: float) -> dict[str, str]:
    if edit.kind == "locked":
        return {"table": edit.table, "cell": edit.cell, "edit": "locked as they stand"}
    action = _KINDS.get(edit.kind, edit.kind)
    if edit.made_from:
        action += f" from {edit.made_from}" + (", and set" if edit.is_locked else "")
    interval = ""
    if edit.low is not None and edit.high is not None:
        ends = " to ".join(format_number(end, _DIGITS) for end in (edit.low, edit.high))
        interval = ends if edit.low <= edit.after <= edit.high else f"{ends}: outside"
    return {
        "table": edit.table,
        "cell": edit.cell,
        "edit": action,
        "before": format_number(edit.before, _DIGITS),
        "after": format_number(edit.after, _DIGITS),
        "fitted interval": interval,
        "its prices": format_change(edit.price_change),
        "cost": format_number(round(edit.cost, 9)).replace("-", "−"),
        "of the gain": _share(edit.cost / gain) if gain > 0 else "",
        "reason": edit.reason,
    }

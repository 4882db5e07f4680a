"""How well a risk is predicted in each centre, or in each group of patients."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rowkin.data.files import Table
from rowkin.data.kinds.column import FEWEST_ROWS
from rowkin.data.names import name_key
from rowkin.data.schema import Column, Schema
from rowkin.diagnostics.paper.risks import Risks
from rowkin.plot_spec import with_plot_spec
from rowkin.prepare.bands import banded
from rowkin.prepare.features import OTHER
from rowkin.records import Array
from rowkin.stats.intervals import Range
from rowkin.stats.pooling import random_effects

POOLED = "(pooled)"
_SCORES: dict[str, Range] = {
    "auc": "share",
    "observed_over_expected": "positive",
    "calibration_slope": "any",
}

# Whole names, since "days in hospital" is no centre, and a "study id" is a patient's.
_CENTRE_NAME = re.compile(
    r"(study |trial |recruiting |treating |treatment )?"
    r"(cent(er|re)|clinic|facility|hospital|inst(itution)?|practice|site) ?"
    r"(code|id|name|no|number)?|cohort|country|study|trial"
)
_PATIENT_GROUP_NAME = re.compile(r"(patient )?(ethnic group|ethnicity|gender|race|sex)")
# A page of a journal.
_MOST_LEVELS = 30
_QUARTERS = 4
# The scores of fewer subjects would say more about them than about the model.
_FEWEST_SUBJECTS = 20
# Groups are merged by the events that they expect, since merging by those observed would bias the
# rest. A group that expects so many seldom has under five.
_FEWEST_EXPECTED = 8
_FEWEST_CENTRES_POOLED = 3
_MOST_MERGED_NAMED = 3


class Grouping(NamedTuple):
    """A column that parts the scored rows, with their cells."""

    column: Column
    cells: pd.Series

    @classmethod
    def of(cls, table: Table, name: str, rows: pd.Index, typed: Grouping | None) -> Grouping:
        """It is `typed` already if it is an input. But a centre's number is only its name."""
        if typed and not (is_centre(name) and typed.column.is_numeric):
            return typed
        if usual_groupings([name]):
            # Nobody asked for this column, so no doubt about its kind may stop the report.
            schema = Schema((Column(name, "code"),))
            return cls(schema[name], schema.apply(table)[name].loc[rows])
        schema, frame = Schema.learn(table, [name])
        return cls(schema[name], frame[name].loc[rows])


def _words(name: str) -> str:
    return name_key(name.replace(".", " "))


def is_centre(name: str) -> bool:
    """Whether a column's name says that it holds where each row comes from.

    >>> is_centre("Hospital_ID"), is_centre("centreid"), is_centre("study_id")
    (True, True, False)
    """
    return bool(_CENTRE_NAME.fullmatch(_words(name)))


def usual_groupings(names: Iterable[str]) -> list[str]:
    """The columns by which readers expect results: centres, sex and ethnicity."""
    return [
        name for name in names if is_centre(name) or _PATIENT_GROUP_NAME.fullmatch(_words(name))
    ]


def scores_by_group(risks: Risks, grouping: Grouping) -> pd.DataFrame:
    """A row for each group that is large enough, and for centres one that pools them."""
    column, cells = grouping
    band, labels = banded(column, cells, _QUARTERS if column.is_numeric else _MOST_LEVELS)
    are_centres = is_centre(column.name)
    rows: dict[str, dict[str, Any]] = {}
    for label, is_member in _large_groups(risks, band, labels, are_centres=are_centres).items():
        own = _within(risks, is_member, is_centre=are_centres)
        rows[label] = {
            "rows": len(own.outcome),
            "events": own.n_events,
            "observed": own.scores["observed"],
            "expected": own.expected,
            **{name: own.scores[name] for name in _SCORES},
        }
    centres = [row for label, row in rows.items() if label in labels and label != OTHER]
    if are_centres and len(centres) >= _FEWEST_CENTRES_POOLED:
        rows[POOLED] = {
            name: random_effects([row[name] for row in centres], range)
            for name, range in _SCORES.items()
        }
    table = pd.DataFrame(list(rows.values()), pd.Index(list(rows), name=column.name))
    return with_plot_spec(table, "subgroups", event=risks.event)


def _large_groups(
    risks: Risks, band: Array, labels: list[str], *, are_centres: bool
) -> dict[str, Array]:
    """A mask for each. The rest is one more group, which no subtraction can reduce to a few."""
    is_case = risks.known.is_case
    is_spared = ~is_case & (risks.known.weights > 0)

    def is_large(is_member: Array) -> bool:
        # The centre may itself be the study's group.
        subjects = is_member.sum() if are_centres else len(set(risks.outcome.group[is_member]))
        n_observed = min(is_case[is_member].sum(), is_spared[is_member].sum())
        return bool(subjects >= _FEWEST_SUBJECTS and n_observed >= FEWEST_ROWS)

    def expects_enough(is_member: Array) -> bool:
        risk = risks.risk[is_member]
        return bool(min(risk.sum(), np.sum(1 - risk)) >= _FEWEST_EXPECTED)

    masks = {labels[number]: band == number for number in np.unique(band)}
    masks.pop(OTHER, None)
    large = {name: mask for name, mask in masks.items() if expects_enough(mask) and is_large(mask)}
    rest = ~np.any([np.zeros(len(band), bool), *large.values()], axis=0)
    while large and rest.any() and not is_large(rest):
        rest |= large.pop(min(large, key=lambda name: large[name].sum()))
    merged = [labels[number] for number in np.unique(band[rest])]
    label = " + ".join(merged) if len(merged) <= _MOST_MERGED_NAMED else OTHER
    groups = large | {label: rest} if merged else large
    # One group is only all the rows again.
    return groups if len(groups) > 1 else {}


def _within(risks: Risks, is_member: Array, *, is_centre: bool) -> Risks:
    repeats = [each.take(is_member) for each in risks.repeats]
    outcome = repeats[0].outcome
    if is_centre and np.ptp(outcome.group) == 0:
        # Given their centre, its rows are independent.
        alone = replace(outcome, group=np.arange(len(outcome)))
        repeats = [replace(each, outcome=alone) for each in repeats]
    return Risks(risks.question, repeats)

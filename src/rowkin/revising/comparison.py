"""Which values of an edited file were changed, and which were only rounded or left as they were."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from rowkin.findings import Finding, counted
from rowkin.handover.tariff import Tariff
from rowkin.records import Array
from rowkin.revising.numbers import Rounding, check_factor
from rowkin.revising.sheets import Faults, Row, value_heading
from rowkin.spelling import option

# So many values that equal the fitted ones to this share cannot have been typed.
_FEWEST_STALE_VALUES = 3
_SAME_SHARE = 1e-8
# Judgement seldom moves a factor further, and a slipped decimal mark does.
_LARGE_RATIO = 5
# Those of the workbook. Rounding to as many is not worth a word.
_DECIMALS_SHOWN = 4


class Typed(NamedTuple):
    """A row's `value`, beside the model's for the cells that it reaches into. All are as filed.

    `fitted` holds its table's values before the first revision, and is empty until there is one.
    """

    row: Row
    value: float
    old: Array
    fitted: Array


class Comparison:
    """It judges each value in the light of the whole file."""

    def __init__(self, values: Sequence[Typed]) -> None:
        n_rows = len(values)
        values = [each for each in values if not np.isnan(each.value)]
        self.rounding = Rounding.of(
            (each.value, float(each.old[np.abs(each.old - each.value).argmin()])) for each in values
        )
        self._large: list[str] = []
        self._stale: set[Row] = set()
        changed = [each for each in values if self.kept(each.row, each.value, each.old) is None]
        # A file of one row, or that shows no value as it was, never had the other rows to lose.
        self.is_list_of_changes = n_rows == 1 or (n_rows > 0 and len(changed) == len(values))
        stale = {
            each.row
            for each in changed
            if np.isclose(each.fitted, each.value, _SAME_SHARE, 0).any()
        }
        if len(stale) >= max(_FEWEST_STALE_VALUES, len(changed) / 2):
            self._stale = stale

    def kept(self, row: Row, value: float, old: Array) -> int | None:
        """Which of the `old` values a row still shows, if any."""
        nearest = int(np.abs(old - value).argmin())
        is_kept = row in self._stale or self.rounding.explains(value, float(old[nearest]))
        return nearest if is_kept else None

    def is_changed(self, typed: Typed) -> bool:
        return not np.isnan(typed.value) and self.kept(typed.row, typed.value, typed.old) is None

    def check(self, tariff: Tariff, values: Sequence[Typed], faults: Faults) -> None:
        if not tariff.task.family.scale.is_multiplicative:
            return
        for typed in filter(self.is_changed, values):
            heading = value_heading(typed.row)
            with faults.at(typed.row, heading):
                if check_factor(typed.value, typed.old) > _LARGE_RATIO:
                    self._large.append(typed.row.place(heading))

    def findings(self) -> Iterator[Finding]:
        if self._stale:
            message = (
                "The edits were made in the tables as first fitted, and not in this model's own. "
                f"{counted(len(self._stale), 'row')} still showed the fitted values, and count as "
                "unedited."
            )
            yield Finding("earlier_file", message, "medium")
        if self._large:
            others = f", like {len(self._large) - 1:,} more," if self._large[1:] else ""
            message = f"The value in {self._large[0]}{others} changed over {_LARGE_RATIO}-fold."
            yield Finding("large_edit", f"{message} Check its decimal mark.", "medium")
        decimals = self.rounding.decimals
        if decimals and decimals < _DECIMALS_SHOWN:
            message = (
                f"The edits are rounded to {decimals} decimals. Cells that differ by no more are "
                f"not locked, and keep their full digits; {option('lock')} takes a table as typed."
            )
            yield Finding("rounded_file", message)

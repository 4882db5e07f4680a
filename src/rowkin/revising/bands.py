"""The bands that an edited table gives a column of numbers, dates or times."""

import datetime
import re
from collections.abc import Sequence
from functools import cache, partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from rowkin.data.cells import as_text, fold, parse_dates
from rowkin.data.kinds.date_text import days_of_serials
from rowkin.data.kinds.time_text import days_of_time, parse_times
from rowkin.errors import listing
from rowkin.handover.conditions import Condition, conditions_by_row, labels_of
from rowkin.predictors.tables import Axis
from rowkin.prepare.features import EMPTY, Feature, spell
from rowkin.records import Array
from rowkin.revising.division import Division, Side
from rowkin.revising.numbers import read_number
from rowkin.revising.sheets import CellError, Faults
from rowkin.spelling import option

# From and up to, in the feature's units. None stands for the missing values.
type Span = tuple[float, float] | None

# A label's `low` and `high` ends. `last` is the last value inside, and `above` the last outside.
_LABELS = tuple(
    map(
        re.compile,
        (
            r"all",
            r"(?:<=|≤|up to) ?(?P<last>.+)",
            r"(?:under |below |< ?)(?P<high>.+)",
            r"(?P<low>.+?)(?: and over| and above| or more| ?\+)",
            r"(?:>=|≥|from) ?(?P<low>\S+)",
            r"(?:over |above |> ?)(?P<above>.+)",
            r"(?P<low>.+) to under (?P<high>.+)",
            r"(?P<low>.+) to (?P<last>.+)",
            r"(?P<low>[\d.,]+) ?[-–] ?(?P<last>[\d.,]+)",
        ),
    )
)


class BandReader:
    """Reads the rows of one axis of bands."""

    def __init__(self, axis: Axis, feature: Feature) -> None:
        self._axis = axis
        self._feature = feature
        self._cuts = np.asarray(axis.cuts if feature.cuts is None else feature.cuts, float)
        self._own_cuts = feature.in_own_units(self._cuts)
        self._spell = partial(spell, is_date=feature.is_date, is_time=feature.is_time)
        self._conditions = conditions_by_row(axis, feature)
        self._by_label = dict(
            zip(labels_of(self._conditions, feature), self._conditions, strict=True)
        )
        # A pair repeats each end many times, and parsing a date is slow.
        self._value = cache(self._read_value)
        self._cut = cache(self._find_cut)

    def divide(self, sides: Sequence[Side], faults: Faults) -> Division:
        spans = [self._spans(side, faults) for side in sides]
        if not any(side.row.sheet.is_partial for side in sides):
            spans = self._with_open_ends(spans)
        ends = [end for of_row in spans for span in of_row if span for end in span]
        cuts = np.union1d(self._cuts, [end for end in ends if np.isfinite(end)])
        lows = np.append(-np.inf, cuts)
        old_bins = np.append(np.searchsorted(self._cuts, lows, "right"), len(self._cuts) + 1)
        old_rows = self._axis.groups[old_bins]
        own_edges = [-np.inf, *self._feature.in_own_units(cuts), np.inf]
        bands = [Condition(low=low, high=high) for low, high in pairwise(own_edges)]
        return Division(
            covered=[self._pieces(of_row, lows, old_rows) for of_row in spans],
            old_rows=old_rows,
            home_rows=old_rows,
            labels=[*(band.label(self._feature) for band in bands), EMPTY],
            n_bands=len(lows),
            axis=partial(self._new_axis, cuts),
        )

    def _pieces(self, spans: Sequence[Span], lows: Array, old_rows: Array) -> Array:
        is_covered = np.zeros(len(old_rows), bool)
        for span in spans:
            is_covered[slice(*np.searchsorted(lows, span)) if span else -1] = True
        shares_a_band = old_rows[:-1] == old_rows[-1]
        if not self._feature.has_gaps and shares_a_band.any():
            # No table shows this cell, since a gap is filled in before it is looked up.
            is_covered[-1] = is_covered[shares_a_band.argmax()]
        return np.flatnonzero(is_covered)

    def _new_axis(self, cuts: Array, rows: Array) -> Axis:
        if self._axis.cuts is None:
            return Axis(index=self._axis.index, cuts=None, groups=rows)
        is_edge = np.diff(rows[:-1]) != 0
        groups = rows[np.concatenate([[True], is_edge, [True]])]
        return Axis(index=self._axis.index, cuts=cuts[is_edge], groups=groups)

    def _with_open_ends(self, spans: list[list[Span]]) -> list[list[Span]]:
        """A value beyond the bands takes the nearest, so "under 25" may be retyped "18 to 24"."""
        ends = [end for of_row in spans for span in of_row if span for end in span]
        edges = self._cuts[np.diff(self._axis.groups[:-1]) != 0]
        if not (ends and len(edges)):
            return spans
        opened = {}
        if min(ends) < edges[0]:
            opened[min(ends)] = -np.inf
        if max(ends) > edges[-1]:
            opened[max(ends)] = np.inf
        return [
            [span and (opened.get(span[0], span[0]), opened.get(span[1], span[1])) for span in row]
            for row in spans
        ]

    def _spans(self, side: Side, faults: Faults) -> list[Span]:
        row = side.row
        if side.ends is None or row[side.heading] is not None:
            with faults.at(row, side.heading):
                return self._labelled(row[side.heading])
            return []
        ends = []
        for heading, open_end in zip(side.ends, (-np.inf, np.inf), strict=True):
            with faults.at(row, heading):
                cell = row[heading]
                ends.append(open_end if cell is None else self._cut(self._value(cell)))
        if len(ends) == 2:
            with faults.at(row, side.ends[1]):
                return [_span(*ends)]
        return []

    def _labelled(self, cell: Any) -> list[Span]:
        if cell is None:
            raise CellError("is empty. Name the band, as in '18 to 24', or delete the row.")
        if isinstance(cell, datetime.date) and not self._feature.is_date:
            raise CellError("was turned into a date by the spreadsheet. Write it as in '1 to 2'.")
        label = as_text(cell).strip()
        if label in self._by_label:
            conditions = self._by_label[label]
        else:
            conditions = [self._condition(each) for each in re.split(r", |; ?", fold(label))]
        return [
            None if each.level else _span(self._cut(each.low), self._cut(each.high))
            for each in conditions
        ]

    def _condition(self, label: str) -> Condition:
        if label == EMPTY:
            return Condition(level=EMPTY)
        found = next(filter(None, (pattern.fullmatch(label) for pattern in _LABELS)), None)
        ends = found.groupdict() if found else {"low": label, "last": label}
        try:
            values = {name: self._value(text) for name, text in ends.items()}
        except CellError:
            raise CellError(
                f"holds {label!r}, which is no band of {self._feature.own_name!r}. Write one as in "
                f"{listing(self._by_label, most=3)}."
            ) from None
        for closed, end in (("last", "high"), ("above", "low")):
            if closed in values:
                is_whole = self._feature.is_whole and values[closed] % 1 == 0
                values[end] = values[closed] + is_whole
        return Condition(low=values.get("low", -np.inf), high=values.get("high", np.inf))

    def _read_value(self, cell: Any) -> float:
        """An end in the user's units."""
        if self._feature.is_date:
            return self._day(cell)
        if isinstance(cell, datetime.time | datetime.timedelta):
            return days_of_time(cell)
        if self._feature.is_time and ":" in str(cell):
            days = parse_times(pd.Series([str(cell)], dtype="str"))[0]
            if np.isfinite(days):
                return float(days)
        return read_number(cell, self._own_cuts)

    def _day(self, cell: Any) -> float:
        texts = pd.Series([as_text(cell)], dtype="str")
        readings = np.unique([parse_dates(texts, order)[0] for order in ("dmy", "mdy")])
        readings = readings[np.isfinite(readings)]
        if not len(readings):
            # A cut within a day is filed as days since 1970, and a spreadsheet counts from 1900.
            number = np.array([read_number(cell, self._own_cuts)])
            readings = np.where(np.isin(number, self._own_cuts), number, days_of_serials(number))
        if np.isin(readings, self._own_cuts).any():
            readings = readings[np.isin(readings, self._own_cuts)]
        if len(readings) > 1 or np.isnan(readings[0]):
            raise CellError(f"holds {as_text(cell)!r}. Write a date as in 2024-03-31.")
        return float(readings[0])

    def _find_cut(self, value: float) -> float:
        """An end in the feature's units. One that is written like an old cut is that cut."""
        if not np.isfinite(value):
            return value
        if len(self._cuts):
            nearest = np.abs(self._own_cuts - value).argmin()
            old = self._own_cuts[nearest]
            if self._spell(old) == self._spell(value) or abs(old - value) <= 1e-9 * abs(old):
                return float(self._cuts[nearest])
        if self._axis.cuts is None:
            raise CellError(
                f"cuts at {self._spell(value)}, but {option('bands')} let the model see "
                f"{self._feature.own_name!r} only in bands that end at "
                f"{', '.join(map(self._spell, self._cuts))}. Merge those, or fit again."
            )
        with np.errstate(all="ignore"):
            cut = float(self._feature.from_own_units(np.array(value)))
        # Nothing that has a logarithm lies below such an end.
        return -np.inf if np.isnan(cut) else cut


def _span(low: float, high: float) -> Span:
    if not low < high:
        raise CellError("ends its band at or before the start. Put the lower end first.")
    return low, high

"""The levels that an edited table lists, whatever a spreadsheet has made of their spelling."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from rowkin.data.cells import fold, looks_like_number
from rowkin.data.kinds.texts import MISSING_MARKERS
from rowkin.errors import suggestion
from rowkin.handover.conditions import conditions_by_row, labels_of
from rowkin.predictors.tables import Axis
from rowkin.prepare.features import EMPTY, OTHER, Feature
from rowkin.records import Array
from rowkin.revising.division import Division, Side
from rowkin.revising.sheets import CellError, Faults, Row

_SEPARATOR = re.compile(r"([,;])")
# pandas saves a level of such a name as an empty cell.
_READ_AS_EMPTY = (*MISSING_MARKERS, "none")
_TRUTH_VALUES = "true|false|vrai|faux|wahr|falsch|verdadero|verdadeiro|vero|falso|waar|onwaar"
# What a spreadsheet takes for a date, a time, a number, a formula or a truth value.
_FRAGILE = re.compile(rf"(?i).*\d.*|[-+=@].*|{_TRUTH_VALUES}")
# And what it then writes: 02-Jan, Jan-20, 01/02/2025, 1.23E+11, #NAME? or VRAI.
_MANGLED = re.compile(
    rf"(?i)\d+[-/. ]+[^\W\d]{{3,5}}\.?(?:[-/. ]+\d+)?|[^\W\d]{{3,5}}\.?[-/ ]\d+"
    rf"|\d+(?:[-/.:]\d+){{2}}(?: .*)?|[\d.,]+E\+\d+|#.*[?!]|{_TRUTH_VALUES}"
)


def loose_key(text: str) -> str:
    """What is left of a name after a spreadsheet has opened and saved it.

    >>> loose_key("01") == loose_key("1,0"), loose_key("CafÃ©"), loose_key("'=A")
    (True, 'café', '=a')
    """
    # UTF-8 that was opened as Windows' own encoding.
    with suppress(UnicodeError):
        text = text.encode("cp1252").decode()
    text = fold(text).removeprefix("'")
    return repr(float(text.replace(",", "."))) if looks_like_number(text) else text


class LevelReader:
    """Reads the rows of one axis of levels.

    Its pieces are the axis' bins. Where its rows go by the `zones`' names, each name is one further
    piece, which stands for the levels that only a parent or coordinates place.
    """

    def __init__(self, axis: Axis, feature: Feature, zones: Sequence[str] = ()) -> None:
        self._axis = axis
        self._feature = feature
        last = EMPTY if feature.is_ranked and feature.has_gaps else OTHER
        self._n_bins = len(axis.groups)
        self._names = [*(feature.levels or ())[: self._n_bins - 1], last, *zones]
        self._old_rows = np.append(axis.groups, np.arange(len(zones)))
        self._home_rows = self._old_rows.copy()
        self._by_name = {name: piece for piece, name in enumerate(self._names)}
        self._by_key = defaultdict(list)
        for piece, name in enumerate(self._names):
            self._by_key[loose_key(name)].append(piece)
        self._most_separators = max(len(_SEPARATOR.findall(name)) for name in self._names)
        labels = labels_of(conditions_by_row(axis, feature), feature)
        self._row_of_label = {label: row for row, label in enumerate(labels)}

    def move_members(self, rows: Sequence[Row], faults: Faults) -> None:
        """Put each level in the zone that its row of the file of members names."""
        listed = {row.text("level") for row in rows}
        placed: dict[int, tuple[int, Row]] = {}
        for row in rows:
            zone = self._zone(row, faults)
            if zone is None:
                continue
            with faults.at(row, "level"):
                for piece in self._matches(row.text("level"), zone, listed):
                    other_zone, other = placed.setdefault(piece, (zone, row))
                    if other_zone != zone:
                        raise CellError(f"repeats the level in {other.place('level')}. Keep one.")
                    self._home_rows[piece] = zone

    def _zone(self, row: Row, faults: Faults) -> int | None:
        name = row.text("group")
        pieces = self._by_key.get(loose_key(name)) or self._by_key.get(f"({loose_key(name)})")
        if pieces and pieces[-1] >= self._n_bins:
            return int(self._old_rows[pieces[-1]])
        hint = suggestion(name, self._names[self._n_bins :])
        faults.add(row.place("group"), f"names {name!r}, which the table does not have. {hint}")
        return None

    def divide(self, sides: Sequence[Side], faults: Faults, *, is_pair: bool) -> Division:
        names = [self._names_in(side) for side in sides]
        listed = {name for of_row in names for name in of_row}
        covered = []
        for side, of_row in zip(sides, names, strict=True):
            pieces: list[int] = []
            with faults.at(side.row, side.heading):
                if not of_row:
                    raise CellError("is empty. Name a level, or delete the row.")
                for name in of_row:
                    pieces += self._matches(name, side.old_row, listed)
            covered.append(np.unique(pieces).astype(np.intp))
        if len(self._names) > self._n_bins:
            covered = self._with_members(covered, is_pair=is_pair)
        return Division(
            covered=covered,
            old_rows=self._old_rows,
            home_rows=self._home_rows,
            labels=self._names,
            n_bands=0,
            axis=partial(_new_axis, self._axis),
        )

    def _with_members(self, covered: list[Array], *, is_pair: bool) -> list[Array]:
        """A zone's name stands for its levels, but for those that have a row of their own."""
        is_member = np.ones(len(self._names), bool)
        is_member[self._n_bins - 1] = False
        if not is_pair:
            for pieces in covered:
                is_member[pieces] = False
        expanded = []
        for pieces in covered:
            zones = self._old_rows[pieces[pieces >= self._n_bins]]
            if self._n_bins - 1 in pieces and self._holds_only_others:
                # Such a row goes by no zone's name.
                zones = np.append(zones, self._old_rows[self._n_bins - 1])
            members = np.flatnonzero(is_member & np.isin(self._home_rows, zones))
            expanded.append(np.union1d(pieces, members))
        return expanded

    @property
    def _holds_only_others(self) -> bool:
        return bool(np.count_nonzero(self._axis.groups == self._axis.groups[-1]) == 1)

    def _names_in(self, side: Side) -> list[str]:
        """A label lists its levels between commas, which a level may hold too."""
        label = side.row.text(side.heading)
        if not label:
            in_row = np.flatnonzero(self._old_rows == side.old_row)
            of_row = (self._names[piece] for piece in in_row)
            return [name for name in of_row if fold(name) in _READ_AS_EMPTY]
        if side.ends or label in self._by_name:
            return [label]
        if label in self._row_of_label:
            in_row = np.flatnonzero(self._axis.groups == self._row_of_label[label])
            return [self._names[piece] for piece in in_row]
        tokens = _SEPARATOR.split(label)
        names = []
        while tokens:
            for length in range(min(2 * self._most_separators + 1, len(tokens)), 0, -2):
                name = "".join(tokens[:length]).strip()
                if loose_key(name) in self._by_key:
                    break
            names.append(name)
            del tokens[: length + 1]
        return list(filter(None, names))

    def _matches(self, name: str, old_row: int | None, listed: set[str]) -> list[int]:
        """The level of that name, or those that the file lacks and that may have become it."""
        exact = [self._by_name[name]] if name in self._by_name else []
        alike = self._by_key.get(loose_key(name), [])
        candidates = exact + [each for each in alike if self._names[each] not in listed]
        if not (alike or exact) and old_row is not None and _MANGLED.fullmatch(name):
            candidates = self._lost_levels(name, old_row, listed)
        at_home = [each for each in candidates if self._old_rows[each] == old_row]
        found = at_home or exact or candidates or alike
        if not found:
            hint = suggestion(name, self._names)
            raise CellError(
                f"names {name!r}, which is no level of {self._feature.own_name!r}. {hint}"
            )
        if len(found) > 1 and not at_home:
            first, second = (self._names[each] for each in found[:2])
            raise CellError(f"holds {name!r}, which may be {first!r} or {second!r}. Spell it out.")
        return found

    def _lost_levels(self, name: str, old_row: int, listed: set[str]) -> list[int]:
        """The fragile levels of a row that the file lacks: those most like `name` in numbers."""
        keys = set(map(loose_key, listed))
        lost = [
            int(piece)
            for piece in np.flatnonzero(self._axis.groups == old_row)
            if _FRAGILE.fullmatch(self._names[piece]) and loose_key(self._names[piece]) not in keys
        ]
        numbers = _numbers_in(name)
        likeness = [len(numbers & _numbers_in(self._names[piece])) for piece in lost]
        return [piece for piece, each in zip(lost, likeness, strict=True) if each == max(likeness)]


def _numbers_in(name: str) -> set[int]:
    """With the number of any month that it names in English.

    >>> sorted(_numbers_in("02-Jan"))
    [1, 2]
    """
    months = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
    named = {number for number, month in enumerate(months, 1) if month in name.lower()}
    return named | set(map(int, re.findall(r"\d{1,18}", name)))


def _new_axis(old: Axis, rows: Array) -> Axis:
    return Axis(index=old.index, cuts=old.cuts, groups=rows[: len(old.groups)])

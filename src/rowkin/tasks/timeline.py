"""The columns that say how and when follow-up ended, and what each status means."""

import re
from typing import Any

import numpy as np
import pandas as pd

from rowkin.data.cells import NO, YES, looks_like_number
from rowkin.data.files import Table
from rowkin.data.schema import Column, Schema
from rowkin.errors import DataError, OptionError, listing, require, suggestion
from rowkin.families.incidence import EventTimes
from rowkin.findings import counted
from rowkin.options.task import TaskSpec
from rowkin.records import Array, Record
from rowkin.spelling import option
from rowkin.tasks.class_labels import class_indices, count_levels, read_classes
from rowkin.tasks.event_labels import named_event, polarity

# Each cause gets a model of its own.
_MOST_CAUSES = 8
_UNIT = re.compile(r"(hour|day|week|month|year)s?(?![a-z])")
# Such a name does not say what the event is.
_BARE_NAME = re.compile(r"status|^event$|outcome|cens|^delta$|^[a-z]$", re.IGNORECASE)
_NO_EVENT = "0"
# Under these names a 1 or a yes means that nothing happened. CNSR is the CDISC standard's flag.
_REVERSED_NAME = re.compile(r"censored|cnsr|alive|survived|living|active|retained|free\b")
# These are used both ways round, as is any name that mentions both sides.
_UNCLEAR_NAME = re.compile(r"cens(?!us)")
_EVENT_NAME = re.compile(r"dead|death|died|event|status|\b(not?|un|in)(?=[ _]?(cens|active))")


class Timeline(Record, frozen=True, kw_only=True):
    """How a table records its times to an event. The first of the `causes` is that of interest.

    Where `follow_up` and `entry` hold dates, the time is the days between them.
    """

    status: Column
    censored: tuple[str, ...]
    causes: tuple[str, ...]
    follow_up: Column
    entry: Column | None = None

    @property
    def _is_dated(self) -> bool:
        return self.follow_up.kind == "date"

    @property
    def time_name(self) -> str:
        return "days" if self.follow_up.kind in ("date", "time") else self.follow_up.name

    def moment(self, time: str) -> str:
        """A time with its unit, if the column's name gives one, and else with that name."""
        unit = _UNIT.search(self.time_name.lower())
        if not unit:
            return f"{self.time_name} {time}"
        return f"{time} {unit[1]}" if time == "1" else f"{time} {unit[1]}s"

    @property
    def event_name(self) -> str:
        """The cause of interest, in as few words as say what it is."""
        cause = self.causes[0]
        if len(self.causes) == 1 and cause.lower() in ("0", "1", "2", *YES, *NO):
            says_what = cause.lower() in ("1", *YES) and not _BARE_NAME.search(self.status.name)
            return self.status.name if says_what else "the event"
        return self.cause_name(cause)

    def cause_name(self, cause: str) -> str:
        """A bare number says nothing without its column."""
        return f"{self.status.name} = {cause}" if looks_like_number(cause) else cause

    def read(self, table: Table) -> EventTimes:
        """A later table may lack the entry, if all its rows are followed from the start."""
        index = read_classes(table, self.status, (*self.censored, *self.causes))
        time = _times(table, self.follow_up)
        entry = np.zeros(len(table))
        if self.entry and (self._is_dated or table.find(self.entry.name)):
            entry = _times(table, self.entry)
        if self._is_dated:
            time, entry = time - entry, np.zeros(len(table))
        return EventTimes.of(np.maximum(index - len(self.censored) + 1, 0), time=time, entry=entry)

    def read_values(self, y: Any) -> EventTimes:
        outcome = given_event_times(y)
        require(
            outcome.y.max() <= len(self.causes),
            f"{option('y')} holds cause {outcome.y.max():g}, which the model does not know.",
        )
        return outcome

    def account(self, outcome: EventTimes) -> str:
        """How the statuses were read, with the rows of each."""
        statuses = outcome.y.astype(np.intp)
        n_censored, *counts = np.bincount(statuses, minlength=len(self.causes) + 1).tolist()
        first, *others = (
            f"{cause!r} ({counted(count, 'row')})"
            for cause, count in zip(self.causes, counts, strict=True)
        )
        sentence = (
            f"In {self.status.name!r}, {listing(self.censored)} means censored "
            f"({counted(n_censored, 'row')}), and {first} is the event."
        )
        if not others:
            return f"{sentence} {option('censored')} can say otherwise."
        return (
            f"{sentence} It competes with {', '.join(others)}; {option('positive')} names another "
            f"as the event, and {option('censored')} counts one as censored."
        )


def given_event_times(y: Any) -> EventTimes:
    """From scikit-survival's records of an event and a time, or from two such columns.

    The event may also be a whole number: 0 for censored, and otherwise the cause.
    """
    if isinstance(y, pd.DataFrame):
        y = y.to_records(index=False)
    y = np.asarray(y)
    columns = [y[name] for name in y.dtype.names] if y.dtype.names else np.atleast_2d(y.T)
    form = (
        "y must hold an event and then a time for each row, as scikit-survival's Surv.from_arrays "
        "makes it. An event is true or false, or 0 for censored and 1, 2... for the causes."
    )
    try:
        event, time = np.array(columns, float)
    except TypeError, ValueError:
        raise DataError(form) from None
    if not np.isin(event, range(_MOST_CAUSES + 1)).all():
        raise DataError(form)
    return EventTimes.of(event, time=time, entry=np.zeros(len(time)))


def _times(table: Table, column: Column) -> Array:
    return Schema((column,)).apply(table)[column.name].to_numpy(float)


def _time_column(table: Table, name: str) -> Column:
    """A time is never a code for a missing value, and a negative one must be seen to be refused."""
    kind = Schema.kind_of(table, name)
    return Schema.read_as(table, Column(name, kind if kind in ("date", "time") else "number"))[0]


def find_timeline(table: Table, spec: TaskSpec, status: Column) -> Timeline:
    assert spec.follow_up is not None
    follow_up = _time_column(table, spec.follow_up)
    entry = _time_column(table, spec.entry) if spec.entry else None
    require(
        (follow_up.kind == "date") == (entry is not None and entry.kind == "date"),
        f"{option('follow_up')} and {option('entry')} must both hold dates, to count the days "
        f"between them, or else {follow_up.name!r} must hold the time since the start as a number.",
    )
    column, counts = count_levels(table, status)
    censored, causes = _censored_and_causes(column, counts, spec, is_coded=status.is_numeric)
    return Timeline(
        status=column, censored=censored, causes=causes, follow_up=follow_up, entry=entry
    )


def _censored_and_causes(
    column: Column, counts: pd.Series, spec: TaskSpec, *, is_coded: bool
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Causes that are coded as numbers keep their order, and others go from the commonest down."""
    levels = tuple(counts.index)
    if len(levels) > _MOST_CAUSES + max(len(spec.censored), 1):
        raise DataError(
            f"{column.name!r} has {len(levels):,} different values, too many for a status. The "
            f"target says how follow-up ended, and {option('follow_up')} says when. If these are "
            f"causes, merge them into {_MOST_CAUSES} or fewer."
        )
    if spec.censored:
        censored = tuple(_level(column, levels, each, "censored") for each in spec.censored)
    else:
        censored = _evident_censoring(column, counts)
    if not is_coded:
        counts = counts.sort_values(ascending=False, kind="stable")
    causes = [level for level in counts.index if level not in censored]
    if not causes:
        raise DataError(
            f"{column.name!r} records no event: it holds only {listing(levels)}, which means "
            f"censored. Add rows with an event, or name another value with {option('censored')}."
        )
    if spec.positive is not None:
        first = _level(column, tuple(causes), spec.positive, "positive")
        require(first in causes, f"{option('positive')} must be among {listing(causes)}.")
        causes.sort(key=lambda cause: cause != first)
    return censored, tuple(causes)


def _level(column: Column, levels: tuple[str, ...], given: str, name: str) -> str:
    """The value that the user names. A 0 may be absent, to say that nobody was censored."""
    spelling = str(given).strip()
    (index,) = class_indices(column, levels, [spelling])
    require(
        index >= 0 or spelling == _NO_EVENT,
        f"{column.name!r} has no value {spelling!r} for {option(name)}. "
        f"{suggestion(spelling, levels)}",
    )
    return levels[index] if index >= 0 else spelling


def _evident_censoring(column: Column, counts: pd.Series) -> tuple[str, ...]:
    """The values that mean censored, if the labels and the column's name leave no doubt."""
    levels = tuple(counts.index)
    name = column.name.lower()
    zeros = [level for level in levels if class_indices(column, (level,), [_NO_EVENT])[0] == 0]
    if zeros:
        others = [level for level in levels if level not in zeros]
        is_reversed = _REVERSED_NAME.search(name)
        if not (is_reversed or _UNCLEAR_NAME.search(name)):
            return tuple(zeros)
        if is_reversed and len(others) == 1 and not _EVENT_NAME.search(name):
            return tuple(others)
    elif censored := tuple(level for level in levels if polarity(level) < 0):
        return censored
    elif len(levels) == 2 and (event := named_event(*levels)):
        return tuple(level for level in levels if level != event)
    elif len(levels) == 1 and not (_REVERSED_NAME.search(name) or _UNCLEAR_NAME.search(name)):
        return (_NO_EVENT,)
    raise _unclear(column, counts)


def _unclear(column: Column, counts: pd.Series) -> OptionError:
    held = ", ".join(f"{level!r} in {count:,} rows" for level, count in counts.items())
    choices = " or ".join(option("censored", level) for level in counts.index)
    is_coded_as_in_r = list(counts.index) == ["1", "2"]
    hint = " R's coding has 1 for censored and 2 for an event." if is_coded_as_in_r else ""
    return OptionError(
        f"{column.name!r} holds {held}, and nothing settles which means that follow-up ended "
        f"without an event. Say {choices}.{hint}"
    )

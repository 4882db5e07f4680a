"""Find the row of the policies that each claim belongs to, however the policies are held."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from rowkin.data.claims.layout import ClaimLayout
from rowkin.data.files import Table
from rowkin.data.ids import NO_ID, id_numbers
from rowkin.data.schema import Schema
from rowkin.errors import DataError, listing, suggestion
from rowkin.findings import Finding, counted
from rowkin.records import Array
from rowkin.spelling import option

# In place of a row's number, these say why a claim has none.
UNKNOWN_POLICY = -1
NO_ROW_THEN = -2
OTHER_PERIOD = -3
REPEATED_KEYS = "repeated_keys"

# A few repeated keys are slips. More mean that a part of the key is missing.
_MOST_SHARE_REPEATED = 0.01
# A key that lacks its period repeats in most rows of a large table, too many to hold.
_MOST_REPEATS_LISTED = 10_000
# A row that starts on a date covers its policy until the next row, but for a year at most.
_LONGEST_TERM_DAYS = 366
# A column of both files is taken for one thing if it agrees in at least this share of the claims.
_LEAST_SHARE_AGREEING = 0.1
_KINDS_OF_TIME = ("number", "date")

# Of some policies: the "key", the "time" and the "row" number, and by its index each column that
# may be a period that the user did not name.
type Keyed = Mapping[int | str, Array]


class _Clock(NamedTuple):
    """It reads the time of any rows of one table. A date is its year if it `counts_years`."""

    schema: Schema
    counts_years: bool = False

    @property
    def has_dates(self) -> bool:
        return self.schema.columns[0].kind == "date" and not self.counts_years

    def __call__(self, table: Table) -> Array:
        times = self.schema.apply(table).iloc[:, 0].to_numpy(float)
        return pd.to_datetime(times, unit="D").year.to_numpy(float) if self.counts_years else times


def claim_column(claims: Table, name: str, role: str) -> str:
    """Like `Table.column`, with a message that says which of the two tables lacks it."""
    if (found := claims.find(name)) is None:
        hint = suggestion(name, claims.cells.columns)
        raise DataError(f"The claims have no column {name!r} ({option(role)}). {hint}")
    return found


class Join:
    """Every row of the policies goes through `keyed`, in any parts, and then through `match`.

    `policies` need be only a sample of them, which shows how their columns are read.
    """

    def __init__(self, policies: Table, claims: Table, layout: ClaimLayout) -> None:
        self._layout = layout
        self._columns = [policies.column(key, option("id")) for key in layout.keys]
        keys = _keys(claims, [claim_column(claims, key, "id") for key in layout.keys])
        self._clock, of_claims = _clocks(policies, claims, layout)
        times = of_claims(claims) if of_claims else np.zeros(len(claims))
        self._claims = pd.DataFrame({"key": keys, "time": times})
        # How long after a row's own time a claim may still be of that row.
        self._reach = float(_LONGEST_TERM_DAYS if of_claims and of_claims.has_dates else 0)
        self._shared = [] if self._clock else _shared_times(policies, claims, layout)
        self._stated = [id_numbers(claims.cells[claims.find(name)]) for name in self._shared]

        self._row = np.full(len(claims), UNKNOWN_POLICY)
        self._n_differing = np.zeros(len(self._shared), int)
        self._earliest = self._latest = np.nan
        self._repeats = np.zeros(0, int)
        self._n_repeats = self._n_rows = 0

    def keyed(self, policies: Table) -> Keyed:
        keys = _keys(policies, self._columns)
        rows = policies.cells.index.to_numpy()
        if (keys == NO_ID).any():
            raise DataError(
                f"Row {rows[keys == NO_ID][0]} of the policies has an empty "
                f"{listing(self._layout.keys)}, so claims cannot be matched. Fill it, or delete "
                "the row."
            )
        times = self._clock(policies) if self._clock else np.zeros(len(policies))
        keyed: dict[int | str, Array] = {"key": keys, "time": times, "row": rows}
        keyed.update(enumerate(id_numbers(policies.cells[name]) for name in self._shared))
        return keyed

    def match(self, keyed: Keyed) -> None:
        """Take some policies in their order, among which are all the rows of their keys."""
        rows = pd.DataFrame({"key": keyed["key"], "time": keyed["time"]})
        own = self._claims[self._claims["key"].isin(rows["key"])]
        self._row[own.index] = NO_ROW_THEN
        self._n_rows += len(rows)
        self._earliest = np.fmin(self._earliest, rows["time"].min())
        self._latest = np.fmax(self._latest, rows["time"].max())

        rows = rows.dropna()
        is_repeat = rows.duplicated()
        self._n_repeats += int(is_repeat.sum())
        repeats = np.append(self._repeats, keyed["row"][rows.index[is_repeat]])
        self._repeats = np.sort(repeats)[:_MOST_REPEATS_LISTED]

        claim, place = _latest_rows(rows[~is_repeat], own.dropna(), self._reach)
        self._row[claim] = keyed["row"][place]
        for index, stated in enumerate(self._stated):
            self._n_differing[index] += np.count_nonzero(stated[claim] != keyed[index][place])

    def result(self) -> tuple[Array, list[Finding]]:
        """For each claim, the number of its policy's row, or the reason that it has none."""
        findings = [*self._on_repeats(), *self._on_unused_times()]
        time = self._claims["time"]
        is_outside = (time < self._earliest) | (time > self._latest + self._reach)
        return np.where(is_outside, OTHER_PERIOD, self._row), findings

    def _on_repeats(self) -> Iterator[Finding]:
        """Refuse a key that does not tell the rows apart, but let a few slips pass."""
        if not self._n_repeats:
            return
        layout = self._layout
        rows = tuple(self._repeats.tolist())
        how_many = counted(self._n_repeats, "row")
        key = (*layout.keys, str(layout.time)) if self._clock else layout.keys
        if self._n_repeats <= _MOST_SHARE_REPEATED * self._n_rows:
            message = (
                f"{how_many} of the policies, from row {rows[0]:,}, repeat an earlier row's "
                f"{listing(key)}. All keep their exposure, and the first takes the claims."
            )
            unlisted = self._n_repeats - len(rows)
            yield Finding(REPEATED_KEYS, message, "medium", key, rows, unlisted=unlisted)
            return
        remedy = f"Name any period with {option('time')}, and further keys with {option('id')}."
        if layout.time and not self._clock:
            remedy = (
                f"The claims lack {layout.time!r}: name their time with {option('claim_time')}."
            )
        elif self._shared:
            remedy = f"If each row is a period, say {option('time', self._shared[0])}."
        raise DataError(
            f"Row {rows[0]} of the policies repeats an earlier row's {listing(key)} "
            f"({how_many} in all), so claims cannot be matched. {remedy}"
        )

    def _on_unused_times(self) -> Iterator[Finding]:
        """Claims of several years, joined to one year's policies, would pass for that year's."""
        n_matched = np.count_nonzero(self._row >= 0)
        for name, n_differing in zip(self._shared, self._n_differing, strict=True):
            if _LEAST_SHARE_AGREEING * n_matched <= n_matched - n_differing < n_matched:
                message = (
                    f"Both tables have {name!r}, and {counted(n_differing, 'claim')} differ in it "
                    f"from their policy. If it is the period, say {option('time', name)}, or those "
                    "claims are priced in the wrong one."
                )
                yield Finding("claims_of_other_periods", message, "high", columns=(name,))


def _keys(table: Table, columns: Sequence[str]) -> Array:
    """One number for each row, from some columns together. A gap in any gives `NO_ID`."""
    numbers = [id_numbers(table.cells[name]) for name in columns]
    if len(numbers) == 1:
        return numbers[0]
    hashes = np.zeros(len(table), np.uint64)
    for each in numbers:
        hashes = pd.util.hash_array(hashes ^ each.view(np.uint64))
    return np.where(np.equal(numbers, NO_ID).any(axis=0), NO_ID, hashes.view(np.int64))


def _clocks(policies: Table, claims: Table, layout: ClaimLayout) -> tuple[_Clock | None, ...]:
    """None unless both tables have the time. A date beside a plain number counts as its year."""
    if layout.time is None or not (layout.claim_time or claims.find(layout.time)):
        return None, None
    ours = _clock(policies, policies.column(layout.time, option("time")))
    theirs = _clock(claims, claim_column(claims, layout.claim_time or layout.time, "claim_time"))
    if ours.has_dates == theirs.has_dates:
        return ours, theirs
    return _Clock(ours.schema, ours.has_dates), _Clock(theirs.schema, theirs.has_dates)


def _clock(table: Table, name: str) -> _Clock:
    schema, typed = Schema.learn(table, [name])
    if schema[name].kind not in _KINDS_OF_TIME:
        example = listing(typed[name].dropna().head(1))
        raise DataError(
            f"Claims are joined on a time of dates or numbers, but {name!r} holds {example}. To "
            f"join on it as it is, give it as a further {option('id')}."
        )
    return _Clock(schema)


def _latest_rows(rows: pd.DataFrame, claims: pd.DataFrame, reach: float) -> tuple[Array, Array]:
    """The claims with a row of their key that is not after them, and within reach; and the latest.

    Both are given by their frames' indices.
    """
    offered = rows[rows["key"].isin(claims["key"])].reset_index(names="place")
    found = pd.merge_asof(
        claims.reset_index(names="claim").sort_values("time"),
        offered.sort_values("time"),
        on="time",
        by="key",
        tolerance=reach,
    ).dropna()
    return found["claim"].to_numpy(), found["place"].to_numpy(int)


def _shared_times(policies: Table, claims: Table, layout: ClaimLayout) -> list[str]:
    """The policies' columns of numbers or dates that the claims have too, in no role."""
    taken = {claims.find(name) for name in (*layout.keys, layout.amount, layout.peril)}
    return [
        name
        for name in policies.cells
        if claims.find(name) not in {None, *taken}
        and Schema.kind_of(policies, name) in _KINDS_OF_TIME
    ]

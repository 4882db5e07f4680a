"""Find the row of the policies that each claim belongs to."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from rowkin.data.claims.layout import ClaimLayout
from rowkin.data.files import Table
from rowkin.data.ids import entity_keys
from rowkin.data.schema import Schema
from rowkin.errors import DataError, listing, suggestion
from rowkin.findings import Finding, counted
from rowkin.records import Array
from rowkin.spelling import option

# In place of a position, these say why a claim has none.
UNKNOWN_POLICY = -1
NO_ROW_THEN = -2
OTHER_PERIOD = -3

# A few repeated keys are slips. More mean that a part of the key is missing.
_MOST_SHARE_REPEATED = 0.01
# A row that starts on a date covers its policy until the next row, but for a year at most.
_LONGEST_TERM_DAYS = 366
# A column of both files is taken for one thing if it agrees in at least this share of the claims.
_LEAST_SHARE_AGREEING = 0.1
_KINDS_OF_TIME = ("number", "date")


class _Times(NamedTuple):
    """Those of the policies and of the claims, in one unit. They are days if they `are_dates`."""

    of_policies: Array
    of_claims: Array
    are_dates: bool


def claim_column(claims: Table, name: str, role: str) -> str:
    """Like `Table.column`, with a message that says which of the two tables lacks it."""
    if (found := claims.find(name)) is None:
        hint = suggestion(name, claims.cells.columns)
        raise DataError(f"The claims have no column {name!r} ({option(role)}). {hint}")
    return found


def policy_rows(policies: Table, claims: Table, layout: ClaimLayout) -> tuple[Array, list[Finding]]:
    """For each claim, the position of its policy's row, or the reason that it has none."""
    policy_key, claim_key = shared_codes(policies, claims, layout.keys)
    if (policy_key < 0).any():
        raise DataError(
            f"Row {policies.cells.index[policy_key < 0][0]} of the policies has an empty "
            f"{listing(layout.keys)}, so claims cannot be matched. Fill it, or delete the row."
        )
    times = _times(policies, claims, layout)
    on_time = times or _Times(np.zeros(len(policies)), np.zeros(len(claims)), are_dates=False)
    rows = pd.DataFrame({"key": policy_key, "time": on_time.of_policies}).dropna()
    is_repeat = rows.duplicated().reindex(range(len(policies)), fill_value=False).to_numpy()
    findings = list(_repeats(policies, claims, layout, is_repeat, is_timed=times is not None))

    position = _latest_row(rows.drop_duplicates(), claim_key, on_time)
    is_known = np.isin(claim_key, policy_key)
    reason = np.where(is_known, NO_ROW_THEN, UNKNOWN_POLICY)
    reason[_is_of_other_period(on_time)] = OTHER_PERIOD
    position = np.where(position >= 0, position, reason)
    if times is None:
        findings += _unused_times(policies, claims, layout, position)
    return position, findings


def shared_codes(policies: Table, claims: Table, keys: Sequence[str]) -> tuple[Array, Array]:
    """Number the rows of both tables alike, by some columns together. A gap in any gives -1."""
    combined = np.zeros(len(policies) + len(claims), np.int64)
    has_gap = np.zeros(len(combined), bool)
    for key in keys:
        ours = entity_keys(policies.cells[policies.column(key, option("id"))])
        theirs = entity_keys(claims.cells[claim_column(claims, key, "id")])
        # A key that is unknown, or empty, has the code -1, which picks the appended -1.
        among_ours = np.append(pd.Index(ours.distinct).get_indexer(theirs.distinct), -1)
        codes = np.concatenate([ours.codes, among_ours[theirs.codes]])
        has_gap |= codes < 0
        combined = pd.factorize(combined * (len(ours.distinct) + 1) + codes + 1)[0]
    combined[has_gap] = -1
    return combined[: len(policies)], combined[len(policies) :]


def _times(policies: Table, claims: Table, layout: ClaimLayout) -> _Times | None:
    """None unless both tables have the time. A date beside a plain number counts as its year."""
    if layout.time is None or not (layout.claim_time or claims.find(layout.time)):
        return None
    ours, are_ours_dates = _read_time(policies, policies.column(layout.time, option("time")))
    name = claim_column(claims, layout.claim_time or layout.time, "claim_time")
    theirs, are_theirs_dates = _read_time(claims, name)
    if are_ours_dates == are_theirs_dates:
        return _Times(ours, theirs, are_dates=are_ours_dates)
    if are_ours_dates:
        return _Times(_years(ours), theirs, are_dates=False)
    return _Times(ours, _years(theirs), are_dates=False)


def _read_time(table: Table, name: str) -> tuple[Array, bool]:
    schema, typed = Schema.learn(table, [name])
    if schema[name].kind not in _KINDS_OF_TIME:
        example = listing(typed[name].dropna().head(1))
        raise DataError(
            f"Claims are joined on a time of dates or numbers, but {name!r} holds {example}. To "
            f"join on it as it is, give it as a further {option('id')}."
        )
    return typed[name].to_numpy(float), schema[name].kind == "date"


def _years(days: Array) -> Array:
    return pd.to_datetime(days, unit="D").year.to_numpy(float)


def _reach(times: _Times) -> float:
    """How long after a row's own time a claim may still be of that row."""
    return float(_LONGEST_TERM_DAYS if times.are_dates else 0)


def _latest_row(rows: pd.DataFrame, claim_key: Array, times: _Times) -> Array:
    """Each claim's latest row of its key that is not after it, and within reach. Else -1."""
    wanted = pd.DataFrame({"key": claim_key, "time": times.of_claims}).dropna().sort_values("time")
    offered = rows.reset_index(names="position").sort_values("time")
    found = pd.merge_asof(wanted, offered, on="time", by="key", tolerance=_reach(times))
    position = np.full(len(claim_key), -1)
    position[wanted.index] = found["position"].fillna(-1)
    return position


def _is_of_other_period(times: _Times) -> Array:
    known = pd.Series(times.of_policies)
    return (times.of_claims < known.min()) | (times.of_claims > known.max() + _reach(times))


def _repeats(
    policies: Table, claims: Table, layout: ClaimLayout, is_repeat: Array, *, is_timed: bool
) -> Iterator[Finding]:
    """Refuse a key that does not tell the rows apart, but let a few slips pass."""
    if not is_repeat.any():
        return
    rows = tuple(policies.cells.index[is_repeat].tolist())
    key = (*layout.keys, str(layout.time)) if is_timed else layout.keys
    if is_repeat.mean() <= _MOST_SHARE_REPEATED:
        message = (
            f"{counted(len(rows), 'row')} of the policies, from row {rows[0]:,}, repeat an earlier "
            f"row's {listing(key)}. All keep their exposure, and the first takes the claims."
        )
        yield Finding("repeated_keys", message, "medium", columns=key, rows=rows)
        return
    remedy = f"Name any period with {option('time')}, and further keys with {option('id')}."
    if layout.time and not is_timed:
        remedy = f"The claims lack {layout.time!r}: name their time with {option('claim_time')}."
    elif not is_timed and (shared := _shared_times(policies, claims, layout)):
        remedy = f"If each row is a period, say {option('time', shared[0])}."
    raise DataError(
        f"Row {rows[0]} of the policies repeats an earlier row's {listing(key)} "
        f"({counted(len(rows), 'row')} in all), so claims cannot be matched. {remedy}"
    )


def _shared_times(policies: Table, claims: Table, layout: ClaimLayout) -> list[str]:
    """The policies' columns of numbers or dates that the claims have too, in no role."""
    taken = {claims.find(name) for name in (*layout.keys, layout.amount, layout.peril)}
    return [
        name
        for name in policies.cells
        if claims.find(name) not in {None, *taken}
        and Schema.kind_of(policies, name) in _KINDS_OF_TIME
    ]


def _unused_times(
    policies: Table, claims: Table, layout: ClaimLayout, position: Array
) -> Iterator[Finding]:
    """Claims of several years, joined to one year's policies, would pass for that year's."""
    is_matched = position >= 0
    for name in _shared_times(policies, claims, layout) if is_matched.any() else ():
        ours, theirs = shared_codes(policies, claims, [name])
        agrees = ours[position[is_matched]] == theirs[is_matched]
        if _LEAST_SHARE_AGREEING <= agrees.mean() < 1:
            message = (
                f"Both tables have {name!r}, and {counted(np.sum(~agrees), 'claim')} differ in it "
                f"from their policy. If it is the period, say {option('time', name)}, or those "
                "claims are priced in the wrong one."
            )
            yield Finding("claims_of_other_periods", message, "high", columns=(name,))

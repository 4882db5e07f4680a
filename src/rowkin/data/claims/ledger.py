"""Every row of a file of claims, and what became of it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from msgspec import structs

from rowkin.data.cells import Texts
from rowkin.data.claims.keys import (
    NO_ROW_THEN,
    OTHER_PERIOD,
    UNKNOWN_POLICY,
    Join,
    claim_column,
)
from rowkin.data.claims.layout import ClaimLayout
from rowkin.data.claims.netting import Claims, netted
from rowkin.data.files import Table
from rowkin.data.ids import entity_keys
from rowkin.data.schema import Column, Schema
from rowkin.errors import DataError, listing
from rowkin.findings import Finding, Severity, counted
from rowkin.options.task import BadRows
from rowkin.records import Array, Record
from rowkin.spelling import option

# With fewer claims, a peril's own tariff would be little more than a list of them.
FEWEST_CLAIMS = 10
# More values than this are not perils, and each would cost a fit.
_MOST_PERILS = 30
# Losing this share of the amounts moves the price by more than most reviews do.
_SERIOUS_SHARE = 0.05
_NO_PERIL = "(empty)"

_NO_AMOUNT = -4
_POLICY_LEFT_OUT = -5
_OTHER_PERIL = -6
_NOT_COVERED = -7
_REASONS = {
    OTHER_PERIOD: "outside the policies' periods",
    UNKNOWN_POLICY: "of no known policy",
    NO_ROW_THEN: "of a policy that has no row for that time",
    _NO_AMOUNT: "with no amount",
    _POLICY_LEFT_OUT: "of a policy that was left out",
    _OTHER_PERIL: "of a peril that the tariff does not price",
    _NOT_COVERED: "of a policy that lacks the cover",
}


class Exclusion(Record, frozen=True):
    """Rows of the claims that were left out for one reason, and the sum of their amounts."""

    reason: str
    n_rows: int
    amount: float


@dataclass(frozen=True)
class Ledger:
    """The claims as they were filed, each with its policy's row number or a reason for none.

    Attributes
    ----------
    payments
        The columns `policy`, `peril`, `claim` and `amount`, by the file's row number. Its perils
        are still the file's own values.
    claims
        Those of the rows that were not left out, net of recoveries.
    """

    payments: pd.DataFrame
    layout: ClaimLayout
    of_joining: tuple[Finding, ...]
    claims: Claims

    @classmethod
    def read(
        cls,
        policies: Table,
        claims: Table,
        layout: ClaimLayout,
        bad_rows: BadRows,
        match_all: Callable[[Join], None] | None = None,
    ) -> Ledger:
        """If the `policies` are only a sample, `match_all` gives the join all their rows."""
        name = claim_column(claims, layout.amount, "amount")
        amount = Schema.read_as(claims, Column(name, "number"))[1]
        columns = {
            "peril": _peril_values(claims, layout),
            "claim": _claim_numbers(claims, layout),
            "amount": np.where(np.isfinite(amount), amount, 0),
        }
        join = Join(policies, claims, layout)
        if match_all:
            match_all(join)
        else:
            join.match(join.keyed(policies))
        row, findings = join.result()
        lacks_amount = (row >= 0) & ~np.isfinite(amount)
        if lacks_amount.any() and bad_rows == "stop":
            raise DataError(
                f"Row {claims.cells.index[lacks_amount][0]} of the claims has no {name!r}. "
                f"Estimate it, or leave such rows out with {option('bad_rows', 'drop')}."
            )
        payments = pd.DataFrame({"policy": np.where(lacks_amount, _NO_AMOUNT, row), **columns})
        payments.index = claims.cells.index
        if layout.priced_as:
            payments = _marked(payments, ~payments["peril"].isin(layout.priced_as), _OTHER_PERIL)
        layout = structs.replace(layout, amount=name)
        return cls(payments, layout, (*claims.findings, *findings), _netted(payments, layout))

    @property
    def policies(self) -> Array:
        """The numbers of the rows that have any payment, in rising order."""
        return np.unique(self._kept["policy"])

    def without_policies(self, rows: Array) -> Ledger:
        """Leave out the claims of the policies in the rows of these numbers."""
        return self._leaving_out(self.payments["policy"].isin(rows), _POLICY_LEFT_OUT)

    def payments_of(self, peril: str, rows: Array) -> pd.Series:
        """Which payments are of one tariff's peril, and of the policies in some rows."""
        is_of_peril = self.payments["peril"].map(self.layout.priced_as) == peril
        return is_of_peril & self.payments["policy"].isin(rows)

    def without_uncovered(self, is_uncovered: pd.Series) -> Ledger:
        return self._leaving_out(is_uncovered, _NOT_COVERED)

    def with_perils_named(self) -> Ledger:
        """Give each peril a tariff, which those of too few claims share."""
        if self.layout.peril is None:
            return self
        counts = self.claims.counts
        if len(counts) > _MOST_PERILS:
            raise DataError(
                f"{self.layout.peril!r} has {len(counts):,} values, and at most {_MOST_PERILS} "
                f"perils are priced. Group them, or give {option('peril')} another column."
            )
        rising = counts.sort_values(kind="stable")
        # The thin ones take in as many of the next as they need.
        is_pooled = (rising < FEWEST_CLAIMS) | (rising.cumsum() - rising < FEWEST_CLAIMS)
        pooled = sorted(rising.index[is_pooled])
        names = {each: " + ".join(pooled) if each in pooled else each for each in counts.index}
        named = replace(self, layout=structs.replace(self.layout, priced_as=names))
        if len(pooled) < 2:
            return named
        # A recovery under one of the pooled perils now counts against the others too.
        return replace(named, claims=_netted(self.payments, named.layout))

    @property
    def exclusions(self) -> tuple[Exclusion, ...]:
        return tuple(
            Exclusion(_REASONS[code], len(rows), float(rows["amount"].sum()))
            for code, rows in self._left_out()
        )

    @property
    def findings(self) -> list[Finding]:
        """What did not join, what was netted, and which perils were pooled."""
        unmatched = [self._unmatched(code, rows) for code, rows in self._left_out()]
        return [*self.of_joining, *unmatched, *self._on_netting(), *self._on_pooling()]

    @property
    def _kept(self) -> pd.DataFrame:
        return self.payments[self.payments["policy"] >= 0]

    def _leaving_out(self, is_left_out: pd.Series, reason: int) -> Ledger:
        if not is_left_out.any():
            return self
        payments = _marked(self.payments, is_left_out, reason)
        return replace(self, payments=payments, claims=_netted(payments, self.layout))

    def _left_out(self) -> Iterator[tuple[int, pd.DataFrame]]:
        for code in _REASONS:
            if len(rows := self.payments[self.payments["policy"] == code]):
                yield code, rows

    def _unmatched(self, code: int, rows: pd.DataFrame) -> Finding:
        lost = rows["amount"].sum()
        message = f"Left out {counted(len(rows), 'claim')} {_REASONS[code]}"
        severity: Severity = "low" if code == OTHER_PERIOD else "medium"
        if code != _NO_AMOUNT:
            message += f", worth {lost:,.0f}"
        if code not in (OTHER_PERIOD, _NO_AMOUNT):
            due = self.payments.loc[self.payments["policy"] != OTHER_PERIOD, "amount"].sum()
            share = lost / due if due > 0 else 1
            message += f" ({share:.1%} of all)"
            severity = "high" if share >= _SERIOUS_SHARE else "medium"
        message += f". The first is row {rows.index[0]:,} of the claims."
        numbers = tuple(rows.index.tolist())
        return Finding("unmatched_claims", message, severity, self.layout.keys, rows=numbers)

    def _on_netting(self) -> Iterator[Finding]:
        amount = self._kept["amount"]
        columns = (self.layout.amount,)
        if rows := tuple(amount.index[amount == 0].tolist()):
            message = f"{counted(len(rows), 'row')} of the claims cost nothing, and count as none."
            yield Finding("nil_claims", message, columns=columns, rows=rows)
        if not (rows := tuple(amount.index[amount < 0].tolist())):
            return
        message = (
            f"Netted {counted(len(rows), 'negative amount')}, as recoveries, against the claims "
            "of the same policy."
        )
        claims = self.claims
        if (claims.net_share < 1).any():
            spread = 1 - claims.net_amount.sum() / claims.amount.sum()
            message += f" What exceeds those claims lowers the cost of all by {spread:.1%}."
        yield Finding("recoveries", message, "medium", columns=columns, rows=rows)

    def _on_pooling(self) -> Iterator[Finding]:
        if pooled := [each for each, name in self.layout.priced_as.items() if each != name]:
            message = (
                f"{listing(pooled)} are priced as one, since a peril needs {FEWEST_CLAIMS} claims."
            )
            yield Finding("pooled_perils", message, "medium", columns=(str(self.layout.peril),))


def _marked(payments: pd.DataFrame, is_left_out: pd.Series, reason: int) -> pd.DataFrame:
    """A payment that is out already keeps its first reason."""
    policy = payments["policy"]
    return payments.assign(policy=policy.mask(is_left_out & (policy >= 0), reason))


def _netted(payments: pd.DataFrame, layout: ClaimLayout) -> Claims:
    kept = payments[payments["policy"] >= 0]
    priced_as = layout.priced_as or {each: each for each in sorted(kept["peril"].unique())}
    perils = tuple(dict.fromkeys(priced_as.values())) if layout.peril else ("",)
    peril = pd.Index(perils).get_indexer(kept["peril"].map(priced_as))
    return netted(kept.assign(peril=peril), perils)


def _peril_values(claims: Table, layout: ClaimLayout) -> Array:
    """Each row's peril, spelled as the tariff has it or else as the file most often does."""
    if layout.peril is None:
        return np.full(len(claims), "", object)
    texts = Texts.of(claims.cells[claim_column(claims, layout.peril, "peril")])
    # An empty cell has the code -1, which picks the appended name.
    typed = pd.Series(np.append(texts.distinct.to_numpy(object), _NO_PERIL)[texts.codes])
    spellings = pd.Series([*layout.priced_as, *typed.value_counts().index], dtype="str")
    first_alike = spellings.groupby(entity_keys(spellings).codes).transform("first")
    return typed.map(dict(zip(spellings, first_alike, strict=True))).to_numpy(object)


def _claim_numbers(claims: Table, layout: ClaimLayout) -> Array:
    """A row with no claim id is a claim of its own."""
    alone = np.arange(len(claims))
    if layout.claim_id is None:
        return alone
    codes = entity_keys(claims.cells[claim_column(claims, layout.claim_id, "claim_id")]).codes
    return np.where(codes < 0, len(claims) + alone, codes)

"""Which perils are optional: as the user says, or else as the claims show."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from rowkin.api.policy_joining import Joined
from rowkin.data.claims.ledger import FEWEST_CLAIMS, Ledger
from rowkin.data.names import match_name
from rowkin.errors import DataError, require, suggestion
from rowkin.findings import Finding, counted
from rowkin.models.premium.book import Book
from rowkin.models.premium.covers import Cover, Suspicion, suspected_covers
from rowkin.options.premium import NO_COVER_COLUMN
from rowkin.problem.problem import Problem
from rowkin.records import Array
from rowkin.spelling import option


class Covers(NamedTuple):
    """`by_peril` has None where the user said that all have it. The `ledger` is of those who do."""

    by_peril: dict[str, Cover | None]
    ledger: Ledger
    findings: list[Finding]


def decide_covers(
    problem: Problem, joined: Joined, ledger: Ledger, book: Book, claimant_rows: Array
) -> Covers:
    """The `book` is of the ledger's claims, and `claimant_rows` are its claimants' row numbers."""
    by_peril = _stated(problem, joined, book)
    for peril, cover in by_peril.items():
        if cover:
            lacks_cover = cover.is_lacking(book.claimants.values, book.rows.info)
            claimed = np.unique(book.claims.of_peril(peril).policy)
            rows = claimant_rows[claimed[lacks_cover[claimed]]]
            ledger = _without_uncovered(ledger, peril, cover, rows, problem)
    findings = []
    for peril, suspicion in suspected_covers(book).items():
        if peril not in by_peril:
            findings.append(_on_suspicion(peril, suspicion))
            if suspicion.is_settled:
                by_peril[peril] = suspicion.cover
    return Covers(by_peril, ledger, findings)


def cover_entries(by_peril: Mapping[str, Cover | None]) -> tuple[str, ...]:
    """As the option takes them."""
    return tuple(f"{peril}={cover or NO_COVER_COLUMN}" for peril, cover in by_peril.items())


def _stated(problem: Problem, joined: Joined, book: Book) -> dict[str, Cover | None]:
    perils = book.claims.perils
    covers: dict[str, Cover | None] = {}
    for name, stated in joined.covers.items():
        peril = match_name(name, perils)
        require(peril, f"{option('cover')} names no peril {name!r}. {suggestion(name, perils)}")
        if stated:
            column, _ = stated
            require(
                column not in problem.left_out,
                f"{column!r} says who has {peril!r}, so it must be an input, but it is left out: "
                f"{problem.left_out.get(column)}. {option('keep', column)} restores it.",
            )
        covers[str(peril)] = Cover.named(*stated, book.rows) if stated else None
    return covers


def _without_uncovered(
    ledger: Ledger, peril: str, cover: Cover, rows: Array, problem: Problem
) -> Ledger:
    """`rows` are the numbers of the policies that claim for the peril though they lack it."""
    is_uncovered = ledger.payments_of(peril, rows)
    if len(rows) and problem.spec.bad_rows == "stop":
        first = is_uncovered.idxmax()
        raise DataError(
            f"Row {first} of the claims is for {peril!r}, but its policy, in row "
            f"{ledger.payments['policy'][first]}, lacks that cover, which is only where "
            f"{cover.condition} ({counted(len(rows), 'such policy', 'such policies')} in all). "
            f"Mend that, or leave such claims out with {option('bad_rows', 'drop')}."
        )
    ledger = ledger.without_uncovered(is_uncovered)
    if (n_left := ledger.claims.counts[peril]) < FEWEST_CLAIMS:
        raise DataError(
            f"Only {n_left} claims for {peril!r} are of policies where {cover.condition}; at least "
            f"{FEWEST_CLAIMS} are needed. Check which levels {option('cover')} names."
        )
    return ledger


def _on_suspicion(peril: str, suspicion: Suspicion) -> Finding:
    cover = suspicion.cover
    evidence = (
        f"Every claim for {peril!r} is of a policy where {cover.condition}. At their rate, the "
        f"others would have had {suspicion.expected:,.0f}"
    )
    if suspicion.is_settled:
        message = (
            f"{evidence}, so they are taken to lack the cover, and pay nothing for it. "
            f"{option('cover', f'{peril}={NO_COVER_COLUMN}')} charges every policy."
        )
        return Finding("optional_cover", message, "medium", (cover.column,))
    message = (
        f"{evidence}. They still pay for it. If they lack the cover, say "
        f"{option('cover', f'{peril}={cover}')}."
    )
    return Finding("possible_cover", message, "medium", (cover.column,))

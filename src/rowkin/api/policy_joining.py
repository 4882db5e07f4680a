"""Claims joined to their policies, and what that settles of the policies' columns."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from rowkin.api.policy_tally import PolicyTally
from rowkin.checks.proxies import proxies
from rowkin.data.claims.keys import REPEATED_KEYS, Join
from rowkin.data.claims.layout import ClaimLayout
from rowkin.data.claims.ledger import FEWEST_CLAIMS, Ledger
from rowkin.data.files import Table
from rowkin.data.frames import with_columns
from rowkin.diagnostics.views import read_prices
from rowkin.errors import DataError, listing
from rowkin.findings import Finding
from rowkin.options.premium import PremiumSpec
from rowkin.prepare.parts.sparse import Sparse
from rowkin.problem.problem import Problem
from rowkin.screening.claims import calendar_year, without_parts_of_price, year_as_time
from rowkin.spelling import option
from rowkin.tasks import Count

# The policies are screened as a study of this column, which is added to them.
COUNT = "(number of claims)"


@dataclass(frozen=True, kw_only=True)
class Joined:
    """The outcome of the join, before any policy has been checked.

    Attributes
    ----------
    spec
        The user's, with any year that was taken as the time.
    counts
        The number of claims, by the policies' row numbers.
    main_key
        The part of the key that names the most policies.
    covers
        For each peril that the user named, the column of its cover, and any levels as typed.
    """

    spec: PremiumSpec
    ledger: Ledger
    counts: Sparse
    main_key: str
    covers: dict[str, tuple[str, str | None] | None]
    tally: PolicyTally
    not_inputs: dict[str, str]
    findings: tuple[Finding, ...]

    @classmethod
    def of(
        cls,
        policies: Table,
        claims: Table,
        spec: PremiumSpec,
        match_all: Callable[[Join], None] | None = None,
    ) -> Self:
        """If the `policies` are only a sample, `match_all` gives the join all their rows."""
        group = filter(None, [spec.group])
        taken = (*spec.keep, *spec.drop, *spec.category, *spec.sensitive, *group)
        findings = []
        if not spec.time and (year := calendar_year(policies, taken)):
            spec = replace(spec, time=year)
            findings.append(year_as_time(year))
        exposure = policies.column(spec.exposure, option("exposure"))
        count_columns = _columns(policies, spec.count, "count")
        covers = {peril: _cover(policies, text) for peril, text in spec.covers.items()}
        ledger = Ledger.read(policies, claims, _layout(policies, spec), spec.bad_rows, match_all)
        require_claims(ledger)
        counts = Sparse.of(ledger.claims.policy)
        main_key = max(ledger.layout.keys, key=lambda key: policies.cells[key].nunique())
        return cls(
            spec=spec,
            ledger=ledger,
            counts=counts,
            main_key=main_key,
            covers=covers,
            tally=PolicyTally(
                exposure=exposure, count_columns=count_columns, counts=counts, paid=ledger.policies
            ),
            not_inputs=_not_inputs(policies, ledger.layout, spec, main_key),
            findings=tuple(findings),
        )

    @property
    def keys_may_repeat(self) -> bool:
        """Whether several rows can have one `main_key`."""
        layout = self.ledger.layout
        has_slips = any(each.kind == REPEATED_KEYS for each in self.ledger.of_joining)
        return bool(has_slips or layout.time or len(layout.keys) > 1)

    def with_counts(self, policies: Table) -> Table:
        counts = self.counts.at(policies.cells.index.to_numpy())
        return replace(policies, cells=with_columns(policies.cells, {COUNT: counts}))

    def study_options(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Those under which the counts of claims are screened."""
        spec = self.spec
        return {
            **given,
            "id": self.main_key,
            "task": Count.name,
            "time": spec.time,
            "drop": (*spec.drop, *self.not_inputs),
            # The counts are those of the claims themselves, so none of them can be capped.
            "wild_cells": "keep",
        }

    def with_roles(self, problem: Problem, seed: int) -> Problem:
        """Settle what is no input, in the problem of those counts."""
        left_out = {**problem.left_out, **self.not_inputs}
        del left_out[COUNT]
        # The join has had its own say on ids that repeat.
        findings = [
            each
            for each in problem.findings
            if (each.kind, each.columns) != ("duplicate_rows", (problem.roles.id,))
        ]
        roles = replace(problem.roles, left_out=left_out)
        problem = replace(problem, roles=roles, findings=tuple(findings))
        if current := problem.spec.current:
            problem = without_parts_of_price(problem, read_prices(problem, current), seed)
        return problem.noting(*proxies(problem), *self.findings)


def require_claims(ledger: Ledger) -> None:
    if len(ledger.claims) < FEWEST_CLAIMS:
        lost = "".join(f"{each.n_rows:,} are {each.reason}. " for each in ledger.exclusions)
        raise DataError(
            f"Only {len(ledger.claims)} claims have an amount and match a policy by "
            f"{listing(ledger.layout.keys)}; at least {FEWEST_CLAIMS} are needed. {lost}Check that "
            "both tables spell the ids alike."
        )


def _columns(policies: Table, texts: Iterable[str], role: str) -> tuple[str, ...]:
    """A name with commas that no column has is a list of several."""
    lists = ([text] if policies.find(text) else text.split(",") for text in texts)
    found = (policies.column(name.strip(), option(role)) for names in lists for name in names)
    return tuple(dict.fromkeys(found))


def _cover(policies: Table, text: str | None) -> tuple[str, str | None] | None:
    """The column, and any levels after a colon. Its own name may have colons too."""
    if text is None:
        return None
    ends = [len(text), *(end for end, character in enumerate(text) if character == ":")]
    end = next((end for end in ends if policies.find(text[:end])), min(ends))
    return policies.column(text[:end], option("cover")), text[end + 1 :] or None


def _layout(policies: Table, spec: PremiumSpec) -> ClaimLayout:
    return ClaimLayout(
        keys=_columns(policies, spec.id, "id"),
        amount=str(spec.amount),
        peril=spec.peril,
        time=spec.time and policies.column(spec.time, option("time")),
        claim_time=spec.claim_time,
        claim_id=spec.claim_id,
    )


def _not_inputs(
    policies: Table, layout: ClaimLayout, spec: PremiumSpec, main_key: str
) -> dict[str, str]:
    """The columns that the roles of a premium leave out, each with the reason."""
    others = {main_key, layout.time, *map(policies.find, spec.keep)}
    reasons = {key: "a part of the id" for key in layout.keys if key not in others}
    reasons |= dict.fromkeys(_columns(policies, spec.count, "count"), "a count of the claims")
    # The premium's own target takes that name.
    if name := policies.find(layout.amount):
        reasons[name] = "named as the claims' amounts are"
    return reasons

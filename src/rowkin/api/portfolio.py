"""The way of policies and claims into a premium: join them, and screen the policies."""

from collections.abc import Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rowkin.api.policy_covers import Covers, cover_entries, decide_covers
from rowkin.api.policy_joining import COUNT, Joined, require_claims
from rowkin.api.policy_reading import policy_rows, read_counted
from rowkin.api.policy_tally import PolicyTally
from rowkin.data.claims.layout import ClaimLayout
from rowkin.data.claims.netting import Claims
from rowkin.data.files import read_table
from rowkin.data.schema import Column
from rowkin.errors import DataError
from rowkin.families import Tweedie
from rowkin.models.premium.book import Book
from rowkin.models.premium.covers import Cover
from rowkin.models.premium.model import PolicyCosts
from rowkin.options.premium import PremiumSpec
from rowkin.options.public import options_of
from rowkin.options.reading import Reading, for_other_files
from rowkin.options.study import FitOptions
from rowkin.persistence.filing import Source
from rowkin.prepare.encoding import Encoder
from rowkin.prepare.parts.sparse import Sparse
from rowkin.problem.problem import Problem
from rowkin.runtime.progress import announce
from rowkin.selection.folds import learn_encoder
from rowkin.selection.large.table import LargeTable
from rowkin.tasks import Regression, Task


@dataclass(frozen=True, kw_only=True)
class Portfolio:
    """The policies to learn from and their claims. The `problem` is of each policy's net cost.

    Attributes
    ----------
    spec
        The user's, with any time and covers that the evidence settled.
    claims
        Each one's policy is a position among all those that are used.
    claims_in_problem
        The same among the problem's own rows, which are a sample if the policies are in parts.
    covers
        Those of the perils that are optional.
    """

    problem: Problem
    spec: PremiumSpec
    options: FitOptions
    encoder: Encoder
    claims: Claims
    claims_in_problem: Claims
    covers: dict[str, Cover]
    exposure: float
    count_task: Task
    layout: ClaimLayout
    sources: tuple[Source, Source]


def read_portfolio(
    policies: Any, claims: Any, spec: PremiumSpec, given: Mapping[str, Any], opened: ExitStack
) -> Portfolio:
    """`given` holds the options of a study. Any parts of the policies last as long as `opened`."""
    announce("Joining the claims to the policies")
    claims = read_table(claims, **for_other_files(options_of(Reading, given))).without_empty_rows()
    problem, options, joined = read_counted(policies, claims, spec, given)
    if problem.in_parts:
        opened.enter_context(closing(problem.in_parts))
    encoder = learn_encoder(problem, options)
    covers, ledger, of_covers = _settled(problem, joined, encoder)
    _require_cost(ledger.claims, ledger.layout.amount)

    tally = joined.tally
    kept = _by_position(ledger.claims, tally)
    if isinstance(problem.in_parts, LargeTable):
        problem.in_parts.set_target(Sparse.of(kept.policy, kept.net_amount))
    in_problem = ledger.claims.of_policies(problem.frame.index.to_numpy())
    problem = problem.noting(*ledger.findings, *tally.findings(), *of_covers)
    total = float(ledger.payments["amount"].sum())
    return Portfolio(
        problem=_of_costs(problem, in_problem, ledger.layout.amount, spec.tweedie_power),
        spec=replace(joined.spec, cover=cover_entries(covers)),
        options=options,
        encoder=encoder,
        claims=kept,
        claims_in_problem=in_problem,
        covers={peril: cover for peril, cover in covers.items() if cover},
        exposure=tally.exposure_used,
        count_task=problem.task,
        layout=ledger.layout,
        sources=(
            tally.source(problem.table),
            Source.of(claims, len(claims), total, ledger.exclusions),
        ),
    )


def _settled(problem: Problem, joined: Joined, encoder: Encoder) -> Covers:
    """The claims that count, now that the policies have been screened, and who has each peril."""
    tally = joined.tally
    ledger = joined.ledger.without_policies(tally.paid[tally.position < 0])
    require_claims(ledger)
    ledger = ledger.with_perils_named()
    if not ledger.layout.peril:
        return Covers({}, ledger, [])
    book = Book.of(policy_rows(problem, encoder), _by_position(ledger.claims, tally))
    claimant_rows = tally.paid[np.isin(tally.position, book.position)]
    return decide_covers(problem, joined, ledger, book, claimant_rows)


def _by_position(claims: Claims, tally: PolicyTally) -> Claims:
    """In place of their policies' row numbers."""
    return replace(claims, policy=tally.position[np.searchsorted(tally.paid, claims.policy)])


def _require_cost(claims: Claims, amount: str) -> None:
    for peril, share in zip(claims.perils, claims.net_share, strict=True):
        if share == 0:
            raise DataError(
                f"The recoveries{peril and f' of {peril!r}'} are as large as the claims, which "
                f"leaves nothing to price. Check the signs of {amount!r}."
            )


def _of_costs(problem: Problem, claims: Claims, amount: str, power: float) -> Problem:
    n_rows = len(problem.frame)
    cost = np.bincount(claims.policy, claims.net_amount, n_rows)
    return replace(
        problem,
        table=replace(problem.table, cells=problem.table.cells.drop(columns=COUNT)),
        task=Regression(Tweedie(power=power), Column(amount, "number")),
        outcome=PolicyCosts(**problem.outcome.arrays | {"y": cost}, position=np.arange(n_rows)),
    )

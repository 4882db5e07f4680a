"""The way of policies and claims into a premium: join them, and screen the policies."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from rowkin.api.inputs import set_up
from rowkin.checks.proxies import proxies
from rowkin.data.claims.layout import ClaimLayout
from rowkin.data.claims.ledger import FEWEST_CLAIMS, Exclusion, Ledger
from rowkin.data.claims.netting import Claims
from rowkin.data.files import Table, read_table
from rowkin.data.frames import with_columns
from rowkin.data.ids import entity_keys
from rowkin.data.schema import Column
from rowkin.diagnostics.views import read_prices
from rowkin.errors import DataError, listing
from rowkin.families import Tweedie
from rowkin.models.premium.model import PolicyCosts
from rowkin.options.premium import PremiumSpec
from rowkin.options.public import options_of
from rowkin.options.reading import Reading, for_other_files
from rowkin.options.study import FitOptions
from rowkin.persistence.filing import Source
from rowkin.problem.problem import Problem
from rowkin.problem.rows import read_amounts
from rowkin.records import Array
from rowkin.runtime.progress import announce
from rowkin.scoring.groups import connected_sets, keep_together
from rowkin.screening.claims import (
    calendar_year,
    compare_counts,
    without_parts_of_price,
    year_as_time,
)
from rowkin.spelling import option
from rowkin.tasks import Count, Regression, Task

_COUNT = "(claims with an amount)"


@dataclass(frozen=True, kw_only=True)
class Portfolio:
    """The policies to learn from and their claims. The `problem` is of each policy's net cost."""

    problem: Problem
    options: FitOptions
    claims: Claims
    count_task: Task
    layout: ClaimLayout
    sources: tuple[Source, Source]


def read_portfolio(
    policies: Any, claims: Any, spec: PremiumSpec, given: Mapping[str, Any]
) -> Portfolio:
    """`given` holds the options of a study, under which the counts of claims are screened."""
    announce("Joining the claims to the policies")
    reading = options_of(Reading, given)
    policies = read_table(policies, **reading).without_empty_rows()
    claims = read_table(claims, **for_other_files(reading)).without_empty_rows()
    taken = (*spec.keep, *spec.drop, *spec.category, *spec.sensitive, *filter(None, [spec.group]))
    notes = []
    if not spec.time and (year := calendar_year(policies, taken)):
        spec = replace(spec, time=year)
        given = {**given, "time": year}
        notes.append(year_as_time(year))
    ledger = Ledger.read(policies, claims, _layout(policies, spec), spec.bad_rows)
    counts = np.bincount(_enough(ledger).policy, minlength=len(policies))
    count_columns = _columns(policies, spec.count, "count")

    main_key = max(ledger.layout.keys, key=lambda key: policies.cells[key].nunique())
    reasons = _not_inputs(policies, ledger.layout, spec, main_key)
    roles = {"id": main_key, "task": Count.name, "drop": (*spec.drop, *reasons)}
    # The counts are those of the claims themselves, so none of them can be capped.
    options = {**given, **roles, "wild_cells": "keep"}
    with_counts = replace(policies, cells=with_columns(policies.cells, {_COUNT: counts}))
    setup = set_up(with_counts, _COUNT, options)
    problem = _with_policy_roles(setup.problem, reasons, setup.options.seed)

    # Screening may have left some policies out, and their claims go with them.
    rows = policies.cells.index.get_indexer(problem.frame.index)
    ledger = ledger.of_policies(rows)
    _enough(ledger)
    ledger = ledger.with_perils_named()
    kept = ledger.claims().of_policies(rows)
    _require_cost(kept, ledger.layout.amount)
    notes += [*ledger.findings, *compare_counts(policies, count_columns, counts)]
    problem = problem.noting(*notes)
    total = float(ledger.payments["amount"].sum())
    return Portfolio(
        problem=_of_costs(problem, policies, kept, ledger.layout.amount, spec.tweedie_power),
        options=setup.options,
        claims=kept,
        count_task=problem.task,
        layout=ledger.layout,
        sources=(_policy_source(problem, policies), Source.of(claims, total, ledger.exclusions)),
    )


def _columns(policies: Table, texts: Iterable[str], role: str) -> tuple[str, ...]:
    """A name with commas that no column has is a list of several."""
    lists = ([text] if policies.find(text) else text.split(",") for text in texts)
    found = (policies.column(name.strip(), option(role)) for names in lists for name in names)
    return tuple(dict.fromkeys(found))


def _layout(policies: Table, spec: PremiumSpec) -> ClaimLayout:
    return ClaimLayout(
        keys=_columns(policies, spec.id, "id"),
        amount=str(spec.amount),
        peril=spec.peril,
        time=spec.time and policies.column(spec.time, option("time")),
        claim_time=spec.claim_time,
        claim_id=spec.claim_id,
    )


def _enough(ledger: Ledger) -> Claims:
    claims = ledger.claims()
    if len(claims) < FEWEST_CLAIMS:
        lost = "".join(f"{each.n_rows:,} are {each.reason}. " for each in ledger.exclusions)
        raise DataError(
            f"Only {len(claims)} claims have an amount and match a policy by "
            f"{listing(ledger.layout.keys)}; at least {FEWEST_CLAIMS} are needed. {lost}Check that "
            "both tables spell the ids alike."
        )
    return claims


def _require_cost(claims: Claims, amount: str) -> None:
    for peril, share in zip(claims.perils, claims.net_share, strict=True):
        if share == 0:
            raise DataError(
                f"The recoveries{peril and f' of {peril!r}'} are as large as the claims, which "
                f"leaves nothing to price. Check the signs of {amount!r}."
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


def _with_policy_roles(problem: Problem, reasons: Mapping[str, str], seed: int) -> Problem:
    """Settle what is no input, and keep the rows of one policy together."""
    left_out = {**problem.left_out, **reasons}
    del left_out[_COUNT]
    # The join has had its own say on ids that repeat.
    findings = [
        each
        for each in problem.findings
        if (each.kind, each.columns) != ("duplicate_rows", (problem.roles.id,))
    ]
    roles = replace(problem.roles, left_out=left_out)
    problem = replace(problem, roles=roles, findings=tuple(findings))
    if problem.spec.current:
        problem = without_parts_of_price(problem, read_prices(problem, problem.spec.current), seed)
    return _with_policies_together(problem).noting(*proxies(problem))


def _with_policies_together(problem: Problem) -> Problem:
    """The rows of one policy depend on each other, within any larger groups."""
    entities = entity_keys(problem.cells(str(problem.roles.id))).codes
    if (groups := problem.entities()) is not None:
        entities = connected_sets(groups, entities)
    if np.bincount(entities).max() > 1:
        problem = replace(problem, unnamed_entities=pd.Series(entities, problem.frame.index))
    return problem.with_groups(keep_together(problem.frame, entities)[0])


def _of_costs(
    problem: Problem, policies: Table, claims: Claims, amount: str, power: float
) -> Problem:
    n_rows = len(problem.frame)
    cost = np.bincount(claims.policy, claims.net_amount, n_rows)
    return replace(
        problem,
        table=replace(problem.table, cells=policies.cells),
        task=Regression(Tweedie(power=power), Column(amount, "number")),
        outcome=PolicyCosts(**problem.outcome.arrays | {"y": cost}, position=np.arange(n_rows)),
    )


def _policy_source(problem: Problem, policies: Table) -> Source:
    exposure: Array = np.nan_to_num(read_amounts(policies, problem.spec.exposure)[1]).clip(0)
    is_left_out = ~policies.cells.index.isin(problem.frame.index)
    exclusions = [
        Exclusion(reason, int(rows.sum()), float(exposure[rows].sum()))
        for reason, rows in (
            ("with no exposure", is_left_out & (exposure == 0)),
            ("impossible or made up", is_left_out & (exposure > 0)),
        )
        if rows.any()
    ]
    return Source.of(policies, float(exposure.sum()), tuple(exclusions))

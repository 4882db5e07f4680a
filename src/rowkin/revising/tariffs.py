"""One revision of one tariff: refit, rebalance, impose any rates, and account for each step."""

from dataclasses import dataclass, replace

import numpy as np
from msgspec import structs

from rowkin.findings import Finding
from rowkin.handover.tariff import Tariff
from rowkin.outcome import Outcome
from rowkin.persistence.revisions import Edit, TableLocks
from rowkin.predictors.placing import Placing
from rowkin.predictors.tables import Tables
from rowkin.records import Array
from rowkin.revising.costs import Change, edits_of, taken_back
from rowkin.revising.drafts import TariffDraft
from rowkin.revising.likelihood import Likelihood
from rowkin.revising.rates import Rate
from rowkin.revising.refitting import Refit, placed, refitted, revised_tables
from rowkin.revising.splits import learn_splits

_NOT_SETTLED = Finding(
    "not_converged",
    "The refit was still moving when it stopped. The edits may ask for more than the free cells "
    "can answer; check the largest of them.",
    "high",
)


@dataclass(frozen=True, kw_only=True)
class Revised:
    """A tariff after a revision.

    Attributes
    ----------
    fitted
        What later refits keep close to.
    deviances
        What the revision adds to each row's.
    gain
        The deviance that the tables saved before it, against a flat rate.
    change
        The rows' linear predictor before and after.
    """

    predictor: Tables
    fitted: Tables
    locks: tuple[TableLocks, ...]
    edits: list[Edit]
    deviances: Array
    gain: float
    change: Change
    findings: list[Finding]


def revise_tariff(
    draft: TariffDraft, fitted: Tables, placing: Placing, outcome: Outcome, *, refit: bool
) -> Revised:
    """The outcome's `y` is NaN throughout if the table has none."""
    tariff = draft.tariff
    old = tariff.predictor
    tables = placed(tariff, draft.tables, placing, refit=refit)
    before = placing.beside_tables(old) + sum(each.old_terms for each in tables)
    observed = Likelihood(tariff.task.family.for_mean(), outcome)
    is_observed = not np.isnan(outcome.y).any()
    controls = old.controlled(placing.values)[:, 0] * is_observed
    target = (
        before
        if fitted is old
        else placing.linear_predictor(structs.replace(fitted, trend=old.trend))
    )
    if is_observed:
        grids = [each.grid for each in draft.tables if each.has_new_axes]
        learned = learn_splits(fitted.tables, grids, placing, target + controls, observed)
        fitted = structs.replace(fitted, tables=(*fitted.tables, *learned))
        target = target + sum(placing.terms(each) for each in learned)
    expected = observed.expecting(observed.levelled(target, like=before))
    likelihood = observed if is_observed else expected
    unchanged = Change(before=before, after=before, likelihood=likelihood, controls=controls)
    flat = before - sum(each.old_terms for each in tables if not old.is_of_time(each.draft.old))
    revised = Revised(
        predictor=old,
        fitted=fitted,
        locks=tuple(each.locks() for each in draft.tables),
        edits=[],
        change=unchanged,
        deviances=np.zeros(len(before)),
        gain=float(
            replace(unchanged, after=observed.levelled(flat, like=before)).deviances().sum()
        ),
        findings=[],
    )
    if any(each.is_touched for each in draft.tables):
        revised = _with_refit(revised, tariff, refitted(tariff, tables, before, expected), placing)
    for rate in draft.rates:
        revised = _with_rate(revised, tariff, rate, placing)
    return revised


def _with_refit(revised: Revised, tariff: Tariff, refit: Refit, placing: Placing) -> Revised:
    change = replace(revised.change, after=refit.linear_predictor)
    volume = change.likelihood.volume
    deviances = change.deviances()
    return replace(
        revised,
        predictor=revised_tables(tariff.predictor, refit, placing, volume),
        edits=edits_of(tariff, refit, change, deviances),
        change=change,
        deviances=deviances,
        findings=[*taken_back(tariff, refit, volume), *([] if refit.converged else [_NOT_SETTLED])],
    )


def _with_rate(revised: Revised, tariff: Tariff, rate: Rate, placing: Placing) -> Revised:
    """A base rate or a trend is imposed last, since a refit would only undo it."""
    predictor = rate.imposed_on(revised.predictor, tariff)
    so_far = revised.change.after
    after = so_far + placing.beside_tables(predictor) - placing.beside_tables(revised.predictor)
    step = replace(revised.change, before=so_far, after=after)
    deviances = step.deviances()
    edit = Edit(
        table=rate.table(tariff),
        cell=rate.label,
        kind="set",
        before=float(tariff.shown(np.array(rate.old_value(tariff)))),
        after=float(tariff.shown(np.array(rate.value))),
        is_locked=True,
        price_change=step.total,
        cost=float(deviances.sum()),
        reason=rate.reason,
    )
    return replace(
        revised,
        predictor=predictor,
        edits=[*revised.edits, edit],
        change=replace(revised.change, after=after),
        deviances=revised.deviances + deviances,
    )

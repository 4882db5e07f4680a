"""A saved model after a revision: its tariffs, its log, and nothing that is no longer true."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from msgspec import structs

from rowkin.findings import Finding
from rowkin.handover.tariff import Tariff
from rowkin.options.study import BASELINE
from rowkin.outcome import Outcome
from rowkin.persistence.revisions import LogEntry, Revisions
from rowkin.persistence.saved import SavedModel
from rowkin.predictors.perils import has_cover, sum_of_perils
from rowkin.predictors.placing import Placing
from rowkin.records import Array
from rowkin.revising.drafts import TariffDraft
from rowkin.revising.tariffs import Revised, revise_tariff
from rowkin.spelling import option
from rowkin.stats.intervals import Estimate, estimate, ratio


@dataclass(frozen=True, kw_only=True)
class Rows:
    """Those to refit on. `by_peril` has their outcomes for each tariff, or else is empty."""

    placing: Placing
    outcome: Outcome
    by_peril: Mapping[str, Array]

    def of(self, tariff: Tariff) -> Outcome:
        """A policy that lacks the cover of its peril has no weight."""
        unknown = np.full(len(self.outcome), np.nan)
        weight = self.outcome.weight
        if tariff.peril:
            weight = weight * has_cover(tariff.predictor, self.placing.values)
        return replace(self.outcome, y=self.by_peril.get(tariff.peril, unknown), weight=weight)


class RevisedModel(NamedTuple):
    """The `cost` is the deviance that the revision adds on the outcomes, if there are any.

    `rates` are the rows' predictions for one unit of exposure, before and after.
    """

    saved: SavedModel
    entry: LogEntry | None = None
    cost: Estimate | None = None
    findings: tuple[Finding, ...] = ()
    rates: tuple[Array, Array] | None = None


def tariff_alone(saved: SavedModel) -> SavedModel:
    """The other models know nothing of the edits, so none may pass for the revised one."""
    kept = (str(saved.tariff_model), BASELINE)

    def only[Each](by_name: Mapping[str, Each]) -> dict[str, Each]:
        return {name: each for name, each in by_name.items() if name in kept}

    return structs.replace(
        saved,
        models=only(saved.models),
        chosen=saved.tariff_model,
        thresholds=only(saved.thresholds),
        ranking=kept,
        intervals=saved.intervals and only(saved.intervals),
    )


def revise_model(
    saved: SavedModel,
    drafts: Mapping[str, TariffDraft],
    rows: Rows,
    *,
    refit: bool,
    source: str,
    note: str,
) -> RevisedModel:
    """Each peril is revised alone, and keeps its own total."""
    if not any(draft.has_edits for draft in drafts.values()):
        return RevisedModel(saved)
    earlier = saved.revisions or Revisions()
    revised = {
        peril: revise_tariff(
            draft,
            earlier.fitted.get(peril, draft.tariff.predictor),
            rows.placing,
            rows.of(draft.tariff),
            refit=refit,
        )
        for peril, draft in drafts.items()
    }
    deviances = np.sum([each.deviances for each in revised.values()], axis=0)
    changes = [each.change for each in revised.values()]
    before = np.sum([each.likelihood.mean(each.before) for each in changes], axis=0)
    after = np.sum([each.likelihood.mean(each.after) for each in changes], axis=0)
    total_before, total_after = (float(rows.outcome.volume @ each) for each in (before, after))
    entry = LogEntry(
        source=source,
        note=note,
        edits=tuple(edit for each in revised.values() for edit in each.edits),
        n_rows=len(deviances),
        cost=float(deviances.sum()),
        gain=sum(each.gain for each in revised.values()),
        is_refitted=refit,
        is_observed=bool(rows.by_peril),
        total_change=total_after / total_before - 1 if total_before > 0 else None,
    )
    weight = rows.outcome.weight
    cost = estimate([ratio(deviances, weight)], [rows.outcome.group]).map(float(weight.sum()))
    findings = [finding for each in revised.values() for finding in each.findings]
    return RevisedModel(
        saved=_with_tariffs(saved, revised, (*earlier.log, entry)),
        entry=entry,
        cost=cost if entry.is_observed else None,
        findings=(*findings, *_split_findings(saved, entry)),
        rates=(before, after),
    )


def _with_tariffs(
    saved: SavedModel, revised: Mapping[str, Revised], log: tuple[LogEntry, ...]
) -> SavedModel:
    predictor = sum_of_perils({peril: each.predictor for peril, each in revised.items()})
    fitted = structs.replace(saved.models[saved.chosen].members[0], predictor=predictor)
    revisions = Revisions(
        log=log,
        locks={peril: each.locks for peril, each in revised.items()},
        fitted={peril: each.fitted for peril, each in revised.items()},
    )
    models = saved.models | {saved.chosen: fitted}
    return structs.replace(saved, models=models, revisions=revisions).with_intervals({})


def _split_findings(saved: SavedModel, entry: LogEntry) -> Iterator[Finding]:
    is_split = any(edit.kind == "split" and not edit.is_locked for edit in entry.edits)
    if is_split and not entry.is_observed:
        remedy = f"Add {saved.task.target!r} to the table"
        if saved.claims:
            remedy = f"Give the claims with {option('claims')}"
        message = "No outcomes say how the pieces of a split cell differ, so they stay alike."
        yield Finding("no_outcomes", f"{message} {remedy}.", "medium")

"""Apply an actuary's judgement to rating tables, and refit the rest around it."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from operator import call
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd
from msgspec import structs

from rowkin.api.model import HoldsModel, LoadedModel
from rowkin.api.policies import Policies, read_policies, require_one_price
from rowkin.api.price_changes import IMPACT_FILE, Impact, RowPrices, compared
from rowkin.data.names import match_name
from rowkin.data.output.manifest import FINGERPRINTS_SUFFIX
from rowkin.diagnostics.relativities import (
    RELATIVITIES_FILE,
    Experience,
    in_one_frame,
    relativities,
)
from rowkin.dislocation.drivers import Priced
from rowkin.errors import require, suggestion
from rowkin.families.scales import LOG
from rowkin.findings import Finding, worst_first
from rowkin.handover.perils import PerilTariff, whole_tariff
from rowkin.handover.tariff import Tariff
from rowkin.options.public import options_of, public
from rowkin.options.reading import Reading
from rowkin.options.revising import RevisionKeywords, RevisionOptions
from rowkin.options.task import Names
from rowkin.options.using import UseOptions
from rowkin.persistence.loading import as_saved
from rowkin.persistence.revisions import Edit, LogEntry, Revisions
from rowkin.persistence.saved import SavedModel
from rowkin.predictors.placing import Placing
from rowkin.problem.rows import FEWEST_USABLE_ROWS
from rowkin.provenance import note_inputs
from rowkin.records import Array
from rowkin.revising.drafts import TariffDraft
from rowkin.revising.models import RevisedModel, Rows, revise_model, tariff_alone
from rowkin.revising.reading import read_edits
from rowkin.runtime.parallel import parallel_map, single_threaded
from rowkin.runtime.progress import announce
from rowkin.spelling import option
from rowkin.stats.intervals import Estimate


@dataclass(frozen=True, repr=False, kw_only=True)
class Revision(HoldsModel):
    """A revised model, with what the revision did.

    Attributes
    ----------
    earlier
        The rating tables of each peril as they were.
    entry
        Its entry in the model's log. None if nothing was edited.
    cost
        The deviance that it adds on the table's outcomes. None if there are none.
    impact
        How prices move. None if too few are above zero for a change to be a share of them.
    experience
        For each table, its cells' observed relativities beside their factors.
    """

    model: LoadedModel
    earlier: Mapping[str, Tariff]
    entry: LogEntry | None
    cost: Estimate | None
    impact: Impact | None
    by_row: RowPrices
    experience: Mapping[str, pd.DataFrame]
    findings: tuple[Finding, ...]

    def __repr__(self) -> str:
        return f"<Revision of {self.model.task.target!r}: see .edits, .tariff and .impact>"

    @property
    def tariff(self) -> Tariff | PerilTariff:
        """The revised rating tables."""
        return whole_tariff(self.model.tariffs)

    @property
    def edits(self) -> pd.DataFrame:
        """A row for each edit, with its value `before` and `after`, and its `cost`."""
        edits = self.entry.edits if self.entry else ()
        return pd.DataFrame(map(structs.astuple, edits), columns=Edit.__struct_fields__)

    def files(self) -> dict[str, Any]:
        return {
            **self.model.files(),
            **self.tariff.files(),
            IMPACT_FILE: self.by_row.frame(),
            RELATIVITIES_FILE: in_one_frame(self.experience),
        }

    def summary(self) -> dict[str, Any]:
        revisions = self.model.revisions
        return {
            "model": self.model.chosen,
            "edits": self.edits,
            "cost": self.cost,
            "impact": self.impact.summary() if self.impact else None,
            "revisions": revisions.log if revisions else (),
            "findings": [each.summary() for each in self.findings],
        }


@public(Reading, UseOptions, RevisionOptions)
def revise(
    model: Any,
    table: Any,
    *,
    edits: Any,
    **options: Unpack[RevisionKeywords],
) -> Revision:
    """Lock the cells that were edited, refit the others around them, and rebalance the base rate.

    The free cells take the values that come nearest, in deviance on the table's rows, to the
    tables as first fitted. Within a cell that was split, the outcomes say how the pieces differ.
    The total of the predictions stays as it was, unless the base rate is edited, and base cells
    stay at 1. The model that is given is never changed.

    Parameters
    ----------
    model
        A model file, a loaded model, a study, a premium or an earlier revision.
    table
        The policies, as a path or a data frame: usually those that it was fitted on.
    edits
        The edited rating_tables.csv or .xlsx; the tariff's `lookup` or `tables` after editing; a
        mapping such as ``{"region": {"North": 1.2}}``; or a list of those.

    Returns
    -------
    Revision
        The new `model` and `tariff`, the `edits` with each one's cost, and the `impact`.

    Examples
    --------
    >>> import rowkin
    >>> from rowkin.data.examples import motor_portfolio
    >>> policies = motor_portfolio(20_000)[["claims", "years", "region", "past_claims"]]
    >>> study = rowkin.fit(policies, "claims", exposure="years", models=["tables"], effort="quick")
    >>> revision = revise(study, policies, edits={"region": {"Capital": 1.2}})
    >>> revision.edits[["table", "cell", "after"]].round(4).to_numpy().tolist()
    [['region', 'Capital', 1.2]]
    """
    asked = RevisionOptions(**options_of(RevisionOptions, options))
    given = as_saved(model)
    require(
        given.tariffs,
        f"The model has no rating tables to revise. Fit it with {option('models', 'tables')}.",
    )
    require_one_price(given, "revise")
    saved = tariff_alone(given)
    sources = edits if isinstance(edits, list | tuple) else [edits]
    is_file = isinstance(model, str | os.PathLike)
    note_inputs([*sources, is_file and f"{model}{FINGERPRINTS_SUFFIX}"])
    files = [Path(each).name for each in sources if isinstance(each, str | os.PathLike)]
    announce("Reading the edits and the table")
    drafts, findings = _drafts(saved, edits, asked.lock, asked.unlock)
    reading = options_of(Reading, options)
    policies = read_policies(saved, table, asked.claims, reading, asked.bad_rows)
    announce("Refitting")
    with single_threaded():
        features = saved.models[saved.chosen].members[0].encoder.values(policies.frame)
        rows = _fitted_rows(saved, policies, features)
        revised = revise_model(
            saved, drafts, rows, refit=asked.refit, source=", ".join(files), note=asked.note
        )
        before, after = _rates(saved, revised, features)
        by_row = RowPrices.of(saved, policies, before, after, asked.id)
        exhibits: list[Callable[[], Any]] = [
            partial(_impact, saved, revised.saved, policies, by_row),
            partial(_relativities, revised.saved, rows),
        ]
        impact, experience = parallel_map(call, exhibits, jobs=options.get("jobs"))
    findings = [*revised.findings, *findings, *_choice_findings(given), *policies.findings]
    return Revision(
        model=LoadedModel(**structs.asdict(revised.saved)),
        earlier=saved.tariffs,
        entry=revised.entry,
        cost=revised.cost,
        impact=impact,
        by_row=by_row,
        experience=experience,
        findings=worst_first(findings),
    )


def _drafts(
    saved: SavedModel, edits: Any, lock: Names, unlock: Names
) -> tuple[dict[str, TariffDraft], list[Finding]]:
    lock, unlock = _table_names(saved, lock, "lock"), _table_names(saved, unlock, "unlock")
    require(
        not {*lock} & {*unlock},
        f"Give a table to {option('lock')} or to {option('unlock')}, not both.",
    )
    return read_edits(
        edits, saved.tariffs, saved.revisions or Revisions(), lock=lock, unlock=unlock
    )


def _choice_findings(given: SavedModel) -> list[Finding]:
    message = (
        f"The earlier file predicts by {given.chosen} unless told otherwise. The revised one holds "
        "only the rating tables, and every figure here compares those."
    )
    return [] if given.chosen == given.tariff_model else [Finding("tables_only", message, "medium")]


def _table_names(saved: SavedModel, given: Names, name: str) -> list[str]:
    """A name without its peril stands for that table of every peril."""
    full_names: dict[str, list[str]] = {}
    for tariff in saved.tariffs.values():
        for table in tariff.predictor.tables:
            full = tariff.name(table)
            for spelling in {full, full.removeprefix(f"{tariff.peril}: ")}:
                full_names.setdefault(spelling, []).append(full)
    names = []
    for each in given:
        found = match_name(each, full_names) or match_name(each.replace(" x ", " × "), full_names)
        hint = suggestion(each, full_names)
        require(found, f"{option(name)} names {each!r}, which is no table of the model. {hint}")
        names += full_names[str(found)]
    return names


def _rates(saved: SavedModel, revised: RevisedModel, features: Array) -> tuple[Array, Array]:
    """Those of every row, before and after. The refit has them, if it was on every row."""
    if revised.rates and len(revised.rates[0]) == len(features):
        return revised.rates
    placing = Placing(features)

    def of(model: SavedModel) -> Array:
        parts = [placing.linear_predictor(each.predictor) for each in model.tariffs.values()]
        return np.sum(
            [model.task.family.inverse_link(each[:, None])[:, 0] for each in parts], axis=0
        )

    return of(saved), of(revised.saved)


def _fitted_rows(saved: SavedModel, policies: Policies, features: Array) -> Rows:
    """Those with an outcome, on which the fit balanced, unless the table has none."""
    is_known = ~np.isnan(policies.outcome.y)
    is_observed = (
        saved.tariffs.keys() <= policies.by_peril.keys() and is_known.sum() >= FEWEST_USABLE_ROWS
    )
    is_fitted = is_known if is_observed else policies.is_usable
    rows = slice(None) if is_fitted.all() else np.flatnonzero(is_fitted)
    return Rows(
        placing=Placing(np.asfortranarray(features[rows])),
        outcome=policies.outcome.take(rows),
        by_peril={peril: policies.by_peril[peril][rows] for peril in saved.tariffs if is_observed},
    )


def _impact(
    old: SavedModel, new: SavedModel, policies: Policies, by_row: RowPrices
) -> Impact | None:
    # A policy with none of the optional covers costs nothing, before and after.
    is_charged = (by_row.before != 0) | (by_row.after != 0)
    if not np.array_equal(by_row.comparable(policies), policies.is_usable & is_charged):
        return None
    before, after = (Priced(each, each.chosen, policies.frame) for each in (old, new))
    return compared(policies, by_row, before, after)


def _relativities(saved: SavedModel, rows: Rows) -> dict[str, pd.DataFrame]:
    found: dict[str, pd.DataFrame] = {}
    if saved.task.family.scale is LOG:
        for peril in rows.by_peril:
            outcome = rows.of(saved.tariffs[peril])
            experience = Experience(
                values=rows.placing.values,
                exposure=outcome.volume,
                actual=outcome.weight * outcome.y,
            )
            found |= relativities(saved.tariffs[peril], experience)
    return found

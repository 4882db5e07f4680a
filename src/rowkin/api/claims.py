"""The claims of a later table of policies, read as those of a saved premium were."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rowkin.api.holdout import LabelledRows, labelled_rows
from rowkin.data.claims.ledger import Ledger
from rowkin.data.claims.netting import Claims
from rowkin.data.files import Table, read_table
from rowkin.data.frames import with_columns
from rowkin.errors import OptionError, require
from rowkin.findings import Finding, counted
from rowkin.options.reading import for_other_files
from rowkin.options.task import BadRows
from rowkin.persistence.later_tables import read_inputs
from rowkin.persistence.saved import SavedModel
from rowkin.predictors.perils import cover_table, has_cover
from rowkin.spelling import option


def later_claims(
    saved: SavedModel,
    policies: Table,
    claims: Any,
    reading: Mapping[str, Any],
    bad_rows: BadRows = "stop",
) -> tuple[Claims, list[Finding]]:
    """`claims` is a path or a frame, and `reading` holds the options for reading the policies."""
    if saved.claims is None:
        raise OptionError(
            f"{option('claims')} needs a model that the premium command of this version made. "
            f"Give this one a table with the column {saved.task.target!r}."
        )
    table = read_table(claims, **for_other_files(reading)).without_empty_rows()
    ledger = Ledger.read(policies, table, saved.claims, bad_rows)
    found = ledger.claims.of_policies(policies.cells.index.to_numpy())
    return found, [*ledger.findings, *_on_uncovered(saved, policies, found)]


def _on_uncovered(saved: SavedModel, policies: Table, claims: Claims) -> Iterator[Finding]:
    """The claims for an optional peril that the tariff charges their policies nothing for."""
    for peril, tariff in saved.tariffs.items():
        if not (peril and (table := cover_table(tariff.predictor)) and claims.counts[peril]):
            continue
        own = claims.of_peril(peril)
        claimants, claimant = np.unique(own.policy, return_inverse=True)
        claimed = policies.take(claimants)
        frame = read_inputs(saved, claimed, needs_exposure=False).frame
        lacks_cover = ~has_cover(tariff.predictor, saved.baseline.encoder.values(frame))
        if rows := tuple(claimed.cells.index[lacks_cover].tolist()):
            is_uncovered = lacks_cover[claimant]
            column = tariff.info[table.axes[0].index].source
            message = (
                f"{counted(int(is_uncovered.sum()), 'claim')} for {peril!r}, worth "
                f"{own.net_amount[is_uncovered].sum():,.0f}, fell on policies that lack the cover "
                f"by {column!r}, and pay nothing for it. The first such policy is in row "
                f"{rows[0]:,}. Check that column, and the ids of the claims."
            )
            yield Finding("uncovered_claims", message, "high", (column,), rows)


def claim_amounts(
    saved: SavedModel, policies: Table, claims: Any, reading: Mapping[str, Any]
) -> tuple[pd.DataFrame, list[Finding]]:
    """Each policy's cost, net of all recoveries, with a column for each of `saved.tariffs`."""
    found, findings = later_claims(saved, policies, claims, reading)
    amounts = found.by_policy(found.net_amount, len(policies))
    return amounts.set_axis(policies.cells.index), findings


def labelled_with_claims(
    saved: SavedModel, table: Table, claims: Any, reading: Mapping[str, Any], bad_rows: BadRows
) -> tuple[Table, LabelledRows, Claims | None]:
    """The table with its target, from any `claims`; its rows to score; and those claims."""
    target = table.find(saved.task.target)
    if claims is None:
        require(
            target or saved.claims is None,
            f"The table has no {saved.task.target!r}. Give its claims with {option('claims')}.",
        )
        return table, labelled_rows(saved, table, bad_rows), None
    found, findings = later_claims(saved, table, claims, reading, bad_rows)
    # Training rows are known by their own totals, before the recoveries that all rows share.
    totals = {target or saved.task.target: np.bincount(found.policy, found.amount, len(table))}
    table = replace(table, cells=with_columns(table.cells, totals))
    labelled = labelled_rows(saved, table, bad_rows)
    net = np.bincount(found.policy, found.net_amount, len(table))
    outcome = replace(labelled.outcome, y=net[table.cells.index.get_indexer(labelled.frame.index)])
    return table, replace(labelled, outcome=outcome, findings=findings + labelled.findings), found

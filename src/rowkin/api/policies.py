"""A table of policies as `revise` and `impact` read it: every row, with its outcome if known."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from rowkin.checks.wild_cells import capped_target
from rowkin.data.files import Table, read_table
from rowkin.errors import DataError, require
from rowkin.findings import Finding, Severity, counted
from rowkin.options.task import BadRows, TaskSpec
from rowkin.outcome import Outcome
from rowkin.persistence.later_tables import read_inputs
from rowkin.persistence.saved import SavedModel
from rowkin.predictors.perils import ALL_PERILS
from rowkin.problem.rows import FEWEST_USABLE_ROWS, read_amounts, usable_rows
from rowkin.records import Array


@dataclass(frozen=True, kw_only=True)
class Policies:
    """All rows of a table, in order.

    Attributes
    ----------
    outcome
        Its `y` is NaN where it is unknown. Its exposure is 1 if the table has none.
    by_peril
        The same `y` for each of the model's tariffs, where the table or its claims tell it.
    is_usable
        Whether a row is possible, and has some exposure and weight.
    """

    table: Table
    frame: pd.DataFrame
    outcome: Outcome
    by_peril: Mapping[str, Array]
    is_usable: Array
    findings: list[Finding]


def require_one_price(saved: SavedModel, command: str) -> None:
    family = saved.task.family
    require(
        family.n_outputs == 1 and not family.is_staged,
        f"{command} needs a model of a count, an amount or two classes, which gives each row "
        "one price. This one is of several classes, or of a time to an event.",
    )


def read_policies(
    saved: SavedModel, source: Any, claims: Any, reading: Mapping[str, Any], bad_rows: BadRows
) -> Policies:
    table = read_table(source, **reading)
    frame, exposure, findings = read_inputs(saved, table, needs_exposure=False)
    spec = TaskSpec(
        target=table.find(saved.task.target) or "",
        exposure=table.find(saved.exposure.name) if saved.exposure else None,
        weight=table.find(saved.weight) if saved.weight else None,
        bad_rows=bad_rows,
    )
    y, by_peril, of_claims = _outcomes(saved, table, claims, reading)
    if saved.exposure and not spec.exposure:
        message = (
            f"The table has no {saved.exposure.name!r}, so each row is priced for one unit of "
            "exposure, and no outcome is used."
        )
        findings.append(Finding("no_exposure", message, "medium"))
        exposure, y, by_peril = np.ones(len(table)), np.full(len(table), np.nan), {}
    weight = read_amounts(table, spec.weight)[1]
    outcome = Outcome.of(y, weight=weight, exposure=exposure, group=_subjects(saved, table))
    is_usable, of_rows = _usable(saved, table, spec, outcome, has_claims=claims is not None)
    outcome = replace(outcome, y=np.where(is_usable, y, np.nan))
    findings += _unlabelled_findings(table, spec, outcome, is_usable)
    if saved.caps_wild_cells and claims is None:
        outcome, of_wild_cells = _capped(saved, outcome, frame)
        findings += of_wild_cells
    return Policies(
        table=table,
        frame=frame,
        outcome=outcome,
        by_peril=by_peril or {ALL_PERILS: outcome.y},
        is_usable=is_usable,
        findings=[*of_claims, *of_rows, *findings],
    )


def _capped(
    saved: SavedModel, outcome: Outcome, frame: pd.DataFrame
) -> tuple[Outcome, list[Finding]]:
    is_known = ~np.isnan(outcome.y)
    capped, findings, _ = capped_target(outcome.take(is_known), saved.task, frame[is_known])
    y = outcome.y.copy()
    y[is_known] = capped.y
    return replace(outcome, y=y), findings


def _unlabelled_findings(
    table: Table, spec: TaskSpec, outcome: Outcome, is_usable: Array
) -> list[Finding]:
    is_empty = np.isnan(outcome.y) & is_usable
    if not 0 < is_empty.sum() < is_usable.sum():
        return []
    rows = tuple(table.cells.index[is_empty].tolist())
    message = (
        f"{spec.target!r} is empty in {counted(len(rows), 'row')}. Those are priced, and play no "
        "part in a refit, its balance or a loss ratio. If empty means none, write 0 there."
    )
    # A column of claims with no zero at all most likely leaves them empty.
    severity: Severity = "low" if (outcome.y == 0).any() else "medium"
    return [Finding("empty_target", message, severity, (spec.target,), rows)]


def _outcomes(
    saved: SavedModel, table: Table, claims: Any, reading: Mapping[str, Any]
) -> tuple[Array, dict[str, Array], list[Finding]]:
    if claims is not None:
        # Joining claims loads what nothing else here needs.
        from rowkin.api.claims import claim_amounts

        amounts, findings = claim_amounts(saved, table, claims, reading)
        by_peril = {str(peril): column.to_numpy() for peril, column in amounts.items()}
        return amounts.sum(axis="columns").to_numpy(), by_peril, findings
    has_target = table.find(saved.task.target)
    return saved.outcome_of(table).y if has_target else np.full(len(table), np.nan), {}, []


def _subjects(saved: SavedModel, table: Table) -> Array:
    """Rows of one group, or else of one id, are not independent.

    Ids match only as typed: on a large book, `read_groups` would add a tenth to the whole run.
    """
    present = [table.find(each) for each in (saved.group, saved.id) if each]
    name = next(filter(None, present), None)
    alone = np.arange(len(table))
    if name is None:
        return alone
    cells = table.cells[name]
    return np.where(cells.isna() | (cells == ""), len(table) + alone, pd.factorize(cells)[0])


def _usable(
    saved: SavedModel, table: Table, spec: TaskSpec, outcome: Outcome, *, has_claims: bool
) -> tuple[Array, list[Finding]]:
    """A row with no outcome is held to the rules of an outcome that is surely possible."""
    is_unknown = np.isnan(outcome.y) | has_claims
    y = np.where(is_unknown, outcome.exposure != 0, outcome.y)
    is_empty = ~table.cells.index.isin(table.without_empty_rows().cells.index)
    is_usable, findings = usable_rows(
        table, spec, saved.task.family, replace(outcome, y=np.where(is_empty, np.nan, y))
    )
    if is_usable.sum() < FEWEST_USABLE_ROWS:
        raise DataError(
            f"The table has only {counted(int(is_usable.sum()), 'usable row')}; at least "
            f"{FEWEST_USABLE_ROWS} are needed. Give the whole portfolio."
        )
    return is_usable, findings

"""A pure premium: frequency times capped severity times a loading for large losses."""

import os
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from msgspec import structs

from rowkin.api.inputs import set_up
from rowkin.data.files import Table, read_table
from rowkin.data.schema import Column
from rowkin.errors import DataError, require
from rowkin.families import Family, Gamma, Outcome, Tweedie
from rowkin.findings import Finding, counted, worst_first
from rowkin.models.tables import Tabular
from rowkin.options.reading import Reading
from rowkin.persistence.saved import SavedModel
from rowkin.predictors.fitted import Fitted
from rowkin.predictors.joining import join
from rowkin.predictors.tables import Tables
from rowkin.predictors.tariff import TARIFF_FILES, Tariff
from rowkin.prepare.features import Features
from rowkin.problem.problem import entity_keys, read_amounts
from rowkin.problem.target import Target
from rowkin.records import Array
from rowkin.runtime.parallel import single_threaded
from rowkin.selection.folds import learn_encoder
from rowkin.stats.intervals import Estimate, estimate, ratio

_CAP_QUANTILE = 0.99
_COUNT = "(claims with an amount)"


@dataclass(frozen=True, repr=False)
class Premium:
    """A pure-premium tariff and its parts.

    Attributes
    ----------
    tariff
        The premium for one unit of exposure, with the loading and the balance in its base.
    frequency, severity
        The tariffs of claims for one unit of exposure, and of a capped claim's size.
    loading
        All amounts over capped amounts.
    balance
        The further factor that makes the premiums add up to `total`, the actual amounts.
    """

    model: SavedModel
    tariff: Tariff
    frequency: Tariff
    severity: Tariff
    cap: float
    loading: Estimate
    balance: float
    total: float
    findings: tuple[Finding, ...]

    def predict(self, table: Any, **options: Any) -> pd.DataFrame:
        """Each policy's premium over its exposure. See `rowkin.predict`."""
        return self.model.predict(table, **options)

    def save(self, path: str | os.PathLike[str]) -> None:
        self.model.save(path)

    def files(self) -> dict[str, Any]:
        return {"model.rowkin": self.model, **dict.fromkeys(TARIFF_FILES, self.tariff)}

    def summary(self) -> dict[str, Any]:
        figures = {key: getattr(self, key) for key in ("cap", "loading", "balance", "total")}
        return figures | {"findings": [finding.summary() for finding in self.findings]}


def premium(
    policies: Any,
    claims: Any,
    *,
    id: str,
    amount: str,
    exposure: str,
    count: str | None = None,
    cap: float | None = None,
    frequency: Tabular | None = None,
    severity: Tabular | None = None,
    **options: Any,
) -> Premium:
    """Fit rating tables of frequency and of capped severity, and multiply them into one tariff.

    A policy's claims are its rows in `claims` with an amount above zero, so that both models
    count the same thing.

    Parameters
    ----------
    policies, claims
        Paths or data frames, with a row for each policy and for each claim.
    id
        The column of both tables that names the policy.
    amount
        The column of `claims` with each claim's cost.
    exposure
        The column of `policies` with the time at risk.
    count
        The policies' own count of claims, if any. It is compared with `claims`, and is no input.
    cap
        The most of one claim that the severity model sees. By default the 99th percentile.
    frequency, severity
        Unfitted `RatingTables`, for their options.
    **options
        Those of `fit` that read and prepare columns, such as `drop`, `bands` and `bad_rows`.
    """
    require(cap is None or cap > 0, f"cap must be above zero, not {cap}.")
    require(not (severity and severity.offset), "Give the offset to the frequency model.")
    require(not options.get("weight"), "A premium takes no weight: it balances on actual amounts.")
    reading = {key: options[key] for key in vars(Reading()) if key in options}
    policies = read_table(policies, **reading).without_empty_rows()
    claims = read_table(claims, **reading).without_empty_rows()
    owner, amounts, findings = _match(policies, claims, id, amount)
    counts = np.bincount(owner, minlength=len(policies))
    if count:
        findings += _compare_counts(policies, policies.column(count, "count"), counts)
        policies = replace(policies, cells=policies.cells.drop(columns=policies.find(count)))
    policies = replace(policies, cells=policies.cells.assign(**{_COUNT: counts}))
    problem, procedure = set_up(
        policies, _COUNT, options | {"id": id, "exposure": exposure, "task": "count"}
    )
    position = problem.frame.index.get_indexer(policies.cells.index[owner])
    owner, amounts, outcome = position[position >= 0], amounts[position >= 0], problem.outcome
    cap = cap or float(f"{np.quantile(amounts, _CAP_QUANTILE):.2g}")
    capped, has_claims = np.minimum(amounts, cap), outcome.y > 0
    sizes = Outcome(
        np.bincount(owner, capped, len(outcome)), outcome.weight, outcome.y, outcome.group
    )
    encoder = learn_encoder(problem, procedure, slice(None))
    features = encoder.encode(problem.frame)
    often = _tariff(frequency, features, outcome, problem.family)
    large = _tariff(severity, features.take(has_claims), sizes.take(has_claims), Gamma())
    loading = estimate([ratio(amounts, capped, "positive")], [owner])
    tables = join([often.predictor, large.predictor], features.values, outcome.exposure)
    factor = amounts.sum() / (
        outcome.exposure @ np.exp(tables.linear_predictor(features.values)[:, 0])
    )
    tables = structs.replace(tables, base=tables.base + np.log(factor))
    target = Target(Column(claims.column(amount, "amount"), "number"), Tweedie())
    model = SavedModel.of(
        replace(problem, target=target),
        encoder,
        {
            "baseline": Fitted(Tables(np.log([amounts.sum() / outcome.exposure.sum()]))),
            "tables": Fitted(tables),
        },
        "tables",
        {},
    )
    tariff = Tariff(tables, encoder.info, target.family)
    return Premium(
        model,
        tariff,
        often,
        large,
        cap,
        loading,
        float(factor / loading.value),
        float(amounts.sum()),
        worst_first([*findings, *problem.findings]),
    )


def _tariff(model: Tabular | None, features: Features, outcome: Outcome, family: Family) -> Tariff:
    model = model or Tabular()
    require(isinstance(model, Tabular), "frequency and severity must be RatingTables.")
    model.check(features.info, family)
    with single_threaded():
        predictor = model.learn(features, outcome, family).fitted.predictor
    assert isinstance(predictor, Tables)
    return Tariff(predictor, features.info, family)


def _match(
    policies: Table, claims: Table, id: str, amount: str
) -> tuple[Array, Array, list[Finding]]:
    """The policy's position and the amount of each claim that has both."""
    own, theirs = (entity_keys(table.cells[table.column(id, "id")]) for table in (policies, claims))
    if (bad := (own.codes < 0) | pd.Series(own.codes).duplicated().to_numpy()).any():
        raise DataError(
            f"Row {policies.cells.index[bad][0]} of the policies has an empty or repeated {id!r}, "
            "so claims cannot be matched. Give each row its own."
        )
    rows = np.append(np.argsort(own.codes), -1)[pd.Index(own.distinct).get_indexer(theirs.distinct)]
    owner = np.append(rows, -1)[theirs.codes]
    amounts = read_amounts(claims, claims.column(amount, "amount"))[1]
    if (bad := ~(amounts >= 0)).any():
        raise DataError(
            f"Row {claims.cells.index[bad][0]} of the claims has an empty or negative {amount!r}. "
            "Estimate it, net it against its claim, or delete the row."
        )
    usable, findings = (owner >= 0) & (amounts > 0), []
    if usable.sum() < 10:
        raise DataError(
            f"Only {usable.sum()} claims have an amount and match a policy by {id!r}; at least 10 "
            "are needed. Check that both tables spell the ids alike."
        )
    if (lost := owner < 0).any():
        message = (
            f"Left out {counted(lost.sum(), 'claim')} of no known policy, worth "
            f"{amounts[lost].sum():,.0f} ({amounts[lost].sum() / amounts.sum():.1%} of all)."
        )
        findings.append(
            Finding(
                "unmatched_claims",
                message,
                "medium",
                (id,),
                tuple(claims.cells.index[lost].tolist()),
            )
        )
    return owner[usable], amounts[usable], findings


def _compare_counts(policies: Table, name: str, counts: Array) -> list[Finding]:
    stated = np.nan_to_num(read_amounts(policies, name)[1])
    rows = tuple(policies.cells.index[stated != counts].tolist())
    message = (
        f"{name!r} counts {stated.sum():,.0f} claims, but {counts.sum():,} have an amount; "
        f"{counted(len(rows), 'policy', 'policies')} differ. The premium covers those with an "
        "amount."
    )
    return [Finding("counts_differ", message, "medium", (name,), rows)] if rows else []

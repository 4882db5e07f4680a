"""A pure premium: frequency times capped severity times a loading for large losses."""

from dataclasses import dataclass, replace
from typing import Any, Literal, Unpack

import numpy as np
from msgspec import structs

from rowkin.api.inputs import STUDY_GROUPS, Setup, set_up
from rowkin.api.model import HoldsModel, LoadedModel
from rowkin.data.files import read_table
from rowkin.data.frames import with_columns
from rowkin.data.schema import Column
from rowkin.errors import require
from rowkin.export.tariff import TARIFF_FILES, Tariff
from rowkin.families import Gamma, Tweedie
from rowkin.findings import Finding, worst_first
from rowkin.models.rating.intervals import with_intervals
from rowkin.models.rating.posterior import Posterior, posteriors
from rowkin.models.sample import Sample
from rowkin.models.tables import Tabular
from rowkin.options.public import options_of, public
from rowkin.options.reading import Reading, ReadingKeywords, for_other_files
from rowkin.options.study import BASELINE, EncodingKeywords, RunKeywords
from rowkin.options.task import ColumnKeywords
from rowkin.predictors.joining import join
from rowkin.predictors.tables import Tables
from rowkin.problem.claims import Claims, compare_counts, match_claims
from rowkin.records import Array
from rowkin.runtime.parallel import single_threaded
from rowkin.selection.folds import learn_encoder, observed_sample
from rowkin.spelling import option
from rowkin.stats.intervals import Estimate, estimate, ratio
from rowkin.tasks import Count, Regression, Task

# The largest hundredth of the claims are too few to say which risks they belong to.
_CAP_QUANTILE = 0.99
_COUNT = "(claims with an amount)"
_TARIFF_MODEL = "tables"


@dataclass(frozen=True, repr=False, kw_only=True)
class Premium(HoldsModel):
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

    model: LoadedModel
    tariff: Tariff
    frequency: Tariff
    severity: Tariff
    cap: float
    loading: Estimate
    balance: float
    total: float
    findings: tuple[Finding, ...]

    def files(self) -> dict[str, Any]:
        return {**self.model.files(), **dict.fromkeys(TARIFF_FILES, self.tariff)}

    def summary(self) -> dict[str, Any]:
        figures = {key: getattr(self, key) for key in ("cap", "loading", "balance", "total")}
        return figures | {"findings": [finding.summary() for finding in self.findings]}


class PremiumKeywords(ReadingKeywords, ColumnKeywords, EncodingKeywords, RunKeywords, total=False):
    family: Literal["poisson", "negative_binomial", "zero_inflated"] | None


@public(*STUDY_GROUPS)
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
    **options: Unpack[PremiumKeywords],
) -> Premium:
    """Fit rating tables of frequency and of capped severity, and multiply them into one tariff.

    The premium is ``exposure * frequency * severity * loading * balance``. A policy's claims are
    its rows in `claims` with an amount above zero, so that both models count the same thing.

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

    Returns
    -------
    Premium
        The joint `tariff`, its two parts, and the `cap`, `loading` and `balance`.

    References
    ----------
    Ohlsson and Johansson (2010). Non-Life Insurance Pricing with Generalized Linear Models.
    Springer.
    """
    require(cap is None or cap > 0, f"{option('cap')} must be above zero, not {cap}.")
    frequency = _checked(frequency, "frequency")
    severity = _checked(severity, "severity")
    require(not severity.offset, "Give the offset to the frequency model.")
    reading = options_of(Reading, options)
    policies = read_table(policies, **reading).without_empty_rows()
    claims = read_table(claims, **for_other_files(reading)).without_empty_rows()

    matched, findings = match_claims(policies, claims, id, amount)
    counts = np.bincount(matched.policy, minlength=len(policies))
    cells = with_columns(policies.cells, {_COUNT: counts})
    if count:
        count = policies.column(count, option("count"))
        findings += compare_counts(policies, count, counts)
        cells = cells.drop(columns=count)
    roles = {"id": id, "exposure": exposure, "task": Count.name}
    # The counts are those of the claims themselves, so none of them can be capped.
    given = {**frequency.task_options, **options, **roles, "wild_cells": "keep"}
    setup = set_up(replace(policies, cells=cells), _COUNT, given)

    # Screening may have left some policies out, and their claims go with them.
    position = setup.problem.frame.index.get_indexer(policies.cells.index[matched.policy])
    kept = Claims(position[position >= 0], matched.amount[position >= 0])
    task = Regression(Tweedie(), Column(claims.column(amount, option("amount")), "number"))
    # Two digits make a cap that can be filed.
    cap = cap or float(f"{np.quantile(kept.amount, _CAP_QUANTILE):.2g}")
    result = _priced(setup, kept, task, cap, frequency, severity)
    return replace(result, findings=worst_first([*findings, *result.findings]))


def _checked(model: Tabular | None, name: str) -> Tabular:
    require(model is None or isinstance(model, Tabular), f"{option(name)} must be RatingTables.")
    return Tabular() if model is None else model


def _priced(
    setup: Setup, claims: Claims, task: Task, cap: float, frequency: Tabular, severity: Tabular
) -> Premium:
    problem = setup.problem
    counts = problem.outcome
    encoder = learn_encoder(problem, setup.options)
    features = encoder.encode(problem.frame)
    sample = observed_sample(problem, encoder, features)
    frequency_tariff, of_frequency = _tariff(frequency, sample, problem.task)

    capped = np.minimum(claims.amount, cap)
    severity_tariff, of_severity = _tariff(
        severity, _claim_sizes(sample, claims.policy, capped), Regression(Gamma())
    )
    loading = estimate([ratio(claims.amount, capped, "positive")], [claims.policy])

    parts = [frequency_tariff.predictor, severity_tariff.predictor]
    tables = join(parts, features.values, counts.exposure)
    if frequency_tariff.has_intervals and severity_tariff.has_intervals:
        tables = with_intervals(tables, [*of_frequency, *of_severity])
    total = float(claims.amount.sum())
    factor = total / (counts.exposure @ np.exp(tables.linear_predictor(features.values)[:, 0]))
    tables = structs.replace(tables, base=tables.base + np.log(factor))
    flat_rate = Tables(np.log([total / counts.exposure.sum()]))
    model = LoadedModel.of(
        replace(problem, task=task),
        encoder,
        {BASELINE: flat_rate, _TARIFF_MODEL: tables},
        chosen=_TARIFF_MODEL,
        thresholds={},
        tariff_model=_TARIFF_MODEL,
    )
    return Premium(
        model=model,
        tariff=Tariff(tables, encoder.info, task),
        frequency=frequency_tariff,
        severity=severity_tariff,
        cap=cap,
        loading=loading,
        balance=float(factor / loading.value),
        total=total,
        findings=problem.findings,
    )


def _claim_sizes(policies: Sample, policy: Array, amount: Array) -> Sample:
    """The policies with claims, each with its total amount over its number of claims."""
    counts = policies.outcome
    has_claims = counts.y > 0
    sizes = replace(counts, y=np.bincount(policy, amount, len(counts)), exposure=counts.y)
    sizes = sizes.take(has_claims)
    return Sample.of(policies.features.take(has_claims), sizes, sizes.group)


def _tariff(model: Tabular, sample: Sample, task: Task) -> tuple[Tariff, list[Posterior]]:
    stated = model.task_options.get("family", task.family.name)
    require(
        stated == task.family.name,
        f"That part of a premium is fitted as {task.family.name}, but its model has "
        f"family={stated!r}. Leave the family out.",
    )
    features = sample.features
    model.check(features.info, task)
    with single_threaded():
        result = model.learn(features, sample.outcome, task)
        predictor = result.predictor
        assert isinstance(predictor, Tables)
        found = posteriors(result.workings or [], predictor, sample, task.family)
    return Tariff(with_intervals(predictor, found), features.info, task), found

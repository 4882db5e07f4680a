"""From policies and their claims to a validated tariff of the pure premium."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from operator import call
from typing import Any, Unpack

import numpy as np
from msgspec import structs

from rowkin.api.inputs import STUDY_ALIASES
from rowkin.api.large import sampled_model
from rowkin.api.model import LoadedModel
from rowkin.api.policy_reading import policy_rows
from rowkin.api.portfolio import Portfolio, read_portfolio
from rowkin.api.premium_models import PremiumRequest
from rowkin.api.premium_result import Peril, Premium
from rowkin.api.storage import storage_findings
from rowkin.config.premium import changed_options, write_down_premium
from rowkin.config.reading import with_config
from rowkin.data.claims.netting import Claims
from rowkin.diagnostics.prediction_intervals import with_intervals
from rowkin.diagnostics.premium import Validation, validate
from rowkin.diagnostics.relativities import Claimants, relativities_of_peril
from rowkin.errors import require
from rowkin.findings import Finding, worst_first
from rowkin.handover.tariff import Tariff
from rowkin.models.base import FitResult, Model
from rowkin.models.premium.book import Book
from rowkin.models.premium.common_trend import with_common_trend
from rowkin.models.premium.covers import covered, with_some_cover
from rowkin.models.premium.model import PremiumModel
from rowkin.models.premium.peril import SEVERITY_TASK, PerilFit, PerilModels, fit_peril
from rowkin.models.tables import Tabular
from rowkin.options.premium import TARIFF, PremiumColumnKeywords, PremiumSpec
from rowkin.options.public import options_of, public
from rowkin.options.reading import Reading, ReadingKeywords
from rowkin.options.study import Effort, EncodingKeywords, FitOptions, RunKeywords
from rowkin.options.task import Names
from rowkin.persistence.filing import Filing
from rowkin.predictors.fitted import FittedModel
from rowkin.predictors.perils import sum_of_perils
from rowkin.predictors.stack import AnyPredictor
from rowkin.prepare.parts.rows import Rows
from rowkin.problem.problem import Problem
from rowkin.provenance import note_inputs
from rowkin.records import Array
from rowkin.runtime.parallel import clustered, count_jobs, parallel_map, single_threaded
from rowkin.selection.candidates import Request
from rowkin.spelling import option
from rowkin.stats.intervals import Estimate, estimate, ratio


class PremiumKeywords(
    PremiumColumnKeywords, ReadingKeywords, EncodingKeywords, RunKeywords, total=False
):
    effort: Effort
    in_parts: bool | None
    options: Mapping[str, Mapping[str, Any]] | Names


@public(Reading, FitOptions, PremiumSpec, aliases=STUDY_ALIASES)
@clustered
def premium(
    policies: Any = None,
    claims: Any = None,
    *,
    config: str | os.PathLike[str] | None = None,
    models: str | Sequence[Any] | Mapping[str, Any] | None = None,
    frequency: Tabular | None = None,
    severity: Tabular | None = None,
    cluster: Any = None,
    **options: Unpack[PremiumKeywords],
) -> Premium:
    """Fit rating tables of frequency, severity and large losses; multiply them; test the result.

    Each peril's premium is ``exposure * frequency * capped severity * large losses * balance``, and
    the whole is their sum. A policy's claims are those that cost something after recoveries, so
    that all parts count the same thing. `id`, `amount` and `exposure` are required.

    The `options` of ``tables`` hold for every part. Those of ``frequency``, ``severity``, ``large``
    or a peril's name hold for that alone.

    Parameters
    ----------
    policies, claims
        Paths or data frames, with a row for each policy and period, and for each claim or payment.
    config
        A study.toml, as an earlier run wrote it, that gives the tables and any option. Those that
        are given here win.
    models
        Tweedie models of each policy's total cost, to compare the tariff with. They are saved
        beside it. By default rating tables, under the name "direct".
    frequency, severity
        Unfitted `RatingTables`, for their options.
    cluster
        The address of a Dask scheduler, or a `Client`, to spread the fits, or the parts, over.

    Returns
    -------
    Premium
        The `tariff`, the parts of each of its `perils`, its `validation` and the `findings`.

    References
    ----------
    Ohlsson and Johansson (2010). Non-Life Insurance Pricing with Generalized Linear Models.
    Springer.
    """
    stated = {"policies": policies, "claims": claims, "models": models}
    stated = {key: value for key, value in stated.items() if value is not None} | dict(options)
    given = _with_study_file(stated, config) if config is not None else stated
    require(
        "policies" in given and "claims" in given,
        f"Give the policies and the claims, or a {option('config')} that names them.",
    )
    request = PremiumRequest.of(FitOptions(**options_of(FitOptions, given)), frequency, severity)
    given = request.parts.task_options | given
    spec = PremiumSpec(**options_of(PremiumSpec, given))
    spec.check()
    of_counts = {key: value for key, value in given.items() if key not in ("models", "options")}
    with ExitStack() as opened:
        portfolio = read_portfolio(given["policies"], given["claims"], spec, of_counts, opened)
        return _priced(portfolio, request, given)


def _with_study_file(stated: Mapping[str, Any], config: str | os.PathLike[str]) -> dict[str, Any]:
    known = ["policies", "claims", "models", *PremiumKeywords.__annotations__]
    # Other direct models must not take the options of the tariff's parts away with the old ones.
    merged = with_config(config, {key: stated[key] for key in stated if key != "models"}, known)
    if "models" in stated:
        old, new = (Request.of(FitOptions(models=each.get("models"))) for each in (merged, stated))
        gone = old.models.keys() - new.models.keys() - {TARIFF}
        merged["options"] = {
            name: own for name, own in merged["options"].items() if name not in gone
        }
        merged["models"] = stated["models"]
    note_inputs([merged.get("policies"), merged.get("claims")])
    return merged


def _priced(portfolio: Portfolio, request: PremiumRequest, given: Mapping[str, Any]) -> Premium:
    problem, options, spec = portfolio.problem, portfolio.options, portfolio.spec
    entrants = request.models(portfolio, spec, portfolio.encoder.info)
    validation = validate(problem, options, portfolio.claims_in_problem, entrants)

    book = Book.of(policy_rows(problem, portfolio.encoder), portfolio.claims)
    own = {name: model for name, model in entrants.items() if isinstance(model, Model)}
    fits, results = _fitted(portfolio, book, own)
    entries = request.entries(options)
    settings = changed_options(spec, options, problem.table.reading) | entries
    predictors = {name: each.predictor for name, each in results.items()}
    model = _saved_model(portfolio, predictors, validation, settings)
    capped = np.zeros(len(book.claims))
    for index, fit in enumerate(fits.values()):
        capped[book.claims.peril == index] = fit.capped
    capabilities = {name: each.capabilities for name, each in entrants.items()}
    findings = [*storage_findings(capabilities, model), *_on_samples(problem, entrants, results)]
    return Premium(
        model=model,
        perils={name: _peril(portfolio, book, model.tariffs[name], fits[name]) for name in fits},
        exposure=portfolio.exposure,
        loading=_loading(book.claims, capped),
        validation=validation,
        findings=worst_first([*problem.findings, *findings]),
        options=options,
        config=write_down_premium(problem, spec, options, given, entries),
    )


def _fitted(
    portfolio: Portfolio, book: Book, models: Mapping[str, Model]
) -> tuple[dict[str, PerilFit], dict[str, FitResult]]:
    """Each peril of the tariff, with its intervals, and each model's result, from all rows."""
    others = dict(models)
    tariff = others.pop(TARIFF)
    assert isinstance(tariff, PremiumModel)
    problem = portfolio.problem
    stage = "Fitting on all policies"
    if problem.in_parts:
        # Each pass is shared out among the cores, so the fits go in turn.
        jobs, threads = 1, count_jobs(portfolio.options.jobs)
        costs = problem.in_parts.rows(is_final=True)
        costs.begin(f"{stage}, in passes")
    else:
        jobs, threads = count_jobs(portfolio.options.jobs), 1
        costs = Rows(book.rows.in_memory().features, problem.outcome)
    with single_threaded():
        work: list[Any] = [
            partial(_filed, parts, book, peril)
            for peril, parts in with_common_trend(tariff.perils, book).items()
        ]
        work += [
            partial(replace(model, n_jobs=threads).learn_rows, costs, problem.task)
            for model in others.values()
        ]
        done = iter(parallel_map(call, work, jobs=jobs, stage=stage))
    fits = {peril: next(done) for peril in tariff.perils}
    whole = sum_of_perils({peril: fit.tables for peril, fit in fits.items()})
    return fits, {TARIFF: FitResult(whole)} | {name: next(done) for name in others}


def _filed(models: PerilModels, book: Book, peril: str) -> PerilFit:
    return fit_peril(models, book.of_peril(peril), is_filed=True)


def _on_samples(
    problem: Problem, names: Iterable[str], results: Mapping[str, FitResult]
) -> Iterator[Finding]:
    """The direct models that could not learn from every part. An outside one has no result."""
    if whole := problem.in_parts:
        for name in names:
            n_rows = results[name].n_sampled if name in results else len(whole.plan.splits[0].train)
            if n_rows:
                yield sampled_model(name, n_rows, whole.n_labelled)


def _saved_model(
    portfolio: Portfolio,
    predictors: Mapping[str, AnyPredictor],
    validation: Validation,
    settings: Mapping[str, Any],
) -> LoadedModel:
    problem = portfolio.problem
    claims = portfolio.claims_in_problem
    # A row is known again by its own total, which the recoveries of other rows do not change.
    own_totals = np.bincount(claims.policy, claims.amount, len(problem.frame))
    model = LoadedModel.of(
        replace(problem, outcome=replace(problem.outcome, y=own_totals)),
        portfolio.encoder,
        predictors,
        chosen=TARIFF,
        thresholds={},
        tariff_model=TARIFF,
        ranking=sorted(predictors, key=lambda name: validation.scores[name]["deviance"].value),
    )
    held_out = {name: validation.views.models[name][0] for name in predictors}
    model, _ = with_intervals(model, problem.frame.iloc[held_out[TARIFF].rows], held_out)
    filing = Filing.of(*portfolio.sources, settings, problem.left_out)
    models = model.models | {
        TARIFF: _explained_with_cover(model.models[TARIFF].members[0], portfolio)
    }
    return structs.replace(model, models=models, claims=portfolio.layout, filing=filing)


def _explained_with_cover(tariff: FittedModel, portfolio: Portfolio) -> FittedModel:
    """If every peril is optional, a row of the background may cost nothing, and give no factor."""
    if tariff.background is None or len(portfolio.covers) < len(portfolio.claims.perils):
        return tariff
    background = with_some_cover(tariff.background, tariff.encoder.info, portfolio.covers.values())
    return structs.replace(tariff, background=background)


def _peril(portfolio: Portfolio, book: Book, tariff: Tariff, fit: PerilFit) -> Peril:
    book = book.of_peril(tariff.peril)
    claims = book.claims
    claimants = Claimants(
        values=book.claimants.values,
        n_claims=book.counts.values,
        actual=np.bincount(claims.policy, claims.net_amount),
        capped=np.bincount(claims.policy, fit.capped),
    )
    parts = {"frequency": fit.frequency, "severity": fit.severity, "large": fit.large}
    cover = portfolio.covers.get(tariff.peril)
    with covered(book.rows, cover) as rows:
        relativities = relativities_of_peril(tariff, rows, claimants, parts)
    return Peril(
        tariff=tariff,
        frequency=replace(tariff, predictor=fit.frequency, task=portfolio.count_task),
        severity=replace(tariff, predictor=fit.severity, task=SEVERITY_TASK),
        large=replace(tariff, predictor=fit.large, task=SEVERITY_TASK),
        n_claims=len(claims),
        n_large=int(np.count_nonzero(claims.amount > fit.capped)),
        total=float(claims.net_amount.sum()),
        cap=fit.cap,
        loading=_loading(claims, fit.capped),
        balance=fit.balance,
        net_share=float(claims.net_share[0]),
        cover=cover,
        relativities=relativities,
    )


def _loading(claims: Claims, capped: Array) -> Estimate:
    excess = estimate([ratio(claims.amount - capped, capped, "positive")], [claims.policy])
    return excess.map(scale=1, shift=1)

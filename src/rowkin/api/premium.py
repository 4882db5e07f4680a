"""From policies and their claims to a validated tariff of the pure premium."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from operator import call
from typing import Any, Unpack

import numpy as np
from msgspec import structs

from rowkin.api.inputs import STUDY_ALIASES
from rowkin.api.model import LoadedModel
from rowkin.api.portfolio import Portfolio, read_portfolio
from rowkin.api.premium_models import PremiumRequest
from rowkin.api.premium_result import Peril, Premium
from rowkin.api.storage import storage_findings
from rowkin.config.premium import changed_options, write_down_premium
from rowkin.config.reading import with_config
from rowkin.data.claims.netting import Claims
from rowkin.diagnostics.prediction_intervals import with_intervals
from rowkin.diagnostics.premium import Validation, validate
from rowkin.diagnostics.relativities import Experience, relativities
from rowkin.errors import require
from rowkin.findings import worst_first
from rowkin.handover.tariff import Tariff
from rowkin.models.base import Model
from rowkin.models.premium.common_trend import with_common_trend
from rowkin.models.premium.model import PremiumModel
from rowkin.models.premium.peril import SEVERITY_TASK, PerilFit, fit_peril
from rowkin.models.sample import Sample
from rowkin.models.tables import Tabular
from rowkin.options.premium import TARIFF, PremiumColumnKeywords, PremiumSpec
from rowkin.options.public import options_of, public
from rowkin.options.reading import Reading, ReadingKeywords
from rowkin.options.study import Effort, EncodingKeywords, FitOptions, RunKeywords
from rowkin.options.task import Names
from rowkin.persistence.filing import Filing
from rowkin.predictors.perils import sum_of_perils
from rowkin.predictors.stack import AnyPredictor
from rowkin.prepare.encoding import Encoder
from rowkin.provenance import note_inputs
from rowkin.records import Array
from rowkin.runtime.parallel import clustered, parallel_map, single_threaded
from rowkin.selection.candidates import Request
from rowkin.selection.folds import learn_encoder, observed_sample
from rowkin.spelling import option
from rowkin.stats.intervals import Estimate, estimate, ratio


class PremiumKeywords(
    PremiumColumnKeywords, ReadingKeywords, EncodingKeywords, RunKeywords, total=False
):
    effort: Effort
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
        The address of a Dask scheduler, or a `Client`, to spread the fits over.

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
    portfolio = read_portfolio(given["policies"], given["claims"], spec, of_counts)
    spec = replace(spec, time=spec.time or portfolio.layout.time)
    return _priced(portfolio, spec, request, given)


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


def _priced(
    portfolio: Portfolio, spec: PremiumSpec, request: PremiumRequest, given: Mapping[str, Any]
) -> Premium:
    problem = portfolio.problem
    options = portfolio.options
    claims = portfolio.claims
    encoder = learn_encoder(problem, options)
    entrants = request.models(portfolio, spec, encoder.info)
    validation = validate(problem, options, claims, entrants)

    sample = observed_sample(problem, encoder, encoder.encode(problem.frame))
    own = {name: model for name, model in entrants.items() if isinstance(model, Model)}
    fits, predictors = _fitted(portfolio, sample, own)
    entries = request.entries(options)
    settings = changed_options(spec, options, problem.table.reading) | entries
    model = _saved_model(portfolio, encoder, predictors, validation, settings)
    capped = np.zeros(len(claims))
    for index, fit in enumerate(fits.values()):
        capped[claims.peril == index] = fit.capped
    capabilities = {name: each.capabilities for name, each in entrants.items()}
    return Premium(
        model=model,
        perils={name: _peril(portfolio, sample, model.tariffs[name], fits[name]) for name in fits},
        loading=_loading(claims, capped),
        validation=validation,
        findings=worst_first([*problem.findings, *storage_findings(capabilities, model)]),
        options=options,
        config=write_down_premium(problem, spec, options, given, entries),
    )


def _fitted(
    portfolio: Portfolio, sample: Sample, models: Mapping[str, Model]
) -> tuple[dict[str, PerilFit], dict[str, AnyPredictor]]:
    """Each peril of the tariff, with its intervals, and each model's predictor, from all rows."""
    others = dict(models)
    tariff = others.pop(TARIFF)
    assert isinstance(tariff, PremiumModel)
    problem = portfolio.problem
    with single_threaded():
        perils = with_common_trend(tariff.perils, sample, portfolio.claims)
    work: list[Any] = [
        partial(fit_peril, parts, sample, portfolio.claims.of_peril(peril), is_filed=True)
        for peril, parts in perils.items()
    ]
    work += [
        partial(replace(model, n_jobs=1).learn, sample.features, problem.outcome, problem.task)
        for model in others.values()
    ]
    with single_threaded():
        done = iter(
            parallel_map(call, work, jobs=portfolio.options.jobs, stage="Fitting on all policies")
        )
    fits = {peril: next(done) for peril in tariff.perils}
    whole = sum_of_perils({peril: fit.tables for peril, fit in fits.items()})
    return fits, {TARIFF: whole} | {name: next(done).predictor for name in others}


def _saved_model(
    portfolio: Portfolio,
    encoder: Encoder,
    predictors: Mapping[str, AnyPredictor],
    validation: Validation,
    settings: Mapping[str, Any],
) -> LoadedModel:
    problem = portfolio.problem
    claims = portfolio.claims
    # A row is known again by its own total, which the recoveries of other rows do not change.
    own_totals = np.bincount(claims.policy, claims.amount, len(problem.frame))
    model = LoadedModel.of(
        replace(problem, outcome=replace(problem.outcome, y=own_totals)),
        encoder,
        predictors,
        chosen=TARIFF,
        thresholds={},
        tariff_model=TARIFF,
        ranking=sorted(predictors, key=lambda name: validation.scores[name]["deviance"].value),
    )
    held_out = {name: validation.views.models[name][0] for name in predictors}
    model, _ = with_intervals(model, problem.frame.iloc[held_out[TARIFF].rows], held_out)
    filing = Filing.of(*portfolio.sources, settings, problem.left_out)
    return structs.replace(model, claims=portfolio.layout, filing=filing)


def _peril(portfolio: Portfolio, sample: Sample, tariff: Tariff, fit: PerilFit) -> Peril:
    claims = portfolio.claims.of_peril(tariff.peril)
    n_rows = len(sample.outcome)
    experience = Experience(
        values=sample.features.values,
        exposure=sample.outcome.exposure,
        actual=np.bincount(claims.policy, claims.net_amount, n_rows),
        n_claims=np.bincount(claims.policy, minlength=n_rows),
        capped=np.bincount(claims.policy, fit.capped, n_rows),
        parts={"frequency": fit.frequency, "severity": fit.severity, "large": fit.large},
    )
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
        relativities=relativities(tariff, experience),
    )


def _loading(claims: Claims, capped: Array) -> Estimate:
    excess = estimate([ratio(claims.amount - capped, capped, "positive")], [claims.policy])
    return excess.map(scale=1, shift=1)

"""From a table to compared models and a saved model."""

import os
from collections.abc import Mapping, Sequence
from contextlib import closing, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from rowkin.api.inputs import STUDY_ALIASES, STUDY_GROUPS, Setup
from rowkin.api.large import sampling_findings, set_up_at_any_size
from rowkin.api.model import LoadedModel
from rowkin.api.predict import predict_table
from rowkin.api.storage import storage_findings
from rowkin.api.study import ModelResult, Study
from rowkin.config.reading import with_config
from rowkin.config.writing import StudyFile, write_down
from rowkin.data.frames import with_columns
from rowkin.diagnostics.censoring import dependent_censoring
from rowkin.diagnostics.importance import held_out_permutation, overview
from rowkin.diagnostics.prediction_intervals import shortfall_findings, with_study_intervals
from rowkin.diagnostics.relativities import relativities_of_rows
from rowkin.diagnostics.shuffles import shuffled_gains
from rowkin.diagnostics.stability import seed_movement
from rowkin.diagnostics.views import Views, read_prices
from rowkin.diagnostics.zigzags import Zigzag, zigzags
from rowkin.errors import listing, require
from rowkin.findings import Finding, counted, worst_first
from rowkin.handover.tariff import Tariff
from rowkin.models.base import Capabilities
from rowkin.options.network import EdgeKeywords
from rowkin.options.public import public
from rowkin.options.reading import ReadingKeywords
from rowkin.options.study import BASELINE, BLEND, Effort, ModelKeywords
from rowkin.options.task import Names, TaskKeywords
from rowkin.options.using import PredictOptions
from rowkin.persistence.saved import SavedModel
from rowkin.prepare.encoding import Encoder
from rowkin.problem.problem import Problem
from rowkin.problem.rows import read_amounts
from rowkin.provenance import note_inputs
from rowkin.runtime.parallel import clustered, parallel_map
from rowkin.runtime.progress import announce
from rowkin.scoring.metrics import loss_difference, loss_saved, score
from rowkin.selection.candidates import Candidates
from rowkin.selection.choice import Choice, Comparison, compare
from rowkin.selection.cross_validation import CVPredictions, plan_for
from rowkin.selection.folds import learn_encoder
from rowkin.selection.racing import race
from rowkin.selection.refit import Refit, refit
from rowkin.spelling import option
from rowkin.stats.intervals import Estimate, Scores


class FitKeywords(ReadingKeywords, EdgeKeywords, TaskKeywords, ModelKeywords, total=False):
    models: str | Sequence[Any] | Mapping[str, Any] | None
    effort: Effort
    by: Names
    shuffles: int
    seeds: int | None
    in_parts: bool | None


@public(*STUDY_GROUPS, aliases=STUDY_ALIASES)
@clustered
def fit(
    table: Any = None,
    target: str | None = None,
    *,
    config: str | os.PathLike[str] | None = None,
    cluster: Any = None,
    **options: Unpack[FitKeywords],
) -> Study:
    """Compare models of one column, score the choice honestly, and refit on all labelled rows.

    The model of least validation loss is chosen. The loss is the family's negative log likelihood,
    and the blend is ``base + sum(weight * linear_predictor)`` over the other models. Choosing and
    blending are repeated for each fold on the others, so the score is of the whole procedure.

    Parameters
    ----------
    table
        A path or a data frame.
    target
        The column to predict. Rows where it is empty are predicted, not trained on.
    config
        A study.toml, as an earlier run wrote it, that gives the table, the target and any other
        option. Those that are given here win.
    cluster
        The address of a Dask scheduler, or a `Client`, to spread the fits over.

    Returns
    -------
    Study
        The scores with their intervals, the leaderboard, the findings and the saved model.

    References
    ----------
    Varma and Simon (2006). Bias in error estimation when using cross-validation for model
    selection. BMC Bioinformatics 7.

    Breiman (1996). Stacked regressions. Machine Learning 24.

    Examples
    --------
    >>> from rowkin.data.examples import motor_portfolio
    >>> study = fit(motor_portfolio(5_000), "claims", exposure="years", models=["glm"])
    >>> study.chosen, list(study.predictions)
    ('glm', ['policy_id', 'prediction'])
    """
    stated = {"table": table, "target": target}
    given = {key: value for key, value in stated.items() if value is not None} | dict(options)
    setup, study_file = _set_up(given, config)
    in_parts = setup.problem.in_parts
    with closing(in_parts) if in_parts else nullcontext():
        return _fitted(setup, study_file)


def _fitted(setup: Setup, study_file: StudyFile) -> Study:
    problem = setup.problem
    if problem.spec.current:
        problem.task.require_option("current")
        read_prices(problem, problem.spec.current)
    require(
        len(setup.options.by) != 1 or problem.task.risk_questions(problem.outcome),
        f"{option('by')} takes two or three columns, unless the target is a risk.",
    )
    encoder = learn_encoder(problem, setup.options)
    candidates = setup.request.candidates(problem, setup.options, encoder.info)

    plan = plan_for(problem, setup.options)
    first_splits = {test.split for test in plan.first_tests}
    predictions = race(
        problem, setup.options, plan, candidates, stage="Comparing models", keep=first_splits
    )
    announce("Choosing and scoring")
    predictions, comparison = _allowing_for_censoring(predictions, compare(predictions), encoder)
    # A price that moves with the seed is hard to defend, so pricing always tries a second one.
    n_seeds = setup.options.seeds or (2 if "pricing" in problem.task.views else 1)
    refitted = refit(predictions, comparison.choice, encoder, n_seeds)
    movement = None
    if n_seeds > 1:
        movement = seed_movement(predictions, comparison.choice, refitted, encoder, n_seeds)
    model = _saved_model(predictions, comparison.choice, refitted, encoder)
    return _study(candidates, predictions, comparison, refitted, model, movement, study_file)


def _allowing_for_censoring(
    predictions: CVPredictions, comparison: Comparison, encoder: Encoder
) -> tuple[CVPredictions, Comparison]:
    """Every model is scored under the same weights, and was chosen without them."""
    problem = predictions.problem
    tested = comparison.procedure[0]
    found = dependent_censoring(problem.task, tested, encoder, problem.frame, tested.rows)
    if found is None:
        return predictions, comparison
    by_model = {name: list(map(found.applied, each)) for name, each in comparison.by_model.items()}
    procedure = list(map(found.applied, comparison.procedure))
    return (
        replace(predictions, problem=problem.noting(*found.findings)),
        replace(comparison, procedure=procedure, by_model=by_model),
    )


def _set_up(
    given: Mapping[str, Any], config: str | os.PathLike[str] | None
) -> tuple[Setup, StudyFile]:
    """Settle the study from the call and any file, and write down what was settled."""
    options = dict(given)
    if config is not None:
        options = with_config(
            config, given, known=["table", "target", *FitKeywords.__annotations__]
        )
        note_inputs([options.get("table"), options.get("edges")])
    require("table" in options, f"Give a table, or a {option('config')} that names one.")
    require("target" in options, f"Name the column to predict with {option('target')}.")
    setup = set_up_at_any_size(options["table"], options.pop("target"), options)
    if config is not None and given.keys() <= {"jobs"}:
        # The file is the whole study, and its comments are worth keeping.
        return setup, StudyFile(Path(config).expanduser().read_bytes())
    return setup, write_down(setup.problem, setup.options, setup.request, options)


def _saved_model(
    predictions: CVPredictions, choice: Choice, refitted: Refit, encoder: Encoder
) -> LoadedModel:
    own = predictions.candidates.own
    with_tariff = [name for name, model in own.items() if model.capabilities.has_tariff]
    if choice.chosen in with_tariff:
        with_tariff = [choice.chosen]
    return LoadedModel.of(
        predictions.problem,
        encoder,
        {name: result.predictor for name, result in refitted.results.items()},
        chosen=choice.chosen,
        thresholds=choice.thresholds,
        tariff_model=choice.best_of(with_tariff),
        ranking=sorted(refitted.results, key=choice.losses.__getitem__),
    )


def _study(
    entrants: Candidates,
    predictions: CVPredictions,
    comparison: Comparison,
    refitted: Refit,
    model: LoadedModel,
    movement: pd.DataFrame | None,
    config: StudyFile,
) -> Study:
    """Score the comparison, and work out all else that the report shows."""
    problem = predictions.problem
    options = predictions.options
    choice = comparison.choice
    by_model = comparison.by_model
    model, coverage = with_study_intervals(model, predictions, comparison)
    rest = _rest_weights(predictions, comparison, model)
    procedure_scores, *model_scores = parallel_map(
        rest.score if rest else partial(score, problem.task),
        [comparison.procedure, *by_model.values()],
        jobs=options.jobs,
    )
    against_baseline = [comparison.procedure, by_model[BASELINE]]
    if rest:
        against_baseline = [rest.applied(each) for each in against_baseline]
    scores = dict(zip(by_model, model_scores, strict=True))
    results = {
        name: _model_result(name, predictions, comparison, refitted, scores[name])
        for name in by_model
    }
    unlabelled, findings = _predict_unlabelled(problem, model, options.jobs)
    findings += shortfall_findings(coverage)
    findings += sampling_findings(predictions, refitted)
    weights = choice.stacking.weights.tolist() if choice.stacking else []
    whole = overview(model, problem, options)
    return Study(
        model=model,
        scores=procedure_scores,
        gain=loss_saved(problem.task, *against_baseline),
        coverage=coverage,
        models=results,
        blend_weights=dict(zip(predictions.candidates.blended, weights, strict=True)),
        dropped=tuple(name for name in entrants.models if name not in results),
        constrained=predictions.candidates.constrained_columns,
        neural_gain=_neural_gain(predictions, comparison),
        findings=worst_first(
            [*problem.findings, *findings, *refitted.findings, *_model_findings(results, model)]
        ),
        predictions=unlabelled,
        views=Views(problem, comparison.procedure, by_model),
        seed_movement=movement,
        zigzags=_zigzags(predictions, comparison, model),
        overview=whole,
        permutation=held_out_permutation(predictions, choice, whole.worth_permuting),
        shuffled_gains=shuffled_gains(predictions, entrants),
        network=_network_gain(predictions, comparison, rest),
        options=options,
        plan=predictions.plan,
        config=config,
        relativities_of_all=_relativities_of_all(problem, model),
    )


def _model_result(
    name: str, predictions: CVPredictions, comparison: Comparison, refitted: Refit, scores: Scores
) -> ModelResult:
    problem = predictions.problem
    candidate = predictions.candidates.models.get(name)
    final = refitted.results.get(name)
    first = predictions.fits[0][name].result if candidate is not None else None
    # A refit that is told its rounds holds no rows out, so the first fit has the fuller account.
    searched = first if first and first.refit_options else final
    has_unsettled_vote = any(getattr(each, "voter", None) == name for each in problem.findings)
    chosen = comparison.by_model[comparison.choice.chosen]
    return ModelResult(
        scores=scores,
        excess=loss_difference(problem.task, comparison.by_model[name], chosen),
        validation_loss=comparison.choice.losses[name] * problem.task.loss_units,
        fit_seconds=refitted.seconds[name],
        converged=(searched is None or searched.converged) and not has_unsettled_vote,
        capabilities=Capabilities() if candidate is None else candidate.capabilities,
        curve=searched.curve if searched else None,
        tables=final.tables if final else {},
    )


def _relativities_of_all(problem: Problem, model: SavedModel) -> dict[str, pd.DataFrame] | None:
    """Rows in parts are gone once the study is returned, so theirs cannot wait to be asked for."""
    tariff = model.tariff
    if not (problem.in_parts and isinstance(tariff, Tariff) and "pricing" in problem.task.views):
        return None
    rows = problem.in_parts.rows(is_final=True)
    rows.begin("Summing the experience of each cell")
    return relativities_of_rows(tariff, rows)


def _zigzags(
    predictions: CVPredictions, comparison: Comparison, model: SavedModel
) -> dict[str, Zigzag]:
    name = model.tariff_model
    if name is None or not isinstance(model.tariff, Tariff):
        return {}
    return zigzags(
        predictions, name, model.tariff, comparison.by_model[name], is_chosen=name == model.chosen
    )


def _rest_weights(predictions: CVPredictions, comparison: Comparison, model: SavedModel) -> Any:
    """For a network whose labelled nodes are unlike the rest."""
    if not predictions.problem.side:
        return None
    from rowkin.diagnostics.network_shift import rest_weights

    return rest_weights(predictions, comparison, model)


def _network_gain(predictions: CVPredictions, comparison: Comparison, rest: Any) -> Any:
    if not predictions.problem.side:
        return None
    from rowkin.diagnostics.network_ablation import network_gain

    return network_gain(predictions, comparison, rest)


def _neural_gain(predictions: CVPredictions, comparison: Comparison) -> Estimate | None:
    models = predictions.candidates.models
    neural = [name for name, model in models.items() if model.capabilities.is_neural]
    best = comparison.choice.best_of(neural)
    rival = comparison.choice.best_of([name for name in models if name not in neural])
    if best is None or rival is None:
        return None
    by_model = comparison.by_model
    return loss_difference(predictions.problem.task, by_model[rival], by_model[best])


def _predict_unlabelled(
    problem: Problem, model: SavedModel, jobs: int | None
) -> tuple[pd.DataFrame | None, list[Finding]]:
    if not len(problem.unlabelled):
        return None, []
    table = problem.table.take(problem.unlabelled)
    name = problem.spec.exposure
    exposure = read_amounts(problem.table, name)[1][problem.unlabelled]
    lacks_exposure = ~(exposure >= 0)
    findings = []
    if name and lacks_exposure.any():
        emptied = with_columns(table.cells, {name: table.cells[name].mask(lacks_exposure)})
        table = replace(table, cells=emptied)
        rows = tuple(table.cells.index[lacks_exposure].tolist())
        message = (
            f"{counted(len(rows), 'row')} to predict had no valid {name!r}, and got a rate only."
        )
        findings.append(Finding("no_exposure", message, "medium", columns=(name,), rows=rows))
    predictions = predict_table(model, table, PredictOptions(rate=bool(findings), jobs=jobs))
    return predictions, [*findings, *predictions.attrs["findings"]]


def _model_findings(results: Mapping[str, ModelResult], model: SavedModel) -> list[Finding]:
    findings = storage_findings({name: each.capabilities for name, each in results.items()}, model)
    # The blend has no rounds of its own, and a vote on the graph has a finding already.
    unfinished = [
        name
        for name, result in results.items()
        if not (result.converged or result.capabilities.needs_graph or name == BLEND)
    ]
    if unfinished:
        message = (
            f"{listing(unfinished)} reached the limit of rounds while still improving. "
            f"{option('set')} can raise it."
        )
        findings.append(Finding("not_converged", message, "medium"))
    return findings

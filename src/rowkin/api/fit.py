"""From a table to compared models and a saved model."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from rowkin.api.inputs import set_up
from rowkin.api.study import ModelResult, Study
from rowkin.data.frames import with_columns
from rowkin.diagnostics.importance import held_out_permutation, overview
from rowkin.diagnostics.stability import reseeded, seed_movement, zigzags
from rowkin.diagnostics.views import Views
from rowkin.errors import listing
from rowkin.findings import Finding, counted, worst_first
from rowkin.models.base import FitResult, balanced
from rowkin.models.blend import blend_of
from rowkin.options.study import FitOptions, Threshold
from rowkin.persistence.saved import SavedModel
from rowkin.predictors.densities import Kernels
from rowkin.prepare.encoding import Encoder
from rowkin.prepare.features import Features
from rowkin.problem.problem import Problem, read_amounts
from rowkin.records import Array
from rowkin.runtime.parallel import clustered, parallel_map
from rowkin.runtime.progress import announce, listening
from rowkin.runtime.seeding import generator
from rowkin.scoring.metrics import (
    OutOfFold,
    Scores,
    loss_difference,
    loss_saved,
    loss_units,
    score,
)
from rowkin.scoring.splits import Split, make_plan
from rowkin.selection.candidates import enter
from rowkin.selection.choice import Choice, CVPredictions
from rowkin.selection.folds import fit_splits, learn_encoder
from rowkin.stats.intervals import Estimate

_SETTLED_FROM = 10_000
_RESEEDED_UP_TO = 200_000


@clustered
def fit(table: Any, target: str, **options: Any) -> Study:
    """Compare models of one column, score the choice honestly, and refit on all labelled rows.

    Parameters
    ----------
    table
        A path or a data frame.
    target
        The column to predict. Rows where it is empty are predicted, not trained on.
    **options
        The command line's options by the same names, such as `exposure`, `group`, `models` and
        `seed`. `TaskSpec`, `FitOptions` and `Reading` in `rowkin.options.study` describe them.
        `cluster` is the address of a Dask scheduler, or a `Client`, to spread the fits over.

    Examples
    --------
    >>> from rowkin.data.examples import motor_portfolio
    >>> study = fit(motor_portfolio(5_000), "claims", exposure="years", models=["glm"])
    >>> study.chosen, list(study.predictions)
    ('glm', ['policy_id', 'prediction'])
    """
    problem, procedure = set_up(table, target, options)
    encoder = learn_encoder(problem, procedure, slice(None))
    contest = run_contest(problem, procedure, encoder)
    announce("Choosing and scoring")
    choice, held_out, by_model = contest.decide()
    seeds = procedure.seeds or (2 if problem.family.scale == "log" else 1)
    learned, seconds = _refit(contest, procedure, seeds)
    movement = seed_movement(contest, choice, encoder, learned, seeds) if seeds > 1 else None
    if choice.mixture:
        blend = blend_of([learned[name] for name in contest.candidates.blended], *choice.mixture)
        learned["blend"] = balanced(
            blend, Features(np.empty((0, 0)), ()), problem.outcome, problem.family
        )
        seconds["blend"] = sum(seconds[name] for name in contest.candidates.blended)
    saved = {name: learned[name].fitted for name in by_model if name in learned}
    thresholds = {name: choice.thresholds[name] for name in saved}
    model = SavedModel.of(problem, encoder, saved, choice.chosen, thresholds)
    scores = parallel_map(
        partial(score, problem.family), [held_out, *by_model.values()], jobs=procedure.jobs
    )
    entries = {
        name: _entry(name, contest, choice, by_model, own, learned.get(name), seconds[name])
        for name, own in zip(by_model, scores[1:], strict=True)
    }
    predictions, findings = _predict_unlabelled(problem, model, procedure.jobs)
    weights = choice.mixture[1].tolist() if choice.mixture else []
    whole = overview(model, problem, procedure)
    return Study(
        model=model,
        scores=scores[0],
        gain=loss_saved(problem.family, held_out, by_model["baseline"]),
        models=entries,
        blend_weights=dict(zip(contest.candidates.blended, weights, strict=True)),
        neural_gain=_neural_gain(problem, by_model, choice),
        findings=worst_first([*problem.findings, *findings, *_model_findings(entries, model)]),
        predictions=predictions,
        views=Views(problem, held_out, by_model),
        seed_movement=movement,
        zigzags=zigzags(contest, procedure, tariff, by_model["tables"])
        if (tariff := model.tariff)
        else {},
        overview=whole,
        permutation=held_out_permutation(contest, choice, procedure, whole.worth_permuting),
        shuffled_gains=_shuffled_gains(problem, procedure, encoder),
        network=_network(contest, procedure, choice, entries),
        procedure=procedure,
        plan=contest.plan,
    )


def _entry(
    name: str,
    contest: CVPredictions,
    choice: Choice,
    held_out: Mapping[str, list[OutOfFold]],
    scores: Scores,
    final: FitResult | None,
    seconds: float,
) -> ModelResult:
    family = contest.problem.family
    # A refit with settled rounds holds no rows out, so the first fit has the fuller account.
    first = contest.fits[0][name].learned if name in contest.fits[0] else None
    searched = first if first and first.settled else final
    return ModelResult(
        scores,
        loss_difference(family, held_out[name], held_out[choice.chosen]),
        choice.losses[name] * loss_units(family),
        seconds,
        (searched.converged if searched else True)
        and not (
            name == "collective"
            and any(each.kind == "not_converged" for each in contest.problem.findings)
        ),
        searched.curve if searched else None,
        final.tables if final else {},
    )


def run_contest(problem: Problem, procedure: FitOptions, encoder: Encoder) -> CVPredictions:
    candidates = enter(procedure, problem, encoder.info)
    plan = make_plan(
        problem.outcome, problem.family, procedure.seed, problem.time, len(problem.schema.columns)
    )
    first = {outer.test.split for outer in plan.outer_folds if outer.repeat == 0}
    fits = fit_splits(problem, procedure, plan.splits, candidates.models, "Comparing models", first)
    return CVPredictions(problem, plan, candidates, fits, Threshold.parse(procedure.threshold))


def _network(
    contest: CVPredictions,
    procedure: FitOptions,
    choice: Choice,
    entries: Mapping[str, ModelResult],
) -> Any:
    if not contest.problem.side:
        return None
    from rowkin.diagnostics.network_ablation import network_gain

    return network_gain(
        contest, procedure, choice, {name: each.scores for name, each in entries.items()}
    )


def _shuffled_gains(problem: Problem, procedure: FitOptions, encoder: Encoder) -> Array:
    """The procedure's gain on each shuffle. A group's outcomes move together."""
    outcome, gains = problem.outcome, []
    for number in range(procedure.shuffles):
        announce("Shuffling labels", number, procedure.shuffles)
        places, sources = (
            np.argsort(each[outcome.group], kind="stable")
            for each in generator(procedure.seed, number).random((2, outcome.group.max() + 1))
        )
        shuffled = replace(
            problem, outcome=replace(outcome.take(sources[np.argsort(places)]), group=outcome.group)
        )
        with listening(lambda *_: None):
            _, held_out, by_model = run_contest(shuffled, procedure, encoder).decide()
        gains.append(loss_saved(problem.family, held_out, by_model["baseline"]).value)
    return np.array(gains)


def _refit(
    contest: CVPredictions, procedure: FitOptions, seeds: int
) -> tuple[dict[str, FitResult], dict[str, float]]:
    """Fit on all labelled rows. Returns the models, and the seconds that a fit of each took."""
    problem, models = contest.problem, contest.candidates.saved
    for name, model in models.items():
        if (first := contest.fits[0][name].learned) and len(problem.frame) > _SETTLED_FROM:
            models[name] = replace(model, **first.settled)
    # Boosting a very large table again would add a fifth to the whole wait.
    spared = "boosted" if procedure.seeds is None and len(problem.frame) > _RESEEDED_UP_TO else None
    models |= reseeded({name: each for name, each in models.items() if name != spared}, seeds)
    everyone = Split(np.arange(len(problem.frame)), np.arange(0))
    (fits,) = fit_splits(problem, procedure, [everyone], models, "Refitting on all rows", keep=[0])
    learned = {name: each for name in models if (each := fits[name].learned)}
    seconds = {name: each.seconds for name, each in (dict(contest.fits[0]) | fits).items()}
    return learned, seconds


def _neural_gain(
    problem: Problem, held_out: Mapping[str, list[OutOfFold]], choice: Choice
) -> Estimate | None:
    if "neural" not in held_out:
        return None
    rival = min(
        (name for name in held_out if name not in ("neural", "blend")),
        key=choice.losses.__getitem__,
    )
    return loss_difference(problem.family, held_out[rival], held_out["neural"])


def _predict_unlabelled(
    problem: Problem, model: SavedModel, jobs: int | None
) -> tuple[pd.DataFrame | None, list[Finding]]:
    if not len(problem.unlabelled):
        return None, []
    table, name, findings = problem.table.take(problem.unlabelled), problem.spec.exposure, []
    lacking = ~(read_amounts(problem.table, name)[1][problem.unlabelled] >= 0)
    if name and lacking.any():
        table = replace(
            table, cells=with_columns(table.cells, {name: table.cells[name].mask(lacking)})
        )
        rows = tuple(table.cells.index[lacking].tolist())
        message = (
            f"{counted(len(rows), 'row')} to predict had no valid {name!r}, and got a rate only."
        )
        findings.append(Finding("no_exposure", message, "medium", (name,), rows))
    predictions = model.predict(table, rate=bool(findings), jobs=jobs)
    return predictions, [*findings, *predictions.attrs["findings"]]


def _model_findings(entries: Mapping[str, ModelResult], model: SavedModel) -> list[Finding]:
    findings = []
    if foreign := [name for name in entries if name not in model.models]:
        message = (
            f"{listing(foreign)} was compared, but is neither saved nor chosen: a model file "
            "holds no outside code."
        )
        findings.append(Finding("not_saved", message, "medium"))
    holders = ["the imputer"] * bool(model.encoder.donors)
    holders += ["the network"] * bool(model.network)
    holders += [
        name
        for name, each in model.models.items()
        if each.evidence and isinstance(each.evidence.density, Kernels)
    ]
    if holders:
        message = (
            f"The model file holds training rows, for {' and '.join(holders)}. Guard it as you "
            "would the data."
        )
        findings.append(Finding("holds_rows", message, "high"))
    if unfinished := [
        name
        for name, entry in entries.items()
        if not entry.converged and name not in ("blend", "collective")
    ]:
        message = (
            f"{listing(unfinished)} reached the limit of rounds while still improving. --set can "
            "raise it."
        )
        findings.append(Finding("not_converged", message, "medium"))
    return findings

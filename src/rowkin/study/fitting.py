"""From a table to compared models and a saved model."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from rowkin.data.frames import with_columns
from rowkin.errors import listing
from rowkin.findings import Finding, counted, worst_first
from rowkin.models.base import Learned, balanced
from rowkin.models.blend import blend_of
from rowkin.parallel import clustered, parallel_map
from rowkin.predictors.densities import Kernels
from rowkin.prepare.encoding import Encoder
from rowkin.prepare.features import Features
from rowkin.problem.posing import Problem, read_amounts
from rowkin.progress import announce, listening
from rowkin.records import Array
from rowkin.scoring.intervals import Estimate
from rowkin.scoring.metrics import (
    Predicted,
    Scores,
    loss_difference,
    loss_saved,
    loss_units,
    score,
)
from rowkin.scoring.splits import Split, make_plan
from rowkin.seeding import generator
from rowkin.settings import Procedure, Threshold
from rowkin.study.choosing import Choice, Contest
from rowkin.study.entrants import enter
from rowkin.study.folds import fit_splits, learn_encoder
from rowkin.study.overall import held_out_permutation, overview
from rowkin.study.result import Entry, Study
from rowkin.study.saved import SavedModel
from rowkin.study.setting_up import set_up
from rowkin.study.variants import reseeded, seed_movement, zigzags
from rowkin.study.views import Views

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
        `seed`. `Question`, `Procedure` and `Reading` in `rowkin.settings` describe them.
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
        blend = blend_of([learned[name] for name in contest.entrants.blended], *choice.mixture)
        learned["blend"] = balanced(
            blend, Features(np.empty((0, 0)), ()), problem.outcome, problem.family
        )
        seconds["blend"] = sum(seconds[name] for name in contest.entrants.blended)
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
        blend_weights=dict(zip(contest.entrants.blended, weights, strict=True)),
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
    contest: Contest,
    choice: Choice,
    held_out: Mapping[str, list[Predicted]],
    scores: Scores,
    final: Learned | None,
    seconds: float,
) -> Entry:
    family = contest.problem.family
    # A refit with settled rounds holds no rows out, so the first fit has the fuller account.
    first = contest.fits[0][name].learned if name in contest.fits[0] else None
    searched = first if first and first.settled else final
    return Entry(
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


def run_contest(problem: Problem, procedure: Procedure, encoder: Encoder) -> Contest:
    entrants = enter(procedure, problem, encoder.info)
    plan = make_plan(
        problem.outcome, problem.family, procedure.seed, problem.time, len(problem.schema.columns)
    )
    first = {trial.test.split for trial in plan.trials if trial.repeat == 0}
    fits = fit_splits(problem, procedure, plan.splits, entrants.models, "Comparing models", first)
    return Contest(problem, plan, entrants, fits, Threshold.parse(procedure.threshold))


def _network(
    contest: Contest, procedure: Procedure, choice: Choice, entries: Mapping[str, Entry]
) -> Any:
    if not contest.problem.side:
        return None
    from rowkin.study.networked import network_gain

    return network_gain(
        contest, procedure, choice, {name: each.scores for name, each in entries.items()}
    )


def _shuffled_gains(problem: Problem, procedure: Procedure, encoder: Encoder) -> Array:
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
    contest: Contest, procedure: Procedure, seeds: int
) -> tuple[dict[str, Learned], dict[str, float]]:
    """Fit on all labelled rows. Returns the models, and the seconds that a fit of each took."""
    problem, models = contest.problem, contest.entrants.saved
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
    problem: Problem, held_out: Mapping[str, list[Predicted]], choice: Choice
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
    table, name, findings = problem.table.take(problem.unlabelled), problem.question.exposure, []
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


def _model_findings(entries: Mapping[str, Entry], model: SavedModel) -> list[Finding]:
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

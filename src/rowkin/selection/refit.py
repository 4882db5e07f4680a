"""Fit the candidates again, on all the labelled rows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from rowkin.findings import Finding
from rowkin.models.base import FitResult, Model, completed
from rowkin.models.cross_validation import FoldFit, fit_folds
from rowkin.options.study import BLEND
from rowkin.prepare.encoding import Encoder
from rowkin.prepare.features import Features
from rowkin.prepare.parts.rows import Rows
from rowkin.prepare.random_state import draw_seed
from rowkin.problem.problem import Problem
from rowkin.runtime.parallel import parallel_map
from rowkin.scoring.splits import LARGE_TABLE, Split
from rowkin.selection.choice import Choice
from rowkin.selection.cross_validation import CVPredictions
from rowkin.selection.effects_sample import for_effects
from rowkin.selection.folds import ProblemFold, affordable_jobs, make_folds, observed_sample
from rowkin.selection.refit_check import checked_against_folds

# Boosters and forests number their parts upwards from the seed, so further seeds keep well clear.
_SEED_STEP = 101
_SEED_RANGE = 2**30


@dataclass(frozen=True, kw_only=True)
class Refit:
    """The models that will be saved, the blend included.

    Attributes
    ----------
    reseeded
        For the models that were also fitted under further seeds, those fits.
    seconds
        The time of one fit of each candidate.
    """

    results: dict[str, FitResult]
    reseeded: dict[str, list[FitResult]]
    seconds: dict[str, float]
    findings: list[Finding]


def refit(predictions: CVPredictions, choice: Choice, encoder: Encoder, n_seeds: int) -> Refit:
    """`encoder` is the one that all the rows give."""
    problem = predictions.problem
    models = _with_refit_options(predictions)
    copies = _reseeded_copies(predictions, models, n_seeds)
    everything = models | {key: copy for each in copies.values() for key, copy in each.items()}

    whole = Split.of_all(len(problem.frame))
    (fold,) = make_folds(problem, predictions.options, [whole], list(everything))
    if not problem.side:
        # A graph's columns are made afresh for each fold, and so is their encoder.
        fold = replace(fold, encoder=encoder)
    (fits,) = fit_folds(
        [fold],
        everything,
        problem.task,
        jobs=affordable_jobs(problem, predictions.options.jobs),
        keep=[0],
        stage="Refitting on all rows",
        in_turn=problem.in_parts is not None,
    )
    learned = {name: fit.result for name, fit in fits.items() if fit.result}
    results = {name: learned[name] for name in models}
    results |= _with_intervals(models, fits, problem, fold)
    results, findings = checked_against_folds(results, models, predictions, encoder)
    # An outside model is never refitted, so its time is that of its first fold.
    seconds = {name: fit.seconds for name, fit in {**predictions.fits[0], **fits}.items()}
    if choice.stacking:
        blended = predictions.candidates.blended
        blend = choice.stacking.join([results[name] for name in blended])
        # Wherever the family has anything to complete, the members know their training rows.
        no_features = Features(np.empty((0, 0)), ())
        rows = Rows(no_features, problem.outcome)
        if problem.in_parts:
            rows = problem.in_parts.rows(is_final=True)
            rows.begin("Balancing the blend, in passes")
        results[BLEND] = completed(blend, rows, problem.family)
        seconds[BLEND] = sum(seconds[name] for name in blended)
    reseeded = {name: [learned[key] for key in each] for name, each in copies.items()}
    return Refit(results=results, reseeded=reseeded, seconds=seconds, findings=findings)


def _with_intervals(
    models: Mapping[str, Model], fits: Mapping[str, FoldFit], problem: Problem, fold: ProblemFold
) -> dict[str, FitResult]:
    """The fits of the models that publish effects or a tariff, with their intervals."""
    names = [name for name, model in models.items() if model.capabilities.has_intervals]
    encoder = fits[names[0]].encoder if names else None
    if encoder is None:
        return {}
    # Rows in parts bring their own sample, and can be gone through by only one model at a time.
    in_parts = problem.in_parts
    features = encoder.encode(fold.problem.frame[: 0 if in_parts else None])
    if in_parts:
        in_parts.rows(is_final=True).begin("Drawing intervals, in passes")

    def infer(name: str) -> FitResult:
        result = fits[name].result
        assert result is not None
        visible = features.first(len(features.info) - fold.n_hidden.get(name, 0))
        sample = observed_sample(problem, encoder, visible)
        if models[name].capabilities.has_effects:
            sample = for_effects(sample, problem, encoder, fold.options.seed)
        return models[name].infer(result, sample, problem.task)

    jobs = 1 if in_parts else fold.options.jobs
    return dict(zip(names, parallel_map(infer, names, jobs=jobs), strict=True))


def _with_refit_options(predictions: CVPredictions) -> dict[str, Model]:
    """On a large table, a refit takes its number of rounds from the first fit."""
    models = predictions.candidates.own
    if len(predictions.problem.frame) > LARGE_TABLE:
        for name, model in models.items():
            if first := predictions.fits[0][name].result:
                models[name] = replace(model, **first.refit_options)
    return models


def _reseeded_copies(
    predictions: CVPredictions, models: Mapping[str, Model], n_seeds: int
) -> dict[str, dict[str, Model]]:
    """For each model that draws random numbers, its copies under further seeds, by a key."""
    was_asked = predictions.options.seeds is not None
    n_rows = len(predictions.problem.frame)
    copies = {}
    for name, model in models.items():
        is_affordable = was_asked or n_rows <= model.capabilities.reseeded_up_to
        if n_seeds > 1 and model.capabilities.is_seeded and is_affordable:
            seed = draw_seed(model.random_state)
            copies[name] = {
                f"{name}/{more}": replace(
                    model, random_state=(seed + _SEED_STEP * more) % _SEED_RANGE
                )
                for more in range(1, n_seeds)
            }
    return copies

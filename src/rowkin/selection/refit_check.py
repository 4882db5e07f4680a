"""Check each refit against its own folds, and fall back on them where it has gone wrong.

A score is that of the folds' fits, but it is the refit that gets saved. The refit has seen the rows
that they held out, so on those rows it should never do clearly worse than they did.
"""

from dataclasses import replace

import numpy as np

from rowkin.findings import Finding, counted
from rowkin.models.base import FitResult, Model, completed
from rowkin.models.stacking import Stacking
from rowkin.options.study import BASELINE
from rowkin.prepare.encoding import Encoder
from rowkin.prepare.features import Features
from rowkin.prepare.parts.rows import Rows
from rowkin.runtime.parallel import single_threaded
from rowkin.selection.cross_validation import CVPredictions
from rowkin.selection.folds import observed_sample
from rowkin.selection.plan import Holdout

# Several models are checked in every study, so chance must seldom pass this for any of them.
_STANDARD_ERRORS = 3
# A smaller share of a constant's loss is not worth a second fit, however sure. In time order the
# fallback would lack the latest rows, which only a grave failure outweighs.
_LEAST_EXCESS = 0.005
_LEAST_EXCESS_IN_TIME = 0.1
# Of each test part. A fit that has gone wrong shows on far fewer.
_MOST_ROWS = 20_000


def checked_against_folds(
    results: dict[str, FitResult],
    models: dict[str, Model],
    predictions: CVPredictions,
    encoder: Encoder,
) -> tuple[dict[str, FitResult], list[Finding]]:
    """The refits, each replaced by the fits of its folds if it disagrees with them."""
    if predictions.problem.side:
        # A graph's columns differ from fold to fold, so the two losses cannot be compared.
        return results, []
    if predictions.problem.in_parts:
        # The fallback would learn from the sample alone.
        return results, []
    results = dict(results)
    findings = []
    with single_threaded():
        for name in _disagreeing(results, predictions, encoder):
            features = encoder.encode(predictions.problem.frame)
            mended = _of_folds(models[name], results[name], predictions, encoder, features)
            if _loss(mended, predictions, features) < _loss(results[name], predictions, features):
                results[name] = mended
                findings.append(_finding(name, models[name], predictions))
    return results, findings


def _disagreeing(
    results: dict[str, FitResult], predictions: CVPredictions, encoder: Encoder
) -> list[str]:
    problem = predictions.problem
    family = problem.family
    tests = [
        Holdout(test.split, test.rows[:: len(test.rows) // _MOST_ROWS + 1])
        for test in predictions.plan.first_tests
    ]
    rows = np.concatenate([test.rows for test in tests])
    outcome = problem.outcome.take(rows)
    values = encoder.values(problem.frame.iloc[rows])
    mean_family, of_mean = family.given_shape(outcome, predictions.of_rows(BASELINE, tests))
    share = _LEAST_EXCESS if problem.time is None else _LEAST_EXCESS_IN_TIME
    least_excess = share * mean_family.mean_loss(of_mean, mean_family.null_fit(of_mean))
    names = []
    for name, result in results.items():
        refit_losses = family.loss(outcome, result.predictor.linear_predictor(values))
        fold_losses = family.loss(outcome, predictions.of_rows(name, tests))
        excess = outcome.weight / outcome.weight.mean() * (refit_losses - fold_losses)
        standard_error = excess.std() / np.sqrt(len(rows))
        if excess.mean() > max(_STANDARD_ERRORS * standard_error, least_excess):
            names.append(name)
    # In time order the baseline's refit is a compromise with later rows, and rightly so.
    return [name for name in names if name != BASELINE]


def _of_folds(
    model: Model, refit: FitResult, predictions: CVPredictions, encoder: Encoder, features: Features
) -> FitResult:
    """The folds' fits again, on the saved model's features, so that they can join its blend."""
    problem = predictions.problem
    plan = predictions.plan
    model = replace(model, n_jobs=predictions.options.jobs)
    trained_on = [plan.splits[test.split].train for test in plan.first_tests]
    fits = [
        model.learn(features.take(rows), problem.outcome.take(rows), problem.task)
        for rows in trained_on
    ]
    if model.capabilities.has_tariff or len(fits) == 1:
        # A mean of several sets of tables could not be filed.
        bagged = min(fits, key=lambda fit: _loss(fit, predictions, features))
        bagged = model.infer(bagged, observed_sample(problem, encoder, features), problem.task)
    else:
        equal = Stacking(np.zeros(problem.family.n_outputs), np.full(len(fits), 1 / len(fits)))
        bagged = equal.join([replace(fit, linear_predictor=None) for fit in fits])
    mended = replace(refit, predictor=bagged.predictor, linear_predictor=None)
    return completed(mended, Rows(features, problem.outcome), problem.family)


def _loss(result: FitResult, predictions: CVPredictions, features: Features) -> float:
    problem = predictions.problem
    linear_predictor = result.predictor.linear_predictor(features.values)
    return problem.family.mean_loss(problem.outcome, linear_predictor)


def _finding(name: str, model: Model, predictions: CVPredictions) -> Finding:
    n_folds = len(predictions.plan.first_tests)
    if n_folds == 1:
        saved = "its fit on the training part"
    elif model.capabilities.has_tariff:
        saved = "the best of its folds' fits"
    else:
        saved = f"the mean of its fits on {counted(n_folds, 'fold')}"
    message = (
        f"Refitted on all rows, {name} did clearly worse than it had on the same rows unseen. So "
        f"{saved} is saved instead."
    )
    return Finding("refit_disagrees", message, "medium")

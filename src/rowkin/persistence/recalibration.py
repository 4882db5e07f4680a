"""A saved model, moved to fit another cohort: a new level and, if asked, a new slope.

References
----------
Steyerberg, Borsboom, van Houwelingen, Eijkemans and Habbema (2004). Validation and updating of
predictive logistic regression models. Statistics in Medicine 23.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from msgspec import structs
from scipy.optimize import least_squares

from rowkin.errors import DataError
from rowkin.families import Family
from rowkin.options.study import BASELINE
from rowkin.options.using import Recalibrate
from rowkin.outcome import Outcome, OutOfFold
from rowkin.persistence.retiming import baseline_factors, retimed, with_factors
from rowkin.persistence.saved import Recalibration, SavedModel
from rowkin.predictors.fitted import Bag, FittedModel
from rowkin.predictors.linear import Linear
from rowkin.predictors.perils import PerilSum, tables_by_peril
from rowkin.predictors.stack import AnyPredictor, Stack
from rowkin.predictors.tables import Tables
from rowkin.records import Array
from rowkin.spelling import option
from rowkin.tasks import Task
from rowkin.tasks.horizon_risk import HorizonRisk

RECALIBRATED_FILE = "recalibrated.rowkin"

# The score equations are solved once a Newton step is this share of the predictions' spread.
_TOLERANCE = 1e-7
# A slope beyond this comes of rows that the predictions separate, and would make them certainties.
_GREATEST_SLOPE = 20
# A third round moves the slope by far less than its error.
_RETIMING_ROUNDS = 2


def recalibrated[Model: SavedModel](
    model: Model, name: str, predicted: OutOfFold, baseline: OutOfFold, how: Recalibrate
) -> Model:
    """A file of that one model, whose linear predictor is ``intercept + slope * the old one``.

    The intercept makes the mean prediction equal the observed mean. The slope is that of greatest
    likelihood. The baseline of a time to an event is moved too, to suit each horizon.
    """
    moved, update = _recalibrated(model.models[name], model.task, predicted, how)
    levelled, _ = _recalibrated(model.models[BASELINE], model.task, baseline, "intercept")
    has_tariff = isinstance(moved, FittedModel) and tables_by_peril(moved.predictor)
    population = model.population
    if population:
        # The level is now as sure as these rows make it.
        exposure = float(f"{predicted.outcome.exposure.sum():.2g}")
        population = structs.replace(population, exposure=exposure)
    revisions = model.revisions
    if revisions and how == "slope":
        # A later refit would otherwise return to the factors as they were before the new slope.
        revisions = structs.replace(revisions, fitted={})
    return structs.replace(
        model,
        revisions=revisions,
        models={BASELINE: levelled, name: moved},
        chosen=name,
        thresholds={
            key: model.thresholds[key] for key in model.thresholds.keys() & {BASELINE, name}
        },
        tariff_model=name if has_tariff and name != BASELINE else None,
        population=population,
        recalibration=update,
        ranking=tuple(dict.fromkeys([name, BASELINE])),
        intervals={},
    )


def _recalibrated(
    fitted: FittedModel | Bag, task: Task, predicted: OutOfFold, how: Recalibrate
) -> tuple[FittedModel | Bag, Recalibration]:
    family = task.family
    asked = task.risk_questions(predicted.outcome)
    by_horizon = [each for each in asked if isinstance(each, HorizonRisk)]
    slope = _slope(family, predicted) if how == "slope" else 1.0
    # A baseline of the wrong shape biases the slope, so the two are found in turn.
    for round in range(_RETIMING_ROUNDS if by_horizon else 0):
        if round and how == "slope":
            slope = _slope(family, predicted)
        level = _intercept(family, predicted, slope)
        moved = _transformed(family, predicted.linear_predictor, level, slope)
        factors = baseline_factors(by_horizon, predicted.outcome, moved)
        fitted = _each_predictor(fitted, partial(with_factors, factors=factors))
        linear_predictor = retimed(predicted.linear_predictor, factors)
        predicted = replace(predicted, linear_predictor=linear_predictor)
    intercept = _intercept(family, predicted, slope)
    fitted = _each_predictor(fitted, partial(_moved_predictor, intercept=intercept, slope=slope))
    return fitted, Recalibration(tuple(intercept.tolist()), slope, len(predicted.rows))


def _transformed(family: Family, linear_predictor: Array, shift: Array, slope: float) -> Array:
    moved = linear_predictor.copy()
    moved[:, : family.n_outputs] = shift + slope * moved[:, : family.n_outputs]
    return moved


def _intercept(family: Family, predicted: OutOfFold, slope: float) -> Array:
    outcome = predicted.outcome
    observed = np.average(family.observed(outcome), axis=0, weights=outcome.volume)
    is_certain = family.is_categorical and observed.max() >= 1
    if family.scale.is_multiplicative and (is_certain or not observed.min() > 0):
        raise DataError(
            "These rows give no new level: some outcome never occurs in them, or none is followed "
            f"to the horizon. Add rows, or leave out {option('recalibrate')}."
        )

    def excess(shift: Array) -> Array:
        mean = family.inverse_link(_transformed(family, predicted.linear_predictor, shift, slope))
        return family.link(np.average(mean, axis=0, weights=outcome.volume)) - family.link(observed)

    # The logarithms of several classes' shares are fixed only up to a constant, which this pins.
    pin = float(family.n_outputs > 1)
    start = -excess(np.zeros(family.n_outputs))
    return _root(lambda shift: excess(shift) + pin * shift.sum(), start)


def _slope(family: Family, predicted: OutOfFold) -> float:
    """The root of the score equations of a regression on the linear predictor."""
    mean_family, outcome = family.given_shape(predicted.outcome, predicted.linear_predictor)
    old = predicted.linear_predictor[:, : family.n_outputs]
    # In the linear predictor's own spread, the equations are alike whatever its units.
    centre, spread = old.mean(axis=0), float(old.std(axis=0).mean())
    slope = np.nan
    if spread > _TOLERANCE * np.abs(centre).max():
        outcome = replace(outcome, weight=outcome.weight / outcome.weight.sum())
        slope = _solve_slope(mean_family, outcome, (old - centre) / spread, centre, spread)
    if not 0 < slope < _GREATEST_SLOPE:
        raise DataError(
            "These rows give no slope to recalibrate by: the predictions do not vary, rank them "
            f"backwards, or separate them. Say {option('recalibrate', 'intercept')}, or refit."
        )
    return slope


def _solve_slope(
    family: Family, outcome: Outcome, standardised: Array, centre: Array, spread: float
) -> float:
    def scores(parameters: Array) -> Array:
        linear_predictor = centre + spread * (parameters[:-1] + parameters[-1] * standardised)
        gradient, hessian = family.gradient_hessian(outcome, linear_predictor)
        sums = np.append(gradient.sum(axis=0), np.sum(gradient * standardised))
        return sums / (spread * hessian.sum())

    # Halfway between the model and none, neither of which need be near.
    start = np.append((family.null_predictor(outcome) - centre) / spread, 0.5)
    solution = _root(scores, start)
    return float(solution[-1]) if np.abs(scores(solution)).max() < _TOLERANCE else np.nan


def _root(equations: Callable[[Array], Array], start: Array) -> Array:
    """By least squares, since the equations of several classes are one too many."""
    return least_squares(equations, start, xtol=1e-12, ftol=1e-12, gtol=1e-14).x


def _each_predictor(
    fitted: FittedModel | Bag, change: Callable[[AnyPredictor], AnyPredictor]
) -> FittedModel | Bag:
    members = [structs.replace(each, predictor=change(each.predictor)) for each in fitted.members]
    return Bag(tuple(members)) if isinstance(fitted, Bag) else members[0]


def _moved_predictor(predictor: AnyPredictor, intercept: Array, slope: float) -> AnyPredictor:
    """An equation and rating tables stay what they are, so that they can still be printed."""
    if isinstance(predictor, PerilSum) and slope == 1:
        return predictor.scaled(intercept)
    base = intercept + slope * predictor.base
    if isinstance(predictor, Linear | Tables) and slope == 1:
        return structs.replace(predictor, base=base)
    if isinstance(predictor, Linear) and not predictor.trend:
        splines = tuple(
            structs.replace(each, heights=slope * each.heights) for each in predictor.splines
        )
        coefficients = slope * predictor.coefficients
        return structs.replace(predictor, base=base, coefficients=coefficients, splines=splines)
    if isinstance(predictor, Tables) and not (predictor.trend or predictor.offset):
        tables = tuple(
            structs.replace(each, values=slope * each.values, errors=slope * each.errors)
            for each in predictor.tables
        )
        return structs.replace(predictor, base=base, tables=tables)
    return Stack(intercept, (predictor,), np.array([slope]))

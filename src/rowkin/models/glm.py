"""A generalised linear model, with a ridge penalty that the data choose."""

from dataclasses import dataclass, replace
from typing import Any

import glum
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from rowkin.errors import require
from rowkin.families import Family, NegativeBinomial, Tweedie
from rowkin.models.base import Capabilities, FitResult, Model
from rowkin.models.estimators import Classifier, Regressor
from rowkin.outcome import Outcome
from rowkin.predictors.linear import Linear
from rowkin.prepare.design import Design, logarithm
from rowkin.prepare.features import Feature, Features
from rowkin.records import Array
from rowkin.tasks import Task

_SKEWED = 2.0
_MOST_ROUNDS = 300
_WIDE = 1_000
_SOLVED_FAMILIES = ("gaussian", "classes", "poisson", "gamma", "tweedie")


@dataclass(kw_only=True, repr=False, eq=False)
class GLM(Model):
    """A generalised linear model.

    Parameters
    ----------
    penalty
        The ridge penalty on standardised coefficients. By default the one of greatest marginal
        likelihood, which needs no held-out rows and fades as rows grow many.
    logs
        Whether a skewed column enters by its logarithm where that follows the target better.
    """

    is_seeded = False
    penalty: float | None = None
    logs: bool = True

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities(has_effects=True, quick_up_to=np.inf)

    def supports(self, task: Task) -> bool:
        return task.family.for_mean().name in _SOLVED_FAMILIES

    def check(self, info: tuple[Feature, ...], task: Task) -> None:
        require(self.penalty is None or self.penalty >= 0, "penalty cannot be negative.")

    def _learn(self, features: Features, outcome: Outcome, task: Task) -> FitResult:
        family = task.family
        outcome, shift, scale = family.standardise(outcome)
        mean = family.for_mean()
        linear_predictor = np.tile(mean.null_predictor(outcome), (len(outcome), 1))
        logged = _better_logged(features, outcome, mean, linear_predictor) if self.logs else []
        design = Design.learn(features, outcome.volume, logged)
        matrix = design.matrix(features.values)
        solution, penalty, converged = (
            np.zeros((design.width + 1, linear_predictor.shape[1])),
            np.inf,
            True,
        )
        solution[0] = linear_predictor[0]
        for attempt in range(3):
            curvature = _Curvature(matrix, outcome, mean, linear_predictor)
            wanted = curvature.best_penalty() if self.penalty is None else max(self.penalty, 1e-9)
            if attempt and 0.6 < wanted / penalty < 1.6 and not family.shape_moves_mean:
                break
            penalty = wanted
            solution, converged = _solve(matrix, outcome, mean, penalty, solution)
            linear_predictor = solution[0] + matrix @ solution[1:]
            if family.shape_moves_mean:
                mean = family.for_mean(family.fit_shape(outcome, linear_predictor))
        linear = Linear(shift + scale * solution[0], design, scale * solution[1:])
        learned = FitResult(linear, converged, linear_predictor=shift + scale * linear_predictor)
        if linear_predictor.shape[1] > 1 or design.width > min(_WIDE, len(outcome)):
            return learned
        covariance = scale**2 * _Curvature(matrix, outcome, mean, linear_predictor).covariance(
            penalty
        )
        return replace(learned, tables={"effects": _effects(linear, covariance, features.info)})


@dataclass(kw_only=True, repr=False, eq=False)
class GLMRegressor(Regressor, GLM):
    """Linear, Poisson, gamma or Tweedie regression. `GLM` lists the options.

    `tables_["effects"]` gives each effect on the link scale, with its 95% interval.
    """


class GLMClassifier(Classifier, GLM):
    """Logistic regression. `GLM` lists the options."""


def _better_logged(
    features: Features, outcome: Outcome, family: Family, linear_predictor: Array
) -> list[int]:
    slope, curvature = family.gradient_hessian(outcome, linear_predictor)
    logged = []
    for index, (feature, column) in enumerate(zip(features.info, features.values.T, strict=True)):
        known = ~np.isnan(column)
        values, weight = column[known], curvature[known].sum(1)
        if feature.levels is not None or feature.is_date or not len(values) or values.min() < 0:
            continue
        if not ((values > values.min()) & (values < values.max())).any():
            continue
        raw, log = (
            _standardised(each, weight) for each in (values, logarithm(values, values.min()))
        )
        if np.average(raw * raw * raw, weights=weight) > _SKEWED:
            # With few rows the comparison is noisy, and the logarithm is the safer guess.
            gain = [np.sum((each @ slope[known]) ** 2) / weight.sum() for each in (raw, log)]
            if gain[1] + 4 > gain[0]:
                logged.append(index)
    return logged


def _standardised(values: Array, weight: Array) -> Array:
    centred = values - np.average(values, weights=weight)
    return centred / max(np.sqrt(np.average(centred**2, weights=weight)), 1e-300)


class _Curvature:
    """The quadratic approximation of the likelihood at a link, along its principal directions."""

    def __init__(
        self, matrix: Any, outcome: Outcome, family: Family, linear_predictor: Array
    ) -> None:
        self.family, self.outcome, self.linear_predictor = family, outcome, linear_predictor
        slope, curvature = family.gradient_hessian(outcome, linear_predictor)
        # The classes of a multinomial share their directions, each with its own overall size.
        weight, size = (
            curvature.mean(1),
            curvature.sum(0) / curvature.sum() * linear_predictor.shape[1],
        )
        response = linear_predictor + slope / curvature
        response -= np.sum(curvature * response, 0) / curvature.sum(0)
        root, centre = np.sqrt(weight)[:, None], weight @ matrix / weight.sum()
        scaled = matrix.multiply(root).tocsr() if sparse.issparse(matrix) else matrix * root
        pull = curvature * response
        if matrix.shape[1] <= len(weight):
            gram = _dense(scaled.T @ scaled) - weight.sum() * np.outer(centre, centre)
            values, self.directions = np.linalg.eigh(gram)
            squares = (self.directions.T @ (matrix.T @ pull)) ** 2
        else:
            scaled = _dense(scaled) - root * centre
            values, directions = np.linalg.eigh(scaled @ scaled.T)
            squares = np.abs(values[:, None]) * (directions.T @ (pull / root)) ** 2
        self.values, self.squares = np.maximum(values, 0)[:, None] * size, squares
        self.total = float(np.sum(pull * response))

    def best_penalty(self) -> float:
        """The penalty of greatest marginal likelihood, by Laplace's approximation."""
        penalties = np.geomspace(1e-3, 1e5, 65)[:, None, None]
        explained = np.sum(self.squares / (self.values + penalties), (1, 2))
        complexity = np.sum(np.log1p(self.values / penalties), (1, 2))
        if self.family.has_free_dispersion:
            left = np.maximum(self.total - explained, 1e-12 * self.total)
            evidence = -(len(self.outcome) - 1) * np.log(left) - complexity
        else:
            evidence = (
                explained / self.family.dispersion(self.outcome, self.linear_predictor) - complexity
            )
        return float(penalties.ravel()[np.argmax(evidence)])

    def covariance(self, penalty: float) -> Array:
        values = self.values[:, 0]
        noise = self.family.dispersion(
            self.outcome, self.linear_predictor, 1 + np.sum(values / (values + penalty))
        )
        return noise * (self.directions / (values + penalty)) @ self.directions.T


def _dense(matrix: Any) -> Array:
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def _solve(
    matrix: Any, outcome: Outcome, family: Family, penalty: float, start: Array
) -> tuple[Array, bool]:
    """The intercepts over the coefficients, and whether the solver converged."""
    if family.n_outputs > 1:
        return _solve_multinomial(matrix, outcome, penalty, start)
    distribution: Any = {"classes": "binomial"}.get(family.name, family.name)
    y, weight, offset = family.observed(outcome)[:, 0], outcome.volume, None
    if isinstance(family, Tweedie):
        distribution = glum.TweedieDistribution(family.power)
    elif isinstance(family, NegativeBinomial):
        # Its variance follows the count, so a weighted rate is not the same model.
        distribution = glum.NegativeBinomialDistribution(family.alpha)
        y, weight, offset = outcome.y, outcome.weight, np.log(outcome.exposure)
    # The gradient has the size of the target, and rounding in a sum of many rows blurs its end.
    size = np.average(np.abs(y), weights=weight) or 1.0
    size = size if offset is None else min(size, 1)
    model = glum.GeneralizedLinearRegressor(
        family=distribution,
        link={"log odds": "logit"}.get(family.scale.name, family.scale.name),
        alpha=penalty / weight.sum(),
        l1_ratio=0,
        solver="irls-ls" if matrix.shape[1] <= _WIDE else "lbfgs",
        # glum 3.4 cannot take a start for a single column.
        start_params=start[:, 0] if len(start) > 2 else None,
        gradient_tol=float(size * np.clip(1e-10 * len(y), 3e-7, 1e-4)),
        max_iter=_MOST_ROUNDS,
    )
    model.fit(matrix, y, sample_weight=weight, offset=offset)
    return np.append(model.intercept_, model.coef_)[:, None], model.n_iter_ < _MOST_ROUNDS


def _solve_multinomial(
    matrix: Any, outcome: Outcome, penalty: float, start: Array
) -> tuple[Array, bool]:
    small = start.size <= 600
    model = LogisticRegression(
        solver="newton-cholesky" if small else "newton-cg", max_iter=_MOST_ROUNDS
    )
    # The penalty goes in through the weights, since its parameter's name varies with the version.
    model.fit(matrix, outcome.y.astype(int), sample_weight=outcome.weight / penalty)
    present = np.vstack([model.intercept_, model.coef_.T])
    if len(model.classes_) == 2:
        present = np.hstack([-present, present]) / 2
    # A class that these rows lack keeps the tiny share that it started with.
    solution = start.copy()
    solution[:, model.classes_] = present
    return solution, model.n_iter_.max() < _MOST_ROUNDS


def _effects(linear: Linear, covariance: Array, info: tuple[Feature, ...]) -> pd.DataFrame:
    """Each level against its column's first, and each number for a round step or a doubling."""
    rows = []
    coefficients = linear.coefficients[:, 0]
    for feature, term in zip(info, linear.design.terms, strict=True):
        first = term.start
        if feature.levels is not None:
            for index, level in enumerate(feature.levels[: term.width], first):
                variance = (
                    covariance[index, index]
                    + covariance[first, first]
                    - 2 * covariance[index, first]
                )
                effect = coefficients[index] - coefficients[first]
                rows.append((feature.name, level, effect, np.sqrt(max(variance, 0)), abs(effect)))
            continue
        # A factor for one euro of income would round to 1, and one for a mole would overflow.
        step = 1 if 0.05 < term.scale < 30 else 10 ** np.floor(np.log10(term.scale))
        unit, label = step / term.scale, f"+{step:,.12g}"
        if term.floor is not None:
            unit = np.log(2) / term.scale
            label = "doubled" if term.floor else "doubled, after adding 1"
        for index, name, size in [(first, label, unit), (first + 1, "(empty)", 1)][: term.width]:
            error = np.sqrt(covariance[index, index])
            rows.append(
                (
                    feature.name,
                    name,
                    size * coefficients[index],
                    size * error,
                    abs(coefficients[index]),
                )
            )
    table = pd.DataFrame(rows, columns=["column", "level", "effect", "error", "size"])
    table.insert(3, "low", table["effect"] - 1.96 * table["error"])
    table.insert(4, "high", table["effect"] + 1.96 * table.pop("error"))
    return table

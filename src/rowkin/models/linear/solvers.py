"""Hand a ridge fit to glum, or for several classes to scikit-learn.

This is the one file of the linear model that knows the families by name.
"""

from typing import Any, NamedTuple

import glum
import numpy as np
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression

from rowkin.families import Family, NegativeBinomial, Tweedie
from rowkin.families.grades import LatentLogistic
from rowkin.models.staged.newton import solve_ridge
from rowkin.outcome import Outcome
from rowkin.records import Array

# Factorising the Hessian takes time in the cube of the columns. Beyond these, solvers do without.
MOST_COLUMNS_FOR_HESSIAN = 1_000
_MOST_MULTINOMIAL_PARAMETERS_FOR_HESSIAN = 600
# Far more than Newton's method needs, but L-BFGS takes many short steps.
_MOST_ITERATIONS = 300
# Rounding in a sum of many rows blurs the gradient's last digits, so the tolerance grows with them.
_TOLERANCE_PER_ROW = 1e-10
_TOLERANCE_BOUNDS = (3e-7, 1e-4)
_TOLERANCE_WITHOUT_HESSIAN = 1e-6

_GLUM_FAMILIES = {
    "gaussian": "gaussian",
    "classes": "binomial",
    "poisson": "poisson",
    "gamma": "gamma",
    "tweedie": "tweedie",
}
_GLUM_LINKS = {"identity": "identity", "log": "log", "log odds": "logit"}


class Solution(NamedTuple):
    """`coefficients` has a row for each column of the design, and a column for each output."""

    intercept: Array
    coefficients: Array
    converged: bool = True

    def stacked(self) -> Array:
        """The intercepts over the coefficients."""
        return np.vstack([self.intercept, self.coefficients])


def can_solve(family: Family) -> bool:
    """Whether a fit can start under this family of the mean."""
    return family.name in (*_GLUM_FAMILIES, LatentLogistic.name)


def solve(
    matrix: Any, outcome: Outcome, family: Family, *, penalty: float, start: Solution
) -> Solution:
    """Minimise half the deviance plus half of `penalty` times the squared coefficients."""
    if family.n_outputs > 1:
        return _solve_multinomial(matrix, outcome, penalty, start)
    n_columns = matrix.shape[1]
    if n_columns > MOST_COLUMNS_FOR_HESSIAN:
        return _solve_without_hessian(matrix, outcome, family, penalty, start)
    if family.name == LatentLogistic.name:
        stacked, converged = solve_ridge(matrix, outcome, family, start.stacked()[:, 0], penalty)
        return Solution(stacked[:1], stacked[1:, None], converged)
    if isinstance(family, NegativeBinomial):
        # Its variance follows the count, so a weighted rate is not the same model.
        y = outcome.y
        weight = outcome.weight
        offset = np.log(outcome.exposure)
    else:
        y = family.observed(outcome)[:, 0]
        weight = outcome.volume
        offset = None
    model = glum.GeneralizedLinearRegressor(
        family=_glum_family(family),
        link=_GLUM_LINKS[family.scale.name],
        alpha=penalty / weight.sum(),
        l1_ratio=0,
        solver="irls-ls",
        # glum 3.4 cannot take a start for a single column.
        start_params=start.stacked()[:, 0] if n_columns > 1 else None,
        gradient_tol=_gradient_tolerance(y, weight, is_damped=offset is not None),
        max_iter=_MOST_ITERATIONS,
    )
    model.fit(matrix, y, sample_weight=weight, offset=offset)
    stacked = np.append(model.intercept_, model.coef_)[:, None]
    return Solution(stacked[0], stacked[1:], converged=model.n_iter_ < _MOST_ITERATIONS)


def _solve_without_hessian(
    matrix: Any, outcome: Outcome, family: Family, penalty: float, start: Solution
) -> Solution:
    """By L-BFGS. That of glum 3.4 passes scipy an argument which it no longer takes."""
    # Per unit of the intercept's information, a tolerance means the same in any table.
    information = family.gradient_hessian(outcome, family.null_fit(outcome))[1].sum()

    def objective(stacked: Array) -> tuple[float, Array]:
        coefficients = stacked[1:]
        linear_predictor = (stacked[0] + matrix @ coefficients)[:, None]
        loss = outcome.weight @ family.loss(outcome, linear_predictor)
        loss += penalty * coefficients @ coefficients / 2
        score = family.gradient_hessian(outcome, linear_predictor)[0][:, 0]
        gradient = np.append(-score.sum(), penalty * coefficients - matrix.T @ score)
        return loss / information, gradient / information

    limits = {"maxiter": _MOST_ITERATIONS, "gtol": _TOLERANCE_WITHOUT_HESSIAN, "ftol": 1e-12}
    found = minimize(objective, start.stacked()[:, 0], jac=True, method="L-BFGS-B", options=limits)
    return Solution(found.x[:1], found.x[1:, None], converged=found.nit < _MOST_ITERATIONS)


def _glum_family(family: Family) -> Any:
    if isinstance(family, Tweedie):
        return glum.TweedieDistribution(family.power)
    if isinstance(family, NegativeBinomial):
        return glum.NegativeBinomialDistribution(family.alpha)
    return _GLUM_FAMILIES[family.name]


def _gradient_tolerance(y: Array, weight: Array, *, is_damped: bool) -> float:
    """The gradient has the size of the target, unless overdispersion damps it for large counts."""
    size = np.average(np.abs(y), weights=weight) or 1.0
    if is_damped:
        size = min(size, 1)
    return float(size * np.clip(_TOLERANCE_PER_ROW * len(y), *_TOLERANCE_BOUNDS))


def _solve_multinomial(matrix: Any, outcome: Outcome, penalty: float, start: Solution) -> Solution:
    stacked = start.stacked()
    is_small = stacked.size <= _MOST_MULTINOMIAL_PARAMETERS_FOR_HESSIAN
    model = LogisticRegression(
        solver="newton-cholesky" if is_small else "newton-cg", max_iter=_MOST_ITERATIONS
    )
    # The penalty goes in through the weights, since its parameter's name varies with the version.
    model.fit(matrix, outcome.y.astype(int), sample_weight=outcome.weight / penalty)
    fitted = np.vstack([model.intercept_, model.coef_.T])
    if len(model.classes_) == 2:
        # scikit-learn then gives only the difference between the two.
        fitted = np.hstack([-fitted, fitted]) / 2
    # A class that these rows lack keeps the tiny share that it started with.
    stacked[:, model.classes_] = fitted
    return Solution(stacked[0], stacked[1:], converged=model.n_iter_.max() < _MOST_ITERATIONS)

"""The kernel model: its options, and the order of the steps of a fit."""

from dataclasses import dataclass

import numpy as np

from rowkin.errors import require
from rowkin.families import Family
from rowkin.models.base import Capabilities, FitResult, Model, constant_fit
from rowkin.models.estimators import Classifier, Regressor
from rowkin.models.kernel.coefficients import by_least_squares, by_newton, inverse_cholesky
from rowkin.models.kernel.lengths import Hyperparameters, learn_lengths
from rowkin.models.kernel.space import learn_coordinates, made_up_rows, stretched
from rowkin.outcome import Outcome
from rowkin.predictors.kernel import Coordinates, KernelMachine, matern, place, squared_distances
from rowkin.prepare.features import Feature, Features, renumbered
from rowkin.prepare.parts.rows import Rows
from rowkin.records import Array
from rowkin.runtime.memory import require_memory
from rowkin.runtime.parallel import blocks, single_threaded
from rowkin.runtime.seeding import generator
from rowkin.tasks import Task

# A fit costs the square of the points for each row, and a prediction the points.
_USUAL_POINTS = 400
_MOST_POINTS = 5_000
# More rows would only make the search for each batch's neighbours slower.
_ROWS_FOR_LENGTHS = 10_000
# It keeps the coefficients small where points nearly coincide, so single precision can add them.
_JITTER = 1e-5
_ROWS_A_BLOCK = 1_024
# The basis, and one weighted copy of it, in double precision.
_BYTES_A_CELL = 16


@dataclass(kw_only=True, repr=False, eq=False)
class Kernel(Model):
    """A Gaussian process with a length for each feature, which holds no training row.

    The linear predictor is a constant plus a sum over made-up points u::

        f(x) = f_0 + sum of a_u (1 + r) exp(-r), where r is the distance from x to u

    That is the Matérn 3/2 kernel, whose functions are smooth where those of trees are steps. Each
    feature is divided by a length of its own, found by marginal likelihood, so one that tells
    nothing hardly counts. The points are drawn column by column from rounded quantiles.

    Parameters
    ----------
    points
        How many points to make up. By default one for each row, up to 400.

    References
    ----------
    Rasmussen and Williams (2006), "Gaussian Processes for Machine Learning", chapters 5 and 8.
    """

    points: int | None = None

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities(is_seeded=True)

    def check(self, info: tuple[Feature, ...], task: Task) -> None:
        require(
            self.points is None or 1 <= self.points <= _MOST_POINTS,
            f"points must be from 1 to {_MOST_POINTS:,}.",
        )

    def _learn(self, features: Features, outcome: Outcome, task: Task) -> FitResult:
        features, indices = features.shortlist()
        coordinates = learn_coordinates(features)
        if not coordinates:
            return constant_fit(Rows(features, outcome), task.family)
        n_points = self.points or min(len(outcome), _USUAL_POINTS)
        require_memory(
            _BYTES_A_CELL * len(outcome) * n_points,
            f"A kernel model of {len(outcome):,} rows on {n_points:,} points",
            "Give it fewer points, or leave it out.",
        )
        outcome, shift, scale = task.family.standardise(outcome)
        family = task.family.for_mean()
        random = generator(self._seed)
        with single_threaded():
            rows = random.permutation(len(outcome))[:_ROWS_FOR_LENGTHS]
            sample = features.values[rows]
            lengths = _lengths(coordinates, sample, outcome.take(rows), family, random)
            coordinates = stretched(coordinates, lengths.inverse_lengths)
            points = place(coordinates, made_up_rows(sample, n_points, random))
            basis, whitening = _basis(coordinates, features.values, points)
            solve = by_newton if family.n_outputs == 1 else by_least_squares
            base, coefficients = solve(basis, outcome, family, lengths.noise_ratio)
            machine = KernelMachine(
                base=shift + scale * base,
                coordinates=renumbered(coordinates, indices),
                points=points,
                coefficients=scale * whitening @ coefficients,
            )
        return FitResult(machine)


def _lengths(
    coordinates: tuple[Coordinates, ...],
    values: Array,
    outcome: Outcome,
    family: Family,
    random: np.random.Generator,
) -> Hyperparameters:
    """Any family is taken for a Gaussian one here, as in its first Newton step."""
    gradient, hessian = family.gradient_hessian(outcome, family.null_fit(outcome))
    weight = hessian.mean(axis=1)
    response = gradient / np.maximum(weight, 1e-300)[:, None]
    owner = np.repeat(np.arange(len(coordinates)), [each.width for each in coordinates])
    return learn_lengths(place(coordinates, values), owner, response, weight, random)


def _basis(
    coordinates: tuple[Coordinates, ...], values: Array, points: Array
) -> tuple[Array, Array]:
    """Nyström's features, whose coefficients are independent under the prior.

    The second matrix turns a row's similarities to the points into them.
    """
    covariance = matern(squared_distances(points, points)) + _JITTER * np.eye(len(points))
    whitening = inverse_cholesky(covariance).T
    basis = np.empty((len(values), len(points)))
    for rows in blocks(len(values), _ROWS_A_BLOCK):
        basis[rows] = (
            matern(squared_distances(place(coordinates, values[rows]), points)) @ whitening
        )
    return basis, whitening


@dataclass(kw_only=True, repr=False, eq=False)
class KernelRegressor(Regressor, Kernel):
    """A kernel model for counts and amounts."""


class KernelClassifier(Classifier, Kernel):
    """A kernel model for classes."""

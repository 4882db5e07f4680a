"""What every family provides.

A linear predictor is an array with a row for each row of the table. Its first `n_outputs` columns
set the mean for one unit of exposure: one column, or one for each of several classes. Its last
`n_shape` columns, if any, set the rest of the distribution.

Losses take `xp`, numpy or jax.numpy, so that a neural network trains on the code that scores it.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from rowkin.families.scales import LOG, LOG_ODDS, Scale, capped_exp
from rowkin.outcome import Outcome
from rowkin.records import Array, Record


class Standardised(NamedTuple):
    """An outcome without its units.

    The linear predictor of the original is `shift`, plus `scale` times that of `outcome`.
    """

    outcome: Outcome
    shift: float = 0.0
    scale: float = 1.0


class Units(NamedTuple):
    """What standardising takes out of an outcome.

    The rate is measured from `centre` in units of `size`, and the exposure in units of `exposure`.
    `shift` and `scale` are as in `Standardised`.
    """

    exposure: float = 1.0
    centre: float = 0.0
    size: float = 1.0
    shift: float = 0.0
    scale: float = 1.0

    def removed_from(self, outcome: Outcome) -> Outcome:
        if self == Units():
            return outcome
        exposure = outcome.exposure / self.exposure
        y = (outcome.y / self.exposure - self.centre * exposure) / self.size
        return replace(outcome, y=y, exposure=exposure)


# The weighted mean over all rows, given what finds the values and the weights of some of them.
type Averaging = Callable[[Callable[[Outcome], tuple[Array, Array]]], float]


class Family(Record, frozen=True, eq=True):
    """A distribution of the target, and the link between its mean and a model's output.

    Attributes
    ----------
    scale
        The scale of the linear predictor.
    has_free_dispersion
        Whether the size of the noise is a parameter of its own, as for amounts.
    is_categorical
        Whether a row is one draw of a class, so that its variance follows from its mean.
    is_balanced
        Whether a fitted model is shifted so that its predictions add up to the actual total.
    sums_over_exposure
        Whether a row is the total of as many amounts as its exposure counts.
    shape_moves_mean
        Whether the best mean depends on the shape, so that the two are fitted in turn.
    is_staged
        Whether its shape is learned apart, around a model that fits the mean under `for_mean`.
    """

    name: ClassVar[str]
    scale: ClassVar[Scale]
    has_free_dispersion: ClassVar[bool] = False
    is_categorical: ClassVar[bool] = False
    is_balanced: ClassVar[bool] = False
    sums_over_exposure: ClassVar[bool] = False
    shape_moves_mean: ClassVar[bool] = False
    is_staged: ClassVar[bool] = False

    @property
    def n_outputs(self) -> int:
        return 1

    @property
    def n_shape(self) -> int:
        return 0

    @property
    def variance_power(self) -> float | None:
        """Under a log link, the power of the mean with which the variance grows."""
        return None

    def inverse_link(self, linear_predictor: Array) -> Array:
        """The mean for one unit of exposure, with a column for each output."""
        raise NotImplementedError

    def link(self, mean: Array) -> Array:
        raise NotImplementedError

    def loss(self, outcome: Outcome, linear_predictor: Any, xp: Any = np) -> Any:
        """Each row's negative log likelihood, unweighted, up to a term that no model can change."""
        raise NotImplementedError

    def mean_loss(self, outcome: Outcome, linear_predictor: Array) -> float:
        return float(np.average(self.loss(outcome, linear_predictor), weights=outcome.weight))

    def gradient_hessian(self, outcome: Outcome, linear_predictor: Array) -> tuple[Array, Array]:
        """The weighted log likelihood's gradient in each output, and its Fisher information.

        A Newton step is the first over the second.
        """
        mean = self.inverse_link(linear_predictor)
        residual_weight, information = self.working_weights(mean, outcome.exposure[:, None])
        volume = outcome.volume[:, None]
        gradient = volume * residual_weight * (self.observed(outcome) - mean)
        return gradient, volume * information

    def working_weights(self, mean: Array, exposure: Array) -> tuple[Any, Array]:
        """With m the mean, m' its derivative and V its variance: m' / V and m'^2 / V."""
        raise NotImplementedError

    def observed(self, outcome: Outcome) -> Array:
        """What `inverse_link` estimates."""
        return (outcome.y / outcome.exposure)[:, None]

    def null_predictor(self, outcome: Outcome) -> Array:
        """The best constant linear predictor."""
        return self.link(np.average(self.observed(outcome), axis=0, weights=outcome.volume))

    def null_fit(self, outcome: Outcome) -> Array:
        """The same, in every row."""
        return np.tile(self.null_predictor(outcome), (len(outcome), 1))

    def dispersion(self, outcome: Outcome, linear_predictor: Array, used: float = 0) -> float:
        """Pearson's estimate of the size of the noise, after `used` degrees of freedom."""
        totals = self.noise_totals(outcome, *self.gradient_hessian(outcome, linear_predictor))
        return self.dispersion_from(totals, len(outcome) - used)

    def noise_totals(self, outcome: Outcome, gradient: Array, hessian: Array) -> Array:
        """The sums over the rows on which the dispersion rests."""
        return np.array([np.sum(gradient**2 / np.maximum(hessian, 1e-300))])

    def dispersion_from(self, totals: Array, freedom: float) -> float:
        # Callers divide by it, and a fit may be exact.
        return max(float(totals[0] / max(freedom, 1)), 1e-200)

    def imbalance(self, outcome: Outcome, linear_predictor: Array) -> float:
        """What to add to the linear predictor for the predicted total to equal the actual one."""
        mean = self.inverse_link(linear_predictor)
        predicted = np.average(mean, axis=0, weights=outcome.volume)
        return float((self.null_predictor(outcome) - self.link(predicted))[0])

    def standardise(self, outcome: Outcome) -> Standardised:
        """Remove any units, so that they cannot change what a penalty or a step size means."""

        def average(terms: Callable[[Outcome], tuple[Array, Array]]) -> float:
            values, weights = terms(outcome)
            return float(np.average(values, weights=weights))

        units = self.units(average)
        return Standardised(units.removed_from(outcome), units.shift, units.scale)

    def units(self, average: Averaging) -> Units:
        return Units()

    def for_mean(self, shape: Array | None = None) -> Family:
        """The family under which to fit the mean, once the shape, if any, is held fixed."""
        return self

    def given_shape(self, outcome: Outcome, linear_predictor: Array) -> tuple[Family, Outcome]:
        """The family and the outcome of the mean alone, under this linear predictor's shape."""
        return self.for_mean(), outcome

    def mean_gradient_hessian(
        self, outcome: Outcome, linear_predictor: Array
    ) -> tuple[Array, Array]:
        """`gradient_hessian` of the mean alone, from a whole linear predictor."""
        family, outcome = self.given_shape(outcome, linear_predictor)
        return family.gradient_hessian(outcome, linear_predictor[:, : self.n_outputs])

    def fit_shape(self, outcome: Outcome, linear_predictor: Array) -> Array:
        """The `n_shape` constants of greatest likelihood, given the mean."""
        return np.zeros(0)

    def least_shape(self, total_loss: Callable[[Array], float]) -> Array:
        """The same for rows in parts, given what sums their loss under any shape."""
        raise NotImplementedError

    def impossible_rows(self, outcome: Outcome) -> list[tuple[Array, str]]:
        """Masks of the rows that the family cannot produce, each with the rule that they break."""
        unexposed = (outcome.y != 0) & (outcome.exposure == 0)
        return [(unexposed, "nothing can happen on zero exposure")]


class LogLinkFamily(Family, frozen=True):
    scale = LOG
    is_balanced = True

    @property
    def variance_power(self) -> float:
        return 1.0

    def inverse_link(self, linear_predictor: Array) -> Array:
        return capped_exp(linear_predictor[:, :1])

    def link(self, mean: Array) -> Array:
        # A mean of zero gets about the lowest logarithm that `capped_exp` can invert.
        return np.log(np.maximum(mean, 1e-26))


class LogOddsFamily(Family, frozen=True):
    """The noise of a class follows from its probability, so the dispersion is 1."""

    scale = LOG_ODDS

    def dispersion(self, outcome: Outcome, linear_predictor: Array, used: float = 0) -> float:
        return 1.0

    def dispersion_from(self, totals: Array, freedom: float) -> float:
        return 1.0

    def imbalance(self, outcome: Outcome, linear_predictor: Array) -> float:
        # A flexible model is surer of its training rows than of new ones, so their total misleads.
        return 0.0


def append_shape(mean_predictor: Array, shape: Array) -> Array:
    """Complete a linear predictor with the same shape in every row.

    >>> append_shape(np.zeros((2, 1)), np.array([1.0, 2.0])).tolist()
    [[0.0, 1.0, 2.0], [0.0, 1.0, 2.0]]
    """
    return np.hstack([mean_predictor, np.tile(shape, (len(mean_predictor), 1))])

"""Each outcome's link and likelihood, written once.

A link is an array with a row for each row of the table. Its first `n_outputs` columns set the
mean for one unit of exposure: one column, or one for each of several classes. The negative
binomial and zero-inflated families add a last column for their shape.

Losses take `xp`, numpy or jax.numpy, so that the network trains on the same code that scores it.
"""

from dataclasses import dataclass
from importlib import import_module
from typing import Any, ClassVar

import numpy as np

from rowkin.errors import require
from rowkin.records import Array, Record

_LARGEST_LOG = 60.0


@dataclass(frozen=True)
class Outcome:
    """What is known of each training row beside its inputs.

    `y` is a number or a class's position. Rows of one `group` stay on one side of any split.
    """

    y: Array
    weight: Array
    exposure: Array
    group: Array

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Array | slice) -> "Outcome":
        return Outcome(self.y[rows], self.weight[rows], self.exposure[rows], self.group[rows])

    @property
    def volume(self) -> Array:
        return self.weight * self.exposure


def _special(xp: Any) -> Any:
    return import_module("scipy.special" if xp is np else "jax.scipy.special")


def _exp(value: Any, xp: Any = np) -> Any:
    return xp.exp(xp.minimum(value, _LARGEST_LOG))


def _sigmoid(value: Array) -> Array:
    return 1 / (1 + _exp(-value))


class Family(Record, frozen=True, eq=True):
    """A distribution of the target, and the link between its mean and a model's output."""

    name: ClassVar[str]
    task: ClassVar[str]
    scale: ClassVar[str]
    has_shape: ClassVar[bool] = False

    @property
    def n_outputs(self) -> int:
        return 1

    def inverse_link(self, linear_predictor: Array) -> Array:
        """The mean for one unit of exposure, with a column for each output."""
        raise NotImplementedError

    def link(self, rate: Array) -> Array:
        """The inverse of `rate`."""
        raise NotImplementedError

    def loss(self, y: Any, linear_predictor: Any, exposure: Any, xp: Any = np) -> Any:
        """Each row's negative log likelihood, up to a term that the link cannot change."""
        raise NotImplementedError

    def gradient_hessian(self, outcome: Outcome, linear_predictor: Array) -> tuple[Array, Array]:
        """The weighted slope of the log likelihood in each output, and its expected curvature."""
        rate = self.inverse_link(linear_predictor)
        slope, curvature = self._sensitivity(rate, outcome.exposure[:, None])
        volume = outcome.volume[:, None]
        return volume * slope * (self.observed(outcome) - rate), volume * curvature

    def _sensitivity(self, rate: Array, exposure: Array) -> tuple[Any, Array]:
        """With m the rate and V its variance: m' / V and m'^2 / V."""
        raise NotImplementedError

    def observed(self, outcome: Outcome) -> Array:
        """What `rate` estimates."""
        return (outcome.y / outcome.exposure)[:, None]

    def null_predictor(self, outcome: Outcome) -> Array:
        """The best constant link."""
        return self.link(np.average(self.observed(outcome), 0, outcome.volume))

    def dispersion(self, outcome: Outcome, linear_predictor: Array, used: float = 0) -> float:
        """Pearson's estimate, after `used` degrees of freedom, of the scale of the noise."""
        slope, curvature = self.gradient_hessian(outcome, linear_predictor)
        total = np.sum(slope**2 / np.maximum(curvature, 1e-300))
        return max(float(total / max(len(outcome) - used, 1)), 1e-200)

    def imbalance(self, outcome: Outcome, linear_predictor: Array) -> float:
        """What to add to the link for the predicted total to equal the actual total."""
        predicted = np.average(self.inverse_link(linear_predictor), 0, outcome.volume)
        return float((self.null_predictor(outcome) - self.link(predicted))[0])

    def for_mean(self, shape: float | None = None) -> "Family":
        """The family under which to fit the mean, once the shape (if any) is held fixed."""
        return self

    def fit_shape(self, outcome: Outcome, linear_predictor: Array) -> float:
        """The constant shape of greatest likelihood, given the mean."""
        raise NotImplementedError


class Gaussian(Family, frozen=True):
    name = "gaussian"
    task = "regression"
    scale = "identity"

    def inverse_link(self, linear_predictor: Array) -> Array:
        return linear_predictor

    def link(self, rate: Array) -> Array:
        return rate

    def loss(self, y: Any, linear_predictor: Any, exposure: Any, xp: Any = np) -> Any:
        return exposure * (y / exposure - linear_predictor[:, 0]) ** 2 / 2

    def _sensitivity(self, rate: Array, exposure: Array) -> tuple[Any, Array]:
        return 1, np.ones_like(rate)


class Classes(Family, frozen=True):
    """Two classes, on the log odds of the second, or several, on each one's log probability."""

    name = "classes"
    task = "classification"
    scale = "log odds"
    n_classes: int = 2

    @property
    def n_outputs(self) -> int:
        return 1 if self.n_classes == 2 else self.n_classes

    def probabilities(self, linear_predictor: Array) -> Array:
        """A column for every class."""
        if self.n_classes == 2:
            return _sigmoid(np.hstack([-linear_predictor, linear_predictor]))
        odds = np.exp(linear_predictor - linear_predictor.max(1, keepdims=True))
        return odds / odds.sum(1, keepdims=True)

    def decide(self, linear_predictor: Array, threshold: Array | float) -> Array:
        """Each row's predicted class. Of two, the second once its chance reaches `threshold`."""
        if self.n_classes == 2:
            return (self.inverse_link(linear_predictor)[:, 0] >= threshold).astype(np.intp)
        return linear_predictor.argmax(1)

    def inverse_link(self, linear_predictor: Array) -> Array:
        return (
            _sigmoid(linear_predictor)
            if self.n_classes == 2
            else self.probabilities(linear_predictor)
        )

    def link(self, rate: Array) -> Array:
        rate = np.clip(rate, 1e-6, 1 - 1e-6)
        return np.log(rate / (1 - rate) if self.n_classes == 2 else rate)

    def loss(self, y: Any, linear_predictor: Any, exposure: Any, xp: Any = np) -> Any:
        if self.n_classes == 2:
            return xp.logaddexp(0, (1 - 2 * y) * linear_predictor[:, 0])
        own = xp.sum(linear_predictor * (y[:, None] == xp.arange(self.n_classes)), 1)
        return _special(xp).logsumexp(linear_predictor, 1) - own

    def _sensitivity(self, rate: Array, exposure: Array) -> tuple[Any, Array]:
        return 1, np.maximum(rate * (1 - rate), 1e-12)

    def observed(self, outcome: Outcome) -> Array:
        return 1.0 * (outcome.y[:, None] == np.arange(self.n_classes)[-self.n_outputs :])

    def dispersion(self, outcome: Outcome, linear_predictor: Array, used: float = 0) -> float:
        return 1.0

    def imbalance(self, outcome: Outcome, linear_predictor: Array) -> float:
        # A flexible model is surer of its training rows than of new ones, so their total misleads.
        return 0.0


class _LogLink(Family, frozen=True):
    scale = "log"

    def inverse_link(self, linear_predictor: Array) -> Array:
        return _exp(linear_predictor[:, :1])

    def link(self, rate: Array) -> Array:
        return np.log(np.maximum(rate, 1e-26))


class Gamma(_LogLink, frozen=True):
    """Positive amounts, such as claim sizes. The exposure is the number of claims in a total."""

    name = "gamma"
    task = "regression"

    def loss(self, y: Any, linear_predictor: Any, exposure: Any, xp: Any = np) -> Any:
        log_ratio = xp.log(y / exposure) - linear_predictor[:, 0]
        return exposure * (_exp(log_ratio, xp) - log_ratio - 1)

    def _sensitivity(self, rate: Array, exposure: Array) -> tuple[Any, Array]:
        return 1 / rate, np.ones_like(rate)


class Tweedie(_LogLink, frozen=True):
    """Amounts that are often zero, such as a policy's total claims. Variance: mean ** power."""

    name = "tweedie"
    task = "regression"
    power: float = 1.5

    def __post_init__(self) -> None:
        require(1 < self.power < 2, f"The Tweedie power must be between 1 and 2, not {self.power}.")

    def loss(self, y: Any, linear_predictor: Any, exposure: Any, xp: Any = np) -> Any:
        a, b, rate = 1 - self.power, 2 - self.power, y / exposure
        fitted = (
            _exp(b * linear_predictor[:, 0], xp) / b
            - rate * _exp(a * linear_predictor[:, 0], xp) / a
        )
        return exposure * (fitted + rate**b / (a * b))

    def _sensitivity(self, rate: Array, exposure: Array) -> tuple[Any, Array]:
        return rate ** (1 - self.power), rate ** (2 - self.power)


class Poisson(_LogLink, frozen=True):
    name = "poisson"
    task = "count"

    def log_probability(self, y: Any, linear_predictor: Any, exposure: Any, xp: Any = np) -> Any:
        """The log of the chance of exactly `y` events."""
        saturated = _special(xp).xlogy(y, y) - y - _special(xp).gammaln(y + 1)
        return saturated - Poisson.loss(self, y, linear_predictor, exposure, xp)

    def loss(self, y: Any, linear_predictor: Any, exposure: Any, xp: Any = np) -> Any:
        log_mean = linear_predictor[:, 0] + xp.log(exposure)
        return _exp(log_mean, xp) - y + y * (xp.log(xp.where(y > 0, y, 1)) - log_mean)

    def _sensitivity(self, rate: Array, exposure: Array) -> tuple[Any, Array]:
        return 1, rate

    def dispersion(self, outcome: Outcome, linear_predictor: Array, used: float = 0) -> float:
        # Pooling the rows keeps a claim on a day's exposure from passing for overdispersion.
        slope, curvature = self.gradient_hessian(outcome, linear_predictor)
        noise = np.sum(slope**2 / outcome.weight[:, None]) / np.sum(curvature)
        return max(float(noise * np.sum(outcome.weight) / max(len(outcome) - used, 1)), 1.0)

    def chances(self, linear_predictor: Array, exposure: Array, most: int) -> Array:
        """The chance of 0, 1, ... events; the last column is for `most` or more."""
        exposure = np.maximum(exposure, 1e-300)
        logs = [
            self.log_probability(
                np.full(len(linear_predictor), 1.0 * k), linear_predictor, exposure
            )
            for k in range(most)
        ]
        exact = np.exp(np.column_stack(logs))
        return np.column_stack([exact, np.maximum(1 - exact.sum(1), 0)])


class _Shaped(Poisson, frozen=True):
    has_shape = True
    bounds: ClassVar[tuple[float, float]] = (-7.0, 7.0)

    def loss(self, y: Any, linear_predictor: Any, exposure: Any, xp: Any = np) -> Any:
        return -self.log_probability(y, linear_predictor, exposure, xp)

    def fit_shape(self, outcome: Outcome, linear_predictor: Array) -> float:
        from scipy.optimize import minimize_scalar

        def total(shape: float) -> float:
            return outcome.weight @ self.loss(
                outcome.y, append_shape(linear_predictor, shape), outcome.exposure
            )

        return float(minimize_scalar(total, bounds=self.bounds, options={"xatol": 1e-3}).x)


class NegativeBinomial(_Shaped, frozen=True):
    """Counts of variance mean + a * mean ** 2. The shape is log a."""

    name = "negative_binomial"
    a: float = 0.0

    def log_probability(self, y: Any, linear_predictor: Any, exposure: Any, xp: Any = np) -> Any:
        log_a = (
            xp.clip(linear_predictor[:, 1], *self.bounds)
            if linear_predictor.shape[1] > 1
            else np.log(self.a)
        )
        size, log_odds = xp.exp(-log_a), log_a + linear_predictor[:, 0] + xp.log(exposure)
        gammaln = _special(xp).gammaln
        ways = gammaln(y + size) - gammaln(size) - gammaln(y + 1)
        return ways + y * log_odds - (y + size) * xp.logaddexp(0, log_odds)

    def _sensitivity(self, rate: Array, exposure: Array) -> tuple[Any, Array]:
        damping = 1 / (1 + self.a * rate * exposure)
        return damping, rate * damping

    def for_mean(self, shape: float | None = None) -> Family:
        return Poisson() if shape is None else NegativeBinomial(float(np.exp(shape)))


class ZeroInflated(_Shaped, frozen=True):
    """Zero with probability p, otherwise Poisson with mean m. The shape is the log odds of p.

    The first output is the log of the whole mean, (1 - p) m, as in every other count family.
    """

    name = "zero_inflated"

    def parts(self, linear_predictor: Array) -> tuple[Array, Array]:
        """Each row's p, and its m for one unit of exposure."""
        inflation = _sigmoid(np.clip(linear_predictor[:, 1], *self.bounds))
        return inflation, self.inverse_link(linear_predictor)[:, 0] / (1 - inflation)

    def log_probability(self, y: Any, linear_predictor: Any, exposure: Any, xp: Any = np) -> Any:
        log_odds = xp.clip(linear_predictor[:, 1], *self.bounds)
        log_active = -xp.logaddexp(0, log_odds)
        active_link = linear_predictor[:, :1] - log_active[:, None]
        active = log_active + super().log_probability(y, active_link, exposure, xp)
        return xp.where(y == 0, xp.logaddexp(log_odds + log_active, active), active)

    def for_mean(self, shape: float | None = None) -> Family:
        return Poisson()


def contrast(logs: Array) -> Array:
    """From a log score for each class, along the last axis, to the link of `Classes`."""
    return np.diff(logs) if logs.shape[-1] == 2 else logs


def append_shape(linear_predictor: Array, shape: float) -> Array:
    return np.column_stack([linear_predictor[:, 0], np.full(len(linear_predictor), shape)])


AnyFamily = Gaussian | Classes | Gamma | Tweedie | Poisson | NegativeBinomial | ZeroInflated
FAMILIES: dict[str, type[Family]] = {
    family.name: family
    for family in (Gaussian, Gamma, Tweedie, Poisson, NegativeBinomial, ZeroInflated)
}


def family_named(name: str, *, tweedie_power: float = 1.5) -> Family:
    require(name in FAMILIES, f"family must be one of {', '.join(FAMILIES)}, not {name!r}.")
    return Tweedie(tweedie_power) if name == "tweedie" else FAMILIES[name]()


def impossible_rows(family: Family, y: Array, exposure: Array) -> list[tuple[Array, str]]:
    """Masks of the rows that the family cannot have produced, each with the rule that it breaks."""
    rules = []
    if family.task == "count":
        rules.append((y < 0, "a count cannot be negative"))
    elif family.name == "gamma":
        rules.append(((y <= 0) & (exposure != 0), "a gamma amount must be above zero"))
    elif family.name == "tweedie":
        rules.append((y < 0, "a Tweedie amount cannot be negative"))
    return [*rules, ((y != 0) & (exposure == 0), "nothing can happen on zero exposure")]

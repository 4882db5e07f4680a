"""The scales on which a model's terms add up, and what a term means to a reader on each."""

from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np

from rowkin.records import Array

# exp(60) is beyond any real mean, and still leaves room below the overflow of single precision.
LARGEST_LOG = 60.0
# Just below the overflow of double precision.
_LARGEST_LOG_SHOWN = 700.0


@dataclass(frozen=True, kw_only=True)
class Scale:
    """The scale of a linear predictor.

    Attributes
    ----------
    effect_name
        What a coefficient is called, once it is on the reader's scale.
    is_multiplicative
        Whether a term multiplies the mean, or the odds, instead of adding to the mean.
    """

    name: str
    effect_name: str
    is_multiplicative: bool

    def effect(self, term: Array) -> Array:
        """A term of the linear predictor as a factor, or as an amount to add."""
        if self.is_multiplicative:
            return np.exp(np.minimum(term, _LARGEST_LOG_SHOWN))
        return term

    def exposure_term(self, exposure: Array, linear_predictor: Array) -> Array:
        """What must be added to the linear predictor of a rate to multiply it by the exposure."""
        if not self.is_multiplicative:
            return (exposure - 1) * linear_predictor
        with np.errstate(divide="ignore"):
            return np.log(exposure)


IDENTITY = Scale(name="identity", effect_name="effect", is_multiplicative=False)
LOG = Scale(name="log", effect_name="factor", is_multiplicative=True)
LOG_HAZARD = Scale(name="log hazard", effect_name="hazard ratio", is_multiplicative=True)
LOG_ODDS = Scale(name="log odds", effect_name="odds ratio", is_multiplicative=True)


def special(xp: Any) -> Any:
    """The special functions that go with numpy or with jax.numpy."""
    return import_module("scipy.special" if xp is np else "jax.scipy.special")


def capped_exp(value: Any, xp: Any = np) -> Any:
    return xp.exp(xp.minimum(value, LARGEST_LOG))


def sigmoid(log_odds: Array) -> Array:
    return 1 / (1 + capped_exp(-log_odds))

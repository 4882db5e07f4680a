"""The shares of the classes that a user states."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from rowkin.errors import OptionError, require
from rowkin.records import Array

Priors = Mapping[Any, Any] | Sequence[float]


def stated_priors(given: Priors, trained: Array, position: Callable[[Any], int]) -> Array:
    """Classes that go unnamed share what is left, in the proportions of training."""
    named = (
        {position(key): value for key, value in given.items()}
        if isinstance(given, Mapping)
        else dict(enumerate(given))
    )
    require(
        isinstance(given, Mapping) or len(named) == len(trained),
        f"Give a prior for each of the {len(trained)} classes.",
    )
    try:
        shares = np.array([float(named.get(place, 0)) for place in range(len(trained))])
    except (TypeError, ValueError):
        raise OptionError(f"Priors must be numbers, not {given!r}.") from None
    rest = np.where(np.isin(np.arange(len(trained)), list(named)), 0, trained)
    shares = shares + (1 - shares.sum()) * rest / max(rest.sum(), 1e-300)
    require(
        (shares > 0).all() and abs(shares.sum() - 1) < 1e-6,
        f"Priors must be above 0 and add up to 1, and {given!r} does not allow that.",
    )
    return shares

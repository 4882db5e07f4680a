"""The shares of the classes that a user states."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from rowkin.errors import OptionError, require
from rowkin.records import Array

Priors = Mapping[Any, Any] | Sequence[float]

# Thirds that were typed to seven places still add up to 1.
_SUM_TOLERANCE = 1e-6


def stated_priors(given: Priors, trained: Array, position: Callable[[Any], int]) -> Array:
    """A share for each class. Those unnamed share what is left, in the proportions of `trained`.

    >>> stated_priors({"c": 0.2}, np.array([0.1, 0.3, 0.6]), "abc".index).round(2).tolist()
    [0.2, 0.6, 0.2]
    """
    n_classes = len(trained)
    if isinstance(given, Mapping):
        by_index = {position(label): share for label, share in given.items()}
    else:
        by_index = dict(enumerate(given))
        require(len(by_index) == n_classes, f"Give a prior for each of the {n_classes} classes.")
    try:
        shares = np.array([float(by_index.get(index, 0)) for index in range(n_classes)])
    except TypeError, ValueError:
        raise OptionError(f"Priors must be numbers, not {given!r}.") from None

    is_named = np.isin(np.arange(n_classes), list(by_index))
    unnamed = np.where(is_named, 0, trained)
    if unnamed.any():
        shares += (1 - shares.sum()) * unnamed / unnamed.sum()
    require(
        (shares > 0).all() and abs(shares.sum() - 1) < _SUM_TOLERANCE,
        f"Priors must be above 0 and add up to 1, and {given!r} does not allow that.",
    )
    return shares

"""How many rows it takes to develop a model of risk.

References
----------
Riley, Snell, Ensor, Burke, Harrell, Moons and Collins (2019). Minimum sample size for developing a
multivariable prediction model: part II, binary and time-to-event outcomes. Statistics in Medicine
38.
"""

import math

from rowkin.stats.intervals import Z_95

# The authors' recommended values.
_LEAST_SHRINKAGE = 0.9
_MOST_OPTIMISM = 0.05
_MARGIN_OF_RISK = 0.05


def rows_for_shrinkage(
    n_parameters: int, r_squared: float, shrinkage: float = _LEAST_SHRINKAGE
) -> int:
    """For the effects to need no more than this shrinking. The R² is Cox and Snell's.

    >>> rows_for_shrinkage(24, 0.288)
    623
    """
    return math.ceil(n_parameters / ((shrinkage - 1) * math.log1p(-r_squared / shrinkage)))


def rows_for_optimism(n_parameters: int, r_squared: float, greatest_r_squared: float) -> int:
    """For the apparent Nagelkerke's R² to be at most 0.05 above the true one."""
    shrinkage = r_squared / (r_squared + _MOST_OPTIMISM * greatest_r_squared)
    return rows_for_shrinkage(n_parameters, r_squared, shrinkage)


def greatest_r_squared_of_share(share: float) -> float:
    """That of a model which knows every class, one of which has this share of the rows."""
    log_likelihood = share * math.log(share) + (1 - share) * math.log1p(-share)
    return -math.expm1(2 * log_likelihood)


def greatest_r_squared_of_times(events_a_row: float) -> float:
    """The same for times to an event, under a constant hazard."""
    return -math.expm1(2 * events_a_row * (math.log(events_a_row) - 1))


def rows_for_share(share: float) -> int:
    """For a 95% interval that reaches no further than 0.05 from the share."""
    return math.ceil((Z_95 / _MARGIN_OF_RISK) ** 2 * share * (1 - share))


def rows_for_risk_by(horizon: float, rate: float, mean_follow_up: float) -> int:
    """The same above the risk by a horizon, under a constant `rate` of events."""
    survival = math.exp(-rate * horizon)
    if survival <= _MARGIN_OF_RISK:
        return 1
    highest_rate = -math.log(survival - _MARGIN_OF_RISK) / horizon
    return math.ceil(rate * (Z_95 / (highest_rate - rate)) ** 2 / mean_follow_up)

"""A simulated book of motor policies with its file of claims, for a rate review.

The manual quotes these tables, so neither the numbers nor the order of the random draws may change.
"""

import numpy as np
import pandas as pd

from rowkin.data.examples import motor_portfolio, motor_truth

_YEARS = (2023, 2024, 2025)
_INFLATION = 0.05
_INPUTS = ["policy_id", "years", "driver_age", "power_kw", "region", "past_claims", "colour"]
_THEFTS_A_YEAR = 0.015
_CAPITAL_THEFT_FACTOR = 3.0
_MEAN_COSTS = {"accident": 1_800, "theft": 4_000}
# Of a claim's log cost. The largest hundredth of the claims then hold about 8% of the total.
_COST_SPREAD = 0.9
_BASE_PRICE = 420
_YOUNG_DRIVER_SURCHARGE = 1.3
_PRICE_FOR_EACH_CLAIM = 1.2


def motor_book(rows: int = 15_000, *, seed: int = 0) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Three years of policies, with their current prices, and their claims under two covers.

    Accidents follow `motor_truth`. Thefts are three times as common in the capital, and depend on
    nothing else. Costs rise by 5% a year. The current price knows too little: only who is under 25,
    and the past claims.

    Parameters
    ----------
    rows
        How many policies there are in each year.
    seed
        The seed of every random choice.

    Returns
    -------
    policies : pandas.DataFrame
        A row for each policy, with its `year`, its exposure in `years` and its `price` for a year.
    claims : pandas.DataFrame
        A row for each claim, with its `policy_id`, `year`, `cover` and `cost`.
    """
    # The portfolio draws from the seed alone, so these draws need a stream of their own.
    random = np.random.default_rng([seed, 1])
    portfolio = motor_portfolio(rows * len(_YEARS), seed=seed).assign(fuel="petrol", vehicle_age=7)
    policies = portfolio[_INPUTS].copy()
    policies.insert(1, "year", np.repeat(_YEARS, rows))
    surcharge = np.where(policies["driver_age"] < 25, _YOUNG_DRIVER_SURCHARGE, 1)
    price = _BASE_PRICE * surcharge * _PRICE_FOR_EACH_CLAIM ** policies["past_claims"]
    policies["price"] = price.round(2)

    in_capital = policies["region"] == "Capital"
    frequencies = {
        "accident": motor_truth(portfolio).prod(axis=1),
        "theft": _THEFTS_A_YEAR * np.where(in_capital, _CAPITAL_THEFT_FACTOR, 1),
    }
    covers = [_claims(policies, cover, each, random) for cover, each in frequencies.items()]
    return policies, pd.concat(covers).sort_values("policy_id", kind="stable", ignore_index=True)


def _claims(
    policies: pd.DataFrame, cover: str, frequency: pd.Series, random: np.random.Generator
) -> pd.DataFrame:
    counts = random.poisson(policies["years"] * frequency)
    claims = policies.loc[policies.index.repeat(counts), ["policy_id", "year"]]
    mean_cost = _MEAN_COSTS[cover] * (1 + _INFLATION) ** (claims["year"] - _YEARS[0])
    luck = random.lognormal(-(_COST_SPREAD**2) / 2, _COST_SPREAD, len(claims))
    return claims.assign(cover=cover, cost=(mean_cost * luck).round(2))

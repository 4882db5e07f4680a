"""One step of the housing market, for numpy to simulate and for JAX to differentiate.

`xp` is numpy or jax.numpy. Arrays run over locations, and those of people then over income classes.
"""

from typing import Any, NamedTuple

import numpy as np

from rowkin.dynamics.housing.settings import Market

# Keeps shares at 0, not NaN, where nobody can afford anything.
_TINY_TOTAL = 1e-9
# A fractional power has an infinite gradient at 0.
_MIN_SURPLUS = 1e-6
# Expected deals are fractions. With fewer than this, the buyers have no mean income to speak of.
_MIN_DEALS = 1e-3


class Offers(NamedTuple):
    """The market before anyone moves. `buyer_shares` splits each location's deals by class."""

    deals: Any
    supply: Any
    asking_price: Any
    buyer_shares: Any


def make_offers(market: Market, residents: Any, price: Any, unsold: Any, xp: Any = np) -> Offers:
    incomes = xp.asarray(market.incomes)
    mean_income = residents @ incomes / residents.sum(axis=1)
    attractiveness = (mean_income / mean_income.mean())[:, None] ** market.appeal
    affordability = _positive_power(incomes - price[:, None], 1 - market.appeal, xp)
    utility = attractiveness * affordability
    buyers_by_class = market.buyers * xp.asarray(market.shares)
    demand = buyers_by_class * utility / (utility.sum(axis=0) + _TINY_TOTAL)

    supply = unsold + market.selling * (market.homes - unsold)
    # Sellers take the whole cut where nobody wants to buy, and none where demand is far ahead.
    pressure = xp.tanh(demand.sum(axis=1) / supply)
    asking_price = price * (1 - market.cut + market.cut * pressure)

    bids = demand * _positive_power(incomes - asking_price[:, None], 0.5, xp)
    return Offers(
        deals=xp.minimum(demand.sum(axis=1), supply),
        supply=supply,
        asking_price=asking_price,
        buyer_shares=bids / (bids.sum(axis=1, keepdims=True) + _TINY_TOTAL),
    )


def settle(
    market: Market, residents: Any, asking_price: Any, buyers: Any, xp: Any = np
) -> tuple[Any, Any]:
    """The residents and the price once these buyers have moved in."""
    deals = buyers.sum(axis=1)
    has_deals = deals > _MIN_DEALS
    mean_income = buyers @ xp.asarray(market.incomes) / xp.maximum(deals, _MIN_DEALS)
    bid_price = xp.where(has_deals, mean_income, asking_price)
    # Sellers come from each class in proportion to its residents.
    staying_share = 1 - deals / residents.sum(axis=1)
    residents = residents * staying_share[:, None] + buyers
    price = market.bargaining * bid_price + (1 - market.bargaining) * asking_price
    return residents, price


def _positive_power(surplus: Any, power: float, xp: Any) -> Any:
    return xp.where(surplus > 0, xp.maximum(surplus, _MIN_SURPLUS) ** power, 0)

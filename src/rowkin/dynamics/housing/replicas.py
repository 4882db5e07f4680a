"""The check of fit of a housing market: the fitted one, run again from its first state."""

import numpy as np

from rowkin.dynamics.fit_check import (
    Curves,
    FitCheck,
    affordable_simulations,
    check_fit,
    series_curves,
)
from rowkin.dynamics.housing.market import make_offers, settle
from rowkin.dynamics.housing.settings import Market
from rowkin.dynamics.model import Values
from rowkin.records import Array

# In steps over all the simulations.
_BUDGET = 1_000
# The fit takes buyers at their mean and all errors as equally large, which no market bears out
# exactly. Differences under these shares of the mean price, and of the mean deals, are let pass.
_PRICE_RESOLUTION = 0.005
_DEAL_RESOLUTION = 0.02
# Deals jump when a price passes a class's income, and a hair's error in the price makes that a
# step early or late. The band reaches about four resolutions, so it takes in the whole jump.
_JUMP_RESOLUTION = 0.3


def check_market(
    market: Market, values: Values, observed: Values, residents: Array, random: np.random.Generator
) -> FitCheck | None:
    """`observed` is as for `HousingModel`, and `residents` are the first ones."""
    price, deals = observed["price"], observed["deals"]
    runs = [
        _curves(*_replicate(market, values, observed, residents, random))
        for _ in range(affordable_simulations(len(price), _BUDGET))
    ]
    curves = {}
    for title, curve in _curves(price, deals).items():
        resolution: Array | float = _PRICE_RESOLUTION * price.mean()
        if title.endswith("deals"):
            expected = np.mean([run[title].y for run in runs], axis=0)
            resolution = _DEAL_RESOLUTION * deals.mean() + _JUMP_RESOLUTION * _jumps(expected)
        curves[title] = curve._replace(resolution=resolution)
    return check_fit(curves, runs)


def _curves(price: Array, deals: Array) -> Curves:
    """The arrays begin at step 1."""
    curves = series_curves("price", price) | series_curves("deals", deals)
    return {title: curve._replace(x=curve.x + 1) for title, curve in curves.items()}


def _jumps(values: Array) -> Array:
    """Each point's distance from the further of its two neighbours."""
    padded = np.pad(values, 1, mode="edge")
    return np.maximum(np.abs(padded[:-2] - values), np.abs(padded[2:] - values))


def _replicate(
    market: Market, values: Values, observed: Values, residents: Array, random: np.random.Generator
) -> tuple[Array, Array]:
    """Prices and deals with the normal errors of the fit, each of which is carried forward."""
    price = observed["previous_price"][0]
    unsold = np.zeros(len(price))
    all_prices, all_deals = [], []
    for _ in observed["price"]:
        offers = make_offers(market, residents, price, unsold)
        deals = np.clip(random.normal(offers.deals, values["deal_noise"]), 0, market.homes)
        # Where nobody can afford a home, there is no buyer for an error to add.
        deals *= offers.buyer_shares.sum(axis=1)
        buyers = deals[:, None] * offers.buyer_shares
        residents, price = settle(market, residents, offers.asking_price, buyers)
        price = np.maximum(random.normal(price, values["price_noise"]), 0)
        unsold = np.maximum(offers.supply - deals, 0)
        all_prices.append(price)
        all_deals.append(deals)
    return np.array(all_prices), np.array(all_deals)

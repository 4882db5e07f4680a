"""Run the housing market forward, at random or at its mean."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rowkin.dynamics.housing.market import Offers, make_offers, settle
from rowkin.dynamics.housing.settings import HousingSettings, Market
from rowkin.dynamics.results import Replicate, Tables
from rowkin.records import Array

# The paper's Dirichlet parameter. Under 1, most locations start with one class in the majority.
_CONCENTRATION = 0.5
# Makes probabilities of a location's shares even where they are all 0.
_TINY_SHARE = 1e-12


class MarketHistory(NamedTuple):
    """Arrays by step and location. `residents` and `buyers` are by class too."""

    price: Array
    deals: Array
    residents: Array
    buyers: Array


def simulate_housing(settings: HousingSettings, random: np.random.Generator) -> Replicate:
    concentrations = np.full(len(settings.incomes), _CONCENTRATION)
    residents = settings.homes * random.dirichlet(concentrations, settings.locations)
    price = residents @ settings.incomes / settings.homes
    history = run_market(
        settings,
        residents=residents,
        price=price,
        unsold=np.zeros(settings.locations),
        n_steps=settings.steps,
        random=random,
    )
    statistics = {
        "price": history.price[-1].mean(),
        "price_spread": history.price[-1].std(),
        "deals": history.deals.mean(),
    }
    return Replicate(statistics, partial(_tables, residents, price, history))


def run_market(
    market: Market,
    *,
    residents: Array,
    price: Array,
    unsold: Array,
    n_steps: int,
    random: np.random.Generator | None,
    drift: Array | float = 0.0,
) -> MarketHistory:
    """The market after each step. With no `random`, buyers come in their expected numbers.

    `drift` is added to each new price.
    """
    steps = []
    for _ in range(n_steps):
        offers = make_offers(market, residents, price, unsold)
        buyers = _buyers(offers, random)
        deals = buyers.sum(axis=1)
        residents, price = settle(market, residents, offers.asking_price, buyers)
        price = np.maximum(price + drift, 0)
        unsold = np.maximum(offers.supply - deals, 0)
        steps.append(MarketHistory(price=price, deals=deals, residents=residents, buyers=buyers))
    return MarketHistory(*(np.array(series) for series in zip(*steps, strict=True)))


def _buyers(offers: Offers, random: np.random.Generator | None) -> Array:
    if random is None:
        return offers.deals[:, None] * offers.buyer_shares
    weights = offers.buyer_shares + _TINY_SHARE
    probabilities = weights / weights.sum(axis=1, keepdims=True)
    return random.multinomial(offers.deals.round().astype(int), probabilities)


def _tables(first_residents: Array, first_price: Array, history: MarketHistory) -> Tables:
    """Time 0 is the start, at which nobody has bought yet."""
    price = np.concatenate([[first_price], history.price])
    deals = np.concatenate([[np.zeros_like(first_price)], history.deals])
    residents = np.concatenate([[first_residents], history.residents])
    buyers = np.concatenate([[np.zeros_like(first_residents)], history.buyers])
    times = np.arange(len(price))
    locations = range(len(first_price))
    return {
        "observed": market_table(times, locations, price=price, deals=deals),
        "truth": market_table(times, locations, residents=residents, buyers=buyers),
    }


def market_table(times: Array, locations: Sequence[Any], **columns: Array) -> pd.DataFrame:
    """A row for each time and location. An array by class gives a column for each class."""
    index = pd.MultiIndex.from_product([times, locations], names=["time", "location"])
    table = index.to_frame(index=False)
    for name, array in columns.items():
        if array.ndim == 2:
            table[name] = array.ravel()
        else:
            for income_class in range(array.shape[2]):
                table[f"{name}_{income_class}"] = array[:, :, income_class].ravel()
    return table

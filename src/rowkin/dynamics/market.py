"""One step of the housing market, for numpy to simulate and for JAX to differentiate."""

from typing import Any

import numpy as np
import pandas as pd

from rowkin.dynamics.settings import HousingSettings, Market
from rowkin.records import Array


def offers(
    market: Market, residents: Any, price: Any, unsold: Any, xp: Any = np
) -> tuple[Any, Any, Any, Any]:
    """Each location's deals, supply and asking price, and each class's share of its buyers."""
    incomes = xp.asarray(market.incomes)
    wealth = residents @ incomes / residents.sum(1)
    pull = (wealth / wealth.mean())[:, None] ** market.appeal * _positive(
        incomes - price[:, None], 1 - market.appeal, xp
    )
    demand = market.buyers * xp.asarray(market.shares) * pull / (pull.sum(0) + 1e-9)
    supply = unsold + market.selling * (market.homes - unsold)
    asking = price * (1 - market.cut + market.cut * xp.tanh(demand.sum(1) / supply))
    bids = demand * _positive(incomes - asking[:, None], 0.5, xp)
    return (
        xp.minimum(demand.sum(1), supply),
        supply,
        asking,
        bids / (bids.sum(1, keepdims=True) + 1e-9),
    )


def _positive(room: Any, power: float, xp: Any) -> Any:
    return xp.where(room > 0, xp.maximum(room, 1e-6) ** power, 0)


def settle(
    market: Market, residents: Any, asking: Any, buyers: Any, xp: Any = np
) -> tuple[Any, Any]:
    """The residents and the price once these buyers have moved in."""
    deals = buyers.sum(1)
    paid = xp.where(
        deals > 1e-3, buyers @ xp.asarray(market.incomes) / xp.maximum(deals, 1e-3), asking
    )
    return residents * (1 - deals / residents.sum(1))[
        :, None
    ] + buyers, market.bargaining * paid + (1 - market.bargaining) * asking


def run_market(
    market: Market,
    residents: Array,
    price: Array,
    unsold: Array,
    steps: int,
    random: np.random.Generator | None,
    drift: Array | float = 0.0,
) -> list[Array]:
    """Prices, deals, residents and buyers in each step. With no `random`, their means.

    `drift` is added to each new price.
    """
    rows = []
    for _ in range(steps):
        deals, supply, asking, shares = offers(market, residents, price, unsold)
        buyers = deals[:, None] * shares
        if random:
            buyers = random.multinomial(
                deals.round().astype(int), (shares + 1e-12) / (shares + 1e-12).sum(1, keepdims=True)
            )
        (residents, price), unsold = (
            settle(market, residents, asking, buyers),
            np.maximum(supply - buyers.sum(1), 0),
        )
        price = np.maximum(price + drift, 0)
        rows.append((price, buyers.sum(1), residents, buyers))
    return list(map(np.array, zip(*rows, strict=True)))


def market_table(times: Array, locations: Any, **columns: Array) -> pd.DataFrame:
    """A row for each time and location. An array by class gives a column for each."""
    table = pd.MultiIndex.from_product([times, locations], names=["time", "location"]).to_frame(
        index=False
    )
    for name, array in columns.items():
        flat = array.reshape(len(table), -1)
        table[
            [name] if array.ndim == 2 else [f"{name}_{place}" for place in range(flat.shape[1])]
        ] = flat
    return table


def simulate_housing(
    settings: HousingSettings, random: np.random.Generator
) -> tuple[dict[str, float], Any]:
    """The run's statistics, and a function that makes its tables."""
    first = settings.homes * random.dirichlet(
        np.full(len(settings.incomes), 0.5), settings.locations
    )
    start = (
        first @ settings.incomes / settings.homes,
        np.zeros(settings.locations),
        first,
        0 * first,
    )
    later = run_market(settings, first, start[0], start[1], settings.steps, random)
    price, deals, residents, buyers = (
        np.concatenate([own[None], rest]) for own, rest in zip(start, later, strict=True)
    )
    where = np.arange(settings.steps + 1), range(settings.locations)
    figures = {
        "price": price[-1].mean(),
        "price_spread": price[-1].std(),
        "deals": deals[1:].mean(),
    }
    return figures, lambda: {
        "observed": market_table(*where, price=price, deals=deals),
        "truth": market_table(*where, residents=residents, buyers=buyers),
    }

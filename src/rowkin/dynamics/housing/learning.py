"""Learn who lives where from prices and deals, and forecast the market."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

from rowkin.data.cells import as_text
from rowkin.data.events import integers_if_whole, read_ids, read_numbers, read_times
from rowkin.data.files import Table, read_table
from rowkin.data.ids import number_ids
from rowkin.dynamics.fitting import Search, fit_agent_model
from rowkin.dynamics.housing.model import HousingModel
from rowkin.dynamics.housing.replicas import check_market
from rowkin.dynamics.housing.settings import HousingFitOptions, Market
from rowkin.dynamics.housing.simulator import market_table, run_market
from rowkin.dynamics.model import Values
from rowkin.dynamics.results import AgentModelFit
from rowkin.errors import DataError, listing, require
from rowkin.findings import Finding
from rowkin.records import Array
from rowkin.runtime.jax_setup import compiled, on_processor
from rowkin.spelling import option

# The prior on the residents leaves few local peaks.
_RESTARTS = 4
# Few enough steps to follow an error that changes, and enough to estimate its variance.
_RECENT_STEPS = 5
# Keeps the shrinkage finite where the mean error is exactly 0.
_TINY_SQUARE = 1e-12
_NOT_IDENTIFIED = Finding(
    "not_identified",
    "Prices and deals reveal only each location's mean income, relative to the others. Mixes "
    "of classes with the same mean fit alike, so the first residents are in part a guess.",
    "medium",
)


class _Panel(NamedTuple):
    """`price` and `deals` are by time and location."""

    times: Array
    locations: pd.Index
    price: Array
    deals: Array


class _Replay(NamedTuple):
    """The fitted market's residents at every time, its last stock, and its one-step forecasts."""

    residents: Array
    unsold: Array
    expected_price: Array


def learn_housing(
    source: Any,
    market: Market,
    options: HousingFitOptions,
    search: Search,
    reading: Mapping[str, Any],
) -> AgentModelFit:
    panel = _read_panel(
        _select_trace(read_table(source, **reading).without_empty_rows(), options.trace)
    )
    require(
        panel.deals.max() <= market.homes,
        f"A location has {panel.deals.max():g} deals in a step, but only {market.homes:,} homes. "
        f"Set {option('homes')}.",
    )
    price_is_income = np.zeros(len(panel.times) - 1)
    price_is_income[0] = options.price_is_income
    observed = {
        "previous_price": panel.price[:-1],
        "price": panel.price[1:],
        "deals": panel.deals[1:],
        "price_is_income": price_is_income,
    }
    model = HousingModel(market, len(panel.locations))
    fit = fit_agent_model(model, observed, search, default_restarts=_RESTARTS)

    replay = _Replay(*(np.asarray(array, float) for array in _replay(model, fit.values, observed)))
    residents = market_table(
        panel.times,
        panel.locations,
        price=panel.price,
        deals=panel.deals,
        residents=replay.residents,
    )
    forecast = _forecast(market, panel, replay, options.forecast)
    random = search.simulation_generator()
    fit = fit.checked(check_market(market, fit.values, observed, replay.residents[0], random))
    return replace(
        fit,
        model="housing",
        tables={"residents": residents, "forecast": forecast},
        findings=(*fit.findings, _NOT_IDENTIFIED),
    )


def _select_trace(table: Table, trace: object) -> Table:
    if not table.find("trace"):
        require(trace is None, f"{option('trace')} needs a column named trace. Leave it out.")
        return table
    traces = read_ids(table, "market", "trace")
    advice = f"Pick one of the traces {listing(traces.unique(), 4)} with {option('trace')}."
    if trace is None:
        require(traces.nunique() == 1, advice)
        return table
    is_chosen = (traces == as_text(trace)).to_numpy()
    require(is_chosen.any(), advice)
    return table.take(is_chosen)


def _read_panel(table: Table) -> _Panel:
    times, step = np.unique(read_times(table, "market").values, return_inverse=True)
    location, locations = number_ids(read_ids(table, "market", "location"))
    shape = (len(times), len(locations))
    cell = np.ravel_multi_index((step, location), shape)
    is_balanced = len(np.unique(cell)) == len(table) == len(times) * len(locations)
    if not is_balanced or len(times) < 3 or len(locations) < 2:
        raise DataError(
            "The market needs one row for each time and location, with at least three times and "
            "two locations."
        )
    order = np.argsort(cell)
    return _Panel(
        times=integers_if_whole(times),
        locations=locations,
        price=read_numbers(table, "market", "price", minimum=0)[order].reshape(shape),
        deals=read_numbers(table, "market", "deals", minimum=0)[order].reshape(shape),
    )


@on_processor
@compiled
def _replay(model: HousingModel, values: Values, observed: Values) -> _Replay:
    last, states = model.states(values, observed)
    return _Replay(
        residents=jnp.concatenate([states.residents, last.residents[None]]),
        unsold=last.unsold,
        expected_price=jax.vmap(model.trade)(states, observed).price,
    )


def _forecast(market: Market, panel: _Panel, replay: _Replay, n_steps: int) -> pd.DataFrame:
    future = run_market(
        market,
        residents=replay.residents[-1],
        price=panel.price[-1],
        unsold=replay.unsold,
        n_steps=n_steps,
        random=None,
        drift=_intercept_correction(panel.price[1:] - replay.expected_price),
    )
    step_length = panel.times[-1] - panel.times[-2]
    times = panel.times[-1] + step_length * np.arange(1, n_steps + 1)
    return market_table(
        times, panel.locations, price=future.price, deals=future.deals, residents=future.residents
    )


def _intercept_correction(residuals: Array) -> Array:
    """Each location's recent error in price, less what chance explains of it.

    No real market follows the model exactly, and its error would pile up from step to step
    (Clements and Hendry, 1996).
    """
    recent = residuals[-_RECENT_STEPS:]
    mean = recent.mean(axis=0)
    variance_of_mean = recent.var(axis=0, ddof=1) / len(recent)
    shrinkage = np.maximum(1 - variance_of_mean / np.maximum(mean**2, _TINY_SQUARE), 0)
    return shrinkage * mean

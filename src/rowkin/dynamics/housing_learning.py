"""Learn who lives where from prices and deals, with each step's buyers taken at their mean."""

from dataclasses import dataclass, replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

from rowkin.data.cells import as_text
from rowkin.data.events import ids_in, named, numbers_in, times_in
from rowkin.data.files import read_table
from rowkin.data.graphs import number_ids
from rowkin.dynamics.fitting import learn_model
from rowkin.dynamics.market import market_table, offers, run_market, settle
from rowkin.dynamics.model import AgentModel, Parameter, Values
from rowkin.dynamics.results import Learned
from rowkin.dynamics.settings import Market
from rowkin.errors import DataError, listing, require
from rowkin.findings import Finding
from rowkin.options.reading import Reading
from rowkin.options.validation import split_options
from rowkin.records import Array

_RECENT_STEPS = 5


@dataclass(frozen=True)
class Housing(AgentModel):
    """Only the first residents are free, as logits. Prices and deals have normal errors."""

    market: Market
    locations: int

    @property
    def parameters(self) -> dict[str, Parameter]:  # type: ignore[override]
        noise = {"price_noise": Parameter(0.1, 10), "deal_noise": Parameter(0.5, 50)}
        return {"residents": Parameter(-5, 5, (self.locations, len(self.market.incomes))), **noise}

    def start(self, values: Values) -> Any:
        return self.market.homes * jax.nn.softmax(values["residents"]), jnp.zeros(self.locations)

    def trade(self, state: Any, observed: Values) -> tuple[Any, Any, Any]:
        deals, supply, asking, shares = offers(
            self.market, state[0], observed["before"], state[1], jnp
        )
        residents, price = settle(
            self.market, state[0], asking, observed["deals"][:, None] * shares, jnp
        )
        return (residents, jnp.maximum(supply - observed["deals"], 0)), price, deals

    def step(self, values: Values, state: Any, observed: Values) -> Any:
        return self.trade(state, observed)[0]

    def log_likelihood(self, values: Values, state: Any, observed: Values) -> Any:
        _, price, deals = self.trade(state, observed)
        logpdf = jax.scipy.stats.norm.logpdf
        income = state[0] @ jnp.asarray(self.market.incomes) / self.market.homes
        known = observed["price_is_income"] * logpdf(observed["before"], income, 0.5)
        return jnp.sum(
            logpdf(observed["price"], price, values["price_noise"])
            + logpdf(observed["deals"], deals, values["deal_noise"])
            + known
        )

    def log_prior(self, values: Values) -> Any:
        return -jnp.sum(values["residents"] ** 2) / 2 / 1.5**2


def _series(
    source: Any, trace: Any, reading: dict[str, Any]
) -> tuple[Array, pd.Index, Array, Array]:
    table = read_table(source, **reading).without_empty_rows()
    if name := table.find("trace"):
        traces = ids_in(table, name)
        require(
            traces.nunique() == 1 if trace is None else as_text(trace) in set(traces),
            f"Pick one of the traces {listing(traces.unique(), 4)} with --trace.",
        )
        table = table if trace is None else table.take((traces == as_text(trace)).to_numpy())
    (times, step), (place, locations) = (
        np.unique(times_in(table, "market")[0], return_inverse=True),
        number_ids(ids_in(table, named(table, "market", "location"))),
    )
    if (
        len(np.unique(step * len(locations) + place)) != len(table)
        or len(table) != len(times) * len(locations)
        or len(times) < 3
        or len(locations) < 2
    ):
        raise DataError(
            "The market needs one row for each time and location, with at least three times and "
            "two locations."
        )
    price, deals = (
        numbers_in(table, named(table, "market", each), 0)[np.lexsort((place, step))].reshape(
            len(times), -1
        )
        for each in ("price", "deals")
    )
    return times if (times % 1).any() else times.astype(int), locations, price, deals


def _drift(misses: Any) -> Array:
    """Each location's recent error in price, less what chance explains of it.

    No real market follows the model exactly, and its error would pile up from step to step. This
    is an intercept correction (Clements and Hendry, 1996).
    """
    recent = np.asarray(misses, float)[-_RECENT_STEPS:]
    mean, noise = recent.mean(0), recent.var(0, ddof=1) / len(recent)
    return mean * np.maximum(1 - noise / np.maximum(mean**2, 1e-12), 0)


def learn_housing(
    observed: Any,
    *,
    trace: Any = None,
    forecast: int = 5,
    price_is_income: bool = False,
    fixed: Values | None = None,
    restarts: int = 4,
    seed: int = 0,
    jobs: int | None = None,
    **options: Any,
) -> Learned:
    """`rowkin learn housing --help` describes the options."""
    require(1 <= forecast <= 1_000, "forecast must be from 1 to 1,000 steps.")
    reading, settings = split_options(options, Reading, Market)
    times, locations, price, deals = _series(observed, trace, reading)
    model = Housing(market := Market(**settings), len(locations))
    require(
        deals.max() <= market.homes,
        f"A location has {deals.max():g} deals in a step, but only {market.homes:,} homes. Set "
        "--homes.",
    )
    seen = {
        "before": price[:-1],
        "price": price[1:],
        "deals": deals[1:],
        "price_is_income": 1.0 * price_is_income * (np.arange(len(price) - 1) == 0),
    }
    found = learn_model(model, seen, fixed=fixed, restarts=restarts, seed=seed, jobs=jobs)
    last, states = jax.tree.map(
        lambda array: np.asarray(array, float), model.states(found.values, seen)
    )
    expected = jax.vmap(model.trade)(states, seen)[1]
    ahead = run_market(
        market, last[0], price[-1], last[1], forecast, None, _drift(price[1:] - expected)
    )
    tables = {
        "residents": market_table(
            times,
            locations,
            price=price,
            deals=deals,
            residents=np.concatenate([states[0], last[0][None]]),
        ),
        "forecast": market_table(
            times[-1] + (times[-1] - times[-2]) * np.arange(1, forecast + 1),
            locations,
            price=ahead[0],
            deals=ahead[1],
            residents=ahead[2],
        ),
    }
    caveat = Finding(
        "not_identified",
        "Prices and deals reveal only each location's mean income, relative to the others. Mixes "
        "of classes with the same mean fit alike, so the first residents are in part a guess.",
        "medium",
    )
    return replace(found, model="housing", tables=tables, findings=(*found.findings, caveat))

"""The housing market as a probabilistic model, with each step's buyers taken at their mean."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax.scipy.stats import norm

from rowkin.dynamics.housing.market import make_offers, settle
from rowkin.dynamics.housing.settings import Market
from rowkin.dynamics.model import AgentModel, Parameter, Values

# The data fix only each location's mean income. A normal prior on the logits picks a moderate mix
# of classes among those that have it.
_LOGIT_PRIOR_SD = 1.5
# How closely a first price is tied to the mean income, where the user says that they are equal.
_FIRST_PRICE_SD = 0.5


class MarketState(NamedTuple):
    residents: Any
    unsold: Any


class Trade(NamedTuple):
    """The state after a step's observed deals, and the price and deals that were expected."""

    state: MarketState
    price: Any
    deals: Any


@dataclass(frozen=True)
class HousingModel(AgentModel):
    """Only the first residents are free, as logits. Prices and deals have normal errors.

    A step of `observed` holds each location's "previous_price", "price" and "deals", and
    "price_is_income", which is 1 where the previous price is the residents' mean income.
    """

    market: Market
    n_locations: int

    @property
    def parameters(self) -> dict[str, Parameter]:  # type: ignore[override]
        return {
            "residents": Parameter(-5, 5, shape=(self.n_locations, len(self.market.incomes))),
            "price_noise": Parameter(0.1, 10),
            "deal_noise": Parameter(0.5, 50),
        }

    def start(self, values: Values) -> MarketState:
        residents = self.market.homes * jax.nn.softmax(values["residents"])
        return MarketState(residents, unsold=jnp.zeros(self.n_locations))

    def trade(self, state: MarketState, observed: Values) -> Trade:
        market = self.market
        offers = make_offers(market, state.residents, observed["previous_price"], state.unsold, jnp)
        buyers = observed["deals"][:, None] * offers.buyer_shares
        residents, price = settle(market, state.residents, offers.asking_price, buyers, jnp)
        unsold = jnp.maximum(offers.supply - observed["deals"], 0)
        return Trade(MarketState(residents, unsold), price, offers.deals)

    def step(self, values: Values, state: MarketState, observed: Values) -> MarketState:
        return self.trade(state, observed).state

    def log_likelihood(self, values: Values, state: MarketState, observed: Values) -> Any:
        expected = self.trade(state, observed)
        mean_income = state.residents @ jnp.asarray(self.market.incomes) / self.market.homes
        income_match = norm.logpdf(observed["previous_price"], mean_income, _FIRST_PRICE_SD)
        income_term = observed["price_is_income"] * income_match
        price_term = norm.logpdf(observed["price"], expected.price, values["price_noise"])
        deal_term = norm.logpdf(observed["deals"], expected.deals, values["deal_noise"])
        return jnp.sum(price_term + deal_term + income_term)

    def log_prior(self, values: Values) -> Any:
        return -jnp.sum(values["residents"] ** 2) / 2 / _LOGIT_PRIOR_SD**2

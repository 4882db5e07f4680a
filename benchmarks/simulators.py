"""The simulators beside Mesa and NDlib, and the housing market learned from the shared traces."""

import networkx
import numpy as np
import pandas as pd
from mesa.examples.basic.schelling.model import Schelling, SchellingScenario
from ndlib.models import ModelConfig, opinions

import rowkin
from benchmarks.data import shared
from benchmarks.measuring import race, row, timed
from rowkin.dynamics.opinions.settings import OpinionSettings
from rowkin.dynamics.opinions.simulator import simulate_opinions
from rowkin.dynamics.schelling.settings import SchellingSettings
from rowkin.dynamics.schelling.simulator import simulate_schelling

# The paper's test traces, and its split of each into fitted and forecast steps.
TEST_TRACES = range(11, 21)
FITTED_STEPS = 20
FORECAST_STEPS = 5


def by_mesa():
    model = Schelling(SchellingScenario(height=100, width=100, homophily=0.6, rng=0))
    for _ in range(20):
        model.step()
    return model.happy / len(model.agents)


def by_ndlib(network):
    model = opinions.AlgorithmicBiasModel(network, seed=0)
    config = ModelConfig.Configuration()
    config.add_model_parameter("epsilon", 0.3)
    config.add_model_parameter("gamma", 0)
    model.set_initial_status(config)
    model.iteration_bunch(21, progress_bar=False)
    # NDlib's opinions run from 0 to 1, so its distances are half of ours.
    return 2 * np.std(list(model.status.values()))


def race_schelling(random):
    # Like the peers, these runs keep their states and write no table.
    settings = SchellingSettings(size=100, threshold=0.6)
    seconds, run = timed(lambda: simulate_schelling(settings, random), 5)
    peer_seconds, peer_content = timed(by_mesa)
    title = f"Schelling, 100 × 100 for 20 steps; {run.statistics['content']:.1%} content"
    race(title, seconds, f"Mesa, {peer_content:.1%}", peer_seconds)


def race_bounded_confidence(random):
    network = networkx.random_regular_graph(10, 5_000, seed=0)
    graph = rowkin.read_graph(network)
    settings = OpinionSettings(
        acceptance=0.6, contrast=2, attraction=0.5, mutual=True, steps=20, attempts=5_000, actions=0
    )
    seconds, run = timed(lambda: simulate_opinions(settings, random, graph), 5)
    peer_seconds, peer_spread = timed(lambda: by_ndlib(network))
    title = f"Bounded confidence, 5,000 actors; final spread {run.statistics['spread']:.2f}"
    race(title, seconds, f"NDlib, {peer_spread:.2f}", peer_seconds)


def rmse(forecast, actual):
    return np.sqrt(np.mean((np.asarray(forecast) - np.asarray(actual)) ** 2))


def measure_housing(market, truth, price_is_income):
    past = market[market["time"] < FITTED_STEPS]
    future = market[market["time"] >= FITTED_STEPS]
    last = market[market["time"] == FITTED_STEPS - 1]
    seconds, fit = timed(lambda: rowkin.learn("housing", past, price_is_income=price_is_income))
    residents = fit.tables["residents"].filter(like="residents").to_numpy()
    true_residents = truth.filter(like="residents")[: len(past)].to_numpy()
    measures = {
        "seconds": seconds,
        "correlation": np.corrcoef(residents.ravel(), true_residents.ravel())[0, 1],
    }
    for name in ("price", "deals"):
        measures[name] = rmse(fit.tables["forecast"][name], future[name])
        measures[f"constant_{name}"] = rmse(np.tile(last[name], FORECAST_STEPS), future[name])
    return measures


def report_housing(price_is_income):
    markets = pd.read_csv(shared("housing/observed.csv")).groupby("trace")
    truths = pd.read_csv(shared("housing/truth.csv")).groupby("trace")
    runs = [
        measure_housing(markets.get_group(trace), truths.get_group(trace), price_is_income)
        for trace in TEST_TRACES
    ]
    median = pd.DataFrame(runs).median()
    variant = ", with `--price-is-income`" if price_is_income else ""
    row(
        f"Housing traces 11 to 20{variant}, medians",
        f"residents r {median['correlation']:.2f}; forecast RMSE {median['price']:.3f} in price, "
        f"{median['deals']:.2f} in deals; {median['seconds']:.1f} s",
        f"constant forecast: {median['constant_price']:.3f}, {median['constant_deals']:.2f}",
    )


if __name__ == "__main__":
    random = np.random.default_rng(0)
    race_schelling(random)
    race_bounded_confidence(random)
    report_housing(price_is_income=False)
    report_housing(price_is_income=True)

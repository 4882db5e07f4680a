"""The simulators beside Mesa and NDlib, and the housing market learned from the shared traces."""

import networkx
import numpy as np
import pandas as pd
from mesa.examples.basic.schelling.model import Schelling
from ndlib.models import ModelConfig, opinions

import rowkin
from benchmarks.data import shared
from benchmarks.measuring import race, row, timed
from rowkin.dynamics.opinion_simulator import simulate_opinions
from rowkin.dynamics.schelling_simulator import simulate_schelling
from rowkin.dynamics.settings import OpinionSettings, SchellingSettings


def by_mesa():
    model = Schelling(height=100, width=100, homophily=0.6, seed=0)
    for _ in range(20):
        model.step()
    return model.happy / len(model.agents)


def by_ndlib():
    model, config = opinions.AlgorithmicBiasModel(network, seed=0), ModelConfig.Configuration()
    config.add_model_parameter("epsilon", 0.3)
    config.add_model_parameter("gamma", 0)
    model.set_initial_status(config)
    model.iteration_bunch(21, progress_bar=False)
    return 2 * np.std(list(model.status.values()))


# Like the peers, these runs keep their states and write no table.
random, network = np.random.default_rng(0), networkx.random_regular_graph(10, 5_000, seed=0)
graph, settings = rowkin.read_graph(network), SchellingSettings(size=100, threshold=0.6)
(ours, found), (theirs, peer) = (
    timed(lambda: simulate_schelling(settings, random)[0]["content"], 5),
    timed(by_mesa),
)
race(f"Schelling, 100 × 100 for 20 steps; {found:.1%} content", ours, f"Mesa, {peer:.1%}", theirs)
# NDlib's opinions run from 0 to 1, so its distances are half of ours.
settings = OpinionSettings(
    acceptance=0.6, contrast=2, attraction=0.5, mutual=True, steps=20, attempts=5_000, actions=0
)
(ours, found), (theirs, peer) = (
    timed(lambda: simulate_opinions(settings, random, graph)[0]["spread"], 5),
    timed(by_ndlib),
)
race(
    f"Bounded confidence, 5,000 actors; final spread {found:.2f}",
    ours,
    f"NDlib, {peer:.2f}",
    theirs,
)

observed, truth = (pd.read_csv(shared(f"housing/{name}.csv")) for name in ("observed", "truth"))
for known in (False, True):
    runs = []
    for trace in range(11, 21):
        own = observed[observed["trace"] == trace]
        seconds, found = timed(
            lambda own=own, known=known: rowkin.learn(
                "housing", own[own["time"] < 20], price_is_income=known
            )
        )
        residents = [
            each.filter(like="residents")[:100].to_numpy().ravel()
            for each in (found.tables["residents"], truth[truth["trace"] == trace])
        ]
        misses = [
            np.sqrt(np.mean((each - own[name][100:].to_numpy()) ** 2))
            for name in ("price", "deals")
            for each in (found.tables["forecast"][name].to_numpy(), np.tile(own[name][95:100], 5))
        ]
        runs.append([np.corrcoef(residents)[0, 1], *misses, seconds])
    r, price, still_price, deals, still_deals, seconds = np.median(runs, 0)
    row(
        f"Housing traces 11 to 20{', with `--price-is-income`' * known}, medians",
        f"residents r {r:.2f}; forecast RMSE {price:.3f} in price, {deals:.2f} in deals; "
        f"{seconds:.1f} s",
        f"constant forecast: {still_price:.3f}, {still_deals:.2f}",
    )

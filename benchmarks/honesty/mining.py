"""`mine` on graphs that hold nothing to find, and its sampling bound with directed orbits."""

from functools import cache, partial

import numpy as np
import pandas as pd

import rowkin
from benchmarks.honesty import Setting
from rowkin.mining.significance import FEWEST_SHUFFLES, LEVEL

N_NODES = 150


def popular_arcs(random, n_nodes=N_NODES):
    """Each arc is drawn by itself, with odds that are a product of two heavy-tailed weights.

    All graphs of the same degrees are then equally likely. No rewiring takes part in making them.
    """
    odds = np.outer(*random.pareto(2.5, (2, n_nodes)) + 1) * 0.6 / n_nodes
    return random.random(odds.shape) < odds / (1 + odds)


def undirected(random):
    weights = random.pareto(2.5, N_NODES) + 1
    odds = np.outer(weights, weights) / N_NODES
    return {"graph": np.argwhere(np.triu(random.random(odds.shape) < odds / (1 + odds), 1))}


def directed(random):
    return {"graph": np.argwhere(popular_arcs(random)), "directed": True}


def reciprocal(random):
    """Half the links are mutual, which is no pattern of three."""
    pairs = undirected(random)["graph"]
    way = random.integers(4, size=len(pairs))
    return {"graph": np.vstack([pairs[way > 0], pairs[way < 3, ::-1]]), "directed": True}


def two_modes(random):
    """It has no triangles and many squares, which is no pattern either."""
    return {"graph": np.argwhere(popular_arcs(random)), "two_mode": True, "max_size": 4}


def random_labels(random):
    nodes = pd.DataFrame({"id": range(N_NODES), "kind": random.choice(list("ab"), N_NODES)})
    return directed(random) | {"nodes": nodes, "id": "id", "label": "kind", "min_support": 5}


def random_edge_labels(random):
    pairs = undirected(random)["graph"]
    return {"graph": np.column_stack([pairs, random.integers(3, size=len(pairs))]), "edge_label": 3}


def finds_a_pattern(random, make):
    options = {"min_support": 3, "max_size": 3} | make(random)
    seed = int(random.integers(2**31))
    found = rowkin.mine(**options, shuffles=FEWEST_SHUFFLES, seed=seed, jobs=1)
    return {"a significant pattern": (found.table["p"] <= LEVEL).any()}


@cache
def miner_and_truth(non_induced):
    """The threshold lies among the patterns' frequencies, so that one could be missed."""
    random = np.random.default_rng(0)
    arcs = random.integers(20_000, size=(60_000, 2))
    arcs = np.vstack([arcs, arcs[:15_000, ::-1]])
    nodes = pd.DataFrame({"id": range(20_000), "kind": random.choice(2, 20_000, p=[0.7, 0.3])})
    graph = rowkin.read_labelled_graph(arcs, nodes=nodes, id="id", label="kind", directed=True)
    mine = partial(
        rowkin.mine, graph, min_frequency=0.15, max_size=3, non_induced=non_induced, jobs=1
    )
    return mine, {(each.labels, each.edges): each.frequency for each in mine().patterns}


def keeps_its_promise(random):
    kept = {}
    for name, non_induced in (("induced", False), ("not induced", True)):
        mine, truth = miner_and_truth(non_induced)
        sampled = mine(sample=1_000, delta=0.05, seed=int(random.integers(2**31)))
        found = {(each.labels, each.edges): each for each in sampled.patterns}
        kept[name] = all(
            form in found and abs(found[form].frequency - frequency) <= found[form].error
            for form, frequency in truth.items()
        )
    return kept


SETTINGS = [
    *(
        Setting(f"Patterns of a random {name}", "false alarms", partial(finds_a_pattern, make=make))
        for name, make in (
            ("graph with hubs", undirected),
            ("directed graph", directed),
            ("directed graph with many mutual links", reciprocal),
            ("graph of two modes", two_modes),
            ("directed graph with random labels", random_labels),
            ("graph with random edge labels", random_edge_labels),
        )
    ),
    Setting("Directed patterns from a sample: all found, and close", "bound", keeps_its_promise),
]

"""`motifs` on graphs that have nothing but their degrees, and the bounds of its sampled counts.

The graphs are drawn link by link, and not by the swaps that are under test. Where a pair's odds are
a product of one weight for each end, all graphs of the same degrees are equally likely.
"""

from functools import partial

import numpy as np

import rowkin
from benchmarks.honesty import Setting

# The level is exact with any number that is one short of a multiple of twenty.
SHUFFLES = 39


def weights(random, n_nodes, has_hubs):
    drawn = random.pareto(1.3, n_nodes) + 1 if has_hubs else np.ones(n_nodes)
    return drawn / drawn.mean()


def undirected(random, n_nodes, degree, has_hubs=False):
    own = weights(random, n_nodes, has_hubs)
    odds = np.outer(own, own) * degree / n_nodes
    is_linked = np.triu(random.random(odds.shape) < odds / (1 + odds), 1)
    return rowkin.read_graph(np.argwhere(is_linked), directed=False, two_mode=False)


def directed(random, n_nodes, degree, mutual_degree, has_hubs=False):
    """Each pair has no link, one either way, or a mutual one, as in Holland and Leinhardt's p1."""
    out, into = (weights(random, n_nodes, has_hubs) for _ in range(2))
    forward = np.outer(out, into) * degree / n_nodes
    mutual = np.outer(out, out) * mutual_degree / n_nodes
    draw = random.random(forward.shape) * (1 + forward + forward.T + mutual)
    goes = np.triu(draw < forward + mutual, 1)
    returns = np.triu((draw >= forward) & (draw < forward + mutual + forward.T), 1)
    return rowkin.read_graph(np.argwhere(goes | returns.T), directed=True, two_mode=False)


def two_mode(random):
    odds = np.outer(weights(random, 60, True), weights(random, 30, True)) / 6
    pairs = np.argwhere(random.random(odds.shape) < odds / (1 + odds))
    return rowkin.read_graph(pairs, two_mode=True)


def claims(random, make, sizes=(3, 4), sample=None):
    graph = make(random)
    options = {"shuffles": SHUFFLES, "sample": sample, "seed": random.integers(2**31), "jobs": 1}
    found = [rowkin.motifs(graph, size=size, **options) for size in sizes]
    return {f"any of {each.size} nodes": bool(each.motifs or each.anti_motifs) for each in found}


def bounds_hold(random, make):
    graph = make(random)
    options = {"size": 4, "shuffles": 0, "seed": random.integers(2**31), "jobs": 1}
    exact = rowkin.motifs(graph, **options).table["count"]
    table = rowkin.motifs(graph, sample=5_000, **options).table
    return {"every count": exact.between(table["count_low"], table["count_high"]).all()}


WITH_HUBS = partial(undirected, n_nodes=120, degree=5, has_hubs=True)
DIRECTED_HUBS = partial(directed, n_nodes=100, degree=3, mutual_degree=1.5, has_hubs=True)
GRAPHS = {
    "sparse graph": partial(undirected, n_nodes=150, degree=3),
    "graph with hubs": WITH_HUBS,
    "sparse directed graph": partial(directed, n_nodes=150, degree=1.5, mutual_degree=0.05),
    "directed graph with hubs": DIRECTED_HUBS,
    "dense directed graph": partial(directed, n_nodes=20, degree=10, mutual_degree=10),
}
SETTINGS = [
    *(
        Setting(f"Motifs of a random {name}", "false alarms", partial(claims, make=make))
        for name, make in GRAPHS.items()
    ),
    # Two modes fix the counts of three nodes.
    Setting(
        "Motifs of a random two-mode graph",
        "false alarms",
        partial(claims, make=two_mode, sizes=[4]),
    ),
    Setting(
        "Sampled motifs of a random directed graph with hubs",
        "false alarms",
        partial(claims, make=DIRECTED_HUBS, sizes=[4], sample=2_000),
    ),
    Setting("Sampled shapes", "bound", partial(bounds_hold, make=WITH_HUBS), is_quick=True),
    Setting("Sampled directed shapes", "bound", partial(bounds_hold, make=DIRECTED_HUBS)),
]

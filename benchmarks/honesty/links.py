"""`links` on graphs that hold nothing to find, and its verdict where there are only degrees."""

from functools import partial

import numpy as np

import rowkin
from benchmarks.honesty import Setting
from rowkin.network.links.evaluation import evaluate_links, rewired_scores
from rowkin.network.links.features import FEATURE_GROUPS
from rowkin.network.links.inputs import Method
from rowkin.network.links.result import is_clearly_above

# What guessing gives. A rank is then equally likely to be any of 101.
CHANCE = {
    "auc": 0.5,
    "direction_auc": 0.5,
    "sign_auc": 0.5,
    "mrr": np.mean(1 / np.arange(1, 102)),
    "hits_at_10": 10 / 101,
}
METHOD = Method(measures=FEATURE_GROUPS, classifier="boosted", negatives=2, test_negatives=1)


def distinct_pairs(random, n_nodes, n_edges, mass=None):
    """Each pair of nodes at most once, in either order."""
    edges = random.choice(n_nodes, (n_edges, 2), p=mass)
    _, firsts = np.unique(np.sort(edges, axis=1), axis=0, return_index=True)
    return edges[firsts]


def sparse(random):
    """Hiding leaves a third of the hidden edges with a bare end."""
    return rowkin.read_graph(distinct_pairs(random, 1_600, 1_200), two_mode=False)


def dense(random):
    return rowkin.read_graph(distinct_pairs(random, 60, 1_200))


def directed_and_signed(random):
    edges = np.unique(random.integers(300, size=(1_000, 2)), axis=0)
    signs = random.choice([-1, 1], len(edges), p=[0.3, 0.7])
    return rowkin.read_graph(np.column_stack([edges, signs]), sign=3, directed=True)


def log(random):
    events = np.column_stack([random.integers(130, size=(1_200, 2)), np.arange(1_200)])
    return rowkin.read_graph(events, time=3, directed=True)


def coverage(random, make, metrics):
    graph = make(random)
    scores = evaluate_links(graph, METHOD.settings(graph, None, seed=0, jobs=1), k=None).scores
    return {name: scores[name].low <= CHANCE[name] <= scores[name].high for name in metrics}


def beats_rewiring(random):
    """Ends are drawn by a heavy-tailed popularity, so the AUC is high, and all from degrees."""
    mass = random.pareto(1.5, 400) + 1
    graph = rowkin.read_graph(distinct_pairs(random, 400, 1_000, mass / mass.sum()))
    settings = METHOD.settings(graph, None, seed=0, jobs=1)
    try:
        scores = evaluate_links(graph, settings, k=None).scores
    except rowkin.DataError:
        # One node may be so popular that the graph is a star, which has nothing to test.
        return {}
    return {"beats rewiring": is_clearly_above(scores, rewired_scores(graph, settings))}


RANKS = ("auc", "mrr", "hits_at_10")
SETTINGS = [
    *(
        Setting(f"Links of a random {name}", "coverage", partial(coverage, make=make, metrics=own))
        for name, make, own in (
            ("sparse graph", sparse, RANKS),
            # Its sources have under a hundred rivals, so ranks have another chance level.
            ("dense graph", dense, ["auc"]),
            ("directed and signed graph", directed_and_signed, CHANCE),
            ("log", log, (*RANKS, "direction_auc")),
        )
    ),
    Setting("Links of a graph that has only degrees", "false alarms", beats_rewiring),
]

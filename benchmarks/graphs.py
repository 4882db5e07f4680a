"""The speed of graph measures beside peers, and the lists of `links` on a Twitch network."""

import igraph
import networkx
import numpy as np
import pandas as pd

import rowkin
from benchmarks.data import shared
from benchmarks.measuring import race, row, timed

# scipy's scores are dense, so it takes this many rows at a time.
SCIPY_BLOCK = 500
# The textbook rule: a node is mature if this many of its neighbours are.
RULE_THRESHOLD = 4
# A first guess, and then rowkin's default number of rounds.
RULE_PASSES = 21


def race_jaccard(edges, graph, pairs):
    peer = igraph.Graph(edges=edges.to_numpy())
    pair_list = list(map(tuple, pairs.tolist()))
    ours, _ = timed(lambda: rowkin.network.similarity(graph, pairs, "jaccard"), repeats=3)
    theirs, _ = timed(lambda: peer.similarity_jaccard(pairs=pair_list, loops=False), repeats=3)
    race("Jaccard of a million pairs, Twitch DE", ours, "igraph", theirs)


def race_top_links(graph):
    matrix = graph.matrix

    def by_scipy():
        weighted = matrix.multiply(1 / np.log(np.maximum(graph.degree, 2))).tocsr()
        for start in range(0, len(graph), SCIPY_BLOCK):
            block = slice(start, start + SCIPY_BLOCK)
            scores = (weighted[block] @ matrix).toarray()
            scores[matrix[block].nonzero()] = 0
            np.fill_diagonal(scores[:, start:], 0)
            np.argpartition(-scores, 10, axis=1)[:, :10]

    ours, _ = timed(lambda: rowkin.network.top_links(graph), repeats=3)
    theirs, _ = timed(by_scipy, repeats=2)
    race("Each node's top 10 by Adamic-Adar", ours, "scipy", theirs)


def race_rule(edges, graph):
    mature = pd.read_csv(shared("twitch/musae_DE_target.csv"), index_col="new_id")["mature"]
    known = mature[::2]
    network = networkx.from_pandas_edgelist(edges, "from", "to")

    def by_rowkin():
        rowkin.network.classify_nodes(
            graph, known, local=lambda pooled: pooled[True] >= RULE_THRESHOLD, pooling="count"
        )

    def by_networkx():
        labels = known.to_dict()
        unknown = mature.index[1::2].tolist()
        for _ in range(RULE_PASSES):
            updated = {
                node: sum(labels.get(other, False) for other in network[node]) >= RULE_THRESHOLD
                for node in unknown
            }
            if updated.items() <= labels.items():
                return
            labels |= updated

    ours, _ = timed(by_rowkin, repeats=5)
    theirs, _ = timed(by_networkx, repeats=2)
    race("Iterative classification by a rule", ours, "a networkx loop", theirs)


def on_twitch_de():
    edges = pd.read_csv(shared("twitch/musae_DE_edges.csv"))
    graph = rowkin.read_graph(edges)
    pairs = np.random.default_rng(0).integers(0, len(graph), (1_000_000, 2))
    race_jaccard(edges, graph, pairs)
    race_top_links(graph)
    race_rule(edges, graph)
    # Given a pair, `links` runs its test but lists nothing.
    recall = rowkin.links(graph, pairs=pairs[:1]).scores["recall_at_k"]
    row("`links` on Twitch DE, recall at 10", f"{recall}")


if __name__ == "__main__":
    on_twitch_de()

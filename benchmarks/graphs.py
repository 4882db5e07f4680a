"""Node classification and link prediction on public graphs, and their speed beside peers."""

import igraph
import networkx
import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import rowkin
from benchmarks.data import shared
from benchmarks.measuring import race, row, timed
from rowkin.data.graphs import pair_keys

# The AUC in percent that is reported for SEAL, a graph neural network.
SEAL = {
    "USAir": 96.6,
    "NS": 98.9,
    "PB": 94.7,
    "Yeast": 97.9,
    "Celegans": 90.3,
    "Power": 87.6,
    "Router": 96.4,
    "Ecoli": 97.6,
}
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


def classify_twitch(language):
    table = pd.read_csv(shared(f"twitch/musae_{language}_target.csv")).drop_duplicates("new_id")
    is_test = table["new_id"] % 2 == 1
    masked = table.assign(mature=table["mature"].astype(object).mask(is_test))
    edges = shared(f"twitch/musae_{language}_edges.csv")
    study = rowkin.fit(masked, "mature", id="new_id", edges=edges)
    auc = roc_auc_score(table["mature"][is_test], study.predictions["p_True"])
    row(
        f"`fit --edges` on Twitch {language}, AUC on odd ids",
        f"{auc:.3f}; reported {study.scores['auc']}",
    )


def classify_cora():
    papers = pd.read_csv(shared("cora/cora_nodes.csv"))
    is_test = papers["split"] == "test"
    table = papers.drop(columns="split")
    table["class"] = papers["class"].where(papers["split"] == "train")
    edges = shared("cora/cora_edges.csv")
    study = rowkin.fit(table, "class", id="id", task="classification", edges=edges)

    def accuracy(use):
        predicted = study.predict(table[is_test], use=use)["prediction"]
        return (predicted == papers["class"][is_test]).mean()

    row(
        "`fit --edges` on Cora from 140 labels, accuracy",
        f"{accuracy(None):.3f}; reported {study.scores['accuracy']}; `collective` alone "
        f"{accuracy('collective'):.3f}",
        "GCN, published: 0.815",
    )


def link_auc(name):
    """The mean AUC in percent over a graph's fixed splits."""
    edges = np.sort(pd.read_csv(shared(f"links/{name}.csv")), axis=1)
    aucs = []
    for _, split in pd.read_csv(shared(f"links/splits/{name}_test.csv")).groupby("split"):
        pairs = np.sort(split[["source", "target"]], axis=1)
        hidden = pairs[split["label"] == 1]
        is_hidden = np.isin(pair_keys(*edges.T), pair_keys(*hidden.T))
        scores = rowkin.links(edges[~is_hidden], pairs=pairs).pairs["score"]
        aucs.append(100 * roc_auc_score(split["label"], scores))
    return np.mean(aucs)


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


def beside_seal():
    aucs = []
    for name, seal in SEAL.items():
        aucs.append(link_auc(name))
        row(f"`links` AUC on {name}, ten splits", f"{aucs[-1]:.1f}", f"SEAL, published: {seal}")
    row("Their mean", f"{np.mean(aucs):.2f}", f"SEAL: {np.mean(list(SEAL.values())):.2f}")


if __name__ == "__main__":
    on_twitch_de()
    for language in ("DE", "FR", "PTBR"):
        classify_twitch(language)
    classify_cora()
    beside_seal()

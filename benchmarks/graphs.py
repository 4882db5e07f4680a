"""Node classification and link prediction on public graphs, and their speed beside peers."""

import igraph
import networkx
import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import rowkin
from benchmarks.data import shared
from benchmarks.measuring import race, row, timed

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

edges = pd.read_csv(shared("twitch/musae_DE_edges.csv"))
graph, pairs = rowkin.read_graph(edges), np.random.default_rng(0).integers(0, 9_498, (1_000_000, 2))
peer, listed = igraph.Graph(edges=edges.to_numpy()), list(map(tuple, pairs.tolist()))
ours, theirs = (
    timed(work, 3)[0]
    for work in (
        lambda: rowkin.network.similarity(graph, pairs, "jaccard"),
        lambda: peer.similarity_jaccard(pairs=listed, loops=False),
    )
)
race("Jaccard of a million pairs, Twitch DE", ours, "igraph", theirs)


def top_by_scipy(matrix=graph.matrix):
    weighted = matrix.multiply(1 / np.log(np.maximum(graph.degree, 2))).tocsr()
    for first in range(0, len(graph), 500):
        scores = (weighted[first : first + 500] @ matrix).toarray()
        scores[matrix[first : first + 500].nonzero()] = 0
        np.fill_diagonal(scores[:, first:], 0)
        np.argpartition(-scores, 10, 1)[:, :10]


race(
    "Each node's top 10 by Adamic-Adar",
    timed(lambda: rowkin.network.top_links(graph), 3)[0],
    "scipy",
    timed(top_by_scipy, 2)[0],
)

mature = pd.read_csv(shared("twitch/musae_DE_target.csv"), index_col="new_id")["mature"]
known, network = mature[::2], networkx.from_pandas_edgelist(edges, "from", "to")


def vote_by_networkx():
    labels, unknown = known.to_dict(), mature.index[1::2].tolist()
    for _ in range(21):
        found = {
            node: sum(labels.get(other, False) for other in network[node]) >= 4 for node in unknown
        }
        if found.items() <= labels.items():
            return
        labels |= found


ours, _ = timed(
    lambda: rowkin.network.classify_nodes(
        graph, known, local=lambda seen: seen[True] >= 4, pooling="count"
    ),
    5,
)
race("Iterative classification by a rule", ours, "a networkx loop", timed(vote_by_networkx, 2)[0])
row(
    "`links` on Twitch DE, recall at 10",
    f"{rowkin.links(graph, pairs=pairs[:1]).scores['recall_at_k']}",
)

for language in ("DE", "FR", "PTBR"):
    table = pd.read_csv(shared(f"twitch/musae_{language}_target.csv")).drop_duplicates("new_id")
    odd, path = table["new_id"] % 2 == 1, shared(f"twitch/musae_{language}_edges.csv")
    study = rowkin.fit(
        table.assign(mature=table["mature"].astype(object).mask(odd)),
        "mature",
        id="new_id",
        edges=path,
    )
    row(
        f"`fit --edges` on Twitch {language}, AUC on odd ids",
        f"{roc_auc_score(table['mature'][odd], study.predictions['p_True']):.3f}; reported "
        f"{study.scores['auc']}",
    )
papers = pd.read_csv(shared("cora/cora_nodes.csv"))
table = papers.assign(**{"class": papers["class"].where(papers["split"] == "train")}).drop(
    columns="split"
)
study, test = (
    rowkin.fit(table, "class", id="id", task="classification", edges=shared("cora/cora_edges.csv")),
    papers["split"] == "test",
)
accuracy = {
    use: (study.predict(table[test], use=use)["prediction"] == papers["class"][test]).mean()
    for use in (None, "collective")
}
row(
    "`fit --edges` on Cora from 140 labels, accuracy",
    f"{accuracy[None]:.3f}; reported {study.scores['accuracy']}; `collective` alone "
    f"{accuracy['collective']:.3f}",
    "GCN, published: 0.815",
)

means = []
for name, seal in SEAL.items():
    edges, aucs = np.sort(pd.read_csv(shared(f"links/{name}.csv")), 1), []
    for _, split in pd.read_csv(shared(f"links/splits/{name}_test.csv")).groupby("split"):
        pairs = np.sort(split[["source", "target"]], 1)
        train = edges[~np.isin(edges @ [10**6, 1], pairs[split["label"] == 1] @ [10**6, 1])]
        aucs.append(
            100 * roc_auc_score(split["label"], rowkin.links(train, pairs=pairs).pairs["score"])
        )
    means.append(np.mean(aucs))
    row(f"`links` AUC on {name}, ten splits", f"{means[-1]:.1f}", f"SEAL, published: {seal}")
row("Their mean", f"{np.mean(means):.2f}", f"SEAL: {np.mean(list(SEAL.values())):.2f}")

"""`fit --edges` with its default settings, on public graphs.

    python -m benchmarks.nodes [NAME ...]

On the graphs of Platonov and others, a split's training and validation nodes are labelled, since
`fit` does its own choosing among the labels that it is given. The test nodes are predicted.
"""

import sys
from functools import partial

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components
from sklearn.metrics import roc_auc_score

import rowkin
from benchmarks.data import shared
from benchmarks.honesty.nodes import snowball
from benchmarks.measuring import row

SPLITS = (0, 1, 2)
# Features beyond this many are the presence of words, and are given as one text.
MOST_PLAIN_FEATURES = 100
SNOWBALL_SEEDS = 5
SNOWBALL_SIZE = 600


def tested(table, is_labelled, is_test, edges, **options):
    """The study, and its AUC on the test nodes, or with several classes its accuracy."""
    masked = table.assign(label=table["label"].where(is_labelled))
    study = rowkin.fit(masked, "label", id="id", task="classification", edges=edges, **options)
    predicted = study.predictions.loc[table.index[is_test]]
    actual = table["label"][is_test]
    if actual.nunique() == 2:
        positive = actual.max()
        return study, roc_auc_score(actual == positive, predicted[f"p_{positive}"])
    return study, (predicted["prediction"] == actual).mean()


def as_table(features, labels):
    table = pd.DataFrame({"id": range(len(labels)), "label": [f"c{each}" for each in labels]})
    if features.shape[1] <= MOST_PLAIN_FEATURES:
        return table.join(pd.DataFrame(features).add_prefix("x"))
    texts = [" ".join(f"w{word}" for word in np.flatnonzero(each)) for each in features]
    return table.assign(words=texts)


def split_scores(name, splits, **options):
    data = np.load(shared(f"graphs/{name}.npz"))
    table = as_table(data["node_features"], data["node_labels"])
    edges = pd.DataFrame(data["edges"], columns=["source", "target"])
    for split in splits:
        is_labelled = data["train_masks"][split] | data["val_masks"][split]
        yield tested(table, is_labelled, data["test_masks"][split], edges, **options)


def on_splits(name, published):
    scores = [100 * score for _, score in split_scores(name, SPLITS)]
    each = ", ".join(f"{score:.1f}" for score in scores)
    row(f"`fit --edges` on {name}", f"{np.mean(scores):.1f} ({each})", published)


def citations(stem):
    """The papers that have a class, their Planetoid split, and the edges."""
    papers = pd.read_csv(shared(f"{stem}_nodes.csv")).rename(columns={"class": "label"})
    split = papers.pop("split").where(papers["label"].notna())
    return papers, split, shared(f"{stem}_edges.csv")


def on_planetoid(stem, published):
    papers, split, edges = citations(stem)
    study, accuracy = tested(papers, split == "train", split == "test", edges)
    row(
        f"`fit --edges` on {stem}, Planetoid split",
        f"{100 * accuracy:.1f}; reported {study.scores['accuracy']}",
        published,
    )


def on_snowballs():
    papers, _, edges = citations("cora/cora")
    graph = rowkin.read_graph(edges)
    _, component = connected_components(graph.matrix)
    connected = np.flatnonzero(component == np.bincount(component).argmax())
    for seed in SPLITS:
        random = np.random.default_rng(seed)
        reached = snowball(graph, random.choice(connected, SNOWBALL_SEEDS), SNOWBALL_SIZE, random)
        is_labelled = papers["id"].astype(str).isin(reached)
        study, accuracy = tested(papers, is_labelled, ~is_labelled, edges)
        row(
            f"Cora, snowball {seed} of {SNOWBALL_SIZE} labels: accuracy on the rest",
            f"{accuracy:.3f}; reported {study.scores['accuracy']}",
        )


def on_twitch(language):
    table = pd.read_csv(shared(f"twitch/musae_{language}_target.csv")).drop_duplicates("new_id")
    table = table.rename(columns={"id": "account", "new_id": "id", "mature": "label"})
    table["label"] = table["label"].map({True: "yes", False: "no"})
    is_test = table["id"] % 2 == 1
    study, auc = tested(table, ~is_test, is_test, shared(f"twitch/musae_{language}_edges.csv"))
    row(
        f"`fit --edges` on Twitch {language}, AUC on odd ids",
        f"{auc:.3f}; reported {study.scores['auc']}",
    )


JOBS = {
    "cora": partial(on_planetoid, "cora/cora", "GCN, published: 81.5"),
    "citeseer": partial(on_planetoid, "graphs/citeseer", "Tuned GCN, published: 73.1"),
    "chameleon": partial(on_splits, "chameleon_directed", "Dir-GNN, published: 79.7"),
    "squirrel": partial(on_splits, "squirrel_directed", "Dir-GNN, published: 75.3"),
    "filtered": partial(on_splits, "chameleon_filtered", "Tuned GCN, published: 46.3"),
    "minesweeper": partial(on_splits, "minesweeper", "Tuned GCN, published: 97.9"),
    "tolokers": partial(on_splits, "tolokers", "Published: 83.8"),
    **{f"twitch_{language}": partial(on_twitch, language) for language in ("DE", "FR", "PTBR")},
    "snowball": on_snowballs,
}

if __name__ == "__main__":
    for job in sys.argv[1:] or JOBS:
        JOBS[job]()

"""`links` on graphs with sign, direction and time, on the eight classic ones, and beside igraph."""

import networkx
import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import rowkin
from benchmarks.data import shared
from benchmarks.measuring import race, row, timed
from rowkin.data.networks.adjacency import pair_keys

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
SEEDS = (0, 1, 2)
N_OTHERS = 100


def scores_of(edges, pairs, **options):
    return rowkin.links(edges, pairs=pairs, reasons=False, **options).pairs


def mean_reciprocal_rank(scores):
    """In percent, from a row for each link whose first column is its own. Ties share a rank."""
    own, others = scores[:, :1], scores[:, 1:]
    ranks = 1 + (others > own).sum(axis=1) + (others == own).sum(axis=1) / 2
    return 100 * np.mean(1 / ranks)


def with_others(links, others_of):
    """Each link, followed by the pairs of its source and its other targets."""
    targets = np.array([[target, *others_of(source, target)] for source, target in links])
    return np.column_stack([np.repeat(links[:, 0], targets.shape[1]), targets.ravel()])


def partners_of(edges):
    return pd.Series(edges[:, 1]).groupby(edges[:, 0]).unique().to_dict()


def bitcoin_signs(seed):
    """A fifth of the edges are hidden."""
    edges = pd.read_csv(shared("graphs/bitcoin_otc.csv")).dropna()
    hidden = edges.sample(frac=0.2, random_state=seed)
    found = scores_of(edges.drop(hidden.index), hidden.iloc[:, :2], sign="sign")
    return roc_auc_score(hidden["sign"] > 0, found["p_positive"])


def next_events(events, seed, directed=True):
    """The MRR of the last 15%, from the time before them: where both ends are known, and of all.

    Up to half of the others are past partners, and none is a later partner.
    """
    random = np.random.default_rng(seed)
    past, future = np.split(events, [int(0.85 * len(events))])
    nodes = np.unique(events[:, :2])
    past_partners, later_partners = partners_of(past), partners_of(future)

    def others_of(source, _):
        lapsed = np.setdiff1d(past_partners.get(source, nodes[:0]), later_partners[source])
        lapsed = random.permutation(lapsed)[: N_OTHERS // 2]
        rest = np.setdiff1d(nodes, [source, *later_partners[source], *lapsed])
        return [*lapsed, *random.choice(rest, N_OTHERS - len(lapsed), replace=False)]

    found = scores_of(past, with_others(future[:, :2], others_of), time=3, directed=directed)
    scores = found["score"].to_numpy().reshape(-1, N_OTHERS + 1)
    is_known = np.isin(future[:, :2], past[:, :2]).all(axis=1)
    return mean_reciprocal_rank(scores[is_known]), mean_reciprocal_rank(scores)


def college_messages():
    return np.loadtxt(shared("graphs/CollegeMsg.txt"), np.int64)


def political_blogs():
    # The file repeats some edges without saying that it is a multigraph.
    text = shared("graphs/polblogs.gml").read_text()
    text = text.replace("directed 1", "directed 1 multigraph 1")
    edges = np.unique(list(networkx.parse_gml(text, label="id").edges()), axis=0)
    return edges[edges[:, 0] != edges[:, 1]]


def directed_links(edges, seed):
    """A tenth are hidden: their MRR among random targets, and the AUC of their direction."""
    random = np.random.default_rng(seed)
    hidden, seen = np.split(random.permutation(edges), [len(edges) // 10])
    nodes = np.unique(edges)
    partners = partners_of(edges)

    def others_of(source, _):
        rest = np.setdiff1d(nodes, [source, *partners[source]])
        return random.choice(rest, N_OTHERS, replace=False)

    one_way = np.array([pair for pair in hidden if pair[0] not in partners.get(pair[1], ())])
    pairs = np.vstack([one_way, one_way[:, ::-1], with_others(hidden, others_of)])
    scores = scores_of(seen, pairs, directed=True)["score"].to_numpy()
    both_ways, ranked = np.split(scores, [2 * len(one_way)])
    direction = roc_auc_score(np.repeat([1, 0], len(one_way)), both_ways)
    return mean_reciprocal_rank(ranked.reshape(-1, N_OTHERS + 1)), direction


def classic_aucs(name):
    """The mean AUC in percent over the fixed splits: where both ends are known, and of all."""
    edges = np.sort(pd.read_csv(shared(f"links/{name}.csv")), axis=1)
    aucs = []
    for _, split in pd.read_csv(shared(f"links/splits/{name}_test.csv")).groupby("split"):
        pairs = np.sort(split[["source", "target"]], axis=1)
        is_edge = split["label"].to_numpy() == 1
        seen = edges[~np.isin(pair_keys(*edges.T), pair_keys(*pairs[is_edge].T))]
        scores = scores_of(seen, pairs)["score"]
        is_known = np.isin(pairs, seen).all(axis=1)
        of_known = roc_auc_score(is_edge[is_known], scores[is_known])
        aucs.append([of_known, roc_auc_score(is_edge, scores)])
    return 100 * np.mean(aucs, axis=0)


def beside_seal():
    aucs = {name: classic_aucs(name) for name in SEAL}
    aucs["their mean"] = np.mean(list(aucs.values()), axis=0)
    published = SEAL | {"their mean": np.mean(list(SEAL.values()))}
    for name, (known, every) in aucs.items():
        row(
            f"`links` AUC on {name}, ten splits: ends known; all pairs",
            f"{known:.2f}; {every:.2f}",
            f"SEAL on all pairs, published: {published[name]:.1f}",
        )


def race_directed_jaccard():
    import igraph

    edges = np.load(shared("graphs/squirrel_directed.npz"))["edges"]
    edges = np.unique(edges[edges[:, 0] != edges[:, 1]], axis=0)
    graph = rowkin.read_graph(edges, directed=True)
    peer = igraph.Graph(edges=edges, directed=True)
    pairs = np.random.default_rng(0).integers(0, len(graph), (1_000_000, 2))
    pair_list = list(map(tuple, pairs.tolist()))
    for mode in ("out", "in"):
        ours, _ = timed(
            lambda mode=mode: rowkin.network.similarity(graph, pairs, "jaccard", sharing=mode), 3
        )
        theirs, _ = timed(
            lambda mode=mode: peer.similarity_jaccard(pairs=pair_list, mode=mode, loops=False), 3
        )
        race(f"Jaccard of a million pairs' {mode}-links, Squirrel", ours, "igraph", theirs)


if __name__ == "__main__":
    race_directed_jaccard()
    row("Bitcoin OTC, AUC of the sign", f"{np.mean([bitcoin_signs(seed) for seed in SEEDS]):.3f}")
    known, every = np.mean([next_events(college_messages(), seed) for seed in SEEDS], axis=0)
    row("CollegeMsg, MRR: ends known; all events", f"{known:.1f}; {every:.1f}")
    mrr, direction = np.mean([directed_links(political_blogs(), seed) for seed in SEEDS], axis=0)
    row("Political blogs: MRR; AUC of direction", f"{mrr:.1f}; {direction:.3f}")
    beside_seal()

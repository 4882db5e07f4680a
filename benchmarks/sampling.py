"""Betweenness and itemsets beside their peers, and the two charts of sampled mining in the docs."""

import sys
from pathlib import Path

import igraph
import numpy as np
import pandas as pd
from mlxtend.frequent_patterns import fpgrowth

import rowkin
from benchmarks.data import graph_with_hubs, shared
from benchmarks.measuring import race, row, timed
from rowkin.reporting.charts.drawing import line_chart, log_scale, to_svg

edges = pd.read_csv(shared("twitch/musae_DE_edges.csv"))
ours, found = timed(lambda: rowkin.centrality(edges, error=0.01), 2)
theirs, exact = timed(igraph.Graph(edges=edges.to_numpy()).betweenness)
worst = np.abs(
    found.table["betweenness"]
    - 2 * np.array(exact)[found.table["id"].astype(int)] / len(exact) / (len(exact) - 1)
).max()
race(
    f"Betweenness within 0.01 on Twitch DE, worst error {worst:.4f}", ours, "igraph, exact", theirs
)

random = np.random.default_rng(0)
chances = random.beta(0.4, 4, (8, 100))
baskets = pd.DataFrame(
    random.random((1_000_000, 100), np.float32)
    < chances.astype(np.float32)[random.integers(0, 8, 1_000_000)]
).add_prefix("item ")
(ours, found), (theirs, peer) = (
    timed(lambda: rowkin.itemsets(baskets, min_frequency=0.02), 2),
    timed(lambda: fpgrowth(baskets, 0.02)),
)
race(
    f"Exact itemsets of a million baskets, {len(found.table):,} found",
    ours,
    f"mlxtend's FP-growth, {len(peer):,} found",
    theirs,
)

nodes = pd.DataFrame(
    {"id": range(200_000), "label": random.choice(4, 200_000, p=[0.4, 0.3, 0.2, 0.1])}
)
graph = rowkin.read_labelled_graph(
    graph_with_hubs(200_000, 1_000_000), nodes=nodes, id="id", label="label"
)
WAYS = {
    "exact": {},
    "alpha 1": {"sample": 10_000, "alpha": 1},
    "alpha 0.8": {"sample": 10_000, "alpha": 0.8},
}
times = {
    name: {
        share: timed(
            lambda share=share, way=way: rowkin.mine(graph, min_frequency=share, max_size=4, **way)
        )[0]
        for share in (0.06, 0.1, 0.15, 0.2, 0.25)
    }
    for name, way in WAYS.items()
}
truth, errors = (
    {
        (each.labels, each.edges): each.frequency
        for each in rowkin.mine(graph, min_frequency=0.15, max_size=4).patterns
    },
    {},
)
for size in (1_000, 2_000, 5_000, 10_000, 20_000):
    runs = [
        rowkin.mine(graph, min_frequency=0.15, max_size=4, sample=size, seed=seed).patterns
        for seed in range(10)
    ]
    kept = [each for run in runs for each in run if (each.labels, each.edges) in truth]
    errors[size] = {
        "bound": max(each.error for each in kept),
        "worst of ten seeds": max(
            abs(each.frequency - truth[each.labels, each.edges]) for each in kept
        ),
    }
row(
    "Sampled mining of 200,000 vertices: the worst error over its bound",
    f"{max(each['worst of ten seeds'] / each['bound'] for each in errors.values()):.2f}",
)
if sys.argv[1:] == ["--charts"]:
    figures = {
        "time": line_chart(pd.DataFrame(times), "threshold", "seconds"),
        "error": line_chart(pd.DataFrame(errors).T, "sample", "error in frequency"),
    }
    log_scale(figures["time"].axes[0], "y")
    for name, figure in figures.items():
        Path(f"docs/mining-{name}.svg").write_text(to_svg(figure), "utf-8")

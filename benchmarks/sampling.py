"""Betweenness and itemsets beside their peers, and the two charts of sampled mining in the docs."""

import sys
from functools import partial
from pathlib import Path

import igraph
import numpy as np
import pandas as pd
from mlxtend.frequent_patterns import fpgrowth

import rowkin
from benchmarks.data import graph_with_hubs, shared
from benchmarks.measuring import race, row, timed
from rowkin.reporting.charts.axes import log_scale
from rowkin.reporting.charts.drawing import line_chart
from rowkin.reporting.charts.style import to_svg

MODES = {
    "exact": {},
    "alpha 1": {"sample": 10_000, "alpha": 1},
    "alpha 0.8": {"sample": 10_000, "alpha": 0.8},
}
THRESHOLDS = (0.06, 0.1, 0.15, 0.2, 0.25)
SAMPLES = (1_000, 2_000, 5_000, 10_000, 20_000)


def betweenness():
    edges = pd.read_csv(shared("twitch/musae_DE_edges.csv"))
    ours, found = timed(lambda: rowkin.centrality(edges, error=0.01, communities=False), repeats=2)
    theirs, counts = timed(igraph.Graph(edges=edges.to_numpy()).betweenness)
    # igraph counts unordered pairs, and rowkin gives a share of the ordered ones.
    n_nodes = len(counts)
    exact = 2 * np.array(counts) / (n_nodes * (n_nodes - 1))
    errors = found.table["betweenness"] - exact[found.table["id"].astype(int)]
    title = f"Betweenness within 0.01 on Twitch DE, worst error {errors.abs().max():.4f}"
    race(title, ours, "igraph, exact", theirs)


def itemsets(random, n_baskets=1_000_000):
    # Eight kinds of shopper, each with its own taste, make items go together.
    tastes = random.beta(0.4, 4, (8, 100)).astype(np.float32)
    draws = random.random((n_baskets, 100), np.float32)
    shoppers = random.integers(0, 8, n_baskets)
    baskets = pd.DataFrame(draws < tastes[shoppers]).add_prefix("item ")
    ours, found = timed(lambda: rowkin.itemsets(baskets, min_frequency=0.02), repeats=2)
    theirs, peer = timed(lambda: fpgrowth(baskets, 0.02))
    title = f"Exact itemsets of a million baskets, {len(found.table):,} found"
    race(title, ours, f"mlxtend's FP-growth, {len(peer):,} found", theirs)


def labelled_graph(random, n_vertices=200_000):
    labels = random.choice(4, n_vertices, p=[0.4, 0.3, 0.2, 0.1])
    nodes = pd.DataFrame({"id": range(n_vertices), "label": labels})
    edges = graph_with_hubs(n_vertices, 5 * n_vertices)
    return rowkin.read_labelled_graph(edges, nodes=nodes, id="id", label="label", directed=False)


def seconds_by_threshold(graph):
    seconds = pd.DataFrame(index=THRESHOLDS, columns=list(MODES), dtype=float)
    for mode, options in MODES.items():
        for threshold in THRESHOLDS:
            mine = partial(rowkin.mine, graph, min_frequency=threshold, max_size=4, **options)
            seconds.loc[threshold, mode], _ = timed(mine)
    return seconds


def errors_by_sample(graph):
    """Among the truly frequent patterns, which are those that the guarantee covers."""
    mine = partial(rowkin.mine, graph, min_frequency=0.15, max_size=4)
    truth = {(pattern.labels, pattern.edges): pattern.frequency for pattern in mine().patterns}
    rows = {}
    for sample in SAMPLES:
        found = [each for seed in range(10) for each in mine(sample=sample, seed=seed).patterns]
        frequent = [each for each in found if (each.labels, each.edges) in truth]
        errors = [abs(each.frequency - truth[each.labels, each.edges]) for each in frequent]
        bounds = [each.error for each in frequent]
        rows[sample] = {"bound": max(bounds), "worst of ten seeds": max(errors)}
    return pd.DataFrame.from_dict(rows, orient="index")


def write_charts(seconds, errors):
    time_chart = line_chart(seconds, "threshold", "seconds")
    log_scale(time_chart.axes[0], "y")
    error_chart = line_chart(errors, "sample", "error in frequency")
    Path("docs/mining-time.svg").write_text(to_svg(time_chart), "utf-8")
    Path("docs/mining-error.svg").write_text(to_svg(error_chart), "utf-8")


def main():
    random = np.random.default_rng(0)
    betweenness()
    itemsets(random)
    graph = labelled_graph(random)
    errors = errors_by_sample(graph)
    worst = (errors["worst of ten seeds"] / errors["bound"]).max()
    row("Sampled mining of 200,000 vertices: the worst error over its bound", f"{worst:.2f}")
    if sys.argv[1:] == ["--charts"]:
        write_charts(seconds_by_threshold(graph), errors)


if __name__ == "__main__":
    main()

"""`motifs`: its counts and speed beside igraph, both doors, its power, and how its chain mixes.

Name some of the parts to run only those: counts, doors, power, mixing, sampling.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import rowkin
from benchmarks.data import graph_with_hubs, shared
from benchmarks.measuring import command, race, row, timed
from rowkin.mining.motifs.census import Census
from rowkin.mining.motifs.rows import Numbering
from rowkin.mining.motifs.shapes import catalogue_of
from rowkin.network.rewiring import Links

TWITCH = "twitch/musae_DE_edges.csv"
BLOGS = "graphs/polblogs.gml"
WORM = "links/Celegans.csv"
# igraph meets every connected set of four nodes, and all of Twitch DE has 22 billion.
TWITCH_SHARE = 0.15
FEED_FORWARD_LOOP = np.array([(0, 1), (0, 2), (1, 2)])
POWER_RUNS = 40
MIXING_SHUFFLES = 60


def core_seconds(work):
    began = time.process_time()
    result = work()
    return time.process_time() - began, result


def race_igraph(name, graph, size):
    import igraph

    def count():
        return rowkin.motifs(graph, size=size, shuffles=0, jobs=1)

    def as_igraph(pairs):
        return igraph.Graph(edges=pairs, directed=graph.is_directed)

    found = count()
    peer = as_igraph(np.column_stack(graph.links()[:2]))
    theirs, expected = core_seconds(lambda: peer.motifs_randesu(size))
    for text, own in zip(found.table["edges"], found.table["count"], strict=True):
        shape = as_igraph([(int(edge[0]), int(edge[2])) for edge in text.split("; ")])
        assert own == expected[shape.isoclass()], text
    ours = min(core_seconds(count)[0] for _ in range(3))
    race(f"The same counts of {size} nodes, {name}", ours, "igraph", theirs)


def counts():
    edges = pd.read_csv(shared(TWITCH))
    twitch = rowkin.read_graph(edges)
    sampled = rowkin.read_graph(edges.sample(frac=TWITCH_SHARE, random_state=0))
    blogs = rowkin.read_graph(shared(BLOGS))
    race_igraph("Twitch DE", twitch, 3)
    race_igraph(f"{TWITCH_SHARE:.0%} of Twitch DE's edges", sampled, 4)
    for size in (3, 4):
        race_igraph("political blogs, directed", blogs, size)
    large = graph_with_hubs(200_000, 1_000_000)
    for name, graph in (
        ("Twitch DE", twitch),
        ("a million edges with hubs", rowkin.read_graph(large, directed=False)),
        ("the same, directed", rowkin.read_graph(large, directed=True)),
    ):
        seconds, _ = core_seconds(lambda graph=graph: rowkin.motifs(graph, size=4, shuffles=0))
        row(f"Exact counts of 4 nodes, {name}", f"{seconds:.2f} s")


def doors():
    """From the file, with the default rewirings, once the kernels are compiled."""
    rowkin.motifs(FEED_FORWARD_LOOP, size=4)
    for name, shuffles in ((WORM, None), (BLOGS, None), (TWITCH, 0), (TWITCH, None)):
        path = shared(name)
        options = [] if shuffles is None else ["--shuffles", shuffles]
        with tempfile.TemporaryDirectory() as out:
            seconds, peak = command("motifs", path, "--size", 4, *options, "--out", out)
        in_python, found = timed(lambda p=path, n=shuffles: rowkin.motifs(p, size=4, shuffles=n))
        row(
            f"`motifs --size 4`, {Path(name).stem}, {found.shuffles:,} rewirings",
            f"{seconds:.1f} s and {peak:.2f} GB; {in_python:.2f} s in Python",
        )


def power():
    """Chance gives 1,000 random arcs among 500 nodes about eight loops."""
    for n_planted in (10, 20):
        n_found = 0
        for seed in range(POWER_RUNS):
            random = np.random.default_rng(seed)
            loops = random.integers(500, size=(n_planted, 3))[:, FEED_FORWARD_LOOP].reshape(-1, 2)
            arcs = np.vstack([random.integers(500, size=(1_000, 2)), loops])
            found = rowkin.motifs(arcs, directed=True, shuffles=100, seed=seed)
            n_found += "feed-forward loop" in found.motifs
        row(
            f"{n_planted} feed-forward loops among 1,000 arcs",
            f"found in {n_found} of {POWER_RUNS}",
        )


def mixing():
    """The default rewirings beside those of one long chain, which goes as far between each two."""
    random = np.random.default_rng(0)
    for name in (WORM, BLOGS, "links/USAir.csv"):
        graph = rowkin.read_graph(shared(name))
        found = rowkin.motifs(graph, size=4, shuffles=MIXING_SHUFFLES)
        swaps = found.mixing.swaps_per_edge
        links = Links.of(graph).switched(random, 50 * swaps)
        census = Census(catalogue_of(4, graph.is_directed), Numbering.of(links, len(graph)), None)
        later = []
        for _ in range(MIXING_SHUFFLES):
            links = links.switched(random, 2 * swaps)
            later.append(census.counts(links, random))
        expected = np.mean(later, axis=0) + census.star_copies().astype(float)
        gaps = (found.table["expected"] - expected) / found.table["sd"]
        row(
            f"Mixing, {Path(name).stem}: {swaps} swaps a link, against a far longer chain",
            f"means differ by {np.sqrt(np.mean(gaps**2)):.2f} sd",
            f"chance: {np.sqrt(2 / MIXING_SHUFFLES):.2f} sd",
        )


def sampling():
    graph = rowkin.read_graph(shared(TWITCH))
    exact = rowkin.motifs(graph, size=4, shuffles=0).table["count"]
    table = rowkin.motifs(graph, size=4, shuffles=0, sample=1_000_000).table
    error = (table["count"] / exact - 1).abs().max()
    bound = (table["count_high"] / table["count"] - 1).max()
    row("A million paths, Twitch DE: worst error", f"{error:.2%}, with a bound of {bound:.2%}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (counts, doors, power, mixing, sampling)}
    for name in sys.argv[1:] or parts:
        parts[name]()

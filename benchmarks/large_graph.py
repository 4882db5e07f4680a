"""`links`, `fit --edges` and `centrality` on a million nodes and ten million generated edges."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.data import graph_with_hubs
from benchmarks.measuring import command, row
from rowkin.data.output import write_table

N_NODES = 1_000_000
N_EDGES = 10 * N_NODES


def node_table():
    """A label that follows a node's age and its block of 100 ids, and is known for half."""
    random = np.random.default_rng(1)
    age = random.normal(40, 12, N_NODES).round(1)
    block_effect = np.arange(N_NODES) // 100 % 3 - 1
    log_odds = block_effect + (age - 40) / 20
    label = pd.Series(random.logistic(log_odds) > 0, dtype="boolean")
    is_unknown = random.random(N_NODES) < 0.5
    return pd.DataFrame({"id": range(N_NODES), "age": age, "label": label.mask(is_unknown)})


def measure(name, *arguments):
    seconds, gigabytes = command(name, *arguments)
    row(
        f"`{name}` on a million nodes and ten million edges", f"{seconds:.0f} s, {gigabytes:.1f} GB"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        edges = Path(folder, "edges.csv")
        nodes = Path(folder, "nodes.csv")
        write_table(graph_with_hubs(N_NODES, N_EDGES), edges)
        write_table(node_table(), nodes)
        measure("links", edges, "--directed", "--out", folder)
        measure(
            "fit",
            nodes,
            "--target",
            "label",
            "--id",
            "id",
            "--edges",
            edges,
            "--directed",
            "--out",
            folder,
        )
        measure("centrality", edges, "--directed", "--out", folder)

"""`links` and `fit --edges` on a generated graph of a million nodes and ten million edges."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.data import graph_with_hubs
from benchmarks.measuring import command, row
from rowkin.data.output import write_table

NODES = 1_000_000
with tempfile.TemporaryDirectory() as name:
    folder, random = Path(name), np.random.default_rng(1)
    write_table(graph_with_hubs(NODES, 10 * NODES), folder / "edges.csv")
    age = random.normal(40, 12, NODES).round(1)
    label = pd.Series(
        random.logistic(np.arange(NODES) // 100 % 3 - 1 + (age - 40) / 20) > 0, dtype="boolean"
    )
    write_table(
        pd.DataFrame(
            {"id": range(NODES), "age": age, "label": label.mask(random.random(NODES) < 0.5)}
        ),
        folder / "nodes.csv",
    )
    for title, arguments in (
        ("links", [folder / "edges.csv"]),
        (
            "fit",
            [
                folder / "nodes.csv",
                "--target",
                "label",
                "--id",
                "id",
                "--edges",
                folder / "edges.csv",
            ],
        ),
    ):
        row(
            f"`{title}` on a million nodes and ten million edges",
            "{:.0f} s, {:.1f} GB".format(*command(title, *arguments, "--out", folder)),
        )

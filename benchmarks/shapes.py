"""Every command on awkward shapes. ROWKIN_SCALE=10 makes them ten times as long."""

import os
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.generated import GRAPHS, TABLES, long_log, nodes_of
from benchmarks.measuring import command, row
from rowkin.data.output import write_table

SCALE = float(os.environ.get("ROWKIN_SCALE", 1))


def run_all(title, *lines):
    costs = [command(*line) for line in lines]
    times = ", ".join(
        f"`{line[0]}` {seconds:.3g} s" for line, (seconds, _) in zip(lines, costs, strict=True)
    )
    row(title.rstrip("."), f"{times}; at most {max(peak for _, peak in costs):.1f} GB")


with tempfile.TemporaryDirectory() as name:
    folder, random = Path(name), np.random.default_rng(0)
    given, nodes, model = folder / "given.csv", folder / "nodes.csv", folder / "model.rowkin"
    target, out = ("--target", "y"), ("--out", folder / "out")
    for shape in TABLES:
        write_table(table := shape(SCALE, random), given)
        run_all(
            f"{len(table):,} rows: {shape.__doc__}",
            ("fit", given, *target, "--out", folder),
            ("predict", model, given, "--out", folder / "p.csv"),
            ("explain", model, given, *out),
            ("audit", given, *target, *out),
            ("select", given, *target, *out),
        )
    for shape in GRAPHS:
        write_table(edges := shape(SCALE, random), given)
        write_table(nodes_of(edges, random), nodes)
        labels = ("--nodes", nodes, "--id", "id", "--label", "kind")
        run_all(
            f"{len(edges):,} edges: {shape.__doc__}",
            ("fit", nodes, "--edges", given, "--id", "id", *target, *out),
            ("links", given, "--undirected", *out),
            ("centrality", given, "--undirected", *out),
            (
                "mine",
                given,
                "--undirected",
                *labels,
                "--min-frequency",
                0.02,
                "--max-size",
                4,
                *out,
            ),
        )
    logs = (folder / "interactions.csv", "--actions", folder / "actions.csv")
    run_all(
        f"A log of 20 actors and {int(100 * SCALE):,} steps",
        ("simulate", "opinions", *long_log(SCALE), "--out", folder),
        ("learn", "opinions", *logs, *out),
    )

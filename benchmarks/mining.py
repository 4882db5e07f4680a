"""`rowkin mine` beside T-FSM, Peregrine and MaNIACS, if ROWKIN_PEERS has their builds."""

import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import rowkin
from benchmarks.data import graph_with_hubs, shared
from benchmarks.measuring import command, race, row, timed

PEERS, THREADS = Path(os.environ.get("ROWKIN_PEERS", "")).absolute(), str(os.cpu_count())
RUNS = [
    ("citeseer", 166, 2, True),
    ("citeseer", 33, 5, True),
    ("lastfm", 150, 4, True),
    ("facebook", 3_000, 6, False),
    ("pubmed", 500, 6, False),
    ("deezer", 4_000, 5, False),
]


def peer_seconds(path, support, size, is_induced, folder):
    def run(*arguments):
        libraries = {"LD_LIBRARY_PATH": str(PEERS / "peregrine/tbb2020/lib/intel64/gcc4.8")}
        subprocess.run(
            list(map(str, arguments)),
            cwd=folder,
            env=os.environ | libraries,
            check=True,
            capture_output=True,
        )

    if not is_induced:
        return timed(
            lambda: run(
                PEERS / "tfsm/parallel/run",
                "-file",
                path,
                "-freq",
                support,
                "-thread",
                THREADS,
                "-maxNodes",
                size,
            )
        )[0]
    lines = [line.split() for line in path.read_text().splitlines()]
    for kind in "ev":
        (folder / kind).write_text(
            "".join(f"{a} {b}\n" for start, a, b, *_ in lines if start == kind)
        )
    (folder / "graph").mkdir(exist_ok=True)
    run(PEERS / "peregrine/bin/convert_data", "e", "v", "graph/")
    return timed(lambda: run(PEERS / "peregrine/bin/fsm", "graph", size, support, THREADS, "v"))[0]


def maniacs_seconds(path, frequency, size, folder):
    """The time that it reports for exact mining, which leaves out starting and reading."""
    build = PEERS / "maniacs/build"
    line = ["java", "-cp", f"{build}{os.pathsep}{build}/*", "anonymous.maniac.Main", "isExact=true"]
    line += [f"inputFile={path.name}", f"dataFolder={path.parent}/", f"outputFolder={folder}/"]
    line += [f"patternSize={size}", f"frequency={frequency}"]
    subprocess.run(line, check=True, capture_output=True)
    return float((folder / "statistics.csv").read_text().split()[2])


def mine(path, support, size, folder, *more):
    return command(
        "mine", path, "--min-support", support, "--max-size", size, "--out", folder, *more
    )


with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    for graph, support, size, is_induced in RUNS:
        path, more = shared(f"mining/{graph}.lg"), [] if is_induced else ["--non-induced"]
        title = (
            f"`mine` {graph} {support}/{size}, {'induced' if is_induced else 'non-induced'}, "
            "whole command"
        )
        ours = min(mine(path, support, size, folder, *more)[0] for _ in range(2))
        if size > 2 and (PEERS / "tfsm").exists():
            race(
                title,
                ours,
                "Peregrine" if is_induced else "T-FSM",
                peer_seconds(path, support, size, is_induced, folder),
            )
        else:
            row(title, f"{ours:.3g} s")
    row(
        "`mine` facebook 3000/6, induced, whole command",
        f"{mine(shared('mining/facebook.lg'), 3_000, 6, folder)[0]:.3g} s",
    )
    pubmed = rowkin.read_labelled_graph(shared("mining/pubmed.lg"))
    title = "pubmed 2958/4, induced, the mining alone"
    ours, _ = timed(lambda: rowkin.mine(pubmed, min_support=2_958, max_size=4), 3)
    if (PEERS / "maniacs").exists():
        race(title, ours, "MaNIACS", maniacs_seconds(shared("mining/pubmed.lg"), 0.15, 4, folder))
    else:
        row(title, f"{ours:.3g} s")

    edges, labels = (
        graph_with_hubs(1_000_000, 5_000_000),
        np.random.default_rng(1).choice(4, 1_000_000, p=[0.4, 0.3, 0.2, 0.1]),
    )
    with (folder / "large.lg").open("w") as file:
        pd.DataFrame({"v": "v", "id": range(len(labels)), "label": labels}).to_csv(
            file, sep=" ", header=False, index=False
        )
        edges.assign(e="e")[["e", "source", "target"]].to_csv(
            file, sep=" ", header=False, index=False
        )
    row(
        "A million vertices, five million edges, sample 10,000, whole command",
        "{:.1f} s, {:.2f} GB".format(
            *mine(folder / "large.lg", 150_000, 4, folder, "--sample", 10_000)
        ),
    )
    large = rowkin.read_labelled_graph(folder / "large.lg")
ours, theirs = (
    timed(lambda each=each: rowkin.mine(large, min_support=150_000, max_size=4, sample=each), 2)[0]
    for each in (10_000, None)
)
race("The sampled mining alone", ours, "our exact mining", theirs)

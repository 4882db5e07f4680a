"""`rowkin mine` beside T-FSM, Peregrine and MaNIACS, if ROWKIN_PEERS has their builds."""

import os
import subprocess
import tempfile
from functools import partial
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import pandas as pd

import rowkin
from benchmarks.data import graph_with_hubs, shared
from benchmarks.measuring import command, race, row, timed

PEERS = Path(os.environ.get("ROWKIN_PEERS", "")).absolute()
THREADS = os.cpu_count()


class Case(NamedTuple):
    path: Path
    min_support: int
    max_size: int
    is_induced: bool = True


def shared_case(graph, *, min_support, max_size, is_induced=True):
    return Case(shared(f"mining/{graph}.lg"), min_support, max_size, is_induced)


def run_mine(case, folder, *options):
    """The seconds and the peak GB of the whole command."""
    options = ["--min-support", case.min_support, "--max-size", case.max_size, *options]
    if not case.is_induced:
        options.append("--non-induced")
    return command("mine", case.path, "--out", folder, *options)


def run_peer(folder, program, *arguments):
    libraries = {"LD_LIBRARY_PATH": str(PEERS / "peregrine/tbb2020/lib/intel64/gcc4.8")}
    line = [str(word) for word in (PEERS / program, *arguments)]
    subprocess.run(line, cwd=folder, env=os.environ | libraries, check=True, capture_output=True)


def tfsm_seconds(case, folder):
    options = ["-file", case.path, "-freq", case.min_support]
    options += ["-thread", THREADS, "-maxNodes", case.max_size]
    seconds, _ = timed(lambda: run_peer(folder, "tfsm/parallel/run", *options))
    return seconds


def peregrine_seconds(case, folder):
    """Converting the graph to its own format is not timed."""
    lines = [line.split() for line in case.path.read_text().splitlines()]
    for wanted in ("e", "v"):
        pairs = [f"{first} {second}\n" for kind, first, second, *_ in lines if kind == wanted]
        (folder / wanted).write_text("".join(pairs))
    (folder / "graph").mkdir(exist_ok=True)
    run_peer(folder, "peregrine/bin/convert_data", "e", "v", "graph/")
    # The last argument asks for vertex-induced embeddings.
    arguments = ["graph", case.max_size, case.min_support, THREADS, "v"]
    seconds, _ = timed(lambda: run_peer(folder, "peregrine/bin/fsm", *arguments))
    return seconds


def maniacs_seconds(path, min_frequency, max_size, folder):
    """The time that it reports for exact mining, which leaves out starting and reading."""
    build = PEERS / "maniacs/build"
    line = ["java", "-cp", f"{build}{os.pathsep}{build}/*", "anonymous.maniac.Main", "isExact=true"]
    line += [f"inputFile={path.name}", f"dataFolder={path.parent}/", f"outputFolder={folder}/"]
    line += [f"patternSize={max_size}", f"frequency={min_frequency}"]
    subprocess.run(line, check=True, capture_output=True)
    return float((folder / "statistics.csv").read_text().split()[2])


def whole_command(case, folder, *, with_peer=True, repeats=2):
    embeddings = "induced" if case.is_induced else "non-induced"
    setting = f"{case.path.stem} {case.min_support}/{case.max_size}"
    title = f"`mine` {setting}, {embeddings}, whole command"
    ours = min(run_mine(case, folder)[0] for _ in range(repeats))
    if not with_peer or not (PEERS / "tfsm").exists():
        row(title, f"{ours:.3g} s")
    elif case.is_induced:
        race(title, ours, "Peregrine", peregrine_seconds(case, folder))
    else:
        race(title, ours, "T-FSM", tfsm_seconds(case, folder))


def mining_alone(folder):
    path = shared("mining/pubmed.lg")
    pubmed = rowkin.read_labelled_graph(path)
    title = "pubmed 2958/4, induced, the mining alone"
    ours, _ = timed(lambda: rowkin.mine(pubmed, min_support=2_958, max_size=4), repeats=3)
    if (PEERS / "maniacs").exists():
        # 2,958 is 15% of the vertices.
        race(title, ours, "MaNIACS", maniacs_seconds(path, 0.15, 4, folder))
    else:
        row(title, f"{ours:.3g} s")


def first_run(folder):
    case = shared_case("citeseer", min_support=166, max_size=3)
    with patch.dict(os.environ, NUMBA_CACHE_DIR=str(folder / "kernels")):
        seconds, _ = run_mine(case, folder / "out")
    row("The first `mine` after installing, whole command", f"{seconds:.3g} s")


def with_direction():
    path = shared("graphs/polblogs.gml")
    for name, directed in (("directed", True), ("undirected", False)):
        blogs = rowkin.read_labelled_graph(path, label="value", directed=directed)
        seconds, found = timed(partial(rowkin.mine, blogs, min_support=100, max_size=4), repeats=2)
        title = f"Political blogs 100/4, {name}, the mining alone"
        row(title, f"{seconds:.3g} s, {len(found.patterns):,} patterns")


def write_large_graph(path):
    edges = graph_with_hubs(1_000_000, 5_000_000)
    labels = np.random.default_rng(1).choice(4, 1_000_000, p=[0.4, 0.3, 0.2, 0.1])
    vertex_lines = pd.DataFrame({"kind": "v", "id": range(len(labels)), "label": labels})
    edge_lines = edges.assign(kind="e")[["kind", "source", "target"]]
    with path.open("w") as file:
        for lines in (vertex_lines, edge_lines):
            lines.to_csv(file, sep=" ", header=False, index=False)


def large_graph(folder):
    case = Case(folder / "large.lg", min_support=150_000, max_size=4)
    write_large_graph(case.path)
    seconds, gigabytes = run_mine(case, folder, "--sample", 10_000)
    title = "A million vertices, five million edges, sample 10,000, whole command"
    row(title, f"{seconds:.1f} s, {gigabytes:.2f} GB")

    graph = rowkin.read_labelled_graph(case.path)
    mine = partial(rowkin.mine, graph, min_support=case.min_support, max_size=case.max_size)
    sampled, _ = timed(partial(mine, sample=10_000), repeats=2)
    exact, _ = timed(mine, repeats=2)
    race("The sampled mining alone", sampled, "our exact mining", exact)


def main(folder):
    whole_command(shared_case("citeseer", min_support=166, max_size=2), folder, with_peer=False)
    for case in (
        shared_case("citeseer", min_support=33, max_size=5),
        shared_case("lastfm", min_support=150, max_size=4),
        shared_case("facebook", min_support=3_000, max_size=6, is_induced=False),
        shared_case("pubmed", min_support=500, max_size=6, is_induced=False),
        shared_case("deezer", min_support=4_000, max_size=5, is_induced=False),
    ):
        whole_command(case, folder)
    hardest = shared_case("facebook", min_support=3_000, max_size=6)
    whole_command(hardest, folder, with_peer=False, repeats=1)
    mining_alone(folder)
    first_run(folder)
    with_direction()
    large_graph(folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))

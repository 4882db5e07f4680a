import subprocess
import sys
from itertools import groupby

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import rowkin
from rowkin.mining import levels
from rowkin.mining.nulls import shuffler
from rowkin.mining.significance import adjusted_p_values
from rowkin.runtime.progress import listening


def test_a_graph_that_its_degrees_settle_keeps_every_support():
    found = rowkin.mine(nx.star_graph(9), min_support=1, max_size=4, shuffles=19)
    assert [each.shuffled for each in found.patterns] == [each.support for each in found.patterns]
    assert set(found.table["p"]) == {1}


def test_planted_feed_forward_loops_stand_out_from_rewired_graphs(random):
    a, b, c = random.integers(300, size=(3, 40))
    noise = random.integers(300, size=(400, 2))
    arcs = np.vstack([noise, np.c_[a, b], np.c_[b, c], np.c_[a, c]])
    found = rowkin.mine(arcs, directed=True, min_support=5, max_size=3, shuffles=19, jobs=1)
    (loop,) = (each for each in found.patterns if each.p <= 0.05)
    assert nx.is_isomorphic(nx.DiGraph(loop.edges), nx.DiGraph([(0, 1), (1, 2), (0, 2)]))
    assert found.summary()["null"] == "rewiring"
    leader = rowkin.report(found).page.headline.cells.iloc[0]
    assert (leader["pattern"], leader["p"]) == (str(found.patterns.index(loop) + 1), "0.05")


def test_the_shuffles_are_two_stages_of_progress_however_many_they_are():
    stages = []
    with listening(lambda stage, *_: stages.append(stage)):
        rowkin.mine(nx.star_graph(9), min_support=1, max_size=2, shuffles=19)
    assert [stage for stage, _ in groupby(stages)][-3:] == [
        "Patterns of 2 vertices",
        "Mining shuffles",
        "Finding supports in the shuffles",
    ]


def test_rewiring_keeps_modes_degrees_and_mutual_links(random):
    arcs = np.argwhere(random.random((30, 30)) < 0.15)
    read = rowkin.read_labelled_graph(arcs, directed=True)
    before, after = (each.graph for each in (read, shuffler(read, seed=0)(0)))
    assert (before.link_keys != after.link_keys).any()
    for view in ("out_links", "in_links"):
        assert (getattr(before, view).degree == getattr(after, view).degree).all()
    assert (before.degree == after.degree).all()
    two_modes = rowkin.read_labelled_graph(arcs, two_mode=True)
    rewired = rowkin.mine(shuffler(two_modes, seed=0)(0), min_support=1, max_size=3)
    assert max(len(each.edges) for each in rewired.patterns) == 2


def test_edge_labels_are_shuffled_where_the_vertices_have_none():
    """Each triangle has one sign, until the signs are shuffled."""
    edges = [(3 * n + at, 3 * n + (at + 1) % 3, "+-"[n % 2]) for n in range(40) for at in range(3)]
    found = rowkin.mine(edges, edge_label=True, min_support=5, shuffles=19, jobs=1)
    significant = {each.edge_labels for each in found.patterns if each.p <= 0.05}
    assert significant == {("+",) * 3, ("-",) * 3}


def test_each_graph_is_as_likely_as_any_other_to_be_called_significant(random):
    """Whichever of 20 graphs is taken for the given one, one of them is."""
    supports = random.poisson(random.gamma(1, 20, 300), (20, 300))
    rolled = [np.roll(supports, shift, axis=0) for shift in range(20)]
    least = [adjusted_p_values(each, each >= 15)[each[0] >= 15].min() for each in rolled]
    assert sorted(least) == pytest.approx(np.arange(1, 21) / 20)


def test_a_shuffle_that_passes_the_limits_costs_only_the_test(monkeypatch):
    """Each clique has one label, so the shuffles hold many more kinds of pattern."""
    monkeypatch.setattr(levels, "MAX_CANDIDATES", 30)
    nodes = pd.DataFrame({"id": range(100), "kind": np.arange(100) // 5 % 4})
    graph = nx.caveman_graph(20, 5)
    options = {"nodes": nodes, "id": "id", "label": "kind", "min_support": 1, "max_size": 3}
    found = rowkin.mine(graph, **options, shuffles=19, jobs=1)
    assert found.findings[0].kind == "untested"
    assert list(found.table)[-1] == "shuffled"


def test_the_time_limit_ends_the_shuffles_and_keeps_the_patterns():
    graph = nx.gnm_random_graph(50, 100, seed=0)
    whole = rowkin.mine(graph, min_support=1, max_size=2, shuffles=1)
    cut = rowkin.mine(graph, min_support=1, max_size=2, shuffles=10**6, time_limit=1)
    assert not cut.is_complete
    assert "shuffles were not finished" in cut.findings[0].message
    assert cut.table.equals(whole.table.drop(columns="shuffled"))


def test_the_demo_ranks_the_planted_team_first_without_heavy_imports(tmp_path, results):
    script = (
        "import sys; from rowkin.cli.app import run; assert not run(['demo', 'mining']); assert "
        "not {'matplotlib', 'jax', 'sklearn'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True, capture_output=True)
    best = max(
        results(tmp_path / "rowkin-demo")["patterns"],
        key=lambda each: each["support"] / max(each["shuffled"], 1),
    )
    assert (sorted(best["labels"]), len(best["edges"])) == (
        ["analyst", "engineer", "engineer", "manager"],
        4,
    )

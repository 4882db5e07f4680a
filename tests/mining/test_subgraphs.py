import json
import subprocess
import sys
from collections import defaultdict
from itertools import combinations, permutations

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rowkin
from rowkin import DataError, OptionError
from rowkin.data.examples import workplace
from rowkin.mining.canonical import canonical


def spelled(labels, edges, order):
    place = np.argsort(order).tolist()
    return tuple(labels[each] for each in order), tuple(
        sorted((*sorted((place[a], place[b])), *kind) for a, b, *kind in edges)
    )


def key(labels, edges):
    """The least spelling over every order of the vertices."""
    return min(spelled(labels, edges, order) for order in permutations(range(len(labels))))


def by_key(found, value="support"):
    return {
        key(
            each.labels,
            [(*edge, *each.edge_labels[at : at + 1]) for at, edge in enumerate(each.edges)],
        ): getattr(each, value)
        for each in found.patterns
    }


def brute_force(graph, size, is_induced, kinds):
    images = defaultdict(lambda: defaultdict(set))
    for nodes in (each for count in range(1, size + 1) for each in combinations(graph, count)):
        labels = [graph.nodes[node]["label"] for node in nodes]
        edges = [
            (nodes.index(a), nodes.index(b), *[kind] * kinds)
            for a, b, kind in graph.subgraph(nodes).edges(data="kind")
        ]
        for used in (
            [edges]
            if is_induced
            else (each for count in range(len(edges) + 1) for each in combinations(edges, count))
        ):
            shape = nx.Graph([edge[:2] for edge in used])
            shape.add_nodes_from(range(len(nodes)))
            for order in permutations(range(len(nodes))) if nx.is_connected(shape) else ():
                for place, each in enumerate(order):
                    images[spelled(labels, used, order)][place].add(nodes[each])
    return {key(*each): min(map(len, own.values())) for each, own in images.items()}


@pytest.mark.parametrize("seed", range(12))
def test_exact_mining_agrees_with_brute_force(seed):
    random, is_induced, kinds = np.random.default_rng(seed), seed % 2 == 0, seed % 3 == 0
    graph = nx.gnm_random_graph(9, 15 if is_induced else 12, seed=seed)
    nx.set_node_attributes(
        graph, dict(enumerate(random.integers(0, 1 + seed % 4, 9).tolist())), "label"
    )
    nx.set_edge_attributes(graph, {edge: "xy"[random.integers(2)] for edge in graph.edges}, "kind")
    nodes, size = (
        pd.DataFrame(graph.nodes(data="label"), columns=["id", "label"]),
        5 if is_induced else 4,
    )
    expected = brute_force(graph, size, is_induced, kinds)
    for least in (1, 3):
        found = rowkin.mine(
            nx.to_pandas_edgelist(graph),
            nodes=nodes,
            id="id",
            label="label",
            edge_label=kinds and "kind",
            min_support=least,
            max_size=size,
            non_induced=not is_induced,
        )
        assert by_key(found) == {
            each: support for each, support in expected.items() if support >= least
        }
        assert len(found.patterns) == len(by_key(found))
    for pattern in found.patterns:
        assert all(
            graph.has_edge(int(pattern.example[a]), int(pattern.example[b]))
            for a, b in pattern.edges
        )


def test_forms_and_orbits_are_right_for_every_small_graph(random):
    for graph in nx.graph_atlas_g()[1:400]:
        matrix, order = nx.to_numpy_array(graph, dtype=np.int32), random.permutation(len(graph))
        form, places, orbits = canonical(matrix)
        assert (canonical(np.ascontiguousarray(matrix[order][:, order]))[0] == form).all()
        moves = {
            (a, b)
            for each in nx.isomorphism.GraphMatcher(graph, graph).isomorphisms_iter()
            for a, b in each.items()
        }
        assert moves == {
            (a, b) for a in graph for b in graph if orbits[places[a]] == orbits[places[b]]
        }


def test_a_grid_under_any_numbering(random):
    edges = np.array(nx.convert_node_labels_to_integers(nx.grid_2d_graph(4, 4)).edges)
    for numbers in (np.arange(16), random.permutation(16)):
        found = [
            each
            for each in rowkin.mine(numbers[edges], min_support=1, max_size=4).patterns
            if len(each.labels) == 4
        ]
        assert {
            (len(each.edges), np.bincount(np.ravel(each.edges)).max()): each.support
            for each in found
        } == {(3, 2): 16, (4, 2): 16, (3, 3): 12}


def test_a_hub_is_matched_like_any_vertex():
    wheel = nx.wheel_graph(1_201)
    found = by_key(rowkin.mine(wheel, min_support=1, max_size=4))
    shapes = {
        (len(labels), len(edges), max(np.bincount(np.ravel(edges).astype(int)), default=0)): support
        for (labels, edges), support in found.items()
    }
    assert shapes == {
        (1, 0, 0): 1_201,
        (2, 1, 1): 1_201,
        (3, 2, 2): 1_200,
        (3, 3, 2): 1_201,
        (4, 3, 2): 1_200,
        (4, 3, 3): 1,
        (4, 4, 3): 1,
        (4, 5, 3): 1_200,
    }


@pytest.mark.parametrize(("top", "end"), [("t # 1\n", "\n"), ("", "")])
def test_an_edge_counts_for_its_scarcer_end_in_any_lg_file(top, end, tmp_path):
    (tmp_path / "path.lg").write_text(f"{top}v 0 1\nv 1 2\nv 2 1\ne 0 1 1\ne 1 2 1{end}")
    found = rowkin.mine(tmp_path / "path.lg", min_support=1, max_size=2)
    assert by_key(found)[(1, 2), ((0, 1),)] == 1
    assert sorted(map(sorted, found.images(2))) == [["0", "2"], ["1"]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("v 0 a\ne 0 7 1", "Line 2 .* no 'v' line"),
        ("v 0 a\nv 0 b", "repeats"),
        ("v 0 a\nx", "Line 2"),
        ("t 1\nv 0 a\nt 2", "second graph"),
        ("", "no vertices"),
    ],
)
def test_a_bad_lg_file_is_refused(text, message, tmp_path):
    (tmp_path / "bad.lg").write_text(text)
    with pytest.raises(DataError, match=message):
        rowkin.mine(tmp_path / "bad.lg", min_support=1)


@pytest.fixture(scope="module")
def firm():
    staff, colleagues = workplace(2_000)
    return rowkin.read_labelled_graph(colleagues, nodes=staff, id="person", label="role")


@pytest.mark.parametrize("bound", ["proved", "vc"])
def test_sampled_mining_keeps_its_promise_over_200_seeds(firm, bound):
    options = {"min_frequency": 0.14, "max_size": 3, "jobs": 1}
    truth, failures = by_key(rowkin.mine(firm, **options), "frequency"), 0
    for seed in range(200):
        found = rowkin.mine(firm, sample=1_000, bound=bound, seed=seed, **options)
        shares, errors = by_key(found, "frequency"), by_key(found, "error")
        failures += not all(
            each in shares and abs(shares[each] - share) <= errors[each]
            for each, share in truth.items()
        )
    assert len(truth) > 8
    assert failures <= 20
    assert [level.sample for level in found.levels] == [1_000, 900, 810]


def test_samples_that_are_too_small_too_large_or_set_by_the_error(firm):
    options = {"min_frequency": 0.14, "max_size": 3}
    with pytest.raises(OptionError, match=r"at least \d+ vertices"):
        rowkin.mine(firm, sample=50, **options)
    assert (
        rowkin.mine(firm, sample=10**6, **options).patterns == rowkin.mine(firm, **options).patterns
    )
    assert 0 < max(level.error for level in rowkin.mine(firm, error=0.05, **options).levels) <= 0.05


def test_limits_keep_the_finished_sizes(random):
    edges = random.integers(0, 30_000, (600_000, 2))
    rowkin.mine(edges[:9], min_support=1, max_size=2)
    found = rowkin.mine(edges, min_support=100, max_size=9, time_limit=2)
    assert not found.is_complete
    assert (
        {len(each.labels) for each in found.patterns}
        == {level.size for level in found.levels}
        >= {1, 2}
    )
    nodes = pd.DataFrame({"id": range(400), "label": range(400)})
    assert (
        "limit of"
        in rowkin.mine(edges % 400, nodes=nodes, id="id", label="label", min_support=1)
        .findings[0]
        .message
    )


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


def test_orbit_features_mark_the_vertices_of_each_image(firm):
    found = rowkin.mine(firm, min_frequency=0.2, max_size=3)
    assert found.features(1).sum().tolist() == list(
        max(
            (each for each in found.patterns if each.edges), key=lambda each: each.support
        ).image_sizes
    )


def test_every_reference_answer_is_reproduced(shared):
    def form(labels, edges):
        matrix = np.diag(np.array(labels, np.int32))
        for a, b in edges:
            matrix[a, b] = matrix[b, a] = 1
        return canonical(matrix)[0].tobytes()

    for path in sorted((shared / "mining/expected").glob("*.json")):
        case = json.loads(path.read_text())
        options = {
            "min_support": case.get("min_support"),
            "non_induced": not case.get("induced", True),
        }
        if "tau" in case:
            options = {"min_frequency": case["tau"], "sample": 3_312, "alpha": 1, "bound": "vc"}
        found = rowkin.mine(
            shared / "mining" / case["graph"], max_size=case["max_vertices"], **options
        )
        assert {form(each.labels, each.edges): each.support for each in found.patterns} == {
            form(each["labels"], each["edges"]): each["support"] for each in case["patterns"]
        }, path.name
        assert_allclose([level.error for level in found.levels], case.get("eps_per_size", 0))
    first, second = (
        rowkin.mine(path, min_support=166, max_size=3).patterns
        for path in (shared / "mining/raw").iterdir()
    )
    assert first == second

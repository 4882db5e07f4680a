import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import average_precision_score
from sklearn.tree import DecisionTreeClassifier

import rowkin
from rowkin import DataError
from rowkin.data.examples import community
from rowkin.network import node_measures, similarity, top_links
from rowkin.network.link_model import Recipe
from rowkin.network.link_scores import average_precision, try_out
from rowkin.network.measures import LOCAL, MEASURES
from rowkin.network.pair_features import INPUTS

ODD = [("C#", "007"), ("007", "7"), ("7", "1234567890123456789012"), ("NA", "C#"), ("7", "NA")]


def edge_set(graph):
    return {frozenset(graph.ids[[a, b]]) for a, b in zip(*graph.edges()[:2], strict=True)}


@pytest.mark.parametrize("separator", [",", ";", "\t", " ", "   "])
@pytest.mark.parametrize(
    "top",
    [
        [],
        ["source,target"],
        ["# A comment, with commas", "# From To"],
        ["% made by hand", "From,To"],
    ],
)
def test_any_form_of_an_edge_list_gives_the_same_graph_and_ids(separator, top, tmp_path):
    lines = [line if line[0] in "#%" else line.replace(",", separator) for line in top]
    (tmp_path / "edges").write_text("\r\n".join([*lines, *map(separator.join, ODD), ""]))
    assert edge_set(rowkin.read_graph(tmp_path / "edges")) == set(map(frozenset, ODD))


def test_ids_may_hold_spaces_and_a_doubtful_header_is_asked_about(tmp_path):
    (path := tmp_path / "edges").write_text("Ann Lee,Bo Chen\nCy,Di\nDi,Ed\n")
    with pytest.raises(DataError, match="--no-header"):
        rowkin.read_graph(path)
    assert "Ann Lee" in rowkin.read_graph(path, header=False).ids
    assert rowkin.read_graph(path, header=True).n_edges == 2


def test_repeats_and_loops_are_counted_and_change_nothing():
    edges = [(1, 2, 5), (2, 3, 1), (3, 4, 1)]
    messy = rowkin.read_graph([*edges, (2, 1, 3), (2, 3, 1), (2, 2, 9)])
    assert [each.message.split()[1] for each in messy.findings] == ["1", "2"]
    assert messy.weights is None
    assert_array_equal(similarity(messy, [(1, 3)], MEASURES), similarity(edges, [(1, 3)], MEASURES))
    assert rowkin.read_graph([*edges, (2, 1, 3)], weight=3).matrix[0, 1] == 4


@pytest.fixture(scope="module")
def club():
    graph = nx.karate_club_graph()
    graph.add_nodes_from([34, 35])
    graph.add_edge(35, 0, weight=1)
    return graph


def test_measures_match_networkx_and_matrix_powers(club):
    pairs = np.array([(a, b) for a in club for b in club if a != b])
    found = similarity(club, pairs, MEASURES, length=5)
    for name, theirs in (
        ("jaccard", nx.jaccard_coefficient),
        ("adamic_adar", nx.adamic_adar_index),
        ("resource_allocation", nx.resource_allocation_index),
        ("preferential_attachment", nx.preferential_attachment),
    ):
        assert_allclose(found[name], [score for *_, score in theirs(club, pairs.tolist())])
    matrix = nx.to_numpy_array(club, weight=None)
    walk, power = matrix / np.maximum(matrix.sum(1, keepdims=True), 1), np.linalg.matrix_power
    katz = sum(power(matrix * 0.5 / np.linalg.eigvalsh(matrix)[-1], k) for k in range(1, 6))
    rooted = sum(0.15 * power(0.85 * walk, k) for k in range(1, 6))
    for name, theirs in (
        ("common_neighbours", matrix @ matrix),
        ("katz", katz),
        ("rooted_pagerank", (rooted + rooted.T) / 2),
    ):
        assert_allclose(found[name], theirs[tuple(pairs.T)], rtol=1e-4)
    assert_array_equal(
        similarity(nx.to_scipy_sparse_array(club), pairs.astype(str)), found[list(LOCAL)]
    )
    assert not similarity(club, [(0, "stranger"), (35, 35 + 99)], MEASURES).any(axis=None)


@pytest.mark.parametrize("measure", [*LOCAL, "katz"])
def test_top_lists_match_scoring_every_pair(club, measure):
    pairs = pd.DataFrame([(a, b) for a in club for b in nx.non_neighbors(club, a)])
    expected = similarity(club, pairs, measure)[measure].groupby(pairs[0]).nlargest(4)
    found = top_links(club, 4, measure).astype({"source": int}).sort_values(["source", "rank"])
    assert_allclose(found["score"], expected, rtol=1e-5)


def test_node_measures_match_networkx(club):
    found = node_measures(rowkin.read_graph(club, weight="weight")).loc[list(map(str, club))]
    for name, theirs in (
        ("clustering", nx.clustering(club)),
        ("core", nx.core_number(club)),
        ("pagerank", nx.pagerank(club, tol=1e-10)),
    ):
        assert_allclose(found[name], [theirs[node] for node in club], atol=1e-6)


def test_average_precision_matches_scikit_learn(random):
    is_edge = random.random(300) < 0.3
    scores = random.normal(is_edge).round(1)
    assert average_precision(scores, is_edge).value == pytest.approx(
        average_precision_score(is_edge, scores)
    )


def test_no_pair_is_in_two_sets_and_no_negative_is_a_known_edge():
    graph = rowkin.read_graph(community(300)[1])
    trial = try_out(graph, Recipe(INPUTS, "glm", 2, 4, None, 0, 1), 5, 3)
    negatives = np.append(trial.model.negatives, trial.negatives)
    assert len(np.unique(negatives)) == len(negatives)
    assert not np.isin(trial.negatives, graph.keys).any()
    assert not np.isin(trial.model.negatives, np.setdiff1d(graph.keys, trial.hidden)).any()
    # Training knows nothing of the hidden edges, so it draws some of them by chance.
    assert np.isin(trial.model.negatives, trial.hidden).any()


def test_links_cannot_be_predicted_in_a_random_graph_given_both_ways():
    edges = np.array(nx.gnm_random_graph(600, 4_000, seed=1).edges)
    assert rowkin.links(np.vstack([edges, edges[:, ::-1]]), top=1).scores[
        "auc"
    ].value == pytest.approx(0.5, abs=0.06)


def test_the_command_scores_pairs_in_order_and_lists_new_links(cli, results):
    people, edges = community(500)
    hidden = edges.sample(150, random_state=0)
    pairs = pd.concat(
        [
            hidden,
            hidden.assign(target=hidden["target"].to_numpy()[::-1]),
            pd.DataFrame({"source": ["new"], "target": ["u1"]}),
        ]
    )
    for name, frame in (("edges", edges.drop(hidden.index)), ("pairs", pairs), ("people", people)):
        frame.to_csv(name, index=False)
    assert (
        cli(
            "links edges --pairs pairs --top 3 --nodes people --id person --sweep test-negatives "
            "--values 1,9 --out out"
        ).status
        == 0
    )
    scores, top, friends = (
        pd.read_csv("out/scores.csv"),
        pd.read_csv("out/top.csv"),
        nx.from_pandas_edgelist(pd.read_csv("edges")),
    )
    assert_array_equal(scores[["source", "target"]], pairs)
    assert scores["score"][:150].mean() > 2 * scores["score"][150:].mean()
    assert len(top) == 1_500
    for row in top.dropna().itertuples():
        shared = set(nx.common_neighbors(friends, row.source, row.target))
        assert not friends.has_edge(row.source, row.target)
        assert set(row.through.split("; ")) <= shared
        assert row.common_neighbours == len(shared)
    swept = results("out")["swept"]
    assert swept["9"]["average_precision"]["value"] < swept["1"]["average_precision"]["value"] - 0.2


def test_two_modes_are_only_crossed_and_time_hides_the_latest(random):
    users = random.integers(0, 150, 1_500)
    edges = pd.DataFrame(
        {"user": users, "item": users % 5 * 20 + random.integers(0, 20, 1_500)}
    ).drop_duplicates()
    edges["day"] = np.arange(len(edges)) >= len(edges) - 99
    found = rowkin.links(
        edges.astype(int),
        two_mode=True,
        time="day",
        top=2,
        classifier=DecisionTreeClassifier(max_depth=4, random_state=0),
    )
    assert found.hidden == 99
    of_users = found.top[:300].astype({"source": int, "target": int})
    assert (of_users["target"] // 20 == of_users["source"] % 5).mean() > 0.9
    named = rowkin.links(
        edges.assign(user="u" + edges["user"].astype(str)), pairs=[("u1", "u6"), ("u1", 25)]
    )
    assert named.pairs["score"][0] == 0 < named.pairs["score"][1]

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.tree import DecisionTreeClassifier

import rowkin
from rowkin.data.examples import community


def test_links_cannot_be_predicted_in_a_random_graph_given_both_ways():
    edges = np.array(nx.gnm_random_graph(600, 4_000, seed=1).edges)
    found = rowkin.links(np.vstack([edges, edges[:, ::-1]]), top=1)
    assert found.scores["auc"].value == pytest.approx(0.5, abs=0.06)


def test_a_sparse_random_graph_gains_nothing_from_nodes_that_hiding_left_bare():
    edges = np.array(nx.gnm_random_graph(4_000, 3_000, seed=0).edges)
    hub = str(np.bincount(edges.ravel()).argmax())
    found = rowkin.links(edges, pairs=[("nobody", "no-one"), ("nobody", hub)], classifier="glm")
    assert found.scores["auc"].low < 0.5 < found.scores["auc"].high
    assert not found.beats_rewiring
    assert found.tested < 0.7 * found.hidden
    assert found.pairs["score"].max() < 0.1
    assert found.pairs["reason"].str.startswith("no edges").all()


def test_a_star_is_refused_since_no_edge_can_be_hidden_fairly():
    with pytest.raises(rowkin.DataError, match="an end with no other edge"):
        rowkin.links(nx.star_graph(50))


def test_python_takes_the_spellings_of_the_command_line(club):
    found = rowkin.links(
        club, edge_weight="weight", classifier="bayes", sweep="test-negatives", values=[2]
    )
    assert found.graph.weights is not None
    assert (found.sweep, list(found.swept)) == ("test_negatives", ["2"])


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
    ran = cli(
        "links edges --pairs pairs --top 3 --nodes people --id person --sweep test-negatives "
        "--values 1,9 --out out"
    )
    assert ran.status == 0
    scores = pd.read_csv("out/scores.csv")
    top = pd.read_csv("out/top.csv")
    friends = nx.from_pandas_edgelist(pd.read_csv("edges"))
    assert_array_equal(scores[["source", "target"]], pairs)
    assert scores["score"][:150].mean() > 2 * scores["score"][150:].mean()
    assert len(top) == 1_500
    for row in top.dropna().itertuples():
        shared = set(nx.common_neighbors(friends, row.source, row.target))
        assert not friends.has_edge(row.source, row.target)
        assert set(row.through.split("; ")) <= shared
        assert row.common_neighbours == len(shared)
    assert results("out")["beats_rewiring"]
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
    assert set(of_users["source_kind"]) == set(found.top[300:]["target_kind"]) == {"user"}
    # An outside classifier is explained by sampling, which still adds up.
    log_odds = found.reasons.select_dtypes(float).sum(axis=1)
    assert_allclose(expit(log_odds), found.top["score"], atol=1e-9)
    named = rowkin.links(
        edges.assign(user="u" + edges["user"].astype(str)), pairs=[("u1", "u6"), ("u1", 25)]
    )
    assert named.pairs["score"][0] == 0 < named.pairs["score"][1]

"""The label columns of whole problems, before any model is fitted."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from benchmarks.honesty.nodes import attributes, snowball
from rowkin import read_graph
from rowkin.api.inputs import screened
from rowkin.data.examples import community
from rowkin.network.nodes.layout import Source

N_NODES = 600


def problem_of(table, edges, **options):
    options = {"id": "id", "edges": edges, "jobs": 1, "models": "glm"} | options
    return screened(table.assign(id=range(len(table))), "label", options).problem


def auc_of(problem, source):
    (name,) = problem.side.context.layout.columns_of([source])
    return roc_auc_score(problem.outcome.y, problem.frame[name])


def test_direction_and_the_choice_of_neighbours_are_seen(random):
    """Each class points to its own half of the nodes, whatever their classes are."""
    label = random.integers(0, 2, N_NODES)
    source = np.repeat(np.arange(N_NODES), 8)
    target = 2 * random.integers(0, N_NODES // 2, len(source)) + label[source]
    table = pd.DataFrame({"label": label, "noise": random.normal(size=N_NODES)})
    problem = problem_of(table, np.column_stack([source, target]), directed=True)
    assert auc_of(problem, Source.FROM_OUT_LINKS) > 0.95
    assert auc_of(problem, Source.NEAREST_BY_OUT_LINKS) > 0.95
    assert auc_of(problem, Source.FROM_IN_LINKS) < 0.6
    assert (problem.frame["number of out-links"] <= 8).all()


def test_labels_travel_far_where_like_links_to_unlike(random):
    grid = nx.convert_node_labels_to_integers(nx.grid_2d_graph(25, 25))
    label = np.where(random.random(625) < 0.2, np.arange(625) % 2, np.nan)
    table = pd.DataFrame({"label": label, "noise": random.normal(size=625)})
    problem = problem_of(table, np.array(grid.edges))
    assert auc_of(problem, Source.FURTHER_UNLIKE) > 0.98 > 0.5 > auc_of(problem, Source.FURTHER)


@pytest.mark.parametrize("directed", [False, True])
def test_no_held_out_label_reaches_a_column(directed, random):
    label = random.integers(0, 2, N_NODES)
    table = attributes(random, label, has_text=True)
    table["label"] = np.where(np.arange(N_NODES) < 140, label, np.nan)
    edges = random.integers(0, N_NODES, (2_000, 2))
    problem = problem_of(table, edges, directed=directed, models="glm,collective")
    assert Source.FROM_CLUSTERS in problem.side.sources
    train = np.arange(100)
    before = problem.for_fold(train).frame
    problem.outcome.y[100:] = 1 - problem.outcome.y[100:]
    pd.testing.assert_frame_equal(problem.for_fold(train).frame, before)


def test_on_noise_no_column_gives_a_nodes_own_label_away(random):
    """Short cycles and twins are the ways by which a label could come back to its node."""
    pairs = np.arange(N_NODES).reshape(-1, 2)
    edges = np.vstack([pairs, random.integers(0, N_NODES, (N_NODES, 2))])
    table = attributes(random, np.zeros(N_NODES, int), has_text=True)
    problem = problem_of(table.assign(label=random.integers(0, 2, N_NODES)), edges, directed=True)
    features = problem.side.context.label_features
    columns = features.of_sources(list(Source), problem.side.nodes, problem.outcome)
    for name, column in columns.iloc[problem.side.nodes].items():
        assert 0.4 < roc_auc_score(problem.outcome.y, column) < 0.6, name


def test_a_snowball_is_held_out_by_regions_and_a_random_sample_by_nodes(random):
    people, friendships = community(N_NODES)
    people["label"] = random.integers(0, 2, N_NODES)
    graph = read_graph(friendships)

    def labelling(ids):
        table = people.assign(label=people["label"].where(people["person"].isin(ids)))
        options = {"id": "person", "edges": graph, "jobs": 1, "models": "glm", "drop": "adopted"}
        return screened(table, "label", options).problem

    problem = labelling(snowball(graph, [0], 200, random))
    assert problem.side.sampling.is_clumped
    sizes = np.bincount(problem.outcome.group)
    assert len(sizes) < 60
    assert sizes.max() <= 2 * 200 / 30
    assert not labelling(people["person"][people["age"] > 50]).side.sampling.is_clumped
    assert labelling(people["person"].sample(200, random_state=0)).side.sampling is None

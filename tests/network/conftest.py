import networkx as nx
import pytest

from rowkin.data.examples import community


@pytest.fixture(scope="session")
def club():
    """Zachary's karate club, with an isolated node and a node of degree 1."""
    graph = nx.karate_club_graph()
    graph.add_nodes_from([34, 35])
    graph.add_edge(35, 0, weight=1)
    return graph


@pytest.fixture(scope="session")
def adoption():
    """The friendships of some people, and those people whose choice is known, by id."""
    people, friendships = community(700)
    return friendships, people.set_index("person").dropna()

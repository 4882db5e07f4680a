import networkx as nx
import pytest

import rowkin
from rowkin.data.examples import workplace


@pytest.fixture(scope="session")
def firm():
    staff, colleagues = workplace(2_000)
    return rowkin.read_labelled_graph(colleagues, nodes=staff, id="person", label="role")


@pytest.fixture(scope="session")
def two_parts():
    """Hubs and triangles in one component, and many equally short paths in the other."""
    return nx.disjoint_union(nx.powerlaw_cluster_graph(150, 3, 0.5, seed=0), nx.grid_2d_graph(6, 6))

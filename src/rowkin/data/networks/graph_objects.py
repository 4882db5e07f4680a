"""What a source holds if not an edge list: a matrix, or a graph such as networkx's or igraph's."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rowkin.data.ids import id_texts
from rowkin.errors import DataError
from rowkin.records import Array

# Where each library's functions for two-mode graphs keep a node's kind.
_KIND_ATTRIBUTES = ("bipartite", "type")


class Matrix(NamedTuple):
    """A scipy or a numpy array, with the names of its rows and columns if it has any."""

    entries: Any
    rows: pd.Index | None = None
    columns: pd.Index | None = None
    two_mode: bool = False


class StatedGraph(NamedTuple):
    """A graph from a source that lists its nodes and states its direction.

    `first` and `second` are positions in `ids`. The frames have a row for each edge and each node.
    """

    ids: pd.Index
    first: Array
    second: Array
    directed: bool
    edge_attributes: pd.DataFrame
    node_attributes: pd.DataFrame

    @property
    def node_table(self) -> pd.DataFrame | None:
        """The attributes, after a column `id`. An attribute of that name becomes `id attribute`."""
        if self.node_attributes.columns.empty:
            return None
        table = self.node_attributes.rename(columns={"id": "id attribute"})
        table.insert(0, "id", self.ids)
        return table

    @property
    def side(self) -> Array | None:
        """Which nodes are of a second kind, if an attribute says so and every edge crosses."""
        for name in _KIND_ATTRIBUTES:
            kinds = self.node_attributes.get(name)
            if kinds is not None and kinds.isin([0, 1]).all():
                side = kinds.to_numpy(bool)
                if (side[self.first] != side[self.second]).all():
                    return side
        return None


# Known by their methods, so that neither library need be imported. igraph is never required.
def is_networkx(source: Any) -> bool:
    return hasattr(source, "adj") and not isinstance(source, pd.DataFrame)


def is_igraph(source: Any) -> bool:
    return hasattr(source, "get_edgelist") and not isinstance(source, pd.DataFrame)


def of_networkx(network: Any) -> StatedGraph:
    position = {node: index for index, node in enumerate(network)}
    edges = list(network.edges(data=True))
    return StatedGraph(
        ids=_distinct_ids(network),
        first=np.array([position[edge[0]] for edge in edges], np.int32),
        second=np.array([position[edge[1]] for edge in edges], np.int32),
        directed=network.is_directed(),
        edge_attributes=_plain(pd.DataFrame([edge[2] for edge in edges])),
        node_attributes=_plain(pd.DataFrame([each for _, each in network.nodes(data=True)])),
    )


def of_igraph(network: Any) -> StatedGraph:
    first, second = np.array(network.get_edgelist(), np.int32).reshape(-1, 2).T
    nodes = {name: network.vs[name] for name in network.vs.attributes()}
    edges = {name: network.es[name] for name in network.es.attributes()}
    return StatedGraph(
        ids=_distinct_ids(nodes.pop("name", range(network.vcount()))),
        first=first,
        second=second,
        directed=network.is_directed(),
        edge_attributes=_plain(pd.DataFrame(edges, index=range(len(first)))),
        node_attributes=_plain(pd.DataFrame(nodes, index=range(network.vcount()))),
    )


def first_distinct(names: Iterable[Any], numbers: Iterable[Any]) -> pd.Index:
    """The nodes' names as their ids, unless one is missing or shared: then their numbers."""
    ids = as_ids(names)
    return ids if ids.is_unique and "" not in ids else as_ids(numbers)


def as_ids(names: Iterable[Any]) -> pd.Index:
    return pd.Index(id_texts(pd.Series(list(names), dtype=object)))


def _distinct_ids(names: Iterable[Any]) -> pd.Index:
    ids = as_ids(names)
    if not ids.is_unique:
        raise DataError(
            f"Two nodes are both named {ids[ids.duplicated()][0]!r}. Give each its own name."
        )
    return ids


def _plain(attributes: pd.DataFrame) -> pd.DataFrame:
    """Without nested attributes, such as a drawing's styles, which no table can hold."""
    nested = [
        name
        for name, column in attributes.items()
        if column.dtype == object and not column.map(pd.api.types.is_scalar).all()
    ]
    return attributes.drop(columns=nested).rename(columns=str)

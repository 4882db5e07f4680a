"""A graph with its results as a GraphML file, for Gephi, Cytoscape, igraph and networkx."""

import os
import re
from dataclasses import dataclass
from typing import Any

import pandas as pd

from rowkin.data.networks.graphs import Graph
from rowkin.data.output import replacing

# XML has no way to write these.
_CONTROL_CHARACTERS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


@dataclass(frozen=True)
class GraphML:
    """A graph, with `results` that have a row for each of its nodes, in its order.

    Nodes also carry the attributes that the source gave them, and edges their weight, their sign
    and their earliest time.
    """

    graph: Graph
    results: pd.DataFrame

    def save(self, path: str | os.PathLike[str]) -> None:
        import networkx as nx

        with replacing(path) as scratch:
            # Not the writer that depends on whether lxml is installed, so that bytes are alike.
            nx.write_graphml_xml(self.to_networkx(), scratch, named_key_ids=True)

    def to_networkx(self) -> Any:
        import networkx as nx

        graph = self.graph
        ids = graph.ids
        if not ids.is_unique:
            ids = pd.Index(graph.kinds_of(slice(None)), dtype="str") + " " + ids
        names = [_as_xml(name) for name in ids]
        source, target, entries = graph.links()
        weights, times, signs = graph.out_links.data.take(entries)
        columns = {"weight": weights, "time": times, "sign": signs}
        edges = pd.DataFrame(
            {name: column for name, column in columns.items() if column is not None},
            index=range(len(source)),
        )
        network = nx.DiGraph() if graph.is_directed else nx.Graph()
        network.add_nodes_from(zip(names, _records(self._node_attributes()), strict=True))
        network.add_edges_from(
            (names[first], names[second], attributes)
            for first, second, attributes in zip(source, target, _records(edges), strict=True)
        )
        return network

    def _node_attributes(self) -> pd.DataFrame:
        """An attribute that has the name of a result becomes, say, `given community`."""
        results = self.results.reset_index(drop=True)
        if self.graph.node_table is not None:
            given = self.graph.node_table.iloc[:, 1:]
            given = given.rename(columns={name: f"given {name}" for name in results})
            results = pd.concat([given, results], axis=1)
        if self.graph.side is not None:
            results["bipartite"] = self.graph.side.astype(int)
        return results


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Each row's cells but for its gaps, in the types that GraphML has: one for each column."""
    records: list[dict[str, Any]] = [{} for _ in range(len(table))]
    for name, column in table.items():
        present = column.dropna().infer_objects()
        values = present.tolist() if present.dtype.kind in "biuf" else map(_as_xml, present)
        key = _as_xml(name)
        for row, value in zip(present.index, values, strict=True):
            records[row][key] = value
    return records


def _as_xml(value: object) -> str:
    return _CONTROL_CHARACTERS.sub(lambda found: ascii(found[0])[1:-1], str(value))

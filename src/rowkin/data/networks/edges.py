"""Open a graph, whatever it came as."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd

from rowkin.data.files import Table, is_text
from rowkin.data.networks.adjacency import EdgeData
from rowkin.data.networks.direction import with_direction
from rowkin.data.networks.edge_columns import (
    edge_column,
    edge_signs,
    edge_times,
    edge_weights,
    end_columns,
    end_ids,
)
from rowkin.data.networks.edge_files import read_edge_file, read_edge_table, with_numbered_columns
from rowkin.data.networks.edge_list import EdgeList
from rowkin.data.networks.edge_statements import statement_of
from rowkin.data.networks.graph_files import is_graph_file, read_graph_file
from rowkin.data.networks.graph_objects import (
    Matrix,
    StatedGraph,
    is_igraph,
    is_networkx,
    of_igraph,
    of_networkx,
)
from rowkin.data.networks.graphs import Graph
from rowkin.data.networks.matrices import WIDEST_BARE_EDGE_LIST, is_sparse, matrix_edges, matrix_in
from rowkin.data.networks.modes import as_one_mode, kind_names, may_be_two_kinds, number_ends
from rowkin.errors import DataError, OptionError, listing, require, suggestion
from rowkin.findings import Finding
from rowkin.options.network import EdgeReading, Edges, GraphKeywords, take_edge_reading
from rowkin.options.public import public
from rowkin.options.reading import Reading
from rowkin.spelling import option

# The options for reading that suit a file with no cells.
_FOR_GRAPH_FILES = ("sheet", "encoding")


@dataclass(frozen=True, kw_only=True)
class GraphOptions(EdgeReading):
    """All that `read_graph` is told about a source, but for how to read its cells.

    `label` is a column of edge labels, which its caller encodes. With `is_distance`, the column
    `weight` holds lengths, and an edge weighs 1 / length.
    """

    weight: str | int | None = None
    time: str | int | None = None
    two_mode: bool | None = None
    label: str | int | None = None
    is_distance: bool = False

    @property
    def columns(self) -> dict[str, str | int]:
        """The columns that have a role, by the option that names each."""
        # Beside a table, `weight` is that of its rows. This name is right for every command.
        named = {
            "edge_weight": self.weight,
            "time": self.time,
            "sign": self.sign,
            "edge_label": self.label,
        }
        return {role: name for role, name in named.items() if name is not None}


@public(Reading, EdgeReading, aliases={"edge_weight": "weight", "edge_time": "time"})
def read_graph(
    source: Any,
    *,
    weight: str | int | None = None,
    time: str | int | None = None,
    two_mode: bool | None = None,
    **reading: Unpack[GraphKeywords],
) -> Graph:
    """Open a graph, with its direction, weights, signs, times and kinds of node.

    Ids are opaque text, so "007" is not "7". Self-loops are dropped. An edge that is given several
    times is merged, to the sum of its weights and its earliest time.

    Parameters
    ----------
    source
        An edge list (a path, a frame, an array of pairs or a 2 x E array), an adjacency matrix, a
        networkx or igraph graph, or a GraphML, GML, GEXF, Pajek or Matrix Market file. The ends of
        an edge are the columns named source and target, or from and to, or else the first two that
        have no other role.
    weight, time
        Further columns, by name or by number from 1. A column is a weight only when named. For a
        graph object or file they name edge attributes; for a matrix any `weight` takes its values.
        `edge_weight` and `edge_time` are other names for them.
    two_mode
        Whether the two columns of an edge list hold different kinds of node. By default, if no id
        is in both, or if they have names such as user and item.

    Returns
    -------
    Graph
        It has `ids`, `is_directed`, the views `out_links` and `in_links`, and the undirected
        `degree`, `n_edges` and `matrix`. Its `findings` say what was assumed, merged or dropped.

    Raises
    ------
    OptionError
        If an option does not apply to this kind of source, such as `time` to a matrix.

    Examples
    --------
    >>> read_graph([("a", "b"), ("b", "a"), ("b", "c")], directed=True)
    <Graph of 3 nodes and 3 directed edges>
    >>> read_graph([("a", "b"), ("b", "a"), ("b", "c")], directed=False)
    <Graph of 3 nodes and 2 edges>
    """
    options = GraphOptions(
        weight=weight, time=time, two_mode=two_mode, **take_edge_reading(reading)
    )
    return graph_of(source, options, reading)


def graph_of(source: Any, options: GraphOptions, reading: Mapping[str, Any]) -> Graph:
    if isinstance(source, Graph):
        return _already_read(source, options, reading)
    edges = edge_list_of(open_source(source, options, reading), options)
    if options.is_distance and edges.data.weights is not None:
        # Of several edges between two nodes, a path takes the shortest.
        edges = replace(edges, data=edges.data._replace(weights=1 / edges.data.weights))
        return edges.graph(options.directed, options.repeats or "max")
    return edges.graph(options.directed, options.repeats)


def edges_graph(edges: Edges, id: str | None = None, **reading: Any) -> Graph | None:
    """The graph of a table's rows, if one was given. `id` and `reading` are that table's."""
    meaning = {each.name: getattr(edges, each.name) for each in fields(EdgeReading)}
    meaning["two_mode"] = edges.two_mode
    if edges.edges is None:
        named = {"edge_weight": edges.edge_weight, "edge_time": edges.edge_time, **meaning}
        for name, value in named.items():
            require(value is None, f"{option(name)} needs {option('edges')}.")
        return None
    reading = if_edge_list(edges.edges, reading) | meaning | {"header": edges.header}
    graph = read_graph(edges.edges, weight=edges.edge_weight, time=edges.edge_time, **reading)
    return as_one_mode(graph, id)


def if_edge_list(source: Any, reading: Mapping[str, Any]) -> dict[str, Any]:
    """Options that a graph shares with other files, or none if its source has no cells to read."""
    is_object = is_sparse(source) or is_networkx(source) or is_igraph(source)
    if isinstance(source, Graph) or is_object:
        return {}
    if is_graph_file(source, reading.get("sheet")):
        return {name: reading[name] for name in _FOR_GRAPH_FILES if name in reading}
    return dict(reading)


def read_edges(source: Any, **reading: Any) -> Table:
    """An edge list as a table. Without a header its columns are named 1, 2, 3..."""
    if isinstance(source, np.ndarray | list | tuple):
        if isinstance(source, np.ndarray) and source.ndim > 2:
            raise DataError(f"An array of edges must have two dimensions, not {source.ndim}.")
        source = with_numbered_columns(pd.DataFrame(source))
    if isinstance(source, str | os.PathLike) and is_text(Path(source), reading.get("sheet")):
        return read_edge_file(Path(source).expanduser(), Reading(**reading))
    return read_edge_table(source, reading)


def open_source(
    source: Any, options: GraphOptions, reading: Mapping[str, Any]
) -> Table | Matrix | StatedGraph:
    """A source in one of the three shapes that graphs come in."""
    if is_sparse(source):
        _refuse("a matrix", **reading)
        return Matrix(source)
    if is_networkx(source):
        _refuse("a networkx graph", **reading)
        return of_networkx(source)
    if is_igraph(source):
        _refuse("an igraph graph", **reading)
        return of_igraph(source)
    if is_graph_file(source, reading.get("sheet")):
        _refuse("a graph file", **{**reading, **dict.fromkeys(_FOR_GRAPH_FILES)})
        source, reading = read_graph_file(source, reading), {}
        if not isinstance(source, np.ndarray):
            return source
    if not options.columns and _has_a_row_for_each_end(source):
        source = np.asarray(source).T
    table = read_edges(source, **reading)
    if options.ends is None and (matrix := matrix_in(table.cells, table.labels)):
        return matrix
    if len(table) == 2 and table.cells.shape[1] > WIDEST_BARE_EDGE_LIST and "1" in table.cells:
        return read_edges(table.cells.to_numpy().T)
    return table


def _has_a_row_for_each_end(source: Any) -> bool:
    """Whether this is a 2 x E array, or a pair of arrays, such as `numpy.nonzero` gives."""
    if isinstance(source, list | tuple):
        if len(source) != 2 or not all(np.ndim(each) == 1 for each in source):
            return False
        # Two short lists are two edges, perhaps with a weight and a time.
        fewest = 3 if hasattr(source[0], "shape") else 5
        return len(source[0]) == len(source[1]) >= fewest
    if isinstance(source, pd.DataFrame) or hasattr(source, "__arrow_c_stream__"):
        return False
    shape: tuple[int, ...] = getattr(source, "shape", ())
    return len(shape) == 2 and shape[0] == 2 < shape[1]


def edge_list_of(opened: Table | Matrix | StatedGraph, options: GraphOptions) -> EdgeList:
    if isinstance(opened, Table):
        return _of_table(opened, options)
    if isinstance(opened, StatedGraph):
        return _of_stated(opened, options)
    _refuse("a matrix", time=options.time, ends=options.ends, edge_label=options.label)
    edges = matrix_edges(
        opened,
        is_weighted=options.weight is not None,
        is_signed=options.sign is not None,
        two_mode=options.two_mode,
    )
    if options.directed is None:
        return edges
    return replace(
        edges, findings=tuple(each for each in edges.findings if each.kind != "directed")
    )


def _of_table(table: Table, options: GraphOptions) -> EdgeList:
    if not len(table):
        raise DataError("The edge list has no edges.")
    roles = {role: edge_column(table, name, option(role)) for role, name in options.columns.items()}
    ends = end_columns(table, options.ends, taken=roles.values())
    stated = statement_of(table)
    two_mode = stated.two_mode if options.two_mode is None else options.two_mode
    ids, first, second, side = number_ends(*end_ids(table, ends), ends, two_mode)
    message = f"The ends of each edge are the columns {ends[0]!r} and {ends[1]!r}."
    if unused := [name for name in table.cells if name not in (*ends, *roles.values())]:
        message += f" Not used: {listing(unused)}."
    if side is None and two_mode is None and may_be_two_kinds(ends):
        message += f" An id in both is one node; if it is two, say {option('two_mode', True)}."
    return EdgeList(
        ids=ids,
        first=first,
        second=second,
        **_edge_data(table, roles),
        directed=stated.directed,
        side=side,
        kinds=kind_names(ends),
        findings=(*table.findings, Finding("edge_ends", message, columns=ends)),
    )


def _of_stated(stated: StatedGraph, options: GraphOptions) -> EdgeList:
    _refuse("a graph that lists its nodes", ends=options.ends)
    if not len(stated.first):
        raise DataError("The graph has no edges.")
    table = edge_table(stated)
    roles = {role: _attribute(table, name, role) for role, name in options.columns.items()}
    side = None if options.two_mode is False else stated.side
    require(
        side is not None or not options.two_mode,
        f"{option('two_mode')} needs a node attribute 'bipartite', of 0 and 1, that every edge "
        "crosses.",
    )
    unused = [name for name in table.cells if name not in (*roles.values(), "id", "label")]
    message = f"These attributes of the edges are not used: {listing(unused)}."
    return EdgeList(
        ids=stated.ids,
        first=stated.first,
        second=stated.second,
        **_edge_data(table, roles),
        directed=stated.directed,
        side=side,
        kinds=("first", "second"),
        node_table=stated.node_table,
        findings=(Finding("unused_attributes", message),) if unused else (),
    )


def edge_table(stated: StatedGraph) -> Table:
    rows = pd.RangeIndex(1, len(stated.first) + 1)
    return Table(stated.edge_attributes.set_axis(rows), Reading())


def _attribute(table: Table, name: str | int, role: str) -> str:
    if (found := table.find(name)) is None:
        hint = suggestion(str(name), table.cells.columns) if len(table.cells.columns) else ""
        raise DataError(f"The edges have no attribute {name!r} ({option(role)}). {hint}".strip())
    return found


def _edge_data(table: Table, roles: Mapping[str, str]) -> dict[str, Any]:
    """The fields of an `EdgeList` that come from the columns with these roles."""
    weight, time, sign = map(roles.get, ("edge_weight", "time", "sign"))
    times = None if time is None else edge_times(table, time)
    signs = None if sign is None else edge_signs(table, sign)
    data = EdgeData(
        weights=None if weight is None else edge_weights(table, weight, signs, weight == sign),
        values=None if times is None else times.values,
        signs=signs,
    )
    return {"data": data, "is_timed": times is not None, "is_date": bool(times and times.is_date)}


def _already_read(graph: Graph, options: GraphOptions, reading: Mapping[str, Any]) -> Graph:
    # To ask again for what the graph has is harmless.
    _refuse(
        "a graph that is already read",
        weight=options.weight if graph.weights is None else None,
        time=options.time if graph.values is None else None,
        sign=options.sign if graph.signs is None else None,
        two_mode=True if options.two_mode and graph.side is None else None,
        directed=True if options.directed and not graph.is_directed else None,
        repeats=None if options.repeats == graph.repeats else options.repeats,
        ends=options.ends,
        distance=options.is_distance or None,
        **reading,
    )
    return with_direction(graph, options.directed)


def _refuse(kind: str, **unused: object) -> None:
    for name, value in unused.items():
        if value not in (None, getattr(Reading, name, None)):
            raise OptionError(f"{option(name)} does not apply to {kind}. Leave it out.")

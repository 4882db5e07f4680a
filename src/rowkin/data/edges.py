"""Graphs from edge lists, frames, matrices and networkx graphs."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd

from rowkin.data.edge_files import END_NAMES, read_edge_file, with_numbered_columns
from rowkin.data.events import numbers_or_dates
from rowkin.data.files import Table, is_text, read_table
from rowkin.data.graphs import Graph
from rowkin.data.ids import id_texts, lookalikes, number_ids
from rowkin.errors import DataError, OptionError, listing, require
from rowkin.findings import Finding, counted
from rowkin.options.network import Edges
from rowkin.options.public import public
from rowkin.options.reading import Reading, ReadingKeywords
from rowkin.records import Array
from rowkin.spelling import option

# In a short or a very sparse list, the two columns may share no id by chance.
_FEWEST_EDGES_FOR_TWO_MODES = 50
_FEWEST_EDGES_PER_NODE_FOR_TWO_MODES = 1.2
# What rowkin and pandas call the nameless first column of a frame that was saved with its index.
_INDEX_COLUMN_NAMES = ("column 1", "Unnamed: 0")


@public(Reading, aliases={"edge_weight": "weight"})
def read_graph(
    source: Any,
    *,
    weight: str | int | None = None,
    time: str | int | None = None,
    two_mode: bool | None = None,
    **reading: Unpack[ReadingKeywords],
) -> Graph:
    """Open an undirected graph.

    Ids are opaque text, so "007" is not "7". Self-loops are dropped. An edge that is given twice,
    or in both directions, is merged to its mean weight and its earliest time.

    Parameters
    ----------
    source
        An edge list (a path, a frame or an array of pairs), a scipy matrix or a networkx graph.
        The ends of an edge are the columns named source and target, or from and to, or else the
        first two.
    weight, time
        Further columns, by name or by number from 1. A column is a weight only when named. For a
        networkx graph they name edge attributes; for a matrix any `weight` takes its values.
        `edge_weight` is another name for `weight`.
    two_mode
        Whether the two columns of an edge list hold different kinds of node, such as users and
        items. By default, if no id is in both.

    Returns
    -------
    Graph
        It has `ids`, `degree`, `n_edges` and the adjacency `matrix`. Its `findings` say what was
        merged or dropped.

    Raises
    ------
    OptionError
        If an option does not apply to this kind of source, such as `time` to a matrix.

    Examples
    --------
    >>> read_graph([("a", "b"), ("b", "a"), ("b", "c")])
    <Graph of 3 nodes and 2 edges>
    """
    if isinstance(source, Graph):
        # To ask again for what the graph has is harmless.
        _refuse(
            "a graph that is already read",
            weight=weight if source.weights is None else None,
            time=time if source.values is None else None,
            two_mode=True if two_mode and source.side is None else None,
            **reading,
        )
        return source
    # Only an edge list has two columns to be the modes, or cells to be read.
    list_options = {"two_mode": two_mode or None, **reading}
    if _is_matrix(source):
        _refuse("a matrix", time=time, **list_options)
        return _from_matrix(source.tocoo(), is_weighted=weight is not None)
    if _is_networkx(source):
        _refuse("a networkx graph", **list_options)
        return _from_networkx(source, weight, time)

    table = read_edges(source, **reading)
    if not len(table):
        raise DataError("The edge list has no edges.")
    weights = None if weight is None else _weights(table, weight)
    times = None if time is None else _numbers(table, time, option("time"))
    return graph_of(table, weights, times, two_mode)


def edges_graph(edges: Edges, **reading: Any) -> Graph | None:
    """The graph of a table's rows, if one was given. `reading` is shared with that table."""
    if edges.edges is None:
        require(not edges.edge_weight, f"{option('edge_weight')} needs {option('edges')}.")
        return None
    reading = if_edge_list(edges.edges, reading)
    reading["header"] = edges.header
    return read_graph(edges.edges, weight=edges.edge_weight, two_mode=False, **reading)


def if_edge_list(source: Any, reading: Mapping[str, Any]) -> dict[str, Any]:
    """Options that a graph shares with other files, or none if its source has no cells to read."""
    has_cells = not (isinstance(source, Graph) or _is_matrix(source) or _is_networkx(source))
    return dict(reading) if has_cells else {}


def read_edges(source: Any, **reading: Any) -> Table:
    """An edge list as a table. Without a header its columns are named 1, 2, 3..."""
    if isinstance(source, np.ndarray | list | tuple):
        source = with_numbered_columns(pd.DataFrame(source))
    if isinstance(source, str | os.PathLike) and is_text(Path(source), reading.get("sheet")):
        return read_edge_file(Path(source).expanduser(), Reading(**reading))
    return read_table(source, **reading).without_empty_rows()


def end_ids(table: Table) -> tuple[pd.Series, pd.Series]:
    """The ids at the two ends of each row's edge."""
    first, second = (id_texts(table.cells[name]) for name in _end_columns(table))
    is_missing = ((first == "") | (second == "")).to_numpy()
    if is_missing.any():
        row = table.cells.index[is_missing][0]
        raise DataError(
            f"Row {row} of the edge list lacks one of its two nodes. Mend or delete it."
        )
    return first, second


def edge_column(table: Table, name: str | int, role: str) -> str:
    """The column with this name, or else with this number, counted from 1."""
    is_number = table.find(name) is None and str(name).isdecimal()
    if is_number and 1 <= int(name) <= table.cells.shape[1]:
        return table.cells.columns[int(name) - 1]
    return table.column(name, role)


def graph_of(
    table: Table, weights: Array | None, values: Array | None, two_mode: bool | None
) -> Graph:
    """The graph of an edge list, given the weight and the time or label of each row."""
    first_ids, second_ids = end_ids(table)
    if two_mode:
        # User 7 and item 7 are different nodes, so each mode is numbered apart.
        first, first_mode = number_ids(first_ids)
        second, second_mode = number_ids(second_ids)
        second = second + len(first_mode)
        ids = first_mode.append(second_mode)
    else:
        nodes, ids = number_ids(pd.concat([first_ids, second_ids]))
        first, second = np.split(nodes, 2)
    graph = Graph.of_pairs(ids, first, second, weights, values)
    findings = (*graph.findings, *lookalikes(ids))

    is_second = np.bincount(second, minlength=len(ids)) > 0
    if two_mode is None:
        fewest = max(_FEWEST_EDGES_FOR_TWO_MODES, _FEWEST_EDGES_PER_NODE_FOR_TWO_MODES * len(ids))
        two_mode = len(first) >= fewest and not is_second[first].any()
    if not two_mode:
        return replace(graph, findings=findings)
    message = (
        f"The graph has two modes, of {counted(int((~is_second).sum()), 'node')} and "
        f"{is_second.sum():,}. Links can only cross them."
    )
    return replace(graph, side=is_second, findings=(*findings, Finding("two_modes", message)))


def _end_columns(table: Table) -> tuple[str, str]:
    for first_name, second_name in END_NAMES:
        first = table.find(first_name)
        second = table.find(second_name)
        if first and second:
            return first, second
    columns = list(table.cells)
    if len(columns) > 2 and columns[0] in _INDEX_COLUMN_NAMES:
        columns = columns[1:]
    if len(columns) < 2:
        raise DataError(
            f"An edge list needs two columns of node ids, and this has only {listing(columns)}. "
            "Check its separator."
        )
    return columns[0], columns[1]


def _numbers(table: Table, name: str | int, role: str) -> Array:
    numbers, _ = numbers_or_dates(table, edge_column(table, name, role), "edge list")
    return numbers


def _weights(table: Table, name: str | int) -> Array:
    # Beside a table, `weight` is that of its rows. This name is right for every command.
    weights = _numbers(table, name, option("edge_weight"))
    is_invalid = weights <= 0
    if is_invalid.any():
        raise DataError(
            f"A weight must be above zero, but row {table.cells.index[is_invalid][0]} holds "
            f"{weights[is_invalid][0]:g}. Delete that edge."
        )
    return weights


def _refuse(kind: str, **unused: object) -> None:
    for name, value in unused.items():
        if value not in (None, getattr(Reading, name, None)):
            raise OptionError(f"{option(name)} does not apply to {kind}. Leave it out.")


# Known by their methods, so that neither scipy nor networkx need be imported.
def _is_matrix(source: Any) -> bool:
    return hasattr(source, "tocoo")


def _is_networkx(source: Any) -> bool:
    return hasattr(source, "adj") and not isinstance(source, pd.DataFrame)


def _from_matrix(matrix: Any, *, is_weighted: bool) -> Graph:
    n_rows, n_columns = matrix.shape
    if n_rows != n_columns or (matrix.data < 0).any():
        raise DataError("An adjacency matrix must be square, with no negative entry.")
    is_edge = matrix.data != 0
    graph = Graph.of_pairs(
        ids=pd.Index(id_texts(np.arange(n_rows))),
        first=matrix.row[is_edge],
        second=matrix.col[is_edge],
        weights=matrix.data[is_edge] if is_weighted else None,
    )
    # A symmetric matrix gives every edge twice, which is no news.
    findings = tuple(finding for finding in graph.findings if finding.kind != "repeated_edges")
    return replace(graph, findings=findings)


def _from_networkx(network: Any, weight: str | int | None, time: str | int | None) -> Graph:
    names = [name for name in (weight, time) if name]
    rows = [
        {"source": first, "target": second, **{name: attributes.get(name) for name in names}}
        for first, second, attributes in network.edges(data=True)
    ]
    graph = read_graph(pd.DataFrame(rows), weight=weight, time=time, two_mode=False)
    # The edges do not name the isolated nodes.
    return graph.with_nodes(id_texts(pd.Series(list(network), dtype=object)))

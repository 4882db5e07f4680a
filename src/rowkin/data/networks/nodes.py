"""Join a table of nodes to a graph, by id."""

from dataclasses import replace

import numpy as np
import pandas as pd

from rowkin.data.files import Table
from rowkin.data.ids import id_texts
from rowkin.data.networks.graphs import Graph
from rowkin.data.networks.modes import side_of_column
from rowkin.data.schema import Column, Schema
from rowkin.errors import DataError, OptionError, listing
from rowkin.findings import Finding, counted
from rowkin.records import Array
from rowkin.spelling import option

# A column that matches less than this is more likely some other id, which overlaps by chance.
_LEAST_MATCHING_SHARE = 0.5
_IDS_QUOTED = 4


def join_nodes(
    graph: Graph, table: Table, id: str | None, *agreeing: str
) -> tuple[Graph, Table, Array]:
    """The graph with every row's node, the table with one row for each id, and each row's node.

    Rows of one id must not differ in the `agreeing` columns.
    """
    table = table.without_empty_rows()
    id_column = _id_column(graph, table, id)
    ids = id_texts(table.cells[id_column])
    is_missing = (ids == "").to_numpy()
    if is_missing.any():
        raise DataError(
            f"Row {table.cells.index[is_missing][0]} has no {id_column!r}, so it cannot be placed "
            "in the network. Give it one."
        )

    findings = list(graph.findings)
    is_repeat = ids.duplicated().to_numpy()
    if is_repeat.any():
        for column in agreeing:
            _require_agreement(table, ids, column)
        findings.append(_repeats_finding(table, id_column, ids, is_repeat))
        table = table.take(~is_repeat)
        ids = ids[~is_repeat]

    side = side_of_column(graph, id_column)
    graph = graph.with_nodes(ids, side)
    nodes = graph.locate(ids, side)
    if n_unlinked := int(np.count_nonzero(graph.degree[nodes] == 0)):
        message = (
            f"The edges do not link {n_unlinked:,} of the table's {counted(len(nodes), 'node')}. "
            "Those stay in the network, with no neighbours."
        )
        findings.append(Finding("unlinked_nodes", message))
    without_row = np.setdiff1d(np.arange(len(graph)), nodes)
    if len(without_row):
        message = (
            f"The edges name {counted(len(without_row), 'node')} that the table lacks "
            f"({listing(graph.ids[without_row], _IDS_QUOTED)}). They stay in the network, with "
            "nothing known of them."
        )
        findings.append(Finding("unknown_nodes", message, "medium", columns=(id_column,)))
    return replace(graph, findings=tuple(findings)), table, nodes


def with_attributes(graph: Graph, table: Table, id: str | None) -> Graph:
    """The graph with a table's nodes, and with its other columns in the `node_table`."""
    id_column = _id_column(graph, table.without_empty_rows(), id)
    graph, table, nodes = join_nodes(graph, table, id_column)
    columns = {name: _attribute(table, name) for name in table.cells if name != id_column}
    attributes = pd.DataFrame(columns, index=nodes)
    known = pd.DataFrame() if graph.node_table is None else graph.node_table.iloc[:, 1:]
    ids = pd.DataFrame({id_column: graph.ids})
    parts = [ids, known.drop(columns=[id_column, *columns], errors="ignore"), attributes]
    return replace(graph, node_table=pd.concat(parts, axis=1))


def _attribute(table: Table, name: str) -> Array:
    """Numbers, or else the cells as they were written, with gaps for the empty ones."""
    if Schema.kind_of(table, name) == "number":
        return Schema.read_as(table, Column(name, "number"))[1]
    texts = id_texts(table.cells[name])
    return texts.mask(texts == "").to_numpy()


def _id_column(graph: Graph, table: Table, id: str | None) -> str:
    """The column that `id` names, if it matches the edges."""
    if id is None:
        hint = _id_hint(graph, table)
        raise OptionError(f"{option('id')} must name the column of node ids. {hint}")
    column = table.column(id, option("id"))
    share = _matching_share(graph, table.cells[column])
    if share < _LEAST_MATCHING_SHARE:
        hint = _id_hint(graph, table)
        raise OptionError(f"Only {share:.0%} of the ids in {column!r} match the edges. {hint}")
    return column


def _id_hint(graph: Graph, table: Table) -> str:
    shares = {column: _matching_share(graph, table.cells[column]) for column in table.cells}
    best = max(shares, key=shares.__getitem__)
    if shares[best] >= _LEAST_MATCHING_SHARE:
        return f"{best!r} matches the edges: say {option('id', best)}."
    return f"No column matches the edges' ids, such as {listing(graph.ids[:3])}."


def _matching_share(graph: Graph, cells: pd.Series) -> float:
    """The share of the graph's linked nodes, or of the table's rows if fewer, that match."""
    nodes = np.unique(graph.locate(cells, side_of_column(graph, str(cells.name))))
    n_matched = int(np.count_nonzero(nodes >= 0))
    n_linked = int(np.count_nonzero(graph.degree))
    n_possible = min(n_linked, len(cells))
    return n_matched / max(n_possible, 1)


def _require_agreement(table: Table, ids: pd.Series, column: str) -> None:
    values = id_texts(table.cells[column]).str.lower()
    differs = (values.groupby(ids).transform("nunique") > 1).to_numpy()
    if differs.any():
        node = ids[differs].iloc[0]
        rows = table.cells.index[differs][:2]
        raise DataError(
            f"The node {node!r} has different values of {column!r}, in rows {listing(rows)}. "
            "Keep one row of it."
        )


def _repeats_finding(table: Table, id_column: str, ids: pd.Series, is_repeat: Array) -> Finding:
    repeated = ids[is_repeat].unique()
    message = (
        f"{id_column!r} repeats {counted(len(repeated), 'id')} "
        f"({listing(repeated, _IDS_QUOTED)}). Each keeps its first row."
    )
    rows = tuple(table.cells.index[is_repeat].tolist())
    return Finding("duplicate_rows", message, "medium", columns=(id_column,), rows=rows)

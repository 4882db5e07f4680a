"""Join a table of nodes to a graph, by id."""

from dataclasses import replace

import numpy as np
import pandas as pd

from rowkin.data.files import Table
from rowkin.data.graphs import Graph, id_texts
from rowkin.errors import DataError, OptionError, listing
from rowkin.findings import Finding, counted
from rowkin.records import Array


def _share_named(graph: Graph, cells: pd.Series) -> float:
    """The share of the graph's linked nodes, or of the table's rows if fewer, that match."""
    found = np.unique(graph.locate(cells))
    return float(
        np.count_nonzero(found >= 0) / max(min(int(np.count_nonzero(graph.degree)), len(cells)), 1)
    )


def join_nodes(
    graph: Graph, table: Table, id: str | None, *agreeing: str
) -> tuple[Graph, Table, Array]:
    """The graph with every row's node, the table with one row for each id, and each row's node.

    Rows of one id must not differ in the `agreeing` columns.
    """
    table = table.without_empty_rows()
    name = None if id is None else table.column(id, "--id")
    if name is None or _share_named(graph, table.cells[name]) < 0.5:
        best = max(table.cells, key=lambda other: _share_named(graph, table.cells[other]))
        hint = (
            f"{best!r} matches the edges: say --id {best!r}."
            if _share_named(graph, table.cells[best]) >= 0.5
            else f"No column matches the edges' ids, such as {listing(graph.ids[:3])}."
        )
        raise OptionError(
            f"--id must name the column of node ids. {hint}"
            if name is None
            else (
                f"Only {_share_named(graph, table.cells[name]):.0%} of the ids in {name!r} match "
                f"the edges. {hint}"
            )
        )
    ids, findings = id_texts(table.cells[name]), []
    if (ids == "").any():
        raise DataError(
            f"Row {table.cells.index[(ids == '').to_numpy()][0]} has no {name!r}, so it cannot be "
            "placed in the network. Give it one."
        )
    if (repeated := ids.duplicated().to_numpy()).any():
        for column in agreeing:
            differs = (
                id_texts(table.cells[column]).str.lower().groupby(ids).transform("nunique") > 1
            )
            if differs.any():
                raise DataError(
                    f"The node {ids[differs].iloc[0]!r} has different values of {column!r}, in "
                    f"rows {listing(table.cells.index[differs.to_numpy()][:2])}. Keep one row of "
                    "it."
                )
        message = (
            f"{name!r} repeats {counted(ids[repeated].nunique(), 'id')} "
            f"({listing(ids[repeated].unique(), 4)}). Each keeps its first row."
        )
        findings.append(
            Finding(
                "duplicate_rows",
                message,
                "medium",
                (name,),
                tuple(table.cells.index[repeated].tolist()),
            )
        )
        table, ids = table.take(~repeated), ids[~repeated]
    graph = graph.with_nodes(ids)
    nodes = graph.locate(ids)
    if len(unknown := np.setdiff1d(np.arange(len(graph)), nodes)):
        message = (
            f"The edges name {counted(len(unknown), 'node')} that the table lacks "
            f"({listing(graph.ids[unknown[:5]], 4)}). They stay in the network, with nothing known "
            "of them."
        )
        findings.append(Finding("unknown_nodes", message, "medium", (name,)))
    return replace(graph, findings=(*graph.findings, *findings)), table, nodes

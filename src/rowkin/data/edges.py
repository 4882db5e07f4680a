"""Graphs from edge lists, frames, matrices and networkx graphs."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rowkin.data.cells import fold, looks_like_number
from rowkin.data.delimited import (
    header_row,
    layout,
    open_text,
    split_cells,
    without_blanks,
)
from rowkin.data.events import numbers_or_dates
from rowkin.data.files import Table, is_text, read_table, text_table
from rowkin.data.graphs import Graph, id_texts, lookalikes, number_ids
from rowkin.errors import DataError, listing, require
from rowkin.findings import Finding, counted
from rowkin.options.network import Edges
from rowkin.options.reading import Reading
from rowkin.options.validation import split_options
from rowkin.records import Array

_ENDS = (("source", "target"), ("from", "to"), ("src", "dst"))
_HEADINGS = re.compile(
    r"(source|target|from|to|src|dst|node|vertex|id|user|item|sender|receiver|weight|time|date)"
    r"[ _.]?(id|node|name)?([ _.]?[12ab])?"
)
_FEWEST_FOR_TWO_MODES = 50


def read_edges(source: Any, header: bool | None = None, **reading: Any) -> Table:
    """An edge list as a table. Without a header its columns are named 1, 2, 3..."""
    if isinstance(source, np.ndarray | list | tuple):
        source = pd.DataFrame(source).rename(columns=lambda place: str(place + 1))
    if not isinstance(source, str | os.PathLike) or not is_text(
        path := Path(source), reading.get("sheet")
    ):
        return read_table(source, header=header, **reading).without_empty_rows()
    options = Reading(**split_options(reading, Reading)[0])
    with open_text(path, options) as file:
        text = _without_comments(file.read())
        separator, head, lines = layout(text)
        if sum(len(row) > 1 for row in head) <= sum(len(row) == 1 for row in head):
            text = (
                re.sub(r"(?m)^[ \t]+|[ \t]+(?=\r|$)", "", text)
                if re.search(r"(?m)^[ \t]|[ \t]\r?$", text[:100_000])
                else text
            )
            separator, head, lines = layout(
                text := re.sub(r"[ \t]{2,}", " ", text).replace(" ", "\t")
            )
        first = header_row(head, path)
        width = len(head[first])
        cells = without_blanks(
            split_cells(
                text,
                separator,
                [0, *lines][first],
                width,
                path,
                options,
            ),
            [""] * width,
        )
    names = [str(place + 1) for place in range(cells.shape[1])]
    if _has_header(cells, path) if header is None else header:
        names = cells.iloc[0].tolist()
        cells = cells[(cells.iloc[:, 0] != names[0]) | (cells.iloc[:, -1] != names[-1])]
    return text_table(cells.set_axis(names, axis=1), options, path, separator)


def _without_comments(text: str) -> str:
    """Lines that start with # or % are blanked, unless so many do that they must hold ids."""
    if "#" not in text and "%" not in text:
        return text
    lines = text[:200_000].splitlines()
    are_ids = sum(bool(re.match(r"[#%]\w", line)) for line in lines) > max(0.2 * len(lines), 3)
    return re.sub(rf"(?<![^\r\n])[#%]{'(?![^ #%])' * are_ids}[^\r\n]*", "", text)


def _has_header(cells: pd.DataFrame, path: Path) -> bool:
    first, rest = [cell.strip() for cell in cells.iloc[0]], cells.iloc[1:]
    is_number = [all(map(looks_like_number, column)) for _, column in rest.head(200).items()]
    if all(map(looks_like_number, first[:2])):
        return False
    if any((column.str.strip().isin(first[:2])).any() for _, column in rest.iloc[:, :2].items()):
        # Two files may have been joined, each with its header.
        return tuple(map(fold, first[:2])) in _ENDS
    if len(rest) and any(
        numeric and not looks_like_number(cell)
        for cell, numeric in zip(first, is_number, strict=True)
    ):
        return True
    if any(_HEADINGS.fullmatch(fold(cell)) for cell in first):
        return True
    if any(map(looks_like_number, first)) or not len(rest):
        return False
    raise DataError(
        f"The first row of {path}, {listing(first)}, could be a header or an edge. Say --header or "
        "--no-header."
    )


def end_columns(table: Table) -> tuple[str, str]:
    """Those named source and target, or from and to; otherwise the first two."""
    for names in _ENDS:
        if (first := table.find(names[0])) and (second := table.find(names[1])):
            return first, second
    columns = list(table.cells)
    # A frame saved with its index starts with a column that has no name.
    columns = columns[1:] if columns[0] in ("column 1", "Unnamed: 0") and columns[2:] else columns
    if len(columns) < 2:
        raise DataError(
            f"An edge list needs two columns of node ids, and this has only {listing(columns)}. "
            "Check its separator."
        )
    return columns[0], columns[1]


def end_ids(table: Table) -> tuple[pd.Series, pd.Series]:
    first, second = (id_texts(table.cells[name]) for name in end_columns(table))
    if (empty := ((first == "") | (second == "")).to_numpy()).any():
        raise DataError(
            f"Row {table.cells.index[empty][0]} of the edge list lacks one of its two nodes. Mend "
            "or delete it."
        )
    return first, second


def read_graph(
    source: Any,
    *,
    weight: str | None = None,
    time: str | None = None,
    two_mode: bool | None = None,
    header: bool | None = None,
    **reading: Any,
) -> Graph:
    """Open an undirected graph. Its `findings` say what was merged or dropped.

    Parameters
    ----------
    source
        An edge list (a path, a frame or an array of pairs), a scipy matrix or a networkx graph.
    weight, time
        Further columns, by name or by number from 1. A column is a weight only when named. For a
        networkx graph they name edge attributes; for a matrix any `weight` takes its values.
    two_mode
        Whether the two columns hold different kinds of node, such as users and items. By default,
        if no id is in both.
    header
        Whether a text file starts with column names, where that is ambiguous.
    **reading
        The options of `read_table`.

    Examples
    --------
    >>> read_graph([("a", "b"), ("b", "a"), ("b", "c")])
    <Graph of 3 nodes and 2 edges>
    """
    if isinstance(source, Graph):
        return source
    if hasattr(source, "tocoo"):
        return _of_matrix(source.tocoo(), weight is not None)
    if hasattr(source, "adj"):
        rows = [
            {"source": first, "target": second}
            | {key: data.get(key) for key in (weight, time) if key}
            for first, second, data in source.edges(data=True)
        ]
        return read_graph(pd.DataFrame(rows), weight=weight, time=time, two_mode=False).with_nodes(
            id_texts(pd.Series(list(source), dtype=object))
        )
    table = read_edges(source, header, **reading)
    if not len(table):
        raise DataError("The edge list has no edges.")
    weights = None if weight is None else _numbers(table, weight, "--weight")
    if weights is not None and (weights <= 0).any():
        raise DataError(
            f"A weight must be above zero, but row {table.cells.index[weights <= 0][0]} holds "
            f"{weights[weights <= 0][0]:g}. Delete that edge."
        )
    return graph_of(
        table, weights, None if time is None else _numbers(table, time, "--time"), two_mode
    )


def graph_of(
    table: Table, weights: Array | None, values: Array | None, two_mode: bool | None
) -> Graph:
    ends = end_ids(table)
    if two_mode:
        (first, ids), (second, more) = map(number_ids, ends)
        second, ids = second + len(ids), ids.append(more)
    else:
        codes, ids = number_ids(pd.concat(ends))
        first, second = np.split(codes, 2)
    graph, side = (
        Graph.of_pairs(ids, first, second, weights, values),
        np.bincount(second, minlength=len(ids)) > 0,
    )
    graph = replace(graph, findings=(*graph.findings, *lookalikes(ids)))
    if not (
        two_mode
        or (
            two_mode is None
            and len(first) >= max(_FEWEST_FOR_TWO_MODES, 1.2 * len(ids))
            and not side[first].any()
        )
    ):
        return graph
    message = (
        f"The graph has two modes, of {counted((~side).sum(), 'node')} and {side.sum():,}. Links "
        "can only cross them."
    )
    return replace(graph, side=side, findings=(*graph.findings, Finding("two_modes", message)))


def edge_column(table: Table, name: str, role: str) -> str:
    is_place = (
        table.find(name) is None
        and str(name).isdecimal()
        and 1 <= int(name) <= table.cells.shape[1]
    )
    return table.cells.columns[int(name) - 1] if is_place else table.column(name, role)


def _numbers(table: Table, name: str, role: str) -> Array:
    return numbers_or_dates(table, edge_column(table, name, role), "edge list")[0]


def _of_matrix(matrix: Any, is_weighted: bool) -> Graph:
    if matrix.shape[0] != matrix.shape[1] or (matrix.data < 0).any():
        raise DataError("An adjacency matrix must be square, with no negative entry.")
    kept = matrix.data != 0
    graph = Graph.of_pairs(
        pd.Index(id_texts(np.arange(matrix.shape[0]))),
        matrix.row[kept],
        matrix.col[kept],
        matrix.data[kept] if is_weighted else None,
    )
    return replace(
        graph, findings=tuple(each for each in graph.findings if each.kind != "repeated_edges")
    )


def edges_graph(edges: Edges, **reading: Any) -> Graph | None:
    """The graph of a table's rows, if one was given."""
    require(edges.edges is not None or not edges.edge_weight, "--edge-weight needs --edges.")
    return (
        None
        if edges.edges is None
        else read_graph(
            edges.edges, weight=edges.edge_weight, header=edges.header, two_mode=False, **reading
        )
    )

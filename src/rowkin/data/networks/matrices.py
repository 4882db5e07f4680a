"""Adjacency matrices, sparse or in a grid of cells, and arrays with a row for each end."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rowkin.data.networks.adjacency import EdgeData
from rowkin.data.networks.edge_columns import named_ends
from rowkin.data.networks.edge_list import EdgeList
from rowkin.data.networks.graph_objects import Matrix, as_ids
from rowkin.errors import DataError
from rowkin.findings import Finding
from rowkin.records import Array
from rowkin.spelling import option

# An edge list has its two ends, and seldom more than a weight, a time, a sign and a few others.
WIDEST_BARE_EDGE_LIST = 8
_SMALLEST_MATRIX = 3
# Enough to tell a matrix from an edge list, which may be far too long to convert.
_ROWS_PROBED = 200
_MOST_SHARE_OF_LOOPS = 0.25


def is_sparse(source: Any) -> bool:
    # Known by its method, so that scipy need not be imported.
    return hasattr(source, "tocoo") and not isinstance(source, pd.DataFrame)


def matrix_in(cells: pd.DataFrame, labels: pd.Index | None = None) -> Matrix | None:
    """The adjacency matrix that some cells hold, if they do. `labels` is a frame's own index.

    The names of the nodes may be in the header or the first row, and in the index or the first
    column too.
    """
    n_rows, n_columns = cells.shape
    if n_columns < _SMALLEST_MATRIX or named_ends(cells.columns):
        return None
    if isinstance(labels, pd.RangeIndex):
        labels = None
    square = _square_in(cells, labels) if abs(n_rows - n_columns) <= 1 else None
    return square or _two_modes_in(cells, labels)


def _two_modes_in(cells: pd.DataFrame, labels: pd.Index | None) -> Matrix | None:
    """A row for each node of one kind, and a column for each of the other.

    It is told from an edge list by its zeros: there, few rows link the node 0 to itself.
    """
    top = cells.head(_ROWS_PROBED).to_numpy(object)
    has_row_names = _numbers(top[:, :1]) is None
    probe = _numbers(top[:, int(has_row_names) :])
    if probe is None or len(probe) < _SMALLEST_MATRIX or not _is_full_of_zeros(probe):
        return None
    if has_row_names:
        labels, cells = cells.iloc[:, 0], cells.iloc[:, 1:]
    entries = _numbers(cells.to_numpy(object))
    rows = as_ids(range(len(cells)) if labels is None else labels)
    if entries is None or not rows.is_unique:
        return None
    columns = as_ids(cells.columns)
    return Matrix(entries, rows, None if _are_positions(columns) else columns, two_mode=True)


def _is_full_of_zeros(entries: Array) -> bool:
    ends = entries[:, :2]
    is_binary = np.isin(entries, (0, 1)).all() and not entries.all()
    is_sparse = (ends == 0).all(axis=1).mean() > _MOST_SHARE_OF_LOOPS
    return entries.shape[1] >= _SMALLEST_MATRIX and bool(is_binary or is_sparse)


def _are_positions(names: pd.Index) -> bool:
    return bool(names.str.fullmatch(r"(column )?\d+").all())


def _square_in(cells: pd.DataFrame, labels: pd.Index | None) -> Matrix | None:
    n_rows, n_columns = cells.shape
    grid = cells.to_numpy(object)
    for names, body in ((cells.columns, grid), (grid[0], grid[1:])):
        columns = as_ids(names)
        if len(body) == n_columns - 1 and (named := _named(body[:, 1:], body[:, 0], columns[1:])):
            return named
    if labels is not None:
        return _named(grid, labels, as_ids(cells.columns))
    is_headed = n_rows == n_columns + 1
    entries = _numbers(grid[1:] if is_headed else grid)
    if entries is None or not _looks_like_adjacency(entries):
        return None
    names = as_ids(grid[0] if is_headed else cells.columns)
    if not is_headed and _are_positions(names):
        return Matrix(entries)
    return Matrix(entries, names, names) if names.is_unique else None


def _named(grid: Array, row_names: Any, columns: pd.Index) -> Matrix | None:
    rows = as_ids(row_names)
    is_square = len(rows) == len(columns) and columns.is_unique and set(rows) == set(columns)
    entries = _numbers(grid) if is_square else None
    return None if entries is None else Matrix(entries[:, columns.get_indexer(rows)], rows, rows)


def _numbers(grid: Array) -> Array | None:
    """An empty cell is no edge."""
    try:
        return np.where(pd.isna(grid) | (grid == ""), 0, grid).astype(float)
    except TypeError, ValueError:
        return None


def _looks_like_adjacency(entries: Array) -> bool:
    """A few edges with a few columns are square too."""
    return entries.shape[0] == entries.shape[1] and bool(
        len(entries) > WIDEST_BARE_EDGE_LIST
        or not entries.diagonal().any()
        or np.isin(entries, (0, 1)).all()
    )


def matrix_edges(
    matrix: Matrix, *, is_weighted: bool, is_signed: bool, two_mode: bool | None
) -> EdgeList:
    """An entry links its row to its column. With `two_mode` those are different nodes."""
    from scipy.sparse import coo_array

    entries = coo_array(matrix.entries, dtype=float, copy=True)
    entries.sum_duplicates()
    entries.eliminate_zeros()
    _check(entries, is_signed=is_signed, two_mode=two_mode)
    n_rows, n_columns = entries.shape
    rows = as_ids(range(n_rows)) if matrix.rows is None else matrix.rows
    data = EdgeData(
        weights=np.abs(entries.data) if is_weighted else None,
        signs=np.sign(entries.data).astype(np.int8) if is_signed else None,
    )
    findings = _unused_values(entries.data) if not is_weighted else ()
    edges = EdgeList(ids=rows, first=entries.row, second=entries.col, data=data, findings=findings)
    if two_mode or matrix.two_mode or n_rows != n_columns:
        columns = as_ids(range(n_columns)) if matrix.columns is None else matrix.columns
        return replace(
            edges,
            ids=rows.append(columns),
            second=entries.col + n_rows,
            side=np.arange(n_rows + n_columns) >= n_rows,
            kinds=("row", "column"),
        )
    if not (entries != entries.T).nnz:
        return edges
    message = (
        "The matrix is not symmetric, so an edge runs from its row to its column. If it holds one "
        f"half of an undirected graph, say {option('directed', False)}."
    )
    return replace(edges, directed=True, findings=(*findings, Finding("directed", message)))


def _check(entries: Any, *, is_signed: bool, two_mode: bool | None) -> None:
    if not entries.nnz:
        raise DataError("The matrix has no edges.")
    if entries.shape[0] != entries.shape[1] and two_mode is False:
        raise DataError("An adjacency matrix of one kind of node must be square.")
    if not np.isfinite(entries.data).all():
        raise DataError("The matrix has an entry that is not a finite number. Put 0 for no edge.")
    if (entries.data < 0).any() and not is_signed:
        raise DataError(
            f"The matrix has negative entries. For signed edges, say {option('sign', 'value')}."
        )


def _unused_values(values: Array) -> tuple[Finding, ...]:
    if not np.ptp(np.abs(values)):
        return ()
    message = (
        "Every entry that is not zero counts as one edge. To weigh the edges by their entries, "
        f"say {option('edge_weight', 'value')}."
    )
    return (Finding("unused_weights", message),)

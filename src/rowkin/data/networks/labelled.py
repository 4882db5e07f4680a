"""A graph with a label on each vertex, from an .lg file or from edges and a node table."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Unpack

import numpy as np
import pandas as pd

from rowkin.data.files import Table, read_table
from rowkin.data.ids import INTEGER_ID, id_texts, number_ids
from rowkin.data.networks.adjacency import EdgeData
from rowkin.data.networks.direction import require_direction
from rowkin.data.networks.edge_columns import edge_column
from rowkin.data.networks.edge_list import EdgeList
from rowkin.data.networks.edges import (
    GraphOptions,
    edge_list_of,
    edge_table,
    if_edge_list,
    open_source,
    read_graph,
)
from rowkin.data.networks.graph_objects import StatedGraph
from rowkin.data.networks.graphs import Graph
from rowkin.data.networks.lg import is_lg, read_lg
from rowkin.data.networks.modes import as_one_mode
from rowkin.data.networks.nodes import join_nodes
from rowkin.data.schema import Column, Schema
from rowkin.errors import DataError, OptionError, require
from rowkin.options.mining import changed_reading, present, refuse_unused
from rowkin.options.network import EdgeReading, GraphKeywords, take_edge_reading
from rowkin.options.public import public
from rowkin.options.reading import Reading, for_other_files
from rowkin.records import Array
from rowkin.spelling import option

_MISSING_LABEL = "(empty)"
# Of every vertex, in a graph that has no labels.
_ONLY_LABEL = "node"
# An edge's label takes one byte.
_MAX_EDGE_LABELS = 200


@dataclass(frozen=True, repr=False)
class LabelledGraph:
    """Vertices are numbered label by label: those of `labels[k]` run from `starts[k]`.

    So each vertex's neighbours are grouped by label. With `edge_labels`, the graph's `values` are
    positions among them, from 1. Its `side` is kept for rewiring, and its ids are all distinct.
    """

    graph: Graph
    labels: tuple[Any, ...]
    starts: Array
    edge_labels: tuple[Any, ...] = ()

    @classmethod
    def of(
        cls, graph: Graph, codes: Array, labels: tuple[Any, ...], edge_labels: tuple[Any, ...] = ()
    ) -> LabelledGraph:
        """Renumber a graph's vertices. `codes` has the position in `labels` of each one's label."""
        order = np.argsort(codes, kind="stable")
        new_number = np.argsort(order).astype(np.int32)
        first, second, entries = graph.links()
        edge_codes = graph.out_links.data.take(entries).values if edge_labels else None
        renumbered = Graph.of_pairs(
            graph.ids[order],
            new_number[first],
            new_number[second],
            values=edge_codes,
            directed=graph.is_directed,
        )
        side = None if graph.side is None else graph.side[order]
        return cls(
            graph=replace(renumbered, side=side, findings=graph.findings),
            labels=labels,
            starts=np.searchsorted(codes[order], np.arange(len(labels) + 1)),
            edge_labels=edge_labels,
        )

    def __repr__(self) -> str:
        return f"{repr(self.graph).removesuffix('>')}, with {len(self.labels):,} labels>"


@public(Reading, EdgeReading)
def read_labelled_graph(
    source: Any,
    *,
    nodes: Any = None,
    id: str | None = None,
    label: str | None = None,
    edge_label: str | bool | None = None,
    two_mode: bool | None = None,
    **reading: Unpack[GraphKeywords],
) -> LabelledGraph:
    """Open a graph with a label on each vertex, so as to `mine` it several times.

    Parameters
    ----------
    source
        An .lg file, with lines `v ID LABEL` and `e ID ID LABEL`, or anything that `read_graph`
        opens.
    nodes
        A table of the vertices. A vertex that it lacks has the label "(empty)".
    id
        Its column of ids.
    label
        Its column of labels, or without it an attribute that the source gives its nodes. By
        default all vertices have one label.
    edge_label
        The edge list's column of edge labels, by name or by number from 1. True takes the third, or
        those of an .lg file. By default edges have no labels.
    two_mode
        Whether the edge list's two columns hold different kinds of node, which may be numbered
        alike. By default, if they have names such as user and item.

    Returns
    -------
    LabelledGraph
        The `graph`, whose `findings` say what was merged or dropped, and its distinct `labels`.

    Examples
    --------
    >>> staff = pd.DataFrame({"name": ["a", "b", "c"], "role": ["cook", "chef", "cook"]})
    >>> read_labelled_graph([("a", "b"), ("b", "c")], nodes=staff, id="name", label="role").labels
    ('chef', 'cook')
    """
    meaning: dict[str, Any] = take_edge_reading(reading) | {"two_mode": two_mode}
    _check_meaning(meaning)
    directed = meaning.get("directed")
    unused = present(nodes=nodes, id=id, label=label, ends=meaning.get("ends"), two_mode=two_mode)
    if isinstance(source, LabelledGraph):
        unused += [*changed_reading(reading), *present(edge_label=edge_label or None)]
        if directed not in (None, source.graph.is_directed):
            unused.append("directed")
        refuse_unused(unused, "for a graph that is already read")
        return source
    if is_lg(source):
        encoding = reading.pop("encoding", None)
        unused += changed_reading(reading)
        refuse_unused(unused, "for an .lg file, which has its own labels")
        path = Path(source).expanduser()
        return _of_lg(path, encoding, is_directed=bool(directed), with_edge_labels=bool(edge_label))
    if nodes is None:
        refuse_unused(present(id=id), f"without {option('nodes')}")
    else:
        require(label, f"{option('nodes')} needs {option('label')}, the column of vertex labels.")

    # Options that the edges cannot use may still be meant for the node table.
    edge_reading = dict(reading) if nodes is None else if_edge_list(source, reading)
    edge_labels: tuple[Any, ...] = ()
    if edge_label:
        options = GraphOptions(label=3 if edge_label is True else edge_label, **meaning)
        graph, edge_labels = _with_edge_labels(source, options, edge_reading)
    else:
        graph = read_graph(source, **meaning, **edge_reading)
    require_direction(graph)
    return _with_vertex_labels(graph, edge_labels, nodes, id, label, reading)


def _with_vertex_labels(
    graph: Graph,
    edge_labels: tuple[Any, ...],
    nodes: Any,
    id: str | None,
    label: str | None,
    reading: Mapping[str, Any],
) -> LabelledGraph:
    side = graph.side
    graph = as_one_mode(graph, id)
    if label is None:
        texts = pd.Series(_ONLY_LABEL, index=range(len(graph)), dtype="str")
    elif nodes is None:
        texts = _attribute_labels(graph, label)
    else:
        table = read_table(nodes, **for_other_files(reading))
        graph, texts = _table_labels(table, graph, id, label)
    if side is not None:
        # The vertices that the table added have no edges, so their mode does not matter.
        graph = replace(graph, side=np.pad(side, (0, len(graph) - len(side))))
    codes, labels = _encode(texts)
    return LabelledGraph.of(graph, codes, labels, edge_labels)


def _check_meaning(meaning: Mapping[str, Any]) -> None:
    require(
        meaning.get("sign") is None,
        f"To tell edges apart by their sign, name that column with {option('edge_label')}.",
    )
    refuse_unused(present(repeats=meaning.get("repeats")), "for patterns, which have no weights")


def _of_lg(
    path: Path, encoding: str | None, *, is_directed: bool, with_edge_labels: bool
) -> LabelledGraph:
    """The format cannot state a direction, and its miners take none unless they are told."""
    file = read_lg(path, encoding, with_edge_labels=with_edge_labels)
    edges = EdgeList(
        ids=file.ids, first=file.first, second=file.second, data=EdgeData(), directed=is_directed
    )
    codes, labels = _encode(file.labels)
    if file.edge_labels is None:
        return LabelledGraph.of(edges.graph(), codes, labels)
    graph, edge_labels = _graph_with_labels(edges, file.edge_labels, directed=None)
    return LabelledGraph.of(graph, codes, labels, edge_labels)


def _with_edge_labels(
    source: Any, options: GraphOptions, reading: Mapping[str, Any]
) -> tuple[Graph, tuple[Any, ...]]:
    opened = open_source(source, options, reading)
    edges = edge_list_of(opened, options)
    # A matrix has no labels, and was refused just now.
    table: Any = edge_table(opened) if isinstance(opened, StatedGraph) else opened
    texts = _label_texts(table, edge_column(table, str(options.label), option("edge_label")))
    return _graph_with_labels(edges, texts, directed=options.directed)


def _graph_with_labels(
    edges: EdgeList, texts: pd.Series, *, directed: bool | None
) -> tuple[Graph, tuple[Any, ...]]:
    """The graph's values count from 1, since in a pattern 0 is no edge."""
    codes, labels = _encode(texts)
    if len(labels) > _MAX_EDGE_LABELS:
        raise DataError(
            f"The edges have {len(labels):,} different labels, and the limit is "
            f"{_MAX_EDGE_LABELS}. Group them, or mine without edge labels."
        )
    graph = replace(edges, data=EdgeData(values=(codes + 1).astype(np.uint8))).graph(directed)
    keys = graph.keys_of(edges.first, edges.second)
    n_labels = pd.Series(codes).groupby(keys).transform("nunique").to_numpy()
    # Self-loops were dropped, so their labels do not matter.
    is_conflict = (n_labels > 1) & (edges.first != edges.second)
    if is_conflict.any():
        raise DataError(
            f"Edge {is_conflict.argmax() + 1} is given twice, with different labels. Keep one."
        )
    return graph, labels


def _table_labels(
    table: Table, graph: Graph, id: str | None, label: str
) -> tuple[Graph, pd.Series]:
    """The graph, with the table's vertices that have no edge too, and each vertex's label."""
    name = table.column(label, option("label"))
    graph, table, vertices = join_nodes(graph, table, id, name)
    texts = _label_texts(table, name).set_axis(vertices)
    return graph, texts.reindex(range(len(graph)), fill_value="")


def _attribute_labels(graph: Graph, label: str) -> pd.Series:
    if graph.node_table is None:
        raise OptionError(f"{option('label')} needs {option('nodes')}, the table that holds it.")
    table = read_table(graph.node_table)
    return id_texts(table.cells[table.column(label, option("label"))])


def _label_texts(table: Table, name: str) -> pd.Series:
    """A column read as categories, so that the spellings of one label are merged."""
    _, values = Schema.read_as(table, Column(name, "category"))
    return id_texts(pd.Series(values).astype("str"))


class _Encoded(NamedTuple):
    codes: Array
    labels: tuple[Any, ...]


def _encode(texts: pd.Series) -> _Encoded:
    """Labels that are all whole numbers stay numbers."""
    codes, labels = number_ids(texts.mask(texts == "", _MISSING_LABEL))
    are_whole = labels.str.fullmatch(INTEGER_ID).all()
    return _Encoded(codes, tuple(map(int, labels) if are_whole else labels))

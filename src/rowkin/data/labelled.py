"""A graph with a label on each vertex, from an .lg file or from edges and a node table."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Unpack

import numpy as np
import pandas as pd

from rowkin.data.edges import edge_column, end_ids, graph_of, if_edge_list, read_edges, read_graph
from rowkin.data.files import Table, read_table
from rowkin.data.graphs import Graph, pair_keys
from rowkin.data.ids import id_texts, number_ids
from rowkin.data.lg import is_lg, read_lg
from rowkin.data.nodes import join_nodes
from rowkin.data.schema import Column, Schema
from rowkin.errors import DataError, require
from rowkin.options.mining import changed_reading, present, refuse_unused
from rowkin.options.public import public
from rowkin.options.reading import Reading, ReadingKeywords, for_other_files
from rowkin.records import Array
from rowkin.spelling import option

_MISSING_LABEL = "(empty)"
# Of every vertex, in a graph that has no labels.
_ONLY_LABEL = "node"
# An edge's label takes one byte.
_MAX_EDGE_LABELS = 200
# No leading zero, which a number would lose, and few enough digits for 64 bits.
_WHOLE_NUMBER = r"0|-?[1-9][0-9]{0,17}"


@dataclass(frozen=True, repr=False)
class LabelledGraph:
    """Vertices are numbered label by label: those of `labels[k]` run from `starts[k]`.

    So each vertex's neighbours are grouped by label. With `edge_labels`, the graph's `values` are
    positions among them, from 1.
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
        first, second, edges = graph.edges()
        edge_codes = graph.values[edges] if edge_labels and graph.values is not None else None
        renumbered = Graph.of_pairs(
            graph.ids[order], new_number[first], new_number[second], values=edge_codes
        )
        return cls(
            graph=replace(renumbered, findings=graph.findings),
            labels=labels,
            starts=np.searchsorted(codes[order], np.arange(len(labels) + 1)),
            edge_labels=edge_labels,
        )

    def __repr__(self) -> str:
        return f"{repr(self.graph).removesuffix('>')}, with {len(self.labels):,} labels>"


@public(Reading)
def read_labelled_graph(
    source: Any,
    *,
    nodes: Any = None,
    id: str | None = None,
    label: str | None = None,
    edge_label: str | bool | None = None,
    **reading: Unpack[ReadingKeywords],
) -> LabelledGraph:
    """Open an undirected graph with a label on each vertex, so as to `mine` it several times.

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
        Its column of labels, or without it an attribute in a networkx graph. By default all
        vertices have one label.
    edge_label
        The edge list's column of edge labels, by name or by number from 1. True takes the third, or
        those of an .lg file. By default edges have no labels.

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
    table_options = [
        *present(
            nodes=nodes,
            id=id,
            label=label,
        ),
        *changed_reading(reading),
    ]
    if isinstance(source, LabelledGraph):
        unused = [*table_options, *present(edge_label=edge_label or None)]
        refuse_unused(unused, "for a graph that is already read")
        return source
    if is_lg(source):
        encoding = reading.pop("encoding", None)
        unused = [*present(nodes=nodes, id=id, label=label), *changed_reading(reading)]
        refuse_unused(unused, "for an .lg file, which has its own labels")
        return _of_lg(Path(source).expanduser(), encoding, with_edge_labels=bool(edge_label))
    _check_label_options(source, nodes=nodes, id=id, label=label)

    edge_labels: tuple[Any, ...] = ()
    if edge_label:
        graph, edge_labels = _with_edge_labels(read_edges(source, **reading), edge_label)
    else:
        # Options that the edges cannot use may still be meant for the node table.
        edge_reading = dict(reading) if nodes is None else if_edge_list(source, reading)
        graph = read_graph(source, two_mode=False, **edge_reading)
    if label is None:
        texts = pd.Series(_ONLY_LABEL, index=range(len(graph)), dtype="str")
    elif nodes is None:
        texts = _attribute_labels(source, graph, label)
    else:
        table = read_table(nodes, **for_other_files(reading))
        graph, texts = _table_labels(table, graph, id, label)
    codes, labels = _encode(texts)
    return LabelledGraph.of(graph, codes, labels, edge_labels)


def _check_label_options(source: Any, *, nodes: Any, id: str | None, label: str | None) -> None:
    if nodes is not None:
        require(label, f"{option('nodes')} needs {option('label')}, the column of vertex labels.")
        return
    is_networkx = hasattr(source, "adj")
    require(
        label is None or is_networkx,
        f"{option('label')} needs {option('nodes')}, the table that holds it.",
    )
    refuse_unused(present(id=id), f"without {option('nodes')}")


def _of_lg(path: Path, encoding: str | None, *, with_edge_labels: bool) -> LabelledGraph:
    file = read_lg(path, encoding, with_edge_labels=with_edge_labels)
    edge_codes = None
    edge_labels: tuple[Any, ...] = ()
    if file.edge_labels is not None:
        edge_codes, edge_labels = _encode_edges(file.edge_labels, file.first, file.second)
    graph = Graph.of_pairs(file.ids, file.first, file.second, values=edge_codes)
    codes, labels = _encode(file.labels)
    return LabelledGraph.of(graph, codes, labels, edge_labels)


def _with_edge_labels(table: Table, edge_label: str | bool) -> tuple[Graph, tuple[Any, ...]]:
    name = "3" if edge_label is True else str(edge_label)
    texts = _label_texts(table, edge_column(table, name, option("edge_label")))
    ends, _ = number_ids(pd.concat(end_ids(table)))
    first, second = np.split(ends, 2)
    codes, labels = _encode_edges(texts, first, second)
    return graph_of(table, weights=None, values=codes, two_mode=False), labels


def _table_labels(
    table: Table, graph: Graph, id: str | None, label: str
) -> tuple[Graph, pd.Series]:
    """The graph, with the table's vertices that have no edge too, and each vertex's label."""
    name = table.column(label, option("label"))
    graph, table, vertices = join_nodes(graph, table, id, name)
    texts = _label_texts(table, name).set_axis(vertices)
    return graph, texts.reindex(range(len(graph)), fill_value="")


def _attribute_labels(networkx_graph: Any, graph: Graph, label: str) -> pd.Series:
    by_node = dict(networkx_graph.nodes(data=label))
    vertices = graph.locate(pd.Series(list(by_node), dtype=object))
    texts = id_texts(pd.Series(list(by_node.values()), dtype=object))
    return texts.set_axis(vertices).sort_index()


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
    are_whole = labels.str.fullmatch(_WHOLE_NUMBER).all()
    return _Encoded(codes, tuple(map(int, labels) if are_whole else labels))


def _encode_edges(texts: pd.Series, first: Array, second: Array) -> _Encoded:
    """The codes count from 1, since in a pattern 0 is no edge."""
    codes, labels = _encode(texts)
    if len(labels) > _MAX_EDGE_LABELS:
        raise DataError(
            f"The edges have {len(labels):,} different labels, and the limit is "
            f"{_MAX_EDGE_LABELS}. Group them, or mine without edge labels."
        )
    n_labels = pd.Series(codes).groupby(pair_keys(first, second)).transform("nunique").to_numpy()
    # Self-loops are dropped later, so their labels do not matter.
    is_conflict = (n_labels > 1) & (first != second)
    if is_conflict.any():
        raise DataError(
            f"Edge {is_conflict.argmax() + 1} is given twice, with different labels. Keep one."
        )
    return _Encoded((codes + 1).astype(np.uint8), labels)

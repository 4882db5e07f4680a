"""A graph with a label on each vertex, from an .lg file or from edges and a node table."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rowkin.data.delimited import open_text
from rowkin.data.edges import edge_column, end_ids, graph_of, read_edges, read_graph
from rowkin.data.files import Table, read_table
from rowkin.data.graphs import Graph, id_texts, number_ids, pair_keys
from rowkin.data.nodes import join_nodes
from rowkin.data.schema import Column, Schema
from rowkin.errors import DataError, require
from rowkin.options.reading import Reading, for_other_files
from rowkin.records import Array

_UNLABELLED = "(empty)"
_MOST_EDGE_LABELS = 200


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
    ) -> "LabelledGraph":
        order = np.argsort(codes, kind="stable")
        place, (first, second, edges) = np.argsort(order).astype(np.int32), graph.edges()
        ordered = Graph.of_pairs(
            graph.ids[order],
            place[first],
            place[second],
            None,
            graph.values[edges] if edge_labels and graph.values is not None else None,
        )
        return cls(
            replace(ordered, findings=graph.findings),
            labels,
            np.searchsorted(codes[order], np.arange(len(labels) + 1)),
            edge_labels,
        )

    def __repr__(self) -> str:
        return f"{repr(self.graph)[:-1]}, with {len(self.labels):,} labels>"


def _coded(texts: pd.Series) -> tuple[Array, tuple[Any, ...]]:
    """Labels that are all whole numbers stay numbers."""
    codes, names = number_ids(texts.mask(texts == "", _UNLABELLED))
    are_whole = names.str.fullmatch(r"0|-?[1-9][0-9]{0,17}").all()
    return codes, tuple(map(int, names) if are_whole else names)


def _spelled_alike(table: Table, name: str) -> pd.Series:
    return id_texts(pd.Series(Schema.read_as(table, Column(name, "category"))[1]).astype("str"))


def _edge_codes(texts: pd.Series, first: Array, second: Array) -> tuple[Array, tuple[Any, ...]]:
    codes, names = _coded(texts)
    if len(names) > _MOST_EDGE_LABELS:
        raise DataError(
            f"The edges have {len(names):,} different labels, and the limit is "
            f"{_MOST_EDGE_LABELS}. Group them, or mine without edge labels."
        )
    torn = pd.Series(codes).groupby(pair_keys(first, second)).transform("nunique").to_numpy() > 1
    if (torn := torn & (first != second)).any():
        raise DataError(
            f"Edge {torn.argmax() + 1} is given twice, with different labels. Keep one."
        )
    return (codes + 1).astype(np.uint8), names


def read_labelled_graph(
    source: Any,
    *,
    nodes: Any = None,
    id: str | None = None,
    label: str | None = None,
    edge_label: str | bool | None = None,
    header: bool | None = None,
    **reading: Any,
) -> LabelledGraph:
    """Open a graph for `mine`, which describes the parameters. Do so to mine one graph often."""
    if isinstance(source, LabelledGraph):
        return source
    if isinstance(source, str | os.PathLike) and ".lg" in map(str.lower, Path(source).suffixes):
        require(
            nodes is None and label is None,
            "An .lg file has its own labels. Leave out --nodes and --label.",
        )
        with open_text(Path(source), Reading(encoding=reading.get("encoding"))) as file:
            return _of_lg(file.read(), Path(source), bool(edge_label))
    kinds: tuple[Any, ...] = ()
    if edge_label:
        table = read_edges(source, header, **reading)
        texts = _spelled_alike(
            table,
            edge_column(table, "3" if edge_label is True else str(edge_label), "--edge-label"),
        )
        codes, kinds = _edge_codes(texts, *np.split(number_ids(pd.concat(end_ids(table)))[0], 2))
        graph = graph_of(table, None, codes, False)
    else:
        graph = read_graph(source, header=header, two_mode=False, **reading)
    texts = pd.Series("node", range(len(graph)), "str")
    if nodes is not None:
        require(label, "--nodes needs --label, the column of vertex labels.")
        table = read_table(nodes, **for_other_files(reading))
        graph, table, places = join_nodes(graph, table, id, name := table.column(label, "--label"))
        texts = (
            _spelled_alike(table, name).set_axis(places).reindex(range(len(graph)), fill_value="")
        )
    elif label is not None:
        require(hasattr(source, "adj"), "--label needs --nodes, the table that holds it.")
        given = dict(source.nodes(data=label))
        texts = (
            id_texts(pd.Series(list(given.values()), dtype=object))
            .set_axis(graph.locate(pd.Series(list(given), dtype=object)))
            .sort_index()
        )
    return LabelledGraph.of(graph, *_coded(texts), kinds)


def _of_lg(text: str, path: Path, with_edge_labels: bool) -> LabelledGraph:
    """Lines are `v ID LABEL` and `e ID ID LABEL`, after an optional `t` line."""
    lines = pc.utf8_trim_whitespace(
        pc.split_pattern(
            pa.array([text.replace("\r\n", "\n").replace("\r", "\n")], pa.large_string()), "\n"
        ).flatten()
    )
    words = pc.utf8_split_whitespace(lines)
    flat, starts = words.flatten(), words.offsets.to_numpy()
    kind, sizes = flat.take(starts[:-1]).to_pandas().str.lower(), np.diff(starts)
    vertices, edges = (np.flatnonzero((kind == each) & (sizes >= 3)) for each in "ve")
    stray = ~(kind.isin(["", "t"]) | kind.str.startswith(("#", "%"))).to_numpy()
    stray[vertices] = stray[edges] = False

    def refuse(rows: Array, problem: str) -> None:
        if len(rows):
            raise DataError(
                f"Line {rows[0] + 1} of {path} {problem}: {str(lines[int(rows[0])])[:60]!r}. Mend "
                "or delete it."
            )

    def word(rows: Array, place: int) -> pd.Series:
        return flat.take(starts[rows] + place).to_pandas().astype("str")

    refuse(np.flatnonzero(stray), "is not like 'v ID LABEL' or 'e ID ID LABEL'")
    refuse(np.flatnonzero(kind == "t")[1:], "starts a second graph, and mining takes one")
    if not len(vertices):
        raise DataError(f"{path} has no vertices. Each needs a line like 'v ID LABEL'.")
    names, labels = word(vertices, 1), word(vertices, 2)
    if (sizes[vertices] > 3).any():
        labels = (
            lines.take(vertices)
            .to_pandas()
            .astype("str")
            .str.replace(r"^\S+\s+\S+\s+", "", regex=True)
        )
    refuse(vertices[names.duplicated()], "repeats a vertex")
    places, ids = number_ids(names)
    known = pa.array(pd.Series(ids)).cast(pa.large_string())
    first, second = (
        pc.index_in(flat.take(starts[edges] + place), known).fill_null(-1).to_numpy()
        for place in (1, 2)
    )
    refuse(edges[np.minimum(first, second) < 0], "names a vertex that has no 'v' line")
    values, kinds = None, tuple[Any, ...]()
    if with_edge_labels and len(edges):
        refuse(edges[sizes[edges] < 4], "has no edge label")
        values, kinds = _edge_codes(word(edges, 3), first, second)
    codes, labels = _coded(labels)
    return LabelledGraph.of(
        Graph.of_pairs(ids, first, second, None, values), codes[np.argsort(places)], labels, kinds
    )

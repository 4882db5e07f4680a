"""Read the inputs of `links`, and refuse impossible options before anything is learned."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from rowkin.data.files import read_table
from rowkin.data.networks.direction import require_direction
from rowkin.data.networks.edge_columns import end_ids
from rowkin.data.networks.edges import if_edge_list, read_edges, read_graph
from rowkin.data.networks.graphs import Graph
from rowkin.data.networks.nodes import join_nodes
from rowkin.errors import DataError, OptionError, listing, require
from rowkin.findings import Finding, counted
from rowkin.network.attributes import attribute_matrix
from rowkin.network.links.classifier import CLASSIFIERS
from rowkin.network.links.features import FEATURE_GROUPS
from rowkin.network.links.measures import default_walk_length, measure_names
from rowkin.network.links.model import LinkSettings
from rowkin.network.links.similarity import LONGEST_LIST
from rowkin.network.links.splits import HIDDEN_SHARE, do_links_recur
from rowkin.options.network import take_edge_reading
from rowkin.options.reading import for_other_files
from rowkin.prepare.adapter import SklearnAdapter
from rowkin.records import Array
from rowkin.spelling import option

# A tenth of the edges are tested, and fewer than three would say nothing.
_FEWEST_EDGES = 30
# The lists of all nodes are held in memory as one frame.
_MOST_LINKS_LISTED = 50_000_000
# From here on, the costliest features and the rewiring are cut down.
_EDGES_OF_A_LARGE_GRAPH = 1_000_000
_FEWEST_NEGATIVES = 0.1
_MOST_NEGATIVES = 100
_DEFAULT_SWEEPS: dict[str, Sequence[Any]] = {
    "measures": [group for group in FEATURE_GROUPS if group != "attributes"],
    "classifier": ("boosted", "glm", "forest"),
    "negatives": (0.5, 1, 2, 5),
    "test_negatives": (1, 3, 10, 30),
}


@dataclass(frozen=True, kw_only=True)
class Method:
    """The options that a sweep can vary, as they were given: on the command line, as text."""

    measures: str | Sequence[str]
    classifier: Any
    negatives: float | str
    test_negatives: float | str

    def variants(self, sweep: str | None, values: Sequence[Any], graph: Graph) -> dict[str, Method]:
        """A copy for each value of the swept option, named by that value."""
        if sweep is None:
            require(not len(values), f"{option('values')} needs {option('sweep')}.")
            return {}
        require(
            sweep in _DEFAULT_SWEEPS,
            f"{option('sweep')} must be one of {listing(_DEFAULT_SWEEPS)}.",
        )
        if not len(values):
            values = [each for each in _DEFAULT_SWEEPS[sweep] if each not in _lacking(graph)]
        return {str(value): replace(self, **{sweep: value}) for value in values}

    def settings(
        self, graph: Graph, attributes: Array | None, seed: int, jobs: int | None
    ) -> LinkSettings:
        groups = measure_names(self.measures, FEATURE_GROUPS)
        lacking = _lacking(graph)
        if attributes is None:
            lacking["attributes"] = option("nodes")
        if all(group in lacking for group in groups):
            raise OptionError(f"{groups[0]} needs {lacking[groups[0]]}.")
        _check_classifier(self.classifier)
        return LinkSettings(
            feature_groups=groups,
            classifier=self.classifier,
            negatives=_negatives_per_edge("negatives", self.negatives),
            test_negatives=_negatives_per_edge("test_negatives", self.test_negatives),
            walk_length=default_walk_length(graph),
            attributes=attributes,
            horizon=None if graph.log is None else HIDDEN_SHARE * len(graph.log),
            do_links_recur=do_links_recur(graph),
            is_large=graph.n_links >= _EDGES_OF_A_LARGE_GRAPH,
            seed=seed,
            jobs=jobs,
        )


class LinkInputs(NamedTuple):
    graph: Graph
    attributes: Array | None
    pairs: pd.DataFrame | None


def read_inputs(
    edges: Any,
    *,
    pairs: Any,
    nodes: Any,
    id: str | None,
    options: Mapping[str, Any],
    reading: Mapping[str, Any],
) -> LinkInputs:
    """`options` are those of `read_graph` alone, and `reading` may serve the other files too."""
    reading = dict(reading)
    edge_reading = take_edge_reading(reading)
    # An option that serves the pairs or the nodes need not suit the graph's source too.
    header = reading.pop("header", None)
    file_options: dict[str, Any] = {"header": header}
    if pairs is not None:
        file_options = if_edge_list(edges, file_options)
    file_options |= reading if nodes is None else if_edge_list(edges, reading)
    graph = _without_idle_direction(read_graph(edges, **options, **edge_reading, **file_options))
    require_direction(graph)
    if (own_table := graph.node_table) is not None:
        if nodes is None:
            graph = replace(graph, findings=(*graph.findings, _unused_attributes()))
        elif _is_same_source(nodes, edges):
            nodes, id = own_table, own_table.columns[0]
    graph, attributes = _read_attributes(graph, nodes, id, reading)
    return LinkInputs(graph, attributes, None if pairs is None else _read_pairs(pairs, header))


def check_size(graph: Graph, top: int | None) -> None:
    if graph.n_links < _FEWEST_EDGES:
        raise DataError(
            f"The graph has {counted(graph.n_links, 'edge')}, and learning needs {_FEWEST_EDGES}. "
            "rowkin.network.similarity scores pairs in any graph."
        )
    if top is not None:
        require(
            1 <= top <= LONGEST_LIST and top * len(graph) <= _MOST_LINKS_LISTED,
            f"{option('top')} must be from 1 to {LONGEST_LIST:,}, and list at most "
            f"{_MOST_LINKS_LISTED:,} links in all.",
        )


def _lacking(graph: Graph) -> dict[str, str]:
    """The groups of features that this graph cannot give, and the option that each needs."""
    lacking = {}
    if not graph.is_directed:
        lacking["direction"] = option("directed", True)
    if graph.log is None:
        lacking["history"] = option("time")
    return lacking


def _without_idle_direction(graph: Graph) -> Graph:
    """If every edge runs from one kind of node to the other, the kinds already say which way."""
    if not graph.is_directed or graph.side is None:
        return graph
    sides_of_sources = graph.side[graph.out_links.degree > 0]
    return graph if sides_of_sources.any() and not sides_of_sources.all() else graph.undirected()


def _is_same_source(nodes: Any, edges: Any) -> bool:
    are_paths = all(isinstance(each, str | os.PathLike) for each in (nodes, edges))
    return Path(nodes) == Path(edges) if are_paths else nodes is edges


def _unused_attributes() -> Finding:
    message = (
        "The nodes' attributes are not used, since any that were computed from the edges would "
        f"give hidden ones away. To use them, give the same source as {option('nodes')}."
    )
    return Finding("unused_attributes", message)


def _read_attributes(
    graph: Graph, nodes: Any, id: str | None, reading: Mapping[str, Any]
) -> tuple[Graph, Array | None]:
    """The graph with every node of the table, and their attributes if it has more than ids."""
    if nodes is None:
        require(id is None, f"{option('id')} needs {option('nodes')}.")
        return graph, None
    table = read_table(nodes, **for_other_files(reading))
    graph, table, row_nodes = join_nodes(graph, table, id)
    columns = [name for name in table.cells if name != table.find(id)]
    if not columns:
        return graph, None
    return graph, attribute_matrix(table, columns, row_nodes, len(graph))


def _read_pairs(pairs: Any, header: bool | None) -> pd.DataFrame:
    table = read_edges(pairs, header=header)
    if not len(table):
        raise DataError("There are no pairs to score.")
    sources, targets = end_ids(table)
    return pd.DataFrame({"source": sources, "target": targets})


def _check_classifier(classifier: Any) -> None:
    if isinstance(classifier, str):
        is_usable = classifier in CLASSIFIERS
    else:
        is_usable = SklearnAdapter(classifier).gives_probabilities
    require(
        is_usable,
        f"{option('classifier')} must be one of {listing(CLASSIFIERS)}, or have predict_proba.",
    )


def _negatives_per_edge(name: str, given: float | str) -> float:
    # Text that is no number becomes NaN, which is in no range.
    number = float(pd.to_numeric(given, errors="coerce"))
    require(
        _FEWEST_NEGATIVES <= number <= _MOST_NEGATIVES,
        f"{option(name)} must be from {_FEWEST_NEGATIVES} to {_MOST_NEGATIVES}.",
    )
    return number

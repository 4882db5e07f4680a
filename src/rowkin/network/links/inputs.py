"""Read the inputs of `links`, and refuse impossible options before anything is learned."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from rowkin.data.edges import end_ids, read_edges
from rowkin.data.files import read_table
from rowkin.data.graphs import Graph
from rowkin.data.nodes import join_nodes
from rowkin.errors import DataError, listing, require
from rowkin.findings import counted
from rowkin.network.attributes import attribute_matrix
from rowkin.network.links.classifier import CLASSIFIERS
from rowkin.network.links.features import FEATURE_GROUPS
from rowkin.network.links.measures import default_walk_length, measure_names
from rowkin.network.links.model import LinkSettings
from rowkin.network.links.similarity import LONGEST_LIST
from rowkin.options.reading import for_other_files
from rowkin.prepare.adapter import SklearnAdapter
from rowkin.records import Array
from rowkin.spelling import option

# A tenth of the edges are tested, and fewer than three would say nothing.
_FEWEST_EDGES = 30
# The lists of all nodes are held in memory as one frame.
_MOST_LINKS_LISTED = 50_000_000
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

    def variants(self, sweep: str | None, values: Sequence[Any]) -> dict[str, Method]:
        """A copy for each value of the swept option, named by that value."""
        if sweep is None:
            require(not len(values), f"{option('values')} needs {option('sweep')}.")
            return {}
        require(
            sweep in _DEFAULT_SWEEPS,
            f"{option('sweep')} must be one of {listing(_DEFAULT_SWEEPS)}.",
        )
        values = values if len(values) else _DEFAULT_SWEEPS[sweep]
        return {str(value): replace(self, **{sweep: value}) for value in values}

    def settings(
        self, graph: Graph, attributes: Array | None, seed: int, jobs: int | None
    ) -> LinkSettings:
        groups = measure_names(self.measures, FEATURE_GROUPS)
        require(
            groups != ["attributes"] or attributes is not None,
            f"attributes needs {option('nodes')}.",
        )
        _check_classifier(self.classifier)
        return LinkSettings(
            feature_groups=groups,
            classifier=self.classifier,
            negatives=_negatives_per_edge("negatives", self.negatives),
            test_negatives=_negatives_per_edge("test_negatives", self.test_negatives),
            walk_length=default_walk_length(graph),
            attributes=attributes,
            seed=seed,
            jobs=jobs,
        )


def check_size(graph: Graph, top: int | None) -> None:
    if graph.n_edges < _FEWEST_EDGES:
        raise DataError(
            f"The graph has {counted(graph.n_edges, 'edge')}, and learning needs {_FEWEST_EDGES}. "
            "rowkin.network.similarity scores pairs in any graph."
        )
    if top is not None:
        require(
            1 <= top <= LONGEST_LIST and top * len(graph) <= _MOST_LINKS_LISTED,
            f"{option('top')} must be from 1 to {LONGEST_LIST:,}, and list at most "
            f"{_MOST_LINKS_LISTED:,} links in all.",
        )


def read_attributes(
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


def read_pairs(pairs: Any, header: bool | None) -> pd.DataFrame:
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

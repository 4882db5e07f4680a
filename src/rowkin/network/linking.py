"""Which links are missing, and how far to trust the answer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rowkin.data.edges import end_ids, read_edges, read_graph
from rowkin.data.files import read_table
from rowkin.data.graphs import Graph
from rowkin.data.nodes import join_nodes
from rowkin.data.schema import Schema
from rowkin.errors import DataError, listing, require
from rowkin.findings import Finding, counted, worst_first
from rowkin.network.attributes import Attributes
from rowkin.network.link_model import CLASSIFIERS, LinkModel, Recipe
from rowkin.network.link_scores import try_out
from rowkin.network.measures import MEASURES, checked_measures, listed, located_pairs, walk_length
from rowkin.network.pair_features import INPUTS, PairFeatures
from rowkin.network.pair_kernels import rarest_shared
from rowkin.options.reading import for_other_files
from rowkin.records import Array
from rowkin.runtime.parallel import blocks, single_threaded
from rowkin.runtime.progress import announce
from rowkin.stats.intervals import Scores

Swept = Literal["measures", "classifier", "negatives", "test_negatives"]
_FEWEST_EDGES = 30
_RETRAINED_UP_TO = 100_000
_MOST_LISTED = 50_000_000
_USUAL_VALUES = {
    "measures": INPUTS[:-1],
    "classifier": CLASSIFIERS[:3],
    "negatives": (0.5, 1, 2, 5),
    "test_negatives": (1, 3, 10, 30),
}


@dataclass(frozen=True, repr=False)
class Links:
    """Scored pairs, each node's best new links, and a test of the method on hidden edges.

    Attributes
    ----------
    pairs
        Source, target and score, in the order given. A score is the chance of being an edge if a
        pair were one as often as in training, so use it to rank.
    top
        Each node's best `k`, with the shared neighbours of least degree behind each.
    scores, measures
        Of the model, and of each single measure. Those ending in `_hard` are against non-edges
        drawn by degree. `recall_at_k` is the mean share of a node's hidden edges in its list.
    swept
        The model's scores at each value of the option `sweep`.
    """

    pairs: pd.DataFrame | None
    top: pd.DataFrame | None
    scores: Scores
    measures: Mapping[str, Scores]
    sweep: str | None
    swept: Mapping[str, Scores]
    k: int
    hidden: int
    graph: Graph
    findings: tuple[Finding, ...]
    seed: int

    def __repr__(self) -> str:
        return f"<Links, AUC {self.scores['auc']} on hidden edges: see .top and .pairs>"

    def files(self) -> dict[str, Any]:
        return {"scores.csv": self.pairs, "top.csv": self.top}

    def summary(self) -> dict[str, Any]:
        kept = {
            key: getattr(self, key)
            for key in ("scores", "measures", "k", "hidden", "sweep", "swept", "seed")
        }
        return {
            "nodes": len(self.graph),
            "edges": self.graph.n_edges,
            **kept,
            "findings": [each.summary() for each in self.findings],
        }


def links(
    edges: Any,
    *,
    pairs: Any = None,
    top: int | None = None,
    nodes: Any = None,
    id: str | None = None,
    measures: str | Sequence[str] = INPUTS,
    classifier: Any = "boosted",
    negatives: float = 2.0,
    test_negatives: float = 1.0,
    sweep: Swept | None = None,
    values: Sequence[Any] = (),
    seed: int = 0,
    jobs: int | None = None,
    **reading: Any,
) -> Links:
    """Learn which pairs of nodes are likely links, and test that on hidden edges.

    Parameters
    ----------
    edges
        Anything that `read_graph` opens.
    pairs
        Pairs of ids to score, as an array, a frame or a file.
    top
        How many new links to list for each node. By default 10, unless pairs are given.
    nodes, id
        A table of node attributes, and its column of ids.
    measures
        What the model sees: the measures of `similarity`, "structure", "spectral", "attributes".
    classifier
        A model's name, or a scikit-learn classifier.
    negatives, test_negatives
        The non-edges for each edge, in training and in the test.
    sweep, values
        One of those four options, and the values to try.
    **reading
        The options of `read_graph`. With `time`, the latest edges are the ones hidden.
    """
    announce("Reading the graph")
    graph, attributes = read_graph(edges, **reading), None
    if graph.n_edges < _FEWEST_EDGES:
        raise DataError(
            f"The graph has {counted(graph.n_edges, 'edge')}, and learning needs {_FEWEST_EDGES}. "
            "rowkin.network.similarity scores pairs in any graph."
        )
    k = (10 if pairs is None else None) if top is None else top
    require(
        k is None or (1 <= k <= 1_000 and k * len(graph) <= _MOST_LISTED),
        f"top must be from 1 to 1,000, and list at most {_MOST_LISTED:,} links in all.",
    )
    require(
        sweep is None or sweep in _USUAL_VALUES, f"sweep must be one of {listing(_USUAL_VALUES)}."
    )
    if nodes is not None:
        graph, table, positions = join_nodes(
            graph, read_table(nodes, **for_other_files(reading)), id
        )
        schema, frame = Schema.learn(
            table, [name for name in table.cells if name != table.find(id)]
        )
        attributes = (
            Attributes.learn(schema, frame).of(frame, positions, len(graph))
            if schema.columns
            else None
        )
    asked = None if pairs is None else _asked(pairs, reading.get("header"))
    settings = {
        "measures": measures,
        "classifier": classifier,
        "negatives": negatives,
        "test_negatives": test_negatives,
    }
    variants = (
        {str(each): settings | {str(sweep): each} for each in (values or _USUAL_VALUES[sweep])}
        if sweep
        else {}
    )
    recipe, *others = (
        _recipe(graph, each, attributes, seed, jobs) for each in (settings, *variants.values())
    )
    with single_threaded():
        trial = try_out(graph, recipe, k or 10, test_negatives)
        swept = {
            name: try_out(graph, own, k or 10, float(each["test_negatives"]), singles=False).scores[
                "model"
            ]
            for (name, each), own in zip(variants.items(), others, strict=True)
        }
        model = (
            LinkModel.learn(graph, recipe, ranking=bool(k))
            if graph.n_edges <= _RETRAINED_UP_TO
            else trial.model
        )
        whole, findings, scored = graph, list(graph.findings), None
        if asked is not None:
            whole, first, second = located_pairs(graph, asked)
            findings += _pair_findings(graph, whole, first, second)
            padded = (
                None
                if attributes is None
                else np.pad(attributes, ((0, len(whole) - len(graph)), (0, 0)))
            )
            recipe = replace(recipe, attributes=padded)
        features = recipe.features(whole, jobs)
        if asked is not None:
            scored = asked.assign(
                score=np.where(
                    whole.has_edges(first, second),
                    1,
                    model.score(features, first, second) * (first != second),
                )
            )
        best = _top(model, features, len(graph), k) if k else None
    singles = {name: trial.scores[name] for name in MEASURES}
    return Links(
        scored,
        best,
        trial.scores["model"],
        singles,
        sweep,
        swept,
        k or 10,
        len(trial.hidden),
        graph,
        worst_first(findings),
        seed,
    )


def _asked(pairs: Any, header: bool | None) -> pd.DataFrame:
    table = read_edges(pairs, header)
    if not len(table):
        raise DataError("There are no pairs to score.")
    return pd.DataFrame(dict(zip(("source", "target"), end_ids(table), strict=True)))


def _recipe(
    graph: Graph, settings: Mapping[str, Any], attributes: Array | None, seed: int, jobs: int | None
) -> Recipe:
    inputs, classifier = checked_measures(settings["measures"], INPUTS), settings["classifier"]
    require(inputs != ["attributes"] or attributes is not None, "attributes needs --nodes.")
    require(
        classifier in CLASSIFIERS
        if isinstance(classifier, str)
        else hasattr(classifier, "predict_proba"),
        f"classifier must be one of {listing(CLASSIFIERS)}, or have predict_proba.",
    )
    ratios = pd.to_numeric(
        pd.Series([settings["negatives"], settings["test_negatives"]]), errors="coerce"
    )
    require(ratios.between(0.1, 100).all(), "negatives and test_negatives must be from 0.1 to 100.")
    return Recipe(inputs, classifier, ratios[0], walk_length(graph), attributes, seed, jobs)


def _pair_findings(graph: Graph, whole: Graph, first: Array, second: Array) -> list[Finding]:
    kinds = (
        (
            "unknown_nodes",
            np.maximum(first, second) >= len(graph),
            "name a node that the edge list lacks. It counts as a node with no edges",
        ),
        ("known_edges", whole.has_edges(first, second), "are edges already, and score 1"),
    )
    return [
        Finding(
            kind,
            f"{counted(mask.sum(), 'pair')} {what}.",
            "medium",
            rows=tuple((np.flatnonzero(mask) + 1).tolist()),
        )
        for kind, mask, what in kinds
        if mask.any()
    ]


def _top(model: LinkModel, features: PairFeatures, size: int, k: int) -> pd.DataFrame:
    graph, parts = features.measurer.graph, []
    ids = pa.array(graph.ids.to_numpy(object), pa.large_string())
    for part in blocks(size, max(200_000 // k, 1)):
        announce("Listing each node's best links", part.start, size)
        sources = np.arange(part.start, part.stop, dtype=np.int32)
        scores, nodes = model.best(features, sources, k)
        counts, shared = rarest_shared(
            graph.indptr, graph.indices, sources[np.nonzero(nodes >= 0)[0]], nodes[nodes >= 0], 3
        )
        lists = pa.LargeListArray.from_arrays(
            np.append(0, np.cumsum((shared >= 0).sum(1))), ids.take(shared[shared >= 0])
        )
        through = pc.binary_join(lists, pa.scalar("; ", pa.large_string())).to_pandas()
        parts.append(
            listed(graph, sources, scores, nodes).assign(common_neighbours=counts, through=through)
        )
    return pd.concat(parts, ignore_index=True)

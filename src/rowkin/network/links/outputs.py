"""The tables that a fitted link model makes: the user's pairs scored, and each node's best."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rowkin.data.graphs import Graph
from rowkin.findings import Finding, counted
from rowkin.network.links.features import PairFeatures
from rowkin.network.links.model import LinkModel, LinkSettings
from rowkin.network.links.neighbour_kernels import rarest_common_neighbours
from rowkin.network.links.pairs import locate_pairs, rankings_table
from rowkin.records import Array
from rowkin.runtime.parallel import blocks
from rowkin.runtime.progress import announce

# Each link listed stands for several candidates, whose features are held at once.
_LINKS_PER_BLOCK = 200_000
# A common neighbour of low degree is the best evidence for a link, and a cell has room for few.
_NEIGHBOURS_NAMED = 3


class LinkTables(NamedTuple):
    pairs: pd.DataFrame | None
    top: pd.DataFrame | None
    findings: list[Finding]


def link_tables(
    model: LinkModel,
    graph: Graph,
    settings: LinkSettings,
    pairs: pd.DataFrame | None,
    top: int | None,
) -> LinkTables:
    """Both tables rest on one set of features, of the graph with any new node of the pairs."""
    findings = []
    if pairs is None:
        features = settings.features(graph)
    else:
        extended, first, second = locate_pairs(graph, pairs)
        features = settings.features(extended)
        is_edge = extended.has_edges(first, second)
        scores = model.score(features, first, second)
        scores[first == second] = 0
        scores[is_edge] = 1
        pairs = pairs.assign(score=scores)
        has_new_node = np.maximum(first, second) >= len(graph)
        findings = _pair_findings(has_new_node, is_edge)
    best = None if top is None else _top_table(model, features, len(graph), top)
    return LinkTables(pairs, best, findings)


def _pair_findings(has_new_node: Array, is_edge: Array) -> list[Finding]:
    findings = []
    if has_new_node.any():
        predicate = "name a node that the edge list lacks. It counts as a node with no edges"
        findings.append(_pair_finding("unknown_nodes", has_new_node, predicate))
    if is_edge.any():
        findings.append(_pair_finding("known_edges", is_edge, "are edges already, and score 1"))
    return findings


def _pair_finding(kind: str, is_affected: Array, predicate: str) -> Finding:
    rows = np.flatnonzero(is_affected) + 1
    message = f"{counted(len(rows), 'pair')} {predicate}."
    return Finding(kind, message, "medium", rows=tuple(rows.tolist()))


def _top_table(model: LinkModel, features: PairFeatures, n_sources: int, k: int) -> pd.DataFrame:
    graph = features.graph
    ids = pa.array(graph.ids.to_numpy(object), pa.large_string())
    tables = []
    for block in blocks(n_sources, max(_LINKS_PER_BLOCK // k, 1)):
        announce("Listing each node's best links", block.start, n_sources)
        sources = np.arange(block.start, block.stop, dtype=np.int32)
        rankings = model.top(features, sources, k)
        n_common, rarest = rarest_common_neighbours(
            graph.indptr, graph.indices, *rankings.pairs(sources), _NEIGHBOURS_NAMED
        )
        table = rankings_table(graph, sources, rankings)
        tables.append(table.assign(common_neighbours=n_common, through=_joined_ids(ids, rarest)))
    return pd.concat(tables, ignore_index=True)


def _joined_ids(ids: pa.Array, nodes: Array) -> pd.Series:
    """Each row of nodes, padded with -1, as one text. Arrow joins them with no loop in Python."""
    is_node = nodes >= 0
    offsets = np.append(0, np.cumsum(is_node.sum(axis=1)))
    lists = pa.LargeListArray.from_arrays(offsets, ids.take(nodes[is_node]))
    return pc.binary_join(lists, pa.scalar("; ", pa.large_string())).to_pandas()

"""The tables that a fitted link model makes: the user's pairs scored, and each node's best."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy.special import expit

from rowkin.data.networks.adjacency import arc_keys, pair_ends
from rowkin.data.networks.graphs import Graph
from rowkin.explanation.links import in_words, link_shares
from rowkin.findings import Finding, counted
from rowkin.network.links.features import PairFeatures
from rowkin.network.links.model import LinkModel, LinkSettings, PairScorer, oriented
from rowkin.network.links.neighbour_kernels import rarest_common_neighbours
from rowkin.network.links.pairs import kind_columns, locate_pairs, rankings_table
from rowkin.records import Array
from rowkin.runtime.parallel import blocks
from rowkin.runtime.progress import announce
from rowkin.spelling import option

# Each link listed stands for several candidates, whose features are held at once.
_LINKS_PER_BLOCK = 200_000
# A common neighbour of low degree is the best evidence for a link, and a cell has room for few.
_NEIGHBOURS_NAMED = 3
# A reason costs several times as much as a score, so a longer table has them only on request.
_MOST_ROWS_EXPLAINED = 200_000


class LinkTables(NamedTuple):
    pairs: pd.DataFrame | None
    top: pd.DataFrame | None
    reasons: pd.DataFrame | None
    findings: list[Finding]


def link_tables(
    model: LinkModel,
    graph: Graph,
    settings: LinkSettings,
    *,
    pairs: pd.DataFrame | None,
    top: int | None,
    reasons: bool | None,
) -> LinkTables:
    """Both tables rest on one set of features, of the graph with any new node of the pairs."""
    extended = graph
    if pairs is not None:
        extended, first, second = locate_pairs(graph, pairs)
    tables = _Tables(model, settings.features(extended), reasons, settings.seed)
    if pairs is not None:
        pairs = tables.of_pairs(pairs, first, second)
        has_new_node = np.maximum(first, second) >= len(graph)
        predicate = "name a node that the edge list lacks. It has no edges, so they score low"
        tables.note_pairs("unknown_nodes", has_new_node, predicate)
    best = None if top is None else tables.of_best(len(graph), top)
    return LinkTables(pairs, best, tables.all_shares(), tables.findings)


@dataclass
class _Tables:
    """Makes the tables, and gathers their `shares` and `findings`."""

    model: LinkModel
    features: PairFeatures
    wants_reasons: bool | None
    seed: int
    shares: list[pd.DataFrame] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)

    def of_pairs(self, pairs: pd.DataFrame, first: Array, second: Array) -> pd.DataFrame:
        graph = self.features.graph
        is_known = graph.has_links(first, second) & (not self.features.do_links_recur)
        is_impossible = first == second
        if graph.side is not None:
            is_impossible |= graph.side[first] == graph.side[second]
        is_open = ~is_known & ~is_impossible
        ends = oriented(graph, first[is_open], second[is_open])
        scores = is_known.astype(float)
        scores[is_open] = self._probabilities(self.model.pairs, *ends)
        table = pairs.assign(score=scores, **kind_columns(graph, first, second))

        explains = self._explains(len(pairs), "scores.csv")
        if explains:
            table["reason"] = self._reasons(self.model.pairs, "score", table[is_open], *ends)
            table.loc[is_known, "reason"] = "linked already"
            table.loc[is_impossible, "reason"] = "cannot be linked"
        table = table.join(self._signs(table[is_open], *ends, explains))
        if "p_positive" in table:
            signs = self.features.signs.known(first[is_known], second[is_known])
            table.loc[is_known, "p_positive"] = (signs > 0).astype(float)
        self.note_pairs("known_edges", is_known, "are edges already, and score 1")
        return table

    def of_best(self, n_sources: int, k: int) -> pd.DataFrame:
        graph = self.features.graph
        ids = pa.array(graph.ids.to_numpy(object), pa.large_string())
        explains = self._explains(n_sources * k, "top.csv")
        tables = []
        for block in blocks(n_sources, max(_LINKS_PER_BLOCK // k, 1)):
            announce("Listing each node's best links", block.start, n_sources)
            sources = np.arange(block.start, block.stop, dtype=np.int32)
            rankings = self.model.top(self.features, sources, k)
            first, second = rankings.pairs(sources)
            n_common, rarest = rarest_common_neighbours(
                graph.indptr, graph.indices, first, second, _NEIGHBOURS_NAMED
            )
            table = rankings_table(graph, sources, rankings._replace(scores=expit(rankings.scores)))
            table = table.assign(common_neighbours=n_common, through=_joined_ids(ids, rarest))
            if explains:
                table["reason"] = self._reasons(self.model.candidates, "top", table, first, second)
            tables.append(table.join(self._signs(table, *oriented(graph, first, second), explains)))
        return pd.concat(tables, ignore_index=True)

    def note_pairs(self, kind: str, is_affected: Array, predicate: str) -> None:
        rows = np.flatnonzero(is_affected) + 1
        if len(rows):
            message = f"{counted(len(rows), 'pair')} {predicate}."
            self.findings.append(Finding(kind, message, "medium", rows=tuple(rows.tolist())))

    def all_shares(self) -> pd.DataFrame | None:
        if not self.shares:
            return None
        # A reason that only some tables have adds nothing in the others.
        return pd.concat(self.shares, ignore_index=True).fillna(0.0)

    def _explains(self, n_rows: int, name: str) -> bool:
        if self.wants_reasons is not None:
            return self.wants_reasons
        if n_rows > _MOST_ROWS_EXPLAINED:
            message = (
                f"{name} has no reasons, which are slow for over {_MOST_ROWS_EXPLAINED:,} rows. "
                f"{option('reasons', True)} adds them."
            )
            self.findings.append(Finding("no_reasons", message))
        return n_rows <= _MOST_ROWS_EXPLAINED

    def _signs(
        self, rows: pd.DataFrame, first: Array, second: Array, explains: bool
    ) -> pd.DataFrame:
        columns = pd.DataFrame(index=rows.index)
        scorer = self.model.signs
        if scorer is not None:
            columns["p_positive"] = self._probabilities(scorer, first, second)
            if explains:
                columns["sign_reason"] = self._reasons(scorer, "p_positive", rows, first, second)
        return columns

    def _probabilities(self, scorer: PairScorer, first: Array, second: Array) -> Array:
        # Pairs from a log repeat a great deal, and each is scored once.
        keys, place = np.unique(arc_keys(first, second), return_inverse=True)
        return expit(scorer.log_odds(self.features, *pair_ends(keys)))[place]

    def _reasons(
        self, scorer: PairScorer, explained: str, rows: pd.DataFrame, first: Array, second: Array
    ) -> pd.Series:
        shares = link_shares(scorer, self.features, first, second, self.seed).set_axis(rows.index)
        names = rows.filter(["source", "target", "source_kind", "target_kind"])
        self.shares.append(names.assign(explains=explained).join(shares))
        return in_words(shares)


def _joined_ids(ids: pa.Array, nodes: Array) -> pd.Series:
    """Each row of nodes, padded with -1, as one text. Arrow joins them with no loop in Python."""
    is_node = nodes >= 0
    offsets = np.append(0, np.cumsum(is_node.sum(axis=1)))
    lists = pa.LargeListArray.from_arrays(offsets, ids.take(nodes[is_node]))
    return pc.binary_join(lists, pa.scalar("; ", pa.large_string())).to_pandas()

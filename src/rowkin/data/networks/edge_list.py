"""The edges as a source gave them, and the graph that they make."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rowkin.data.ids import lookalikes
from rowkin.data.networks.adjacency import EdgeData
from rowkin.data.networks.direction import is_mirrored, with_guessed_direction
from rowkin.data.networks.graphs import Graph, Log
from rowkin.data.networks.modes import modes_finding
from rowkin.errors import require
from rowkin.findings import Finding, counted
from rowkin.options.network import Repeats
from rowkin.records import Array
from rowkin.spelling import option

_MERGED_WEIGHT = {"sum": "the sum", "mean": "the mean", "max": "the greatest"}


@dataclass(frozen=True, kw_only=True, eq=False)
class EdgeList:
    """One row for each edge of a source, with its repeats and its self-loops.

    Attributes
    ----------
    first, second
        The ends of each row, as positions in `ids`.
    data
        What each row carries. A row with the sign 0 has none, and is dropped.
    directed
        What the source states of its direction, if anything.
    is_timed, is_date
        Whether the values in `data` are times, and whether those are dates.

    The other fields are those of `Graph`.
    """

    ids: pd.Index
    first: Array
    second: Array
    data: EdgeData
    directed: bool | None = None
    is_timed: bool = False
    is_date: bool = False
    side: Array | None = None
    kinds: tuple[str, str] = ("source", "target")
    node_table: pd.DataFrame | None = None
    findings: tuple[Finding, ...] = ()

    def graph(self, directed: bool | None = None, repeats: Repeats | None = None) -> Graph:
        """Settle the direction, drop self-loops and merge repeats, and say so."""
        require(
            not (directed and self.directed is False),
            f"The source states that it is undirected. Leave out {option('directed')}.",
        )
        rows = self._take(self.first != self.second)
        n_loops = len(self.first) - len(rows.first)
        n_unsigned = 0
        if rows.data.signs is not None:
            n_unsigned = int(np.count_nonzero(rows.data.signs == 0))
            rows = rows._take(rows.data.signs != 0)
        if repeats and self.data.weights is None:
            require(repeats == "sum", f"{option('repeats', repeats)} needs a column of weights.")
            rows = replace(rows, data=rows.data._replace(weights=np.ones(len(rows.first))))
        graph, rows = rows._settled(directed, repeats or "sum")
        findings = [
            *self.findings,
            *graph.findings,
            *([] if self.side is None else [modes_finding(self.side, self.kinds)]),
            *_dropping_findings(n_loops, n_unsigned),
            *_repeat_findings(graph, len(rows.first) - graph.n_links),
            *lookalikes(self.ids),
        ]
        return replace(
            graph,
            log=rows._log(),
            side=self.side,
            kinds=self.kinds,
            node_table=self.node_table,
            findings=tuple(findings),
        )

    def _settled(self, asked: bool | None, repeats: Repeats) -> tuple[Graph, EdgeList]:
        """The graph, and the rows that count: of a list that is mirrored, one half."""
        if asked or (asked is None and self.directed):
            return self._merged(repeats, directed=True), self
        if self.directed is False or (self.directed is None and self.side is not None):
            return self._merged(repeats, directed=False), self
        graph = self._merged(repeats, directed=True)
        if is_mirrored(graph):
            half = self._take(self.first < self.second)
            return half._merged(repeats, directed=False), half
        return with_guessed_direction(graph) if asked is None else graph.undirected(), self

    def _merged(self, repeats: Repeats, *, directed: bool) -> Graph:
        columns = self.data._asdict()
        return Graph.of_pairs(
            self.ids, self.first, self.second, **columns, directed=directed, repeats=repeats
        )

    def _take(self, rows: Array) -> EdgeList:
        first, second = self.first[rows], self.second[rows]
        return replace(self, first=first, second=second, data=self.data.take(rows))

    def _log(self) -> Log | None:
        weights, times, signs = self.data
        if times is None or not self.is_timed:
            return None
        log = Log(
            source=self.first,
            target=self.second,
            times=times,
            weights=weights,
            signs=signs,
            is_date=self.is_date,
        )
        # Events of one time go by their ends, so that the order of the rows changes nothing.
        return log.take(np.lexsort((self.second, self.first, times)))


def _dropping_findings(n_loops: int, n_unsigned: int) -> list[Finding]:
    findings = []
    if n_loops:
        message = f"Dropped {counted(n_loops, 'edge')} from a node to itself."
        findings.append(Finding("self_loops", message))
    if n_unsigned:
        message = f"Dropped {counted(n_unsigned, 'edge')} whose sign is empty or neutral."
        findings.append(Finding("unsigned_edges", message, "medium"))
    return findings


def _repeat_findings(graph: Graph, n_repeats: int) -> list[Finding]:
    if not n_repeats:
        return []
    if graph.weights is None:
        weight = _advice_on_weights()
    else:
        weight = f"An edge weighs {_MERGED_WEIGHT[graph.repeats]} of its rows."
    how = "again" if graph.is_directed else "again, either way"
    message = f"Merged {counted(n_repeats, 'edge')} given {how}. {weight}"
    return [Finding("repeated_edges", message)]


def _advice_on_weights() -> str:
    return f"To weigh each edge by its number of rows, say {option('repeats', 'sum')}."


def findings_without_weights(graph: Graph) -> tuple[Finding, ...]:
    """A graph's findings, for a command that has no use for weights and so must not offer them."""
    advice = f" {_advice_on_weights()}"
    return tuple(
        replace(each, message=each.message.removesuffix(advice)) for each in graph.findings
    )

"""The commands that mine a graph or a table of baskets."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import rowkin
from rowkin.cli.options import (
    Cluster,
    EdgeReadingOptions,
    Jobs,
    ReadingOptions,
    Seed,
    TwoMode,
    given,
)
from rowkin.cli.terminal import run_into
from rowkin.options.mining import DEFAULT_ALPHA, DEFAULT_DELTA, Bound


def mine(
    graph: Path,
    /,
    *,
    out: Path,
    min_support: int | None = None,
    min_frequency: float | None = None,
    max_size: int | None = None,
    non_induced: bool = False,
    nodes: Path | None = None,
    id: str | None = None,
    label: str | None = None,
    edge_label: str | None = None,
    two_mode: TwoMode = None,
    sample: int | None = None,
    error: float | None = None,
    alpha: float = DEFAULT_ALPHA,
    delta: float = DEFAULT_DELTA,
    bound: Bound = "proved",
    shuffles: int = 0,
    images: bool = False,
    time_limit: float | None = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    cluster: Cluster = None,
    edge_reading: EdgeReadingOptions = None,
    reading: ReadingOptions = None,
) -> None:
    """Find the frequent subgraphs of one labelled graph, exactly or from a sample.

    Parameters
    ----------
    graph
        An .lg file, an edge list, a matrix, or a GraphML, GML, GEXF or Pajek file.
    out
        The folder for report.html, results.json and patterns.csv.
    min_support
        The threshold, as a number of vertices.
    min_frequency
        The threshold, as a share of all vertices.
    max_size
        The most vertices in a pattern, up to 12.
    non_induced
        Let an occurrence have edges that the pattern lacks.
    nodes
        A table of the vertices.
    id
        Its column of ids.
    label
        Its column of labels, or without it an attribute of the nodes in the graph's file.
    edge_label
        The edge list's column of edge labels, by name or number; 3 for an .lg file.
    two_mode
        Whether the edge list's two columns hold different kinds of node, which may be numbered
        alike. By default, if they have names such as user and item.
    sample
        How many vertices to test.
    error
        Test as many as this error in frequency needs.
    alpha
        When sampling, the share of the sample that goes on to each next size.
    delta
        When sampling, the probability that the guarantee fails.
    bound
        When sampling, the proved bound, or the VC one, which rests on an unproved constant.
    shuffles
        How many random graphs to compare each support with: with the labels shuffled, or rewired
        if there are none. From 19, each pattern gets a p-value.
    images
        Also write images.csv, with the vertices that play each part of each pattern.
    time_limit
        The seconds after which to stop and keep the finished sizes, as Ctrl-C does.
    """
    options = given(locals())
    run_into(out, lambda: rowkin.mine(**options), [graph, nodes])


def centrality(
    edges: Path,
    /,
    *,
    out: Path,
    nodes: Path | None = None,
    id: str | None = None,
    error: float | None = None,
    exact: Annotated[bool | None, Parameter(negative="--no-exact")] = None,
    sampled: bool = False,
    delta: float = DEFAULT_DELTA,
    bound: Bound = "proved",
    weight: Annotated[str | None, Parameter(alias="--edge-weight")] = None,
    distance: str | None = None,
    time: Annotated[str | None, Parameter(alias="--edge-time")] = None,
    two_mode: TwoMode = None,
    communities: Annotated[bool, Parameter(negative="--no-communities")] = True,
    resolution: float = 1.0,
    graphml: Annotated[bool | None, Parameter(negative="--no-graphml")] = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    edge_reading: EdgeReadingOptions = None,
    reading: ReadingOptions = None,
) -> None:
    """Rank the nodes of a network, find its communities, and draw it.

    Parameters
    ----------
    edges
        An edge list, a matrix, or a GraphML, GML, GEXF or Pajek file.
    out
        The folder for report.html, results.json, centrality.csv and network.graphml.
    nodes
        A table of the nodes. Those with no edge then count too, and network.graphml gets its
        columns.
    id
        Its column of ids.
    error
        Sample the betweenness to within this. By default exact if quick, otherwise within 0.01.
    exact
        Never sample. --no-exact is the same as --sampled.
    sampled
        Always sample, and the clustering too.
    delta
        When sampling, the probability that the guarantee fails.
    bound
        When sampling, the proved bound, or the VC one, which rests on an unproved constant.
    weight
        The edges' column of strengths. In a path, an edge's length is 1 / weight.
    distance
        In place of that, their column of lengths.
    time
        Their column of times, which is then not taken for one of the ends.
    two_mode
        Whether the two columns hold different kinds of node. By default, if no id is in both,
        or if they have names such as user and item.
    communities
        Whether to find communities and draw the network, which is slow on a large one.
    resolution
        Above 1 the communities are smaller, and below 1 larger.
    graphml
        Whether to write network.graphml. By default, up to 100,000 nodes and edges.
    """
    options = given(locals())
    run_into(out, lambda: rowkin.centrality(**options), [edges, nodes])


def itemsets(
    table: Path,
    /,
    *,
    out: Path,
    min_frequency: float | None = None,
    min_support: int | None = None,
    max_size: int | None = None,
    items: str | None = None,
    basket: str | None = None,
    drop: tuple[str, ...] = (),
    error: float | None = None,
    delta: float = DEFAULT_DELTA,
    bound: Bound = "proved",
    seed: Seed = 0,
    jobs: Jobs = None,
    reading: ReadingOptions = None,
) -> None:
    """Find the values that often go together in a table, or the items in baskets.

    Parameters
    ----------
    table
        A CSV, Excel, Parquet, Feather, JSON, SPSS, Stata or SAS file, or a Parquet folder.
    out
        The folder for report.html, results.json and itemsets.csv.
    min_frequency
        The threshold, as a share of the baskets. By default 0.05.
    min_support
        The threshold, as a number of baskets.
    max_size
        The most items in a set.
    items
        The column of items: one in each row with --basket, otherwise a list.
    basket
        The column that names each row's basket.
    drop
        A column to leave out. Repeatable.
    error
        Mine a sample that is large enough for this error in frequency.
    delta
        When sampling, the probability that the guarantee fails.
    bound
        When sampling, the proved bound, or the VC one, which rests on an unproved constant.
    """
    options = given(locals())
    run_into(out, lambda: rowkin.itemsets(**options), [table])

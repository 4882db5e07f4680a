"""The commands that work on a graph."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

import rowkin
from rowkin.cli.options import Cluster, Header, Jobs, ReadingOptions, Seed, given, listed_values
from rowkin.cli.terminal import run_into
from rowkin.settings import Bound


def links(
    edges: Path,
    /,
    *,
    out: Path,
    pairs: Path | None = None,
    top: int | None = None,
    nodes: Path | None = None,
    id: str | None = None,
    weight: Annotated[str | None, Parameter(alias="--edge-weight")] = None,
    time: str | None = None,
    two_mode: Annotated[bool | None, Parameter(negative="--one-mode")] = None,
    header: Header = None,
    measures: str | None = None,
    classifier: str = "boosted",
    negatives: float = 2.0,
    test_negatives: float = 1.0,
    sweep: Literal["measures", "classifier", "negatives", "test-negatives"] | None = None,
    values: str = "",
    seed: Seed = 0,
    jobs: Jobs = None,
    reading: ReadingOptions = None,
) -> None:
    """Find the links that a network is missing, and test the method on hidden edges.

    Parameters
    ----------
    edges
        An edge list.
    out
        The folder for report.html, results.json, scores.csv and top.csv.
    pairs
        A file of pairs to score.
    top
        How many new links to list for each node. By default 10, unless pairs are given.
    nodes
        A table of node attributes.
    id
        Its column of node ids.
    weight
        The edges' column of weights, by name or number.
    time
        The edges' column of times. The latest edges are then the ones hidden.
    two_mode
        Whether the two columns hold different kinds of node. By default, if no id is in both.
    header
        Whether the files start with column names, where that is ambiguous.
    measures
        What the model sees, separated by commas: common_neighbours, jaccard, adamic_adar,
        resource_allocation, preferential_attachment, katz, rooted_pagerank, structure, spectral,
        attributes. By default all.
    classifier
        boosted, glm, forest, tables, neural or bayes.
    negatives
        The non-edges for each edge in training.
    test_negatives
        The non-edges for each edge in the test.
    sweep
        An option to chart the scores against.
    values
        Its values, separated by commas; by semicolons if each is itself a list.
    """
    options = given(locals())
    options |= {"sweep": sweep and sweep.replace("-", "_"), "values": listed_values(values)}
    run_into(out, lambda: rowkin.links(**options), [edges, pairs, nodes], ["scores.csv", "top.csv"])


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
    header: Header = None,
    sample: int | None = None,
    error: float | None = None,
    alpha: float = 0.9,
    delta: float = 0.1,
    bound: Bound = "proved",
    shuffles: int = 0,
    images: bool = False,
    time_limit: float | None = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    cluster: Cluster = None,
    reading: ReadingOptions = None,
) -> None:
    """Find the frequent subgraphs of one labelled graph, exactly or from a sample.

    Parameters
    ----------
    graph
        An .lg file, or an edge list.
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
        Its column of labels.
    edge_label
        The edge list's column of edge labels, by name or number; 3 for an .lg file.
    header
        Whether the edge list starts with column names, where that is ambiguous.
    sample
        How many vertices to test.
    error
        Test as many as this error in frequency needs.
    alpha
        The share of the sample that goes on to each next size.
    delta
        The chance that the guarantee fails.
    bound
        The proved bound, or the VC one, which rests on an unproved constant.
    shuffles
        How many shuffles of the labels to compare each support with.
    images
        Also write images.csv, with the vertices that play each part of each pattern.
    time_limit
        The seconds after which to stop and keep the finished sizes, as Ctrl-C does.
    """
    options = given(locals())
    run_into(out, lambda: rowkin.mine(**options), [graph, nodes], ["patterns.csv", "images.csv"])


def centrality(
    edges: Path,
    /,
    *,
    out: Path,
    error: float | None = None,
    exact: Annotated[bool | None, Parameter(negative="--sampled")] = None,
    delta: float = 0.1,
    bound: Bound = "proved",
    weight: Annotated[str | None, Parameter(alias="--edge-weight")] = None,
    header: Header = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    reading: ReadingOptions = None,
) -> None:
    """Rank nodes by betweenness, beside clustering, degree, core number and PageRank.

    Parameters
    ----------
    edges
        An edge list.
    out
        The folder for report.html, results.json and centrality.csv.
    error
        Sample the betweenness to within this. By default exact if quick, otherwise within 0.01.
    exact
        Never sample; or sample the clustering too.
    delta
        The chance that the guarantee fails.
    bound
        The proved bound, or the VC one, which rests on an unproved constant.
    weight
        The edges' column of weights, for PageRank.
    header
        Whether the edge list starts with column names, where that is ambiguous.
    """
    options = given(locals())
    run_into(out, lambda: rowkin.centrality(**options), [edges], ["centrality.csv"])

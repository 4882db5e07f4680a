"""The command that predicts links."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import rowkin
from rowkin.cli.options import (
    EdgeReadingOptions,
    Jobs,
    ReadingOptions,
    Seed,
    TwoMode,
    given,
    listed_values,
)
from rowkin.cli.terminal import run_into
from rowkin.options.network import LinkSweep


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
    two_mode: TwoMode = None,
    reasons: Annotated[bool | None, Parameter(negative="--no-reasons")] = None,
    measures: str | None = None,
    classifier: str = "boosted",
    negatives: float = 2.0,
    test_negatives: float = 1.0,
    sweep: LinkSweep | None = None,
    values: str = "",
    seed: Seed = 0,
    jobs: Jobs = None,
    edge_reading: EdgeReadingOptions = None,
    reading: ReadingOptions = None,
) -> None:
    """Find the links that a network is missing, or who will interact next, and test that.

    Parameters
    ----------
    edges
        An edge list, a log of events or a graph file.
    out
        The folder for report.html, results.json, scores.csv, top.csv and reasons.csv.
    pairs
        A file of pairs to score.
    top
        How many links to list for each node. By default 10, unless pairs are given.
    nodes
        A table of node attributes, or the graph file again for those that it holds.
    id
        Its column of node ids.
    weight
        The edges' column of weights, by name or number.
    time
        The edges' column of times. The model then predicts what comes next, repeats included.
    two_mode
        Whether the two columns hold different kinds of node. By default, if no id is in both.
    reasons
        Whether to explain each score. By default, in a table of up to 200,000 rows.
    measures
        What the model sees, separated by commas: common_neighbours, jaccard, adamic_adar,
        resource_allocation, preferential_attachment, katz, rooted_pagerank, structure, spectral,
        attributes, direction, history. By default all.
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
    options["values"] = listed_values(values)
    inputs = [edges, pairs, nodes]
    run_into(out, lambda: rowkin.links(**options), inputs)

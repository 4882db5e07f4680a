"""The command that predicts links."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import rowkin
from rowkin.cli.options import Jobs, ReadingOptions, Seed, given, listed_values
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
    two_mode: Annotated[bool | None, Parameter(negative="--one-mode")] = None,
    measures: str | None = None,
    classifier: str = "boosted",
    negatives: float = 2.0,
    test_negatives: float = 1.0,
    sweep: LinkSweep | None = None,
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
    options["values"] = listed_values(values)
    inputs = [edges, pairs, nodes]
    run_into(out, lambda: rowkin.links(**options), inputs)

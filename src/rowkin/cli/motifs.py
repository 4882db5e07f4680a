"""The command that counts a graph's small shapes."""

from pathlib import Path

import rowkin
from rowkin.cli.options import EdgeReadingOptions, Jobs, ReadingOptions, Seed, TwoMode, given
from rowkin.cli.terminal import run_into


def motifs(
    edges: Path,
    /,
    *,
    out: Path,
    size: int = 3,
    shuffles: int | None = None,
    exact: bool = False,
    sample: int | None = None,
    two_mode: TwoMode = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    edge_reading: EdgeReadingOptions = None,
    reading: ReadingOptions = None,
) -> None:
    """Count a network's shapes of three or four nodes, and test each against rewirings.

    Parameters
    ----------
    edges
        An edge list, a matrix, or a GraphML, GML, GEXF or Pajek file.
    out
        The folder for report.html, results.json and motifs.csv.
    size
        The number of nodes in a shape: 3 or 4.
    shuffles
        How many rewirings to compare with, or 0 only to count. By default 1,000, falling to 100 for
        a large graph.
    exact
        Never sample. By default, shapes of four nodes are sampled only in a large, dense graph.
    sample
        Estimate the shapes of four nodes from so many random paths.
    two_mode
        Whether the two columns hold different kinds of node. By default, if no id is in both,
        or if they have names such as user and item.
    """
    options = given(locals())
    run_into(out, lambda: rowkin.motifs(**options), [edges])

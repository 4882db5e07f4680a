"""The command that counts a graph's small shapes."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import rowkin
from rowkin.cli.options import EdgeReadingOptions, Jobs, ReadingOptions, Seed, TwoMode, keywords
from rowkin.cli.terminal import run_into
from rowkin.options.mining import MotifOptions


@dataclass(frozen=True, kw_only=True)
class MotifFlags(MotifOptions):
    two_mode: TwoMode = None
    seed: Seed = 0
    jobs: Jobs = None


def motifs(
    edges: Path,
    /,
    *,
    out: Path,
    counting: Annotated[MotifFlags | None, Parameter(name="*")] = None,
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
    """
    options = keywords(counting, edge_reading, reading)
    run_into(out, lambda: rowkin.motifs(edges, **options), [edges])

"""Which small shapes a network has more or fewer of than its degrees explain."""

from typing import Any, Unpack

import numpy as np
import pandas as pd

from rowkin.data.networks.direction import require_direction
from rowkin.data.networks.edge_list import findings_without_weights
from rowkin.data.networks.edges import GraphOptions, graph_of
from rowkin.data.networks.graphs import Graph
from rowkin.errors import DataError
from rowkin.findings import Finding
from rowkin.mining.motifs.census import Census, with_stars
from rowkin.mining.motifs.mixing import Mixing, check_mixing
from rowkin.mining.motifs.planning import count_paths, count_shuffles
from rowkin.mining.motifs.result import Motifs
from rowkin.mining.motifs.rows import Numbering
from rowkin.mining.motifs.shapes import catalogue_of
from rowkin.mining.motifs.significance import COLUMNS, comparison
from rowkin.network.rewiring import Links
from rowkin.options.mining import MotifKeywords, MotifOptions
from rowkin.options.network import EdgeReading
from rowkin.options.public import options_of, public
from rowkin.options.reading import Reading
from rowkin.records import Array
from rowkin.runtime.parallel import parallel_map, single_threaded
from rowkin.runtime.progress import announce
from rowkin.runtime.seeding import generator

# Stream 0 is that of the trials in `mixing`.
_SAMPLE_STREAM, _CENTRE_STREAM, _REWIRING_STREAM = 1, 2, 3
# If the swaps move fewer of the links, the degrees all but dictate the graph.
_FEW_MOVED = 0.1


@public(Reading, EdgeReading, MotifOptions)
def motifs(edges: Any, **options: Unpack[MotifKeywords]) -> Motifs:
    """Count the connected shapes of three or four nodes, and test each against rewirings.

    A set of nodes counts once, for the shape that all its links make. In a rewiring, every node
    keeps its number of links: out, in and mutual, if they have a direction [1]_.

    Parameters
    ----------
    edges
        Anything that `read_graph` opens.

    Returns
    -------
    Motifs
        Its `table` has a row for each shape, and `motifs` and `anti_motifs` name those that stand
        out.

    Notes
    -----
    ``z = (count - expected) / sd``, by the rewirings' mean and standard deviation. The verdict does
    not take z to be normal. It ranks the graph among its rewirings by the most extreme shape of
    each, so a graph with nothing but its degrees has at most a 5% chance of any claim. That holds
    even if the swaps mix slowly [2]_.

    References
    ----------
    .. [1] Milo and others (2002). Network motifs: simple building blocks of complex networks.
       Science 298.
    .. [2] Besag and Clifford (1989). Generalized Monte Carlo significance tests. Biometrika 76(4).

    Examples
    --------
    >>> found = motifs([("a", "b"), ("b", "c"), ("c", "a"), ("c", "d")], shuffles=0)
    >>> found.table[["shape", "count"]].to_numpy().tolist()
    [['wedge', 2], ['triangle', 1]]
    """
    asked = MotifOptions(**options_of(MotifOptions, options))
    asked.check()
    announce("Reading the graph")
    meaning = GraphOptions(two_mode=asked.two_mode, **options_of(EdgeReading, options))
    graph = graph_of(edges, meaning, options_of(Reading, options))
    require_direction(graph)
    if not graph.n_edges:
        raise DataError("The graph has no edge between two different nodes.")
    with single_threaded():
        return _find(graph, asked)


def _find(graph: Graph, options: MotifOptions) -> Motifs:
    seed, jobs = options.seed, options.jobs
    announce("Counting shapes")
    links = Links.of(graph)
    numbering = Numbering.of(links, len(graph))
    catalogue = catalogue_of(options.size, graph.is_directed)
    census = Census(catalogue, numbering, count_paths(options, links, numbering))
    stars = census.star_copies()
    counts, resolution, columns = _observed(census, links, stars, seed, jobs)
    table = catalogue.table().assign(**columns)

    mixing = None
    rewired = np.empty((0, len(table)))
    if n_shuffles := count_shuffles(options, links):
        mixing = check_mixing(links, seed=seed, jobs=jobs)
        rewired = _rewired_counts(census, links, n_shuffles, mixing, seed, jobs)
        table = table.join(comparison(np.vstack([counts, rewired]), stars, resolution))
    else:
        table = table.assign(**dict.fromkeys(COLUMNS, np.nan))
    return Motifs(
        table=table,
        rewired=pd.DataFrame(with_stars(rewired, stars), columns=table["shape"]),
        shapes=catalogue.shapes,
        size=catalogue.size,
        sample=census.n_paths,
        mixing=mixing,
        graph=graph,
        findings=(*findings_without_weights(graph), *_findings(graph, mixing)),
        seed=seed,
    )


def _observed(
    census: Census, links: Links, stars: Array, seed: int, jobs: int | None
) -> tuple[Array, Array, dict[str, Array]]:
    """The census of the graph itself, the least step of each count, and the table's columns."""
    if not census.n_paths:
        counts = census.exact_counts(links, jobs)
        return counts, np.ones(len(counts)), {"count": with_stars(counts, stars)}
    sample = census.sample(links, generator(seed, _SAMPLE_STREAM))
    low, high = sample.bounds()
    columns = {
        "count": with_stars(sample.counts, stars),
        "count_low": with_stars(np.floor(low), stars),
        "count_high": with_stars(np.ceil(high), stars),
    }
    return sample.counts, np.maximum(sample.resolution, 1), columns


def _rewired_counts(
    census: Census, links: Links, n_shuffles: int, mixing: Mixing, seed: int, jobs: int | None
) -> Array:
    """The chains start from one rewiring, and not from the graph.

    A chain is as likely backwards as forwards, so the graph is then just one more of their ends.
    """
    centre = links.switched(generator(seed, _CENTRE_STREAM), mixing.swaps_per_edge)

    def count(number: int) -> Array:
        random = generator(seed, _REWIRING_STREAM, number)
        return census.counts(centre.switched(random, mixing.swaps_per_edge), random)

    return np.array(parallel_map(count, range(n_shuffles), jobs=jobs, stage="Rewiring"))


def _findings(graph: Graph, mixing: Mixing | None) -> list[Finding]:
    findings = []
    if graph.weights is not None or graph.signs is not None:
        message = "Every edge counts alike in a shape, whatever its weight or sign."
        findings.append(Finding("edges_alike", message))
    if mixing and not mixing.has_settled:
        message = (
            f"After {mixing.swaps_per_edge} swaps for each link, the rewirings still resemble the "
            "graph. A motif that is named stands, but z may be too near zero, and others be missed."
        )
        findings.append(Finding("slow_mixing", message, "medium"))
    if mixing and mixing.moved < _FEW_MOVED:
        message = (
            f"The swaps can move only {mixing.moved:.1%} of the links without changing a degree, "
            "so the rewirings are nearly the graph itself, and can show little."
        )
        findings.append(Finding("nearly_fixed", message, "medium"))
    return findings

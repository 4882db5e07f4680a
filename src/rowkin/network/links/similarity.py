"""Score or rank pairs of nodes by a single measure, with nothing learned."""

from collections.abc import Sequence
from typing import Any, get_args

import numpy as np
import pandas as pd

from rowkin.data.networks.direction import require_direction
from rowkin.data.networks.edges import read_graph
from rowkin.data.networks.graphs import Graph
from rowkin.errors import listing, require
from rowkin.network.links.measures import (
    LOCAL_MEASURES,
    WALK_MEASURES,
    Measures,
    Sharing,
    default_walk_length,
    measure_names,
)
from rowkin.network.links.pairs import locate_pairs, rankings_table
from rowkin.options.public import public
from rowkin.spelling import option

# A list is kept in order by insertion, which suits only short ones.
LONGEST_LIST = 1_000
# Each step takes memory for every pair, and by this one a walk's weight has long vanished.
_LONGEST_WALK = 100


@public()
def similarity(
    graph: Any,
    pairs: Any,
    measures: str | Sequence[str] = LOCAL_MEASURES,
    *,
    length: int | None = None,
    directed: bool | None = None,
    sharing: Sharing | None = None,
    jobs: int | None = None,
) -> pd.DataFrame:
    """Score pairs of nodes by how alike their neighbourhoods are.

    Parameters
    ----------
    graph
        Anything that `read_graph` opens.
    pairs
        An n × 2 array, list or frame of ids. An id that the graph lacks is a node with no edges.
    measures
        Names from the notes below, in a list or between commas. By default the first five.
    length
        The most steps in a walk, for `katz` and `rooted_pagerank`. By default 4 to 10, and longer
        for a sparse graph. In a large graph, walks of negligible probability are dropped.
    directed
        As for `read_graph`.
    sharing
        In a directed graph, which neighbours a pair (a, b) shares. "path", the default, takes the
        c with a → c → b. "out" takes those that both point to, and "in" those that point to both.
    jobs
        How many cores to use; all by default. It never changes a result.

    Returns
    -------
    DataFrame
        A row for each pair, in order, and a column for each measure.

    Notes
    -----
    For nodes a and b, with N(a) the neighbours of a and d(a) their number:

    - `common_neighbours`: |N(a) ∩ N(b)|.
    - `jaccard`: that, over the size of the union of N(a) and N(b).
    - `adamic_adar`: the sum of 1 / log d(c) over the common neighbours c.
    - `resource_allocation`: the sum of 1 / d(c) over them.
    - `preferential_attachment`: d(a) d(b).
    - `katz`: the sum of β^l A^l[a, b] for l from 1 to `length`. A is the adjacency matrix, and β
      is half the inverse of its largest eigenvalue.
    - `rooted_pagerank`: the sum of 0.15 × 0.85^l P^l[a, b], averaged with that from b to a. P is A
      with rows that add up to 1. This is the probability that a random walker stops at the other.

    Only the last two follow the edges' weights. In a directed graph they follow the edges from a
    to b only, and d(c) and β are those of the undirected view.

    References
    ----------
    Liben-Nowell and Kleinberg (2007), The link-prediction problem for social networks.
    Zhou, Lü and Zhang (2009), Predicting missing links via local information.

    Examples
    --------
    >>> similarity([(1, 2), (2, 3), (3, 4)], [(1, 3)], ["jaccard", "resource_allocation"])
       jaccard  resource_allocation
    0      0.5                  0.5
    """
    names = measure_names(measures)
    if length is not None:
        require(
            any(name in WALK_MEASURES for name in names),
            f"{option('length')} applies only to katz and rooted_pagerank. Leave it out.",
        )
        require(
            2 <= length <= _LONGEST_WALK, f"{option('length')} must be from 2 to {_LONGEST_WALK}."
        )
    graph = _read(graph, directed)
    if sharing is not None:
        choices = get_args(Sharing)
        require(sharing in choices, f"{option('sharing')} must be one of {listing(choices)}.")
        require(graph.is_directed, f"{option('sharing')} needs {option('directed', True)}.")
    graph, first, second = locate_pairs(graph, pairs)
    walk_length = length or default_walk_length(graph)
    scores = Measures(graph, walk_length, jobs, sharing or "path").score(first, second, names)
    return pd.DataFrame(scores, copy=False)


@public()
def top_links(
    graph: Any,
    k: int = 10,
    measure: str = "adamic_adar",
    *,
    directed: bool | None = None,
    jobs: int | None = None,
) -> pd.DataFrame:
    """List each node's best new links by one measure.

    Parameters
    ----------
    graph
        Anything that `read_graph` opens.
    k
        How many non-neighbours to list for each node, from 1 to 1,000.
    measure
        One of those that `similarity` defines. For `rooted_pagerank`, the walker starts from the
        source only.
    directed
        As for `read_graph`. Lists then follow paths, and leave out only the source's own targets.
    jobs
        How many cores to use; all by default. It never changes a result.

    Returns
    -------
    DataFrame
        The columns `source`, `rank` (from 1), `target` and `score`. Where too few nodes score above
        zero, those of highest degree fill the list. In a two-mode graph, links cross the modes.

    Examples
    --------
    >>> top_links([(1, 2), (2, 3), (3, 4)], k=1, measure="common_neighbours").head(2)
      source  rank target  score
    0      1     1      3    1.0
    1      2     1      4    1.0
    """
    (name,) = measure_names([measure])
    require(1 <= k <= LONGEST_LIST, f"{option('k')} must be from 1 to {LONGEST_LIST:,}.")
    graph = _read(graph, directed)
    sources = np.arange(len(graph), dtype=np.int32)
    rankings = Measures(graph, default_walk_length(graph), jobs).top(sources, k, name)
    return rankings_table(graph, sources, rankings)


def _read(source: Any, directed: bool | None) -> Graph:
    graph = read_graph(source, directed=directed)
    require_direction(graph)
    return graph

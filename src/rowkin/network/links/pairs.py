"""Pairs of nodes: from the user's ids, to the user's table, and drawn at random."""

from typing import Any

import numpy as np
import pandas as pd

from rowkin.data.graphs import Graph, pair_keys
from rowkin.data.ids import id_texts
from rowkin.errors import require
from rowkin.network.links.measures import Rankings
from rowkin.records import Array

# In a sparse graph the first round of draws is enough. In a nearly complete one no number of
# rounds would be, so sampling gives up and returns what it has.
_MOST_SAMPLING_ROUNDS = 12
_DRAWS_PER_PAIR = 2
_SPARE_DRAWS = 50
# So that the probabilities exist even if a whole mode has no edge.
_LEAST_MASS = 1e-9


def locate_pairs(graph: Graph, pairs: Any) -> tuple[Graph, Array, Array]:
    """The graph with an isolated node for each id that it lacked, and the nodes of the pairs."""
    first_ids, second_ids = _id_columns(pairs)
    graph, first = _locate_or_add(graph, first_ids, side=False)
    graph, second = _locate_or_add(graph, second_ids, side=True)
    return graph, first, second


def _id_columns(pairs: Any) -> tuple[Any, Any]:
    if not isinstance(pairs, pd.DataFrame | np.ndarray):
        # As objects, a number beside a text stays a number.
        pairs = np.array(pairs, object).reshape(len(pairs), -1 if len(pairs) else 2)
    if isinstance(pairs, pd.DataFrame) and pairs.shape[1] >= 2:
        return pairs.iloc[:, 0], pairs.iloc[:, 1]
    require(
        pairs.ndim == 2 and pairs.shape[1] == 2,
        f"pairs must have two columns, not the shape {pairs.shape}.",
    )
    return pairs[:, 0], pairs[:, 1]


def _locate_or_add(graph: Graph, ids: Any, *, side: bool) -> tuple[Graph, Array]:
    nodes = graph.locate(ids, side)
    is_unknown = nodes < 0
    if is_unknown.any():
        graph = graph.with_nodes(id_texts(ids[is_unknown]), side)
        nodes[is_unknown] = graph.locate(ids[is_unknown], side)
    return graph, nodes


def rankings_table(graph: Graph, sources: Array, rankings: Rankings) -> pd.DataFrame:
    """Ranked lists as rows of source, rank, target and score."""
    rows, ranks = np.nonzero(rankings.is_filled)
    return pd.DataFrame(
        {
            "source": graph.ids[sources[rows]],
            "rank": ranks + 1,
            "target": graph.ids[rankings.targets[rows, ranks]],
            "score": rankings.scores[rows, ranks],
        }
    )


def sample_non_edges(
    graph: Graph,
    n_pairs: int,
    random: np.random.Generator,
    *,
    excluded: Array | None = None,
    degree: Array | None = None,
) -> Array:
    """The keys of up to `n_pairs` distinct pairs that are neither edges nor `excluded` keys.

    Ends are drawn uniformly, or in proportion to `degree`. In a two-mode graph they cross modes.
    """
    mass = np.ones(len(graph)) if degree is None else degree + _LEAST_MASS
    first_mass = mass if graph.side is None else mass * ~graph.side
    second_mass = mass if graph.side is None else mass * graph.side
    n_draws = _DRAWS_PER_PAIR * n_pairs + _SPARE_DRAWS
    keys = np.zeros(0, np.int64)
    for _ in range(_MOST_SAMPLING_ROUNDS):
        first = random.choice(len(graph), n_draws, p=first_mass / first_mass.sum())
        second = random.choice(len(graph), n_draws, p=second_mass / second_mass.sum())
        is_non_edge = (first != second) & ~graph.has_edges(first, second)
        drawn = pair_keys(first, second)[is_non_edge]
        if excluded is not None:
            drawn = drawn[~pd.Series(drawn).isin(excluded)]
        # pandas keeps the order of drawing, so that the first few are a random sample too.
        keys = pd.unique(np.append(keys, drawn))
        if len(keys) >= n_pairs:
            break
    return keys[:n_pairs]

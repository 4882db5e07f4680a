"""Pairs of nodes: from the user's ids, to the user's table, and drawn at random."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from rowkin.data.ids import id_texts
from rowkin.data.networks.graphs import Graph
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
    first, second = rankings.pairs(sources)
    return pd.DataFrame(
        {
            "source": graph.ids[first],
            "rank": ranks + 1,
            "target": graph.ids[second],
            "score": rankings.scores[rows, ranks],
            **kind_columns(graph, first, second),
        }
    )


def kind_columns(graph: Graph, first: Array, second: Array) -> dict[str, pd.Categorical]:
    """Which kind of node each end is, if there are two."""
    if graph.side is None:
        return {}
    return {
        "source_kind": pd.Categorical(graph.kinds_of(first)),
        "target_kind": pd.Categorical(graph.kinds_of(second)),
    }


def sample_pairs(
    graph: Graph,
    n_pairs: int,
    random: np.random.Generator,
    *,
    mass: Array,
    is_allowed: Callable[[Array, Array], Array],
) -> Array:
    """The keys of up to `n_pairs` distinct allowed pairs, with ends drawn by their `mass`.

    In a two-mode graph they cross the modes.
    """
    mass = mass + _LEAST_MASS
    first_mass = mass if graph.side is None else mass * ~graph.side
    second_mass = mass if graph.side is None else mass * graph.side
    n_draws = _DRAWS_PER_PAIR * n_pairs + _SPARE_DRAWS
    keys = np.zeros(0, np.int64)
    for _ in range(_MOST_SAMPLING_ROUNDS):
        first = random.choice(len(graph), n_draws, p=first_mass / first_mass.sum())
        second = random.choice(len(graph), n_draws, p=second_mass / second_mass.sum())
        if graph.is_directed and graph.side is not None:
            is_turned = random.random(n_draws) < 0.5
            first, second = np.where(is_turned, (second, first), (first, second))
        drawn = graph.keys_of(first, second)[is_allowed(first, second)]
        # pandas keeps the order of drawing, so that the first few are a random sample too.
        keys = pd.unique(np.append(keys, drawn))
        if len(keys) >= n_pairs:
            break
    return keys[:n_pairs]
